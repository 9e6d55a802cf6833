package backup_test

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

// followRecipe takes a backup, and follows the recipe in its folder.
func (f *fixture) followRecipe(heading, bin string, encrypted bool, env ...string) {
	f.t.Helper()
	if encrypted {
		key, err := age.GenerateX25519Identity()
		require.NoError(f.t, err)
		keyFile := filepath.Join(f.t.TempDir(), "key.txt")
		require.NoError(f.t, os.WriteFile(keyFile, []byte(key.String()+"\n"), 0o600))
		f.opts.Recipients, err = repository.ParseRecipients(key.Recipient().String())
		require.NoError(f.t, err)
		env = append(env, "KEY="+keyFile)
	}
	f.opts.ChunkBytes = 256 << 10
	testenv.FollowRecipe(f.t, heading, filepath.Join(f.dir, f.backUp()), bin, env...)
}

func TestTheDocumentedRecipeRestoresWithoutHoldfast(t *testing.T) {
	t.Parallel()
	for major, encrypted := range map[int]bool{14: false, 18: true} {
		f := awkwardFixture(t, major)
		target := f.pg.CreateDatabase(t)
		f.followRecipe("Restore by hand", f.pg.Bin, encrypted, "TARGET="+f.pg.URL(target))
		assert.Equal(t, f.contents(f.db), f.contents(target))
	}
}

func TestMySQLTheDocumentedRecipeRestoresWithoutHoldfast(t *testing.T) {
	t.Parallel()
	for version, encrypted := range map[testenv.MySQLVersion]bool{testenv.MariaDB: false, testenv.MySQL9: true} {
		f := mysqlFixture(t, version, "").loadAwkward()
		client := filepath.Join(t.TempDir(), "mysql")
		require.NoError(t, os.Symlink(f.my.Program("mysql"), client))
		target := f.my.CreateDatabase(t)
		f.followRecipe("MySQL by hand", filepath.Dir(client), encrypted, "TARGET="+target, "MYSQL_HOST=127.0.0.1", "MYSQL_TCP_PORT="+strconv.Itoa(f.my.Port),
			"MYSQL_USER="+testenv.MySQLUser, "MYSQL_PWD="+testenv.MySQLPassword)
		assert.Equal(t, f.contents(f.db), f.contents(target))
	}
}
