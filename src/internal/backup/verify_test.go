package backup_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/backup/scratch"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

func (f *fixture) verify(id string, mode backup.Mode) error {
	how := f.opts.Verification
	how.Mode = mode
	_, err := f.Verify(f.t.Context(), id, nil, how)
	return err
}

// requireRestoreChangesNothing asserts that replacing the source fails, and leaves the server as it was.
func (f *fixture) requireRestoreChangesNothing(id string, reason fault.Reason, words ...string) {
	f.t.Helper()
	f.exec(`INSERT INTO customers (name) VALUES ('newer than the backup')`)
	before := f.contents(f.db)
	for _, tables := range [][]string{nil, {"orders"}} {
		_, err := f.restoreBack(backup.RestoreOptions{Choice: backup.Choice{ID: id}, Options: options{Replace: true, Tables: tables}})
		requireFault(f.t, err, reason, words...)
		assert.Equal(f.t, before, f.contents(f.db))
	}
	assert.Equal(f.t, []string{f.db}, f.databases(f.db))
}

func TestOneAlteredRowIsFoundOut(t *testing.T) {
	t.Parallel()
	onEachEngine(t, func(t *testing.T, e dialect) {
		f := e.newShop(t)
		f.exec(`UPDATE orders SET note = 'pay 100' WHERE id = 500`)
		f.opts.ChunkBytes = 0
		id := f.backUpAndVerify()
		f.forge(f.chunks(id, "orders")[0], "pay 100", "pay 900")

		require.NoError(t, f.verify(id, backup.ByChecksum), "no checksum of an object tells")
		assert.True(t, f.catalog()[0].Verified(), "and checksums do not undo a restore's verdict")

		requireFault(t, f.verify(id, backup.ByRestore), fault.Mismatch, "table "+e.orders+" has the source's 500 rows in number, but not in content")
		require.NoError(t, f.verify(id, backup.ByChecksum))
		assert.False(t, f.catalog()[0].Good(), "nor do they undo a mismatch")

		f.requireRestoreChangesNothing(id, fault.Mismatch, e.orders)
		requireFault(t, f.Export(t.Context(), backup.ExportOptions{Choice: backup.Choice{ID: id}}, &logBuffer{}), fault.Mismatch, e.orders)
	})
}

func TestADamagedObjectIsNamedAndChangesNoTarget(t *testing.T) {
	t.Parallel()
	flip := func(t *testing.T, path string) {
		data := readFile(t, path)
		data[len(data)/2] ^= 1
		require.NoError(t, os.WriteFile(path, data, 0o600))
	}
	for name, damage := range map[string]func(t *testing.T, chunks []string) (named string){
		"a flipped bit": func(t *testing.T, c []string) string { flip(t, c[0]); return c[0] },
		"cut short":     func(t *testing.T, c []string) string { require.NoError(t, os.Truncate(c[1], 100)); return c[1] },
		"missing":       func(t *testing.T, c []string) string { require.NoError(t, os.Remove(c[1])); return c[1] },
		"swapped": func(t *testing.T, c []string) string {
			require.NoError(t, os.WriteFile(c[0], readFile(t, c[1]), 0o600))
			return c[0]
		},
		"the schema": func(t *testing.T, c []string) string {
			paths, err := filepath.Glob(filepath.Join(filepath.Dir(c[0]), "1-schema.*"))
			require.NoError(t, err)
			flip(t, paths[0])
			return paths[0]
		},
		"the contents": func(t *testing.T, c []string) string {
			path := filepath.Join(filepath.Dir(c[0]), "contents.json.zst")
			flip(t, path)
			return path
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			onEachEngine(t, func(t *testing.T, e dialect) {
				f := e.newShop(t)
				f.keepScratch()
				id := f.backUp()
				whole := f.files()
				object := id + "/" + filepath.Base(damage(t, f.chunks(id, "orders")))

				requireFault(t, f.verify(id, backup.ByChecksum), fault.Damaged, object)
				requireFault(t, f.verify(id, backup.ByRestore), fault.Damaged, object)
				assert.False(t, f.catalog()[0].Good())
				f.requireRestoreChangesNothing(id, fault.Damaged, object)

				require.NoError(t, os.WriteFile(filepath.Join(f.dir, object), []byte(whole[object]), 0o600))
				require.NoError(t, f.verify(id, backup.ByChecksum))
				assert.True(t, f.catalog()[0].Good(), "once repaired, it is good again")
			})
		})
	}
}

func TestABackupThatDoesNotRestoreFailsItsRunAndPrunesNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop)
	good := f.backUp()
	f.keepScratch()
	f.opts.Verification.Mode, f.opts.Policy.Count = backup.Auto, 1
	f.Work.Meter = onStage{prefix: "start a scratch server", do: func() {
		assert.NoError(t, os.Truncate(f.chunks(f.ids()[0], "orders")[0], 100))
	}}
	outcome, err := f.run()
	requireFault(t, err, fault.Damaged, "has 100 of its")

	assert.Equal(t, []string{outcome.Manifest.ID, good}, f.ids())
	assert.Equal(t, fault.Damaged, (*outcome.Catalog)[0].Verdict.Reason)
	restored, err := f.restoreTo(f.pg.URL(uniqueName("copy")), backup.RestoreOptions{})
	require.NoError(t, err)
	assert.Equal(t, good, restored.BackupID)
}

func TestABackupThatCannotBeTriedStaysGoodAndSaysWhy(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		arrange func(*fixture)
		reason  fault.Reason
		words   string
	}{
		"a disk that fills even in parts": {
			func(f *fixture) {
				f.exec(`CREATE FUNCTION fits() RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN
					IF current_database() LIKE 'holdfast%' THEN RAISE disk_full; END IF; RETURN true; END $$;
					ALTER TABLE orders ADD CHECK (public.fits())`)
				f.opts.Verification.RoomRemedy = "add room"
			},
			fault.TooLarge, "add room",
		},
		"only client programs": {
			func(f *fixture) {
				dir := f.t.TempDir()
				for _, name := range []string{"pg_dump", "pg_restore"} {
					require.NoError(f.t, os.Symlink(filepath.Join(f.pg.Bin, name), filepath.Join(dir, name)))
				}
				f.useTools(dir)
			},
			fault.ChecksumOnly, "initdb is not on PATH",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, smallShop)
			f.opts.Verification.Mode = backup.Auto
			c.arrange(f)
			f.backUp()
			b := f.catalog()[0]
			assert.True(t, b.Good())
			assert.Equal(t, repository.ByChecksum, b.Verdict.Method)
			assert.Equal(t, c.reason, b.Verdict.Reason)
			assert.Contains(t, b.Verdict.Message, c.words)
		})
	}
}

// watchedScratch lets a test reach the scratch server.
type watchedScratch struct {
	backup.ScratchStarter
	server engine.Scratch
}

func (w *watchedScratch) Start(ctx context.Context, engineName, flavor, major string) (_ engine.Scratch, err error) {
	w.server, err = w.ScratchStarter.Start(ctx, engineName, flavor, major)
	return w.server, err
}

func TestAScratchServerThatDiesGivesNoVerdict(t *testing.T) {
	t.Parallel()
	onEachEngine(t, func(t *testing.T, e dialect) {
		f := e.newShop(t)
		watched := &watchedScratch{ScratchStarter: scratch.Local{Engines: f.Engines}}
		f.opts.Verification.Mode, f.opts.Verification.Scratch = backup.Auto, watched
		f.Work.Meter = onStage{prefix: e.loading, do: func() { watched.server.Stop() }}
		_, err := f.run()
		require.ErrorContains(t, err, "could not be verified")
		assert.Nil(t, f.catalog()[0].Verdict)
		assert.NoDirExists(t, watched.server.Endpoint().Hosts[0].Name)
	})
}

func TestLocalesThatTheServerLacksFallBackAndSaySo(t *testing.T) {
	t.Parallel()
	pg := testenv.SharedPostgres(t, usualMajor)
	f := fixtureOn(t, pg, pg.CreateDatabase(t), smallShop)
	id := f.backUp()
	collate := f.value(f.db, `SELECT datcollate FROM pg_database WHERE datname = current_database()`)
	f.forge(filepath.Join(f.dir, id, "contents.json.zst"), `"collate":"`+collate+`"`, `"collate":"tlh_QO.UTF-8"`)
	assert.Equal(t, f.contents(f.db), f.contents(f.restoreCopy(backup.Choice{})))
	assert.Contains(t, f.log.String(), "the server lacks the source's locale")

	f.exec(`CREATE COLLATION pg_catalog."tlh_QO" FROM "C"; ALTER TABLE customers ALTER name TYPE text COLLATE "tlh_QO"`)
	f.backUpAndVerify()
	assert.Contains(t, f.log.String(), "the scratch server lacks a collation")
}

func TestAScratchRestoreReachesNoOtherServer(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop)
	f.exec(`CREATE EXTENSION file_fdw; CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
		CREATE FOREIGN TABLE far (line text) SERVER files OPTIONS (program 'echo here');
		CREATE MATERIALIZED VIEW near AS TABLE far;
		ALTER FOREIGN TABLE far OPTIONS (SET program 'false')`)
	f.backUpAndVerify()
	assert.True(t, f.catalog()[0].Verified())
}
