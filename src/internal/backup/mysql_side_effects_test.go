package backup_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

func TestMySQLEventsStartOnlyUnderTheDatabasesOwnName(t *testing.T) {
	t.Parallel()
	onEachFlavor(t, func(t *testing.T, version testenv.MySQLVersion) {
		f := mysqlFixture(t, version, mysqlShop+shopPrograms)
		f.backUp()
		const status = `SELECT status FROM information_schema.events WHERE event_schema = database()`
		name := uniqueName("copy")
		restored, err := f.restoreTo(f.my.URL(name), backup.RestoreOptions{})
		require.NoError(t, err)
		assert.Equal(t, "DISABLED", f.value(name, status))
		assert.Contains(t, warned(restored.Warnings, fault.RestoredDifferently), "ENABLE: expire")

		_, err = f.restoreBack(backup.RestoreOptions{Options: options{Replace: true}})
		require.NoError(t, err)
		assert.Equal(t, "ENABLED", f.value(f.db, status))
	})
}

func TestMySQLDisplacedTablesKeepNoForeignKeyIntoLiveData(t *testing.T) {
	t.Parallel()
	onEachFlavor(t, func(t *testing.T, version testenv.MySQLVersion) {
		for _, tables := range [][]string{nil, {"invoices"}} {
			live := mysqlFixture(t, version, `CREATE TABLE clients (id int PRIMARY KEY); INSERT INTO clients VALUES (1), (2), (3)`)
			f := mysqlFixture(t, version,
				fmt.Sprintf(`CREATE TABLE invoices (a int, b int, FOREIGN KEY (a) REFERENCES %[1]s.clients (id),
				FOREIGN KEY (b) REFERENCES %[1]s.clients (id) ON DELETE CASCADE); INSERT INTO invoices VALUES (1, 1)`, live.db))
			f.backUp()
			f.exec(`INSERT INTO invoices VALUES (2, 3)`)
			restored, err := f.restoreBack(backup.RestoreOptions{Options: options{Replace: true, Tables: tables}})
			require.NoError(t, err)
			live.exec(`DELETE FROM clients WHERE id > 1`)
			assert.Equal(t, "2", f.value(restored.Databases[0].Displaced[0], `SELECT count(*) FROM invoices`))
			assert.ErrorContains(t, live.session()(`DELETE FROM clients`), "foreign key")
		}
	})
}

func TestMySQLAGrantRevokedBeforeTheRetryOfARestoreStaysRevoked(t *testing.T) {
	t.Parallel()
	f := newMySQLFixture(t, mysqlShop+shopPrograms)
	const execute = "EXECUTE ON FUNCTION {db}.succeeding"
	stays, leaves := f.createUser("GRANT "+execute+" TO {user}"), f.createUser("GRANT "+execute+" TO {user}")
	opts := f.halfSwap()
	f.exec("REVOKE EXECUTE ON FUNCTION succeeding FROM " + leaves)
	_, err := f.Restore(t.Context(), opts)
	require.NoError(t, err)
	assert.Equal(t, [][]string{{stays}}, f.my.Query(t, f.db, `SELECT user FROM mysql.procs_priv WHERE db = database()`))
}

func TestMySQLARunStopsAskingForLocksOnceWritersHaveWaitedLongEnough(t *testing.T) {
	t.Parallel()
	f := newMySQLFixture(t, "")
	for range 5 {
		busy := newMySQLFixture(t, `CREATE TABLE t (n int)`)
		require.NoError(t, busy.session()(`BEGIN; INSERT INTO t VALUES (1)`))
		f.opts.Databases = append(f.opts.Databases, busy.db)
	}
	var locks atomic.Int64
	f.opts.Source = through(f.my.StartProxy(t, func(s string) bool {
		if strings.HasPrefix(s, "LOCK TABLES") {
			locks.Add(1)
		}
		return true
	}), f.opts.Source)
	outcome, err := f.run()
	require.NoError(t, err)
	assert.LessOrEqual(t, locks.Load(), int64(2))
	assert.Contains(t, warned(outcome.Warnings, fault.FewerConnections), f.opts.Databases[4])
	assert.Equal(t, "0", f.value(f.opts.Databases[0], `SELECT count(*) `+pendingLocks))
}

// Were the leader's snapshot to begin when it opens the tables, it would be older than the workers'.
func TestMySQLTheSnapshotBeginsUnderTheLock(t *testing.T) {
	t.Parallel()
	for _, version := range []testenv.MySQLVersion{testenv.MySQL80, testenv.MySQL84, testenv.MySQL9, testenv.MariaDB} {
		f := mysqlFixture(t, version,
			people+`CREATE TABLE parted (id int AUTO_INCREMENT PRIMARY KEY) PARTITION BY HASH (id) PARTITIONS 2;
			CREATE TABLE small (n int); FLUSH TABLES people, pets, parted, small`)
		f.opts.Source = through(f.my.StartProxy(t, func(s string) bool {
			if strings.HasPrefix(s, "LOCK TABLES") {
				f.exec(`UPDATE people SET age = 99; INSERT INTO parted VALUES (); INSERT INTO small VALUES (1)`)
			}
			return true
		}), f.opts.Source)
		f.backUp()
		require.Equal(t, "1", f.value(f.db, `SELECT count(*) FROM small`))
		assert.Equal(t, f.contents(f.db), f.contents(f.restoreCopy(backup.Choice{})), version)
	}
}

func TestMySQLABackupSucceedsUnderSteadyTruncateAndDrop(t *testing.T) {
	t.Parallel()
	onEachFlavor(t, func(t *testing.T, version testenv.MySQLVersion) {
		f := mysqlFixture(t, version,
			people+`CREATE TABLE queue (n int); CREATE TABLE report (n int); INSERT INTO report VALUES (1)`)
		ctx, stop := context.WithCancel(t.Context())
		var clients sync.WaitGroup
		for _, work := range []string{
			`INSERT INTO queue VALUES (%d); TRUNCATE queue`,
			`CREATE TABLE temp%d (n int); CREATE VIEW view%[1]d AS SELECT 1; DROP VIEW view%[1]d; DROP TABLE temp%[1]d`,
			`CREATE TABLE legacy%d (n int) ENGINE = MyISAM; DROP TABLE legacy%[1]d`,
			`CREATE TABLE fresh (n int); INSERT INTO fresh VALUES (%d); RENAME TABLE report TO stale, fresh TO report; DROP TABLE stale`,
		} {
			run := f.session()
			clients.Go(func() {
				for i := 0; ctx.Err() == nil; i++ {
					assert.NoError(t, run(fmt.Sprintf(work, i)))
				}
			})
		}
		defer clients.Wait()
		defer stop()
		ids := []string{f.backUp(), f.backUp(), f.backUp()}
		stop()
		for _, id := range ids {
			name := f.restoreCopy(backup.Choice{ID: id})
			assert.Equal(t, f.peopleAndPets(f.db), f.peopleAndPets(name))
			assert.Equal(t, "1", f.value(name, `SELECT count(*) FROM report`))
		}
	})
}

// At every try, a table is made just before the snapshot, and changed before the backup opens it.
func TestMySQLOnlyATableThatMayBeLostIsReportedAsNotBackedUp(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change string
		warns  bool
	}{
		"dropped":    {`DROP TABLE work%d`, false},
		"made again": {`DROP TABLE work%d; CREATE TABLE work%[1]d (n int)`, false},
		"renamed":    {`RENAME TABLE work%d TO saved%[1]d`, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newMySQLFixture(t, `CREATE TABLE notes (n int); INSERT INTO notes VALUES (1)`)
			f.Work.Jobs = 1
			var n atomic.Int64
			var made atomic.Bool
			f.opts.Source = through(f.my.StartProxy(t, func(s string) bool {
				switch current := n.Load(); {
				case s == "SELECT 1 FROM `notes` LIMIT 1":
					f.exec(fmt.Sprintf(`CREATE TABLE work%d (n int)`, n.Add(1)))
					made.Store(true)
				case s == fmt.Sprintf("SELECT 1 FROM `work%d` LIMIT 1", current) && made.Swap(false):
					f.exec(fmt.Sprintf(c.change, current))
				}
				return true
			}), f.opts.Source)
			outcome, err := f.run()
			require.NoError(t, err)
			assert.EqualValues(t, 5, n.Load(), "each try missed a table")
			assert.Equal(t, c.warns, warned(outcome.Warnings, fault.NotBackedUp) != "", outcome.Warnings)
		})
	}
}

// A RENAME has locked one table, and waits for another that the backup holds, while the backup looks for a missed one.
func TestMariaDBTheSearchForAMissedTableDoesNotWaitForAMigrationThatWaitsForTheBackup(t *testing.T) {
	t.Parallel()
	f := mysqlFixture(t, testenv.MariaDB, `CREATE TABLE notes (n int); INSERT INTO notes VALUES (1)`)
	f.Work.Jobs = 1
	migrate, migrated := f.session(), make(chan error, 1)
	var tries atomic.Int64
	f.opts.Source = through(f.my.StartProxy(t, func(s string) bool {
		switch try := tries.Load(); s {
		case "SELECT 1 FROM `notes` LIMIT 1":
			f.exec(fmt.Sprintf(`CREATE TABLE work%d (n int)`, tries.Add(1)))
		case fmt.Sprintf("SELECT 1 FROM `work%d` LIMIT 1", try):
			f.exec(fmt.Sprintf(`DROP TABLE IF EXISTS work%d`, try))
		}
		// Only the search opens a session after the last try has missed its table.
		if tries.Load() == 5 && strings.Contains(s, "lock_wait_timeout = 60") && tries.CompareAndSwap(5, 6) {
			f.exec(`CREATE TABLE fresh (n int)`)
			go func() { migrated <- migrate(`SET lock_wait_timeout = 45; RENAME TABLE notes TO stale, fresh TO notes`) }()
			f.await(`SELECT count(*) FROM information_schema.PROCESSLIST WHERE db = database() AND state LIKE 'Waiting for table%'`)
		}
		return true
	}), f.opts.Source)
	id := f.backUp()
	require.EqualValues(t, 6, tries.Load(), "the backup began again")
	require.NoError(t, <-migrated)
	assert.Equal(t, "1", f.value(f.restoreCopy(backup.Choice{ID: id}), `SELECT n FROM notes`))
}

func TestMySQLATableRenamedJustBeforeTheSnapshotIsInTheBackup(t *testing.T) {
	t.Parallel()
	onEachFlavor(t, func(t *testing.T, version testenv.MySQLVersion) {
		f := mysqlFixture(t, version, people)
		rename := sync.OnceFunc(func() { f.exec(`RENAME TABLE pets TO animals`) })
		f.opts.Source = through(f.my.StartProxy(t, func(s string) bool {
			if s == "START TRANSACTION" {
				rename()
			}
			return true
		}), f.opts.Source)
		f.backUp()
		assert.NotContains(t, f.log.String(), "starting over")
		assert.Equal(t, "2", f.value(f.restoreCopy(backup.Choice{}), `SELECT count(*) FROM animals`))
	})
}

func TestMySQLARunThatWaitsNamesTheBlockingSession(t *testing.T) {
	t.Parallel()
	onEachFlavor(t, func(t *testing.T, version testenv.MySQLVersion) {
		f := mysqlFixture(t, version, people)
		migration := f.my.Connect(t, f.db)
		blocker := "root from 127.0.0.1"
		connection := "(connection " + migration.Query(t, `LOCK TABLES pets WRITE; SELECT connection_id()`)[0][0] + ")"
		var outcome backup.Outcome
		wait := background(func() (err error) { outcome, err = f.run(); return err })
		f.awaitLog(connection)
		migration.Close()
		require.NoError(t, wait())
		assert.Contains(t, warned(outcome.Warnings, fault.Waited), blocker)
		assert.Contains(t, warned(outcome.Warnings, fault.Waited), connection)
		assert.Regexp(t, `(?s)lockWait=ongoing.*lockWait=over`, f.log.String())
	})
}

func TestMySQLARunThatWaitsToMeasureATableNamesTheSession(t *testing.T) {
	t.Parallel()
	f := newMySQLFixture(t, `CREATE TABLE a (n int); CREATE TABLE b (n int)`)
	reader, migration := f.my.Connect(t, f.db), f.my.Connect(t, f.db)
	require.NoError(t, reader.Exec(`BEGIN; SELECT * FROM b`))
	connection := "(connection " + migration.Query(t, `SELECT connection_id()`)[0][0] + ")"
	// The RENAME holds the first table while it waits for the second.
	renamed := background(func() error { return migration.Exec(`RENAME TABLE a TO c, b TO d`) })
	f.await(onMySQL.holdfastWaits)
	done := background(func() error { _, err := f.run(); return err })
	f.awaitLog(connection)
	require.NoError(t, reader.Exec(`COMMIT`))
	require.NoError(t, renamed())
	require.NoError(t, done())
}

func TestMySQLARangeThatMissesRowsCannotVerifyItself(t *testing.T) {
	t.Parallel()
	f := newMySQLFixture(t, people)
	f.opts.Source = through(f.my.StartRewritingProxy(t, func(s string) (string, bool) {
		return strings.ReplaceAll(s, "`id` >= ", "`id` > "), true
	}), f.opts.Source)
	outcome, err := f.run()
	require.NoError(t, err)
	assert.Contains(t, warned(outcome.Warnings, fault.FewerConnections), "where a count gives 1200")
	assert.Equal(t, f.contents(f.db), f.contents(f.restoreCopy(backup.Choice{})))
}

// MariaDB makes tables many times faster than MySQL.
func TestMySQLOfManyTablesOnlySomeAreLockedAndAllComeBack(t *testing.T) {
	t.Parallel()
	const tables = 400
	var sql strings.Builder
	for n := range tables {
		fmt.Fprintf(&sql, "CREATE TABLE t%d (id int PRIMARY KEY) SELECT %[1]d AS id;", n)
	}
	f := mysqlFixture(t, testenv.MariaDB, sql.String())
	var locked atomic.Int64
	f.opts.Source = through(f.my.StartProxy(t, func(s string) bool {
		if strings.HasPrefix(s, "LOCK TABLES") {
			locked.Add(int64(strings.Count(s, " READ")))
		}
		return true
	}), f.opts.Source)
	f.backUp()
	assert.Positive(t, locked.Load())
	assert.LessOrEqual(t, locked.Load(), int64(300))

	name := uniqueName("copy")
	_, err := f.restoreTo(f.my.URLFor(f.createUser("GRANT ALL ON "+name+".* TO {user}"), "secret", name), backup.RestoreOptions{})
	require.NoError(t, err)
	var selects []string
	for n := range tables {
		selects = append(selects, fmt.Sprintf("SELECT id FROM t%d WHERE id = %[1]d", n))
	}
	assert.Len(t, f.my.Query(t, name, strings.Join(selects, " UNION ALL ")), tables)
}
