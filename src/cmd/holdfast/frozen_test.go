package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/src/internal/output"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

var frozenFlavors = []string{"postgres", "mysql", "mariadb"}

// frozenShell has a database with what a release backed up.
func frozenShell(t *testing.T, release, flavor string) *shell {
	t.Helper()
	s, script := &shell{t: t}, filepath.Join(release, flavor+".sql")
	if flavor == "postgres" {
		s.pg = testenv.SharedPostgres(t, 17)
		s.server = s.pg
		s.pg.LoadFile(t, s.open(s.pg.Bin, "SELECT 1").db, script)
		return s
	}
	s.my = testenv.SharedMySQL(t, map[string]testenv.MySQLVersion{"mysql": testenv.MySQL84, "mariadb": testenv.MariaDB}[flavor])
	s.server = s.my
	s.my.LoadFile(t, s.open(s.my.Bin, "SELECT 1").db, script)
	return s
}

func frozenRecipient(t *testing.T, release string) string {
	t.Helper()
	key, err := os.Open(filepath.Join(release, "key.txt"))
	require.NoError(t, err)
	defer key.Close()
	identities, err := age.ParseIdentities(key)
	require.NoError(t, err)
	return identities[0].(*age.X25519Identity).Recipient().String()
}

// freezeRepositories writes a plain one with a pinned backup, and an encrypted one whose second backup has shrunk.
func freezeRepositories(t *testing.T, release, flavor string) {
	t.Helper()
	plain := filepath.Join(release, "repositories", flavor)
	if _, err := os.Stat(plain); err == nil {
		return
	}
	encrypted := []string{"--verify", "restore", "--recipient", frozenRecipient(t, release)}

	s := frozenShell(t, release, flavor)
	s.run("pin", "--from", plain, "--backup", s.backUp(plain, "--verify", "restore"))
	s.backUp(plain+"-encrypted", encrypted...)
	s.server.Exec(t, s.db, "DELETE FROM wide")
	s.backUp(plain+"-encrypted", encrypted...)
}

func TestTheRepositoriesOfEveryReleaseAreRestored(t *testing.T) {
	t.Parallel()
	if release := testenv.FreezeDir(t); release != "" {
		for _, flavor := range frozenFlavors {
			freezeRepositories(t, release, flavor)
		}
	}
	testenv.EachRelease(t, func(t *testing.T, release string) {
		for _, flavor := range frozenFlavors {
			t.Run(flavor, func(t *testing.T) {
				t.Parallel()
				s, copies := frozenShell(t, release, flavor), t.TempDir()
				require.NoError(t, os.CopyFS(copies, os.DirFS(filepath.Join(release, "repositories"))))
				s.openFrozenPlain(filepath.Join(copies, flavor))
				s.openFrozenEncrypted(filepath.Join(copies, flavor+"-encrypted"), filepath.Join(release, "key.txt"))
			})
		}
	})
}

func (s *shell) openFrozenPlain(repo string) {
	listed := decode[[]output.Backup](s.t, s.run("list", "--from", repo, "-o", "json"))
	require.Len(s.t, listed, 1)
	assert.Equal(s.t, report.Verified, listed[0].State)
	assert.True(s.t, listed[0].Pinned)

	s.run("restore", "--from", repo, "--target", s.server.URL(s.db+"_plain"))
	s.requireSame(s.db + "_plain")

	exported, script := s.server.CreateDatabase(s.t), s.run("export", "--from", repo)
	if s.pg != nil {
		s.pg.LoadFile(s.t, exported, writeFile(s.t, script))
	} else {
		require.NoError(s.t, s.my.Load(s.t, exported, strings.NewReader(script)))
	}
	s.requireSame(exported)
}

func (s *shell) openFrozenEncrypted(repo, key string) {
	ids := s.ids(repo)
	require.Len(s.t, ids, 2)
	s.run("prune", "--from", repo, "--retention", "1")
	require.Equal(s.t, ids, s.ids(repo), "the hold keeps the older one")

	restore := []string{"restore", "--from", repo, "--identity", key, "--target", s.server.URL(s.db + "_encrypted")}
	assert.Equal(s.t, 7, s.try(restore...).code, "the hold asks which is meant")
	s.run(append(restore, "--backup", ids[1])...)
	s.requireSame(s.db + "_encrypted")
}
