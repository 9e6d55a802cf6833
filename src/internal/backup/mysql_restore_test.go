package backup_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

// shopMigration changes, drops and adds one of each kind of object in a shop with its programs.
const shopMigration = `
	ALTER TABLE orders ADD paid boolean; DELETE FROM orders WHERE id > 100; CREATE TABLE migrated (n int); INSERT INTO migrated VALUES (1);
	CREATE TRIGGER newer BEFORE INSERT ON migrated FOR EACH ROW SET NEW.n = 2;
	DROP FUNCTION succeeding; CREATE FUNCTION succeeding(n int) RETURNS int DETERMINISTIC RETURN n + 100;
	DROP PROCEDURE count_orders; CREATE PROCEDURE newer() SELECT 1; CREATE VIEW newer AS SELECT n FROM migrated;
	CREATE EVENT newer ON SCHEDULE AT '2037-01-01' DO DELETE FROM migrated; ALTER DATABASE CHARACTER SET latin1;`

func TestMySQLReplaceGivesExactlyTheBackupAndKeepsWhatItDisplaces(t *testing.T) {
	t.Parallel()
	onEachFlavor(t, func(t *testing.T, version testenv.MySQLVersion) {
		f := mysqlFixture(t, version, mysqlShop+shopPrograms).loadAwkward()
		f.backUp()
		backedUp := f.contents(f.db)
		f.exec(shopMigration)
		migrated := f.contents(f.db)
		app := f.createUser("GRANT SELECT ON {db}.orders TO {user}; GRANT EXECUTE ON FUNCTION {db}.succeeding TO {user}")
		grants := f.my.Query(t, "", "SHOW GRANTS FOR "+app)

		_, err := f.restoreBack(backup.RestoreOptions{})
		requireFault(t, err, fault.TargetExists, "exists and is not empty")
		restored, err := f.restoreBack(backup.RestoreOptions{Options: options{Replace: true}})
		require.NoError(t, err)
		assert.Equal(t, backedUp, f.contents(f.db))
		assert.Equal(t, grants, f.my.Query(t, "", "SHOW GRANTS FOR "+app))

		require.Len(t, restored.Databases[0].Displaced, 1)
		kept := restored.Databases[0].Displaced[0]
		assert.Regexp(t, "^"+f.db+`_before_\d{8}_\d{6}$`, kept)
		tables := []string{"orders", "customers", "migrated", "hen", "egg"}
		assert.Equal(t, rowsOf(migrated, tables...), rowsOf(f.contents(kept), tables...))
		assert.Equal(t, "0", f.value(kept,
			`SELECT count(*) FROM information_schema.events WHERE event_schema = database() AND status = 'ENABLED'`))
		f.exec("DROP DATABASE " + kept)
		assert.Equal(t, backedUp, f.contents(f.db), "nothing leans on what is kept")
	})
}

func TestMySQLReplaceWaitsForSessionsAndNamesThemOrEndsThem(t *testing.T) {
	t.Parallel()
	for _, tables := range [][]string{nil, {"orders"}} {
		t.Run(fmt.Sprint("tables ", tables), func(t *testing.T) {
			t.Parallel()
			onEachFlavor(t, func(t *testing.T, version testenv.MySQLVersion) {
				f := mysqlFixture(t, version, mysqlShop+shopPrograms)
				f.backUp()
				want := f.contents(f.db)
				f.exec(`DELETE FROM orders WHERE id < 10`)
				live := f.contents(f.db)
				client, elsewhere := f.session(), mysqlFixture(t, version, mysqlShop).session()
				require.NoError(t, client(`BEGIN; SELECT * FROM orders`))
				require.NoError(t, elsewhere(`BEGIN; SELECT * FROM orders`))

				opts := backup.RestoreOptions{Options: options{Replace: true, Tables: tables}}
				_, err := f.restoreBack(opts)
				requireFault(t, err, fault.TargetInUse, "root from 127.0.0.1")
				require.NoError(t, client(`SELECT 1`))
				assert.Equal(t, live, f.contents(f.db))
				assert.Equal(t, []string{f.db}, f.databases(f.db))

				opts.Disconnect, opts.SessionWait = true, time.Minute
				_, err = f.restoreBack(opts)
				require.NoError(t, err)
				require.Error(t, client(`SELECT 1`))
				require.NoError(t, elsewhere(`COMMIT`), "a session of another database is left alone")
				assert.Equal(t, want, f.contents(f.db))
			})
		})
	}
}

func TestMySQLReplaceGoesOnWhenTheLastTransactionEnds(t *testing.T) {
	t.Parallel()
	f := newMySQLFixture(t, mysqlShop)
	f.backUp()
	want := f.contents(f.db)
	client := f.session()
	require.NoError(t, client(`BEGIN; INSERT INTO customers (name) VALUES ('last')`))
	_, plan, err := f.PlanRestore(t.Context(), backup.RestoreOptions{Target: f.opts.Source, Options: options{Replace: true}})
	require.NoError(t, err)
	assert.Contains(t, plan.Blocked, "is in use by root from 127.0.0.1")

	var restored backup.Restored
	wait := background(func() (err error) {
		restored, err = f.restoreBack(backup.RestoreOptions{Options: options{Replace: true, SessionWait: time.Minute}})
		return err
	})
	f.awaitLog("waiting for sessions to end")
	require.NoError(t, client(`COMMIT`))
	require.NoError(t, wait())
	assert.Equal(t, want, f.contents(f.db))
	assert.Equal(t, "21", f.value(restored.Databases[0].Displaced[0], `SELECT count(*) FROM customers`))
}

func TestMySQLReplaceIsRefusedWhenAnotherDatabaseRefersToTheTarget(t *testing.T) {
	t.Parallel()
	f := newMySQLFixture(t, mysqlShop)
	f.backUp()
	other := newMySQLFixture(t, `CREATE TABLE invoices (o int, FOREIGN KEY (o) REFERENCES `+f.db+`.orders (id))`)
	live, invoices := f.contents(f.db), f.contents(other.db)
	_, err := f.restoreBack(backup.RestoreOptions{Options: options{Replace: true}})
	require.ErrorContains(t, err, "`"+other.db+"`.`invoices`")
	assert.ErrorContains(t, err, "foreign key")
	assert.Equal(t, live, f.contents(f.db))
	assert.Equal(t, invoices, f.contents(other.db))
}

func TestMySQLWhatRefersToAnotherDatabaseStillDoes(t *testing.T) {
	t.Parallel()
	other := newMySQLFixture(t, mysqlShop)
	f := newMySQLFixture(t, fmt.Sprintf(`CREATE TABLE invoices (o int, FOREIGN KEY (o) REFERENCES %[1]s.orders (id)); INSERT INTO invoices VALUES (7);
		CREATE VIEW billed AS SELECT note FROM invoices JOIN %[1]s.orders ON id = o`, other.db))
	f.backUpAndVerify()
	name := f.restoreCopy(backup.Choice{})
	assert.Equal(t, f.contents(f.db)["foreign keys"], f.contents(name)["foreign keys"])
	f.exec(`DELETE FROM invoices`)
	assert.Equal(t, "1", f.value(name, `SELECT count(*) FROM billed`))
}

func TestMySQLARestoreThatFailsOrIsStoppedLeavesTheTargetAsItWas(t *testing.T) {
	t.Parallel()
	f := newMySQLFixture(t, mysqlShop+shopPrograms)
	id := f.backUp()
	f.exec(shopMigration)
	live := f.contents(f.db)

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	proxy := f.my.StartProxy(t, func(s string) bool {
		if strings.Contains(s, "FOREIGN KEY") {
			stop()
		}
		return true
	})
	_, err := f.Restore(ctx, backup.RestoreOptions{Target: through(proxy, parse(t, f.my.URL(f.db+"_new")))})
	requireFault(t, err, fault.Interrupted)
	assert.Equal(t, []string{f.db}, f.databases(f.db))
	assert.Empty(t, f.databases(engine.StagingName(f.db+"_new")))

	// A trigger is made only during the swap, which is too late to find that it cannot be.
	f.forge(filepath.Join(f.dir, id, "1-triggers.sql.zst"), "SET NEW.note", "SET NEW.nope")
	_, err = f.restoreBack(backup.RestoreOptions{Options: options{Replace: true}})
	require.ErrorContains(t, err, "nope")
	assert.Equal(t, live, f.contents(f.db))
	assert.Equal(t, []string{f.db}, f.databases(f.db))
}

func TestMySQLAValueThatTheTargetWouldChangeFailsTheRestore(t *testing.T) {
	t.Parallel()
	f := newMySQLFixture(t, `CREATE TABLE t (n int, v varchar(5)); INSERT INTO t VALUES (1, 'short')`)
	f.forge(f.chunks(f.backUp(), "t")[0], "short", "much too long")
	_, err := f.restoreTo(f.my.URL(f.db+"_new"), backup.RestoreOptions{})
	require.ErrorContains(t, err, "column 'v'")
	assert.Equal(t, []string{f.db}, f.databases(f.db))
}

func TestMySQLNoEventFiresBeforeTheRestoreIsInPlace(t *testing.T) {
	t.Parallel()
	f := newMySQLFixture(t, `CREATE TABLE ticks (n int); CREATE EVENT tick ON SCHEDULE EVERY 1 SECOND DO INSERT INTO ticks VALUES (1)`)
	f.backUpAndVerify()
	name := f.db
	f.exec("DROP DATABASE " + name)
	var early []string
	proxy := f.my.StartProxy(t, func(s string) bool {
		if strings.HasPrefix(s, "RENAME") {
			early = append(early, f.value("",
				`SELECT count(*) FROM information_schema.events WHERE event_name = 'tick' AND status = 'ENABLED'`))
		}
		return true
	})
	_, err := f.Restore(t.Context(), backup.RestoreOptions{Target: through(proxy, parse(t, f.my.URL(name)))})
	require.NoError(t, err)
	assert.Equal(t, []string{"0"}, early)
	assert.Equal(t, "ENABLED", f.value(name, `SELECT status FROM information_schema.events WHERE event_schema = database()`))
	f.exec("DROP DATABASE " + name)
}

func TestMySQLSingleTablesComeBackAndTheRestIsLeftAlone(t *testing.T) {
	t.Parallel()
	onEachFlavor(t, func(t *testing.T, version testenv.MySQLVersion) {
		f := mysqlFixture(t, version, mysqlShop+shopPrograms+`
			CREATE TABLE items (order_id int, FOREIGN KEY (order_id) REFERENCES orders (id) ON DELETE CASCADE); INSERT INTO items VALUES (7)`)
		f.backUp()
		f.exec(`INSERT INTO customers (name) VALUES ('newer'); CREATE TABLE newer (n int); DROP PROCEDURE count_orders`)
		want := f.contents(f.db)
		opts := backup.RestoreOptions{Options: options{Tables: []string{"orders"}}}

		f.exec(`SET foreign_key_checks = 0; DROP TABLE orders`)
		restored, err := f.restoreBack(opts)
		require.NoError(t, err)
		assert.Empty(t, restored.Databases[0].Displaced)
		assert.Equal(t, want, f.contents(f.db))

		f.exec(`UPDATE orders SET note = 'overwritten'; ALTER TABLE orders ADD paid boolean`)
		_, err = f.restoreBack(opts)
		requireFault(t, err, fault.TargetExists, "already has orders")
		opts.Replace = true
		restored, err = f.restoreBack(opts)
		require.NoError(t, err)
		assert.Equal(t, want, f.contents(f.db), "foreign keys and views follow the name")
		kept := restored.Databases[0].Displaced[0]
		assert.Equal(t, "500", f.value(kept, `SELECT count(*) FROM orders WHERE note = 'overwritten'`))
		f.exec(`DELETE FROM orders; DELETE FROM customers; DROP DATABASE ` + kept) // what is kept binds nothing
		assert.Equal(t, "0", f.value(f.db, `SELECT count(*) FROM items`))

		side := uniqueName("side")
		_, err = f.restoreTo(f.my.URL(side), opts)
		require.NoError(t, err)
		assert.Equal(t, rowsOf(want, "orders"), rowsOf(f.contents(side), "orders", "customers"))
	})
}

func TestMySQLATableThatNoLongerFitsItsNeighboursIsRefused(t *testing.T) {
	t.Parallel()
	for _, sql := range []string{
		`DELETE FROM orders WHERE customer = 3; DELETE FROM customers WHERE id = 3`,
		`INSERT INTO orders VALUES (999, 1, ''); CREATE TABLE items (o int, FOREIGN KEY (o) REFERENCES orders (id)); INSERT INTO items VALUES (999)`,
		`RENAME TABLE orders TO base; CREATE VIEW orders AS SELECT * FROM base`,
	} {
		f := newMySQLFixture(t, mysqlShop)
		f.backUp()
		f.exec(sql)
		before := f.contents(f.db)
		_, err := f.restoreBack(backup.RestoreOptions{Options: options{Tables: []string{"orders"}, Replace: true}})
		assert.ErrorContains(t, err, "orders", sql)
		assert.Equal(t, before, f.contents(f.db), sql)
	}
}

func TestMySQLACopyUnderAnotherNameHasNoTableOfMarks(t *testing.T) {
	t.Parallel()
	f := newMySQLFixture(t, mysqlShop)
	want := f.contents(f.db)
	f.backUp()
	_, err := f.restoreBack(backup.RestoreOptions{Options: options{Replace: true, Key: uniqueName("shop/marked")}})
	require.NoError(t, err)
	f.backUp()
	assert.Equal(t, want, f.contents(f.restoreCopy(backup.Choice{})))
}
