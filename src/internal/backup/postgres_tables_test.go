package backup_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

func TestADroppedTableComesBackAndTheRestIsLeftAlone(t *testing.T) {
	t.Parallel()
	for _, major := range []int{14, 18} {
		f := awkwardFixture(t, major)
		f.exec(`CREATE INDEX ON ranged (v); COMMENT ON COLUMN shaped.n IS 'a number'; GRANT SELECT ON shaped TO pg_monitor`)
		f.backUp()
		f.exec(`INSERT INTO floats (n) VALUES (42); CREATE TABLE newer AS SELECT 1; SELECT nextval('"Odd.Schema".ab')`)
		want := f.contents(f.db)

		// The domain goes too, as it would with a migration that is rolled back.
		f.exec(`DROP TABLE shaped, ranged, hashed, custom, guarded, child, "Odd.Schema"."a*"; DROP DOMAIN positive`)
		restored, err := f.restoreBack(backup.RestoreOptions{Options: options{Tables: []string{"shaped", "public.ranged", "hashed", "custom", "guarded", "child", `"Odd.Schema"."a*"`}}})
		require.NoError(t, err)
		assert.Equal(t, want, f.contents(f.db))
		assert.Empty(t, restored.Databases[0].Displaced)
		assert.Equal(t, [][]string{{"a number", "t"}}, f.pg.Query(t, f.db,
			`SELECT col_description('shaped'::regclass, 2), has_table_privilege('pg_monitor', 'shaped', 'SELECT')`))
	}
}

// besides returns a database's contents without what mentions a schema.
func besides(contents map[string][]string, schema string) map[string][]string {
	mentions := func(s string) bool { return strings.Contains(s, schema) }
	maps.DeleteFunc(contents, func(name string, _ []string) bool { return mentions(name) })
	for name, lines := range contents {
		contents[name] = slices.DeleteFunc(lines, mentions)
	}
	return contents
}

func TestAReplacedTableTakesOverItsViewsAndForeignKeys(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop+`
		CREATE TABLE items (order_id int REFERENCES orders ON DELETE CASCADE); INSERT INTO items VALUES (7);
		CREATE VIEW noted WITH (security_barrier) AS SELECT id, note FROM orders; CREATE VIEW counted AS SELECT count(*) FROM noted;
		CREATE STATISTICS together ON customer, note FROM orders`)
	f.backUp()
	want := f.contents(f.db)
	f.exec(`UPDATE orders SET note = 'overwritten'; ALTER TABLE orders ADD paid boolean`)

	_, err := f.restoreBack(backup.RestoreOptions{Options: options{Tables: []string{"orders"}}})
	requireFault(t, err, fault.TargetExists, "already has public.orders")
	restored, err := f.restoreBack(backup.RestoreOptions{Options: options{Tables: []string{"orders"}, Replace: true}})
	require.NoError(t, err)

	require.Len(t, restored.Databases[0].Displaced, 1)
	kept := restored.Databases[0].Displaced[0]
	assert.Equal(t, want, besides(f.contents(f.db), kept))
	assert.Equal(t, "500", f.value(f.db, `SELECT count(*) FROM `+kept+`.orders WHERE note = 'overwritten'`))
	assert.Equal(t, "0", f.value(f.db, `SELECT count(*) FROM noted WHERE note = 'overwritten'`))
	assert.Equal(t, "{security_barrier=true}", f.value(f.db, `SELECT reloptions FROM pg_class WHERE relname = 'noted'`))
	f.exec(`DELETE FROM orders; DELETE FROM customers`) // what is kept binds nothing
	f.exec(`DROP SCHEMA ` + kept + ` CASCADE`)
	assert.Equal(t, [][]string{{"0", "0"}}, f.pg.Query(t, f.db, `SELECT (TABLE counted), count(*) FROM items`))
}

func TestPartitionedAndInheritingTablesAreReplacedWhole(t *testing.T) {
	t.Parallel()
	f := awkwardFixture(t, usualMajor)
	f.backUp()
	want := f.contents(f.db)
	f.exec(`DELETE FROM ranged WHERE k = 1; UPDATE child SET b = 0; INSERT INTO hen VALUES (5, NULL)`)
	restored, err := f.restoreBack(backup.RestoreOptions{Options: options{Tables: []string{"ranged", "child", "hen", "egg"}, Replace: true}})
	require.NoError(t, err)
	assert.Equal(t, want, besides(f.contents(f.db), restored.Databases[0].Displaced[0]))
	assert.Equal(t, "2", f.value(f.db, `SELECT count(*) FROM parent`), "the old child has left its parent")
}

func TestATableThatCannotBeReplacedCleanlyIsRefused(t *testing.T) {
	t.Parallel()
	for sql, words := range map[string]string{
		`CREATE MATERIALIZED VIEW totals AS SELECT count(*) FROM orders`:                                                          "materialized view public.totals",
		`CREATE FUNCTION last() RETURNS orders LANGUAGE sql AS 'SELECT * FROM public.orders'`:                                     "function public.last()",
		`CREATE TABLE refunds (id int DEFAULT nextval('orders_id_seq'))`:                                                          "table public.refunds",
		`CREATE TABLE child () INHERITS (orders)`:                                                                                 "table public.child",
		`CREATE PUBLICATION feed FOR TABLE orders`:                                                                                "publication feed",
		`ALTER TABLE orders RENAME TO base; CREATE VIEW orders AS TABLE base`:                                                     "no longer a table of its own",
		`ALTER TABLE orders ADD paid boolean; CREATE VIEW paid AS SELECT paid FROM orders`:                                        "view public.paid does not fit",
		`DELETE FROM orders WHERE customer = 3; DELETE FROM customers WHERE id = 3`:                                               "violates foreign key constraint",
		`INSERT INTO orders VALUES (999, 1); CREATE TABLE i AS SELECT 999 o; ALTER TABLE i ADD FOREIGN KEY (o) REFERENCES orders`: "does not fit",
	} {
		f := newFixture(t, smallShop)
		f.backUp()
		f.exec(sql)
		before := f.contents(f.db)
		_, err := f.restoreBack(backup.RestoreOptions{Options: options{Tables: []string{"orders"}, Replace: true}})
		assert.ErrorContains(t, err, words, sql)
		assert.Equal(t, before, f.contents(f.db), sql)
	}
}

func TestATableCanBeLookedAtInADatabaseOfItsOwn(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop+`CREATE SCHEMA sales; CREATE TYPE sales.state AS ENUM ('open');
		ALTER TABLE orders SET SCHEMA sales; ALTER TABLE sales.orders ADD state sales.state DEFAULT 'open'`)
	f.backUp()
	name := uniqueName("side")
	_, err := f.restoreTo(f.pg.URL(name), backup.RestoreOptions{Options: options{Tables: []string{"orders"}}})
	require.NoError(t, err)
	assert.Equal(t, f.contents(f.db)["rows of sales.orders"], f.contents(name)["rows of sales.orders"])
	assert.NotContains(t, f.contents(name), "rows of public.customers")
	assert.Contains(t, f.log.String(), "a foreign key was left out")
}

func TestATableWhoseRowsWereExcludedDoesNotReplaceOneThatHasThem(t *testing.T) {
	t.Parallel()
	onEachEngine(t, func(t *testing.T, e dialect) {
		f := e.newShop(t)
		f.opts.ExcludeTableData = []string{"orders"}
		f.backUp()
		_, err := f.restoreBack(backup.RestoreOptions{Options: options{Tables: []string{"orders"}, Replace: true}})
		requireFault(t, err, fault.InvalidInput, "has no rows of table "+e.orders)
	})
}
