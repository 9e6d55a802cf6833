package main

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/archive"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/output"
	"github.com/holdfast-db/holdfast/src/internal/seq"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

const testLag = 200 * time.Millisecond

// archived is a shell with a server of its own, whose log goes to repo.
type archived struct {
	*shell
	engine       archivedEngine
	repo, source string
	// encrypt are the flags that name the recipient, and decrypt those that give its key.
	encrypt, decrypt []string
}

func (a *archived) encrypted() *archived {
	key, err := age.GenerateX25519Identity()
	require.NoError(a.t, err)
	a.encrypt, a.decrypt = []string{"--recipient", key.Recipient().String()}, []string{"--identity", writeFile(a.t, key.String())}
	return a
}

func (a *archived) exec(sql string) {
	a.t.Helper()
	a.server.Exec(a.t, a.db, sql)
}

func (a *archived) value(db, sql string) string {
	a.t.Helper()
	return a.server.Query(a.t, db, sql)[0][0]
}

// daemon is a command that runs until it is stopped.
type daemon struct {
	t   *testing.T
	cmd *exec.Cmd
	mu  sync.Mutex
	log bytes.Buffer
}

func (d *daemon) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.log.Write(p)
}

func (d *daemon) said() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.log.String()
}

func (d *daemon) awaitWords(words string) {
	d.t.Helper()
	eventually(d.t, func() error { return unless(strings.Contains(d.said(), words), "it has not said %s", words) })
}

func (d *daemon) stop() {
	d.t.Helper()
	require.NoError(d.t, d.cmd.Process.Signal(syscall.SIGTERM))
	require.NoError(d.t, d.cmd.Wait(), d.said())
}

func (d *daemon) kill() {
	_ = d.cmd.Process.Kill()
	_ = d.cmd.Wait()
}

func (s *shell) daemon(args ...string) *daemon {
	s.t.Helper()
	d := &daemon{t: s.t, cmd: s.command(args...)}
	d.cmd.Stderr = d
	require.NoError(s.t, d.cmd.Start())
	s.t.Cleanup(func() {
		if d.kill(); s.t.Failed() {
			s.t.Logf("holdfast %s said:\n%s", args[0], d.said())
		}
	})
	return d
}

// stream returns once the log has begun to reach the store.
func (a *archived) stream() *daemon {
	a.t.Helper()
	d := a.daemon(slices.Concat([]string{"stream", "--source", a.source, "--to", a.repo, "--max-lag", testLag.String()}, a.encrypt)...)
	d.awaitWords(`"msg":"streaming"`)
	return d
}

func (a *archived) runArgs(flags ...string) []string {
	common := []string{"backup", "--source", a.source, "--to", a.repo, "--point-in-time", "1h", "-o", "json"}
	return slices.Concat(common, a.encrypt, a.decrypt, flags)
}

// takeBase is a run that starts no scratch server.
func (a *archived) takeBase(flags ...string) output.Backup {
	a.t.Helper()
	return decode[output.Backup](a.t, a.run(a.runArgs(append(flags, "--verify", "checksum")...)...))
}

// prove takes a backup whose run replays the archive to its rows.
func (a *archived) prove(flags ...string) output.Backup {
	a.t.Helper()
	b := decode[output.Backup](a.t, a.run(a.runArgs(flags...)...))
	require.NotNil(a.t, b.RecoveryWindow.ProvenTo, "%+v", b.Warnings)
	require.WithinDuration(a.t, b.Time, *b.RecoveryWindow.ProvenTo, time.Second, "%+v", b.Warnings)
	return b
}

func reasonsOf(warnings []fault.Problem) []fault.Reason {
	return seq.Map(warnings, func(w fault.Problem) fault.Reason { return w.Reason })
}

func (a *archived) window() archive.Window {
	a.t.Helper()
	return decode[archive.Window](a.t, a.run("window", "--from", a.repo, "-o", "json"))
}

// moment returns the present, once the archive has it.
func (a *archived) moment() time.Time {
	a.t.Helper()
	now := time.Now()
	// On a server that is idle, the archive's time moves only twice a minute.
	a.engine.commit()
	a.awaitArchived(now)
	return now
}

func (a *archived) awaitArchived(t time.Time) {
	a.t.Helper()
	eventually(a.t, func() error {
		to := a.window().To
		return unless(to != nil && to.After(t), "the archive ends at %v, before %s", to, t)
	})
}

func exactly(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

var copyCount atomic.Int64

func newCopyName() string { return fmt.Sprint("copy_", copyCount.Add(1)) }

// target is another server, so that restores add nothing to the log.
func (a *archived) target() testenv.Server { return a.engine.target() }

func (a *archived) tryRestore(name string, flags ...string) result {
	a.t.Helper()
	return a.try(slices.Concat([]string{"restore", "--from", a.repo, "--target", a.target().URL(name)}, a.decrypt, flags)...)
}

// restored returns what a restore into a new database holds.
func (a *archived) restored(flags ...string) map[string][]string {
	a.t.Helper()
	name := newCopyName()
	r := a.tryRestore(name, flags...)
	require.Zero(a.t, r.code, r.stderr)
	return rowsIn(a.target().Contents(a.t, name))
}

func (a *archived) contents() map[string][]string { return rowsIn(a.server.Contents(a.t, a.db)) }

// rowsIn leaves out the sequences, which the log has up to 32 values ahead.
func rowsIn(contents map[string][]string) map[string][]string {
	delete(contents, "sequences")
	return contents
}

// recovered starts a server on a recovered directory.
func (a *archived) recovered(flags ...string) *testenv.Postgres {
	a.t.Helper()
	return testenv.StartPostgresOn(a.t, a.pg.Major, func(dir string) {
		a.run(slices.Concat([]string{"restore", "--from", a.repo, "--data-dir", dir}, a.decrypt, flags)...)
	})
}

func (a *archived) files(pattern string) []string {
	a.t.Helper()
	paths, err := filepath.Glob(filepath.Join(a.repo, "archive", pattern))
	require.NoError(a.t, err)
	return paths
}

func requireExit(t *testing.T, r result, code int, words ...string) {
	t.Helper()
	require.Equal(t, code, r.code, r.stderr)
	for _, w := range words {
		assert.Contains(t, r.stderr, w)
	}
}

// eventually calls check in the test's own goroutine, so that check may run commands.
func eventually(t *testing.T, check func() error) {
	t.Helper()
	deadline := time.Now().Add(2 * time.Minute)
	for err := check(); err != nil; err = check() {
		require.True(t, time.Now().Before(deadline), "%v", err)
		time.Sleep(100 * time.Millisecond)
	}
}

func unless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}
