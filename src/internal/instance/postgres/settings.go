package postgres

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// Files in contract.RunDir.
const (
	settingsFile = "postgresql.conf"
	hbaFile      = "pg_hba.conf"
	passwordFile = "pgpass"
	certFile     = "tls.crt"
	keyFile      = "tls.key"
)

// logicalWALFile is in the data directory of a Database whose wal_level defaults to logical, which a proof of its archive
// needs. Release 0.1.0 did not write it, and the Databases that it made are not restarted for that.
const logicalWALFile = "holdfast.logical-wal"

// mode is what the server is meant to be doing. The zero value is fenced, and closed to clients.
type mode struct {
	// role is Primary, Replica, or empty.
	role   failover.Role
	record failover.Record
	open   bool
	// draining asks the poolers to pause their clients.
	draining bool
	// user is whom a replica logs in as.
	user string
	// importing is the directory of a server that is being filled, and that nobody else can reach.
	importing string
}

// sizeBasedSettings returns the settings that follow from the pod and the volume, and that parameters may override.
func sizeBasedSettings(config contract.Config) map[string]string {
	megabytes := func(bytes, least, most int64) string { return fmt.Sprintf("%dMB", min(max(bytes>>20, least), most)) }
	const unbounded = 1 << 30
	settings := map[string]string{
		// A dead replica may hold a fifth of the volume. Past that it loses its slot, and is cloned again.
		"max_slot_wal_keep_size": megabytes(config.StorageBytes/5, 32, unbounded),
		// Slots begin again with each epoch, so every member keeps some WAL for replicas that lag at a failover.
		"wal_keep_size": megabytes(config.StorageBytes/10, 16, 2048),
		"max_wal_size":  megabytes(config.StorageBytes/10, 32, 8192),
		"min_wal_size":  "32MB",
		// Each of eight replicas needs two senders while it is cloned.
		"max_wal_senders": "20", "max_replication_slots": "20",
		// The server does not read the file in which initdb would have set these.
		"timezone": "UTC", "log_timezone": "UTC", "default_text_search_config": "pg_catalog.english",
	}
	if memory := config.MemoryBytes; memory > 0 {
		settings["shared_buffers"] = megabytes(memory/4, 16, unbounded)
		settings["effective_cache_size"] = megabytes(memory/4*3, 16, unbounded)
		settings["maintenance_work_mem"] = megabytes(memory/16, 16, 2048)
		settings["work_mem"] = megabytes(memory/400, 4, 256)
	}
	return settings
}

// managed returns the settings that no parameter may change.
func (d *Driver) managed() map[string]string {
	settings := map[string]string{
		"listen_addresses": "*", "port": strconv.Itoa(contract.PostgresPort), "unix_socket_directories": contract.SocketDir,
		"unix_socket_permissions": "0700", "hba_file": filepath.Join(contract.RunDir, hbaFile),
		"ssl": "on", "ssl_cert_file": filepath.Join(contract.RunDir, certFile), "ssl_key_file": filepath.Join(contract.RunDir, keyFile),
		"log_line_prefix": logPrefix, "lc_messages": "C",
		// The server must not come back writable by itself.
		"restart_after_crash":  "off",
		"wal_receiver_timeout": "4s", "wal_sender_timeout": "8s",
		"wal_receiver_status_interval": "1s", "wal_retrieve_retry_interval": "200ms",
		"synchronous_standby_names": d.mode.standbyNames(d.name), contract.DrainSetting: strconv.FormatBool(d.mode.draining),
	}
	switch r := d.mode.record; d.mode.role {
	case failover.Replica:
		settings["primary_conninfo"] = d.conninfo(r.Primary, d.mode.user, standbyName(d.name, r.Epoch)) +
			" passfile=" + filepath.Join(contract.RunDir, passwordFile)
		settings["primary_slot_name"] = slotName(d.name, r.Epoch)
	case "":
		settings["max_standby_streaming_delay"], settings["max_standby_archive_delay"] = "0", "0" // no query may hold up an election
	}
	if d.mode.importing != "" {
		settings["listen_addresses"], settings["synchronous_standby_names"] = "", ""
		settings["fsync"], settings["full_page_writes"] = "off", "off"
		settings["wal_keep_size"], settings["archive_mode"], settings["default_transaction_read_only"] = "0", "off", "off"
	}
	return settings
}

// standbyNames is never empty on a standby. Backends learn from the checkpointer whether to wait at all,
// and that hears of a change late; this way it has said yes since the server started.
func (m mode) standbyNames(self string) string {
	sync := m.record.Sync
	switch {
	case m.role != failover.Primary:
		return `"nobody"`
	case sync.W == 0:
		return ""
	}
	var names []string
	for _, member := range sync.Replicas(self) {
		names = append(names, `"`+standbyName(member, m.record.Epoch)+`"`)
	}
	return fmt.Sprintf("ANY %d (%s)", sync.W, strings.Join(names, ", "))
}

func (m mode) hbaConf(requireTLS bool) string {
	rules := "local all all trust\nlocal replication all trust\nhostssl replication " +
		usersOf(contract.ReplicationAccount) + " all scram-sha-256\n"
	if m.open {
		stream := usersOf(contract.StreamAccount)
		rules += "hostssl replication " + stream + " all scram-sha-256\n"
		needTLS := strings.Join([]string{usersOf(contract.BackupAccount), usersOf(contract.RestoreAccount), stream,
			usersOf(contract.PoolerAccount)}, ",")
		if requireTLS {
			needTLS = "all"
		}
		rules += fmt.Sprintf("hostnossl all %s all reject\nhost all %s all reject\nhost all all all scram-sha-256\n",
			needTLS, usersOf(contract.ReplicationAccount))
	} else if m.role == "" {
		// An upgrade copies from a fenced server.
		rules += "hostssl all " + usersOf(contract.RestoreAccount) + " all scram-sha-256\n"
	}
	return rules
}

// tunable returns the settings that parameters may change, with those applied.
func (d *Driver) tunable() map[string]string {
	reserved := func(name string) bool { return slices.Contains(contract.ReservedPostgresParameters, name) }
	defaults := sizeBasedSettings(d.config)
	if _, err := os.Stat(filepath.Join(d.dataDir(), logicalWALFile)); err == nil || d.config.FromFiles {
		defaults["wal_level"] = "logical"
	}
	return instance.WithParameters(defaults, d.config.Parameters, reserved)
}

func (d *Driver) settings() string {
	settings := d.tunable()
	if d.mode.role != failover.Primary || d.needsMinimums {
		maps.Copy(settings, d.raisedToMinimums())
	}
	maps.Copy(settings, d.managed())
	var text strings.Builder
	escape := strings.NewReplacer(`\`, `\\`, `'`, `''`, "\n", `\n`, "\r", `\r`)
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		fmt.Fprintf(&text, "%s = '%s'\n", name, escape.Replace(settings[name]))
	}
	return text.String()
}

// render returns the files of contract.RunDir, and a stamp by which to see that the server has read them.
// The key is copied because the server refuses the permissions of a mounted one.
func (d *Driver) render() (files map[string]string, stamp string, err error) {
	var passwords string
	if d.mode.role == failover.Replica {
		c, err := instance.Credentials()
		if err != nil {
			return nil, "", err
		}
		current, alternate := c.Logins(d.config, contract.ReplicationAccount)
		d.mode.user, passwords = current.User, passwordLines(current, alternate)
	}
	files = map[string]string{settingsFile: d.settings(), hbaFile: d.mode.hbaConf(d.config.RequireTLS), passwordFile: passwords}
	for name, mounted := range map[string]string{certFile: contract.CertFile, keyFile: contract.KeyFile} {
		data, err := os.ReadFile(mounted)
		if err != nil {
			return nil, "", err
		}
		files[name] = string(data)
	}
	stamp = fmt.Sprintf("%x", xxh3.HashString(files[settingsFile]+files[hbaFile]+files[certFile]))
	files[settingsFile] += "holdfast.settings = '" + stamp + "'\n"
	return files, stamp, nil
}

// write also undoes what ALTER SYSTEM has set, which would override all the rest.
func (d *Driver) write(files map[string]string) error {
	for name, content := range files {
		path := filepath.Join(contract.RunDir, name)
		if err := os.WriteFile(path+".new", []byte(content), 0o600); err != nil {
			return err
		}
		if err := os.Rename(path+".new", path); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(d.dataDir(), "postgresql.auto.conf"), nil, 0o600)
}

// configure has a running server apply its mode, and returns once it has.
func (d *Driver) configure(ctx context.Context) error {
	files, stamp, err := d.render()
	if err != nil || maps.Equal(files, d.files) {
		return err
	}
	d.files, d.pending = nil, nil
	if err := d.write(files); err != nil {
		return err
	}
	if err := d.exec(ctx, `SELECT pg_reload_conf()`); err != nil {
		return err
	}
	if err := d.await(ctx, `SELECT current_setting('holdfast.settings') = $1`, stamp); err != nil {
		return fmt.Errorf("reload the settings: %w", err)
	}
	d.files = files
	return nil
}
