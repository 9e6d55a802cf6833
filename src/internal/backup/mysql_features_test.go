package backup_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

func TestMySQLWhatOnlyTheScratchServerLacksLeavesABackupComplete(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		version testenv.MySQLVersion
		pretend []string
		// harmless says that a server which lacks it too needs no consent to do without.
		harmless bool
	}{
		"a keyring":           {usualMySQL, []string{optionsPlaceholder, "ENCRYPTION='Y'"}, false},
		"MariaDB's keys":      {testenv.MariaDB, []string{optionsPlaceholder, "`ENCRYPTED`=YES `ENCRYPTION_KEY_ID`=7"}, false},
		"a tablespace":        {usualMySQL, []string{optionsPlaceholder, "/*!50100 TABLESPACE `archive` */"}, true},
		"a directory":         {usualMySQL, []string{optionsPlaceholder, "DATA DIRECTORY='/proc/absent/'"}, true},
		"MariaDB's directory": {testenv.MariaDB, []string{optionsPlaceholder, "DATA DIRECTORY='/proc/absent/'"}, true},
		"several at once":     {usualMySQL, []string{optionsPlaceholder, "TABLESPACE `archive` ENCRYPTION='Y'"}, false},
		"a storage engine":    {usualMySQL, []string{"ENGINE=InnoDB", "ENGINE=TokuDB"}, false},
		"an engine and options": {testenv.MariaDB,
			[]string{"ENGINE=InnoDB", "ENGINE=TokuDB", optionsPlaceholder, "`compression`='tokudb_zlib'"}, false},
		"a collation":         {usualMySQL, []string{"COLLATE utf8mb4_bin", "COLLATE utf8mb4_own"}, false},
		"a parser":            {usualMySQL, []string{"PARSER `ngram`", "PARSER `mecab`"}, false},
		"an SRID":             {usualMySQL, []string{"SRID 4326", "SRID 9"}, false},
		"a loadable function": {usualMySQL, []string{"soundex(", "my_hash("}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := mysqlFixture(t, c.version, people+`CREATE VIEW sounds AS SELECT soundex(name) AS s FROM people;
				CREATE VIEW counted AS SELECT count(*) AS n FROM sounds`)
			if c.version != testenv.MariaDB {
				f.exec(`CREATE TABLE places (p point SRID 4326, about text, FULLTEXT (about) WITH PARSER ngram);
					INSERT INTO places VALUES (st_geomfromtext('POINT(1 2)', 4326), 'here')`)
			}
			verified := f.verifyOnScratch(f.backUpWithEditedScript("schema", c.pretend...))
			assert.Equal(t, fault.RowsMatch, verified.Verdict.Reason)
			assert.NotEmpty(t, warned(verified.Warnings, fault.ScratchDiffers)+strings.Join(omitted(verified.Omissions), ""))
			for _, o := range verified.Omissions {
				assert.Equal(t, engine.ScratchLacks, o.Class, "%#v", o)
			}

			copied := uniqueName("copy")
			if !c.harmless {
				_ = f.requireRejected(f.my.URL(copied), copied)
			}
			restored, err := f.restoreTo(f.my.URL(copied), backup.RestoreOptions{Options: options{KeepGoing: !c.harmless}})
			require.NoError(t, err)
			assert.Equal(t, c.harmless, len(restored.Omissions) == 0)
			if c.harmless {
				assert.Contains(t, warned(restored.Warnings, fault.RestoredDifferently), "people")
			}
			assert.NotContains(t, fmt.Sprint(omitted(restored.Omissions)), "only its stored columns")
			assert.Equal(t, f.peopleAndPets(f.db), f.peopleAndPets(copied))
		})
	}
}

func TestMySQLATableOnAnotherServerIsLeftOutWithoutItsPassword(t *testing.T) {
	t.Parallel()
	f := newMySQLFixture(t, people+`CREATE TABLE remote (n int) ENGINE = BLACKHOLE `+
		strings.ReplaceAll(optionsPlaceholder, "-", "+"))
	id := f.backUpWithEditedScript("schema", strings.ReplaceAll(optionsPlaceholder, "-", "+"),
		"ENGINE=FEDERATED CONNECTION='mysql://u:hunter2@127.0.0.1:1/d/t'")
	assert.Equal(t, fault.RowsMatch, f.verifyOnScratch(id).Verdict.Reason)
	restored, err := f.restoreTo(f.my.URL(uniqueName("copy")), backup.RestoreOptions{Options: options{KeepGoing: true}})
	require.NoError(t, err)
	require.Equal(t, []string{"Rejected table remote: left out"}, omitted(restored.Omissions))
	assert.Contains(t, restored.Omissions[0].SQL, "mysql://u:***@127.0.0.1:1/d/t")
}

func wideTable(count int, columnType, options string) string {
	var columns []string
	for n := range count {
		columns = append(columns, fmt.Sprintf("c%d %s", n, columnType))
	}
	return `SET innodb_strict_mode = OFF; CREATE TABLE wide (id int PRIMARY KEY, ` + strings.Join(columns, ", ") +
		`, KEY (c1(9))) ` + options + `;
		INSERT INTO wide (id, c1, c49) SELECT g, g, sha2(g, 224) FROM ` + series(1100) + `;`
}

func TestMySQLWhatTheSourceTookWithItsChecksOffRestoresOnADefaultServer(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		version testenv.MySQLVersion
		sql     string
		// setting is one that the owner has to ask for.
		setting string
	}{
		"wide rows":            {usualMySQL, wideTable(250, "varchar(60)", ""), "innodb_strict_mode"},
		"wide rows in MariaDB": {testenv.MariaDB, wideTable(50, "varchar(60)", ""), ""},
		"an old row format":    {usualMySQL, wideTable(50, "text", "ROW_FORMAT = COMPACT"), ""},
		"MyISAM's row format": {usualMySQL,
			`SET innodb_strict_mode = OFF; CREATE TABLE wide (n int) ROW_FORMAT = FIXED; INSERT INTO wide VALUES (1)`, ""},
		"rows that break a check": {testenv.MariaDB,
			`CREATE TABLE wide (n int CHECK (n > 0), j json); SET check_constraint_checks = 0;
			INSERT INTO wide VALUES (-1, '{')`, ""},
		"a large table in memory": {usualMySQL,
			`SET max_heap_table_size = 1 << 27; CREATE TABLE wide (v varchar(4000)) ENGINE = MEMORY;
			INSERT INTO wide SELECT g FROM ` + series(1500), ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := mysqlFixture(t, c.version, c.sql)
			assert.Empty(t, f.verifyOnScratch(f.backUp()).Omissions)
			want := rowsOf(f.contents(f.db), "wide")
			assert.Equal(t, want, rowsOf(f.contents(f.restoreCopy(backup.Choice{})), "wide"))

			copied := uniqueName("copy")
			owner := parse(t, f.my.URLFor(f.createUser("GRANT ALL ON "+copied+".* TO {user}"), "secret", copied))
			if c.setting != "" {
				proxy := f.my.StartProxy(t, func(s string) bool { return assert.False(t, strings.HasPrefix(s, "INSERT")) })
				_, err := f.Restore(t.Context(), backup.RestoreOptions{Target: through(proxy, owner)})
				require.ErrorContains(t, err, c.setting)
			}
			_, err := f.Restore(t.Context(), backup.RestoreOptions{Target: owner, Options: options{KeepGoing: c.setting != ""}})
			require.NoError(t, err)
			assert.Equal(t, want, rowsOf(f.contents(copied), "wide"))
		})
	}
}

func TestMySQLAViewThatWritesIsRestoredAndNeverRun(t *testing.T) {
	t.Parallel()
	onEachFlavor(t, func(t *testing.T, version testenv.MySQLVersion) {
		f := mysqlFixture(t, version, `CREATE TABLE tickets (id int AUTO_INCREMENT PRIMARY KEY) ENGINE = MyISAM;
			CREATE FUNCTION draw() RETURNS int DETERMINISTIC BEGIN INSERT INTO tickets VALUES (); RETURN last_insert_id(); END;
			CREATE VIEW drawn AS SELECT draw() AS n; CREATE VIEW nested AS SELECT * FROM (SELECT n FROM drawn LIMIT 1) d;`+people)
		if version == testenv.MariaDB {
			f.exec(`CREATE SEQUENCE numbers; CREATE VIEW numbered AS SELECT nextval(numbers) AS n`)
		}
		assert.Empty(t, f.verifyOnScratch(f.backUp()).Omissions)
		for _, db := range []string{f.restoreCopy(backup.Choice{}), f.db} {
			assert.Equal(t, "1", f.value(db, `SELECT n FROM drawn`))
			if version == testenv.MariaDB {
				assert.Equal(t, "1", f.value(db, `SELECT n FROM numbered`))
			}
		}
	})
}
