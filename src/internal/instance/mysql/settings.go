package mysql

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/instance"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

const (
	settingsFile = contract.RunDir + "/my.cnf"
	startupFile  = contract.RunDir + "/startup.sql"
)

// plugins are by their names in the server. Their settings are loose, so that it starts without one, and
// the agent can say which is missing.
var plugins = map[string]string{
	"rpl_semi_sync_source": "semisync_source.so", "rpl_semi_sync_replica": "semisync_replica.so", "clone": "mysql_clone.so",
}

// sizeBasedSettings returns the settings that follow from the pod and the volume, and that parameters may override.
func sizeBasedSettings(config contract.Config) map[string]string {
	const mebibyte, poolChunk = 1 << 20, 128 << 20
	bytes := func(n, least, most int64) string {
		return strconv.FormatInt(min(max(n/mebibyte, least), most)*mebibyte, 10)
	}
	settings := map[string]string{
		"innodb_redo_log_capacity": bytes(config.StorageBytes/20, 16, 2048),
		"max_binlog_size":          bytes(config.StorageBytes/50, 4, 1024),
		"innodb_log_buffer_size":   strconv.Itoa(16 * mebibyte),
		"max_allowed_packet":       strconv.Itoa(1024 * mebibyte),
		"default_time_zone":        "+00:00",
		"character_set_server":     "utf8mb4",
		// The log holds rows, so no function can harm a replica, and the owner may make them without SUPER.
		"log_bin_trust_function_creators": "ON",
	}
	if memory := config.MemoryBytes; memory > 0 {
		settings["innodb_buffer_pool_size"] = bytes((memory-256*mebibyte)*3/5/poolChunk*poolChunk, 64, 1<<30)
		settings["temptable_max_ram"] = bytes(memory/16, 16, 4096)
		if memory < 1024*mebibyte {
			settings["performance_schema"] = "OFF" // it takes some 200 MiB
		}
	}
	return settings
}

// managed returns the settings that no parameter may change. With them a server starts fenced.
func managed(member string) map[string]string {
	return map[string]string{
		"port": strconv.Itoa(contract.MySQLPort), "socket": contract.MySQLSocket, "pid_file": contract.RunDir + "/mysqld.pid",
		"loose_mysqlx": "OFF", "skip_name_resolve": "ON", "persisted_globals_load": "OFF", "init_file": startupFile,
		"ssl_cert": contract.CertFile, "ssl_key": contract.KeyFile, "ssl_ca": contract.CAFile, "loose_clone_ssl_ca": contract.CAFile,
		"super_read_only": "ON", "offline_mode": "ON", "skip_replica_start": "ON",

		"server_id": strconv.Itoa(contract.Ordinal(member) + 1), "gtid_mode": "ON", "enforce_gtid_consistency": "ON",
		"log_bin": binaryLog, "sync_binlog": "1", "innodb_flush_log_at_trx_commit": "1", "binlog_expire_logs_auto_purge": "OFF",
		// What a replica has acknowledged is in its relay log, which must outlast a crash.
		"relay_log": "relay", "sync_relay_log": "1", "relay_log_recovery": "OFF",
		"replica_preserve_commit_order": "ON", "replica_net_timeout": "4",

		"plugin_load":                           strings.Join(slices.Sorted(maps.Values(plugins)), ";"),
		"loose_rpl_semi_sync_source_wait_point": "AFTER_SYNC",
		// Commits wait for 49 days, the longest there is, and also while no replica is connected.
		"loose_rpl_semi_sync_source_timeout": "4294967295", "loose_rpl_semi_sync_source_wait_no_replica": "ON",
	}
}

var reservedParameter = regexp.MustCompile(contract.ReservedMySQLParameters)

// tunable returns the settings that parameters may change, with those applied.
func tunable(config contract.Config) map[string]string {
	settings := instance.WithParameters(sizeBasedSettings(config), config.Parameters, reservedParameter.MatchString)
	if config.RequireTLS {
		settings["require_secure_transport"] = "ON"
	}
	return settings
}

// optionFile puts the managed settings last, where they win.
func optionFile(member string, config contract.Config) string {
	var text strings.Builder
	text.WriteString("[mysqld]\n")
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)
	for _, settings := range []map[string]string{tunable(config), managed(member)} {
		for _, name := range slices.Sorted(maps.Keys(settings)) {
			fmt.Fprintf(&text, "%s = \"%s\"\n", name, escape.Replace(settings[name]))
		}
	}
	return text.String()
}
