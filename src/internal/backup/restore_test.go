package backup_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/restorespec"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

// restoreBack restores into the source database itself.
func (f *fixture) restoreBack(opts backup.RestoreOptions) (backup.Restored, error) {
	return f.restoreTo(f.server.URL(f.db), opts)
}

func TestRestoreByIDOrTimeNeverWritesToTheStore(t *testing.T) {
	t.Parallel()
	onEachEngine(t, func(t *testing.T, e dialect) {
		f := e.newShop(t)
		first := f.backUp()
		between := time.Now()
		f.exec(`DELETE FROM orders WHERE id = 1`)
		f.backUp()
		stored := f.files()

		for rows, choices := range map[string][]backup.Choice{"499": {{}}, "500": {{ID: first}, {Before: between}}} {
			for _, choice := range choices {
				assert.Equal(t, rows, f.value(f.restoreCopy(choice), `SELECT count(*) FROM orders`))
			}
		}
		assert.Equal(t, stored, f.files())
	})
}

func TestReplaceGivesExactlyTheBackupAndKeepsWhatItDisplaces(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop)
	f.backUp()
	backedUp := f.contents(f.db)
	app := createRole(t, f.pg, "")
	f.exec(fmt.Sprintf(`ALTER TABLE orders ADD paid boolean; CREATE TABLE migrated (n int); COMMENT ON DATABASE %[1]s IS 'live';
		REVOKE ALL ON DATABASE %[1]s FROM PUBLIC; GRANT CONNECT ON DATABASE %[1]s TO %[2]s; ALTER DATABASE %[1]s CONNECTION LIMIT 40;
		ALTER ROLE %[2]s IN DATABASE %[1]s SET work_mem = '7MB'`, f.db, app))
	migrated := f.contents(f.db)
	const properties = `SELECT datconnlimit, shobj_description(d.oid, 'pg_database'), setconfig,
		(SELECT array_agg(a::text ORDER BY a::text) FROM unnest(datacl) a)
		FROM pg_database d JOIN pg_db_role_setting ON setdatabase = d.oid WHERE datname = current_database()`
	before := f.pg.Query(t, f.db, properties)

	_, err := f.restoreBack(backup.RestoreOptions{})
	requireFault(t, err, fault.TargetExists, "exists and is not empty")
	restored, err := f.restoreBack(backup.RestoreOptions{Options: options{Replace: true, SessionWait: time.Minute}})
	require.NoError(t, err)

	assert.Equal(t, backedUp, f.contents(f.db))
	assert.Equal(t, before, f.pg.Query(t, f.db, properties))
	require.Len(t, restored.Databases[0].Displaced, 1)
	kept := restored.Databases[0].Displaced[0]
	assert.Regexp(t, "^"+f.db+`_before_\d{8}_\d{6}$`, kept)
	assert.Equal(t, migrated, f.contents(kept))
	assert.Equal(t, "t", f.value(f.db, `SELECT count(*) > 0 FROM pg_stats WHERE tablename = 'orders'`))
}

func TestReplaceWaitsForSessionsAndNamesThemOrEndsThem(t *testing.T) {
	t.Parallel()
	for _, tables := range [][]string{nil, {"orders"}} {
		t.Run(fmt.Sprint("tables ", tables), func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, smallShop)
			f.backUp()
			want := f.contents(f.db)
			f.exec(`DELETE FROM orders WHERE id < 10`)
			client := f.session()
			require.NoError(t, client(`SET application_name = 'checkout'; BEGIN; TABLE orders`))

			opts := backup.RestoreOptions{Options: options{Replace: true, Tables: tables}}
			_, err := f.restoreBack(opts)
			requireFault(t, err, fault.TargetInUse, `postgres from 127.0.0.1`, `application "checkout"`)
			require.NoError(t, client(`SELECT 1`))
			assert.Equal(t, "491", f.value(f.db, `SELECT count(*) FROM orders`))

			// An application that reconnects at once must not keep the restore out.
			ctx, stop := context.WithCancel(t.Context())
			var clients sync.WaitGroup
			clients.Go(func() {
				for ctx.Err() == nil {
					if conn, err := pgconn.Connect(ctx, f.pg.URL(f.db)); err == nil {
						_ = conn.Exec(ctx, `SELECT pg_sleep(60) FROM orders`).Close()
						_ = conn.Close(ctx)
					}
				}
			})
			opts.Disconnect, opts.SessionWait = true, time.Minute
			_, err = f.restoreBack(opts)
			stop()
			clients.Wait()
			require.NoError(t, err)
			require.Error(t, client(`SELECT 1`))
			assert.Equal(t, want["rows of public.orders"], f.contents(f.db)["rows of public.orders"])
		})
	}
}

func TestReplaceGoesOnWhenTheLastSessionEnds(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop)
	f.backUp()
	client := f.pg.Connect(t, f.db)
	wait := background(func() error {
		_, err := f.restoreBack(backup.RestoreOptions{Options: options{Replace: true, SessionWait: time.Minute}})
		return err
	})
	f.awaitLog("waiting for sessions to end")
	require.NoError(t, client.Close(t.Context()))
	require.NoError(t, wait())
}

func TestNobodySeesHalfADatabaseAndWhatAppearsMeanwhileIsKept(t *testing.T) {
	t.Parallel()
	onEachEngine(t, func(t *testing.T, e dialect) {
		f := e.newShop(t)
		f.backUp()
		target := f.server.CreateDatabase(t)
		f.Work.Meter = onStage{prefix: e.loaded, do: func() {
			assert.Empty(t, f.contents(target)["relations"])
			f.server.Exec(t, target, `CREATE TABLE early_bird AS SELECT 1 AS n`)
		}}
		_, err := f.restoreTo(f.server.URL(target), backup.RestoreOptions{})
		requireFault(t, err, fault.TargetExists)
		assert.Len(t, f.contents(target)["relations"], 1)
	})
}

func TestARestoreThatFailsOrIsStoppedLeavesNoTrace(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop)
	owner := createRole(t, f.pg, "")
	f.exec(`ALTER TABLE orders OWNER TO ` + owner)
	id := f.backUp()
	target := testenv.StartPostgres(t, usualMajor)
	const state = `SELECT datname FROM pg_database UNION ALL SELECT rolname FROM pg_roles ORDER BY 1`
	before := target.Query(t, "postgres", state)

	ctx, stop := context.WithCancel(t.Context())
	stopped := f.Service
	stopped.Work.Meter = onStage{prefix: "build", do: stop}
	_, err := stopped.Restore(ctx, backup.RestoreOptions{Target: parse(t, target.URL("shop"))})
	requireFault(t, err, fault.Interrupted)
	assert.Equal(t, before, target.Query(t, "postgres", state))

	// The last statement but a few: an index on a column that does not exist.
	f.forge(filepath.Join(f.dir, id, "1-schema.dump.zst"), "btree (customer)", "btree (customex)")
	_, err = f.restoreTo(target.URL("shop"), backup.RestoreOptions{})
	require.ErrorContains(t, err, `column "customex" does not exist`)
	assert.Equal(t, before, target.Query(t, "postgres", state))
}

func TestNoDatabaseIsPutInPlaceUntilAllHaveLoaded(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop)
	second := fixtureOn(t, f.pg, f.pg.CreateDatabase(t), smallShop)
	f.opts.Databases = []string{f.db, second.db}
	id := f.backUp()
	renames := []restorespec.Rename{{Name: f.db, As: f.db + "_a"}, {Name: second.db, As: f.db + "_b"}}
	copies := func() string {
		return f.value("postgres", `SELECT count(*) FROM pg_database WHERE starts_with(datname, '`+f.db+`_')`)
	}

	chunk := filepath.Join(f.dir, id, "2-000001.copy.zst")
	require.NoError(t, os.Rename(chunk, chunk+".away"))
	_, err := f.restoreTo(f.pg.URL("postgres"), backup.RestoreOptions{Options: options{Databases: renames}})
	requireFault(t, err, fault.Damaged)
	assert.Equal(t, "0", copies())
	require.NoError(t, os.Rename(chunk+".away", chunk))

	// A restore that ends between two swaps is finished by its retry, from the same backup.
	f.pg.Exec(t, "postgres", "CREATE DATABASE "+f.db+"_b TEMPLATE "+second.db)
	client := f.pg.Connect(t, f.db+"_b")
	opts := backup.RestoreOptions{Options: options{Databases: renames, Replace: true, Key: uniqueName("shop/both")}}
	restored, err := f.restoreTo(f.pg.URL("postgres"), opts)
	requireFault(t, err, fault.TargetInUse)
	require.Len(t, restored.Databases, 1)
	require.NoError(t, client.Close(t.Context()))
	f.backUp()
	opts.SessionWait = time.Minute
	restored, err = f.restoreTo(f.pg.URL("postgres"), opts)
	require.NoError(t, err)
	assert.Equal(t, id, restored.BackupID)
	require.Len(t, restored.Databases, 1)
	assert.Equal(t, f.db+"_b", restored.Databases[0].Database)
}

func TestAFinishedRestoreThatComesAgainChangesNothing(t *testing.T) {
	t.Parallel()
	onEachEngine(t, func(t *testing.T, e dialect) {
		f := e.newShop(t)
		id := f.backUp()
		table := backup.RestoreOptions{Options: options{Replace: true, Tables: []string{"orders"}, Key: uniqueName("shop/table"), SessionWait: time.Minute}}
		whole := backup.RestoreOptions{Options: options{Replace: true, Key: uniqueName("shop/whole"), SessionWait: time.Minute}}
		for _, opts := range []backup.RestoreOptions{table, whole} {
			restored, err := f.restoreBack(opts)
			require.NoError(t, err)
			require.False(t, restored.Already)
			if opts.Key == whole.Key {
				f.exec("DROP DATABASE " + restored.Databases[0].Displaced[0])
			}
		}
		f.exec(`INSERT INTO orders (customer, note) VALUES (1, 'since the restore')`)
		want := f.contents(f.db)
		require.NoError(t, os.RemoveAll(filepath.Join(f.dir, id)), "even when the backup has been pruned")

		for _, opts := range []backup.RestoreOptions{table, whole} {
			restored, err := f.restoreBack(opts)
			require.NoError(t, err)
			assert.Equal(t, backup.Restored{Server: restored.Server, BackupID: id, Already: true}, restored)
		}
		assert.Equal(t, want, f.contents(f.db))
	})
}

func TestATargetWithoutAnExtensionIsRefusedFirst(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop+`CREATE EXTENSION hstore; UPDATE pg_extension SET extname = 'postgis' WHERE extname = 'hstore'`)
	f.backUp()
	_, err := f.restoreTo(f.pg.URL(uniqueName("copy")), backup.RestoreOptions{})
	requireFault(t, err, fault.MissingExtension, "postgis")
}
