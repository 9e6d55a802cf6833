package postgres

import (
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/instance"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

const (
	reader   = `O'Brien "the reader"; --`
	writer   = "writer"
	migrator = "Migrator"
	searcher = "a name so long that its alternate role cannot hold all of it é"
	search   = `search "it's" \ x=1`
)

// primary is a server as a new Database leaves it, and what is declared for it.
type primary struct {
	*testenv.Postgres
	t           *testing.T
	admin       Admin
	want        contract.Declarations
	credentials contract.Credentials
}

func startPrimary(t *testing.T, major int) *primary {
	t.Parallel()
	p := &primary{Postgres: testenv.StartPostgres(t, major, testenv.WithSetting("autovacuum", "off")), t: t,
		credentials: contract.Credentials{contract.GenerationKey: "1"}}
	p.admin = Admin{contract.Config{Engine: "postgres", Owner: "app"}, p.URL("postgres")}
	p.want = contract.Declarations{Revision: "1", Pooler: true,
		Databases: []contract.Database{{Name: "app", Owner: "app"}, {Name: search, Owner: searcher, Extensions: []string{"earthdistance"}}},
		Users: []contract.User{
			{Name: reader, Access: map[string]contract.Level{"app": contract.ReadOnly, search: contract.ReadOnly}, ConnectionLimit: 3},
			{Name: writer, Access: map[string]contract.Level{"app": contract.ReadWrite}},
			{Name: migrator, Access: map[string]contract.Level{"app": contract.Owner}},
			{Name: searcher},
		}}
	for _, a := range contract.Accounts {
		p.credentials[a.PasswordKey()] = "secret"
	}
	for _, r := range p.want.Accounts() {
		p.credentials[r.Account.PasswordKey()], p.credentials[r.Account.AlternateKey()] = `it's \ first`, "second"
	}
	p.Exec(t, "postgres", rolesScript(p.admin.config, p.credentials, nil))
	p.Exec(t, "postgres", "CREATE DATABASE app OWNER app")
	return p
}

func (p *primary) pass() contract.DeclaredStatus {
	p.t.Helper()
	var pass instance.Pass
	require.NoError(p.t, p.admin.Declare(p.t.Context(), p.want, p.credentials, &pass))
	return pass.DeclaredStatus
}

// declare makes a pass that must succeed, and a second that must write nothing.
func (p *primary) declare() {
	p.t.Helper()
	const nextTransaction = "SELECT pg_snapshot_xmax(pg_current_snapshot())"
	require.Empty(p.t, p.pass().Problems)
	before := p.Query(p.t, "postgres", nextTransaction)
	require.Empty(p.t, p.pass().Problems)
	require.Equal(p.t, before, p.Query(p.t, "postgres", nextTransaction), "a pass that finds no drift has written")
}

func (p *primary) logins(user string) []contract.Login {
	if user == "app" {
		return []contract.Login{{User: user, Password: "secret"}}
	}
	current, alternate := p.credentials.LoginsOf("postgres", contract.UserRoles(user))
	return []contract.Login{current, alternate}
}

func (p *primary) open(l contract.Login, database string) (*pgx.Conn, error) {
	config, err := pgx.ParseConfig(p.URL("postgres"))
	require.NoError(p.t, err)
	config.User, config.Password, config.Database = l.User, l.Password, database
	return pgx.ConnectConfig(p.t.Context(), config)
}

func (p *primary) try(l contract.Login, database, script string) error {
	conn, err := p.open(l, database)
	if err != nil {
		return err
	}
	defer conn.Close(p.t.Context())
	_, err = conn.Exec(p.t.Context(), script)
	return err
}

// can and cannot try a script with both logins of a user.
func (p *primary) can(user, database, script string) {
	p.t.Helper()
	for _, l := range p.logins(user) {
		assert.NoError(p.t, p.try(l, database, script), "%s: %s", l.User, script)
	}
}

func (p *primary) cannot(user, database, script, cause string) {
	p.t.Helper()
	for _, l := range p.logins(user) {
		assert.ErrorContains(p.t, p.try(l, database, script), cause, "%s: %s", l.User, script)
	}
}

func TestEachLevelCoversTablesMadeBeforeAndAfterIt(t *testing.T) {
	for _, major := range []int{14, 18} {
		t.Run(fmt.Sprint(major), func(t *testing.T) {
			p := startPrimary(t, major)
			p.can("app", "app", `CREATE SCHEMA "Old one"; CREATE TABLE "Old one"."it's" (id serial, n int)`)
			p.declare()
			p.can("app", "app", "CREATE SCHEMA later; CREATE TABLE later.things (id serial, n int)")
			p.can(migrator, "app", "CREATE TABLE IF NOT EXISTS migrated (id serial, n int); ALTER TABLE later.things ADD IF NOT EXISTS m int")
			assert.Equal(t, [][]string{{"app"}}, p.Query(t, "app", "SELECT tableowner FROM pg_tables WHERE tablename = 'migrated'"))
			for _, table := range []string{`"Old one"."it's"`, "later.things", "migrated"} {
				p.can(reader, "app", "TABLE "+table)
				p.cannot(reader, "app", "INSERT INTO "+table+" (id) VALUES (1)", "permission denied")
				p.can(writer, "app", fmt.Sprintf("INSERT INTO %s (n) VALUES (1); UPDATE %[1]s SET n = 2; DELETE FROM %[1]s", table))
				p.cannot(writer, "app", "DROP TABLE "+table, "must be owner")
				p.cannot(searcher, "app", "TABLE "+table, "permission denied")
			}
			p.cannot(reader, "app", "CREATE TABLE public.mine ()", "permission denied")
			p.cannot(writer, "app", "CREATE TABLE public.mine ()", "permission denied")

			p.can(searcher, search, "CREATE TABLE IF NOT EXISTS pages AS SELECT earth(), lo_create(0) AS object")
			p.can(reader, search, "TABLE pages")
			p.cannot("app", search, "TABLE pages", "permission denied")
			assert.NoError(t, p.try(contract.Login{User: contract.BackupUser, Password: "secret"}, search, "SELECT lo_get(object) FROM pages"))

			p.Exec(t, "app", "CREATE TABLE by_superuser ()")
			p.declare()
			p.can(reader, "app", "TABLE by_superuser")
		})
	}
}

func TestDriftIsUndone(t *testing.T) {
	for _, major := range []int{14, 18} {
		t.Run(fmt.Sprint(major), func(t *testing.T) {
			p := startPrimary(t, major)
			p.declare()
			p.can("app", "app", "CREATE TABLE things (n int, m int); CREATE TABLE columns (n int)")
			role, alternate := identifier(reader), identifier(contract.UserRoles(reader).Alternate)
			p.Exec(t, "app", strings.NewReplacer("$role", role, "$alternate", alternate).Replace(`
				ALTER ROLE $role SUPERUSER CONNECTION LIMIT 50 PASSWORD 'known'; COMMENT ON ROLE $role IS NULL;
				ALTER ROLE $alternate NOLOGIN VALID UNTIL '2001-01-01'; ALTER ROLE $alternate RESET role;
				CREATE ROLE boss; GRANT app TO boss WITH ADMIN OPTION; GRANT pg_write_all_data TO $alternate;
				GRANT INSERT ON things TO $role; GRANT UPDATE (n) ON columns TO $role; GRANT CREATE ON SCHEMA public TO $role;
				REVOKE SELECT ON things FROM holdfast_readonly_app; GRANT DELETE ON things TO holdfast_readonly_app;
				ALTER DEFAULT PRIVILEGES FOR ROLE app REVOKE ALL ON TABLES FROM holdfast_readonly_app;
				ALTER ROLE "Migrator" IN DATABASE app RESET role; DROP ROLE holdfast_alt_writer;
				ALTER DATABASE `+identifier(search)+` OWNER TO app; SET ROLE boss; GRANT app TO $role`))
			p.declare()

			p.can("app", "app", "CREATE TABLE later ()")
			p.can(reader, "app", "TABLE things; TABLE later")
			for _, write := range []string{"INSERT INTO things VALUES (1)", "DELETE FROM things", "UPDATE columns SET n = 1", "CREATE TABLE mine ()"} {
				p.cannot(reader, "app", write, "permission denied")
			}
			p.can(writer, "app", "INSERT INTO things VALUES (1)")
			p.can(migrator, "app", "SELECT 1 / (current_user = 'app')::int")
			assert.ErrorContains(t, p.try(contract.Login{User: reader, Password: "known"}, "app", ""), "password authentication failed")
			assert.Equal(t, [][]string{{"3", searcher}}, p.Query(t, "app", "SELECT rolconnlimit, pg_get_userbyid(datdba) FROM pg_roles, pg_database "+
				"WHERE rolname = "+literal(reader)+" AND datname = "+literal(search)))
		})
	}
}

func TestWhatLeavesTheListsLosesItsAccessAndKeepsItsData(t *testing.T) {
	p := startPrimary(t, 17)
	p.declare()
	p.can("app", "app", "CREATE TABLE things ()")
	p.can(searcher, search, "CREATE TABLE IF NOT EXISTS pages AS SELECT 7 AS n")
	session, err := p.open(p.logins(searcher)[0], search)
	require.NoError(t, err)
	all := p.want

	p.want.Databases, p.want.Pooler = all.Databases[:1], false
	p.want.Users = []contract.User{{Name: reader}, {Name: migrator, Access: map[string]contract.Level{"app": contract.ReadOnly}}}
	p.declare()
	p.cannot(reader, "app", "TABLE things", "permission denied")
	p.can(migrator, "app", "TABLE things")
	p.cannot(migrator, "app", "DROP TABLE things", "must be owner")
	p.cannot(searcher, search, "", "password authentication failed")
	assert.Error(t, session.Ping(t.Context()), "its session has ended")

	p.want = contract.Declarations{}
	p.declare()
	assert.Empty(t, p.Query(t, "postgres", "SELECT rolname FROM pg_roles WHERE rolcanlogin AND "+
		"rolname !~ '^(app|"+testenv.PostgresUser+"|holdfast_(replication|backup|restore|stream))$'"))

	p.want = all
	p.declare()
	p.can(searcher, search, "SELECT 1 / (n = 7)::int, earth() FROM pages")
}

func TestAForeignRoleOrAMissingExtensionStopsNothingElse(t *testing.T) {
	p := startPrimary(t, 17)
	p.Exec(t, "postgres", "CREATE ROLE writer LOGIN CREATEDB PASSWORD 'theirs'")
	const describe = "SELECT r::text, (SELECT count(*) FROM pg_auth_members WHERE r.oid IN (member, roleid)) FROM pg_authid r WHERE rolname = 'writer'"
	before := p.Query(t, "postgres", describe)
	p.want.Databases[1].Extensions = []string{`no "such"`, "pg_trgm"}

	status := p.pass()
	require.Len(t, status.Problems, 2)
	assert.Equal(t, contract.NameTaken, status.Problems[0].Reason)
	assert.Contains(t, status.Problems[0].Message, `"writer"`)
	assert.Equal(t, contract.ExtensionMissing, status.Problems[1].Reason)
	assert.Contains(t, status.Problems[1].Message, `no \"such\"`)
	assert.Equal(t, []string{reader, migrator, searcher, "holdfast_pooler"}, status.Logins)
	assert.EqualValues(t, 1, status.Generation, "a rotation does not wait for a user that is not Holdfast's")
	p.can(reader, search, "SELECT similarity('a', 'b')")

	p.want = contract.Declarations{}
	p.pass()
	assert.Equal(t, before, p.Query(t, "postgres", describe))
}

func TestABootstrapFindsTheUsersAndNoDatabase(t *testing.T) {
	p := startPrimary(t, 17)
	p.want.UsersOnly = true
	p.declare()
	p.can(searcher, "postgres", "")
	assert.Empty(t, p.Query(t, "postgres", "SELECT FROM pg_database WHERE datname = "+literal(search)))
}

func TestAPasswordIsSetOnlyIfItDiffersAndIsNewer(t *testing.T) {
	p := startPrimary(t, 17)
	p.declare()
	const selectAll = "SELECT rolname, rolpassword FROM pg_authid ORDER BY 1"
	before := p.Query(t, "postgres", selectAll)
	stored := verifiers{}
	for _, row := range before {
		stored[row[0]] = row[1]
	}
	p.Exec(t, "postgres", rolesScript(p.admin.config, p.credentials, stored))
	assert.Equal(t, before, p.Query(t, "postgres", selectAll), "a pooler's clients rely on the salt")

	old := maps.Clone(p.credentials)
	p.credentials[contract.GenerationKey], p.credentials[contract.UserRoles(writer).Account.AlternateKey()] = "2", "third"
	p.Exec(t, "postgres", rolesScript(p.admin.config, p.credentials, stored))
	assert.EqualValues(t, 2, p.pass().Generation)
	newer := p.credentials
	p.credentials = old
	assert.Zero(t, p.pass().Generation)
	p.credentials = newer
	p.can(writer, "app", "")
}

func TestAReaderReadsEveryRelationOfAnAwkwardSchema(t *testing.T) {
	p := startPrimary(t, 17)
	p.LoadFile(t, "app", filepath.Join(testenv.Root(t), "tests", "testdata", "awkward.postgres.sql"))
	p.declare()
	relations := p.Query(t, "app", "SELECT oid::regclass FROM pg_class WHERE relkind IN ('r', 'p', 'v') AND oid > 16384")
	require.Greater(t, len(relations), 20)
	for _, relation := range relations {
		p.can(reader, "app", "TABLE "+relation[0])
	}
}
