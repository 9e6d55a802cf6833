package backup_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

// requireRefused asserts that the check and the run both fail the same way, and write nothing.
func (f *fixture) requireRefused(reason fault.Reason, words ...string) {
	f.t.Helper()
	_, err := f.Check(f.t.Context(), f.opts, true)
	requireFault(f.t, err, reason, words...)
	_, err = f.run()
	requireFault(f.t, err, reason, words...)
	assert.NotContains(f.t, err.Error(), "secret")
	assert.Empty(f.t, f.files())
}

func TestAReaderOfAllDataNeedsNoMore(t *testing.T) {
	t.Parallel()
	f := awkwardFixture(t, usualMajor)
	user := createRole(t, f.pg, "IN ROLE pg_read_all_data BYPASSRLS")
	f.exec(`DO $$ BEGIN EXECUTE format('GRANT SELECT ON LARGE OBJECT %s TO ` + user + `', (TABLE attachments)); END $$;
		REVOKE ALL ON pg_authid FROM PUBLIC`)
	f.opts.Source = parse(t, f.pg.URLFor(user, "secret", f.db))
	f.backUpAndVerify()
	assert.Equal(t, f.contents(f.db), f.contents(f.restoreCopy(backup.Choice{})))

	reader, err := f.Repository.Open(t.Context(), f.ids()[0], nil)
	require.NoError(t, err)
	databases, err := reader.Describe(t.Context())
	require.NoError(t, err)
	assert.Contains(t, string(databases[0].Detail), fmt.Sprintf(`{"name":%q,"login":true,"memberOf":["pg_read_all_data"]`, user))
	assert.NotContains(t, string(databases[0].Detail), "SCRAM")
}

func TestWhatWouldHideRowsIsRefused(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		role, sql string
		reason    fault.Reason
		words     []string
	}{
		"a table without a grant": {
			"", `GRANT SELECT ON customers, customers_id_seq, orders_id_seq TO %s`,
			fault.PermissionDenied, []string{"permission denied for public.orders;", "grant pg_read_all_data"},
		},
		"grants on columns": {
			"", `GRANT SELECT ON customers, customers_id_seq, orders_id_seq TO %[1]s; GRANT SELECT (id, customer, note) ON orders TO %[1]s`,
			fault.PermissionDenied, []string{"public.orders"},
		},
		"row security": {
			"IN ROLE pg_read_all_data", `ALTER TABLE orders ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON orders TO %s USING (id < 3)`,
			fault.PermissionDenied, []string{"public.orders", "BYPASSRLS"},
		},
		"a large object": {
			"IN ROLE pg_read_all_data", `SELECT lo_create(4242), '%s'`,
			fault.PermissionDenied, []string{"large objects 4242 (owned by postgres)"},
		},
		"TimescaleDB": {
			"SUPERUSER", `CREATE EXTENSION hstore; UPDATE pg_extension SET extname = 'timescaledb' WHERE extname = 'hstore'; SELECT '%s'`,
			fault.Unsupported, []string{"extension timescaledb"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, smallShop)
			user := createRole(t, f.pg, c.role)
			f.exec(fmt.Sprintf(c.sql, user))
			f.opts.Source = parse(t, f.pg.URLFor(user, "secret", f.db))
			f.requireRefused(c.reason, c.words...)
		})
	}
}

func TestRowSecurityThatAppearsAfterTheCheckIsAnError(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop)
	f.opts.Source = parse(t, f.pg.URLFor(createRole(t, f.pg, "IN ROLE pg_read_all_data"), "secret", f.db))
	f.useStore(hooked{Store: f.openStore(), afterPut: func(key string) {
		if filepath.Base(key) == "started.json" {
			f.exec(`ALTER TABLE orders ENABLE ROW LEVEL SECURITY`)
		}
	}})
	_, err := f.run()
	requireFault(t, err, fault.PermissionDenied, "row-level security")
}

func TestExcludingATableThatOthersReferToIsRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop)
	f.opts.ExcludeTableData = []string{"customers"}
	f.requireRefused(fault.InvalidInput, "public.orders has a foreign key to public.customers")
}

func closedPort(t *testing.T) endpoint.Host {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return endpoint.Host{Name: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port}
}

func TestAFailedLoginNamesItsCause(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change func(*endpoint.Endpoint)
		reason fault.Reason
		words  string
	}{
		"wrong password": {func(e *endpoint.Endpoint) { e.Password = "not the secret" }, fault.AuthenticationFailed, `password authentication failed for user "postgres"`},
		"space":          {func(e *endpoint.Endpoint) { e.Password += " " }, fault.AuthenticationFailed, "ends with a space"},
		"newline":        {func(e *endpoint.Endpoint) { e.Password += "\n" }, fault.AuthenticationFailed, "the password ends in a newline"},
		"closed port":    {func(e *endpoint.Endpoint) { e.Hosts = []endpoint.Host{closedPort(t)} }, fault.Unreachable, "connection refused"},
		"no database":    {func(e *endpoint.Endpoint) { e.Database = "absent" }, fault.DatabaseMissing, `database "absent" does not exist`},
		"no TLS":         {func(e *endpoint.Endpoint) { e.TLS.Mode = "require" }, fault.Unreachable, "server refused TLS"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "")
			c.change(&f.opts.Source)
			f.requireRefused(c.reason, c.words)
		})
	}
}

func TestToolsOlderThanTheServerAreNamedWithTheServersVersion(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop)
	f.useTools(testenv.Bin(t, "postgres14"))
	f.requireRefused(fault.ToolTooOld, "is from PostgreSQL 14, and this needs 16")
	outcome, _ := f.run()
	assert.Equal(t, "16", outcome.Server.Major)

	f.useTools(t.TempDir())
	f.requireRefused(fault.ToolMissing, "pg_dump is not on PATH")
	_, err := f.Check(t.Context(), f.opts, false)
	assert.NoError(t, err, "a check without the tools does not miss them")
}

func TestADumpToolThatDiesHalfwayFailsTheRunAndPrunesNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop)
	f.backUp()
	f.backUp()
	before := f.backupFiles()

	dir := t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\n[ \"$1\" = --version ] && exec %[1]s \"$@\"\n%[1]s \"$@\" | head -c 1500\nkill -KILL $$\n", filepath.Join(f.pg.Bin, "pg_dump"))
	testenv.WriteProgram(t, filepath.Join(dir, "pg_dump"), script)
	f.useTools(dir + string(os.PathListSeparator) + f.pg.Bin)
	f.opts.Policy.Count = 1
	_, err := f.run()
	requireFault(t, err, fault.Failed, "pg_dump: signal: killed")
	assert.Equal(t, before, f.backupFiles())
}

func TestTLSWithAClientCertificateOverIPv6(t *testing.T) {
	t.Parallel()
	ca := testenv.NewCA(t)
	pg := testenv.StartPostgres(t, usualMajor, testenv.WithTLS(ca), testenv.WithIPv6(), testenv.WithHBA("hostssl all certified ::1/128 cert"))
	f := fixtureOn(t, pg, pg.CreateDatabase(t), smallShop+"CREATE ROLE certified LOGIN SUPERUSER")
	client := ca.Issue(t, "certified")
	require.NoError(t, os.Chmod(client.KeyFile, 0o644), "as a Secret is mounted")
	url := func(db, caFile string) string {
		return fmt.Sprintf("jdbc:postgresql://[::1]:%d/%s?user=certified&sslmode=verify-full&sslrootcert=%s&sslcert=%s&sslkey=%s",
			pg.Port, db, caFile, client.CertFile, client.KeyFile)
	}

	f.opts.Source = parse(t, url(f.db, testenv.NewCA(t).File))
	f.requireRefused(fault.Unreachable, "certificate signed by unknown authority")

	f.opts.Source = parse(t, url(f.db, ca.File))
	f.backUp()
	_, err := f.restoreTo(url("copy", ca.File), backup.RestoreOptions{})
	require.NoError(t, err)
	assert.Equal(t, f.contents(f.db), f.contents("copy"))
}
