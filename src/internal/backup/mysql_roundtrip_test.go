package backup_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

func TestMySQLAwkwardDataComesBackTheSame(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		source  testenv.MySQLVersion
		stock   string
		targets []testenv.MySQLVersion
	}{
		{testenv.MySQL80, "mysql:8.0", []testenv.MySQLVersion{testenv.MySQL80, testenv.MySQL9}},
		{testenv.MySQL84, "mysql:8.4", []testenv.MySQLVersion{testenv.MySQL84}},
		{testenv.MySQL9, "mysql:9", []testenv.MySQLVersion{testenv.MySQL9}},
		{testenv.MariaDB, "mariadb:1", []testenv.MySQLVersion{testenv.MariaDB}},
	} {
		t.Run(string(c.source), func(t *testing.T) {
			t.Parallel()
			f := mysqlFixture(t, c.source, "").loadAwkward()
			want := f.contents(f.db)
			require.Contains(t, want["rows of floats"][0], "| 16777215 |")
			f.backUpAndVerify()
			source := f.catalog()[0].Source
			assert.Regexp(t, "^"+c.stock, source.Flavor+":"+source.Major)
			assert.Equal(t, want, f.contents(f.db), "a backup changes nothing")
			f.exec("DROP DATABASE " + f.db) // so that nothing in a copy can lean on it

			for _, version := range c.targets {
				target, name := testenv.SharedMySQL(t, version), uniqueName("copy")
				_, err := f.restoreTo(target.URL(name), backup.RestoreOptions{})
				require.NoError(t, err, version)
				assert.Equal(t, want, target.Contents(t, name), version)
				assert.Equal(t, [][]string{{"501", "x12"}}, target.Query(t, name,
					`INSERT INTO counted (v) VALUES ('x'); SELECT id, v FROM counted WHERE id > 1`), version)
			}
		})
	}
}

func TestMySQLTablesSplitOnAnyKeyLoseNoRow(t *testing.T) {
	t.Parallel()
	tables := []struct {
		name, definition, key string
		split                 bool
	}{
		{"signed", "k bigint PRIMARY KEY", "(g - 150) * 61489146912365172", true},
		{"unsigned", "k bigint unsigned PRIMARY KEY", "18446744073709551615 - g + 1", true},
		{"lopsided", "k bigint PRIMARY KEY", "if(g = 1, -9223372036854775808, if(g = 2, 9223372036854775807, g))", true},
		{"composite", "tenant int DEFAULT 7, k int, PRIMARY KEY (tenant, k)", "g", true},
		{"caseless", "k varchar(20) PRIMARY KEY", `concat(elt(1 + g % 7, 'a', 'A', 'á', 'B', 'ß', '''', '\\'), g)`, true},
		{"padded", "k varchar(9) COLLATE utf8mb4_general_ci PRIMARY KEY", "concat(g DIV 3, elt(1 + g % 3, '', '\t', ' x'))", true},
		{"latin", "k varchar(9) CHARSET latin1 COLLATE latin1_german2_ci PRIMARY KEY",
			"concat(char(128 + g % 128 USING latin1), g)", true},
		{"wide", "k varchar(9) CHARSET utf16 PRIMARY KEY", "concat(elt(1 + g % 3, 'z', 'É', '😀'), g)", true},
		{"bytes", "k binary(16) PRIMARY KEY", "unhex(left(sha2(g, 256), 32))", true},
		{"decimals", "k decimal(40,20) PRIMARY KEY", "10000000000000000000 + g * 0.00000000000000000001", false},
		{"instants", "k timestamp(6) PRIMARY KEY", "'2024-10-27 00:30:00' + INTERVAL g MICROSECOND", false},
		{"singles", "k float PRIMARY KEY", "1 + g / 1e6", false},
		{"labels", "k enum('z','m','a'), n int AUTO_INCREMENT, PRIMARY KEY (k, n), KEY (n)", "1 + g % 3", false},
		{"bits", "k bit(64) PRIMARY KEY", "g << 55", false},
		{"prefixed", "k text, PRIMARY KEY (k(8))", "concat(sha2(g, 256), g)", false},
		{"descending", "k int, PRIMARY KEY (k DESC)", "g", false},
		{"nullable", "k int UNIQUE", "if(g % 3, g, NULL)", false},
		{"keyless", "k int", "g % 5", false},
	}
	onEachFlavor(t, func(t *testing.T, version testenv.MySQLVersion) {
		f := mysqlFixture(t, version, "")
		for _, table := range tables {
			f.exec(fmt.Sprintf("CREATE TABLE `%[1]s` (pad text, %[2]s); "+
				"INSERT INTO `%[1]s` (k, pad) SELECT %[3]s, repeat('x', 200) FROM %[4]s; ANALYZE TABLE `%[1]s`",
				table.name, table.definition, table.key, series(300)))
		}
		id := f.backUp()
		for _, table := range tables {
			if table.split {
				assert.Greater(t, len(f.chunks(id, table.name)), 2, "%s is split", table.name)
			}
		}
		assert.EqualValues(t, 300*len(tables), f.catalog()[0].Rows)
		assert.Equal(t, f.contents(f.db), f.contents(f.restoreCopy(backup.Choice{})))
	})
}

func TestMySQLSecondaryIndexesAreBuiltAfterTheRows(t *testing.T) {
	t.Parallel()
	onEachFlavor(t, func(t *testing.T, version testenv.MySQLVersion) {
		f := mysqlFixture(t, version, `
			CREATE TABLE indexed (a int, b varchar(70), n int AUTO_INCREMENT, body text, p point NOT NULL, PRIMARY KEY (a),
				KEY z_late (b(5) DESC, a) COMMENT 'one,\n  KEY two', UNIQUE a_late (b), UNIQUE counter (n), FULLTEXT (body), FULLTEXT (b), SPATIAL (p));
			CREATE TABLE clustered (a int NOT NULL, b int, parent int, UNIQUE (a), KEY (b),
				FOREIGN KEY (parent) REFERENCES indexed (n) ON DELETE CASCADE, CHECK (a > 0));
			CREATE TABLE parted (a int PRIMARY KEY, b int, KEY (b)) PARTITION BY HASH (a) PARTITIONS 2;
			INSERT INTO indexed SELECT g, sha2(g, 256), g, 'some words', point(g, g) FROM `+series(1200)+`;
			INSERT INTO clustered SELECT a, a, n FROM indexed; INSERT INTO parted SELECT a, a FROM indexed;`)
		if version != testenv.MariaDB {
			f.exec(`ALTER TABLE clustered ADD KEY computed ((a + b)), ADD KEY hidden (b, a) INVISIBLE`)
		}
		f.opts.ChunkBytes = 0
		f.backUp()

		var statements []string
		proxy := f.my.StartProxy(t, func(s string) bool { statements = append(statements, s); return true })
		name := uniqueName("copy")
		_, err := f.Restore(t.Context(), backup.RestoreOptions{Target: through(proxy, parse(t, f.my.URL(name)))})
		require.NoError(t, err)
		assert.Equal(t, f.contents(f.db), f.contents(name))

		built := slices.IndexFunc(statements, func(s string) bool { return strings.Contains(s, "z_late") })
		loads := func(s string) bool { return strings.HasPrefix(s, "INSERT") && strings.Contains(s, "some words") }
		require.Positive(t, built)
		assert.True(t, slices.ContainsFunc(statements[:built], loads))
		assert.False(t, slices.ContainsFunc(statements[built:], loads))
	})
}

func TestMySQLOddDefinitionsAndValuesComeBack(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		version testenv.MySQLVersion
		sql     string
	}{
		"other storage engines": {usualMySQL, `
			CREATE TABLE part (n int) ENGINE = MyISAM; CREATE TABLE merged (n int) ENGINE = MERGE UNION = (part) INSERT_METHOD = LAST;
			CREATE TABLE mem (n int) ENGINE = MEMORY; CREATE TABLE sheet (n int NOT NULL) ENGINE = CSV;
			INSERT INTO part VALUES (1), (2); INSERT INTO mem VALUES (3); INSERT INTO sheet VALUES (4)`},
		"text that reads as a script": {usualMySQL, `
			CREATE TABLE t (v varchar(99) DEFAULT ';\nDELIMITER //\n' COMMENT 'ends;\n', ` + "`;\nx` int" + `) COMMENT '{db}.t';
			INSERT INTO t (v) VALUES (');\nDROP TABLE t;\n-- '), (DEFAULT);
			CREATE PROCEDURE p() BEGIN SELECT ';;` + "\nDELIMITER ;\n" + `$$//'; -- it's` + "\n" + ` END;
			CREATE VIEW v AS SELECT '` + "`{db}`.`t`" + `' AS said, {db}.t.v FROM {db}.t;
			CREATE TRIGGER {db}.g BEFORE INSERT ON {db}.t FOR EACH ROW SET NEW.v = 'x'`},
		"programs of other modes and character sets": {usualMySQL, `
			ALTER DATABASE {db} COLLATE latin1_german1_ci; CREATE TABLE t (v varchar(9));
			SET NAMES latin1, sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES', time_zone = '+05:45';
			CREATE FUNCTION "f"() RETURNS varbinary(9) DETERMINISTIC RETURN '` + "\xe9" + `\';
			CREATE TRIGGER "g" BEFORE INSERT ON "t" FOR EACH ROW SET NEW."v" = '` + "\xe9" + `\';
			CREATE VIEW "v" AS SELECT '` + "\xe9" + `\' AS "said", f() AS "returned";
			CREATE EVENT e ON SCHEDULE AT '2037-01-01' ON COMPLETION PRESERVE DO DELETE FROM "t"`},
		"defaults that are not text": {usualMySQL, `
			CREATE TABLE t (b varbinary(4) DEFAULT 0xFF00275C, bits bit(9) DEFAULT b'101', l char(1) CHARSET latin1 DEFAULT 'é',
				at timestamp NULL DEFAULT '2024-01-01 00:00:00', only_generated int AS (1));
			CREATE TABLE all_generated (n int AS (1) STORED); INSERT INTO all_generated VALUES (), (); INSERT INTO t () VALUES ()`},
		"labels and defaults of four bytes": {usualMySQL, `
			CREATE TABLE t (e enum('😀', '😁', 'x'), s set('🙂', 'y'), v varchar(9) DEFAULT '😀', d enum('why?', 'a😀') DEFAULT 'a😀',
				b enum(0xFF01, 'x') CHARSET binary);
			INSERT INTO t (e, s, d, b) VALUES ('😁', '🙂,y', 'why?', 1), ('😀', 'y', NULL, 2)`},
		"a key that the server made up": {usualMySQL, `
			SET sql_generate_invisible_primary_key = ON; CREATE TABLE t (n int); INSERT INTO t VALUES (1), (1), (2); DELETE FROM t LIMIT 1`},
		"times and numbers of every width": {usualMySQL, `
			SET sql_mode = 'ALLOW_INVALID_DATES';
			CREATE TABLE t (t0 time, t1 time(1), t5 time(5), d0 datetime, d2 datetime(2), d3 datetime(3), s4 timestamp(4) NULL,
				m mediumint, u mediumint unsigned, z decimal(6,2) ZEROFILL, f float(7,2));
			INSERT INTO t VALUES ('00:00:00', '-00:00:00.1', '838:59:58.00001', '0000-00-00 00:00:01', '0000-00-00 00:00:00.01', '0001-01-01',
				'1971-01-01 00:00:01.0001', -8388608, 16777215, 0.5, 0.07),
				('-24:00:00', '100:00:00', '00:00:00', '2024-01-01', '2024-01-01 00:00:01', '2024-02-30 23:59:59.999', 0, -1, 0, 0, -12345.67)`},
		"vectors": {testenv.MySQL9, `CREATE TABLE t (v vector(3)); INSERT INTO t VALUES (string_to_vector('[1.2345678, -0, 3e38]')), (NULL)`},
		"rows that break a rule": {usualMySQL, mysqlShop + `
			SET foreign_key_checks = 0; DELETE FROM customers WHERE id = 3; ALTER TABLE orders ADD CHECK (note IS NULL) NOT ENFORCED`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := mysqlFixture(t, c.version, "")
			f.exec(strings.ReplaceAll(c.sql, "{db}", f.db))
			want := f.contents(f.db)
			f.backUpAndVerify()
			f.exec("DROP DATABASE " + f.db)
			assert.Equal(t, want, f.contents(f.restoreCopy(backup.Choice{})))
		})
	}
}

func TestMySQLJSONNumbersThatDriftWhenParsedStillVerify(t *testing.T) {
	t.Parallel()
	f := newMySQLFixture(t, `CREATE TABLE t (j json); INSERT INTO t SELECT json_array(rand(g) * pow(10, g % 60 - 30), g / 100) FROM `+series(2000))
	f.backUpAndVerify()
	const digits = `SELECT count(*), sum(j->'$[1]'), round(sum(log(j->'$[0]')), 6) FROM t`
	assert.Equal(t, f.my.Query(t, f.db, digits), f.my.Query(t, f.restoreCopy(backup.Choice{}), digits))
}

// Such numbers are not read a second time, so the comparison fails if a server does change one.
func TestMySQLShortJSONNumbersComeBackExactly(t *testing.T) {
	t.Parallel()
	for _, version := range []testenv.MySQLVersion{testenv.MySQL80, testenv.MySQL84, testenv.MySQL9} {
		f := mysqlFixture(t, version, `CREATE TABLE t (j json);
			INSERT INTO t SELECT json_array(CAST(n AS DOUBLE), -CAST(n AS DOUBLE), g * 1e0) FROM (
				SELECT g, insert(concat(left(conv(left(sha2(g, 256), 15), 16, 10), 14 - g % 3), 1 + g % 9), 2 + g % 11, 0, '.') AS n FROM `+series(2000)+`) numbers;
			INSERT INTO t VALUES (json_array(19.99, 3.0, 0.001, 0.00123456789012, 99999999999999.9, 0.0, -0e0))`)
		f.backUp()
		assert.Equal(t, f.contents(f.db), f.contents(f.restoreCopy(backup.Choice{})), version)
	}
}

func TestMySQLARowLongerThanAPacketComesBack(t *testing.T) {
	t.Parallel()
	onEachFlavor(t, func(t *testing.T, version testenv.MySQLVersion) {
		my := testenv.StartMySQL(t, version, testenv.WithFlags("--max-allowed-packet=256K"))
		f := fixtureOn(t, my, my.CreateDatabase(t), `
			CREATE TABLE t (id int PRIMARY KEY, b mediumblob, l mediumtext CHARSET latin1, w text CHARSET utf16, j json, at date, p point, e text, n int(5) ZEROFILL);
			INSERT INTO t (id, b, n) SELECT g, repeat('x', 400), g FROM `+series(1500)+`;
			UPDATE t SET b = repeat(0x00275CFF, 65536), l = repeat(_latin1 0xE9, 200000), w = '😀', j = json_array(repeat('😀"', 40000)),
				at = '2024-02-29', p = point(1, 2), e = '' WHERE id IN (1, 700, 701, 1500)`)
		f.opts.ChunkBytes = 0
		f.backUp()
		// The rows are compared in the form that is read where nothing can be prepared.
		my.Exec(t, "", "SET GLOBAL max_prepared_stmt_count = 0")
		name := f.restoreCopy(backup.Choice{})
		const digests = `SELECT id, sha2(b, 256), sha2(l, 256), hex(w), sha2(j, 256), at, hex(p), e, n FROM t ORDER BY id`
		assert.Equal(t, my.Query(t, f.db, digests), my.Query(t, name, digests))
	})
}

func TestMySQLSettingsOfTheServerChangeNoValue(t *testing.T) {
	t.Parallel()
	my := testenv.StartMySQL(t, usualMySQL, testenv.WithFlags("--max-allowed-packet=1M"))
	f := fixtureOn(t, my, my.CreateDatabase(t), mysqlShop+`
		CREATE TABLE large (id int PRIMARY KEY, b mediumblob, c char(9), at timestamp NOT NULL);
		INSERT INTO large SELECT g, repeat(0x00275C, 150000), 'a', '2024-01-01' FROM `+series(3)).loadAwkward()
	want := f.contents(f.db)
	admin := my.Connect(t, "")
	settings := []string{
		"sql_mode = 'ANSI,TRADITIONAL,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH'", "time_zone = '-03:30'", "autocommit = 0",
		"transaction_isolation = 'READ-UNCOMMITTED'", "sql_select_limit = 1", "max_execution_time = 1", "max_join_size = 1",
		"sql_safe_updates = 1", "sql_quote_show_create = 0", "explicit_defaults_for_timestamp = 0", "sql_auto_is_null = 1",
		"sql_generate_invisible_primary_key = 1", "default_storage_engine = MyISAM", "auto_increment_increment = 10",
		"group_concat_max_len = 4",
	}
	for _, setting := range settings {
		require.NoError(t, admin.Exec("SET GLOBAL "+setting))
	}
	f.opts.Source.Database = ""
	outcome, err := f.run()
	require.NoError(t, err)
	require.Len(t, outcome.Manifest.Databases, 1, "without a database, all but the system's are taken")
	name := f.restoreCopy(backup.Choice{})

	for _, setting := range settings {
		require.NoError(t, admin.Exec("SET GLOBAL "+strings.Fields(setting)[0]+" = DEFAULT"))
	}
	require.NoError(t, admin.Exec("SET GLOBAL max_allowed_packet = DEFAULT"))
	assert.Equal(t, want, f.contents(name))

	require.NoError(t, admin.Exec("SET GLOBAL max_allowed_packet = 256 * 1024"))
	_, err = f.restoreTo(my.URL(uniqueName("copy")), backup.RestoreOptions{})
	requireFault(t, err, fault.Unsupported, "table large", "raise max_allowed_packet")
}

func TestMySQLExportIsPlainSQLThatGivesTheSameDatabase(t *testing.T) {
	t.Parallel()
	onEachFlavor(t, func(t *testing.T, version testenv.MySQLVersion) {
		f := mysqlFixture(t, version, "").loadAwkward()
		want := f.contents(f.db)
		f.backUp()
		f.exec("DROP DATABASE " + f.db)
		load := func(tables ...string) map[string][]string {
			var script bytes.Buffer
			require.NoError(t, f.Export(t.Context(), backup.ExportOptions{Tables: tables}, &script))
			name := f.my.CreateDatabase(t)
			require.NoError(t, f.my.Load(t, name, &script))
			return f.contents(name)
		}
		assert.Equal(t, want, load())

		one := load("counted")
		assert.Equal(t, []string{"counted | BASE TABLE"}, one["relations"])
		assert.Equal(t, want["rows of counted"], one["rows of counted"])
		assert.Equal(t, want["triggers"], one["triggers"])
	})
}

func TestMySQLExcludedTablesKeepTheirSchema(t *testing.T) {
	t.Parallel()
	f := newMySQLFixture(t, mysqlShop+`CREATE TABLE audit_log (n int); INSERT INTO audit_log VALUES (1)`)
	f.opts.ExcludeTableData = []string{"audit_*", f.db + ".order?", "elsewhere.customers"}
	f.backUp()
	want := f.contents(f.db)
	want["rows of audit_log"], want["rows of orders"] = []string{}, []string{}
	assert.Equal(t, want, f.contents(f.restoreCopy(backup.Choice{})))
}

func TestMariaDBHistoryWithARowThatWasNeverCurrentIsRestored(t *testing.T) {
	t.Parallel()
	f := mysqlFixture(t, testenv.MariaDB, `CREATE TABLE prices (id int PRIMARY KEY) WITH SYSTEM VERSIONING;
		SET timestamp = 1000; INSERT INTO prices VALUES (1), (2), (3); DELETE FROM prices WHERE id = 1;
		SET timestamp = 2000; DELETE FROM prices WHERE id = 2`)
	const history = `SELECT id FROM prices FOR SYSTEM_TIME ALL ORDER BY id`
	require.Len(t, f.my.Query(t, f.db, history), 3)
	f.backUp()

	name := uniqueName("copy")
	_, err := f.restoreTo(f.my.URL(name), backup.RestoreOptions{})
	require.NoError(t, err)
	assert.Equal(t, [][]string{{"2"}, {"3"}}, f.my.Query(t, name, history))
}
