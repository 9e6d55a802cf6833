package testenv_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/tests/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestPostgresRunsScriptsAndTellsNullFromEmpty(t *testing.T) {
	t.Parallel()
	server := testenv.SharedPostgres(t, 14)
	db := server.CreateDatabase(t, "ENCODING 'LATIN1'")
	script := filepath.Join(t.TempDir(), "script.sql")
	require.NoError(t, os.WriteFile(script, []byte(`CREATE TABLE t AS SELECT 'é' a, '' b, NULL c;`), 0o600))
	server.LoadFile(t, db, script)
	assert.Equal(t, [][]string{{"é", "", testenv.Null}}, server.Query(t, db, "SELECT 1; TABLE t"))

	_, err := pgconn.Connect(t.Context(), server.URLFor("postgres", "wrong", db))
	assert.ErrorContains(t, err, "password authentication failed")
}

func TestMySQLContentsTellWhatPlainTextHides(t *testing.T) {
	t.Parallel()
	for version, file := range map[testenv.MySQLVersion]string{testenv.MySQL84: "awkward.mysql.sql", testenv.MariaDB: "awkward.mariadb.sql"} {
		server := testenv.SharedMySQL(t, version)
		db := server.CreateDatabase(t)
		server.LoadFile(t, db, filepath.Join(testenv.Root(t), "tests", "testdata", file))
		assert.Equal(t, [][]string{{"é", "", testenv.Null}}, server.Query(t, db, "SELECT 1; SELECT 'é', '', NULL"))

		before := server.Contents(t, db)
		for _, change := range []string{
			`UPDATE floats SET f = 16777214 WHERE id = 1`,
			`UPDATE shaped SET hidden = 43, touched = touched`,
			`ALTER TABLE counted AUTO_INCREMENT = 600`,
			`DROP TRIGGER z_first; CREATE TRIGGER z_first BEFORE INSERT ON counted FOR EACH ROW SET NEW.v = concat(NEW.v, '1')`,
		} {
			server.Exec(t, db, change)
			after := server.Contents(t, db)
			assert.NotEqual(t, before, after, change)
			before = after
		}
	}
}

func TestStandbyKeepsTheDataAndTLSOfItsPrimary(t *testing.T) {
	t.Parallel()
	ca := testenv.NewCA(t)
	primary := testenv.StartPostgres(t, 18, testenv.WithTLS(ca), testenv.WithHBA("hostssl all app all cert"))
	primary.Exec(t, "postgres", "CREATE ROLE app LOGIN")
	standby := primary.StartStandby(t, testenv.WithSetting("work_mem", "7MB"))
	primary.Stop(t)
	assert.Equal(t, [][]string{{"t", "7MB"}},
		standby.Query(t, "postgres", "SELECT pg_is_in_recovery(), current_setting('work_mem')"))

	client := ca.Issue(t, "app")
	conn, err := pgconn.Connect(t.Context(), fmt.Sprintf("%s?sslmode=verify-full&sslrootcert=%s&sslcert=%s&sslkey=%s",
		standby.URLFor("app", "", "postgres"), ca.File, client.CertFile, client.KeyFile))
	require.NoError(t, err)
	assert.NoError(t, conn.Close(t.Context()))
}

func TestServersDieWithAKilledTest(t *testing.T) {
	testenv.NeedsProgram(t)
	t.Parallel()
	if os.Getenv("TESTENV_CHILD") != "" {
		server, s3 := testenv.SharedPostgres(t, 18), testenv.SharedS3(t)
		require.Zero(t, s3.UnfinishedUploads(t, s3.CreateBucket(t)))
		fmt.Printf("up 127.0.0.1:%d %s %s\n", server.Port, s3.Endpoint, server.DataDir)
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "TESTENV_CHILD=1")
	_, err := child.StdinPipe()
	require.NoError(t, err)
	stdout, err := child.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	var postgres, s3, dataDir string
	output := bufio.NewReader(stdout)
	if _, err := fmt.Fscanf(output, "up %s http://%s %s\n", &postgres, &s3, &dataDir); err != nil {
		rest, _ := io.ReadAll(output)
		require.NoError(t, err, "%s", rest)
	}

	require.NoError(t, child.Process.Kill())
	require.Error(t, child.Wait())

	assert.EventuallyWithT(t, func(c *assert.CollectT) {
		for _, address := range []string{postgres, s3} {
			if conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address); !assert.Error(c, err) {
				_ = conn.Close()
			}
		}
		assert.NoDirExists(c, dataDir)
	}, time.Minute, 50*time.Millisecond)
}
