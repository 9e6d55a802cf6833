package mysql

import (
	"cmp"
	"context"
	"regexp"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/holdfast-db/holdfast/src/internal/instance"
)

// metricQueries use the names and labels of mysqld_exporter, but for those that begin with holdfast_. Those that can wait
// for a lock or a file come last.
var metricQueries = []struct {
	sql string
	add func(*instance.Metrics, map[string]string)
}{
	{"SHOW GLOBAL STATUS", addStatus},
	{"SHOW GLOBAL VARIABLES", addVariable},
	{"SELECT @@innodb_version AS innodb_version, @@version AS version, @@version_comment AS version_comment",
		func(m *instance.Metrics, row map[string]string) {
			m.Add("mysql_version_info", prometheus.GaugeValue, 1, row)
		}},
	// Backups and restores are long by nature, and have alerts of their own.
	{`WITH waits (seconds) AS (
			SELECT timestampdiff(SECOND, trx_wait_started, now()) FROM information_schema.innodb_trx WHERE trx_wait_started IS NOT NULL
			UNION ALL SELECT time FROM information_schema.processlist WHERE state LIKE 'Waiting for %lock')
		SELECT count(*) AS ` + instance.LockWaitsMetric + `, ifnull(max(seconds), 0) AS ` + instance.LongestLockWaitMetric + `,
			(SELECT ifnull(max(timestampdiff(SECOND, trx_started, now())), 0) FROM information_schema.innodb_trx
				JOIN information_schema.processlist ON id = trx_mysql_thread_id WHERE user NOT LIKE 'holdfast\\_%')
				AS ` + instance.OldestTransactionMetric + ` FROM waits`,
		func(m *instance.Metrics, row map[string]string) {
			for name, text := range row {
				add(m, name, prometheus.GaugeValue, text, nil)
			}
		}},
	{"SHOW REPLICA STATUS", addReplicaStatus},
	{`SELECT substring_index(name, '/', 1) AS datname, sum(file_size) AS bytes FROM information_schema.innodb_tablespaces
		WHERE name LIKE '%/%' GROUP BY 1`,
		func(m *instance.Metrics, row map[string]string) {
			add(m, "holdfast_mysql_database_size_bytes", prometheus.GaugeValue, row["bytes"], prometheus.Labels{"datname": row["datname"]})
		}},
}

// Measure implements instance.Admin. It keeps no session, which would hold up a shutdown.
func (a Admin) Measure(ctx context.Context) (metrics instance.Metrics, err error) {
	db, err := a.open()
	if err != nil {
		return nil, err
	}
	defer db.Close()
	// InnoDB gives the times of transactions in the system's zone.
	if _, err := db.ExecContext(ctx, "SET time_zone = SYSTEM"); err != nil {
		return nil, err
	}
	for _, q := range metricQueries {
		rows, failure := show(ctx, db, q.sql)
		for _, row := range rows {
			q.add(&metrics, row)
		}
		err = cmp.Or(err, failure)
	}
	return metrics, err
}

var switchValues = map[string]string{"on": "1", "yes": "1", "off": "0", "no": "0", "disabled": "0", "connecting": "0"}

// add passes over a value that is neither a number nor a switch.
func add(m *instance.Metrics, name string, kind prometheus.ValueType, text string, labels prometheus.Labels) {
	if value, err := strconv.ParseFloat(cmp.Or(switchValues[strings.ToLower(text)], text), 64); err == nil {
		m.Add(name, kind, value, labels)
	}
}

var notInName = regexp.MustCompile(`[^a-z0-9_]`)

func metricName(variable string) string {
	return notInName.ReplaceAllString(strings.ToLower(variable), "_")
}

// statusFamilies are the status variables that share a metric, with the rest of their name as a label. The first that fits counts.
var statusFamilies = []struct {
	pattern       *regexp.Regexp
	metric, label string
	kind          prometheus.ValueType
}{
	{regexp.MustCompile(`^com_(.*)`), "commands_total", "command", prometheus.CounterValue},
	{regexp.MustCompile(`^handler_(.*)`), "handlers_total", "handler", prometheus.CounterValue},
	{regexp.MustCompile(`^connection_errors_(.*)`), "connection_errors_total", "error", prometheus.CounterValue},
	{regexp.MustCompile(`^innodb_rows_(.*)`), "innodb_row_ops_total", "operation", prometheus.CounterValue},
	{regexp.MustCompile(`^performance_schema_(.*)`), "performance_schema_lost_total", "instrumentation", prometheus.CounterValue},
	{regexp.MustCompile(`^innodb_buffer_pool_pages_(data|free|misc|old)$`), "buffer_pool_pages", "state", prometheus.GaugeValue},
	{regexp.MustCompile(`^innodb_buffer_pool_pages_(flushed)$`), "buffer_pool_page_changes_total", "operation", prometheus.CounterValue},
}

func addStatus(m *instance.Metrics, row map[string]string) {
	const prefix = "mysql_global_status_"
	name, value := metricName(row["Variable_name"]), row["Value"]
	for _, f := range statusFamilies {
		if match := f.pattern.FindStringSubmatch(name); match != nil {
			add(m, prefix+f.metric, f.kind, value, prometheus.Labels{f.label: match[1]})
			return
		}
	}
	switch name {
	case "innodb_buffer_pool_pages_dirty":
		name = "buffer_pool_dirty_pages"
	case "threads_connected":
		add(m, instance.ConnectionsMetric, prometheus.GaugeValue, value, nil)
	}
	add(m, prefix+name, prometheus.UntypedValue, value, nil)
}

func addVariable(m *instance.Metrics, row map[string]string) {
	name := metricName(row["Variable_name"])
	if name == "max_connections" {
		add(m, instance.ConnectionLimitMetric, prometheus.GaugeValue, row["Value"], nil)
	}
	add(m, "mysql_global_variables_"+name, prometheus.GaugeValue, row["Value"], nil)
}

func addReplicaStatus(m *instance.Metrics, row map[string]string) {
	labels := prometheus.Labels{"master_host": row["Source_Host"], "master_uuid": row["Source_UUID"], "channel_name": row["Channel_Name"]}
	for column, text := range row {
		add(m, "mysql_slave_status_"+metricName(column), prometheus.UntypedValue, text, labels)
	}
}
