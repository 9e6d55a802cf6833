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

// ownedShop is a backup of a database with an owner, a reader and a trusted extension. The roles are
// dropped afterwards, so the server is one that lacks them.
type ownedShop struct {
	*fixture
	owner, reader string
	want          map[string][]string
}

func newOwnedShop(t *testing.T, major int) ownedShop {
	t.Helper()
	pg := testenv.SharedPostgres(t, major)
	s := ownedShop{owner: createRole(t, pg, ""), reader: createRole(t, pg, "")}
	s.fixture = fixtureOn(t, pg, pg.CreateDatabase(t), fmt.Sprintf(`
		CREATE EXTENSION citext; GRANT CREATE ON SCHEMA public TO %[1]s; SET ROLE %[1]s; %[3]s
		GRANT SELECT ON orders TO %[2]s; REVOKE INSERT ON orders FROM %[1]s;
		ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO %[2]s;
		ALTER TABLE customers ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
		SELECT lo_from_bytea(0, 'an attachment')`, s.owner, s.reader, smallShop))
	s.backUp()
	s.want = s.contents(s.db)
	pg.Exec(t, "postgres", "DROP DATABASE "+s.db)
	pg.Exec(t, "postgres", "DROP ROLE "+s.owner+", "+s.reader)
	return s
}

func (s ownedShop) restoreAs(user, db string, ownAll bool) error {
	_, err := s.restoreTo(s.pg.URLFor(user, "secret", db), backup.RestoreOptions{Options: options{OwnAll: ownAll}})
	return err
}

const ordersOwner = `SELECT tableowner FROM pg_tables WHERE tablename = 'orders'`

func TestPreserveMakesMissingRolesWithoutLogin(t *testing.T) {
	t.Parallel()
	for _, major := range []int{14, 17} {
		for _, attributes := range []string{"SUPERUSER", "CREATEDB CREATEROLE"} {
			t.Run(fmt.Sprint(major, " ", attributes), func(t *testing.T) {
				t.Parallel()
				s, name := newOwnedShop(t, major), uniqueName("copy")
				require.NoError(t, s.restoreAs(createRole(t, s.pg, attributes), name, false))
				assert.Equal(t, s.want, s.contents(name))
				assert.Equal(t, s.owner, s.value(name, ordersOwner))
				assert.Equal(t, [][]string{{"t", "f", "f"}}, s.pg.Query(t, name, fmt.Sprintf(`SELECT has_table_privilege('%[2]s', 'orders', 'SELECT'),
					has_table_privilege('%[1]s', 'orders', 'INSERT'), bool_or(rolcanlogin) FROM pg_roles WHERE rolname IN ('%[1]s', '%[2]s')`, s.owner, s.reader)))
			})
		}
	}
}

func TestTargetGivesAllToTheRestoringUser(t *testing.T) {
	t.Parallel()
	s := newOwnedShop(t, usualMajor)
	creator, plain := createRole(t, s.pg, "CREATEDB"), createRole(t, s.pg, "")
	// An application's user, with the empty database that was made for it, and already connected to it.
	prepared := s.pg.CreateDatabase(t, "OWNER "+plain)
	waiting := s.pg.Connect(t, prepared)

	for user, name := range map[string]string{creator: uniqueName("copy"), plain: prepared} {
		requireFault(t, s.restoreAs(user, name, false), fault.PermissionDenied, "lacks the roles", s.owner, "ownership Target")
		require.NoError(t, s.restoreAs(user, name, true))
		assert.Equal(t, s.want, s.contents(name))
		assert.Equal(t, user, s.value(name, ordersOwner))
	}
	assert.Equal(t, "0", s.value("postgres", fmt.Sprintf(`SELECT count(*) FROM pg_roles WHERE rolname IN ('%s', '%s')`, s.owner, s.reader)))
	assert.NoError(t, waiting.Exec(t.Context(), "TABLE orders").Close())
}

func TestPrivilegesAreCheckedBeforeAnythingIsLoaded(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop)
	f.backUp()
	f.Work.Meter = onStage{do: func() { t.Error("work began") }}
	plain, creator := createRole(t, f.pg, ""), createRole(t, f.pg, "CREATEDB")
	for _, c := range []struct {
		user, db string
		opts     backup.RestoreOptions
		words    string
	}{
		{plain, uniqueName("copy"), backup.RestoreOptions{Options: options{OwnAll: true}}, "grant CREATEDB"},
		{creator, uniqueName("copy"), backup.RestoreOptions{}, "objects in the backup belong to postgres"},
		{creator, f.db, backup.RestoreOptions{Options: options{OwnAll: true, Replace: true}}, "must own it"},
		{creator, f.db, backup.RestoreOptions{Options: options{OwnAll: true, Replace: true, Tables: []string{"orders"}}}, "must own table public.orders"},
		{creator, f.pg.CreateDatabase(t), backup.RestoreOptions{Options: options{OwnAll: true, Key: "shop/x"}}, "must own database"},
	} {
		_, err := f.restoreTo(f.pg.URLFor(c.user, "secret", c.db), c.opts)
		requireFault(t, err, fault.PermissionDenied, c.words)
	}
}

func TestAPolicyGetsItsRoleWhateverTheOwnership(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop)
	tenant := createRole(t, f.pg, "")
	f.exec(`CREATE POLICY own ON orders TO ` + tenant + ` USING (customer = 1)`)
	f.backUpAndVerify()
	want := f.contents(f.db)
	f.exec(`DROP POLICY own ON orders; DROP ROLE ` + tenant)

	name := uniqueName("copy")
	_, err := f.restoreTo(f.pg.URL(name), backup.RestoreOptions{Options: options{OwnAll: true}})
	require.NoError(t, err)
	assert.Equal(t, want, f.contents(name))
}
