//go:build bench

package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/holdfast-db/holdfast/tests/testenv"
)

const defaultMaxLag = 10 * time.Second

// archiveCase has a server whose log goes to S3.
type archiveCase struct {
	*testing.T
	env                     []string
	source, repo, recipient string
	// commit writes to the log, and to no table.
	commit func()
}

func newArchiveCase(t *testing.T, source string, commit func()) archiveCase {
	key, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	s3 := testenv.SharedS3(t)
	return archiveCase{t, s3.Env(), source, "s3://" + s3.CreateBucket(t) + "/bench", key.Recipient().String(), commit}
}

type pgbenchCase struct {
	archiveCase
	pg *testenv.Postgres
}

func TestArchiveOfMySQL(t *testing.T) {
	my := testenv.StartMySQL(t, testenv.MySQL84, testenv.WithFlags("--innodb-buffer-pool-size=1G", "--max-allowed-packet=1G"))
	db := my.CreateDatabase(t)
	c := newArchiveCase(t, my.URL(db), func() { my.Exec(t, db, "DROP TABLE IF EXISTS no_such_table") })
	publishVersions(t, "Archive of MySQL", filepath.Join(my.Bin, "mysqld"))
	my.Exec(t, db, "CREATE TABLE blobs (id int AUTO_INCREMENT PRIMARY KEY, body longblob)")

	var rows [][]string
	for _, rowKiB := range []int{1, 256 << 10} {
		count := max(scaled(1<<20)/rowKiB, 1)
		streamer := c.stream()
		my.Exec(t, db, fmt.Sprintf(`SET cte_max_recursion_depth = %d; INSERT INTO blobs (body)
			WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %[1]d) SELECT repeat(random_bytes(1024), %d) FROM n`, count, rowKiB))
		lag, peak := c.catchUp(), c.stop(streamer)
		rows = append(rows, []string{
			fmt.Sprintf("%d rows of %d KiB", count, rowKiB), fmt.Sprintf("%.1f s", lag), fmt.Sprintf("%.0f MiB", peak/mebibyte),
			"under 256 MiB", verdict(peak < 256*mebibyte),
		})
		my.Exec(t, db, "TRUNCATE blobs")
	}
	publish(t, "MySQL: one large transaction", []string{"Transaction", "Archived after its commit", "Peak RSS", "Target", "Verdict"}, rows...)

	tables := scaled(2000)
	for i := range tables {
		my.Exec(t, db, fmt.Sprintf("CREATE TABLE t%d (id int AUTO_INCREMENT PRIMARY KEY)", i))
	}
	streamer, writer := c.stream(), my.Connect(t, db)
	longest := longestWait(t, func() error { return writer.Exec("INSERT INTO t0 VALUES ()") }, func() {
		run := c.holdfast("backup", "--source", c.source, "--to", c.repo, "--recipient", c.recipient, "--point-in-time", "1h",
			"--verify", "checksum", "-o", "json")
		require.NotContains(t, string(run), "BaseFailed")
	})
	c.stop(streamer)
	publish(t, "MySQL: the lock of a base", []string{"Tables", "Longest wait of a commit"},
		[]string{fmt.Sprint(tables), fmt.Sprintf("%.1f s", longest.Seconds())})
}

// longestWait commits over and over during some work.
func longestWait(t *testing.T, commit func() error, work func()) (longest time.Duration) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var writer errgroup.Group
	writer.Go(func() (err error) {
		for ; ctx.Err() == nil && err == nil; time.Sleep(5 * time.Millisecond) {
			began := time.Now()
			err = commit()
			longest = max(longest, time.Since(began))
		}
		return err
	})
	work()
	stop()
	require.NoError(t, writer.Wait())
	return longest
}

func TestArchiveOfPostgres(t *testing.T) {
	pg := testenv.StartPostgres(t, postgresMajor, testenv.WithSetting("fsync", "on"), testenv.WithSetting("full_page_writes", "on"),
		testenv.WithSetting("wal_level", "logical"), testenv.WithSetting("max_slot_wal_keep_size", "1GB"))
	commit := func() { pg.Exec(t, "postgres", "SELECT pg_logical_emit_message(true, 'bench', '')") }
	c := pgbenchCase{newArchiveCase(t, pg.URL("postgres"), commit), pg}
	publishVersions(t, "Archive of PostgreSQL", filepath.Join(c.pg.Bin, "postgres"), filepath.Join(c.pg.Bin, "pgbench"))

	streamer := c.stream()
	loadRate, loadLag := c.logRate(func() { c.pgbench("--initialize", "--init-steps=dtGvp", fmt.Sprint("--scale=", scaled(30))) }), c.catchUp()
	peak := c.stop(streamer)
	var alone, streaming, away, rates, lags []float64
	for range runs() {
		c.holdfast("stream", "--source", c.source, "--to", c.repo, "--release")
		alone = append(alone, c.transactionRate())

		streamer := c.stream()
		rates, lags = append(rates, c.logRate(func() { streaming = append(streaming, c.transactionRate()) })), append(lags, c.catchUp())
		peak = max(peak, c.stop(streamer))

		streamer = c.start("AWS_ENDPOINT_URL=http://127.0.0.1:1")
		away = append(away, c.transactionRate())
		peak = max(peak, c.stop(streamer))
	}

	rate := func(name string, values []float64) []string {
		return []string{
			name, fmt.Sprintf("%.0f", median(values)), fmt.Sprintf("%.0f to %.0f", slices.Min(values), slices.Max(values)),
			fmt.Sprintf("%.2fx", median(values)/median(alone)),
		}
	}
	publish(t, "PostgreSQL: pgbench beside the streamer", []string{"Streamer", "Transactions a second", "Range", "Against none"},
		rate("none", alone), rate("to S3", streaming), rate("with the store away", away))
	behind := func(work string, rate, lag float64) []string {
		return []string{
			fmt.Sprintf("archived after the end of %s, which wrote %.1f MiB/s of log", work, rate/mebibyte), fmt.Sprintf("%.1f s", lag),
			"at most twice maxLag", verdict(lag <= 2*defaultMaxLag.Seconds()),
		}
	}
	publish(t, "", []string{"Measure", "Figure", "Target", "Verdict"},
		behind("pgbench", median(rates), slices.Max(lags)), behind("its bulk load", loadRate, loadLag),
		[]string{"peak RSS", fmt.Sprintf("%.0f MiB", peak/mebibyte), "under 100 MiB", verdict(peak < 100*mebibyte)})
}

func (c archiveCase) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(c.Context(), builtProgram(c.T, "holdfast"), args...)
	cmd.Env = append(os.Environ(), c.env...)
	return cmd
}

func (c archiveCase) holdfast(args ...string) []byte {
	output, err := c.command(args...).Output()
	require.NoError(c, err, args)
	return output
}

func (c archiveCase) start(env ...string) *exec.Cmd {
	cmd := c.command("stream", "--source", c.source, "--to", c.repo, "--recipient", c.recipient)
	cmd.Env = append(cmd.Env, env...)
	require.NoError(c, cmd.Start())
	return cmd
}

// stream returns once the streamer has no older log to catch up on.
func (c archiveCase) stream() *exec.Cmd {
	cmd := c.start()
	c.catchUp()
	return cmd
}

// stop returns the streamer's peak memory.
func (c archiveCase) stop(streamer *exec.Cmd) float64 {
	kibibytes, err := strconv.ParseFloat(procValue(fmt.Sprint(streamer.Process.Pid, "/status"), `VmHWM:\s*(\d+)`), 64)
	require.NoError(c, err)
	require.NoError(c, streamer.Process.Signal(syscall.SIGTERM))
	require.NoError(c, streamer.Wait())
	return kibibytes * 1024
}

// catchUp commits, and returns the seconds until the store has that.
func (c archiveCase) catchUp() float64 {
	began := time.Now()
	c.commit()
	var window struct{ To time.Time }
	for ; !window.To.After(began); time.Sleep(200 * time.Millisecond) {
		require.Less(c, time.Since(began), 5*time.Minute, "the archive does not move")
		require.NoError(c, json.Unmarshal(c.holdfast("window", "--from", c.repo, "-o", "json"), &window))
	}
	return time.Since(began).Seconds()
}

func (c pgbenchCase) pgbench(args ...string) string {
	return c.pg.Run(c.T, nil, filepath.Join(c.pg.Bin, "pgbench"), append(args, c.pg.URL("postgres"))...)
}

func (c pgbenchCase) transactionRate() float64 {
	c.pg.Exec(c.T, "postgres", "CHECKPOINT")
	output := c.pgbench("--client=8", fmt.Sprint("--jobs=", workers), "--protocol=prepared", fmt.Sprint("--time=", scaled(15)))
	match := regexp.MustCompile(`tps = ([0-9.]+)`).FindStringSubmatch(output)
	require.NotNil(c, match, output)
	rate, err := strconv.ParseFloat(match[1], 64)
	require.NoError(c, err)
	return rate
}

// logRate returns the bytes of log that some work writes in a second.
func (c pgbenchCase) logRate(work func()) float64 {
	position := func() float64 {
		at, err := strconv.ParseFloat(c.pg.Query(c.T, "postgres", "SELECT pg_current_wal_lsn() - '0/0'")[0][0], 64)
		require.NoError(c, err)
		return at
	}
	from, began := position(), time.Now()
	work()
	return (position() - from) / time.Since(began).Seconds()
}
