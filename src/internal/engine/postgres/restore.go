package postgres

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/program"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// maxName is the longest name that the server does not cut, in bytes.
const maxName = 63

// restore implements engine.Restore. It plans, and leaves it to a placement to keep the work out of
// sight until the commit.
type restore struct {
	server *server
	db     backedUp
	source engine.Source
	opts   engine.RestoreOptions

	// admin is on another database than the target wherever the user may connect to one. It holds the
	// lock that keeps two restores from the same target.
	admin     *session
	user      user
	pgRestore tool
	flags     []string
	placement placement

	missingRoles, madeRoles []role
	committed               bool
}

// placement is where a restore is loaded, and how it then becomes the target.
type placement interface {
	load(ctx context.Context, l *loader) error
	// commit returns the names under which it kept what it displaced.
	commit(ctx context.Context, mark *engine.Mark) ([]string, error)
	// close ends its sessions, and removes what was not committed.
	close(ctx context.Context)
}

type user struct {
	Name                            text
	Superuser, CreateDB, CreateRole bool
}

// target is what the database to restore into is like now.
type target struct {
	exists, empty bool
	// owned and creatable say whether the user has its owner's rights, and may create schemas in it.
	owned, creatable bool
}

func (s *server) PlanRestore(ctx context.Context, db engine.Database, opts engine.RestoreOptions) (engine.Plan, error) {
	b, err := decode(db, opts.Tables)
	plan := engine.Plan{ToolsMajor: strconv.Itoa(max(b.DumpMajor, s.major))}
	if err != nil || !opts.Replace || opts.Disconnect || b.partial {
		return plan, err
	}
	c, err := s.openBeside(ctx, opts.Target)
	if err != nil {
		return plan, err
	}
	defer c.close()
	sessions, err := sessionsIn(ctx, c, opts.Target)
	if err != nil || len(sessions) == 0 {
		return plan, explain(err)
	}
	empty, err := s.isEmpty(ctx, opts.Target)
	if !empty {
		plan.Blocked = fmt.Sprintf("database %q is in use by %s", opts.Target, engine.Some(sessions))
	}
	return plan, err
}

func (s *server) PrepareRestore(ctx context.Context, db engine.Database, from engine.Source, opts engine.RestoreOptions) (engine.Restore, error) {
	switch {
	case s.standby:
		return nil, fault.Errorf(fault.Unsupported, "%s is a standby, and read-only; restore to its primary", s.login.address())
	case opts.Target == "" || len(opts.Target) > maxName:
		return nil, fault.Errorf(fault.InvalidInput, "database name %q must have 1 to %d bytes", opts.Target, maxName)
	}
	r := &restore{server: s, source: from, opts: opts}
	var err error
	if r.db, err = decode(db, opts.Tables); err != nil {
		return nil, err
	}
	r.opts.OwnAll = opts.OwnAll || opts.Heir != "" && text(opts.Heir) != r.db.Properties.Owner
	if r.pgRestore, err = s.engine.find(ctx, "pg_restore", r.db.DumpMajor); err != nil {
		return nil, err
	}
	if r.admin, err = s.openBeside(ctx, opts.Target); err != nil {
		return nil, err
	}
	if err := r.prepare(ctx); err != nil {
		r.admin.close()
		return nil, explain(err)
	}
	return r, nil
}

// openBeside opens a server-wide session, if it can in another database than the one given.
func (s *server) openBeside(ctx context.Context, database string) (*session, error) {
	if s.home == database {
		if c, err := s.login.open(ctx, "template1"); err == nil {
			return c, nil
		}
	}
	return s.login.open(ctx, s.home)
}

func (r *restore) prepare(ctx context.Context) error {
	if err := r.admin.lock(ctx, lockKey("restore "+r.opts.Target)); err != nil {
		return err
	}
	err := r.admin.QueryRow(ctx, `SELECT rolname::text, rolsuper, rolsuper OR rolcreatedb, rolsuper OR rolcreaterole
		FROM pg_roles WHERE rolname = current_user`).Scan(&r.user.Name, &r.user.Superuser, &r.user.CreateDB, &r.user.CreateRole)
	if err != nil {
		return err
	}
	if err := r.checkServer(ctx); err != nil {
		return err
	}
	t, err := r.inspectTarget(ctx)
	if err != nil {
		return err
	}
	if r.placement, err = r.place(ctx, t); err != nil {
		return err
	}
	return r.checkRoles(ctx)
}

// checkServer looks for what the backup needs of the server, and picks pg_restore's flags.
func (r *restore) checkServer(ctx context.Context) error {
	var extensions, tablespaces []text
	err := r.admin.QueryRow(ctx, `SELECT
		array(SELECT unnest($1::text[]) EXCEPT SELECT name::text FROM pg_available_extensions),
		array(SELECT unnest($2::text[]) EXCEPT SELECT spcname::text FROM pg_tablespace WHERE has_tablespace_privilege(oid, 'CREATE'))`,
		r.db.Extensions, r.db.Tablespaces).Scan(&extensions, &tablespaces)
	if err != nil {
		return err
	}
	if len(extensions) > 0 && !r.db.partial {
		return fault.Errorf(fault.MissingExtension, "the server lacks the extensions that database %q needs: %s", r.db.name, engine.Some(extensions))
	}
	if len(tablespaces) > 0 {
		r.flags = append(r.flags, "--no-tablespaces")
		if !r.opts.Trial {
			r.opts.Log.Warn("everything goes in the default tablespace, as others are missing or closed", "tablespaces", engine.Some(tablespaces))
		}
	}
	if r.opts.OwnAll {
		r.flags = append(r.flags, "--no-owner", "--no-acl")
	}
	if r.opts.Trial {
		r.flags = append(r.flags, "--no-security-labels")
	}
	return nil
}

func (r *restore) inspectTarget(ctx context.Context) (target, error) {
	t := target{exists: true}
	err := r.admin.QueryRow(ctx, `SELECT pg_has_role(datdba, 'USAGE'), has_database_privilege(oid, 'CREATE')
		FROM pg_database WHERE datname = $1`, r.opts.Target).Scan(&t.owned, &t.creatable)
	if errors.Is(err, pgx.ErrNoRows) {
		return target{}, nil
	} else if err != nil {
		return t, err
	}
	t.empty, err = r.server.isEmpty(ctx, r.opts.Target)
	return t, err
}

func (s *server) isEmpty(ctx context.Context, database string) (bool, error) {
	c, err := s.login.open(ctx, database)
	if err != nil {
		return false, err
	}
	defer c.close()
	return isEmpty(ctx, c)
}

// place prefers a staging database, which loads in parallel. One transaction in the target itself
// serves for single tables, and for an empty target that cannot be swapped.
func (r *restore) place(ctx context.Context, t target) (placement, error) {
	name, who := r.opts.Target, r.user.Name
	maySwap := r.user.CreateDB && (!t.exists || t.owned) && r.admin.Config().Database != name
	switch {
	case t.exists && r.opts.Marked && !t.owned:
		return nil, fault.Errorf(fault.PermissionDenied, "%q must own database %q, to record in its comment that the restore is done", who, name)
	case t.exists && r.db.partial:
		p := &inPlace{restore: r}
		return p, p.check(ctx, t)
	case t.exists && !t.empty && !r.opts.Replace:
		return nil, engine.TargetExists(name)
	case t.empty:
		sessions, err := sessionsIn(ctx, r.admin, name)
		if err != nil || !maySwap || len(sessions) > 0 || name == maintenanceDatabase {
			return &inPlace{restore: r}, err
		}
	case !t.exists && !maySwap:
		return nil, fault.Errorf(fault.PermissionDenied, "database %q does not exist; create it empty, or grant CREATEDB to %q", name, who)
	case !maySwap:
		return nil, fault.Errorf(fault.PermissionDenied, "to replace database %q, %q must own it, have CREATEDB, and be allowed to connect to "+
			"postgres or template1; or restore single tables", name, who)
	}
	return &staged{restore: r, name: engine.StagingName(name)}, nil
}

func (r *restore) Load(ctx context.Context) error {
	a, err := openArchive(ctx, r.pgRestore, r.source, r.db.archive)
	if err != nil {
		return err
	}
	defer a.close()
	a.flags = r.flags
	if err := r.makeRoles(ctx); err != nil {
		return explain(err)
	}
	err = r.placement.load(ctx, &loader{db: r.db, source: r.source, archive: a, entries: r.entriesOf(a.toc), opts: r.opts})
	switch {
	case sqlState(err) == diskFull || program.Said(err, "No space left on device"):
		return fmt.Errorf("%w: %w", engine.ErrNoRoom, err)
	case isRefusal(err) || program.Said(err, "could not execute query: ERROR"):
		return fmt.Errorf("%w: %w", engine.ErrRejected, explain(err))
	}
	return explain(err)
}

// entriesOf leaves out what only the owner of an extension or of the public schema may say about it,
// and in a trial, refreshes that would reach out to another server.
func (r *restore) entriesOf(all toc) toc {
	if r.db.partial {
		return all.ofTables(r.db.tables)
	}
	return all.without(func(e entry) bool {
		return !r.user.Superuser && (e.is("COMMENT - EXTENSION") || e.isPublicSchema()) ||
			r.opts.Trial && r.db.ForeignTables && e.is("MATERIALIZED VIEW DATA")
	})
}

func (r *restore) Omissions() []engine.Omission { return nil }

func (r *restore) Commit(ctx context.Context, mark *engine.Mark) (engine.Restored, error) {
	displaced, err := r.placement.commit(ctx, mark)
	if err != nil {
		return engine.Restored{}, explain(err)
	}
	r.committed = true
	return engine.Restored{Database: r.opts.Target, Tables: len(r.db.tables), Rows: rowsOf(r.db.tables), Displaced: displaced}, nil
}

func (r *restore) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	if r.admin.IsClosed() && !r.committed {
		r.relock(ctx)
	}
	r.placement.close(ctx)
	if !r.committed {
		r.dropRoles(ctx)
	}
	r.admin.close()
}

// relock replaces an admin session that was interrupted. If that fails, the next restore cleans up.
func (r *restore) relock(ctx context.Context) {
	c, err := r.server.openBeside(ctx, r.opts.Target)
	if err != nil {
		return
	}
	if c.lock(ctx, lockKey("restore "+r.opts.Target)) != nil {
		c.close()
		return
	}
	r.admin = c
}
