package contract

// The settings below are those on which durability, failover or access rest. The API refuses them, and
// the agent ignores them.

// ReservedPostgresParameters are matched without regard to case.
var ReservedPostgresParameters = []string{
	"synchronous_commit", "synchronous_standby_names", "fsync", "full_page_writes", "hot_standby",
	"primary_conninfo", "primary_slot_name", "restore_command", "promote_trigger_file",
	"recovery_min_apply_delay", "recovery_target", "recovery_target_action", "recovery_target_lsn", "recovery_target_name",
	"recovery_target_time", "recovery_target_timeline", "recovery_target_xid",
	"wal_receiver_timeout", "wal_sender_timeout", "wal_retrieve_retry_interval", "wal_receiver_status_interval", "restart_after_crash",
	"listen_addresses", "port", "unix_socket_directories", "data_directory", "hba_file", "ident_file", "config_file",
	"include", "include_dir", "include_if_exists",
	"ssl", "ssl_cert_file", "ssl_key_file", "ssl_ca_file", "password_encryption",
	"log_destination", "logging_collector", "log_min_messages", "log_line_prefix", "lc_messages",
}

// ReservedMySQLParameters is a regular expression for names in lower case. MySQL's settings come in
// families, and take prefixes such as loose_ and skip_.
const ReservedMySQLParameters = `^((loose|skip|enable|disable|maximum)_.*|` +
	`(rpl_|replicate_|relay_log|gtid_|group_replication_|clone_|plugin|mysqlx|ssl|admin_|initialize|log_error|defaults_).*|` +
	`replica_(net_timeout|skip_errors|exec_mode|preserve_commit_order)|slave_.*|` +
	`binlog_(do_db|ignore_db|format|order_commits|error_action|expire_logs_.*)|` +
	`log_bin|log_bin_index|log_(replica|slave)_updates|sync_(binlog|relay_log)|` +
	`innodb_(flush_log_at_trx_commit|doublewrite|force_recovery|read_only|fast_shutdown|page_size|` +
	`.*_dir|.*_directory|directories|data_file_path)|` +
	`enforce_gtid_consistency|read_only|super_read_only|offline_mode|server_id|` +
	`persisted_globals_load|init_(file|replica|slave)|early_plugin_load|` +
	`lower_case_table_names|port|bind_address|socket|pid_file|datadir|basedir|user|daemonize|upgrade|help|version|validate_config)$`
