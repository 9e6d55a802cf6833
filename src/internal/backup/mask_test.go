package backup_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/mask"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

// planted is in every private value, in upper or lower case.
const planted = "zzprivate"

func masker(t *testing.T, rules string) *mask.Masker {
	t.Helper()
	parsed, err := mask.ParseRules("columns: [" + rules + "]")
	require.NoError(t, err)
	m, err := mask.New(parsed, "a key of the tests' own")
	require.NoError(t, err)
	return m
}

// assertNothingPlantedIn searches all files below a folder, and a log.
func assertNothingPlantedIn(t *testing.T, dir, log string) {
	t.Helper()
	var searched int
	require.NoError(t, filepath.WalkDir(dir, func(path string, d fs.DirEntry, _ error) error {
		// A file that cannot be read has just been removed.
		if data, _ := os.ReadFile(path); d != nil && d.Type().IsRegular() {
			searched += len(data)
			assert.False(t, bytes.Contains(data, []byte(planted)) || bytes.Contains(data, []byte(strings.ToUpper(planted))), path)
		}
		return nil
	}))
	assert.Greater(t, searched, 1<<20)
	assert.NotContains(t, strings.ToLower(log), planted)
}

func (f *fixture) copyAs(target, rules string) (backup.Restored, error) {
	return f.restoreTo(f.server.URL(target), backup.RestoreOptions{Masker: masker(f.t, rules), Options: options{Copy: "shop/weekly"}})
}

const shopRules = `{match: name, with: name}, {match: note, with: hash}`

func TestACopyReplacesOnlyItsOwnAndKeepsOneBefore(t *testing.T) {
	t.Parallel()
	onEachEngine(t, func(t *testing.T, e dialect) {
		f, target := e.newShop(t), uniqueName("staging")
		f.backUp()
		var displaced []string
		for week := range 3 {
			restored, err := f.copyAs(target, shopRules)
			require.NoError(t, err)
			displaced = restored.Databases[0].Displaced
			assert.Len(t, displaced, min(week, 1))
			assert.Equal(t, append([]string{target}, displaced...), f.databases(target))
		}
		lastWeek := f.contents(target)
		assert.Equal(t, "500", f.value(target, `SELECT count(*) FROM orders JOIN customers c ON c.id = customer WHERE name NOT LIKE 'customer%'`))

		f.exec(`ALTER TABLE customers ADD passport varchar(20)`)
		f.backUp()
		_, err := f.copyAs(target, shopRules)
		requireFault(t, err, fault.NotMasked, "customers.passport")
		assert.Equal(t, lastWeek, f.contents(target))
		assert.Equal(t, append([]string{target}, displaced...), f.databases(target))

		const rules = shopRules + `, {match: passport, with: null}`
		_, err = f.restoreTo(f.server.URL(target), backup.RestoreOptions{Options: options{Replace: true}})
		require.NoError(t, err)
		_, err = f.copyAs(target, rules)
		requireFault(t, err, fault.TargetExists, "did not put there", target)

		_, err = f.restoreTo(f.server.URL(f.db), backup.RestoreOptions{Masker: masker(t, rules), Options: options{Replace: true}})
		requireFault(t, err, fault.InvalidInput, "never take the place of their source")
	})
}

func TestACopyFailsForRowsThatAreNotTheSourcesAndResultsThatCannotFit(t *testing.T) {
	t.Parallel()
	onEachEngine(t, func(t *testing.T, e dialect) {
		f, target := e.newShop(t), uniqueName("staging")
		f.exec(`CREATE TABLE codes (code varchar(1) PRIMARY KEY, amount int);
			INSERT INTO codes SELECT substr('abcdefghijklmnopqrst', id, 1), id FROM customers`)
		id := f.backUp()
		_, err := f.copyAs(target, shopRules+`, {match: code, with: name}`)
		requireFault(t, err, fault.NotMasked, "as distinct as a unique key demands")
		_, err = f.copyAs(target, shopRules+`, {match: code, with: hash}, {match: amount, with: constant, value: many}`)
		requireFault(t, err, fault.NotMasked, "the constant does not fit", "codes.amount")

		f.forge(f.chunks(id, "customers")[0], "customer 7", "customer X")
		_, err = f.copyAs(target, shopRules+`, {match: code, with: hash}`)
		requireFault(t, err, fault.Mismatch, "customers")
		assert.Empty(t, f.databases(target))
	})
}

// postgresSecrets has a table in each form that a backup stores rows in, and every other place that can hold a value.
const postgresSecrets = `
	CREATE EXTENSION citext; CREATE EXTENSION postgres_fdw;
	CREATE DOMAIN address AS varchar(40) NOT NULL CHECK (VALUE LIKE '%@%');
	CREATE TYPE mood AS ENUM ('calm', 'cross');
	CREATE TABLE people (id int PRIMARY KEY, email varchar(80) UNIQUE, name text, phone char(18), born date, seen timestamptz,
		token uuid UNIQUE, photo bytea, salary numeric(12, 2), profile jsonb, notes text, mood mood,
		shout text GENERATED ALWAYS AS (upper(name)) STORED);
	INSERT INTO people SELECT g, 'zzprivate' || g || '@example.org', E'zzprivate\t\\' || g, '+1 555 010-' || 1000 + g % 9000,
		date '1950-01-01' + g % 20000, timestamptz '2020-01-01 10:00:00.25+00' + g * interval '1 hour', md5(g::text)::uuid, 'zzprivate', g * 10.07,
		'{"a": "zzprivate"}', CASE WHEN g % 2 = 0 THEN 'zzprivate' END, 'calm' FROM generate_series(1, 60000) g;
	CREATE TABLE twins (LIKE people, contact address, login citext UNIQUE, tags text[], address inet,
		FOREIGN KEY (id) REFERENCES people, FOREIGN KEY (email) REFERENCES people (email));
	ALTER TABLE twins DROP shout;
	INSERT INTO twins SELECT id, email, name, phone, born, seen, token, photo, salary, profile, notes, mood, email, 'ZZPRIVATE' || id,
		'{zzprivate}', '10.0.0.1' FROM people WHERE id <= 300;
	CREATE TABLE logins (login citext REFERENCES twins (login), person smallint REFERENCES people) PARTITION BY HASH (person);
	CREATE TABLE logins_0 PARTITION OF logins FOR VALUES WITH (MODULUS 2, REMAINDER 0);
	CREATE TABLE logins_1 PARTITION OF logins FOR VALUES WITH (MODULUS 2, REMAINDER 1);
	INSERT INTO logins SELECT 'zzprivate' || g, g FROM generate_series(1, 300) g;
	CREATE TABLE staff (ssn bigint); CREATE TABLE managers (floor int) INHERITS (staff); INSERT INTO managers VALUES (123456789, 3);
	CREATE TYPE pair AS (n int, name text); CREATE TABLE typed OF pair; INSERT INTO typed VALUES (1, 'zzprivate');
	CREATE TABLE sessions AS SELECT 'zzprivate' AS cookie;
	CREATE MATERIALIZED VIEW mailing AS SELECT email FROM people WHERE id < 1000;
	SELECT lo_from_bytea(4711, 'zzprivate'); COMMENT ON LARGE OBJECT 4711 IS 'zzprivate.pdf';
	CREATE SERVER elsewhere FOREIGN DATA WRAPPER postgres_fdw; CREATE USER MAPPING FOR PUBLIC SERVER elsewhere OPTIONS (password 'zzprivate');
	DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET app.jwt_secret = zzprivate', current_database()); END $$;
	ANALYZE`

const peopleRules = `{match: id, with: hash}, {match: person, with: hash}, {match: email, with: email}, {match: contact, with: email},
	{match: name, with: name}, {match: phone, with: phone}, {match: born, with: date}, {match: seen, with: date},
	{match: token, with: hash}, {match: photo, with: hash}, {match: salary, with: hash}, {match: login, with: hash},
	{match: profile, with: constant, value: '{"b":1.0,  "é": "x\ty"}'}, {match: notes, with: null}, {match: mood, with: keep},
	{match: sessions, with: empty}`

func TestNoPrivateValueReachesAPostgresTarget(t *testing.T) {
	t.Parallel()
	const rules = peopleRules + `, {match: tags, with: constant, value: "{ a }"}, {match: address, with: constant, value: 10.1.0.0/16},
		{match: staff.ssn, with: hash}`
	f, staging := newFixture(t, postgresSecrets), testenv.StartPostgres(t, usualMajor, testenv.WithSetting("log_statement", "all"))
	f.opts.ChunkBytes = 4 << 20
	f.backUp()
	restored, err := f.restoreTo(staging.URL("staging"), backup.RestoreOptions{Masker: masker(t, rules)})
	require.NoError(t, err)
	var script strings.Builder
	require.NoError(t, f.Export(t.Context(), backup.ExportOptions{Masker: masker(t, rules)}, &script))
	exported := staging.CreateDatabase(t)
	require.NoError(t, (&fixture{t: t, pg: staging}).psql(exported, []byte(script.String())))

	for query, want := range map[string]string{
		`SELECT count(DISTINCT email) FROM people WHERE email LIKE '%@example.com' AND shout = upper(name) AND notes IS NULL`: "60000",
		// The one is stored in binary, and the other as text.
		`SELECT count(*) FROM people JOIN twins USING (id, email, name, phone, born, seen, token, photo, salary, profile)`: "300",
		`SELECT count(*) FROM logins JOIN twins USING (login) WHERE person = id AND contact = email`:                       "300",
		`SELECT count(*) FROM people WHERE phone ~ '^\+\d \d{3} \d{3}-\d{4} *$' AND profile ->> 'é' = E'x\ty'`:             "60000",
		`SELECT max(born) - min(born) || ' ' || (min(born) < '1949-12-03') FROM people`:                                    "19999 true",
		`SELECT count(*) FROM staff WHERE ssn <> 123456789`:                                                                "1",
		`SELECT (SELECT count(*) FROM sessions) + (SELECT count(*) FROM pg_user_mapping) + length(lo_get(4711))`:           "0",
		`SELECT count(*) FROM mailing JOIN people USING (email)`:                                                           "999",
	} {
		assert.Equal(t, want, staging.Query(t, "staging", query)[0][0], query)
	}
	for _, table := range []string{"people", "twins", "logins", "staff", "typed", "sessions"} {
		query := `SELECT md5(string_agg(t::text, '' ORDER BY t::text)) FROM ` + table + ` t`
		assert.Equal(t, staging.Query(t, "staging", query), staging.Query(t, exported, query), "a restore and an export of %s", table)
	}
	staging.Exec(t, "staging", `CHECKPOINT`)
	assertNothingPlantedIn(t, staging.Query(t, "staging", `SHOW data_directory`)[0][0], staging.Log()+f.log.String()+script.String())
	assert.Contains(t, restored.Warnings[0].Message, "the contents of large objects, the setting app.jwt_secret, user mappings")
}

func TestPackedTablesAreMaskedForAUserWithoutPowers(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `DO $$ BEGIN FOR i IN 1..70 LOOP
			EXECUTE format('CREATE TABLE small%s AS SELECT 1 AS n, text ''zzprivate'' AS note', i); END LOOP; END $$`)
	f.backUp()
	user, target := createRole(t, f.pg, "CREATEDB"), uniqueName("staging")
	rules := `{match: small7, with: empty}, {match: note, with: hash}, {match: misspelt, with: hash}`
	restored, err := f.restoreTo(f.pg.URLFor(user, "secret", target), backup.RestoreOptions{Masker: masker(t, rules), Options: options{OwnAll: true}})
	require.NoError(t, err)
	assert.EqualValues(t, 69, restored.Databases[0].Rows)
	assert.Contains(t, restored.Warnings[0].Message, `"misspelt"`)
	assert.NotContains(t, fmt.Sprint(f.contents(target)), planted)
	var script strings.Builder
	require.NoError(t, f.Export(t.Context(), backup.ExportOptions{Masker: masker(t, rules)}, &script))
	assert.NotContains(t, script.String(), planted)
}

var mysqlSecrets = `
	CREATE TABLE people (id int PRIMARY KEY, email varchar(80) UNIQUE, name text, phone char(18), born date, seen datetime(3),
		token binary(16), photo blob, salary decimal(12, 2), profile json, notes text, mood enum('calm', 'cross'),
		shout text AS (upper(name)) STORED, place point, measured json, flag bit(1));
	INSERT INTO people (id, email, name, phone, born, seen, token, photo, salary, profile, notes, mood, place, measured, flag)
		SELECT g, concat('zzprivate', g, '@example.org'), concat('zzprivate é,)\'\\', g), concat('+1 555 010-', 1000 + g),
		date '1950-01-01' + INTERVAL g DAY, '2020-01-01 10:00:00.25', unhex(left(sha2(g, 256), 32)), 'zzprivate', g * 10.07, '{"a": "zzprivate"}',
		if(g % 2, 'zzprivate', NULL), 'calm', point(1, 2), json_array(g / 7e0 * 1e-300, g / 3), 1 FROM ` + series(3000) + `;
	CREATE TABLE twins (id smallint unsigned, email varchar(30), name text CHARACTER SET latin1, login varchar(40) CHARACTER SET utf16,
		person int, FOREIGN KEY (person) REFERENCES people (id), FOREIGN KEY (email) REFERENCES people (email));
	INSERT INTO twins SELECT id, upper(email), name, name, id FROM people WHERE id <= 300;
	CREATE TABLE sessions AS SELECT 'zzprivate' AS cookie;
	CREATE EVENT mailing ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01' DO DELETE FROM sessions;
	ANALYZE TABLE people`

func TestNoPrivateValueReachesAMySQLTarget(t *testing.T) {
	t.Parallel()
	rules := strings.Replace(peopleRules, "{match: login, with: hash}", "{match: login, with: name}", 1) +
		`, {match: place, with: constant, value: POINT(0 0)}, {match: measured, with: keep}, {match: flag, with: constant, value: 0}`
	f, staging := newMySQLFixture(t, mysqlSecrets), testenv.StartMySQL(t, usualMySQL, testenv.WithFlags("--general-log=ON"))
	f.opts.ChunkBytes = 256 << 10
	f.backUp()
	staging.Exec(t, "", "CREATE USER copier IDENTIFIED BY 'secret'; GRANT ALL ON "+f.db+".* TO copier")
	_, err := f.restoreTo(staging.URLFor("copier", "secret", f.db), backup.RestoreOptions{Masker: masker(t, rules)})
	require.NoError(t, err)
	var script strings.Builder
	require.NoError(t, f.Export(t.Context(), backup.ExportOptions{Masker: masker(t, rules)}, &script))
	exported := staging.CreateDatabase(t)
	require.NoError(t, staging.Load(t, exported, strings.NewReader(script.String())))

	for query, want := range map[string]string{
		`SELECT count(DISTINCT email) FROM people WHERE email LIKE '%@example.com' AND shout = upper(name) AND notes IS NULL`: "3000",
		`SELECT count(*) FROM people p JOIN twins t USING (id, email)
			WHERE p.id = person AND p.name = CONVERT(t.name USING utf8mb4) AND p.name = CONVERT(login USING utf8mb4)`: "300",
		`SELECT count(*) FROM people WHERE st_x(place) = 0 AND flag = 0 AND profile -> '$.b' = 1 AND json_length(measured) = 2`: "3000",
		`SELECT count(*) FROM sessions`: "0",
		`SELECT status FROM information_schema.events WHERE event_schema = database()`: "DISABLED",
	} {
		assert.Equal(t, want, staging.Query(t, f.db, query)[0][0], query)
	}
	tables := []string{"people", "twins", "sessions"}
	assert.Equal(t, rowsOf(staging.Contents(t, f.db), tables...), rowsOf(staging.Contents(t, exported), tables...))
	assertNothingPlantedIn(t, staging.DataDir(), staging.Log()+f.log.String()+script.String())
}
