package backup_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
)

// runVerified takes a backup that is restored on a scratch server, with or without omissions.
func (f *fixture) runVerified() backup.Outcome {
	f.t.Helper()
	opts := f.opts
	opts.Verification.Mode = backup.ByRestore
	outcome, err := f.Run(f.t.Context(), opts)
	require.NoError(f.t, err)
	require.Equal(f.t, repository.ByRestore, outcome.Verdict.Method)
	return outcome
}

// outcomesOf returns what became of each object that was left out.
func outcomesOf(omissions []engine.Omission) map[string]string {
	outcomes := map[string]string{}
	for _, o := range omissions {
		outcomes[o.String()] = o.Outcome
	}
	return outcomes
}

// requireSameRows compares tables alone, for a copy that lacks some definitions.
func (f *fixture) requireSameRows(db string, tables ...string) {
	f.t.Helper()
	want, got := f.contents(f.db), f.contents(db)
	for _, table := range tables {
		require.NotEmpty(f.t, want["rows of "+table], table)
		assert.Equal(f.t, want["rows of "+table], got["rows of "+table], table)
	}
}

// brokenShop has one of each thing that no server would accept again. Every value that one trips over is "s3cret".
const brokenShop = smallShop + `
	CREATE FUNCTION fine(text) RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN true; END';
	CREATE FUNCTION size(text) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT 1';
	CREATE TABLE codes (code text PRIMARY KEY); CREATE TABLE uses (code text CONSTRAINT orphan REFERENCES codes);
	SET session_replication_role = replica; INSERT INTO uses VALUES ('s3cret'); RESET session_replication_role;
	COMMENT ON CONSTRAINT orphan ON uses IS 'kept';

	CREATE TABLE parent (v text CONSTRAINT outdated CHECK (fine(v)) CONSTRAINT sound CHECK (v <> ''));
	CREATE TABLE child () INHERITS (parent); INSERT INTO child VALUES ('s3cret');
	CREATE TABLE parted (v text CONSTRAINT parted_outdated CHECK (fine(v))) PARTITION BY LIST (v);
	CREATE TABLE part PARTITION OF parted DEFAULT; INSERT INTO parted VALUES ('s3cret');
	CREATE DOMAIN word AS text CONSTRAINT wordy CHECK (fine(VALUE)); CREATE TABLE words (w word); INSERT INTO words VALUES ('s3cret');
	CREATE TABLE sized (v text, n int GENERATED ALWAYS AS (size(v)) STORED NOT NULL); INSERT INTO sized VALUES ('s3cret');
	CREATE INDEX by_size ON uses (size(code)); COMMENT ON INDEX by_size IS 'goes with it';
	CREATE MATERIALIZED VIEW sizes AS SELECT size(code) FROM uses;

	CREATE OR REPLACE FUNCTION fine(text) RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RAISE ''bad: %'', $1; END';
	CREATE OR REPLACE FUNCTION size(text) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1::int'`

func TestRejectedObjectsCostNoRowAndQuoteNone(t *testing.T) {
	t.Parallel()
	f := newFixture(t, brokenShop)
	want := map[string]string{
		"constraint public.uses.orphan":            "added NOT VALID",
		"constraint public.parent.outdated":        "added NOT VALID",
		"constraint public.parted.parted_outdated": "added NOT VALID",
		"constraint public.word.wordy":             "added NOT VALID",
		"table public.sized":                       "made without NOT NULL on n",
		"index public.by_size":                     "left out",
		"materialized view public.sizes":           "left empty",
	}
	outcome := f.runVerified()
	assert.Equal(t, fault.Incomplete, outcome.Verdict.Reason)
	assert.Equal(t, want, outcomesOf(outcome.Omissions))

	owner := createRole(t, f.pg, "")
	prepared := f.pg.CreateDatabase(t, "OWNER "+owner)
	for db, url := range map[string]string{f.db + "_copy": f.pg.URL(f.db + "_copy"), prepared: f.pg.URLFor(owner, "secret", prepared)} {
		_, err := f.restoreTo(url, backup.RestoreOptions{Options: options{OwnAll: true}})
		require.ErrorIs(t, err, engine.ErrRejected)
		assert.NotContains(t, err.Error(), "s3cret")

		restored, err := f.restoreTo(url, backup.RestoreOptions{Options: options{OwnAll: true, KeepGoing: true}})
		require.NoError(t, err)
		assert.Equal(t, want, outcomesOf(restored.Omissions))
		assert.NotContains(t, fmt.Sprintf("%#v", restored), "s3cret")
		assert.Contains(t, fmt.Sprintf("%#v", restored), "goes with it")
		f.requireSameRows(db, "public.orders", "public.uses", "public.child", "public.parted", "public.words")
		assert.Equal(t, "s3cret", f.value(db, `SELECT v FROM sized`))
		assert.Equal(t, [][]string{{"orphan", "f", "kept"}, {"sound", "t", ""}, {"sound", "t", ""}}, f.pg.Query(t, db, `
			SELECT conname, convalidated, concat(obj_description(oid)) FROM pg_constraint WHERE conname IN ('orphan', 'sound') ORDER BY 1`))
	}
	assert.NotContains(t, f.log.String(), "s3cret")
}

func TestRowsThatTheirTableRefusesComeBackBesideIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `CREATE TABLE ranged (k int, r regclass) PARTITION BY LIST (k); CREATE TABLE one PARTITION OF ranged FOR VALUES IN (1);
		INSERT INTO ranged VALUES (1, 'pg_class')`)
	id := f.backUp()
	f.forge(filepath.Join(f.dir, id, "1-schema.dump.zst"), "FOR VALUES IN (1)", "FOR VALUES IN (2)")
	name := uniqueName("copy")
	restored, err := f.restoreTo(f.pg.URL(name), backup.RestoreOptions{Options: options{KeepGoing: true}})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"table public.ranged": "left empty, with its rows in public.ranged_rows, in columns of plain types"},
		outcomesOf(restored.Omissions))
	assert.Equal(t, f.contents(f.db)["rows of public.ranged"], f.contents(name)["rows of public.ranged_rows"])
}

// cloudShop has extensions that no other server has: one that only tables' defaults and views use, and one with a type.
const cloudShop = smallShop + `
	CREATE EXTENSION "uuid-ossp"; UPDATE pg_extension SET extname = 'cloud_ids' WHERE extname = 'uuid-ossp';
	CREATE TABLE tickets (id uuid DEFAULT uuid_generate_v4() PRIMARY KEY, "a, b" int CHECK ("a, b" > 0)); INSERT INTO tickets DEFAULT VALUES;
	CREATE VIEW fresh AS SELECT uuid_generate_v4(); GRANT SELECT ON fresh TO pg_monitor; CREATE VIEW fresher AS TABLE fresh;
	REVOKE ALL ON FUNCTION uuid_nil FROM PUBLIC;
	CREATE COLLATION regional (provider = libc, locale = 'C'); CREATE TABLE words (w text COLLATE regional); INSERT INTO words VALUES ('a');
	UPDATE pg_collation SET collcollate = 'tlh_QO', collctype = 'tlh_QO' WHERE collname = 'regional';`

func TestWhatOnlyTheScratchServerLacksLeavesABackupVerified(t *testing.T) {
	t.Parallel()
	f := newFixture(t, cloudShop)
	outcome := f.runVerified()
	assert.Equal(t, fault.RowsMatch, outcome.Verdict.Reason)
	assert.Equal(t, map[string]string{
		"extension cloud_ids": "left out", "view public.fresh": "left out", "view public.fresher": "left out",
		"table public.tickets": "made without the expression of column id",
	}, outcomesOf(outcome.Omissions))

	f.exec(`CREATE EXTENSION hstore; UPDATE pg_extension SET extname = 'cloud_maps' WHERE extname = 'hstore';
		CREATE TABLE maps (id int PRIMARY KEY, m hstore NOT NULL); INSERT INTO maps VALUES (1, 'a=>b')`)
	outcome = f.runVerified()
	assert.Equal(t, fault.MissingExtension, outcome.Verdict.Reason)
	assert.Contains(t, outcome.Verdict.Message, "public.maps")

	name := uniqueName("copy")
	_, err := f.restoreTo(f.pg.URL(name), backup.RestoreOptions{})
	requireFault(t, err, fault.MissingExtension, "cloud_ids", "--keep-going")
	restored, err := f.restoreTo(f.pg.URL(name), backup.RestoreOptions{Options: options{KeepGoing: true}})
	require.NoError(t, err)
	assert.Equal(t, "made without the type of column m, which is text", outcomesOf(restored.Omissions)["table public.maps"])
	assert.Equal(t, f.contents(f.db)["rows of public.maps"], f.contents(name)["rows of public.maps"])
	assert.Equal(t, f.pg.Query(t, f.db, `TABLE tickets`), f.pg.Query(t, name, `TABLE tickets`))
	assert.Equal(t, "2", f.value(name, `SELECT count(*) FROM pg_constraint WHERE conrelid = 'tickets'::regclass`))
}

func TestGrantsOnAProvidersSystemObjectsAreOnlyAWarning(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop+`CREATE EXTENSION citext; GRANT EXECUTE ON FUNCTION pg_reload_conf TO pg_monitor;
		UPDATE pg_proc SET proname = 'azure_reload' WHERE proname = 'pg_reload_conf';
		CREATE FUNCTION of_older_version() RETURNS int LANGUAGE sql AS 'SELECT 1';
		ALTER EXTENSION citext ADD FUNCTION of_older_version; GRANT EXECUTE ON FUNCTION of_older_version TO pg_monitor`)
	assert.Equal(t, fault.RowsMatch, f.runVerified().Verdict.Reason)
	restored, err := f.restoreTo(f.pg.URL(uniqueName("copy")), backup.RestoreOptions{})
	require.NoError(t, err)
	assert.Contains(t, fmt.Sprint(restored.Warnings), "azure_reload()")
	assert.Contains(t, fmt.Sprint(restored.Warnings), "of_older_version()")
}

func TestTheRowsComeBackWithoutTheArchive(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop+`CREATE SCHEMA s; CREATE TYPE mood AS ENUM ('ok');
		CREATE TABLE s.moods (m mood); CREATE TABLE s.nets (n inet[]); INSERT INTO s.moods VALUES ('ok'); INSERT INTO s.nets VALUES ('{::1}')`)
	id, name := f.backUp(), uniqueName("copy")
	require.NoError(t, os.Remove(filepath.Join(f.dir, id, "1-schema.dump.zst")))
	restored, err := f.restoreTo(f.pg.URL(name), backup.RestoreOptions{Choice: backup.Choice{ID: id}, Options: options{KeepGoing: true, AcceptLoss: true}})
	require.NoError(t, err)
	require.Len(t, restored.Omissions, 1)
	assert.Contains(t, restored.Omissions[0].Cause, "1-schema.dump.zst")
	f.requireSameRows(name, "public.orders", "public.customers", "s.moods", "s.nets")
}

func TestAnOmissionHoldsNoPassword(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `CREATE EXTENSION postgres_fdw; UPDATE pg_extension SET extname = 'cloud_fdw' WHERE extname = 'postgres_fdw';
		CREATE SERVER far FOREIGN DATA WRAPPER postgres_fdw; CREATE USER MAPPING FOR PUBLIC SERVER far OPTIONS (password 's3cret')`)
	omissions := fmt.Sprintf("%#v", f.runVerified().Omissions)
	assert.Contains(t, omissions, "CREATE USER MAPPING")
	assert.NotContains(t, strings.ToLower(omissions), "s3cret")
}

func TestASingleTableKeepsGoingPastForeignKeysInBothDirections(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop)
	f.backUp()
	f.exec(`DELETE FROM orders WHERE customer = 3; DELETE FROM customers WHERE id = 3; INSERT INTO orders VALUES (999, 1);
		CREATE TABLE items (o int CONSTRAINT of_order REFERENCES orders); INSERT INTO items VALUES (999)`)
	restored, err := f.restoreBack(backup.RestoreOptions{Options: options{Tables: []string{"orders"}, Replace: true, KeepGoing: true}})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{
		"constraint public.orders.orders_customer_fkey": "added NOT VALID", "constraint public.items.of_order": "added NOT VALID",
	}, outcomesOf(restored.Omissions))
	assert.Equal(t, "500", f.value(f.db, `SELECT count(*) FROM orders`))
}
