package postgres

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/holdfast-db/holdfast/src/internal/instance"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// Admin implements instance.Admin.
type Admin struct {
	config   contract.Config
	conninfo string
}

// NewAdmin returns the Admin of a member's server.
func NewAdmin(config contract.Config) Admin { return Admin{config, localConninfo} }

// connect opens a session that gives way to any other which holds a lock. Its commits wait for replicas, so that what
// it reports outlasts a failover.
func (a Admin) connect(ctx context.Context, database string) (*pgx.Conn, error) {
	config, err := pgx.ParseConfig(a.conninfo)
	if err != nil {
		return nil, err
	}
	config.Database, config.DefaultQueryExecMode = database, pgx.QueryExecModeDescribeExec
	maps.Copy(config.RuntimeParams, map[string]string{
		"synchronous_commit": "on", "lock_timeout": "2s", "client_encoding": "UTF8", "role": "none", "jit": "off",
	})
	return pgx.ConnectConfig(ctx, config)
}

// declarer makes one pass over the declarations. It writes only where the server differs from them.
type declarer struct {
	Admin
	*instance.Pass
	want        contract.Declarations
	credentials contract.Credentials
	conn        *pgx.Conn
	// roles, verifiers and owners are as they were last read. owners has the owner of each database.
	roles     map[string]role
	verifiers verifiers
	owners    map[string]string
	// stale says that the server has newer passwords than the credentials.
	stale bool
}

// Declare implements instance.Admin.
func (a Admin) Declare(ctx context.Context, want contract.Declarations, c contract.Credentials, pass *instance.Pass) error {
	conn, err := a.connect(ctx, "postgres")
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	d := &declarer{Admin: a, Pass: pass, want: want, credentials: c, conn: conn}
	for _, step := range []func(context.Context){d.ensureLogins, d.ensureDatabases, d.ensureMemberships} {
		if err := d.read(ctx); err != nil {
			return err
		}
		if step(ctx); want.Revision == "" {
			return nil // there may only be logins to end
		}
	}
	for _, db := range want.Databases {
		if !want.UsersOnly && d.owners[db.Name] != "" && len(db.Extensions)+len(want.Users) > 0 {
			d.Failed(fmt.Sprintf("the grants in database %q were not set", db.Name), d.declareIn(ctx, db))
		}
	}
	return nil
}

func (d *declarer) read(ctx context.Context) error {
	var generation int64
	d.roles, d.verifiers, d.owners = nil, nil, nil
	err := d.conn.QueryRow(ctx, `SELECT (`+selectRoles+`), (`+selectVerifiers+`), `+generationSQL+`,
		(SELECT json_object_agg(datname, pg_get_userbyid(datdba)) FROM pg_database)`).Scan(&d.roles, &d.verifiers, &generation, &d.owners)
	d.stale = d.credentials.Generation() < generation
	return err
}

// run runs a script in one transaction, unless it is empty.
func (d *declarer) run(ctx context.Context, script string) (err error) {
	if script != "" {
		_, err = d.conn.Exec(ctx, hidePasswords+script)
	}
	return err
}

// ensureDatabases passes over a database whose owner is not there yet, or is NameTaken.
func (d *declarer) ensureDatabases(ctx context.Context) {
	for _, db := range d.want.Databases {
		owner, exists := d.owners[db.Name]
		if d.want.UsersOnly || owner == db.Owner || !d.mayOwn(db.Owner) {
			continue
		}
		// Unlike template1, template0 never has a session that would hold this up.
		statement := "CREATE DATABASE " + identifier(db.Name) + " TEMPLATE template0 OWNER " + identifier(db.Owner)
		if exists {
			statement = "ALTER DATABASE " + identifier(db.Name) + " OWNER TO " + identifier(db.Owner)
		}
		_, err := d.conn.Exec(ctx, statement)
		d.Failed(fmt.Sprintf("database %q was not made for %q", db.Name, db.Owner), err)
	}
}

func (d *declarer) mayOwn(user string) bool { return user == d.config.Owner || d.isMade(user) }

// declareIn holds its session only briefly, as a restore cannot replace a database that has one.
func (d *declarer) declareIn(ctx context.Context, db contract.Database) error {
	conn, err := d.connect(ctx, db.Name)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	var installed, available []string
	err = conn.QueryRow(ctx, `SELECT ARRAY(SELECT extname::text FROM pg_extension),
		ARRAY(SELECT name::text FROM pg_available_extensions)`).Scan(&installed, &available)
	if err != nil {
		return err
	}
	for _, name := range db.Extensions {
		switch {
		case slices.Contains(installed, name):
		case !slices.Contains(available, name):
			d.Problemf(contract.ExtensionMissing, "the image lacks the extension %q, which database %q is to have; "+
				"correct its name, or set pod.image to an image that has it", name, db.Name)
		default:
			_, err := conn.Exec(ctx, "SET LOCAL search_path = public; CREATE EXTENSION IF NOT EXISTS "+identifier(name)+" CASCADE")
			d.Failed(fmt.Sprintf("the extension %q was not created in database %q", name, db.Name), err)
		}
	}
	return d.ensureGrants(ctx, conn, db)
}
