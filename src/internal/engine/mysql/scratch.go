package mysql

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/program"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// scratchSettings give up durability, as the data is thrown away, and keep memory modest. The server
// listens on no network, runs no event, and reads no file for SQL.
var scratchSettings = map[string][]string{
	mySQL: {
		"--mysqlx=OFF", "--skip-log-bin", "--innodb-flush-method=nosync", "--loose-innodb-redo-log-capacity=32M",
		"--loose-innodb-log-writer-threads=OFF", "--loose-innodb-ddl-buffer-size=32M", "--secure-file-priv=NULL",
		"--auto-generate-certs=OFF", "--loose-sha256-password-auto-generate-rsa-keys=OFF",
		"--caching-sha2-password-auto-generate-rsa-keys=OFF",
		"--tls-version=", "--log-error-verbosity=1",
	},
	mariaDB: {"--innodb-log-file-size=64M", "--aria-pagecache-buffer-size=8M", "--loose-skip-ssl"},
}

// scratchStatements are for what has no setting. A scratch server is never started twice, so it needs no redo log.
var scratchStatements = map[string]string{mySQL: "/*!80021 ALTER INSTANCE DISABLE INNODB REDO_LOG */;\n"}

var commonScratchSettings = []string{
	"--skip-networking", "--event-scheduler=OFF", "--performance-schema=OFF", "--max-allowed-packet=1G",
	"--innodb-buffer-pool-size=128M", "--innodb-log-buffer-size=16M", "--innodb-flush-log-at-trx-commit=0",
	"--innodb-doublewrite=0",
	"--innodb-use-native-aio=0", "--innodb-buffer-pool-load-at-startup=0", "--innodb-stats-persistent=0", "--innodb-strict-mode=0",
	"--table-open-cache=400", "--table-definition-cache=400",
}

// StartScratch implements engine.Engine.
func (e Engine) StartScratch(ctx context.Context, opts engine.ScratchOptions) (engine.Scratch, error) {
	want, err := wantedRelease(opts)
	if err != nil {
		return nil, err
	}
	path, err := e.findServer(ctx, want)
	if err != nil {
		return nil, err
	}
	return program.StartScratch(opts, func(box *program.Sandbox) (endpoint.Endpoint, error) {
		return scratchEndpoint(box), startScratch(ctx, box, path, want.flavor, nil, nil)
	})
}

func wantedRelease(opts engine.ScratchOptions) (release, error) {
	want := parseRelease(opts.Major + ".0.0")
	if want.flavor = cmp.Or(opts.Flavor, mySQL); want.major == 0 {
		return want, fault.Errorf(fault.InvalidInput, "%q is no version of %s", opts.Major, want.flavor)
	}
	return want, nil
}

func scratchEndpoint(box *program.Sandbox) endpoint.Endpoint {
	socket := endpoint.Host{Name: filepath.Join(box.SocketDir, "mysql.sock")}
	return endpoint.Endpoint{Engine: endpoint.MySQL, Hosts: []endpoint.Host{socket}, User: "root", Password: "unused"}
}

func (e Engine) directories() []string {
	if e.Path != "" {
		return filepath.SplitList(e.Path)
	}
	return append(filepath.SplitList(os.Getenv("PATH")), "/usr/sbin", "/usr/libexec", "/usr/local/mysql/bin")
}

// findServer returns the first server program of the flavor that is no older than want.
func (e Engine) findServer(ctx context.Context, want release) (string, error) {
	name := map[string]string{mySQL: "mysqld", mariaDB: "mariadbd"}[want.flavor]
	failure := fault.Errorf(fault.ToolMissing, "%s is not on PATH; install it from %s %s or later", name, want.flavor, want.tag())
	for path, version := range program.Versions(ctx, e.directories(), name) {
		_, version, _ = strings.Cut(version, " Ver ")
		switch found := parseRelease(version); {
		case found.flavor != want.flavor:
		case found.before(want):
			failure = fault.Errorf(fault.ToolTooOld, "%s is from %s %s, and this needs %s or later", path, found.flavor,
				found, want.oldestName())
		default:
			return path, nil
		}
	}
	return "", cmp.Or(context.Cause(ctx), failure)
}

// startScratch gives the server more settings: those that its files depend on, and those that it only runs with.
func startScratch(ctx context.Context, s *program.Sandbox, path, flavor string, ofFiles, ofRun []string) error {
	at := scratchEndpoint(s)
	args := slices.Concat([]string{"--no-defaults", "--datadir=" + filepath.Join(s.DataDir, "data"), "--tmpdir=" + s.DataDir},
		commonScratchSettings, scratchSettings[flavor], ofFiles)
	setUp := program.New(ctx, path, append(slices.Clone(args), "--initialize-insecure")...)
	if flavor == mariaDB {
		var err error
		if setUp, err = installMariaDB(ctx, path, args); err != nil {
			return err
		}
		args = append(args, "--secure-file-priv="+s.SocketDir)
	}
	if err := s.Run(setUp); err != nil {
		return err
	}
	logins, err := logins(at)
	if err != nil {
		return err
	}
	args = append(append(args, ofRun...), "--socket="+at.Hosts[0].Name, "--pid-file="+filepath.Join(s.DataDir, "pid"),
		"--init-file="+filepath.Join(s.DataDir, "init.sql"))
	// The password keeps MYSQL_PWD, which is meant for the source, from being used. The directory guards the socket.
	script := "ALTER USER root@localhost IDENTIFIED BY 'unused';\n" + scratchStatements[flavor]
	if err := os.WriteFile(filepath.Join(s.DataDir, "init.sql"), []byte(script), 0o644); err != nil {
		return err
	}
	return s.Serve(ctx, path, args, syscall.SIGKILL, func() bool {
		conn, err := logins[0].connect(ctx)
		return err == nil && conn.Close() == nil
	})
}

func installMariaDB(ctx context.Context, server string, args []string) (program.Command, error) {
	if resolved, err := filepath.EvalSymlinks(server); err == nil {
		server = resolved
	}
	base := filepath.Dir(filepath.Dir(server))
	for _, dir := range []string{"bin", "scripts"} {
		if path, err := exec.LookPath(filepath.Join(base, dir, "mariadb-install-db")); err == nil {
			return program.New(ctx, path, append(slices.Clone(args), "--basedir="+base,
				"--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve")...), nil
		}
	}
	return program.Command{}, fault.Errorf(fault.ToolMissing, "mariadb-install-db is not in %s, beside %s",
		filepath.Join(base, "bin"), server)
}
