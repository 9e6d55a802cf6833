//go:build bench

package bench

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/tests/testenv"
)

// pgBackRestMajor is the newest that Debian's pgBackRest knows.
const pgBackRestMajor = 15

// physicalCase has a server that both Holdfast and pgBackRest archive.
type physicalCase struct {
	*testing.T
	*suite
	pg *testenv.Postgres
	// env and store lead Holdfast to its store.
	env, store []string
}

func startPhysicalCase(t *testing.T, repository string) *physicalCase {
	dir, err := os.MkdirTemp("", "holdfast-bench-")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	require.NoError(t, os.Chmod(dir, 0o777))
	key, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	server := &postgres{}
	c := &physicalCase{T: t, suite: &suite{engine: server, dir: dir, key: key, results: map[string]*result{}, sums: map[string][][]string{}}}
	require.NoError(t, os.WriteFile(c.keyFile(), []byte(key.String()), 0o600))
	c.pg = testenv.StartPostgres(t, pgBackRestMajor, testenv.WithSetting("fsync", "on"), testenv.WithSetting("full_page_writes", "on"),
		testenv.WithSetting("wal_level", "logical"), testenv.WithSetting("max_slot_wal_keep_size", "8GB"),
		testenv.WithSetting("archive_mode", "on"), testenv.WithSetting("archive_command", "true"), testenv.WithHBA("local all all trust"))
	server.server, c.server, c.port = c.pg, c.pg, c.pg.Port
	config := fmt.Sprintf(`[global]
		%s
		repo1-cipher-type=aes-256-cbc
		repo1-cipher-pass=benchmark
		repo1-retention-full=1
		compress-type=zst
		process-max=%d
		start-fast=y
		archive-async=y
		archive-get-queue-max=1GiB
		spool-path=%[3]s/spool
		lock-path=%[3]s/lock
		log-path=%[3]s
		log-level-file=off
		[bench]
		pg1-path=%s
		pg1-port=%d
		pg1-socket-path=%s
		pg1-user=postgres
		`, cmp.Or(repository, "repo1-path="+dir+"/pgbackrest"), workers, dir, c.pg.DataDir, c.pg.Port, c.pg.SocketDir)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "pgbackrest.conf"), []byte(strings.ReplaceAll(config, "\t", "")), 0o644))
	publishVersions(t, "PostgreSQL's files and log", filepath.Join(c.pg.Bin, "postgres"))
	return c
}

// asServer runs a program as the owner of the server's files.
func asServer(program ...string) []string {
	if os.Geteuid() != 0 {
		return program
	}
	return append([]string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"}, program...)
}

func (c *physicalCase) pgBackRest(args ...string) []string {
	return append([]string{
		filepath.Join(testenv.Bin(c, "pgbackrest"), "pgbackrest"), "--config=" + filepath.Join(c.dir, "pgbackrest.conf"), "--stanza=bench",
	}, args...)
}

func (c *physicalCase) startPgBackRest() {
	c.time(c.T, nil, asServer(c.pgBackRest("stanza-create")...))
	c.archiveBy(c.pgBackRest("archive-push", "%p")...)
}

func (c *physicalCase) archiveBy(command ...string) {
	c.pg.Exec(c, "postgres", "ALTER SYSTEM SET archive_command = '"+strings.Join(command, " ")+"'")
	c.pg.Exec(c, "postgres", "SELECT pg_reload_conf()")
}

func (c *physicalCase) holdfast(args ...string) []string {
	return slices.Concat([]string{builtProgram(c.T, "holdfast")}, args, c.store)
}

// stream archives until stop is called, which then drops the slot.
func (c *physicalCase) stream(db, repository string) (stop func()) {
	program := c.holdfast("stream", "--source", c.pg.URL(db), "--to", repository)
	streamer := exec.CommandContext(c.Context(), program[0], append(program[1:], "--recipient", c.key.Recipient().String(), "--max-lag", "1s")...)
	streamer.Env = append(os.Environ(), c.env...)
	require.NoError(c, streamer.Start())
	return func() {
		require.NoError(c, streamer.Process.Signal(syscall.SIGTERM))
		require.NoError(c, streamer.Wait())
		c.time(c.T, c.env, append(program, "--release"))
	}
}

// takeBase times only the base, by the run's own log.
func (c *physicalCase) takeBase(db, repository string) sample {
	c.flushWrites(c.T)
	program := c.holdfast("backup", "--source", c.pg.URL(db), "--to", repository, "--recipient", c.key.Recipient().String(),
		"--method", "physical", "--point-in-time", "1h", "--verify", "checksum", "--jobs", strconv.Itoa(workers))
	run := exec.CommandContext(c.Context(), program[0], program[1:]...)
	run.Env = slices.Concat(os.Environ(), c.engine.env(), c.env)
	log, err := run.CombinedOutput()
	require.NoError(c, err, "%s", log)
	times := map[string]time.Time{}
	for line := range bytes.Lines(log) {
		var entry struct {
			Time time.Time
			Msg  string
		}
		if json.Unmarshal(line, &entry) == nil {
			times[entry.Msg] = entry.Time
		}
	}
	require.Contains(c, times, "took a base", "%s", log)
	return sample{wall: times["took a base"].Sub(times["taking a base"]).Seconds()}
}

// recovery times a restore and the start of its server, until that takes writes. It holds the first to the source's rows.
func (c *physicalCase) recovery(name, db, table string, restore func(dir string) []string) candidate {
	query, checked := c.engine.sumQuery(c.T, db, table), false
	return c.register("recover", name, func(t *testing.T) sample {
		dir, control := filepath.Join(c.dir, "recovered"), filepath.Join(c.pg.Bin, "pg_ctl")
		s, _ := c.time(t, c.env, restore(dir))
		began := time.Now()
		pipeline(t, nil, asServer(control, "start", "--no-wait", "--pgdata", dir, "--log", dir+".log",
			"--options", "-c archive_mode=off -c listen_addresses= -p 5432 -k "+c.dir))
		conn := c.awaitWritable(db, dir+".log")
		s.wall += time.Since(began).Seconds()
		if !checked {
			found := conn.ExecParams(t.Context(), query, nil, nil, nil, nil).Read()
			require.NoError(t, found.Err)
			require.Equal(t, c.pg.Query(t, db, query)[0], strings.Split(string(bytes.Join(found.Rows[0], []byte(" "))), " "), name)
			checked = true
		}
		require.NoError(t, conn.Close(t.Context()))
		pipeline(t, nil, asServer(control, "stop", "--mode", "immediate", "--pgdata", dir))
		require.NoError(t, errors.Join(os.RemoveAll(dir), os.RemoveAll(filepath.Join(c.dir, "spool"))))
		return s
	})
}

func (c *physicalCase) awaitWritable(db, log string) *pgconn.PgConn {
	for began := time.Now(); time.Since(began) < 5*time.Minute; time.Sleep(50 * time.Millisecond) {
		conn, err := pgconn.Connect(c.Context(), "user=postgres port=5432 target_session_attrs=primary host="+c.dir+" dbname="+db)
		if err == nil {
			return conn
		}
	}
	said, _ := os.ReadFile(log)
	c.Fatalf("the recovered server takes no writes:\n%s", said)
	return nil
}

func (c *physicalCase) recoveries(db, table, repository string) (ours, peer candidate) {
	ours = c.recovery("`holdfast restore --data-dir`", db, table, func(dir string) []string {
		return c.holdfast("restore", "--from", repository, "--identity", c.keyFile(), "--at", "latest", "--data-dir", dir)
	})
	return ours, c.recovery("`pgbackrest restore`", db, table, func(dir string) []string {
		return asServer(c.pgBackRest("restore", "--pg1-path="+dir, "--cmd="+c.pgBackRest()[0])...)
	})
}

func TestPhysicalBase(t *testing.T) {
	c := startPhysicalCase(t, "")
	script := filepath.Join(c.dir, "shop.sql")
	require.NoError(t, os.WriteFile(script, fmt.Appendf(nil, "CREATE DATABASE shop;\n\\connect shop\n\\set scale %g\n%sVACUUM FREEZE;",
		*scale, testdata(t, "shop.postgres.sql")), 0o644))
	c.pg.LoadFile(t, "postgres", script)
	c.startPgBackRest()
	repository := filepath.Join(c.dir, "holdfast")
	ours := c.register("base", "`holdfast backup`, the base alone", func(t *testing.T) sample {
		require.NoError(t, os.RemoveAll(repository))
		defer c.stream("shop", repository)()
		s := c.takeBase("shop", repository)
		s.stored = sizeOf(t, repository)
		return s
	})
	peer := c.register("base", "`pgbackrest backup`", func(t *testing.T) sample {
		s, _ := c.time(t, nil, asServer(c.pgBackRest("backup", "--type=full")...))
		s.stored = sizeOf(t, filepath.Join(c.dir, "pgbackrest"))
		return s
	})
	publishCase(t, "PostgreSQL: a base of the shop", c.runInTurn(t, ours, peer), speedupAtLeast(1.2, ours.result, peer.result))

	// pgBackRest must not have the log of pg_restore to replay.
	c.archiveBy("true")
	ours, peer = c.recoveries("shop", "events", repository)
	tools := postgresCases{c.suite, c.pg.Bin}
	logical := tools.pgRestore(tools.pgDump(c.local("shop"), "`pg_dump -Fd`", "-Fd", "-Z1"))
	publishCase(t, "PostgreSQL: restore the shop's files, to the first query", c.runInTurn(t, ours, peer, logical),
		speedupAtLeast(1.2, ours.result, peer.result), speedupAtLeast(5, ours.result, logical.result))
}

// distantS3 returns a port with TLS, which pgBackRest needs, and the file with its certificate.
func distantS3(t *testing.T, s3 *testenv.S3, roundTrip time.Duration) (port int, certificate string) {
	endpoint, err := url.Parse(s3.Endpoint)
	require.NoError(t, err)
	front := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(endpoint))
	t.Cleanup(front.Close)
	certificate = filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}), 0o600))
	return startSlowLink(t, front.Listener.Addr().(*net.TCPAddr).Port, roundTrip), certificate
}

func TestPhysicalReplay(t *testing.T) {
	s3 := testenv.SharedS3(t)
	bucket := s3.CreateBucket(t)
	port, certificate := distantS3(t, s3, 20*time.Millisecond)
	c := startPhysicalCase(t, fmt.Sprintf(`repo1-type=s3
		repo1-path=/pgbackrest
		repo1-s3-bucket=%s
		repo1-s3-key=%s
		repo1-s3-key-secret=%s
		repo1-s3-region=us-east-1
		repo1-s3-uri-style=path
		repo1-s3-endpoint=127.0.0.1
		repo1-storage-port=%d
		repo1-storage-verify-tls=n
		repo1-bundle=y`, bucket, s3.AccessKey, s3.SecretKey, port))
	c.env, c.store = s3.Env(), []string{"--endpoint", fmt.Sprint("https://127.0.0.1:", port), "--path-style", "--store-ca", certificate}
	repository := "s3://" + bucket + "/holdfast"
	c.pg.Exec(t, "postgres", "CREATE TABLE entries (id bigint PRIMARY KEY, digest text, note text)")
	c.startPgBackRest()
	stop := c.stream("postgres", repository)
	c.takeBase("postgres", repository)
	c.time(t, nil, asServer(c.pgBackRest("backup", "--type=full")...))

	holds := func(condition string) bool { return c.pg.Query(t, "postgres", "SELECT "+condition)[0][0] == "t" }
	start := c.pg.Query(t, "postgres", "SELECT pg_current_wal_lsn()")[0][0]
	for first := 0; !holds(fmt.Sprintf("pg_current_wal_lsn() - '%s' >= %d", start, scaled(2<<30))); first += 50_000 {
		c.pg.Exec(t, "postgres", fmt.Sprintf(
			"INSERT INTO entries SELECT i, md5(i::text), repeat('note ' || i, 20) FROM generate_series(%d, %[1]d + 49999) i", first))
	}
	end := c.pg.Query(t, "postgres", "SELECT pg_switch_wal()")[0][0]
	archived := fmt.Sprintf(`(SELECT last_archived_wal >= pg_walfile_name('%s') FROM pg_stat_archiver)
		AND (SELECT bool_and(restart_lsn >= '%[1]s') FROM pg_replication_slots)`, end)
	for deadline := time.Now().Add(30 * time.Minute); !holds(archived); time.Sleep(time.Second) {
		require.True(t, time.Now().Before(deadline), "the log has not reached both archives")
	}
	stop()
	ours, peer := c.recoveries("postgres", "entries", repository)
	publishCase(t, "PostgreSQL: replay 2 GiB of log from S3, 20 ms away", c.runInTurn(t, ours, peer), speedupAtLeast(1, ours.result, peer.result))
}
