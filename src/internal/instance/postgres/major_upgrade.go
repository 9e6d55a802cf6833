package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	rows "github.com/holdfast-db/holdfast/src/internal/engine/postgres"
	"github.com/holdfast-db/holdfast/src/internal/instance"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/src/internal/progress"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/restorespec"
	"github.com/holdfast-db/holdfast/src/internal/store"
	"github.com/holdfast-db/holdfast/src/internal/store/backends"
)

var _ instance.Importer = (*Driver)(nil)

// Import implements instance.Importer, by a backup and a restore of one database after another. The new
// server takes no connection from outside meanwhile, and syncs its files once, at the end.
func (d *Driver) Import(ctx context.Context, dir, from string) error {
	login, err := instance.CurrentLogin(d.config, contract.RestoreAccount)
	if err != nil {
		return err
	}
	source := endpoint.Endpoint{
		Engine: endpoint.Postgres, Hosts: []endpoint.Host{{Name: d.config.Host(from), Port: contract.PostgresPort}},
		User: login.User, Password: login.Password, Database: "postgres",
		TLS: endpoint.TLS{Mode: "verify-full", CAFile: contract.CAFile},
	}
	databases, err := databasesOf(ctx, source)
	if err != nil {
		return fmt.Errorf("list the databases of %s: %w", from, err)
	}
	if err := d.Initialize(ctx, dir); err != nil {
		return err
	}
	defer d.Stop(false)
	if err := d.startUp(ctx, mode{importing: dir}); err != nil {
		return err
	}
	if err := d.importRoles(ctx, source); err != nil {
		return fmt.Errorf("copy the roles: %w", err)
	}
	for _, db := range databases {
		if err := d.importDatabase(ctx, source, db, dir+".dump"); err != nil {
			return err
		}
	}
	// The checkpoint may be long, and keeps the shutdown short.
	if err := d.exec(ctx, "CHECKPOINT"); err != nil {
		return err
	}
	d.Stop(true)
	return d.runTool(ctx, nil, "initdb", "--sync-only", "--pgdata="+dir)
}

func conninfoOf(e endpoint.Endpoint) string {
	return fmt.Sprintf("host=%s port=%d user=%s sslmode=%s sslrootcert=%s connect_timeout=10",
		e.Hosts[0].Name, e.Hosts[0].Port, e.User, e.TLS.Mode, e.TLS.CAFile)
}

type database struct {
	Name     string `json:"name"`
	Template bool   `json:"template"`
}

// databasesOf leaves out template0, and template1 unless something was added to it. It refuses what a
// copy would lose.
func databasesOf(ctx context.Context, source endpoint.Endpoint) ([]database, error) {
	config, err := pgx.ParseConfig(conninfoOf(source) + " dbname=template1")
	if err != nil {
		return nil, err
	}
	config.Password = source.Password
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	var databases []database
	var lost []string
	err = conn.QueryRow(ctx, `SELECT
		(SELECT coalesce(json_agg(json_build_object('name', datname, 'template', datistemplate) ORDER BY oid DESC), '[]')
			FROM pg_database WHERE datname <> 'template0'
			AND (datname <> 'template1' OR EXISTS (SELECT FROM pg_depend WHERE objid >= 16384))),
		ARRAY(SELECT format('database %I allows no connections', datname)
			FROM pg_database WHERE NOT datallowconn AND datname <> 'template0'
			UNION ALL SELECT format('subscription %I would lose its place', subname) FROM pg_subscription
			UNION ALL SELECT format('prepared transaction %L is open', gid) FROM pg_prepared_xacts)`).Scan(&databases, &lost)
	if err == nil && len(lost) > 0 {
		err = errors.New(engine.Some(lost))
	}
	return databases, err
}

// importRoles keeps the script, which has the passwords' hashes, in memory.
func (d *Driver) importRoles(ctx context.Context, source endpoint.Endpoint) error {
	var script, stderr bytes.Buffer
	dump := exec.CommandContext(ctx, "pg_dumpall", "--roles-only", "--no-password", "--dbname="+conninfoOf(source))
	dump.Env, dump.Stdout, dump.Stderr = append(slices.Clone(d.env), "PGPASSWORD="+source.Password), &script, &stderr
	err := dump.Run()
	if err == nil {
		load := exec.CommandContext(ctx, "psql", "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1",
			"--set=VERBOSITY=terse", "--dbname="+localConninfo)
		load.Env, load.Stderr = d.env, &stderr
		load.Stdin = strings.NewReader(strings.Replace(script.String(), "\nCREATE ROLE "+superuser+";\n", "\n", 1))
		err = load.Run()
	}
	if err != nil {
		return fmt.Errorf("%w: %s", err, strings.Join(strings.Fields(stderr.String()), " "))
	}
	return nil
}

func (d *Driver) importDatabase(ctx context.Context, source endpoint.Endpoint, db database, dumpDir string) error {
	name := db.Name
	// A restore would keep the new server's own, under a dated name.
	if name == "template1" {
		if err := errors.Join(d.exec(ctx, "ALTER DATABASE template1 IS_TEMPLATE false"),
			d.exec(ctx, "DROP DATABASE template1")); err != nil {
			return err
		}
	}
	if err := os.RemoveAll(dumpDir); err != nil {
		return err
	}
	defer os.RemoveAll(dumpDir)
	files, err := backends.Open(ctx, store.Config{URL: dumpDir})
	if err != nil {
		return err
	}
	log := slog.New(slog.NewJSONHandler(d.log.to, nil)).With("database", name)
	service := backup.Service{
		Repository: repository.New(files), Engines: backup.Engines{endpoint.Postgres: rows.Engine{}},
		Work: engine.Work{Jobs: min(runtime.GOMAXPROCS(0), 8), Log: log, Meter: progress.NewLog(log, 10*time.Second)},
	}
	_, err = service.Run(ctx, backup.Options{
		Source: source, Databases: []string{name}, LockName: "upgrade", Verification: backup.Verification{Mode: backup.ByChecksum},
	})
	if err != nil {
		return err
	}
	restored, err := service.Restore(ctx, backup.RestoreOptions{Target: endpoint.Endpoint{
		Engine: endpoint.Postgres, Hosts: []endpoint.Host{{Name: contract.SocketDir, Port: contract.PostgresPort}}, User: superuser,
	}, Options: restorespec.Options{KeepNames: true}})
	if err := requireComplete(restored, err); err != nil || !db.Template {
		return err
	}
	return d.exec(ctx, "ALTER DATABASE "+identifier(name)+" IS_TEMPLATE true")
}

// requireComplete fails a copy that lacks an object, as the old version's data is deleted after an upgrade.
func requireComplete(restored backup.Restored, err error) error {
	const remedy = "an upgrade leaves nothing out, so fix or drop that object"
	switch {
	case errors.Is(err, engine.ErrRejected):
		return fmt.Errorf("%w; %s", err, remedy)
	case err == nil && len(restored.Omissions) > 0:
		first := restored.Omissions[0]
		return fmt.Errorf("%s of %q cannot be copied: %s; %s", first, first.Database, first.Cause, remedy)
	}
	return err
}
