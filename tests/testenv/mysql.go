package testenv

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// The superuser of every MySQL.
const (
	MySQLUser     = "root"
	MySQLPassword = "superuser-secret"
)

// MySQLVersion names a server by its entry in tests/tools/versions.
type MySQLVersion string

// The servers that tests can start.
const (
	MySQL80 MySQLVersion = "mysql8.0"
	MySQL84 MySQLVersion = "mysql8.4"
	MySQL9  MySQLVersion = "mysql9"
	MariaDB MySQLVersion = "mariadb"
)

// MySQL is a MySQL or MariaDB server on 127.0.0.1 that asks for passwords. Like a managed server, it
// keeps a binary log with GTIDs. It offers no TLS unless asked to.
type MySQL struct {
	Version MySQLVersion
	Port    int
	// Bin holds the server's own client and dump tool.
	Bin    string
	Socket string

	home    home
	process *process
	flags   []string
	// initialized says that an earlier server made the data directory and set the superuser up.
	initialized bool
}

// MySQLOption changes how a server is set up.
type MySQLOption func(testing.TB, *MySQL) (flags []string)

// WithFlags adds to the server's command line, and overrides what is there.
func WithFlags(flags ...string) MySQLOption {
	return func(testing.TB, *MySQL) []string { return flags }
}

// WithMySQLTLS offers TLS with a certificate from ca for those hosts, and trusts client certificates from ca.
func WithMySQLTLS(ca *CA, hosts ...string) MySQLOption {
	return func(t testing.TB, m *MySQL) (flags []string) {
		pair := ca.Issue(t, "server", hosts...)
		for flag, pem := range map[string][]byte{"ssl-ca": ca.PEM, "ssl-cert": pair.CertPEM, "ssl-key": pair.KeyPEM} {
			require.NoError(t, m.home.write(flag, string(pem)))
			flags = append(flags, "--"+flag+"="+m.home.path(flag))
		}
		return flags
	}
}

// StartMySQL starts a server that is stopped and removed when the test ends.
func StartMySQL(t testing.TB, version MySQLVersion, opts ...MySQLOption) *MySQL {
	t.Helper()
	m := newMySQL(t, version)
	t.Cleanup(m.remove)
	m.start(t, opts)
	return m
}

// SharedMySQL returns the test binary's one server of that version. Tests keep apart by
// CreateDatabase and by the names of their users. It needs Main.
func SharedMySQL(t testing.TB, version MySQLVersion) *MySQL {
	t.Helper()
	requireMain(t)
	shared.Lock()
	defer shared.Unlock()
	if shared.mysql[version] == nil {
		m := newMySQL(t, version)
		shared.stops = append(shared.stops, m.remove)
		m.start(t, nil)
		shared.mysql[version] = m
	}
	return shared.mysql[version]
}

// Stop shuts the server down and ends its sessions.
func (m *MySQL) Stop(t testing.TB) {
	t.Helper()
	m.process.stop(syscall.SIGTERM)
	require.True(t, m.process.cmd.ProcessState.Success(), "MySQL did not stop cleanly:\n%s", m.Log())
}

// Log returns what the server has logged so far.
func (m *MySQL) Log() string { return m.process.output() }

// Program returns the path of one of the server's programs, given MySQL's name for it.
func (m *MySQL) Program(name string) string {
	if m.Version == MariaDB {
		name = map[string]string{"mysqld": "mariadbd", "mysql": "mariadb", "mysqldump": "mariadb-dump"}[name]
	}
	return filepath.Join(m.Bin, name)
}

func newMySQL(t testing.TB, version MySQLVersion) *MySQL {
	t.Helper()
	bin := Bin(t, string(version))
	h, err := newHome("mysql")
	require.NoError(t, err)
	return &MySQL{Version: version, Bin: bin, Socket: h.path("mysql.sock"), home: h}
}

func (m *MySQL) remove() {
	if m.process != nil {
		m.process.stop(syscall.SIGKILL)
	}
	m.home.remove()
}

// storageFlags give up durability for speed, and are the same when the data directory is made.
func (m *MySQL) storageFlags() []string {
	flags := []string{
		"--no-defaults", "--datadir=" + m.home.path("data"), "--tmpdir=" + m.home.dir, "--skip-name-resolve",
		"--innodb-flush-method=nosync", "--innodb-doublewrite=0", "--innodb-flush-log-at-trx-commit=0",
		"--innodb-use-native-aio=0", "--character-set-server=utf8mb4",
	}
	if m.Version == MariaDB {
		return append(flags, "--innodb-log-file-size=16M", "--debug-no-sync")
	}
	return append(flags, "--collation-server=utf8mb4_0900_ai_ci", "--innodb-redo-log-capacity=32M",
		"--innodb-log-writer-threads=OFF", "--innodb-log-spin-cpu-pct-hwm=0", "--auto-generate-certs=OFF")
}

// initialize takes from the server's flags the one that its files depend on.
func (m *MySQL) initialize(t testing.TB, own []string) {
	t.Helper()
	program, flags := m.Program("mysqld"), []string{"--initialize-insecure", "--performance-schema=OFF", "--skip-log-bin"}
	if m.Version == MariaDB {
		program, flags = filepath.Join(m.Bin, "mariadb-install-db"), []string{"--auth-root-authentication-method=normal", "--skip-test-db"}
	}
	if i := slices.Index(own, "--lower-case-table-names=1"); i >= 0 {
		flags = append(flags, own[i])
	}
	output, err := m.home.command(program, slices.Concat(m.storageFlags(), flags)...).CombinedOutput()
	require.NoError(t, err, "%s: %s", program, output)
}

func (m *MySQL) start(t testing.TB, opts []MySQLOption) {
	t.Helper()
	flags := append(m.storageFlags(), "--bind-address=127.0.0.1", "--socket="+m.Socket, "--pid-file="+m.home.path("pid"),
		"--max-connections=300", "--server-id=1", "--log-bin=binlog", "--sync-binlog=0", "--secure-file-priv="+m.home.dir)
	if m.Version != MariaDB {
		flags = append(flags, "--mysqlx=OFF", "--gtid-mode=ON", "--enforce-gtid-consistency=ON")
	}
	for _, option := range opts {
		flags = append(flags, option(t, m)...)
	}
	if m.flags = flags; !m.initialized {
		m.initialize(t, flags)
	}
	require.NoError(t, onFreePorts(1, func(ports []int) error {
		m.Port = ports[0]
		return m.launch()
	}))
}

func (m *MySQL) launch() (err error) {
	cmd := m.home.command(m.Program("mysqld"), append(m.flags, "--port="+strconv.Itoa(m.Port))...)
	if m.process, err = startProcess(cmd, m.home.dir, "KILL"); err != nil {
		return err
	}
	return m.process.await(m.admit)
}

// admit sets the superuser up. It goes by the socket, where no other server can answer in this one's place.
func (m *MySQL) admit(ctx context.Context) error {
	password := ""
	if m.initialized {
		password = MySQLPassword
	}
	db, err := openMySQL("unix", m.Socket, password, "")
	if err != nil {
		return err
	}
	defer db.Close()
	if m.initialized {
		return db.PingContext(ctx)
	}
	_, err = db.ExecContext(ctx, `DROP USER IF EXISTS root@'127.0.0.1', root@'::1';
		CREATE USER IF NOT EXISTS root@'%' IDENTIFIED BY '`+MySQLPassword+`';
		GRANT ALL ON *.* TO root@'%' WITH GRANT OPTION;
		ALTER USER root@localhost IDENTIFIED BY '`+MySQLPassword+`'`)
	m.initialized = err == nil
	return err
}
