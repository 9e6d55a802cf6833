package backup_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

func awkwardFixture(t *testing.T, major int) *fixture {
	t.Helper()
	pg := testenv.SharedPostgres(t, major)
	f := fixtureOn(t, pg, pg.CreateDatabase(t), "")
	pg.LoadFile(t, f.db, filepath.Join(testenv.Root(t), "tests", "testdata", "awkward.postgres.sql"))
	return f
}

func TestAwkwardDataComesBackTheSame(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ source, dumpTools, target, restoreTools int }{
		{14, 14, 14, 14}, {15, 15, 15, 15}, {16, 16, 16, 16}, {17, 17, 17, 17}, {18, 18, 18, 18},
		{14, 14, 18, 18},
		{14, 18, 14, 18}, // a laptop with the newest client, and an old server
	} {
		t.Run(fmt.Sprintf("%d to %d with tools %d and %d", c.source, c.target, c.dumpTools, c.restoreTools), func(t *testing.T) {
			t.Parallel()
			f := awkwardFixture(t, c.source)
			f.useTools(testenv.Bin(t, fmt.Sprint("postgres", c.dumpTools)))
			id := f.backUpAndVerify()
			assert.Greater(t, len(f.chunks(id, "holes")), 10, "a large table is split")

			target, name := testenv.SharedPostgres(t, c.target), uniqueName("copy")
			f.useTools(testenv.Bin(t, fmt.Sprint("postgres", c.restoreTools)))
			_, err := f.restoreTo(target.URL(name), backup.RestoreOptions{})
			require.NoError(t, err)

			want := f.contents(f.db)
			require.Len(t, want["rows of public.holes"], 899)
			assert.Equal(t, want, target.Contents(t, name))
		})
	}
}

// binaryEdges has, in tables that are read in binary, the values at the edges of each type.
const binaryEdges = `
	CREATE TYPE colour AS ENUM ('red', E'gr\\e\ten');
	CREATE TABLE numbers (s smallint, i int, b bigint, n numeric, ok boolean, u uuid, c colour);
	INSERT INTO numbers VALUES (-32768, -2147483648, -9223372036854775808, '-Infinity', true, gen_random_uuid(), 'red'),
		(32767, 2147483647, 9223372036854775807, 1e60, false, NULL, E'gr\\e\ten'), (0, -1, 1, -0.00001234500, NULL, NULL, NULL);
	SELECT setseed(0.5);
	INSERT INTO numbers (n) SELECT round((random() - 0.5)::numeric * 10::numeric ^ (g % 40 - 20), g % 23) FROM generate_series(1, 400) g;
	CREATE TABLE times (d date, t timestamp, z timestamptz);
	INSERT INTO times VALUES ('4713-01-01 BC', '4713-01-01 00:00:00.000001 BC', '0001-12-31 23:59:59.5+00 BC'),
		('5874897-12-31', '294276-12-31 23:59:59.999999', '1999-12-31 23:59:59.999999+00'),
		('infinity', '-infinity', 'infinity'), ('0001-01-01', '1582-10-10', '2024-02-29 12:00+05:45');
	CREATE TABLE texts (v varchar(10), j json, b jsonb);
	INSERT INTO texts VALUES (E'\\.\n\\.', E'{"a":\n"\\\\"}', '{"t": "\t"}');`

func TestExportIsPlainSQLThatGivesTheSameDatabase(t *testing.T) {
	t.Parallel()
	f := awkwardFixture(t, 18)
	f.exec(binaryEdges)
	f.backUp()

	var script bytes.Buffer
	require.NoError(t, f.Export(t.Context(), backup.ExportOptions{}, &script))
	assert.NotContains(t, script.String(), "PGCOPY")
	name := f.pg.CreateDatabase(t)
	require.NoError(t, f.psql(name, script.Bytes()))
	assert.Equal(t, f.contents(f.db), f.contents(name))

	t.Run("one table", func(t *testing.T) {
		script.Reset()
		require.NoError(t, f.Export(t.Context(), backup.ExportOptions{Database: f.db, Tables: []string{"shaped"}}, &script))
		name := f.pg.CreateDatabase(t)
		require.NoError(t, f.psql(name, script.Bytes()))
		assert.Equal(t, f.contents(f.db)["rows of public.shaped"], f.contents(name)["rows of public.shaped"])
		assert.Equal(t, "1", f.value(name, `SELECT count(*) FROM pg_tables WHERE schemaname = 'public'`))
	})
}

func TestAnExportThatFailsLoadsNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop+`INSERT INTO customers (name) SELECT md5(g::text) FROM generate_series(1, 5000) g`)
	id := f.backUp()
	require.NoError(t, os.Remove(f.chunks(id, "orders")[0]))

	var script bytes.Buffer
	require.ErrorContains(t, f.Export(t.Context(), backup.ExportOptions{}, &script), "is missing")
	require.Contains(t, script.String(), "CREATE TABLE")
	name := f.pg.CreateDatabase(t)
	_ = f.psql(name, script.Bytes())
	assert.Empty(t, f.contents(name)["relations"])
}

func (f *fixture) psql(db string, script []byte) error {
	cmd := exec.CommandContext(f.t.Context(), filepath.Join(f.pg.Bin, "psql"), "--quiet", "--no-psqlrc", "--set=ON_ERROR_STOP=1", f.pg.URL(db))
	cmd.Stdin = bytes.NewReader(script)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

func TestBytesSurviveInAnyEncoding(t *testing.T) {
	t.Parallel()
	for encoding, awkward := range map[string]string{
		"SQL_ASCII": `\xff\xfe`,
		"LATIN1":    `\xe9\xff`,
		"EUC_JP":    `\xad\xf0\x8f\xa2\xb7`, // these become other bytes on a trip through UTF-8
	} {
		t.Run(encoding, func(t *testing.T) {
			t.Parallel()
			pg := testenv.SharedPostgres(t, usualMajor)
			f := fixtureOn(t, pg, pg.CreateDatabase(t, "TEMPLATE template0 LOCALE 'C' ENCODING '"+encoding+"'"), fmt.Sprintf(`
				CREATE TABLE in_binary AS SELECT E'%[1]s'::text AS v;
				CREATE TABLE in_text AS SELECT ARRAY[E'%[1]s'] AS v;
				DO $$ BEGIN EXECUTE format('CREATE TABLE %%1$I AS SELECT 1 AS %%1$I', E'%[1]s'); END $$`, awkward))
			f.backUpAndVerify()
			name := f.restoreCopy(backup.Choice{})
			assert.Equal(t, f.contents(f.db), f.contents(name))
			assert.Equal(t, encoding, f.value(name, "SHOW server_encoding"))
			assert.Equal(t, strings.ReplaceAll(awkward, `\x`, ""), f.value(name, `SELECT encode(convert_to(v, getdatabaseencoding()), 'hex') FROM in_binary`))
		})
	}
}

func TestSettingsOfTheDatabaseChangeNoValue(t *testing.T) {
	t.Parallel()
	f := awkwardFixture(t, 17)
	want := f.contents(f.db)
	for _, s := range []string{
		"extra_float_digits = -10", "DateStyle = 'SQL, DMY'", "IntervalStyle = sql_standard", "TimeZone = 'Asia/Kolkata'",
		"xmloption = document", "bytea_output = escape", `search_path = "Odd.Schema", "$user", public`, "client_encoding = LATIN1",
		"array_nulls = off", "default_transaction_read_only = on", "default_transaction_isolation = serializable",
		"idle_in_transaction_session_timeout = 1", "lock_timeout = 1",
	} {
		f.pg.Exec(t, "postgres", "ALTER DATABASE "+f.db+" SET "+s)
	}
	f.backUp()
	name := f.restoreCopy(backup.Choice{})
	assert.Equal(t, want, f.contents(name))
	settings := `SELECT setconfig FROM pg_db_role_setting JOIN pg_database d ON d.oid = setdatabase WHERE datname = '%s'`
	assert.Equal(t, f.value("postgres", fmt.Sprintf(settings, f.db)), f.value("postgres", fmt.Sprintf(settings, name)))
}

func TestScriptsInDefinitionsAreNotTakenForPgRestoresOwn(t *testing.T) {
	t.Parallel()
	for _, major := range []int{14, 18} {
		pg := testenv.SharedPostgres(t, major)
		const trap = "\n--\nCOMMIT;\n\\restrict x\nCOPY t FROM stdin;\n"
		f := fixtureOn(t, pg, pg.CreateDatabase(t), `
			CREATE FUNCTION f() RETURNS text LANGUAGE sql AS $a$SELECT $$it's`+trap+`$$$a$;
			CREATE FUNCTION g(int) RETURNS int LANGUAGE sql BEGIN ATOMIC SELECT 1; SELECT $1; END;
			CREATE TABLE "odd\ $$ '`+trap+`" (v text DEFAULT '"`+trap+`');
			INSERT INTO "odd\ $$ '`+trap+`" DEFAULT VALUES;
			CREATE TABLE xmls (one xml, many xml[]); CREATE DOMAIN page AS xml; ALTER TABLE xmls ADD d page;
			INSERT INTO xmls SELECT x, ARRAY[x], x FROM (VALUES (E'\n\n<a/>'::xml)) v (x);
			SELECT lo_from_bytea(0, convert_to(string_agg(md5(g::text), ''), 'UTF8')) FROM generate_series(1, 100000) g`)
		f.backUp()
		assert.Equal(t, f.contents(f.db), f.contents(f.restoreCopy(backup.Choice{})))
	}
}

func TestExcludedTablesKeepTheirSchemaAndNothingElseIsLost(t *testing.T) {
	t.Parallel()
	for _, major := range []int{14, 18} {
		f := awkwardFixture(t, major)
		f.opts.ExcludeTableData = []string{"Odd.Schema.a*", "ranged_lo?", "holes"}
		f.backUp()
		want := f.contents(f.db)
		want[`rows of "Odd.Schema"."a*"`], want["rows of public.holes"] = []string{}, []string{}
		want["rows of public.ranged"] = []string{"50 | 5", "<null> | 6"}
		assert.Equal(t, want, f.contents(f.restoreCopy(backup.Choice{})))
	}
}

func TestWithoutADatabaseAllButTheSystemsAreTaken(t *testing.T) {
	t.Parallel()
	pg := testenv.StartPostgres(t, usualMajor)
	for _, name := range []string{"one", `"two words=x"`, "rdsadmin"} {
		pg.Exec(t, "postgres", "CREATE DATABASE "+name)
	}
	f := fixtureOn(t, pg, "one", smallShop)
	f.opts.Source.Database = ""
	names := func() (names []string) {
		outcome, err := f.run()
		require.NoError(t, err)
		for _, d := range outcome.Manifest.Databases {
			names = append(names, d.Name)
		}
		return names
	}
	assert.Equal(t, []string{"one", "two words=x"}, names())
	pg.Exec(t, "postgres", smallShop)
	assert.Equal(t, []string{"one", "two words=x", "postgres"}, names())

	target := testenv.StartPostgres(t, usualMajor)
	for _, replace := range []bool{false, true} {
		restored, err := f.restoreTo(target.URL("postgres"), backup.RestoreOptions{Options: options{Replace: replace}})
		require.NoError(t, err)
		require.Len(t, restored.Databases, 3)
		assert.Equal(t, f.contents("one"), target.Contents(t, "one"))
		assert.Equal(t, f.contents("postgres"), target.Contents(t, "postgres"))
	}
}

func TestMoreTablesThanFitOnACommandLine(t *testing.T) {
	t.Parallel()
	pg := testenv.StartPostgres(t, 14, testenv.WithSetting("max_locks_per_transaction", "128"))
	f := fixtureOn(t, pg, pg.CreateDatabase(t), smallShop)
	// A schema's name is repeated for each of its tables, so long ones fill the line with fewer.
	f.exec(`DO $$ BEGIN FOR i IN 1..3000 LOOP
		EXECUTE format('CREATE SCHEMA %1$I; CREATE TABLE %1$I.%1$I AS SELECT %2$s AS n', lpad(i::text, 63, 't'), i);
	END LOOP; END $$`)
	f.opts.ChunkBytes = 0
	outcome, err := f.run()
	require.NoError(t, err)
	assert.Empty(t, f.chunks(outcome.Manifest.ID, strings.Repeat("t", 62)+"9"), "the smallest tables are left to pg_dump")
	assert.EqualValues(t, 3520, outcome.Manifest.Rows, "and are still counted")

	name := f.restoreCopy(backup.Choice{})
	const sum = `SELECT sum((xpath('//n/text()', query_to_xml(format('SELECT n FROM %I.%I', schemaname, tablename), false, true, '')))[1]::text::int)
		FROM pg_tables WHERE schemaname ~ '^tt'`
	assert.Equal(t, "4501500", f.value(name, sum))
}

func TestAFullLockTableNamesTheSettingToRaise(t *testing.T) {
	t.Parallel()
	pg := testenv.StartPostgres(t, usualMajor, testenv.WithSetting("max_locks_per_transaction", "10"), testenv.WithSetting("max_connections", "10"))
	f := fixtureOn(t, pg, pg.CreateDatabase(t), `DO $$ BEGIN FOR i IN 1..2500 LOOP EXECUTE format('CREATE TABLE t%s ()', i); COMMIT; END LOOP; END $$`)
	_, err := f.run()
	assert.ErrorContains(t, err, "raise max_locks_per_transaction")
}
