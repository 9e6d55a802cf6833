package backup_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

func (f *fixture) requireWarning(reason fault.Reason, words string) {
	f.t.Helper()
	outcome, err := f.run()
	require.NoError(f.t, err)
	require.Len(f.t, outcome.Warnings, 1)
	assert.Equal(f.t, reason, outcome.Warnings[0].Reason)
	assert.Contains(f.t, outcome.Warnings[0].Message, words)
}

func TestTheBackupBeforeAShrinkIsHeldUntilUnpinned(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop)
	f.opts.Policy.Count = 1
	f.backUp()
	f.exec(`DELETE FROM orders WHERE id > 240`)
	full := f.backUp()
	require.Equal(t, []string{full}, f.ids(), "exactly half is no shrink")

	f.exec(`DELETE FROM orders WHERE id > 109`)
	for range 2 {
		f.requireWarning(fault.Shrunk, "shrank from 260 to 129 rows")
		assert.Contains(t, f.ids(), full)
	}
	_, err := f.restoreTo(f.pg.URL(uniqueName("copy")), backup.RestoreOptions{})
	requireFault(t, err, fault.Ambiguous, full+" from before", f.ids()[0]+", the newest")
	assert.Equal(t, "240", f.value(f.restoreCopy(backup.Choice{ID: full}), `SELECT count(*) FROM orders`))

	require.NoError(t, f.Repository.Unpin(t.Context(), full))
	require.NoError(t, f.verify(f.ids()[0], backup.ByChecksum), "verifying again does not hold again")
	assert.Equal(t, "109", f.value(f.restoreCopy(backup.Choice{}), `SELECT count(*) FROM orders`))
	assert.Equal(t, []string{f.backUp()}, f.ids())
}

func TestABackupPinnedWhilePruningStaysAndIsReportedAsKept(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop)
	old, newest := f.backUp(), f.backUp()
	decisions := repository.Retain(f.catalog(), repository.Policy{Count: 1}, newest)
	require.False(t, decisions[1].Keep)
	require.NoError(t, f.Repository.Pin(t.Context(), old))

	require.NoError(t, f.Repository.Prune(t.Context(), decisions))

	assert.Equal(t, []string{newest, old}, f.ids())
	assert.True(t, decisions[1].Keep)
}

func TestAnEmptySuccessorDoesNotPruneItsPredecessor(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop)
	lost := f.backUp()
	f.age(lost, 30*24*time.Hour)

	rebuilt := testenv.SharedPostgres(t, 15)
	f.opts.Source, f.opts.Policy.Count = parse(t, rebuilt.URL(rebuilt.CreateDatabase(t))), 1
	f.requireWarning(fault.Shrunk, "from 520 to 0 rows")
	assert.Contains(t, f.ids(), lost)
}

func TestTwoServersInOneRepositoryLeaveEachOtherAlone(t *testing.T) {
	t.Parallel()
	a := newFixture(t, smallShop)
	other := testenv.SharedPostgres(t, 15)
	other.Exec(t, "postgres", "CREATE DATABASE "+a.db+"_twin")
	a.pg.Exec(t, "postgres", "ALTER DATABASE "+a.db+" RENAME TO "+a.db+"_twin")
	a = fixtureOn(t, a.pg, a.db+"_twin", "")
	b := fixtureOn(t, other, a.db, smallShop)
	b.dir, b.Repository = a.dir, a.Repository
	a.opts.Policy.Count, b.opts.Policy.Count = 1, 1

	a.backUp()
	b.backUp()
	for _, f := range []*fixture{a, b, b, a} {
		f.requireWarning(fault.SharedRepository, "more than one server is writing")
		catalog := f.catalog()
		require.Len(t, catalog, 2)
		assert.NotEqual(t, catalog[0].Source.Identity, catalog[1].Source.Identity)
	}
	_, err := a.restoreTo(a.pg.URL(uniqueName("copy")), backup.RestoreOptions{})
	requireFault(t, err, fault.Ambiguous, "name the backup")

	left, err := a.Repository.Purge(t.Context(), "a third server")
	require.NoError(t, err)
	require.Len(t, left, 2)
	_, err = a.Repository.Purge(t.Context(), left[0].Source.Identity)
	require.NoError(t, err)
	assert.Equal(t, []string{left[1].ID}, a.ids(), "a purge spares the other server")

	a.age(a.ids()[0], 4*24*time.Hour)
	outcome, err := a.run()
	require.NoError(t, err)
	assert.Empty(t, outcome.Warnings)
	require.Len(t, a.ids(), 2, "the two have taken turns")

	retired := a.catalog()[1].Source.Identity
	decisions, err := a.Prune(t.Context(), a.opts.Policy, true, retired)
	require.NoError(t, err)
	assert.False(t, decisions[1].Keep)
	a.opts.Adopt = []string{"typo"}
	a.requireWarning(fault.NotAdopted, retired)
	require.Len(t, a.ids(), 2, "a dry run adopts nothing")

	a.opts.Adopt, a.opts.Policy.Count = []string{retired}, 5
	a.backUp()
	a.opts.Adopt, a.opts.Policy.Count = nil, 1
	assert.Equal(t, []string{a.backUp()}, a.ids(), "an adoption lasts")

	a.opts.Adopt = []string{retired}
	b.backUp()
	a.backUp()
	assert.Len(t, a.ids(), 2, "a setting that was left behind takes nothing of a server that writes again")
}

func TestABackupThatHasLostItsManifestIsReportedAndNotSwept(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop)
	f.opts.Policy.Count = 1
	id := f.backUp()
	path := filepath.Join(f.dir, id, "manifest.json")
	manifest := readFile(t, path)
	require.NoError(t, os.Remove(path))

	f.requireWarning(fault.UnreadableBackup, id+" cannot be read: its manifest.json is missing")
	require.NoError(t, f.Repository.Sweep(t.Context(), "", time.Now().AddDate(1, 0, 0)))

	require.NoError(t, os.WriteFile(path, append([]byte("\ufeff"), manifest...), 0o600))
	assert.Equal(t, f.contents(f.db), f.contents(f.restoreCopy(backup.Choice{ID: id})))
}

func TestDroppingWhatARestoreSetAsideIsNoShrink(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop)
	f.backUp()
	var displaced []string
	for range 2 {
		restored, err := f.restoreBack(backup.RestoreOptions{Options: options{Replace: true, Tables: []string{"orders"}}})
		require.NoError(t, err)
		displaced = append(displaced, restored.Databases[0].Displaced...)
	}
	f.backUp()
	require.EqualValues(t, 1520, f.catalog()[0].Rows, "the copies are backed up")
	f.exec(`DROP SCHEMA ` + strings.Join(displaced, ", ") + ` CASCADE`)
	f.opts.Policy.Count = 1
	assert.Equal(t, []string{f.backUp()}, f.ids())
}

func TestBackupsThatFailForYearsLeaveTheLastGoodOnes(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop)
	older, newer := f.backUp(), f.backUp()
	f.age(older, 1001*24*time.Hour)
	f.age(newer, 1000*24*time.Hour)
	f.opts.Policy = repository.Policy{Count: 1, Daily: 2, Within: time.Hour}
	f.opts.Source.Password = "expired"
	_, err := f.run()
	require.Error(t, err)
	_, err = f.Prune(t.Context(), f.opts.Policy, false)
	require.NoError(t, err)
	assert.Equal(t, []string{newer, older}, f.ids())
}

func TestWhatIsNotRecognisedIsNeverRemoved(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop)
	annotated, future := f.backUp(), f.backUp()
	server := f.catalog()[0].Source.Identity
	f.editManifest(future, func(m *repository.Manifest) { m.Format = repository.Format + 1 })
	foreign := []string{"README", "notes/todo", annotated + "/why.txt", "20200101T000000Z-000000/1-000001.copy.zst"}
	for _, path := range foreign {
		require.NoError(t, os.MkdirAll(filepath.Join(f.dir, filepath.Dir(path)), 0o750))
		require.NoError(t, os.WriteFile(filepath.Join(f.dir, path), []byte("mine"), 0o600))
	}
	_, err := f.restoreTo(f.pg.URL(uniqueName("copy")), backup.RestoreOptions{})
	requireFault(t, err, fault.Unsupported, future, "upgrade Holdfast")

	f.opts.Policy.Count = 1
	f.requireWarning(fault.UnreadableBackup, future)
	assert.Contains(t, f.ids(), future)
	assert.NotContains(t, f.ids(), annotated)
	assert.Len(t, f.ids(), 2)
	for _, path := range foreign {
		assert.Equal(t, "mine", f.files()[path])
	}

	left, err := f.Repository.Purge(t.Context(), server)
	require.NoError(t, err)
	assert.Len(t, left, 1)
	assert.Equal(t, []string{future}, f.ids())
	assert.Equal(t, "mine", f.files()[annotated+"/why.txt"])
}

func TestAnotherRunIsSweptOnlyOnceItHasExpired(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop)
	ctx, cancel := context.WithTimeout(t.Context(), 6*time.Hour)
	defer cancel()
	other, err := f.Repository.Begin(ctx, "another server's lock", repository.Recipients{})
	require.NoError(t, err)

	f.backUp()
	require.NoError(t, f.Repository.Sweep(t.Context(), "", time.Now().Add(6*time.Hour)))
	assert.DirExists(t, filepath.Join(f.dir, other.ID))
	require.NoError(t, f.Repository.Sweep(t.Context(), "", time.Now().Add(8*time.Hour)))
	assert.NoDirExists(t, filepath.Join(f.dir, other.ID))

	unstarted := filepath.Join(f.dir, "20200101T000000Z-000000")
	require.NoError(t, os.Mkdir(unstarted, 0o750))
	require.NoError(t, os.WriteFile(filepath.Join(unstarted, "started.json.ABC.partial"), nil, 0o600))
	require.NoError(t, f.Repository.Sweep(t.Context(), "", time.Now()))
	assert.NoDirExists(t, unstarted)
	assert.Len(t, f.ids(), 1)
}
