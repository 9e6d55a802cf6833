package postgres

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/instance/instancetest"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

func TestMetricsShowLocksTransactionsAndSlotsOnAPrimaryAndAReplica(t *testing.T) {
	for _, major := range []int{14, 18} {
		t.Run(fmt.Sprint(major), func(t *testing.T) {
			t.Parallel()
			server := testenv.StartPostgres(t, major, testenv.WithSetting("max_connections", "43"))
			replica := server.StartStandby(t, testenv.WithSetting("max_connections", "43"))
			server.Exec(t, "postgres", `CREATE TABLE things (); SELECT pg_create_physical_replication_slot('unread', true)`)
			require.NoError(t, server.Connect(t, "postgres").Exec(t.Context(), "BEGIN; LOCK things").Close())
			server.Connect(t, "postgres").Exec(t.Context(), "TABLE things")

			require.EventuallyWithT(t, func(c *assert.CollectT) {
				m := instancetest.Measure(t.Context(), c, Admin{conninfo: server.URL("postgres")})
				assert.Greater(c, m["holdfast_server_longest_lock_wait_seconds"], 0.2)
				assert.Greater(c, m["holdfast_server_oldest_transaction_seconds"], m["holdfast_server_longest_lock_wait_seconds"])
				assert.Subset(c, m, map[string]float64{
					"holdfast_server_lock_waits": 1, "holdfast_server_connection_limit": 40, "pg_settings_max_connections": 43,
					`pg_locks_count{datname="postgres",mode="accessexclusivelock"}`:          1,
					`pg_stat_activity_count{datname="postgres",state="idle in transaction"}`: 1,
					`pg_replication_slots_active{database="",slot_name="unread"}`:            0, "pg_replication_is_replica": 0,
				})
				assert.Positive(c, m[`pg_database_size_bytes{datname="postgres"}`])
				assert.Positive(c, m[`pg_database_wraparound_age_datfrozenxid_seconds{datname="template0"}`])
			}, time.Minute, 100*time.Millisecond)
			assert.Subset(t, instancetest.Measure(t.Context(), t, Admin{conninfo: replica.URL("postgres")}),
				map[string]float64{"pg_replication_is_replica": 1})
		})
	}
}
