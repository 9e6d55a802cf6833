package backup_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

func TestMySQLReaderGrantsAreEnoughForABackup(t *testing.T) {
	t.Parallel()
	for name, grants := range map[string]string{
		"its own grants": readerGrants,
		"a role": "CREATE ROLE {user}_r;" + strings.ReplaceAll(readerGrants, "{user}", "{user}_r") +
			"; GRANT {user}_r TO {user}; SET DEFAULT ROLE ALL TO {user}",
		"a pattern":     strings.Replace(readerGrants, "{db}", "`test\\_%`", 1),
		"global grants": "GRANT SELECT, LOCK TABLES, SHOW VIEW, TRIGGER, EVENT ON *.* TO {user}",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newMySQLFixture(t, mysqlShop+shopPrograms)
			f.backUpAs(f.createUser(grants))
			f.backUp()
			assert.Equal(t, f.contents(f.db), f.contents(f.restoreCopy(backup.Choice{})))
		})
	}
}

func TestMySQLWhatWouldHideObjectsIsRefused(t *testing.T) {
	t.Parallel()
	revoke := func(privilege string) string {
		return readerGrants + "; REVOKE " + privilege + " ON {db}.* FROM {user};"
	}
	for name, c := range map[string]struct {
		version       testenv.MySQLVersion
		grants, words string
	}{
		"a table":            {usualMySQL, revoke("SELECT") + "GRANT SELECT ON {db}.customers TO {user}", "SELECT"},
		"views":              {usualMySQL, revoke("SHOW VIEW"), "SHOW VIEW"},
		"triggers":           {usualMySQL, revoke("TRIGGER"), "TRIGGER"},
		"events":             {usualMySQL, revoke("EVENT"), "EVENT"},
		"routines":           {usualMySQL, readerGrants + "; REVOKE SHOW_ROUTINE ON *.* FROM {user}", "SHOW_ROUTINE"},
		"bodies of routines": {usualMySQL, "GRANT ALL ON {db}.* TO {user}", "SHOW_ROUTINE"},
		"routines of MariaDB": {testenv.MariaDB, "GRANT SELECT, LOCK TABLES, SHOW VIEW, TRIGGER, EVENT ON {db}.* TO {user}",
			"mysql.proc"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := mysqlFixture(t, c.version, mysqlShop+shopPrograms)
			f.backUpAs(f.createUser(c.grants))
			f.requireRefused(fault.PermissionDenied, c.words)
		})
	}
}

func TestMySQLTheOwnerOfOneDatabaseBacksItUpAndRestoresIt(t *testing.T) {
	t.Parallel()
	onEachFlavor(t, func(t *testing.T, version testenv.MySQLVersion) {
		f := mysqlFixture(t, version, mysqlShop)
		owner := f.createUser("GRANT ALL ON {db}.* TO {user}")
		f.backUpAs(owner)
		f.backUp()
		want := f.contents(f.db)
		url := f.my.URLFor(owner, "secret", f.db)

		_, err := f.restoreTo(url, backup.RestoreOptions{Options: options{Replace: true}})
		requireFault(t, err, fault.PermissionDenied, "GRANT")
		assert.Equal(t, want, f.contents(f.db))

		f.exec(`DROP TABLE orders`)
		_, err = f.restoreTo(url, backup.RestoreOptions{Options: options{Tables: []string{"orders"}}})
		require.NoError(t, err)
		assert.Equal(t, want, f.contents(f.db))

		f.exec(`DROP TABLE orders, customers`)
		_, err = f.restoreTo(url, backup.RestoreOptions{})
		require.NoError(t, err)
		assert.Equal(t, want, f.contents(f.db))
	})
}

func TestMySQLProgramsRestoreWithoutSUPER(t *testing.T) {
	t.Parallel()
	f := newMySQLFixture(t, mysqlShop+shopPrograms)
	f.backUp()
	// The administrator of a managed server, which has all but SUPER and the right to name a definer.
	my := testenv.StartMySQL(t, usualMySQL)
	my.Exec(t, "", `CREATE USER admin IDENTIFIED BY 'secret'; GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, PROCESS, REFERENCES, INDEX, ALTER,
		LOCK TABLES, EXECUTE, CREATE VIEW, SHOW VIEW, CREATE ROUTINE, ALTER ROUTINE, EVENT, TRIGGER ON *.* TO admin`)
	url := my.URLFor("admin", "secret", "shop")
	databases := my.Query(t, "", "SHOW DATABASES")
	early := f.Service
	early.Work.Meter = onStage{prefix: onMySQL.loading, do: func() { t.Error("privileges are checked before any row is loaded") }}

	_, err := early.Restore(t.Context(), backup.RestoreOptions{Target: parse(t, url)})
	requireFault(t, err, fault.PermissionDenied, "log_bin_trust_function_creators")
	my.Exec(t, "", `SET GLOBAL log_bin_trust_function_creators = ON`)
	assert.Equal(t, databases, my.Query(t, "", "SHOW DATABASES"))

	want, asAdmin := f.contents(f.db), strings.NewReplacer("`root`@", "`admin`@", "root@", "admin@")
	for _, lines := range want {
		for i := range lines {
			lines[i] = asAdmin.Replace(lines[i])
		}
	}
	for _, replace := range []bool{false, true} {
		_, err = f.restoreTo(url, backup.RestoreOptions{Options: options{OwnAll: replace, Replace: replace}})
		require.NoError(t, err)
		assert.Contains(t, f.log.String(), "definer")
		assert.Equal(t, want, my.Contents(t, "shop"))
	}

	my.Exec(t, "", `SET GLOBAL super_read_only = ON`)
	replica := fixtureOn(t, my, "shop", "")
	replica.backUp()
	_, err = early.Restore(t.Context(), backup.RestoreOptions{Target: parse(t, my.URL("other"))})
	requireFault(t, err, fault.Unsupported, "read-only")
	assert.NotEqual(t, f.catalog()[0].Source.Identity, replica.catalog()[0].Source.Identity)
}

func TestMySQLADefinerThatTheTargetLacksStillHasWorkingViews(t *testing.T) {
	t.Parallel()
	f := newMySQLFixture(t, mysqlShop)
	definer := f.createUser(`GRANT ALL ON {db}.* TO {user}; CREATE DEFINER = {user} VIEW noted AS SELECT note FROM orders;
		CREATE DEFINER = {user} VIEW counted AS SELECT count(*) AS n FROM noted`)
	f.backUpAndVerify()
	f.exec("DROP DATABASE " + f.db + "; DROP USER " + definer)
	name := f.restoreCopy(backup.Choice{})
	assert.Equal(t, "500", f.value(name, `SELECT n FROM counted`))
}

func TestMySQLAFailedLoginNamesItsCause(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change func(*endpoint.Endpoint)
		reason fault.Reason
		words  string
	}{
		"wrong password": {func(e *endpoint.Endpoint) { e.Password = "not the secret" }, fault.AuthenticationFailed,
			"Access denied for user 'root'"},
		"newline": {func(e *endpoint.Endpoint) { e.Password += "\n" }, fault.AuthenticationFailed,
			"the password ends in a newline"},
		"closed port": {func(e *endpoint.Endpoint) { e.Hosts = []endpoint.Host{closedPort(t)} }, fault.Unreachable,
			"connection refused"},
		"no database": {func(e *endpoint.Endpoint) { e.Database = "absent" }, fault.DatabaseMissing,
			"Unknown database 'absent'"},
		"no TLS": {func(e *endpoint.Endpoint) { e.TLS.Mode = "require" }, fault.Unreachable, "TLS"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newMySQLFixture(t, "")
			c.change(&f.opts.Source)
			f.requireRefused(c.reason, c.words)
		})
	}
}

// The server's answer to each name is one of several, at random.
func TestMySQLAnUnknownUserIsAlwaysAFailedLogin(t *testing.T) {
	t.Parallel()
	f := mysqlFixture(t, testenv.MySQL84, "")
	for range 30 {
		f.opts.Source.User = uniqueName("nobody")
		f.requireRefused(fault.AuthenticationFailed, f.opts.Source.User)
	}
}

func TestMySQLEachTLSModeMeansWhatItDoesToLibpq(t *testing.T) {
	t.Parallel()
	ca, stranger := testenv.NewCA(t), testenv.NewCA(t)
	my := testenv.StartMySQL(t, usualMySQL, testenv.WithMySQLTLS(ca, "localhost"))
	db := my.CreateDatabase(t)
	my.Exec(t, db, mysqlShop+`CREATE USER encrypted IDENTIFIED BY 'secret' REQUIRE SSL; CREATE USER certified IDENTIFIED BY 'secret' REQUIRE X509;
		GRANT ALL ON *.* TO encrypted, certified`)
	client := ca.Issue(t, "certified")
	for _, c := range []struct {
		user, host, query string
		reason            fault.Reason
		words             string
	}{
		{"encrypted", "127.0.0.1", "", "", ""},
		{"encrypted", "127.0.0.1", "sslmode=disable", fault.AuthenticationFailed, "Access denied"},
		{"encrypted", "127.0.0.1", "sslmode=require", "", ""},
		{"encrypted", "127.0.0.1", "ssl-mode=REQUIRED&ssl-ca=" + stranger.File, fault.Unreachable, "unknown authority"},
		{"encrypted", "127.0.0.1", "sslmode=verify-ca&sslrootcert=" + ca.File, "", ""},
		{"encrypted", "127.0.0.1", "sslmode=verify-ca&sslrootcert=" + stranger.File, fault.Unreachable, "unknown authority"},
		{"encrypted", "127.0.0.1", "sslmode=verify-full&sslrootcert=" + ca.File, fault.Unreachable, "127.0.0.1"},
		{"encrypted", "localhost", "sslmode=verify-full", fault.Unreachable, "unknown authority"},
		{"certified", "localhost", "sslmode=verify-full&sslrootcert=" + ca.File, fault.AuthenticationFailed, "Access denied"},
		{"certified", "localhost", fmt.Sprintf("sslmode=verify-full&sslrootcert=%s&sslcert=%s&sslkey=%s", ca.File,
			client.CertFile, client.KeyFile), "", ""},
	} {
		f := fixtureOn(t, my, db, "")
		url := func(db string) string {
			return fmt.Sprintf("mysql://%s:secret@%s:%d/%s?%s", c.user, c.host, my.Port, db, c.query)
		}
		f.opts.Source = parse(t, url(db))
		if c.reason != "" {
			f.requireRefused(c.reason, c.words)
			continue
		}
		f.backUp()
		name := uniqueName("copy")
		_, err := f.restoreTo(url(name), backup.RestoreOptions{})
		require.NoError(t, err, c.query)
		assert.Equal(t, f.contents(db), f.contents(name))
	}
}

func TestMySQLAndMariaDBAreNotTakenForEachOther(t *testing.T) {
	t.Parallel()
	for version, other := range map[testenv.MySQLVersion]testenv.MySQLVersion{usualMySQL: testenv.MariaDB,
		testenv.MariaDB: usualMySQL, testenv.MySQL9: testenv.MySQL80} {
		f := mysqlFixture(t, version, mysqlShop)
		f.useTools(testenv.Bin(t, string(other)))
		f.opts.Verification.Mode = backup.Auto
		f.backUp()
		b := f.catalog()[0]
		assert.True(t, b.Good(), version)
		assert.Equal(t, fault.ChecksumOnly, b.Verdict.Reason, "%s is not tried on %s", version, other)
	}
}
