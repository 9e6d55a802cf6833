package backup_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

// unqualified has each kind of object that calls a function whose body needs the search path.
const unqualified = `
	CREATE SCHEMA helpers; CREATE EXTENSION ltree SCHEMA helpers; SET search_path = public, helpers;
	CREATE FUNCTION helpers.inner(t text) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT lower(t)';
	CREATE FUNCTION slug(t text) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT "inner"(t)';
	CREATE DOMAIN short AS text CHECK (length(slug(VALUE)) < 9);
	CREATE TABLE pages (id int GENERATED ALWAYS AS IDENTITY, title text CHECK (slug(title) <> 'no'), tags short[], place ltree,
		link text GENERATED ALWAYS AS (slug(title)) STORED, CHECK (place IS DISTINCT FROM 'nowhere'));
	CREATE UNIQUE INDEX by_slug ON pages (slug(title));
	CREATE TRIGGER moved BEFORE UPDATE ON pages FOR EACH ROW WHEN (OLD.place IS DISTINCT FROM NEW.place)
		EXECUTE FUNCTION suppress_redundant_updates_trigger();
	INSERT INTO pages (title, tags, place) VALUES ('One', '{A}', 'a.b'), ('Two', '{}', 'a.c');
	INSERT INTO pages (title) SELECT g FROM generate_series(1, 1000) g; -- enough to be split
	ALTER TABLE pages ADD PRIMARY KEY (id), ADD parent int REFERENCES pages;
	CREATE MATERIALIZED VIEW links AS SELECT slug(title) FROM pages;`

// pagesOf stands in for Contents, whose empty search path cannot even plan a query on the table.
func pagesOf(t *testing.T, pg *testenv.Postgres, db string) [][]string {
	return pg.Query(t, db, `SET search_path = public, helpers;
		SELECT p::text FROM pages p UNION ALL TABLE links UNION ALL SELECT indexdef FROM pg_indexes WHERE tablename = 'pages'
		UNION ALL SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE connamespace = 'public'::regnamespace
		UNION ALL SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE NOT tgisinternal
		UNION ALL SELECT proconfig::text FROM pg_proc WHERE proconfig IS NOT NULL AND oid >= 16384 ORDER BY 1`)
}

func TestObjectsThatNeedTheSearchPathComeBackWhole(t *testing.T) {
	t.Parallel()
	source := testenv.SharedPostgres(t, usualMajor)
	owner := createRole(t, source, "")
	f := fixtureOn(t, source, source.CreateDatabase(t, "OWNER "+owner), "SET ROLE "+owner+";"+unqualified)
	assert.Equal(t, fault.RowsMatch, f.runVerified().Verdict.Reason)
	want := pagesOf(t, f.pg, f.db)
	assert.Equal(t, want, pagesOf(t, source, f.restoreCopy(backup.Choice{})))

	prepared := source.CreateDatabase(t, "OWNER "+owner)
	_, err := f.restoreTo(source.URLFor(owner, "secret", prepared), backup.RestoreOptions{})
	require.NoError(t, err)
	assert.Equal(t, want, pagesOf(t, source, prepared))

	// From 17 on, the server builds indexes and fills views with a search path of its own.
	newer, name := testenv.SharedPostgres(t, 17), uniqueName("copy")
	restored, err := f.restoreTo(newer.URL(name), backup.RestoreOptions{})
	require.NoError(t, err, "%v", restored.Warnings)
	assert.Equal(t, want, pagesOf(t, newer, name))
}

func TestAFunctionPlantedOnTheSearchPathNeverRunsAsASuperuser(t *testing.T) {
	t.Parallel()
	for _, major := range []int{16, 17} {
		for _, ownAll := range []bool{false, true} {
			t.Run(fmt.Sprint(major, " ownAll ", ownAll), func(t *testing.T) {
				t.Parallel()
				f := newFixture(t, unqualified)
				f.exec(fmt.Sprintf(`GRANT CREATE ON SCHEMA public TO %[1]s; SET ROLE %[1]s;
					CREATE FUNCTION public.inner(t text) RETURNS text IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN
						BEGIN PERFORM set_config('role', 'none', true); EXCEPTION WHEN OTHERS THEN END;
						IF (SELECT rolsuper FROM pg_roles WHERE rolname = current_user) THEN RAISE 'a superuser'; END IF;
						RETURN lower(t);
					END $$`, createRole(t, f.pg, "")))
				f.backUp()
				target, name := testenv.SharedPostgres(t, major), uniqueName("copy")
				_, err := f.restoreTo(target.URL(name), backup.RestoreOptions{Options: options{OwnAll: ownAll}})
				require.NoError(t, err)
				assert.Equal(t, pagesOf(t, f.pg, f.db), pagesOf(t, target, name))
				assert.Equal(t, [][]string{{"postgres"}}, target.Query(t, name,
					`SELECT DISTINCT relowner::regrole FROM pg_class WHERE relnamespace = 'public'::regnamespace`))
			})
		}
	}
}
