package postgres

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/holdfast-db/holdfast/src/internal/instance"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// metricQuery gives a sample for each row and each column after its labels. The metric's name is the prefix and the column's.
type metricQuery struct {
	prefix string
	kind   prometheus.ValueType
	labels int
	sql    string
}

const (
	gauge, counter = prometheus.GaugeValue, prometheus.CounterValue

	currentLSN = `CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_lsn() END`
	// Backups and restores are long by nature, and have alerts of their own.
	applicationSessions = `pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()
		AND usename !~ '^holdfast_(backup|restore|stream)(_alt)?$'`
)

// metricQueries use the names and labels of postgres_exporter, but for those that begin with holdfast_. Those that read
// files come last.
var metricQueries = []metricQuery{
	{"", gauge, 0, `SELECT
		(SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend') AS ` + instance.ConnectionsMetric + `,
		current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int AS ` + instance.ConnectionLimitMetric + `,
		count(*) AS ` + instance.LockWaitsMetric + `,
		coalesce(extract(epoch FROM max(clock_timestamp() - waitstart)), 0) AS ` + instance.LongestLockWaitMetric + `,
		(SELECT coalesce(extract(epoch FROM max(clock_timestamp() - xact_start)), 0) FROM ` + applicationSessions + `)
			AS ` + instance.OldestTransactionMetric + `,
		extract(epoch FROM pg_postmaster_start_time()) AS pg_postmaster_start_time_seconds
		FROM pg_locks WHERE NOT granted`},
	{"pg_", gauge, 2, `SELECT version(), ` + versionSQL + ` AS short_version, 1 AS static`},
	{"pg_settings_", gauge, 0, `SELECT ` +
		settings("max_connections", "superuser_reserved_connections", "autovacuum_freeze_max_age", "max_worker_processes",
			"max_parallel_workers", "random_page_cost", "seq_page_cost") + `, ` +
		sizeSettings("shared_buffers", "effective_cache_size", "work_mem", "maintenance_work_mem", "max_wal_size")},
	{"pg_stat_database_", gauge, 2, `SELECT datid, datname, numbackends FROM pg_stat_database WHERE datname IS NOT NULL`},
	{"pg_stat_database_", counter, 2, `SELECT datid, datname, xact_commit, xact_rollback, blks_read, blks_hit, tup_returned, tup_fetched,
		tup_inserted, tup_updated, tup_deleted, conflicts, temp_files, temp_bytes, deadlocks, blk_read_time, blk_write_time
		FROM pg_stat_database WHERE datname IS NOT NULL`},
	{"pg_stat_activity_", gauge, 2, `SELECT d.datname, s.state, count(pid), coalesce(extract(epoch FROM max(clock_timestamp() - xact_start)), 0)
			AS max_tx_duration
		FROM pg_database d CROSS JOIN unnest('{active, idle, idle in transaction, idle in transaction (aborted)}'::text[]) s (state)
			LEFT JOIN pg_stat_activity a ON a.datid = d.oid AND a.state = s.state AND pid <> pg_backend_pid()
		WHERE datallowconn GROUP BY 1, 2`},
	{"pg_locks_", gauge, 2, `SELECT datname, m.mode, count(l.mode) FROM pg_database d
		CROSS JOIN unnest('{accesssharelock, rowsharelock, rowexclusivelock, shareupdateexclusivelock, sharelock, sharerowexclusivelock,
			exclusivelock, accessexclusivelock, sireadlock}'::text[]) m (mode)
		LEFT JOIN pg_locks l ON l.database = d.oid AND lower(l.mode) = m.mode WHERE datallowconn GROUP BY 1, 2`},
	{"pg_replication_", gauge, 0, `SELECT pg_is_in_recovery()::int AS is_replica,
		CASE WHEN NOT pg_is_in_recovery() OR pg_last_wal_receive_lsn() <= pg_last_wal_replay_lsn() THEN 0
			ELSE greatest(0, extract(epoch FROM now() - pg_last_xact_replay_timestamp())) END AS lag_seconds`},
	{"pg_stat_replication_", gauge, 3, `SELECT application_name, client_addr, state, max(` + currentLSN + ` - replay_lsn) AS pg_wal_lsn_diff
		FROM pg_stat_replication GROUP BY 1, 2, 3`},
	{"pg_replication_slots_", gauge, 2, `SELECT slot_name, database, active::int, ` + currentLSN + ` - restart_lsn AS pg_wal_lsn_diff
		FROM pg_replication_slots`},
	{"pg_replication_slots_", gauge, 2, `SELECT slot_name, slot_type, safe_wal_size AS safe_wal_size_bytes FROM pg_replication_slots`},
	// The exporter's names end in _seconds, although these count transactions.
	{"pg_database_wraparound_", gauge, 1, `SELECT datname, age(datfrozenxid) AS age_datfrozenxid_seconds,
		mxid_age(datminmxid) AS age_datminmxid_seconds FROM pg_database`},
	{"pg_wal_", gauge, 0, `SELECT count(*) AS segments, sum(size) AS size_bytes FROM pg_ls_waldir()`},
	{"pg_database_", gauge, 1, `SELECT datname, pg_database_size(oid) AS size_bytes, datconnlimit AS connection_limit
		FROM pg_database WHERE datallowconn`},
}

func settings(names ...string) string {
	return strings.Join(seq.Map(names, func(name string) string { return "current_setting('" + name + "') AS " + name }), ", ")
}

func sizeSettings(names ...string) string {
	return strings.Join(seq.Map(names, func(name string) string {
		return "pg_size_bytes(current_setting('" + name + "')) AS " + name + "_bytes"
	}), ", ")
}

// Measure implements instance.Admin.
func (a Admin) Measure(ctx context.Context) (metrics instance.Metrics, err error) {
	conn, err := a.connect(ctx, "postgres")
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	for _, q := range metricQueries {
		result := conn.PgConn().ExecParams(ctx, q.sql, nil, nil, nil, nil).Read()
		err = cmp.Or(err, result.Err)
		for _, row := range result.Rows {
			labels := prometheus.Labels{}
			for i, column := range result.FieldDescriptions {
				if i < q.labels {
					labels[column.Name] = string(row[i])
				} else if value, null := strconv.ParseFloat(string(row[i]), 64); null == nil {
					metrics.Add(q.prefix+column.Name, q.kind, value, labels)
				}
			}
		}
	}
	return metrics, err
}
