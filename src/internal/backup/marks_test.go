package backup_test

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/restorespec"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

// dropEverywhere drops the databases whose names begin with that of the fixture's, and with them every mark.
func (f *fixture) dropEverywhere() {
	f.t.Helper()
	for _, name := range f.databases(f.db) {
		if f.my != nil {
			f.server.Exec(f.t, "mysql", "DROP DATABASE "+name)
		} else {
			f.server.Exec(f.t, "postgres", "DROP DATABASE "+name+" WITH (FORCE)")
		}
	}
}

// startAnew leaves the empty database of a new server, and returns the options of its bootstrap.
func (f *fixture) startAnew() backup.RestoreOptions {
	f.t.Helper()
	f.dropEverywhere()
	opts := options{Key: uniqueName("shop/bootstrap")}
	if f.my != nil {
		f.server.Exec(f.t, "mysql", "CREATE DATABASE "+f.db)
		opts.NewOwner = f.createUser("DO 0")
	} else {
		f.server.Exec(f.t, "postgres", "CREATE DATABASE "+f.db)
	}
	return backup.RestoreOptions{Options: opts}
}

func (f *fixture) mustRestore(opts backup.RestoreOptions) backup.Restored {
	f.t.Helper()
	restored, err := f.restoreBack(opts)
	require.NoError(f.t, err)
	return restored
}

func replacing(id string, tables ...string) backup.RestoreOptions {
	return backup.RestoreOptions{
		Choice:  backup.Choice{ID: id},
		Options: options{Replace: true, Tables: tables, Key: uniqueName("shop/rollback"), SessionWait: time.Minute},
	}
}

func TestAFinishedRestoreStaysDoneAfterEachRebuildFromALaterBackup(t *testing.T) {
	t.Parallel()
	onEachEngine(t, func(t *testing.T, e dialect) {
		f := e.newShop(t)
		first := f.backUp()
		finished := []backup.RestoreOptions{replacing(first), replacing(first, "orders")}
		for _, opts := range finished {
			f.mustRestore(opts)
		}
		for _, sessionIsOpen := range []bool{false, true} {
			f.exec(`INSERT INTO orders (customer, note) VALUES (1, 'since the restore')`)
			want := f.server.Query(t, f.db, `SELECT * FROM orders ORDER BY id`)
			later := f.backUp()
			bootstrap := f.startAnew()
			if bootstrap.ID = later; sessionIsOpen {
				require.NoError(t, f.session()("SELECT 1"))
			}
			f.mustRestore(bootstrap)

			for _, opts := range finished {
				restored := f.mustRestore(opts)
				assert.Equal(t, backup.Restored{Server: restored.Server, BackupID: first, Already: true}, restored)
			}
			assert.Equal(t, want, f.server.Query(t, f.db, `SELECT * FROM orders ORDER BY id`))
		}

		planned, _, err := f.PlanRestore(t.Context(), withTarget(f, replacing(first)))
		require.NoError(t, err)
		assert.False(t, planned.Already, "a restore that was never done is still to do")
		assert.Empty(t, planned.MarksLost)
	})
}

func withTarget(f *fixture, opts backup.RestoreOptions) backup.RestoreOptions {
	opts.Target = parse(f.t, f.server.URL(f.db))
	return opts
}

func TestEachDatabaseOfARestoreTellsThatItIsDone(t *testing.T) {
	t.Parallel()
	onEachEngine(t, func(t *testing.T, e dialect) {
		f := e.newShop(t)
		last := f.db + "_last"
		f.exec("CREATE DATABASE " + last)
		f.opts.Databases = []string{f.db, last}
		rollback := replacing(f.backUp())
		f.mustRestore(rollback)
		f.opts.Databases = nil
		later := f.backUp()

		bootstrap := f.startAnew()
		bootstrap.ID = later
		f.mustRestore(bootstrap)
		assert.True(t, f.mustRestore(rollback).Already)
		assert.Equal(t, []string{f.db}, f.databases(f.db))
	})
}

func TestARestoresOwnMarkInItsBackupDoesNotEndItEarly(t *testing.T) {
	t.Parallel()
	onEachEngine(t, func(t *testing.T, e dialect) {
		f := e.newShop(t)
		last := f.db + "_last"
		f.exec("CREATE DATABASE " + last)
		f.opts.Databases = []string{f.db, last}
		f.backUp()
		newest := replacing("")
		f.mustRestore(newest)
		f.backUp()
		f.startAnew()

		// The last database is filled while the restore loads, which stops it between the two.
		newest.Replace, newest.Databases = false, []restorespec.Rename{{Name: f.db}, {Name: last}}
		quiet := f.Work.Meter
		f.Work.Meter = onStage{prefix: e.loading, do: sync.OnceFunc(func() {
			f.exec("CREATE DATABASE " + last)
			f.server.Exec(t, last, "CREATE TABLE meanwhile (n int)")
		})}
		_, err := f.restoreBack(newest)
		requireFault(t, err, fault.TargetExists)
		f.Work.Meter, newest.Replace = quiet, true

		restored := f.mustRestore(newest)
		require.Len(t, restored.Databases, 1)
		assert.Equal(t, last, restored.Databases[0].Database)
	})
}

func TestMySQLABootstrapFromABackupWithoutMarksSaysSoFromThenOn(t *testing.T) {
	t.Parallel()
	f := newMySQLFixture(t, "")
	require.NoError(t, os.CopyFS(f.dir, os.DirFS(filepath.Join(testenv.FrozenDir(t), "0.1.0", "repositories", "mysql"))))
	frozen := f.ids()[0]
	marksLost := func() string {
		planned, _, err := f.PlanRestore(t.Context(), withTarget(f, replacing(frozen)))
		require.NoError(t, err)
		return planned.MarksLost
	}
	f.mustRestore(f.startAnew())
	assert.Equal(t, frozen, marksLost())

	later := f.backUp()
	bootstrap := f.startAnew()
	bootstrap.ID = later
	f.mustRestore(bootstrap)
	assert.Equal(t, frozen, marksLost())

	rows := `SELECT count(*) FROM _holdfast_restores`
	before := f.value(f.db, rows)
	f.mustRestore(backup.RestoreOptions{Choice: backup.Choice{ID: later}, Options: options{Replace: true, SessionWait: time.Minute}})
	assert.Equal(t, before, f.value(f.db, rows), "no mark is added twice")
}

func TestDroppingAReplacedDatabaseDoesNotStopARebuild(t *testing.T) {
	t.Parallel()
	onEachEngine(t, func(t *testing.T, e dialect) {
		f := e.newShop(t)
		displaced := f.mustRestore(replacing(f.backUp())).Databases[0].Displaced[0]
		f.opts.Databases = []string{f.db, displaced}
		withCopy := f.backUp()
		f.exec("DROP DATABASE " + displaced)
		f.opts.Databases = nil
		outcome, err := f.run()
		require.NoError(t, err)
		assert.Empty(t, backup.CatalogWarnings(*outcome.Catalog))
		want := rowsOf(f.contents(f.db), "orders", "public.orders")
		require.NotEmpty(t, want)

		assert.Equal(t, outcome.Manifest.ID, f.mustRestore(f.startAnew()).BackupID)
		assert.Equal(t, want, rowsOf(f.contents(f.db), "orders", "public.orders"))

		// Release 0.1.0 took the drop for a loss.
		hold := fmt.Sprintf(`{"shrunk": %q, "database": %q, "before": 520, "after": 0}`, outcome.Manifest.ID, displaced)
		require.NoError(t, os.WriteFile(filepath.Join(f.dir, withCopy, "hold.json"), []byte(hold), 0o600))
		assert.Equal(t, outcome.Manifest.ID, f.mustRestore(f.startAnew()).BackupID)
	})
}
