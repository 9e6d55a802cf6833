//go:build e2e

package harness

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
)

// engine is what the harness does differently for each spec.engine.
type engine interface {
	// server names the program that the agent runs.
	server() string
	// superuser is a command that runs a script in the application's database, and prints bare rows.
	superuser() []string
	// asApp is superuser with the login of an -app Secret, and a certificate that is verified against appCA.
	asApp(app map[string][]byte, overrides []string) []string
	// unreached says whether asApp failed because no server took the connection.
	unreached(err error) bool
	requireStreaming(t require.TestingT, db *DB, record Record)
	// position is a query for how far the primary has written. The one of reached gives 1 on a member that has applied as much.
	position() string
	reached(position string) string
}

var engines = map[string]engine{"postgres": postgres{}, "mysql": mysql{}}

// Versions has the version of each engine that a test runs unless it names another.
var Versions = map[string]string{"postgres": "16", "mysql": "8.4"}

const appCA = "/tmp/app-ca.crt"

// PostgresPort is where a member's PostgreSQL listens.
const PostgresPort = 5432

type postgres struct{}

var psql = []string{"psql", "-wXqAt", "--set=ON_ERROR_STOP=1"}

func (postgres) server() string { return "postgres" }

func (postgres) superuser() []string {
	return slices.Concat(psql, []string{"-h", "/tmp", "-U", "postgres", "app"})
}

func (postgres) asApp(app map[string][]byte, overrides []string) []string {
	command := []string{"env", "PGSSLMODE=verify-full", "PGCONNECT_TIMEOUT=3", "PGSSLROOTCERT=" + appCA}
	for variable, key := range map[string]string{
		"PGHOST": "host", "PGPORT": "port", "PGUSER": "username", "PGPASSWORD": "password", "PGDATABASE": "database",
	} {
		command = append(command, variable+"="+string(app[key]))
	}
	return slices.Concat(command, overrides, psql)
}

func (postgres) unreached(err error) bool {
	return strings.Contains(err.Error(), "psql: error: connection to server")
}

func (postgres) requireStreaming(t require.TestingT, db *DB, record Record) {
	streaming, err := db.TrySQL(record.Primary,
		"SELECT count(*) FROM pg_stat_replication WHERE state = 'streaming' AND application_name <> 'holdfast-stream'")
	require.NoError(t, err)
	require.Equal(t, fmt.Sprint(len(record.Members)-1), streaming, "streaming replicas")
}

func (postgres) position() string { return "SELECT pg_current_wal_flush_lsn()" }

func (postgres) reached(position string) string {
	return "SELECT (NOT pg_is_in_recovery() OR pg_last_wal_replay_lsn() >= '" + position + "')::int"
}

type mysql struct{}

var mysqlClient = []string{"mysql", "--no-defaults", "--batch", "--skip-column-names"}

func (mysql) server() string { return "mysqld" }

func (mysql) superuser() []string {
	return slices.Concat(mysqlClient, []string{"--user=root", "--socket=/tmp/mysql.sock", "app"})
}

func (mysql) asApp(app map[string][]byte, overrides []string) []string {
	options := []string{"--ssl-mode=VERIFY_IDENTITY", "--connect-timeout=3", "--ssl-ca=" + appCA}
	for option, key := range map[string]string{"--host": "host", "--port": "port", "--user": "username", "--database": "database"} {
		options = append(options, option+"="+string(app[key]))
	}
	return slices.Concat([]string{"env", "MYSQL_PWD=" + string(app["password"])}, mysqlClient, options, overrides)
}

// A Service can lead to a former primary for a moment, which is then offline (3032).
func (mysql) unreached(err error) bool {
	return strings.Contains(err.Error(), "ERROR 2003 ") || strings.Contains(err.Error(), "ERROR 3032 ")
}

// The replicas are asked, as a primary goes on listing one that has vanished.
func (mysql) requireStreaming(t require.TestingT, db *DB, record Record) {
	for _, member := range record.Members {
		if member == record.Primary {
			continue
		}
		state, err := db.TrySQL(member, "SELECT c.service_state, a.service_state, @@super_read_only "+
			"FROM performance_schema.replication_connection_status c, performance_schema.replication_applier_status a")
		require.NoError(t, err)
		require.Equal(t, "ON\tON\t1", state, "whether %s receives, applies and is read-only", member)
	}
}

func (mysql) position() string { return "SELECT @@gtid_executed" }

func (mysql) reached(position string) string {
	return "SELECT gtid_subset('" + position + "', @@gtid_executed)"
}
