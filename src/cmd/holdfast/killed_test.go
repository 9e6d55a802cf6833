package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (s *shell) await(sql string) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); s.pg.Query(s.t, "postgres", sql)[0][0] != "t"; time.Sleep(20 * time.Millisecond) {
		require.True(s.t, time.Now().Before(deadline), "never true: %s", sql)
	}
}

// signalWhen starts a command, signals it once a query gives true, and returns its exit code.
func (s *shell) signalWhen(cmd *exec.Cmd, sql string, signal syscall.Signal) int {
	s.t.Helper()
	require.NoError(s.t, cmd.Start())
	s.await(sql)
	require.NoError(s.t, cmd.Process.Signal(signal))
	require.Error(s.t, cmd.Wait())
	return cmd.ProcessState.ExitCode()
}

func TestAStoppedRunCleansUpAndAKilledOneIsSwept(t *testing.T) {
	t.Parallel()
	s, repo := newShell(t), t.TempDir()
	migration := s.pg.Connect(t, s.db)
	require.NoError(t, migration.Exec(t.Context(), "BEGIN; LOCK orders").Close())
	waiting := `FROM pg_stat_activity WHERE datname = '` + s.db + `' AND wait_event_type = 'Lock'`
	folders := func() int {
		entries, err := filepath.Glob(filepath.Join(repo, "*Z-*"))
		require.NoError(t, err)
		return len(entries)
	}

	for left, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		code := s.signalWhen(s.command("backup", "--source", s.pg.URL(s.db), "--to", repo), `SELECT count(*) > 0 `+waiting, signal)
		assert.Equal(t, []int{130, -1}[left], code)
		s.await(`SELECT count(*) = 0 ` + waiting)
		assert.Equal(t, left, folders())
		assert.Empty(t, s.ids(repo))
	}

	require.NoError(t, migration.Exec(t.Context(), "COMMIT").Close())
	assert.DirExists(t, filepath.Join(repo, s.backUp(repo)))
	assert.Equal(t, 1, folders())
}

func TestAKilledRestoreLeavesTheTargetAndIsClearedByTheNext(t *testing.T) {
	t.Parallel()
	s, repo := newShell(t), t.TempDir()
	// A check that takes as long as the restoring session says.
	s.pg.Exec(t, s.db, `CREATE TABLE slow (n int CHECK (pg_sleep(coalesce(current_setting('test.nap', true)::int, 0)) IS NOT NULL));
		INSERT INTO slow VALUES (1)`)
	s.backUp(repo)
	s.pg.Exec(t, s.db, `DELETE FROM orders WHERE id > 1000`)
	live := s.pg.Contents(t, s.db)
	args := []string{"restore", "--from", repo, "--target", s.pg.URL(s.db), "--replace"}

	temporary := t.TempDir()
	s.env = append(s.env, "TMPDIR="+temporary)
	cmd := s.command(args...)
	cmd.Env = append(cmd.Environ(), "PGOPTIONS=-c test.nap=600")
	s.signalWhen(cmd, `SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'PgSleep'`, syscall.SIGKILL)
	assert.Equal(t, live, s.pg.Contents(t, s.db))
	staging := s.pg.Query(t, "postgres", `SELECT datname FROM pg_database d WHERE datname ~ '^holdfast_restore_'
		AND NOT has_database_privilege('pg_monitor', oid, 'CONNECT')`)
	require.NotEmpty(t, staging, "what was half loaded is closed to others")

	s.run(args...)
	assert.Equal(t, [][]string{{"1200"}}, s.pg.Query(t, s.db, `SELECT count(*) FROM orders`))
	left, err := os.ReadDir(temporary)
	require.NoError(t, err)
	assert.Empty(t, left, "the killed restore's archive is gone")
}
