package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/output"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

// asProgram makes the test binary act as the program, so that tests run it as users do.
const asProgram = "HOLDFAST_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
	}
	testenv.Main(m)
}

const shop = `CREATE TABLE orders (id serial PRIMARY KEY, note text);
	INSERT INTO orders (note) SELECT md5(g::text) FROM generate_series(1, 1200) g`

// mysqlShop is shop.
const mysqlShop = `CREATE TABLE orders (id serial PRIMARY KEY, note text); SET cte_max_recursion_depth = 1200;
	INSERT INTO orders WITH RECURSIVE c (g) AS (SELECT 1 UNION ALL SELECT g + 1 FROM c WHERE g < 1200) SELECT g, sha2(g, 256) FROM c`

// shell is a user's shell, with a database to back up and its server's programs on the PATH.
type shell struct {
	t *testing.T
	// server is whichever of pg and my is set.
	server testenv.Server
	pg     *testenv.Postgres
	my     *testenv.MySQL
	db     string
	env    []string
	// program is another release's, or "" for this one.
	program string
}

func newShell(t *testing.T) *shell {
	t.Helper()
	pg := testenv.SharedPostgres(t, 17)
	return (&shell{t: t, server: pg, pg: pg}).open(pg.Bin, shop)
}

func newMySQLShell(t *testing.T) *shell {
	t.Helper()
	my := testenv.SharedMySQL(t, testenv.MySQL84)
	return (&shell{t: t, server: my, my: my}).open(my.Bin, mysqlShop)
}

func (s *shell) open(bin, sql string) *shell {
	s.t.Helper()
	s.db = s.server.CreateDatabase(s.t)
	s.env = append(os.Environ(), asProgram+"=1", "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	s.server.Exec(s.t, s.db, sql)
	return s
}

func (s *shell) command(args ...string) *exec.Cmd {
	self, err := os.Executable()
	require.NoError(s.t, err)
	cmd := exec.CommandContext(s.t.Context(), cmp.Or(s.program, self), args...)
	cmd.Env = s.env
	return cmd
}

type result struct {
	stdout, stderr string
	code           int
}

func (s *shell) try(args ...string) result {
	s.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := s.command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	require.NotNil(s.t, cmd.ProcessState, "%v", err)
	r := result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
	require.NotContains(s.t, r.stdout+r.stderr, testenv.PostgresPassword)
	require.NotContains(s.t, r.stdout+r.stderr, testenv.MySQLPassword)
	return r
}

func (s *shell) run(args ...string) string {
	s.t.Helper()
	r := s.try(args...)
	require.Zero(s.t, r.code, "holdfast %s: %s", strings.Join(args, " "), r.stderr)
	return r.stdout
}

// backUp takes a quick backup, and returns its ID.
func (s *shell) backUp(repo string, flags ...string) string {
	s.t.Helper()
	args := append([]string{"backup", "--source", s.server.URL(s.db), "--to", repo, "--verify", "checksum", "-o", "json"}, flags...)
	return decode[output.Backup](s.t, s.run(args...)).ID
}

func (s *shell) ids(repo string) []string {
	s.t.Helper()
	var ids []string
	for _, b := range decode[[]output.Backup](s.t, s.run("list", "--from", repo, "-o", "json")) {
		ids = append(ids, b.ID)
	}
	return ids
}

func (s *shell) requireSame(copyName string) {
	s.t.Helper()
	require.Equal(s.t, s.server.Contents(s.t, s.db), s.server.Contents(s.t, copyName))
}

func decode[T any](t *testing.T, text string) T {
	t.Helper()
	var value T
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
