//go:build bench

package bench

import (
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

	"github.com/holdfast-db/holdfast/tests/testenv"
)

const defaultMaxLag = 10 * time.Second

// archiveCase runs pgbench on a server whose log goes to S3.
type archiveCase struct {
	*testing.T
	pg              *testenv.Postgres
	env             []string
	repo, recipient string
}

func TestArchive(t *testing.T) {
	key, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	s3 := testenv.SharedS3(t)
	c := archiveCase{T: t, env: s3.Env(), repo: "s3://" + s3.CreateBucket(t) + "/bench", recipient: key.Recipient().String()}
	c.pg = testenv.StartPostgres(t, postgresMajor, testenv.WithSetting("fsync", "on"), testenv.WithSetting("full_page_writes", "on"),
		testenv.WithSetting("wal_level", "logical"), testenv.WithSetting("max_slot_wal_keep_size", "1GB"))
	publishVersions(t, "Archive", filepath.Join(c.pg.Bin, "postgres"), filepath.Join(c.pg.Bin, "pgbench"))

	streamer := c.stream()
	loadRate, loadLag := c.logRate(func() { c.pgbench("--initialize", "--init-steps=dtGvp", fmt.Sprint("--scale=", scaled(30))) }), c.catchUp()
	peak := c.stop(streamer)
	var alone, streaming, away, rates, lags []float64
	for range runs() {
		c.holdfast("stream", "--source", c.pg.URL("postgres"), "--to", c.repo, "--release")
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
	cmd := c.command("stream", "--source", c.pg.URL("postgres"), "--to", c.repo, "--recipient", c.recipient)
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
	c.pg.Exec(c.T, "postgres", "SELECT pg_logical_emit_message(true, 'bench', '')")
	var window struct{ To time.Time }
	for ; !window.To.After(began); time.Sleep(200 * time.Millisecond) {
		require.Less(c, time.Since(began), 5*time.Minute, "the archive does not move")
		require.NoError(c, json.Unmarshal(c.holdfast("window", "--from", c.repo, "-o", "json"), &window))
	}
	return time.Since(began).Seconds()
}

func (c archiveCase) pgbench(args ...string) string {
	return c.pg.Run(c.T, nil, filepath.Join(c.pg.Bin, "pgbench"), append(args, c.pg.URL("postgres"))...)
}

func (c archiveCase) transactionRate() float64 {
	c.pg.Exec(c.T, "postgres", "CHECKPOINT")
	output := c.pgbench("--client=8", fmt.Sprint("--jobs=", workers), "--protocol=prepared", fmt.Sprint("--time=", scaled(15)))
	match := regexp.MustCompile(`tps = ([0-9.]+)`).FindStringSubmatch(output)
	require.NotNil(c, match, output)
	rate, err := strconv.ParseFloat(match[1], 64)
	require.NoError(c, err)
	return rate
}

// logRate returns the bytes of log that some work writes in a second.
func (c archiveCase) logRate(work func()) float64 {
	position := func() float64 {
		at, err := strconv.ParseFloat(c.pg.Query(c.T, "postgres", "SELECT pg_current_wal_lsn() - '0/0'")[0][0], 64)
		require.NoError(c, err)
		return at
	}
	from, began := position(), time.Now()
	work()
	return (position() - from) / time.Since(began).Seconds()
}
