package testenv

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// Crash ends the server at once, with no checkpoint, and without sending its standbys the rest of its log.
func (p *Postgres) Crash() { p.process.stop(syscall.SIGQUIT) }

// StartAgain starts a server that was stopped or has crashed, on the same port.
func (p *Postgres) StartAgain(t testing.TB) {
	t.Helper()
	require.NoError(t, p.launch())
}

// Set changes a setting with ALTER SYSTEM, and reloads the server.
func (p *Postgres) Set(t testing.TB, name, value string) {
	t.Helper()
	p.Exec(t, "postgres", "ALTER SYSTEM SET "+name+" = $$"+value+"$$")
	p.Exec(t, "postgres", "SELECT pg_reload_conf()")
}

// MakeDir returns a new directory that the server owns, as a tablespace needs one.
func (p *Postgres) MakeDir(t testing.TB, name string) string {
	t.Helper()
	require.NoError(t, os.Mkdir(p.home.path(name), 0o700))
	require.NoError(t, p.home.own(p.home.path(name)))
	return p.home.path(name)
}

// Own gives a directory and all that is in it to the server's user.
func (p *Postgres) Own(t testing.TB, dir string) {
	t.Helper()
	require.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error { return errors.Join(err, p.home.own(path)) }))
}

// StartPostgresOn starts a server on the data directory that fill makes, with the settings that it finds there.
func StartPostgresOn(t testing.TB, major int, fill func(dataDir string)) *Postgres {
	t.Helper()
	p := newPostgres(t, major, nil)
	t.Cleanup(p.remove)
	fill(p.DataDir)
	p.startAsItIs(t)
	return p
}

// Run runs a program as the server's user, with the server's programs on the PATH and more variables.
func (p *Postgres) Run(t testing.TB, env []string, program string, args ...string) string {
	t.Helper()
	cmd := p.home.command(program, args...)
	cmd.Env = append(append(cmd.Env, "PATH="+p.Bin+":/usr/bin:/bin"), env...)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s: %s", program, output)
	return string(output)
}
