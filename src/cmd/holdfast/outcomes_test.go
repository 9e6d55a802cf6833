package main

import (
	"os"
	"path/filepath"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job"
	"github.com/holdfast-db/holdfast/src/internal/restorespec"
)

// failingView cannot be refreshed on any server.
const failingView = `CREATE MATERIALIZED VIEW failing_view AS SELECT 1 / id FROM orders; INSERT INTO orders VALUES (0)`

func TestAnIncompleteBackupExitsWith17AndRestoresWithKeepGoing(t *testing.T) {
	t.Parallel()
	s, repo := newShell(t), t.TempDir()
	s.pg.Exec(t, s.db, failingView)
	key, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	withKey := func(args ...string) []string {
		return append(args, "--from", repo, "--identity", writeFile(t, key.String()))
	}

	r := s.try("backup", "--source", s.pg.URL(s.db), "--to", repo, "--recipient", key.Recipient().String(), "--ignore-object", "typo")
	require.Equal(t, 17, r.code, r.stderr)
	assert.Regexp(t, `(?s)Good, but incomplete.*- materialized view public.failing_view.*Warning \(UnusedPattern\)`, r.stdout)
	assert.Regexp(t, ` Incomplete `, s.run("list", "--from", repo))
	assert.NotContains(t, s.run("list", "--from", repo, "-o", "json"), "failing_view")
	assert.Contains(t, s.run(withKey("list")...), "failing_view")

	restore := withKey("restore", "--target", s.pg.URL(s.db+"_copy"), "-o", "json")
	r = s.try(restore...)
	assert.Equal(t, 1, r.code)
	assert.Regexp(t, `nothing was changed.*--keep-going`, r.stderr)
	r = s.try(append(restore, "--keep-going")...)
	require.Equal(t, 17, r.code, r.stderr)
	assert.Contains(t, decode[backup.Restored](t, r.stdout).Omissions[0].SQL, "failing_view")
	assert.Equal(t, [][]string{{"1201"}}, s.pg.Query(t, s.db+"_copy", `SELECT count(*) FROM orders`))

	assert.Contains(t, s.run(withKey("verify", "--ignore-object", "failing_*")...), "Verified")
}

func TestARestoreJobThatKeepsGoingSucceedsWithAWarning(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.pg.Exec(t, s.db, failingView)
	spec := s.spec()
	s.backUp(spec.Repository.URL)
	spec.Restore = job.Restore{Options: restorespec.Options{Key: "once", Databases: []restorespec.Rename{{Name: s.db, As: s.db + "_copy"}}}}
	assert.Contains(t, s.job(job.CommandRestore, spec).Failure.Message, "onError: Continue")

	spec.Restore.KeepGoing = true
	r := s.job(job.CommandRestore, spec)
	require.Nil(t, r.Failure)
	assert.Equal(t, fault.Incomplete, r.Warnings[0].Reason)
	assert.Contains(t, r.Warnings[0].Message, "failing_view")
}

func TestDamageNamesTheFlagsThatRestoreTheRest(t *testing.T) {
	t.Parallel()
	s, repo := newShell(t), t.TempDir()
	id := s.backUp(repo)
	require.NoError(t, os.Remove(filepath.Join(repo, id, "1-000001.copy.zst")))
	restore := []string{"restore", "--from", repo, "--target", s.pg.URL(s.db + "_copy"), "--keep-going"}

	r := s.try(restore...)
	assert.Equal(t, 5, r.code)
	assert.Contains(t, r.stderr, "--keep-going --backup "+id)
	r = s.try(append(restore, "--backup", id)...)
	assert.Equal(t, 17, r.code)
	assert.Contains(t, r.stderr, "rows are missing from table public.orders")
}

func TestARunsWarningsAreInItsJSON(t *testing.T) {
	t.Parallel()
	s, repo := newShell(t), t.TempDir()
	s.backUp(repo)
	taken := decode[struct {
		Warnings []fault.Problem `json:"warnings"`
	}](t, s.run("backup", "--source", s.pg.URL(s.db), "--to", repo, "--verify", "checksum", "--exclude-table-data", "orders", "-o", "json"))
	require.Len(t, taken.Warnings, 1, "rows that were excluded on request are none")
	assert.Equal(t, fault.Shrunk, taken.Warnings[0].Reason)
}
