package backup_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

// smallLockTable starts a server with room for 200 locks, and the user app.
func smallLockTable(t *testing.T) *testenv.Postgres {
	pg := testenv.StartPostgres(t, usualMajor, testenv.WithSetting("max_locks_per_transaction", "10"),
		testenv.WithSetting("max_connections", "15"), testenv.WithSetting("max_wal_senders", "0"), testenv.WithSetting("max_worker_processes", "2"))
	pg.Exec(t, "postgres", `CREATE ROLE app LOGIN PASSWORD 'secret'`)
	return pg
}

func TestMoreObjectsThanOneTransactionCanLock(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `CREATE TYPE mood AS ENUM ('ok'); DO $$ BEGIN FOR n IN 1..150 LOOP
		EXECUTE format('CREATE TABLE t%s (id serial PRIMARY KEY, m mood, a text UNIQUE, b text UNIQUE); INSERT INTO t%1$s DEFAULT VALUES', n);
		END LOOP; END $$; SELECT lo_from_bytea(0, 'x') FROM generate_series(1, 2000)`)
	f.backUp()
	target, want := smallLockTable(t), f.contents(f.db)
	sameAsSource := func(db string) {
		for _, part := range []string{"rows of public.t150", "relations", "constraints", "large objects"} {
			assert.Equal(t, want[part], target.Contents(t, db)[part], part)
		}
	}
	_, err := f.restoreTo(target.URL("staged"), backup.RestoreOptions{})
	require.NoError(t, err)
	sameAsSource("staged")

	// The plain owner cannot make a staging database. A restore that fails leaves nothing, though it has committed.
	db := target.CreateDatabase(t, "OWNER app")
	asOwner := func() (backup.Restored, error) {
		return f.restoreTo(target.URLFor("app", "secret", db), backup.RestoreOptions{Options: options{OwnAll: true}})
	}
	hangUp := func() {
		target.Exec(t, "postgres", `SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE usename = 'app'`)
	}
	meter := f.Work.Meter
	f.Work.Meter = onStage{prefix: "build", do: hangUp}
	_, err = asOwner()
	require.Error(t, err)
	assert.Empty(t, target.Contents(t, db)["relations"])

	// One that cannot clean up, as if it were killed, is undone by the next, unless someone has written meanwhile.
	f.Work.Meter = onStage{prefix: "build", do: func() { target.Exec(t, "postgres", `ALTER ROLE app NOLOGIN`); hangUp() }}
	_, err = asOwner()
	require.Error(t, err)
	f.Work.Meter = meter
	target.Exec(t, db, `ALTER ROLE app LOGIN; INSERT INTO t1 (id) VALUES (7)`)
	_, err = asOwner()
	requireFault(t, err, fault.TargetExists)
	target.Exec(t, db, `DELETE FROM t1 WHERE id = 7`)
	restored, err := asOwner()
	require.NoError(t, err)
	sameAsSource(db)
	assert.Contains(t, fmt.Sprint(restored.Warnings), "max_locks_per_transaction")
}

func TestATargetWithTooFewLocksIsToldBeforeAnythingIsLoaded(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `CREATE TABLE days (n int) PARTITION BY LIST (n); DO $$ BEGIN FOR n IN 1..420 LOOP
		EXECUTE format('CREATE TABLE day%s PARTITION OF days FOR VALUES IN (%1$s)', n); END LOOP; END $$;
		INSERT INTO days SELECT generate_series(1, 420)`)
	f.backUp()
	target, meter := smallLockTable(t), f.Work.Meter
	f.Work.Meter = onStage{do: func() { t.Error("work began") }}
	_, err := f.restoreTo(target.URL("copy"), backup.RestoreOptions{})
	requireFault(t, err, fault.Unsupported, "public.days", "raise max_locks_per_transaction from 10", "--keep-going")

	f.Work.Meter = meter
	_, err = f.restoreTo(target.URL("copy"), backup.RestoreOptions{Options: options{KeepGoing: true}})
	require.NoError(t, err)
	assert.Equal(t, [][]string{{"420"}}, target.Query(t, "copy", `TABLE day420`))
}

func TestTheBackupsEventTriggersDoNotFire(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop+`CREATE EXTENSION citext; CREATE TABLE changes (tag text);
		CREATE FUNCTION log() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO public.changes VALUES (tg_tag); END';
		CREATE EVENT TRIGGER log ON ddl_command_end EXECUTE FUNCTION log(); COMMENT ON EVENT TRIGGER log IS 'audit';
		ALTER TABLE orders ENABLE ROW LEVEL SECURITY; CREATE MATERIALIZED VIEW total AS SELECT count(*) FROM orders;
		GRANT SELECT ON total TO pg_monitor; ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO pg_monitor`)
	f.backUp()
	for _, newOwner := range []string{"", createRole(t, f.pg, "")} {
		name := uniqueName("copy")
		_, err := f.restoreTo(f.pg.URLFor(createRole(t, f.pg, "SUPERUSER"), "secret", name), backup.RestoreOptions{Options: options{NewOwner: newOwner}})
		require.NoError(t, err)
		f.requireSameRows(name, "public.changes", "public.total")
		assert.Equal(t, "1", f.value(name, `CREATE SCHEMA later; SELECT count(*) FROM changes WHERE tag = 'CREATE SCHEMA'`))
	}
}

// scheduler makes an extension that takes a superuser, and that has a table for its users' rows.
const scheduler = `CREATE SCHEMA tools; GRANT USAGE ON SCHEMA tools TO PUBLIC; CREATE EXTENSION pg_buffercache SCHEMA tools;
	CREATE TABLE tools.jobs (name text PRIMARY KEY); GRANT ALL ON tools.jobs TO PUBLIC; ALTER EXTENSION pg_buffercache ADD TABLE tools.jobs;
	UPDATE pg_extension SET extconfig = ARRAY['tools.jobs'::regclass::oid], extcondition = '{""}' WHERE extname = 'pg_buffercache';`

func TestAnExtensionThatTheTargetHasIsUsedAndKeepsItsRows(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop+scheduler+`INSERT INTO tools.jobs VALUES ('both'), ('source')`)
	f.backUp()
	owner := createRole(t, f.pg, "CREATEDB")
	restoreOver := func(sql string, opts backup.RestoreOptions) (string, error) {
		db := f.pg.CreateDatabase(t, "OWNER "+owner)
		f.pg.Exec(t, db, scheduler+sql)
		opts.OwnAll = true
		_, err := f.restoreTo(f.pg.URLFor(owner, "secret", db), opts)
		return db, err
	}
	db, err := restoreOver("", backup.RestoreOptions{})
	require.NoError(t, err)
	assert.Equal(t, f.contents(f.db), f.contents(db))

	const ownRows = `INSERT INTO tools.jobs VALUES ('both'), ('target')`
	_, err = restoreOver(ownRows, backup.RestoreOptions{})
	requireFault(t, err, fault.TargetExists, "tools.jobs", "--keep-going")
	db, err = restoreOver(ownRows, backup.RestoreOptions{Options: options{KeepGoing: true}})
	require.NoError(t, err)
	assert.Equal(t, "both source target", f.value(db, `SELECT string_agg(name, ' ' ORDER BY name) FROM tools.jobs`))
}

func TestAnExtensionsRowsComeBeforeTheTablesThatNeedThem(t *testing.T) {
	t.Parallel()
	f := newFixture(t, scheduler+`INSERT INTO tools.jobs VALUES ('mine');
		CREATE FUNCTION known() RETURNS int IMMUTABLE LANGUAGE plpgsql SET row_security = on
			AS 'BEGIN RETURN (SELECT 1 / count(*) FROM tools.jobs); END';
		CREATE TABLE computed (n int GENERATED ALWAYS AS (known()) STORED)`)
	f.backUp()
	owner := createRole(t, f.pg, "")
	db := f.pg.CreateDatabase(t, "OWNER "+owner)
	f.pg.Exec(t, db, scheduler+`ALTER TABLE tools.jobs ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON tools.jobs USING (name = 'mine')`)
	_, err := f.restoreTo(f.pg.URLFor(owner, "secret", db), backup.RestoreOptions{Options: options{OwnAll: true}})
	require.NoError(t, err)
	assert.Equal(t, "mine", f.value(db, `TABLE tools.jobs`))
}

func TestRolesComeBackWithTheirGroupsAndSettingsOrAreListed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop)
	readers, member, aloof, former := createRole(t, f.pg, ""), createRole(t, f.pg, ""), createRole(t, f.pg, ""), createRole(t, f.pg, "SUPERUSER")
	f.exec(fmt.Sprintf(`GRANT SELECT ON orders TO %[1]s; GRANT %[1]s, pg_monitor TO %[2]s; GRANT %[1]s TO %[3]s WITH INHERIT false;
		ALTER ROLE %[2]s SET search_path = sales, public; ALTER ROLE %[2]s SET app.key = 's3cret';
		SET ROLE %[4]s; CREATE MATERIALIZED VIEW total AS SELECT count(*) FROM orders`, readers, member, aloof, former))
	f.backUp()

	fresh, name := testenv.SharedPostgres(t, 17), uniqueName("copy")
	restored, err := f.restoreTo(fresh.URL(name), backup.RestoreOptions{})
	require.NoError(t, err)
	assert.Equal(t, [][]string{{"t", "f", "f", `{"search_path=sales, public",app.key=s3cret}`, "500", "f"}}, fresh.Query(t, name, fmt.Sprintf(`
		SELECT has_table_privilege(oid, 'orders', 'SELECT'), has_table_privilege('%s', 'orders', 'SELECT'), pg_has_role(oid, 'pg_monitor', 'MEMBER'),
			rolconfig, (TABLE total), (SELECT rolsuper FROM pg_roles WHERE rolname = '%s') FROM pg_roles WHERE rolname = '%s'`, aloof, former, member)))
	assert.Contains(t, fmt.Sprint(restored.Warnings), fmt.Sprintf(`GRANT "pg_monitor" TO %q`, member))

	f.exec(fmt.Sprintf(`REVOKE %s FROM %s; ALTER ROLE %[2]s RESET app.key`, readers, member))
	restored, err = f.restoreTo(f.pg.URL(name), backup.RestoreOptions{})
	require.NoError(t, err)
	assert.Equal(t, "f", f.value(name, fmt.Sprintf(`SELECT has_table_privilege('%s', 'orders', 'SELECT')`, member)))
	assert.Contains(t, fmt.Sprint(restored.Warnings), fmt.Sprintf(`GRANT %q TO %q`, readers, member))
	assert.Contains(t, fmt.Sprint(restored.Warnings), "app.key of role "+member)
	assert.NotContains(t, f.log.String(), "s3cret")
}

func TestAManagedServersAdminGetsAllRowsAndIsToldTheRest(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	app, reader := createRole(t, f.pg, ""), createRole(t, f.pg, "")
	f.exec(fmt.Sprintf(`CREATE EXTENSION pg_buffercache; CREATE PUBLICATION feed FOR ALL TABLES;
		CREATE TABLE given (n int); ALTER TABLE given OWNER TO %[2]s; GRANT CREATE ON SCHEMA public TO %[1]s; SET ROLE %[1]s; %[3]s
		ALTER TABLE orders ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY; CREATE POLICY half ON orders USING (id <= 250);
		CREATE MATERIALIZED VIEW total AS SELECT count(*) FROM orders;
		GRANT SELECT ON orders TO %[2]s WITH GRANT OPTION; SET ROLE %[2]s; GRANT SELECT ON orders TO pg_monitor`, app, reader, smallShop))
	f.backUp()
	name := uniqueName("copy")
	url := f.pg.URLFor(createRole(t, f.pg, "CREATEDB CREATEROLE IN ROLE "+app+", "+reader), "secret", name)
	_, err := f.restoreTo(url, backup.RestoreOptions{})
	require.ErrorIs(t, err, engine.ErrRejected)

	restored, err := f.restoreTo(url, backup.RestoreOptions{Options: options{KeepGoing: true}})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"extension pg_buffercache": "left out", "publication feed": "left out"}, outcomesOf(restored.Omissions))
	f.requireSameRows(name, "public.orders", "public.total")
	const rights = `SELECT relname, relowner::regrole, relacl FROM pg_class WHERE relname IN ('orders', 'given') ORDER BY 1`
	assert.Equal(t, f.pg.Query(t, f.db, rights), f.pg.Query(t, name, rights))
}

func TestDefaultPrivilegesBringNoRevokedGrantBack(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO pg_monitor;
		ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT USAGE ON SEQUENCES TO PUBLIC;`+smallShop+`
		REVOKE ALL ON orders, orders_id_seq FROM pg_monitor, PUBLIC`)
	f.backUp()
	const defaults = `SELECT defaclobjtype, defaclnamespace, array(SELECT unnest(defaclacl)::text ORDER BY 1) FROM pg_default_acl ORDER BY 1`
	before := f.pg.Query(t, f.db, defaults)
	_, err := f.restoreBack(backup.RestoreOptions{Options: options{Tables: []string{"orders"}, Replace: true}})
	require.NoError(t, err)
	assert.Equal(t, "f", f.value(f.db,
		`SELECT has_table_privilege('pg_monitor', 'orders', 'SELECT') OR has_sequence_privilege('pg_monitor', 'orders_id_seq', 'USAGE')`))
	assert.Equal(t, before, f.pg.Query(t, f.db, defaults))
}

func TestARestoreThatWouldStopASubscriberIsRefused(t *testing.T) {
	t.Parallel()
	pg := testenv.StartPostgres(t, usualMajor, testenv.WithSetting("wal_level", "logical"))
	f := fixtureOn(t, pg, pg.CreateDatabase(t), smallShop+`CREATE SCHEMA quiet; CREATE TABLE quiet.notes AS SELECT 1 n;
		CREATE PUBLICATION feed FOR TABLES IN SCHEMA public`)
	f.backUp()
	f.exec(`SELECT pg_create_logical_replication_slot('mirror', 'pgoutput')`)
	f.exec(`DROP TABLE orders`)
	_, err := f.restoreBack(backup.RestoreOptions{Options: options{Tables: []string{"orders"}}})
	requireFault(t, err, fault.Unsupported, "feed", "mirror")
	_, err = f.restoreBack(backup.RestoreOptions{Options: options{Replace: true}})
	requireFault(t, err, fault.Unsupported, "mirror")
	_, err = f.restoreBack(backup.RestoreOptions{Options: options{Tables: []string{"notes"}, Replace: true}})
	require.NoError(t, err, "a table that is not published")
}

func TestAChildTableIsNotRestoredWithoutItsParent(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `CREATE TABLE vehicles (id int); CREATE TABLE trucks () INHERITS (vehicles); INSERT INTO trucks VALUES (1)`)
	f.backUp()
	name := uniqueName("side")
	_, err := f.restoreTo(f.pg.URL(name), backup.RestoreOptions{Options: options{Tables: []string{"trucks"}}})
	requireFault(t, err, fault.InvalidInput, "public.trucks inherits from public.vehicles")
	_, err = f.restoreTo(f.pg.URL(name), backup.RestoreOptions{Options: options{Tables: []string{"trucks", "vehicles"}}})
	require.NoError(t, err)
	assert.Equal(t, f.contents(f.db), f.contents(name))
}
