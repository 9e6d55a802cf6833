package backup_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/src/internal/output"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/restorespec"
)

// omitting is an engine whose restores say that they left out what a test wants.
// It rejects a target whose name says so.
type omitting struct {
	engine.Engine
	omissions *[]engine.Omission
}

type omittingServer struct {
	engine.Server
	omissions *[]engine.Omission
}

type omittingRestore struct {
	engine.Restore
	omissions *[]engine.Omission
}

func (o omitting) Connect(ctx context.Context, at endpoint.Endpoint) (engine.Server, error) {
	server, err := o.Engine.Connect(ctx, at)
	return omittingServer{server, o.omissions}, err
}

func (o omittingServer) PrepareRestore(ctx context.Context, db engine.Database, from engine.Source, opts engine.RestoreOptions) (engine.Restore, error) {
	if strings.HasPrefix(opts.Target, "rejected") {
		return nil, engine.ErrRejected
	}
	restore, err := o.Server.PrepareRestore(ctx, db, from, opts)
	return omittingRestore{restore, o.omissions}, err
}

func (o omittingRestore) Omissions() []engine.Omission { return *o.omissions }

func reasonsOf(warnings []fault.Problem) (reasons []fault.Reason) {
	for _, w := range warnings {
		reasons = append(reasons, w.Reason)
	}
	return reasons
}

func TestWhatTheScratchServerLeavesOutDecidesTheVerdict(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop)
	f.keepScratch()
	var omissions []engine.Omission
	f.Engines = backup.Engines{endpoint.Postgres: omitting{f.Engines[endpoint.Postgres], &omissions}}
	key, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	f.opts.Recipients, err = repository.ParseRecipients(key.Recipient().String())
	require.NoError(t, err)
	f.opts.Verification.Mode, f.opts.Policy.Count = backup.ByRestore, 1

	omission := func(class engine.OmissionClass, kind, name string) engine.Omission {
		return engine.Omission{Database: f.db, Class: class, Kind: kind, Name: "public.secret_" + name}
	}
	view, lacking := omission(engine.Rejected, "view", "view"), omission(engine.ScratchLacks, "extension", "audit")
	one, other := omission(engine.RowsUntested, "table", "a"), omission(engine.RowsUntested, "table", "b")
	for _, c := range []struct {
		omissions []engine.Omission
		ignore    []string
		state     report.State
		verdict   string
		words     string
		warnings  []fault.Reason
	}{
		{[]engine.Omission{lacking}, nil, report.Verified, "restore RowsMatch", "all 520 rows", []fault.Reason{fault.ScratchDiffers}},
		{[]engine.Omission{view}, []string{"typo"}, report.Incomplete, "restore Incomplete", view.Name, []fault.Reason{fault.UnusedPattern}},
		{[]engine.Omission{view}, []string{"*_view"}, report.Verified, "restore RowsMatch", "ignored 1 object", nil},
		{[]engine.Omission{one}, nil, report.Checksummed, "restore MissingExtension", one.Name + "; set pod.image", nil},
		{[]engine.Omission{one, other}, nil, report.Checksummed, "checksum MissingExtension", other.Name, nil},
		{[]engine.Omission{one, view}, nil, report.Incomplete, "restore Incomplete", one.Name, nil},
	} {
		omissions, f.opts.Verification.IgnoreObjects = c.omissions, c.ignore
		outcome, err := f.run()
		require.NoError(t, err)
		assert.Contains(t, outcome.Verdict.Message, c.words)
		assert.Equal(t, c.warnings, reasonsOf(outcome.Warnings))

		b := f.catalog()[0]
		assert.Equal(t, c.state, output.StateOf(b))
		assert.Equal(t, c.verdict, string(b.Verdict.Method)+" "+string(b.Verdict.Reason))
		stored, err := f.Repository.Omissions(t.Context(), b, repository.Identities{key})
		require.NoError(t, err)
		assert.Equal(t, c.omissions, stored)
		for path, content := range f.files() {
			assert.NotContains(t, content, "secret_", path)
			assert.True(t, filepath.Ext(path) == ".json" || filepath.Dir(path) == "cache" || strings.HasPrefix(content, "age-encryption.org"), path)
		}
	}
	assert.Len(t, f.ids(), 2, "an incomplete run prunes, but not the newest complete backup")
	assert.Len(t, f.folders(), 2)
}

func TestABackupThatAnOlderReleaseCouldNotRestoreIsKeptAndVerifiedAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop)
	f.keepScratch()
	f.opts.Policy.Count = 2
	id := f.backUp()
	verdict := `{"id": "` + id + `", "method": "restore", "result": "failed", "reason": "RestoreFailed"}`
	require.NoError(t, os.WriteFile(filepath.Join(f.dir, id, "verdict.json"), []byte(verdict), 0o600))
	f.backUp()

	assert.Equal(t, f.contents(f.db), f.contents(f.restoreCopy(backup.Choice{ID: id})))
	require.NoError(t, f.verify(id, backup.ByRestore))
	assert.True(t, f.catalog()[1].Verified())
}

func TestAcceptingLossBringsBackAllThatIsSound(t *testing.T) {
	t.Parallel()
	onEachEngine(t, func(t *testing.T, e dialect) {
		f := e.newShop(t)
		schemaless := f.server.CreateDatabase(t)
		f.server.Exec(t, schemaless, e.loneTable)
		f.opts.Databases = []string{f.db, schemaless}
		id := f.backUp()
		chunks := f.chunks(id, "orders")
		require.NoError(t, os.Remove(chunks[0]))
		require.NoError(t, os.Truncate(chunks[1], 100))
		schemas, err := filepath.Glob(filepath.Join(f.dir, id, "2-schema.*"))
		require.NoError(t, err)
		require.NoError(t, os.Remove(schemas[0]))

		target := uniqueName("copy")
		opts := backup.RestoreOptions{Choice: backup.Choice{ID: id}, Options: options{KeepGoing: true, Databases: []restorespec.Rename{{Name: schemaless, As: target + "_2"}, {Name: f.db, As: target}}}}
		_, err = f.restoreTo(f.server.URL(f.db), opts)
		requireFault(t, err, fault.Damaged, "nothing was changed")
		require.Empty(t, f.databases(target))

		opts.AcceptLoss = true
		restored, err := f.restoreTo(f.server.URL(f.db), opts)
		require.NoError(t, err)
		assert.Equal(t, "20", f.value(target, `SELECT count(*) FROM customers`))
		lost := map[string]string{}
		for _, o := range restored.Omissions {
			if o.Class == engine.RowsLost {
				lost[o.Database] += o.Name + ": " + o.Cause
			}
		}
		assert.Regexp(t, "^"+e.orders+": .*"+filepath.Base(chunks[0])+" is missing.*"+filepath.Base(chunks[1]), lost[f.db])
		assert.True(t, slices.ContainsFunc(restored.Omissions, func(o engine.Omission) bool { return o.Database == schemaless }))
		assert.Contains(t, reasonsOf(restored.Warnings), fault.Damaged)
	})
}

func TestADatabaseThatCannotBeRestoredKeepsNoOtherBack(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop)
	other := f.pg.CreateDatabase(t)
	f.opts.Databases = []string{f.db, other}
	f.Engines = backup.Engines{endpoint.Postgres: omitting{f.Engines[endpoint.Postgres], new([]engine.Omission)}}
	target := uniqueName("copy")
	opts := backup.RestoreOptions{Choice: backup.Choice{ID: f.backUp()}, Options: options{KeepGoing: true, AcceptLoss: true, Key: target, Databases: []restorespec.Rename{{Name: other, As: "rejected"}}}}
	_, err := f.restoreTo(f.pg.URL(f.db), opts)
	require.ErrorIs(t, err, engine.ErrRejected, "with nothing restored, the restore has failed")

	opts.Databases = slices.Insert(opts.Databases, 0, restorespec.Rename{Name: f.db, As: target})
	restored, err := f.restoreTo(f.pg.URL(f.db), opts)
	require.NoError(t, err)
	assert.Equal(t, "500", f.value(target, `SELECT count(*) FROM orders`))
	require.Len(t, restored.Omissions, 1)
	assert.Equal(t, "database "+other, restored.Omissions[0].String())

	restored, err = f.restoreTo(f.pg.URL(f.db), opts)
	require.NoError(t, err)
	assert.True(t, restored.Already)
}

func TestChecksumsDoNotClearAnObjectThatCannotBeDecoded(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop)
	id := f.backUp()
	f.forge(filepath.Join(f.dir, id, "contents.json.zst"), `"databases":`, `"databases"`)
	requireFault(t, f.verify(id, backup.ByRestore), fault.Damaged, "is malformed")
	require.NoError(t, f.verify(id, backup.ByChecksum))
	assert.False(t, f.catalog()[0].Good())
}

func TestABackupThatIsPrunedDuringItsRestoreIsGone(t *testing.T) {
	t.Parallel()
	onEachEngine(t, func(t *testing.T, e dialect) {
		f := e.newShop(t)
		old := f.backUp()
		f.backUp()
		pruner := f.Service
		f.Work.Meter = onStage{prefix: e.loading, do: func() {
			_, err := pruner.Prune(t.Context(), repository.Policy{Count: 1}, false)
			assert.NoError(t, err)
		}}
		target := uniqueName("copy")
		_, err := f.restoreTo(f.server.URL(target), backup.RestoreOptions{Choice: backup.Choice{ID: old}, Options: options{KeepGoing: true, AcceptLoss: true}})
		requireFault(t, err, fault.NoBackup, old+" is gone")
		assert.Empty(t, f.databases(target))
	})
}

func TestARunThatFindsTheLockTakenSaysByWhom(t *testing.T) {
	t.Parallel()
	onEachEngine(t, func(t *testing.T, e dialect) {
		f := e.newFixture(t, e.loneTable)
		server, err := f.Engines[f.opts.Source.Engine].Connect(t.Context(), f.opts.Source)
		require.NoError(t, err)
		lock, err := server.Lock(t.Context(), f.opts.LockName, f.Work)
		require.NoError(t, err)
		defer lock.Release()
		_, err = f.run()
		requireFault(t, err, fault.Locked, "session ", f.opts.Source.User)
	})
}
