// Package testenv gives tests their programs, and real database servers and stores on loopback.
// It imports neither Kubernetes nor a cloud SDK, so that it adds little to a test binary.
package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// shared holds the servers that live as long as the test binary.
var shared struct {
	sync.Mutex
	inMain   bool
	postgres map[int]*Postgres
	mysql    map[MySQLVersion]*MySQL
	stops    []func()
}

// Main runs the tests apart from the caller's cloud, database and proxy settings, then stops the
// shared servers. Call it as the whole of TestMain; the test binary exits with the tests' result.
func Main(m *testing.M) {
	if err := isolate(); err != nil {
		fmt.Fprintln(os.Stderr, "testenv:", err)
		os.Exit(1)
	}
	shared.inMain = true
	shared.postgres = map[int]*Postgres{}
	shared.mysql = map[MySQLVersion]*MySQL{}
	defer func() {
		for _, stop := range shared.stops {
			stop()
		}
	}()
	m.Run()
}

func isolate() error {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if isAmbient(strings.ToUpper(name)) {
			if err := os.Unsetenv(name); err != nil {
				return err
			}
		}
	}
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED":   "true",
		"AWS_CONFIG_FILE":             os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		// Google's SDK has no switch, so its look-ups go to a closed port on loopback.
		"GCE_METADATA_HOST":       "127.0.0.1:1",
		"AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential",
	} {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	return nil
}

func isAmbient(name string) bool {
	for _, prefix := range []string{"AWS_", "PG", "MYSQL_", "MARIADB_", "AZURE_", "GOOGLE_", "STORAGE_EMULATOR_HOST"} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return name == "HTTP_PROXY" || name == "HTTPS_PROXY" || name == "NO_PROXY"
}

func requireMain(t testing.TB) {
	t.Helper()
	require.True(t, shared.inMain, "a shared server needs: func TestMain(m *testing.M) { testenv.Main(m) }")
}

// NeedsProgram marks a test that runs a server or another installed program. `make unit` leaves those out,
// by -short. In every other run a test whose program is missing fails.
func NeedsProgram(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs an installed program, and -short runs only unit tests")
	}
}

// Bin returns the directory that holds the programs of a tool such as "postgres18".
// It fails the test if the tool is not installed.
func Bin(t testing.TB, name string) string {
	t.Helper()
	NeedsProgram(t)
	dir := filepath.Join(toolsDir(t), name, "bin")
	require.DirExists(t, dir, "%s is not installed; run: tests/tools/install %s", name, name)
	return dir
}

// toolsDir agrees with tests/tools/install.
func toolsDir(t testing.TB) string {
	t.Helper()
	if dir := os.Getenv("HOLDFAST_TOOLS"); dir != "" {
		return dir
	}
	if os.Geteuid() == 0 {
		return "/var/cache/holdfast"
	}
	if dir := os.Getenv("XDG_CACHE_HOME"); dir != "" {
		return filepath.Join(dir, "holdfast")
	}
	home, err := os.UserHomeDir()
	require.NoError(t, err)
	return filepath.Join(home, ".cache", "holdfast")
}

// startDir is read before any test can change directory.
var startDir, errStartDir = os.Getwd()

// Root returns the root of the source tree.
func Root(t testing.TB) string {
	t.Helper()
	require.NoError(t, errStartDir)
	for dir := startDir; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		require.NotEqual(t, dir, filepath.Dir(dir), "no go.mod at or above %s", startDir)
	}
}
