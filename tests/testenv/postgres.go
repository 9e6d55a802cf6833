package testenv

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"
)

// The superuser of every Postgres.
const (
	PostgresUser     = "postgres"
	PostgresPassword = "superuser-secret"
)

// Postgres is a PostgreSQL server on 127.0.0.1 that asks for passwords by SCRAM.
type Postgres struct {
	Major int
	Port  int
	// Bin holds the server's own psql, pg_dump and the rest.
	Bin       string
	DataDir   string
	SocketDir string

	home    home
	options []PostgresOption
	process *process
}

// PostgresOption changes how a server is set up.
type PostgresOption func(*postgresConfig)

type postgresConfig struct {
	settings map[string]string
	hba      []string
	ca       *CA
	initdb   []string
}

// WithSetting sets a parameter in postgresql.conf.
func WithSetting(name, value string) PostgresOption {
	return func(c *postgresConfig) { c.settings[name] = value }
}

// WithHBA puts lines in pg_hba.conf, ahead of those that let everyone in by password.
func WithHBA(lines ...string) PostgresOption {
	return func(c *postgresConfig) { c.hba = append(c.hba, lines...) }
}

// WithInitdb gives initdb more arguments.
func WithInitdb(args ...string) PostgresOption {
	return func(c *postgresConfig) { c.initdb = append(c.initdb, args...) }
}

// WithIPv6 listens on ::1 too.
func WithIPv6() PostgresOption {
	return WithSetting("listen_addresses", "127.0.0.1,::1")
}

// WithTLS offers TLS with a certificate from ca for localhost, 127.0.0.1 and ::1, and trusts client
// certificates from ca. To demand one, add WithHBA("hostssl all app all cert").
func WithTLS(ca *CA) PostgresOption {
	return func(c *postgresConfig) { c.ca = ca }
}

// StartPostgres starts a server that is stopped and removed when the test ends.
func StartPostgres(t testing.TB, major int, opts ...PostgresOption) *Postgres {
	t.Helper()
	p := newPostgres(t, major, opts)
	t.Cleanup(p.remove)
	p.initialize(t)
	p.start(t)
	return p
}

// SharedPostgres returns the test binary's one server of that major version. Tests keep apart by
// CreateDatabase and by the names of their roles. It needs Main.
func SharedPostgres(t testing.TB, major int) *Postgres {
	t.Helper()
	requireMain(t)
	shared.Lock()
	defer shared.Unlock()
	if shared.postgres[major] == nil {
		p := newPostgres(t, major, nil)
		shared.stops = append(shared.stops, p.remove)
		p.initialize(t)
		p.start(t)
		shared.postgres[major] = p
	}
	return shared.postgres[major]
}

// StartStandby starts a hot standby that streams from p, with p's options and then opts.
// It holds all that p had committed before the call.
func (p *Postgres) StartStandby(t testing.TB, opts ...PostgresOption) *Postgres {
	t.Helper()
	standby := newPostgres(t, p.Major, slices.Concat(p.options, opts))
	t.Cleanup(standby.remove)
	standby.run(t, "pg_basebackup", "--dbname", p.URL("postgres"), "--pgdata", standby.DataDir,
		"--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--no-manifest")
	standby.start(t)
	return standby
}

// Stop shuts the server down and ends its sessions.
func (p *Postgres) Stop(t testing.TB) {
	t.Helper()
	p.process.stop(syscall.SIGINT)
	require.True(t, p.process.cmd.ProcessState.Success(), "PostgreSQL did not stop cleanly:\n%s", p.Log())
}

// Log returns what the server has logged so far.
func (p *Postgres) Log() string { return p.process.output() }

func newPostgres(t testing.TB, major int, opts []PostgresOption) *Postgres {
	t.Helper()
	bin := Bin(t, "postgres"+strconv.Itoa(major))
	h, err := newHome("postgres")
	require.NoError(t, err)
	return &Postgres{Major: major, Bin: bin, DataDir: h.path("data"), SocketDir: h.dir, home: h, options: opts}
}

func (p *Postgres) remove() {
	if p.process != nil {
		p.process.stop(syscall.SIGQUIT)
	}
	p.home.remove()
}

func (p *Postgres) run(t testing.TB, program string, args ...string) {
	t.Helper()
	output, err := p.home.command(filepath.Join(p.Bin, program), args...).CombinedOutput()
	require.NoError(t, err, "%s: %s", program, output)
}

func (p *Postgres) initialize(t testing.TB) {
	t.Helper()
	require.NoError(t, p.home.write("password", PostgresPassword))
	config := postgresConfig{settings: map[string]string{}}
	for _, option := range p.options {
		option(&config)
	}
	p.run(t, "initdb", append([]string{"--pgdata", p.DataDir, "--username", PostgresUser, "--pwfile", p.home.path("password"),
		"--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync"}, config.initdb...)...)
}

func (p *Postgres) start(t testing.TB) {
	t.Helper()
	p.configure(t)
	p.startAsItIs(t)
}

func (p *Postgres) startAsItIs(t testing.TB) {
	t.Helper()
	require.NoError(t, onFreePorts(1, func(ports []int) error {
		p.Port = ports[0]
		return p.launch()
	}))
}

func (p *Postgres) launch() (err error) {
	cmd := p.home.command(filepath.Join(p.Bin, "postgres"), "-D", p.DataDir, "-p", strconv.Itoa(p.Port), "-k", p.SocketDir)
	if p.process, err = startProcess(cmd, p.home.dir, "QUIT"); err != nil {
		return err
	}
	return p.process.await(p.ready)
}

// ready asks over the socket, where no other server can answer in this one's place.
func (p *Postgres) ready(ctx context.Context) error {
	conn, err := pgconn.Connect(ctx, fmt.Sprintf("host=%s port=%d user=%s password=%s dbname=postgres sslmode=disable",
		p.SocketDir, p.Port, PostgresUser, PostgresPassword))
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && strings.HasPrefix(refusal.Code, "28") {
		return nil // The test's own pg_hba lines keep us out.
	}
	if err != nil {
		return err
	}
	return conn.Close(ctx)
}

func (p *Postgres) configure(t testing.TB) {
	t.Helper()
	config := postgresConfig{settings: map[string]string{
		"listen_addresses":        "127.0.0.1",
		"unix_socket_directories": p.SocketDir,
		"max_connections":         "300",
		"fsync":                   "off",
		"full_page_writes":        "off",
		"password_encryption":     "scram-sha-256",
		"timezone":                "UTC",
		// Files in the data directory go with it; /dev/shm is small in containers.
		"dynamic_shared_memory_type": "mmap",
	}}
	for _, option := range p.options {
		option(&config)
	}
	if config.ca != nil {
		p.configureTLS(t, config)
	}
	var conf strings.Builder
	quote := strings.NewReplacer(`'`, `''`, `\`, `\\`)
	for _, name := range slices.Sorted(maps.Keys(config.settings)) {
		fmt.Fprintf(&conf, "%s = '%s'\n", name, quote.Replace(config.settings[name]))
	}
	require.NoError(t, p.home.write("data/postgresql.conf", conf.String()))
	hba := slices.Concat(config.hba, []string{
		"local all all scram-sha-256", "host all all all scram-sha-256", "host replication all all scram-sha-256\n",
	})
	require.NoError(t, p.home.write("data/pg_hba.conf", strings.Join(hba, "\n")))
}

func (p *Postgres) configureTLS(t testing.TB, config postgresConfig) {
	t.Helper()
	pair := config.ca.Issue(t, "localhost", "localhost", "127.0.0.1", "::1")
	config.settings["ssl"] = "on"
	for setting, pem := range map[string][]byte{
		"ssl_ca_file": config.ca.PEM, "ssl_cert_file": pair.CertPEM, "ssl_key_file": pair.KeyPEM,
	} {
		require.NoError(t, p.home.write(setting, string(pem)))
		config.settings[setting] = p.home.path(setting)
	}
}
