package backup_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

// followRecipe takes a backup, and runs in its folder the block of docs/format.md that uses the program.
func (f *fixture) followRecipe(program string, encrypted bool, env ...string) {
	f.t.Helper()
	page := readFile(f.t, filepath.Join(testenv.Root(f.t), "docs", "format.md"))
	var recipe string
	for _, block := range regexp.MustCompile("(?s)A test runs this block. -->\n```bash\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		if recipe == "" && strings.Contains(block[1], filepath.Base(program)) {
			recipe = block[1]
		}
	}
	require.NotEmpty(f.t, recipe)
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

	cmd := exec.CommandContext(f.t.Context(), "bash", "-c", recipe)
	cmd.Dir = filepath.Join(f.dir, f.backUp())
	path := strings.Join([]string{filepath.Dir(program), testenv.Bin(f.t, "age"), os.Getenv("PATH")}, string(os.PathListSeparator))
	cmd.Env = append([]string{"PATH=" + path}, env...)
	out, err := cmd.CombinedOutput()
	require.NoError(f.t, err, "%s", out)
}

func TestTheDocumentedRecipeRestoresWithoutHoldfast(t *testing.T) {
	t.Parallel()
	for major, encrypted := range map[int]bool{14: false, 18: true} {
		f := awkwardFixture(t, major)
		target := f.pg.CreateDatabase(t)
		f.followRecipe(filepath.Join(f.pg.Bin, "pg_restore"), encrypted, "TARGET="+f.pg.URL(target))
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
		f.followRecipe(client, encrypted, "TARGET="+target, "MYSQL_HOST=127.0.0.1", "MYSQL_TCP_PORT="+strconv.Itoa(f.my.Port),
			"MYSQL_USER="+testenv.MySQLUser, "MYSQL_PWD="+testenv.MySQLPassword)
		assert.Equal(t, f.contents(f.db), f.contents(target))
	}
}
