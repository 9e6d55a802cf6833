package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/evidence"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/src/internal/output"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

// frozenSteps returns the parts of archive.sql: before the base, before the moment in archives/<engine>.txt, and after it.
func frozenSteps(t *testing.T, release string) []string {
	script, err := os.ReadFile(filepath.Join(release, "archive.sql"))
	require.NoError(t, err)
	steps := strings.Split(string(script), "\n\n")
	require.Len(t, steps, 3)
	return steps
}

func (a *archived) freeze(release, engine string) {
	if a.repo = filepath.Join(release, "archives", engine); len(a.files("*")) > 0 {
		return
	}
	a.encrypt, a.decrypt = []string{"--recipient", frozenRecipient(a.t, release)}, []string{"--identity", filepath.Join(release, "key.txt")}
	steps := frozenSteps(a.t, release)
	a.exec("DROP TABLE orders;" + steps[0])
	streamer := a.stream()
	a.prove()
	a.exec(steps[1])
	testenv.Freeze(a.t, filepath.Join("archives", engine+".txt"), []byte(exactly(a.moment())))
	a.exec(steps[2])
	a.prove("--method", map[string]string{"postgres": "physical", "mysql": "logical"}[engine])
	streamer.stop()
}

func TestTheArchivesOfEveryReleaseAreRestoredToAMoment(t *testing.T) {
	t.Parallel()
	if release := testenv.FreezeDir(t); release != "" {
		newArchived(t, 17).freeze(release, "postgres")
		newArchivedMySQL(t, testenv.MySQL84).freeze(release, "mysql")
	}
	moments, err := filepath.Glob(filepath.Join(testenv.FrozenDir(t), "*", "archives", "*.txt"))
	require.NoError(t, err)
	require.NotEmpty(t, moments)
	for _, file := range moments {
		frozen, release := strings.TrimSuffix(file, ".txt"), filepath.Dir(filepath.Dir(file))
		engine := filepath.Base(frozen)
		t.Run(filepath.Base(release)+"/"+engine, func(t *testing.T) {
			t.Parallel()
			moment, err := os.ReadFile(file)
			require.NoError(t, err)
			s := map[string]func(*testing.T) *shell{"postgres": newShell, "mysql": newMySQLShell}[engine](t)
			steps, repo := frozenSteps(t, release), t.TempDir()
			require.NoError(t, os.CopyFS(repo, os.DirFS(frozen)))
			restoresWhole := func(name string, flags ...string) {
				s.run(append([]string{"restore", "--from", repo, "--identity", filepath.Join(release, "key.txt"),
					"--target", s.server.URL(s.db + name)}, flags...)...)
				s.requireSame(s.db + name)
			}

			s.server.Exec(t, s.db, "DROP TABLE orders;"+steps[0]+steps[1])
			restoresWhole("_moment", "--at", string(moment))
			s.server.Exec(t, s.db, steps[2])
			restoresWhole("_newest")

			r := decode[evidence.Report](t, s.run("report", "--from", repo, "--since", string(moment[:len("2006-01-02")]), "-o", "json"))
			require.Len(t, r.Backups, 2)
			assert.Positive(t, r.Backups[0].RestoreSeconds)
		})
	}
}

func TestTheIncompleteBackupsOfEveryReleaseAreRestored(t *testing.T) {
	t.Parallel()
	if release := testenv.FreezeDir(t); release != "" {
		if _, err := os.Stat(filepath.Join(release, "repositories", "incomplete")); err != nil {
			s := newShell(t)
			s.pg.Exec(t, s.db, failingView)
			requireExit(t, s.try("backup", "--source", s.pg.URL(s.db), "--to", filepath.Join(release, "repositories", "incomplete"),
				"--recipient", frozenRecipient(t, release)), 17)
		}
	}
	repos, err := filepath.Glob(filepath.Join(testenv.FrozenDir(t), "*", "repositories", "incomplete"))
	require.NoError(t, err)
	require.NotEmpty(t, repos)
	for _, repo := range repos {
		s, from := newShell(t), []string{"--from", repo, "--identity", filepath.Join(repo, "..", "..", "key.txt")}
		listed := decode[[]output.Backup](t, s.run(append([]string{"list", "-o", "json"}, from...)...))
		require.Len(t, listed, 1)
		assert.Equal(t, report.Incomplete, listed[0].State)
		require.Len(t, listed[0].Omissions, 1)
		assert.Contains(t, listed[0].Omissions[0].SQL, "failing_view")

		requireExit(t, s.try(append([]string{"restore", "--keep-going", "--target", s.pg.URL(s.db + "_copy")}, from...)...), 17)
		const rows = "SELECT * FROM orders WHERE id > 0 ORDER BY id"
		assert.Equal(t, s.pg.Query(t, s.db, rows), s.pg.Query(t, s.db+"_copy", rows))
	}
}
