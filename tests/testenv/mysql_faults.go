package testenv

import (
	"fmt"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// WithSemiSync loads the plugins with which commits wait for replicas.
func WithSemiSync() MySQLOption {
	return WithFlags("--plugin-load=semisync_source.so;semisync_replica.so", "--rpl-semi-sync-source-timeout=3600000",
		"--rpl-semi-sync-replica-enabled=ON")
}

// Crash ends the server at once.
func (m *MySQL) Crash() { m.process.stop(syscall.SIGKILL) }

// StartAgain starts a server that was stopped, on the same port.
func (m *MySQL) StartAgain(t testing.TB) {
	t.Helper()
	require.NoError(t, m.launch())
}

// DataDir returns where the server's files are.
func (m *MySQL) DataDir() string { return m.home.path("data") }

// Copy stops the server for a moment, and copies its files to a new one that has not been started.
func (m *MySQL) Copy(t testing.TB) *MySQL {
	t.Helper()
	copied := newMySQL(t, m.Version)
	t.Cleanup(copied.remove)
	m.Stop(t)
	output, err := m.home.command("cp", "-a", m.DataDir(), copied.DataDir()).CombinedOutput()
	require.NoError(t, err, "%s", output)
	m.StartAgain(t)
	copied.initialized = true
	return copied
}

// Start starts a copy.
func (m *MySQL) Start(t testing.TB, opts ...MySQLOption) *MySQL {
	t.Helper()
	m.start(t, opts)
	return m
}

// StartReplicas starts read-only replicas. It must be called before the server has clients. All the copies are made first, so
// that the server is not stopped under a replica.
func (m *MySQL) StartReplicas(t testing.TB, count int, opts ...MySQLOption) (replicas []*MySQL) {
	t.Helper()
	for range count {
		replicas = append(replicas, m.Copy(t))
	}
	for _, replica := range replicas {
		output, err := m.home.command("rm", replica.DataDir()+"/auto.cnf").CombinedOutput()
		require.NoError(t, err, "%s", output)
		replica.Start(t, append(opts, WithFlags("--read-only", "--server-id="+strconv.FormatInt(serial.Add(1)+1, 10)))...)
		t.Cleanup(func() {
			if t.Failed() {
				t.Logf("the replica on port %d logged:\n%s", replica.Port, replica.Log())
			}
		})
		replica.Follow(t, m)
	}
	return replicas
}

// Follow makes the server a replica of another.
func (m *MySQL) Follow(t testing.TB, source *MySQL) {
	t.Helper()
	m.Exec(t, "", fmt.Sprintf(`STOP REPLICA; CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = %d, SOURCE_USER = '%s',
		SOURCE_PASSWORD = '%s', SOURCE_AUTO_POSITION = 1, GET_SOURCE_PUBLIC_KEY = 1; START REPLICA`, source.Port, MySQLUser, MySQLPassword))
}
