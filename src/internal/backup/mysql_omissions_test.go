package backup_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/restorespec"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

// backUpWithEditedScript takes a backup whose scripts say something else than the source does, for definitions
// that no server at hand would have taken. Each pair is a text and its replacement.
func (f *fixture) backUpWithEditedScript(script string, pairs ...string) string {
	f.t.Helper()
	id := f.backUp()
	path := filepath.Join(f.dir, id, "1-"+script+".sql.zst")
	for i := 0; i < len(pairs); i += 2 {
		old, replacement := pairs[i], pairs[i+1]
		require.LessOrEqual(f.t, len(replacement), len(old), "a script has the length of each definition")
		f.forge(path, old, replacement+strings.Repeat(" ", len(old)-len(replacement)))
	}
	return id
}

// optionsPlaceholder is a comment that backUpWithEditedScript can put table options in the place of.
var optionsPlaceholder = "COMMENT='" + strings.Repeat("-", 90) + "'"

func (f *fixture) verifyOnScratch(id string) backup.Verified {
	f.t.Helper()
	how := f.opts.Verification
	how.Mode = backup.ByRestore
	verified, err := f.Verify(f.t.Context(), id, nil, how)
	require.NoError(f.t, err)
	require.Equal(f.t, repository.ByRestore, verified.Verdict.Method)
	return verified
}

func omitted(omissions []engine.Omission) []string {
	var lines []string
	for _, o := range omissions {
		lines = append(lines, fmt.Sprintf("%s %s: %s", o.Class, o, o.Outcome))
	}
	return lines
}

// warned returns the messages of the warnings with that reason.
func warned(warnings []fault.Problem, reason fault.Reason) string {
	var messages []string
	for _, w := range warnings {
		if w.Reason == reason {
			messages = append(messages, w.Message)
		}
	}
	return strings.Join(messages, "\n")
}

// requireRejected asserts that a plain restore fails for what the backup holds, and leaves nothing.
func (f *fixture) requireRejected(url, name string) error {
	f.t.Helper()
	restored, err := f.restoreTo(url, backup.RestoreOptions{})
	require.ErrorIs(f.t, err, engine.ErrRejected)
	assert.Empty(f.t, warned(restored.Warnings, fault.CleanupFailed))
	assert.Empty(f.t, f.databases(name), "%v", err)
	assert.Empty(f.t, f.databases(engine.StagingName(name)))
	return err
}

const privateValue = "private"

// people has several chunks, and enough rows for its indexes to follow them.
var people = `CREATE TABLE people (id int PRIMARY KEY, name varchar(30) COLLATE utf8mb4_bin, age int DEFAULT 1234,
		twice int AS (age * 2), KEY by_name (name), KEY by_age (age), CONSTRAINT adult CHECK (age >= 10)) ` +
	optionsPlaceholder + `;
	INSERT INTO people (id, name, age) SELECT g, concat('` + privateValue + `', g DIV 2), 10 + g % 50 FROM ` + series(1200) + `;
	CREATE TABLE pets (id int, owner int, nick varchar(30) NOT NULL, KEY by_nick (nick), CONSTRAINT owned FOREIGN KEY (owner) REFERENCES people (id));
	INSERT INTO pets VALUES (1, 1, '` + privateValue + `'), (2, 2, '` + privateValue + `'); ANALYZE TABLE people;`

func (f *fixture) peopleAndPets(db string) [][]string {
	f.t.Helper()
	return f.my.Query(f.t, db, `SELECT id + 0 AS n, concat(name), age + 0 FROM people
		UNION ALL SELECT -id, concat(nick), owner + 0 FROM pets ORDER BY n`)
}

func TestMySQLEveryRowComesBackWhateverTheServerRejects(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		pretend   []string
		want      []string
		mySQLOnly bool
	}{
		"a view": {
			[]string{"AS `age` from `people`", "AS `age` from `nobody`"},
			[]string{"view ages: left out", "view oldest: left out"}, false,
		},
		"a routine": {[]string{"RETURN 1 + 1", "RETURN 1 +"}, []string{"function two: left out"}, false},
		"an index":  {[]string{"`by_age` (`age`)", "`by_age` (`eh`)"}, []string{"index people.by_age: left out"}, false},
		"an index of a small table": {
			[]string{"`by_nick` (`nick`)", "`by_nick` (`eh`)"}, []string{"index pets.by_nick: left out"}, false,
		},
		"a unique index": {
			[]string{"KEY `by_name` (`name`)", "UNIQUE KEY `u`(`name`)"}, []string{"index people.u: made without UNIQUE"}, false,
		},
		"a primary key": {
			[]string{"KEY `by_nick` (`nick`)", "PRIMARY KEY (`nick`)"},
			[]string{"table pets: made with a plain index for its primary key"}, false,
		},
		"a foreign key": {[]string{"`people` (`id`)", "`people` (`eh`)"}, []string{"constraint pets.owned: left out"}, false},
		"a check":       {[]string{">= 10", ">= 18"}, []string{"constraint people.adult: added NOT ENFORCED"}, true},
		"a default": {
			[]string{"DEFAULT '1234'", "DEFAULT 'many'"}, []string{"table people: made without a column's default"}, true,
		},
		"a generated column": {[]string{"`age` * 2", "`eh` * 2"}, []string{"table people: made without a generated column"}, false},
		"partitions": {
			[]string{optionsPlaceholder, "PARTITION BY RANGE (id) (PARTITION p VALUES LESS THAN (900))", "`people` (`id`)",
				"`absent` (`id`)"},
			[]string{"table people: made without partitions"}, false,
		},
		"a column that is too short": {
			[]string{"`nick` varchar(30)", "`nick` varchar(3)"},
			[]string{"table pets: made with only its stored columns, without keys, defaults or options"}, false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			onEachFlavor(t, func(t *testing.T, version testenv.MySQLVersion) {
				if c.mySQLOnly && version == testenv.MariaDB {
					return
				}
				f := mysqlFixture(t, version, people+`CREATE VIEW ages AS SELECT age FROM people;
					CREATE VIEW oldest AS SELECT max(age) AS age FROM ages; CREATE FUNCTION two() RETURNS int DETERMINISTIC RETURN 1 + 1`)
				verified := f.verifyOnScratch(f.backUpWithEditedScript("schema", c.pretend...))
				assert.Equal(t, fault.Incomplete, verified.Verdict.Reason)

				copied := uniqueName("copy")
				refusal := f.requireRejected(f.my.URL(copied), copied)
				restored, err := f.restoreTo(f.my.URL(copied), backup.RestoreOptions{Options: options{KeepGoing: true}})
				require.NoError(t, err)
				assert.Equal(t, f.peopleAndPets(f.db), f.peopleAndPets(copied))
				assert.EqualValues(t, 1202, restored.Databases[0].Rows)
				for _, omissions := range [][]engine.Omission{verified.Omissions, restored.Omissions} {
					assert.Equal(t, "Rejected "+strings.Join(c.want, "|Rejected "), strings.Join(omitted(omissions), "|"))
					assert.NotEmpty(t, omissions[0].SQL)
				}
				assert.NotContains(t, fmt.Sprintf("%v %#v %#v %s", refusal, verified, restored, f.log), privateValue)
			})
		})
	}
}

func TestMySQLAnOwnersRestoreThatMeetsARejectionChangesNothing(t *testing.T) {
	t.Parallel()
	onEachFlavor(t, func(t *testing.T, version testenv.MySQLVersion) {
		f := mysqlFixture(t, version, people+`CREATE PROCEDURE p() SELECT 1; CREATE VIEW ages AS SELECT age FROM people`)
		f.backUpWithEditedScript("schema", "from `people`", "from `nobody`")
		name := uniqueName("copy")
		url := f.my.URLFor(f.createUser("GRANT ALL ON "+name+".* TO {user}"), "secret", name)
		_ = f.requireRejected(url, name)

		f.exec("CREATE DATABASE " + name + " CHARSET latin1")
		empty := f.contents(name)
		_, err := f.restoreTo(url, backup.RestoreOptions{})
		require.ErrorIs(t, err, engine.ErrRejected)
		assert.Equal(t, empty, f.contents(name))

		restored, err := f.restoreTo(url, backup.RestoreOptions{Options: options{KeepGoing: true}})
		require.NoError(t, err)
		assert.Equal(t, []string{"Rejected view ages: left out"}, omitted(restored.Omissions))
		assert.Equal(t, f.peopleAndPets(f.db), f.peopleAndPets(name))
	})
}

func TestMySQLAMaskedRestoreIsUndoneToo(t *testing.T) {
	t.Parallel()
	f := newMySQLFixture(t, people+`CREATE VIEW ages AS SELECT age FROM people`)
	f.backUpWithEditedScript("schema", "from `people`", "from `nobody`")
	name := uniqueName("copy")
	f.exec("CREATE DATABASE " + name)
	empty, url := f.contents(name), f.my.URLFor(f.createUser("GRANT ALL ON "+name+".* TO {user}"), "secret", name)
	_, err := f.restoreTo(url, backup.RestoreOptions{Masker: masker(t, `{match: name, with: name}, {match: nick, with: name}`)})
	require.ErrorIs(t, err, engine.ErrRejected)
	assert.Equal(t, empty, f.contents(name))
}

func TestMySQLAnUndoneRestoreDropsNoRowThatAClientWrote(t *testing.T) {
	t.Parallel()
	f := newMySQLFixture(t, people+`CREATE VIEW ages AS SELECT age FROM people`)
	f.backUpWithEditedScript("schema", "from `people`", "from `nobody`")
	name := uniqueName("copy")
	target := parse(t, f.my.URLFor(f.createUser("GRANT ALL ON "+name+".* TO {user}"), "secret", name))
	proxy := f.my.StartProxy(t, func(s string) bool {
		if strings.Contains(s, "from `nobody`") {
			f.my.Exec(t, name, `REPLACE INTO people (id, age) VALUES (5000, 20)`)
		}
		return true
	})
	_, err := f.Restore(t.Context(), backup.RestoreOptions{Target: through(proxy, target)})
	require.ErrorContains(t, err, "already written to table people")
	restored, err := f.Restore(t.Context(), backup.RestoreOptions{Target: target, Options: options{KeepGoing: true}})
	require.NoError(t, err)
	assert.Len(t, restored.Omissions, 1)
	assert.Equal(t, "1201", f.value(name, `SELECT count(*) FROM people`))
}

func TestMySQLTriggersThatTheUserMayNotMakeCostNoRow(t *testing.T) {
	t.Parallel()
	f := newMySQLFixture(t, mysqlShop+shopPrograms)
	f.backUp()
	name := uniqueName("copy")
	url := f.my.URLFor(f.createUser("GRANT ALL ON "+name+".* TO {user}"), "secret", name)
	assert.ErrorContains(t, f.requireRejected(url, name), "log_bin_trust_function_creators")
	restored, err := f.restoreTo(url, backup.RestoreOptions{Options: options{KeepGoing: true}})
	require.NoError(t, err)
	assert.Contains(t, omitted(restored.Omissions), "Rejected trigger orders.stamp: left out")
	assert.Equal(t, rowsOf(f.contents(f.db), "orders", "customers"), rowsOf(f.contents(name), "orders", "customers"))
}

func TestMySQLAViewOnADroppedTableMakesABackupIncompleteAndStopsNoRestore(t *testing.T) {
	t.Parallel()
	onEachFlavor(t, func(t *testing.T, version testenv.MySQLVersion) {
		other := mysqlFixture(t, version, `CREATE TABLE t (n int)`)
		f := mysqlFixture(t, version, people+`CREATE TABLE gone (n int); CREATE VIEW broken AS SELECT n FROM gone; DROP TABLE gone;
			CREATE VIEW far AS SELECT n FROM `+other.db+`.t; CREATE VIEW farther AS SELECT n FROM far`)
		verified := f.verifyOnScratch(f.backUp())
		assert.Equal(t, []string{"Rejected view broken: left out", "ScratchLacks view far: left out",
			"ScratchLacks view farther: left out"},
			omitted(verified.Omissions))
		restored, err := f.restoreTo(f.my.URL(uniqueName("copy")), backup.RestoreOptions{})
		require.NoError(t, err)
		assert.Empty(t, restored.Omissions)
		assert.Contains(t, warned(restored.Warnings, fault.NotRestored), ".broken;")
	})
}

func TestMySQLAViewOnADatabaseThatIsRestoredLaterIsNotReported(t *testing.T) {
	t.Parallel()
	later := newMySQLFixture(t, `CREATE TABLE t (n int); INSERT INTO t VALUES (7)`)
	f := newMySQLFixture(t, `CREATE VIEW far AS SELECT n FROM `+later.db+`.t`)
	f.opts.Databases = []string{f.db, later.db}
	f.backUp()
	f.exec("DROP DATABASE " + later.db + "; DROP DATABASE " + f.db)
	restored, err := f.restoreTo(f.my.URL(""), backup.RestoreOptions{Options: options{KeepGoing: true,
		Databases: []restorespec.Rename{{Name: f.db}, {Name: later.db}}}})
	require.NoError(t, err)
	assert.Empty(t, restored.Omissions)
	assert.Empty(t, restored.Warnings)
	assert.Equal(t, "7", f.value(f.db, `SELECT n FROM far`))
}

func TestMySQLADamagedBackupGivesBackEverySoundChunk(t *testing.T) {
	t.Parallel()
	onEachFlavor(t, func(t *testing.T, version testenv.MySQLVersion) {
		f := mysqlFixture(t, version, people)
		id := f.backUp()
		chunks := f.chunks(id, "people")
		require.Greater(t, len(chunks), 2)
		require.NoError(t, os.Remove(chunks[1]))
		name := uniqueName("copy")
		restored, err := f.restoreTo(f.my.URL(name),
			backup.RestoreOptions{Choice: backup.Choice{ID: id}, Options: options{KeepGoing: true, AcceptLoss: true}})
		require.NoError(t, err)
		require.Len(t, restored.Omissions, 1)
		assert.Contains(t, omitted(restored.Omissions)[0], "RowsLost table people: has ")
		got := f.peopleAndPets(name)
		assert.Subset(t, f.peopleAndPets(f.db), got)
		assert.Greater(t, len(got), 600)
		assert.EqualValues(t, len(got), restored.Databases[0].Rows)
	})
}

func TestMySQLRowsComeBackWithoutTheSchema(t *testing.T) {
	t.Parallel()
	onEachFlavor(t, func(t *testing.T, version testenv.MySQLVersion) {
		f := mysqlFixture(t, version, people).loadAwkward()
		id := f.backUp()
		require.NoError(t, os.Remove(filepath.Join(f.dir, id, "1-schema.sql.zst")))
		name := uniqueName("copy")
		restored, err := f.restoreTo(f.my.URL(name),
			backup.RestoreOptions{Choice: backup.Choice{ID: id}, Options: options{KeepGoing: true, AcceptLoss: true}})
		require.NoError(t, err)
		assert.NotContains(t, fmt.Sprint(omitted(restored.Omissions)), engine.RowsLost)
		assert.Equal(t, f.catalog()[0].Rows, restored.Databases[0].Rows)
		assert.Equal(t, f.peopleAndPets(f.db), f.peopleAndPets(name))
		assert.Equal(t, rowsOf(f.contents(f.db), "pets", "floats"), rowsOf(f.contents(name), "pets", "floats"))
	})
}

func TestMySQLAFailureOfTheServerIsNeverAnOmission(t *testing.T) {
	t.Parallel()
	f := newMySQLFixture(t, people+`CREATE VIEW ages AS SELECT age FROM people`)
	f.backUp()
	failures := []string{
		"1037, MESSAGE_TEXT = 'Out of memory'", "1114, MESSAGE_TEXT = 'The table is full'", "1317, MESSAGE_TEXT = 'Interrupted'",
		"1005, MESSAGE_TEXT = 'Cannot create table (errno: 24 - Too many open files)'", "5, MESSAGE_TEXT = 'Needed 8 bytes'",
	}
	for i, moment := range []string{"CREATE TABLE", "INSERT INTO", "ADD KEY", "FOREIGN KEY", "VIEW `ages`"} {
		proxy := f.my.StartRewritingProxy(t, func(s string) (string, bool) {
			if strings.Contains(s, moment) {
				s = "SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = " + failures[i]
			}
			return s, true
		})
		name := uniqueName("copy")
		_, err := f.Restore(t.Context(),
			backup.RestoreOptions{Target: through(proxy, parse(t, f.my.URL(name))), Options: options{KeepGoing: true}})
		require.Error(t, err, moment)
		require.NotErrorIs(t, err, engine.ErrRejected, moment)
		assert.Empty(t, f.databases(name), moment)
	}
}

func TestMySQLAViewThatTheServerWillNotShowIsTakenFromTheCatalog(t *testing.T) {
	t.Parallel()
	onEachFlavor(t, func(t *testing.T, version testenv.MySQLVersion) {
		f := mysqlFixture(t, version, people+`CREATE VIEW young AS SELECT age FROM people WHERE age < 20 WITH CHECK OPTION`)
		var refused atomic.Bool
		f.opts.Source = through(f.my.StartRewritingProxy(t, func(s string) (string, bool) {
			if strings.HasPrefix(s, "SHOW CREATE VIEW") {
				refused.Store(true)
				s = "SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = 1267, MESSAGE_TEXT = 'Illegal mix of collations'"
			}
			return s, true
		}), f.opts.Source)
		f.backUp()
		require.True(t, refused.Load())
		want := rowsOf(f.contents(f.db), "young")
		f.exec("DROP DATABASE " + f.db)
		assert.Equal(t, want, rowsOf(f.contents(f.restoreCopy(backup.Choice{})), "young"))
	})
}
