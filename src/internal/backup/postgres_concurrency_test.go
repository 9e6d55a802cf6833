package backup_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

func TestBalancesAddUpAfterConcurrentTransfers(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `
		CREATE TABLE checking AS SELECT g AS id, 1000 AS balance FROM generate_series(1, 5000) g;
		CREATE TABLE savings AS TABLE checking;
		ALTER TABLE checking ADD PRIMARY KEY (id); ALTER TABLE savings ADD PRIMARY KEY (id);
		CREATE TABLE transfers (amount int)`)
	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	for client := range 2 {
		run := f.session()
		clients.Go(func() {
			for i := client; ctx.Err() == nil; i += 2 {
				assert.NoError(t, run(fmt.Sprintf(`UPDATE checking SET balance = balance - 7 WHERE id = %d;
					UPDATE savings SET balance = balance + 7 WHERE id = %d; INSERT INTO transfers VALUES (7)`, 1+i*7919%5000, 1+i*104729%5000)))
			}
		})
	}
	f.await(`SELECT count(*) > 100 FROM transfers`)
	f.backUpAndVerify()
	stop()
	clients.Wait()

	name := f.restoreCopy(backup.Choice{})
	assert.Equal(t, [][]string{{"10000000", "t", "5000"}}, f.pg.Query(t, name, `SELECT c + s, s - 5000000 = moved, n
		FROM (SELECT sum(balance) c, count(*) n FROM checking) c, (SELECT sum(balance) s FROM savings) s, (SELECT sum(amount) moved FROM transfers) t`))
	const transfers = `SELECT count(*) FROM transfers`
	assert.NotEqual(t, f.value(f.db, transfers), f.value(name, transfers), "transfers went on during the backup")
}

func TestASchemaChangeWhileTablesAreLockedLosesNoRow(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]string{
		"truncate and refill": `TRUNCATE orders; INSERT INTO orders (customer) VALUES (1), (2)`,
		"rewrite":             `ALTER TABLE orders ALTER id TYPE bigint`,
		"swap by rename":      `CREATE TABLE fresh AS TABLE orders LIMIT 9; ALTER TABLE orders RENAME TO stale; ALTER TABLE fresh RENAME TO orders`,
		"drop":                `DROP TABLE orders`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, smallShop)
			migration := f.session()
			require.NoError(t, migration("BEGIN;"+change))
			wait := background(func() error { _, err := f.run(); return err })
			f.await(onPostgres.holdfastWaits)
			require.NoError(t, migration("COMMIT"))
			require.NoError(t, wait())
			assert.Equal(t, f.contents(f.db), f.contents(f.restoreCopy(backup.Choice{})))
		})
	}
}

func TestSchemasThatSwapNamesMidwayDoNotSwapRows(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `CREATE SCHEMA blue; CREATE SCHEMA green;
		CREATE TABLE blue.t AS SELECT 1 AS n; CREATE TABLE green.t AS SELECT 2 AS n`)
	f.Work.Meter = onStage{prefix: "back up", do: sync.OnceFunc(func() {
		f.exec(`ALTER SCHEMA blue RENAME TO x; ALTER SCHEMA green RENAME TO blue; ALTER SCHEMA x RENAME TO green`)
	})}
	f.backUp()
	assert.Contains(t, f.log.String(), "changed names during the backup")
	assert.Equal(t, f.contents(f.db), f.contents(f.restoreCopy(backup.Choice{})))
}

func TestAnAlterQueuedBehindTheBackupDoesNotHangIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop)
	want := f.contents(f.db)
	migration := f.session()
	var migrated func() error
	// Queued before pg_dump has started and the workers have their locks, which is the worst moment.
	f.Work.Meter = onStage{prefix: "back up", do: sync.OnceFunc(func() {
		migrated = background(func() error { return migration(`ALTER TABLE orders ADD paid boolean DEFAULT true`) })
		f.await(`SELECT count(*) > 0 FROM pg_locks WHERE NOT granted AND relation = 'orders'::regclass`)
	})}
	f.backUp()
	require.NoError(t, migrated())
	assert.NotContains(t, f.log.String(), "starting over")
	assert.Equal(t, want, f.contents(f.restoreCopy(backup.Choice{})))
}

func TestAnAlterQueuedOncePgDumpIsDoneCostsNoRetry(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop)
	want := f.contents(f.db)
	migration := f.session()
	var migrated func() error
	queued := make(chan struct{})
	f.useStore(hooked{Store: f.openStore(), afterPut: func(key string) {
		if isArchive(key) {
			migrated = background(func() error {
				return migration(`ALTER TABLE orders ADD paid boolean; ALTER TABLE customers ADD vip boolean`)
			})
			f.await(`SELECT count(*) > 0 FROM pg_locks WHERE NOT granted AND relation = 'orders'::regclass`)
			close(queued)
		} else if isChunk(key) {
			<-queued
		}
	}})
	f.opts.ChunkBytes = 1
	f.backUp()
	require.NoError(t, migrated())
	assert.NotContains(t, f.log.String(), "starting over")
	assert.Equal(t, want, f.contents(f.restoreCopy(backup.Choice{})))
}

func TestTheTimeoutEndsEverySession(t *testing.T) {
	t.Parallel()
	onEachEngine(t, func(t *testing.T, e dialect) {
		f := e.newShop(t)
		require.NoError(t, f.session()(e.lockOrders))
		ctx, expire := context.WithCancelCause(t.Context())
		wait := background(func() error { _, err := f.Run(ctx, f.opts); return err })
		f.await(e.holdfastWaits)
		expire(context.DeadlineExceeded)
		require.Error(t, wait())
		f.await(e.holdfastIsGone)
		assert.Empty(t, f.files())
	})
}

func TestASecondRunStandsBack(t *testing.T) {
	t.Parallel()
	onEachEngine(t, func(t *testing.T, e dialect) {
		f := e.newShop(t)
		second := *f
		var err error
		f.Work.Meter = onStage{prefix: "back up", do: func() { _, err = second.run() }}
		id := f.backUp()
		requireFault(t, err, fault.Locked)
		assert.Equal(t, []string{id}, f.ids())
		if f.pg != nil {
			requireFault(t, err, fault.Locked, "held by pid ", `(user "postgres", application "holdfast")`)
			assert.Contains(t, f.log.String(), "waiting for the lock of another run")
		}
	})
}

func TestARunThatLostItsLockCommitsNothing(t *testing.T) {
	t.Parallel()
	pg := testenv.StartPostgres(t, usualMajor)
	f := fixtureOn(t, pg, pg.CreateDatabase(t), smallShop)
	f.Work.Meter = onStage{prefix: "back up", do: func() {
		f.exec(`SELECT pg_terminate_backend(pid, 5000) FROM pg_locks WHERE locktype = 'advisory'`)
	}}
	_, err := f.run()
	assert.ErrorContains(t, err, "lost the session that held the lock")
	assert.Empty(t, f.files())
}

func TestAConnectionLimitCostsOnlyWorkers(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop)
	f.Work.Jobs = 8
	user := createRole(t, f.pg, "IN ROLE pg_read_all_data CONNECTION LIMIT 4")
	f.opts.Source = parse(t, f.pg.URLFor(user, "secret", f.db))
	f.opts.ChunkBytes = 1
	f.backUp()
	assert.Equal(t, f.contents(f.db), f.contents(f.restoreCopy(backup.Choice{})))
}

func TestAStandbyIsBackedUpAsItsPrimary(t *testing.T) {
	t.Parallel()
	primary := testenv.StartPostgres(t, usualMajor)
	f := fixtureOn(t, primary, primary.CreateDatabase(t), smallShop+`CREATE UNLOGGED TABLE cache AS SELECT 1 AS n`)
	f.backUp()
	standby := fixtureOn(t, primary.StartStandby(t, testenv.WithSetting("max_standby_streaming_delay", "0")), f.db, "")
	f.opts.Source = standby.opts.Source

	f.backUpAndVerify()
	assert.Regexp(t, `public.cache were left out: a standby cannot read an unlogged table.*reason=NotBackedUp`, f.log.String())
	catalog := f.catalog()
	assert.Equal(t, catalog[1].Source.Identity, catalog[0].Source.Identity)
	want := f.contents(f.db)
	want["rows of public.cache"] = []string{}
	assert.Equal(t, want, f.contents(f.restoreCopy(backup.Choice{})))

	_, err := f.restoreTo(standby.pg.URL("anywhere"), backup.RestoreOptions{})
	requireFault(t, err, fault.Unsupported, "is a standby")

	conflicts := 0
	conflict := func() {
		conflicts++
		f.exec(fmt.Sprintf(`ALTER TABLE orders ADD c%d int`, conflicts))
		standby.await(fmt.Sprintf(`SELECT count(*) > 0 FROM pg_attribute WHERE attname = 'c%d'`, conflicts))
	}
	t.Run("one conflict costs a retry", func(t *testing.T) {
		f.Work.Meter = onStage{prefix: "back up", do: sync.OnceFunc(conflict)}
		_, err := f.run()
		require.NoError(t, err)
		assert.Contains(t, f.log.String(), "starting over")
	})
	t.Run("conflicts that go on are named", func(t *testing.T) {
		f.Work.Meter = onStage{prefix: "back up", do: conflict}
		_, err := f.run()
		assert.ErrorContains(t, err, "conflict with recovery")
		assert.ErrorContains(t, err, "hot_standby_feedback")
	})
}

func TestTimeIsThatOfTheSnapshot(t *testing.T) {
	t.Parallel()
	onEachEngine(t, func(t *testing.T, e dialect) {
		f := e.newShop(t)
		var during time.Time
		f.Work.Meter = onStage{prefix: "back up", do: func() { during = time.Now() }}
		before := time.Now()
		f.backUp()
		assert.WithinRange(t, f.catalog()[0].Time, before, during)
	})
}
