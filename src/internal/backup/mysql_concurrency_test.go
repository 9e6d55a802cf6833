package backup_test

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

func TestMySQLBalancesAddUpAfterConcurrentTransfers(t *testing.T) {
	t.Parallel()
	const transaction = "BEGIN; %s; COMMIT"
	for name, c := range map[string]struct {
		version            testenv.MySQLVersion
		engine, transfer   string
		grants             string
		severalConnections bool
	}{
		"MySQL": {usualMySQL, "InnoDB", transaction, readerGrants, true},
		"MariaDB": {testenv.MariaDB, "InnoDB", transaction,
			"GRANT ALL ON {db}.* TO {user}; GRANT SELECT ON mysql.proc TO {user}", true},
		"MyISAM": {usualMySQL, "MyISAM",
			"LOCK TABLES checking WRITE, savings WRITE, transfers WRITE; %s; UNLOCK TABLES", readerGrants, false},
		"without LOCK TABLES": {usualMySQL, "InnoDB", transaction, strings.Replace(readerGrants, "LOCK TABLES,", "", 1), false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := mysqlFixture(t, c.version, `SET default_storage_engine = `+c.engine+`;
				CREATE TABLE checking (id int PRIMARY KEY, balance int); CREATE TABLE savings LIKE checking; CREATE TABLE transfers (amount int);
				INSERT INTO checking SELECT g, 1000 FROM `+series(5000)+
				`; INSERT INTO savings SELECT * FROM checking; ANALYZE TABLE checking, savings`)
			f.backUpAs(f.createUser(c.grants))
			var snapshots atomic.Int64
			f.opts.Source = through(f.my.StartProxy(t, func(s string) bool {
				if strings.Contains(s, "CONSISTENT SNAPSHOT") {
					snapshots.Add(1)
				}
				return true
			}), f.opts.Source)

			ctx, stop := context.WithCancel(t.Context())
			var clients sync.WaitGroup
			for client := range 2 {
				run := f.session()
				clients.Go(func() {
					for i := client; ctx.Err() == nil; i += 2 {
						assert.NoError(t, run(fmt.Sprintf(c.transfer,
							fmt.Sprintf(`UPDATE checking SET balance = balance - 7 WHERE id = %d;
							UPDATE savings SET balance = balance + 7 WHERE id = %d; INSERT INTO transfers VALUES (7)`, 1+i*7919%5000, 1+i*104729%5000))))
					}
				})
			}
			defer clients.Wait()
			defer stop()
			f.await(`SELECT count(*) > 20 FROM transfers`)
			ids := []string{f.backUp(), f.backUp(), f.backUp()}
			stop()
			if c.severalConnections {
				assert.GreaterOrEqual(t, snapshots.Load(), int64(len(ids)*(f.Work.Jobs-1)), "each worker has one")
			}
			for _, id := range ids {
				assert.Equal(t, [][]string{{"10000000", "1", "5000"}},
					f.my.Query(t, f.restoreCopy(backup.Choice{ID: id}), `SELECT c + s, s - 5000000 = moved, n
					FROM (SELECT sum(balance) c, count(*) n FROM checking) c, (SELECT sum(balance) s FROM savings) s, (SELECT sum(amount) moved FROM transfers) t`))
			}
		})
	}
}

func TestMySQLWritesGoOnWhileRowsAreRead(t *testing.T) {
	t.Parallel()
	f := newMySQLFixture(t, mysqlShop+`CREATE TABLE legacy (n int) ENGINE = MyISAM`)
	want := f.contents(f.db)
	f.Work.Jobs = 2
	write := sync.OnceFunc(func() { f.exec(`SET lock_wait_timeout = 30; UPDATE orders SET note = 'later'`) })
	var chunks atomic.Int64
	f.useStore(hooked{Store: f.openStore(), afterPut: func(key string) {
		if isChunk(key) && chunks.Add(1) == 4 {
			write()
		}
	}})
	f.backUp()
	assert.Equal(t, "500", f.value(f.db, `SELECT count(*) FROM orders WHERE note = 'later'`))
	assert.Equal(t, want, f.contents(f.restoreCopy(backup.Choice{})))
}

func TestMySQLALongTransactionCostsOnlyWorkers(t *testing.T) {
	t.Parallel()
	f := newMySQLFixture(t, mysqlShop)
	want := f.contents(f.db)
	require.NoError(t, f.session()(`BEGIN; DELETE FROM orders WHERE id > 100`))
	f.backUp()
	assert.Contains(t, f.log.String(), "one connection")
	assert.Equal(t, want, f.contents(f.restoreCopy(backup.Choice{})))
}

func TestMySQLASchemaChangeAtAnyMomentLosesNoRow(t *testing.T) {
	t.Parallel()
	moments := []string{`^LOCK TABLES`, `^SHOW CREATE TABLE`, `(?s)^SELECT.*note.*FROM.*orders`}
	for name, change := range map[string]string{
		"truncate":       `TRUNCATE orders`,
		"instant":        `ALTER TABLE orders ADD paid boolean DEFAULT true, ALGORITHM = INSTANT`,
		"rewrite":        `ALTER TABLE orders MODIFY id bigint`,
		"swap by rename": `RENAME TABLE orders TO stale, fresh TO orders`,
		"drop":           `DROP TABLE orders`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, moment := range moments {
				f := newMySQLFixture(t, mysqlShop+`CREATE TABLE fresh LIKE orders; INSERT INTO fresh SELECT * FROM orders LIMIT 9`)
				before := f.contents(f.db)
				migration, at := f.session(), regexp.MustCompile(moment)
				var migrated func() error
				f.opts.Source = through(f.my.StartProxy(t, func(s string) bool {
					if migrated == nil && at.MatchString(s) {
						migrated = background(func() error { return migration(change + `; DO get_lock(database(), 0)`) })
						f.await(`SELECT count(*) > 0 OR is_used_lock(database()) IS NOT NULL ` + pendingLocks)
					}
					return true
				}), f.opts.Source)
				f.backUp()
				require.NotNil(t, migrated, moment)
				require.NoError(t, migrated())
				assert.Contains(t, []map[string][]string{before, f.contents(f.db)},
					f.contents(f.restoreCopy(backup.Choice{})), moment)
			}
		})
	}
}

func TestMySQLAConnectionLimitCostsOnlyWorkers(t *testing.T) {
	t.Parallel()
	f := newMySQLFixture(t, mysqlShop)
	f.Work.Jobs = 8
	f.backUpAs(f.createUser(readerGrants + "; ALTER USER {user} WITH MAX_USER_CONNECTIONS 4"))
	f.backUp()
	assert.Equal(t, f.contents(f.db), f.contents(f.restoreCopy(backup.Choice{})))
}

func TestMySQLARunThatLostItsLockCommitsNothing(t *testing.T) {
	t.Parallel()
	f := newMySQLFixture(t, mysqlShop)
	user := f.createUser(readerGrants)
	f.backUpAs(user)
	f.Work.Meter = onStage{prefix: "back up", do: func() {
		f.exec(`KILL ` + f.value(f.db, `SELECT processlist_id FROM performance_schema.metadata_locks JOIN performance_schema.threads
			ON thread_id = owner_thread_id WHERE object_type = 'USER LEVEL LOCK' AND processlist_user = '`+user+`'`))
	}}
	_, err := f.run()
	assert.ErrorContains(t, err, "lost the session that held the lock")
	assert.Empty(t, f.files())
}

func TestMySQLAConnectionLostAmongTheRowsFailsTheRunAndPrunesNothing(t *testing.T) {
	t.Parallel()
	f := newMySQLFixture(t, mysqlShop)
	f.backUp()
	f.backUp()
	before := f.backupFiles()
	reads := regexp.MustCompile(`(?s)^SELECT.*note.*FROM.*orders`)
	f.opts.Source = through(f.my.StartProxy(t, func(s string) bool { return !reads.MatchString(s) }), f.opts.Source)
	f.opts.Policy.Count = 1
	_, err := f.run()
	assert.ErrorContains(t, err, "orders")
	assert.Equal(t, before, f.backupFiles())
}
