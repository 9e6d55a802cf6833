package backup_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

// workTables all hold the number of the last round, in ten rows.
const workTables = `
	CREATE TABLE events AS SELECT g AS id, md5(g::text) AS body FROM generate_series(1, 2000) g;
	CREATE TABLE progress AS SELECT 0 AS round;
	CREATE TABLE inbox AS SELECT 0 AS round FROM generate_series(1, 10);
	CREATE TABLE batch (id serial PRIMARY KEY, round int); INSERT INTO batch (round) TABLE inbox;
	CREATE TABLE days (round int) PARTITION BY LIST (round); CREATE INDEX ON days (round);
	CREATE TABLE day0 PARTITION OF days FOR VALUES IN (0); INSERT INTO days TABLE inbox;`

// workRound is one transaction. It takes the numbers of this round and of the one before.
const workRound = `
	CREATE TEMP TABLE fresh ON COMMIT DROP AS SELECT %[1]d AS round FROM generate_series(1, 10);
	TRUNCATE inbox; INSERT INTO inbox TABLE fresh;
	DROP TABLE batch; CREATE TABLE batch (id serial PRIMARY KEY, round int); INSERT INTO batch (round) TABLE fresh;
	CREATE TABLE day%[1]d AS TABLE fresh; ALTER TABLE days ATTACH PARTITION day%[1]d FOR VALUES IN (%[1]d);
	DROP TABLE day%[2]d;
	UPDATE progress SET round = %[1]d`

func TestABackupUnderSteadySchemaChangesIsOneSnapshot(t *testing.T) {
	t.Parallel()
	backUpDuringWork := func(t *testing.T, f *fixture, source *testenv.Postgres, user string) {
		f.opts.Source = parse(t, source.URLFor(user, "secret", f.db))
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		run := f.session()
		stopped := background(func() (err error) {
			for round := 1; err == nil && ctx.Err() == nil; round++ {
				err = run(fmt.Sprintf(workRound, round, round-1))
				time.Sleep(5 * time.Millisecond) // leaves the processor to other tests
			}
			return err
		})
		fixtureOn(t, source, f.db, "").await(`SELECT round > 2 FROM progress`)
		_, err := f.run()
		stop()
		require.NoError(t, stopped(), "the application")
		require.NoError(t, err)

		assert.Equal(t, [][]string{{"10", "10", "10", "2000", "3"}}, f.pg.Query(t, f.restoreCopy(backup.Choice{}), `SELECT
			(SELECT count(*) FROM inbox JOIN progress USING (round)), (SELECT count(*) FROM batch JOIN progress USING (round)),
			(SELECT count(*) FROM days JOIN progress USING (round)), (SELECT count(*) FROM events),
			(SELECT count(*) FROM pg_indexes WHERE schemaname = 'public')`))
	}
	for major := 14; major <= 18; major++ {
		t.Run(strconv.Itoa(major), func(t *testing.T) {
			pg := testenv.SharedPostgres(t, major)
			backUpDuringWork(t, fixtureOn(t, pg, pg.CreateDatabase(t), workTables), pg, createRole(t, pg, "IN ROLE pg_read_all_data"))
		})
	}
	t.Run("standby", func(t *testing.T) {
		pg := testenv.StartPostgres(t, usualMajor)
		f, user := fixtureOn(t, pg, pg.CreateDatabase(t), workTables), createRole(t, pg, "IN ROLE pg_read_all_data")
		backUpDuringWork(t, f, pg.StartStandby(t), user)
	})
}

func TestATruncateWaitsOnlyUntilItsOwnTableIsRead(t *testing.T) {
	t.Parallel()
	for _, jobs := range []int{1, 3} {
		t.Run(fmt.Sprint(jobs, " jobs"), func(t *testing.T) {
			t.Parallel()
			// Two chunks of five pages, which are smaller than those of events even after a vacuum has trimmed it.
			f := newFixture(t, workTables+`CREATE TABLE imports (LIKE events); INSERT INTO imports TABLE events LIMIT 1100`)
			f.Work.Jobs = jobs
			want := f.contents(f.db)
			application := f.session()
			var truncated func() error
			f.Work.Meter = onStage{prefix: "back up", do: sync.OnceFunc(func() {
				truncated = background(func() error { return application(`TRUNCATE imports; TRUNCATE inbox; DROP TABLE day0`) })
				f.await(`SELECT count(*) > 0 FROM pg_locks WHERE NOT granted AND relation = 'imports'::regclass`)
			})}
			// The largest table has the first chunks. They cannot end before the application is done.
			f.useStore(hooked{Store: f.openStore(), afterPut: func(key string) {
				if strings.Contains(key, "000001.copy") {
					assert.NoError(t, truncated())
				}
			}})
			f.opts.ChunkBytes = 64 << 10
			id := f.backUp()
			assert.Contains(t, f.chunks(id, "events")[0], "000001.copy")
			assert.NotContains(t, f.log.String(), "starting over")
			assert.Equal(t, want, f.contents(f.restoreCopy(backup.Choice{})))
		})
	}
}

func TestATruncateCostsNoBackupWithThreeConnections(t *testing.T) {
	t.Parallel()
	f := newFixture(t, workTables)
	want := f.contents(f.db)
	f.opts.Source = parse(t, f.pg.URLFor(createRole(t, f.pg, "IN ROLE pg_read_all_data CONNECTION LIMIT 3"), "secret", f.db))
	application := f.session()
	var truncated func() error
	f.Work.Meter = onStage{prefix: "back up", do: sync.OnceFunc(func() {
		truncated = background(func() error { return application(`TRUNCATE inbox`) })
		f.await(`SELECT count(*) > 0 FROM pg_locks WHERE NOT granted AND relation = 'inbox'::regclass`)
	})}
	f.backUp()
	require.NoError(t, truncated())
	assert.Equal(t, want, f.contents(f.restoreCopy(backup.Choice{})))
}

// awaitLog waits until the run has logged these words.
func (f *fixture) awaitLog(words string) {
	f.t.Helper()
	require.Eventually(f.t, func() bool { return strings.Contains(f.log.String(), words) }, time.Minute, 20*time.Millisecond)
}

func TestARunThatWaitsSaysForWhom(t *testing.T) {
	t.Parallel()
	for object, statement := range map[string]string{
		"public.orders": `LOCK orders`,
		// LOCK TABLE does not take views, so it is pg_dump that waits.
		"public.totals": `REFRESH MATERIALIZED VIEW totals`,
	} {
		t.Run(object, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, smallShop+`CREATE MATERIALIZED VIEW totals AS SELECT count(*) FROM orders`)
			f.opts.Source = parse(t, f.pg.URLFor(createRole(t, f.pg, "IN ROLE pg_read_all_data"), "secret", f.db))
			migration := f.pg.Connect(t, f.db)
			require.NoError(t, migration.Exec(t.Context(), `SET application_name = migrator; BEGIN;`+statement+`; SELECT 'a-value'`).Close())
			wait := fmt.Sprintf(`a lock on %s, behind pid %d (user "postgres", application "migrator")`, object, migration.PID())
			logged := strings.Trim(strconv.Quote("waiting for "+wait), `"`)

			ctx, expire := context.WithCancelCause(t.Context())
			timedOut := background(func() error { _, err := f.Run(ctx, f.opts); return err })
			f.awaitLog(logged)
			expire(context.DeadlineExceeded)
			require.ErrorContains(t, timedOut(), wait)
			f.await(onPostgres.holdfastIsGone)

			f.log.text.Reset()
			var outcome backup.Outcome
			done := background(func() (err error) { outcome, err = f.run(); return err })
			f.awaitLog(logged)
			require.NoError(t, migration.Exec(t.Context(), `COMMIT`).Close())
			require.NoError(t, done())
			assert.Contains(t, warned(outcome.Warnings, fault.Waited), wait)
			assert.Regexp(t, `(?s)lockWait=ongoing.*lockWait=over`, f.log.String())
			assert.NotContains(t, f.log.String(), "a-value")
		})
	}
}

func TestARunThatWaitsForOneTableHoldsNoOther(t *testing.T) {
	t.Parallel()
	f := newFixture(t, workTables)
	migration := f.session()
	require.NoError(t, migration(`BEGIN; LOCK progress`))
	done := background(func() error { _, err := f.run(); return err })
	f.await(onPostgres.holdfastWaits)
	f.exec(`TRUNCATE inbox`)
	require.NoError(t, migration(`DROP TABLE batch; CREATE TABLE later AS SELECT 1 AS n; COMMIT`))
	require.NoError(t, done())
	assert.Equal(t, f.contents(f.db), f.contents(f.restoreCopy(backup.Choice{})))
}
