package mysql

import (
	"database/sql"
	"maps"
	"net/url"
	"strings"
	"testing"

	client "github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/instance"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	reader   = `O'Brien "\" ` + "`é`; --"
	writer   = "writer"
	migrator = "Migrator"
	searcher = "searcher"
	search   = "se_rch `it's` 100%"
	denied   = "denied"
)

// primaryServer is a server as a new Database leaves it, and what is declared for it.
type primaryServer struct {
	*testenv.MySQL
	t           *testing.T
	want        contract.Declarations
	credentials contract.Credentials
}

func connectTo(t *testing.T, server *testenv.MySQL, l contract.Login, params map[string]string) (*sql.DB, error) {
	address, err := url.Parse(server.URL(""))
	require.NoError(t, err)
	config := client.NewConfig()
	config.Net, config.Addr, config.User, config.Passwd, config.Params = "tcp", address.Host, l.User, l.Password, params
	return open(config)
}

func adminOf(t *testing.T, server *testenv.MySQL) Admin {
	return Admin{contract.Config{Engine: "mysql", Owner: "app"}, func() (*sql.DB, error) {
		return connectTo(t, server, contract.Login{User: testenv.MySQLUser, Password: testenv.MySQLPassword}, sessionSettings)
	}}
}

func newPrimary(t *testing.T, server *testenv.MySQL) *primaryServer {
	p := &primaryServer{MySQL: server, t: t, credentials: contract.Credentials{contract.GenerationKey: "1"}}
	p.want = contract.Declarations{Revision: "1", Databases: []contract.Database{{Name: "app", Owner: "app"}, {Name: search, Owner: searcher}},
		Users: []contract.User{
			{Name: reader, Access: map[string]contract.Level{"app": contract.ReadOnly, search: contract.ReadOnly}, ConnectionLimit: 30},
			{Name: writer, Access: map[string]contract.Level{"app": contract.ReadWrite}},
			{Name: migrator, Access: map[string]contract.Level{"app": contract.Owner}},
			{Name: searcher},
		}}
	for _, r := range p.want.Accounts() {
		p.credentials[r.Account.PasswordKey()], p.credentials[r.Account.AlternateKey()] = `it's \ first`, "second"
	}
	p.Exec(t, "", "CREATE DATABASE app; CREATE USER app IDENTIFIED BY 'secret'; GRANT ALL ON app.* TO app; CREATE USER "+contract.ReplicationUser)
	return p
}

func (p *primaryServer) pass() contract.DeclaredStatus {
	p.t.Helper()
	var pass instance.Pass
	require.NoError(p.t, adminOf(p.t, p.MySQL).Declare(p.t.Context(), p.want, p.credentials, &pass))
	return pass.DeclaredStatus
}

// declare makes a pass that must succeed, and a second that must write nothing.
func (p *primaryServer) declare() {
	p.t.Helper()
	require.Empty(p.t, p.pass().Problems)
	before := p.Query(p.t, "", "SHOW BINARY LOGS")
	require.Empty(p.t, p.pass().Problems)
	require.Equal(p.t, before, p.Query(p.t, "", "SHOW BINARY LOGS"), "a pass that finds no drift has written")
}

func (p *primaryServer) logins(user string) []contract.Login {
	if user == "app" {
		return []contract.Login{{User: user, Password: "secret"}}
	}
	current, alternate := p.credentials.LoginsOf("mysql", contract.UserRoles(user))
	return []contract.Login{current, alternate}
}

func (p *primaryServer) try(l contract.Login, script string) error {
	db, err := connectTo(p.t, p.MySQL, l, nil)
	require.NoError(p.t, err)
	defer db.Close()
	_, err = db.ExecContext(p.t.Context(), script)
	return err
}

// can and cannot try a script with both passwords of a user.
func (p *primaryServer) can(user, script string) {
	p.t.Helper()
	for _, l := range p.logins(user) {
		assert.NoError(p.t, p.try(l, script), "%s: %s", user, script)
	}
}

func (p *primaryServer) cannot(user, script, cause string) {
	p.t.Helper()
	for _, l := range p.logins(user) {
		assert.ErrorContains(p.t, p.try(l, script), cause, "%s: %s", user, script)
	}
}

// Each server takes seconds to start, so the checks share one.
func TestDeclarationsAreKept(t *testing.T) {
	for _, version := range []testenv.MySQLVersion{testenv.MySQL84, testenv.MySQL9} {
		t.Run(string(version), func(t *testing.T) {
			t.Parallel()
			p := newPrimary(t, testenv.StartMySQL(t, version, testenv.WithFlags("--log-bin")))
			p.checkABootstrapFindsTheUsersAndNoDatabase()
			p.checkEachLevelCoversLaterTables()
			p.checkDriftIsUndone()
			p.checkAStaleMountSetsNoPassword()
			p.checkLeavingUsersAreLockedAndForeignOnesLeftAlone()
		})
	}
}

func (p *primaryServer) checkABootstrapFindsTheUsersAndNoDatabase() {
	p.want.UsersOnly = true
	p.declare()
	p.can(searcher, "DO 0")
	p.Exec(p.t, "", "CREATE DATABASE "+identifier(search)+"; GRANT ALL ON "+identifier(grantPattern(search))+".* TO app; DROP DATABASE "+identifier(search))
	p.want.UsersOnly = false
}

func (p *primaryServer) checkEachLevelCoversLaterTables() {
	p.declare()
	p.can(migrator, "CREATE TABLE IF NOT EXISTS app.things (n int)")
	p.can(reader, "TABLE app.things")
	p.cannot(reader, "INSERT INTO app.things VALUES (1)", denied)
	p.can(writer, "INSERT INTO app.things VALUES (1); UPDATE app.things SET n = 2; DELETE FROM app.things")
	p.cannot(writer, "DROP TABLE app.things", denied)
	p.cannot(searcher, "TABLE app.things", denied)

	pages, lookalike := identifier(search)+".pages", identifier(strings.Replace(search, "_", "a", 1))
	p.can(searcher, "CREATE TABLE IF NOT EXISTS "+pages+" (n int)")
	p.can(reader, "TABLE "+pages)
	p.can("app", "DO 0")
	p.cannot("app", "TABLE "+pages, denied)
	p.cannot(searcher, "CREATE DATABASE "+lookalike, denied)
}

func (p *primaryServer) checkDriftIsUndone() {
	p.Exec(p.t, "", strings.ReplaceAll(`ALTER USER $user IDENTIFIED BY 'known' WITH MAX_USER_CONNECTIONS 1 ACCOUNT LOCK;
		GRANT SUPER, DELETE, BACKUP_ADMIN ON *.* TO $user WITH GRANT OPTION; GRANT ALL ON app.* TO $user WITH GRANT OPTION; REVOKE SELECT ON app.* FROM $user;
		GRANT INSERT, UPDATE (n) ON app.things TO $user; CREATE ROLE boss; GRANT boss TO $user; GRANT SELECT ON mysql.* TO $user;
		GRANT SELECT ON app.things TO searcher; ALTER USER writer PASSWORD EXPIRE; ALTER USER Migrator DISCARD OLD PASSWORD`, "$user", account(reader)))
	p.declare()
	p.can(reader, "TABLE app.things")
	for _, statement := range []string{"INSERT INTO app.things VALUES (1)", "UPDATE app.things SET n = 1", "DELETE FROM app.things", "TABLE mysql.user"} {
		p.cannot(reader, statement, denied)
	}
	assert.Len(p.t, p.Query(p.t, "", "SHOW GRANTS FOR "+account(reader)), 3, "usage, and two databases")
	assert.ErrorContains(p.t, p.try(contract.Login{User: reader, Password: "known"}, "DO 0"), denied)
	assert.Equal(p.t, [][]string{{"30"}}, p.Query(p.t, "", "SELECT max_user_connections FROM mysql.user WHERE user = "+literal(reader)))
	p.can(writer, "TABLE app.things")
	p.can(migrator, "TABLE app.things")
	p.can(searcher, "TABLE app.things")
}

func (p *primaryServer) checkAStaleMountSetsNoPassword() {
	old := maps.Clone(p.credentials)
	p.credentials[contract.GenerationKey], p.credentials[contract.UserRoles(writer).Account.AlternateKey()] = "2", "third"
	p.Exec(p.t, "", "ALTER USER "+contract.ReplicationUser+` ATTRIBUTE '{"holdfast_generation": "2"}'`)
	assert.EqualValues(p.t, 2, p.pass().Generation)
	newer := p.credentials
	p.credentials = old
	assert.Zero(p.t, p.pass().Generation)
	p.credentials = newer
	p.can(writer, "DO 0")
}

func (p *primaryServer) checkLeavingUsersAreLockedAndForeignOnesLeftAlone() {
	p.Exec(p.t, "", "CREATE USER theirs@'10.%' IDENTIFIED BY 'theirs'")
	db, err := connectTo(p.t, p.MySQL, p.logins(searcher)[0], nil)
	require.NoError(p.t, err)
	defer db.Close()
	session, err := db.Conn(p.t.Context())
	require.NoError(p.t, err)
	defer session.Close()
	all := p.want

	p.want.Users, p.want.Databases = []contract.User{{Name: "theirs"}, {Name: writer}}, all.Databases[:1]
	p.credentials[contract.UserRoles("theirs").Account.PasswordKey()] = "ours"
	status := p.pass()
	require.Len(p.t, status.Problems, 1)
	assert.Equal(p.t, contract.NameTaken, status.Problems[0].Reason)
	assert.Equal(p.t, []string{writer}, status.Logins)
	assert.Equal(p.t, [][]string{{"10.%", "N"}}, p.Query(p.t, "", "SELECT host, account_locked FROM mysql.user WHERE user = 'theirs'"))
	p.can(writer, "DO 0")
	p.cannot(writer, "TABLE app.things", denied)
	p.cannot(searcher, "DO 0", "locked")
	assert.Error(p.t, session.PingContext(p.t.Context()), "its session has ended")

	p.want = all
	p.declare()
	p.can(searcher, "TABLE "+identifier(search)+".pages")
}
