package mysql

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/instance/instancetest"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

// Each server takes seconds to start, so the checks share a pair.
func TestOnAPrimaryAndItsReplica(t *testing.T) {
	t.Parallel()
	p := newPrimary(t, testenv.StartMySQL(t, testenv.MySQL84, testenv.WithSemiSync()))
	replica := p.StartReplicas(t, 1, testenv.WithSemiSync())[0]
	checkMetricsShowLocksAndLag(t, p.MySQL, replica)
	checkTheSuccessorEnablesTheEventsThatWereEnabled(t, p, replica)
}

func checkMetricsShowLocksAndLag(t *testing.T, server, replica *testenv.MySQL) {
	server.Exec(t, "app", "CREATE TABLE things (n int PRIMARY KEY); INSERT INTO things VALUES (1)")
	holder, rowWaiter, tableWaiter := server.Connect(t, "app"), server.Connect(t, "app"), server.Connect(t, "app")
	began := time.Now()
	require.NoError(t, holder.Exec("BEGIN; UPDATE things SET n = 2"))
	done := make(chan error)
	await := func(waits float64) {
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			m := instancetest.Measure(t.Context(), c, adminOf(t, server))
			assert.Subset(c, m, map[string]float64{"holdfast_server_lock_waits": waits})
			for _, age := range []string{"holdfast_server_longest_lock_wait_seconds", "holdfast_server_oldest_transaction_seconds"} {
				assert.GreaterOrEqual(c, m[age], 1.0, age)
				assert.LessOrEqual(c, m[age], time.Since(began).Seconds()+1, age) // the server counts whole seconds
			}
			for _, series := range []string{
				"holdfast_server_connections", "holdfast_server_connection_limit", "mysql_global_status_threads_connected",
				"mysql_global_variables_max_connections", `mysql_global_status_commands_total{command="update"}`,
				"mysql_global_status_innodb_buffer_pool_read_requests", `holdfast_mysql_database_size_bytes{datname="app"}`,
			} {
				assert.Positive(c, m[series], series)
			}
		}, time.Minute, 200*time.Millisecond)
	}
	go func() { done <- rowWaiter.Exec("DELETE FROM things") }()
	await(1)
	go func() { done <- tableWaiter.Exec("ALTER TABLE things ADD m int") }()
	await(2)
	require.NoError(t, holder.Exec("COMMIT"))
	require.NoError(t, <-done)
	require.NoError(t, <-done)

	assert.Contains(t, instancetest.Measure(t.Context(), t, adminOf(t, replica)), `mysql_slave_status_seconds_behind_source{channel_name="",`+
		`master_host="127.0.0.1",master_uuid="`+server.Query(t, "", "SELECT @@server_uuid")[0][0]+`"}`)
}

func checkTheSuccessorEnablesTheEventsThatWereEnabled(t *testing.T, p *primaryServer, replica *testenv.MySQL) {
	const every = " ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01' "
	p.declare()
	p.Exec(t, "app", "CREATE DEFINER = "+account(reader)+" EVENT `it's on`"+every+"DO DO 1;"+
		"SET sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES', time_zone = '+03:00'; CREATE DEFINER = app EVENT ansi"+every+"DO DO 2;"+
		"CREATE EVENT off"+every+"DISABLE DO DO 3; CREATE EVENT stopped"+every+"DO DO 4")
	p.declare()
	p.Exec(t, "app", "SET timestamp = unix_timestamp() + 2; ALTER EVENT stopped DISABLE; CREATE TABLE last (n int)")
	const describe = "SELECT event_name, status = 'ENABLED', definer, sql_mode, time_zone, starts FROM information_schema.events ORDER BY 1"
	want := p.Query(t, "", describe)
	require.Eventually(t, func() bool { return len(replica.Query(t, "", "SHOW TABLES IN app LIKE 'last'")) > 0 }, time.Minute, 50*time.Millisecond)
	require.NotEqual(t, want, replica.Query(t, "", describe))

	replica.Exec(t, "", "STOP REPLICA; SET GLOBAL rpl_semi_sync_source_enabled = OFF, GLOBAL read_only = OFF")
	p.MySQL = replica
	require.Empty(t, p.pass().Problems)
	p.declare()
	assert.Equal(t, want, replica.Query(t, "", describe))
	p.can(reader, "TABLE app.last")
}
