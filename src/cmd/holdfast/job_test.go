package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/src/internal/restorespec"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

// mount writes a Secret as a directory.
func mount(t *testing.T, name string, values map[string]string) *endpoint.Mount {
	t.Helper()
	dir := t.TempDir()
	for key, value := range values {
		require.NoError(t, os.WriteFile(filepath.Join(dir, key), []byte(value), 0o600))
	}
	return &endpoint.Mount{Kind: "Secret", Name: name, Dir: dir}
}

func (s *shell) spec() job.Spec {
	engine, _, _ := strings.Cut(s.server.URL(s.db), ":")
	return job.Spec{
		Connection: endpoint.Connection{Engine: engine, Secret: mount(s.t, "orders-app", map[string]string{"uri": s.server.URL(s.db) + "\n"})},
		Repository: job.Repository{URL: filepath.Join(s.t.TempDir(), "shop", "orders")},
		Backup:     job.Backup{Verify: "checksum", Retention: 1},
	}
}

// job runs a Job's command, and returns its report.
func (s *shell) job(command string, spec job.Spec, flags ...string) report.Report {
	s.t.Helper()
	encoded, err := spec.Encode()
	require.NoError(s.t, err)
	pod := *s
	pod.env = slices.Concat(s.env, []string{job.SpecVariable + "=" + encoded})
	path := filepath.Join(s.t.TempDir(), "termination-log")
	ran := pod.try(append([]string{"job", command, "--report", path}, flags...)...)

	message, err := os.ReadFile(path)
	require.NoError(s.t, err, ran.stderr)
	require.NotContains(s.t, string(message), testenv.PostgresPassword)
	r, err := report.Decode(message)
	require.NoError(s.t, err)
	require.Equal(s.t, r.Failure == nil, ran.code == 0, ran.stderr)
	return r
}

func TestARunVerifiesInTheScratchContainerAndReportsTheCatalog(t *testing.T) {
	t.Parallel()
	for major, newShell := range map[string]func(*testing.T) *shell{"17": newShell, "8.4": newMySQLShell} {
		t.Run(major, func(t *testing.T) {
			t.Parallel()
			verifyInTheScratchContainer(t, newShell(t), major)
		})
	}
}

func verifyInTheScratchContainer(t *testing.T, s *shell, major string) {
	// Short, for a socket's sake, and open to the scratch server's user.
	shared, err := os.MkdirTemp("", "hf")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(shared) })
	require.NoError(t, os.Chmod(shared, 0o755))
	scratch := s.command("job", job.CommandScratch, "--scratch-socket-dir", shared, "--scratch-data-dir", shared)
	require.NoError(t, scratch.Start())

	spec := s.spec()
	spec.Backup.Verify = "auto"
	checked := s.job(job.CommandCheck, spec)
	require.Nil(t, checked.Failure)
	assert.Equal(t, major, checked.Server.Major)
	assert.Positive(t, checked.Server.Bytes)
	assert.Equal(t, []string{s.db}, checked.Databases)
	assert.Empty(t, checked.Repository.Backups)
	assert.Positive(t, checked.Repository.Space.Free)

	ran := s.job(job.CommandBackup, spec, "--scratch-socket-dir", shared)
	require.Nil(t, ran.Failure)
	require.Len(t, ran.Repository.Backups, 1)
	b := ran.Repository.Backups[0]
	assert.Equal(t, ran.BackupID, b.ID)
	assert.Equal(t, report.Verified, b.State)
	assert.Equal(t, b.Time, ran.Repository.LastVerified)
	assert.Equal(t, fault.RowsMatch, ran.Repository.Verdict.Reason)

	spec.Backup.ScratchBytes = 1 << 20
	ran = s.job(job.CommandBackup, spec, "--scratch-socket-dir", shared)
	assert.Equal(t, fault.RestoredInParts, ran.Repository.Verdict.Reason)
	assert.Equal(t, ran.Repository.Backups[0].Time, ran.Repository.LastVerified)

	require.NoError(t, scratch.Process.Signal(syscall.SIGTERM))
	require.NoError(t, scratch.Wait())
	left, err := os.ReadDir(shared)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestAJobThatFailsStillReports(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	for reason, change := range map[fault.Reason]func(*job.Spec){
		fault.SecretMissing:        func(spec *job.Spec) { spec.Connection.Secret = mount(t, "orders-app", nil) },
		fault.AuthenticationFailed: func(spec *job.Spec) { spec.Connection.Username = "nobody" },
		fault.StoreFailed:          func(spec *job.Spec) { spec.Repository.URL = writeFile(t, "not a directory") },
		fault.InvalidInput:         func(spec *job.Spec) { spec.Backup.Recipients = []string{"age1short"} },
		fault.TimedOut:             func(spec *job.Spec) { spec.Timeout = time.Nanosecond },
	} {
		spec := s.spec()
		change(&spec)
		for _, command := range []string{job.CommandCheck, job.CommandBackup} {
			r := s.job(command, spec)
			require.NotNil(t, r.Failure)
			assert.Equal(t, reason, r.Failure.Reason, r.Failure.Message)
			if reason == fault.StoreFailed {
				assert.Nil(t, r.Repository, "a store that cannot be read is not an empty one")
			}
		}
	}
}

func TestARestoreIsPlannedDoneAndThenFoundDone(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	key, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	spec := s.spec()
	spec.Backup.Recipients = []string{key.Recipient().String()}
	id := s.job(job.CommandBackup, spec).BackupID

	spec.Restore = job.Restore{Options: restorespec.Options{Key: "shop/" + s.db + "@1", Replace: true}}
	assert.Equal(t, fault.KeyMissing, s.job(job.CommandPlanRestore, spec).Failure.Reason)
	spec.Restore.Identities = mount(t, "keys", map[string]string{"public": key.Recipient().String()})
	assert.Contains(t, s.job(job.CommandPlanRestore, spec).Failure.Message, `Secret "keys" has no age private key: public: it holds a public key`)
	spec.Restore.Identities = mount(t, "keys", map[string]string{"public": key.Recipient().String(), "private": key.String() + "\n"})

	s.pg.Connect(t, s.db)
	planned := s.job(job.CommandPlanRestore, spec)
	assert.Equal(t, id, planned.BackupID)
	assert.Equal(t, "17", planned.Restore.ToolsMajor)
	assert.Contains(t, planned.Restore.Blocked, "is in use by postgres from 127.0.0.1")

	spec.Connection.Database, spec.Restore.KeepNames, spec.Restore.Disconnect = "postgres", true, true
	restored := s.job(job.CommandRestore, spec)
	require.Nil(t, restored.Failure)
	assert.EqualValues(t, 1200, restored.Restore.Rows)
	s.requireSame(restored.Restore.Databases[0].Displaced[0])
	assert.Equal(t, &report.Restore{Already: true}, s.job(job.CommandPlanRestore, spec).Restore)
}

func TestPinListAndPurgeNeedNoDatabase(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	spec := s.spec()
	ran := s.job(job.CommandBackup, spec)
	spec.Connection, spec.BackupID = endpoint.Connection{}, ran.BackupID

	assert.True(t, s.job(job.CommandPin, spec).Repository.Backups[0].Pinned)
	assert.False(t, s.job(job.CommandUnpin, spec).Repository.Backups[0].Pinned)
	assert.Len(t, s.job(job.CommandList, spec).Repository.Backups, 1)

	spec.Server = "another server"
	assert.Equal(t, fault.LeftBehind, s.job(job.CommandPurge, spec).Warnings[0].Reason)
	spec.Server = ran.Server.Identity
	assert.Empty(t, s.job(job.CommandPurge, spec).Warnings)
	assert.Empty(t, s.ids(spec.Repository.URL))
}
