package main

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job"
)

func TestAServerThatCannotBeArchivedFailsItsCheckButIsStillDumped(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	spec := s.spec()
	spec.Backup.PointInTime = &job.PointInTime{Name: "shop/orders", Window: time.Hour}
	refusal := s.job(job.CommandCheck, spec).Failure
	require.NotNil(t, refusal)
	assert.Contains(t, refusal.Message, "point-in-time recovery needs")

	ran := s.job(job.CommandBackup, spec)
	require.Nil(t, ran.Failure)
	assert.Contains(t, reasonsOf(ran.Warnings), fault.NotStreaming)
	assert.Equal(t, []string{ran.BackupID}, s.ids(spec.Repository.URL))
}

func TestAPurgeRemovesOnlyItsOwnServersArchive(t *testing.T) {
	t.Parallel()
	a := newArchived(t, 17)
	streamer := a.stream()
	a.takeBase()
	streamer.stop()
	spec := a.spec()
	spec.Repository.URL, spec.Server = a.repo, "another server"
	a.job(job.CommandPurge, spec)
	assert.NotNil(t, a.window().From)

	spec.Server = a.value(a.db, "SELECT system_identifier FROM pg_control_system()")
	assert.Empty(t, a.job(job.CommandPurge, spec).Warnings)
	assert.NoDirExists(t, filepath.Join(a.repo, "archive"))
}

func TestThePluginWritesAMomentWithItsFraction(t *testing.T) {
	t.Parallel()
	assert.Contains(t, askOfIncompleteBackup(t, "restore orders --dry-run --at 2026-03-01T15:02:59.25+01:00").stdout,
		`at: "2026-03-01T14:02:59.25Z"`)
	assert.Contains(t, askOfIncompleteBackup(t, "restore orders --dry-run --at latest").stdout, "at: latest")
}
