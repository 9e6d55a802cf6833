package postgres

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// maxName is the longest name that the server does not cut, in bytes.
const maxName = 63

// restore implements engine.Restore. It plans, and leaves it to a placement to keep the work out of
// sight until the commit.
type restore struct {
	server *server
	db     storedDatabase
	source engine.Source
	opts   engine.RestoreOptions

	// admin is on another database than the target wherever the user may connect to one. It holds the
	// lock that keeps two restores from the same target.
	admin     *session
	user      user
	pgRestore tool
	placement placement

	// ownsTarget says that the target exists, and that the user may change its comment.
	ownsTarget bool
	// missingRoles are those that the restore is to make, and madeRoles those that it has made. Another
	// database of the same restore may have made the others. absentRoles are needed, but cannot be made.
	missingRoles, madeRoles []role
	absentRoles             []text
	// missingTablespaces are those that the server lacks, or that the user may not use.
	missingTablespaces []text
	// localeDiffers says that text may sort otherwise than on the source.
	localeDiffers bool

	omissions []engine.Omission
	notes     engine.Notes
	// rowsLoaded is less than the backup's rows only with AcceptLoss, or a mask that leaves tables empty.
	rowsLoaded int64
	committed  bool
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
	held, err := s.contentsOf(ctx, opts.Target)
	if !held.empty() {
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
	r.db.Properties.Comment = withoutMarksOf(opts.Key, r.db.Properties.Comment)
	if opts.Mask != nil {
		for _, setting := range r.db.applyMask(opts.Mask) {
			r.notes.Add(fault.NotRestored, leftOutOfCopy, "the setting "+setting)
		}
	}
	r.opts.KeepGoing = opts.KeepGoing || opts.Scratch
	owner := string(r.db.Properties.Owner)
	r.opts.OwnAll = opts.OwnAll || opts.NewOwner != "" && opts.NewOwner != owner && !slices.Contains(opts.OtherOwners, owner)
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

func (r *restore) lockTarget(ctx context.Context, c *session) error {
	return c.lock(ctx, lockKey("restore "+r.opts.Target))
}

func (r *restore) prepare(ctx context.Context) error {
	if err := r.lockTarget(ctx, r.admin); err != nil {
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
	r.ownsTarget = t.owned
	if r.placement, err = r.place(ctx, t); err != nil {
		return err
	}
	if err := r.checkReplication(ctx, t); err != nil {
		return err
	}
	return r.checkRoles(ctx)
}

// keepGoingRemedy ends a refusal that KeepGoing gets past.
const keepGoingRemedy = "--keep-going (onError: Continue in a DatabaseRestore)"

// checkServer looks for what the backup needs of the server.
func (r *restore) checkServer(ctx context.Context) error {
	var extensions []text
	err := r.admin.QueryRow(ctx, `SELECT
		array(SELECT unnest($1::text[]) EXCEPT SELECT name::text FROM pg_available_extensions),
		array(SELECT unnest($2::text[]) EXCEPT SELECT spcname::text FROM pg_tablespace WHERE has_tablespace_privilege(oid, 'CREATE'))`,
		r.db.Extensions, r.db.Tablespaces).Scan(&extensions, &r.missingTablespaces)
	if err == nil && len(extensions) > 0 && !r.db.partial && !r.opts.KeepGoing {
		return fault.Errorf(fault.MissingExtension, "the server lacks the extensions that database %q needs: %s; install them, "+
			"or restore the rows without them with %s", r.db.name, engine.Some(extensions), keepGoingRemedy)
	}
	return err
}

func (r *restore) Load(ctx context.Context) error {
	const mostNames = 50
	defer r.notes.Flush(r.opts.Work, "", mostNames)
	l, err := newLoader(ctx, r)
	if err != nil {
		return err
	}
	defer l.close()
	if err := l.checkLockTable(ctx); err != nil {
		return explain(err)
	}
	if err := r.makeRoles(ctx); err != nil {
		return explain(err)
	}
	err = r.placement.load(ctx, l)
	switch {
	case sqlState(err) == diskFull:
		return fmt.Errorf("%w: %w", engine.ErrNoRoom, err)
	case r.isRejection(err):
		return fmt.Errorf("%w: %w", engine.ErrRejected, explain(err))
	}
	return explain(err)
}

func (r *restore) Omissions() []engine.Omission { return r.omissions }

func (r *restore) Commit(ctx context.Context, mark *engine.Mark) (engine.Restored, error) {
	displaced, err := r.placement.commit(ctx, mark)
	if err != nil {
		return engine.Restored{}, explain(err)
	}
	r.committed = true
	return engine.Restored{Database: r.opts.Target, Tables: len(r.db.tables), Rows: r.rowsLoaded, Displaced: displaced}, nil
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
	if r.lockTarget(ctx, c) != nil {
		c.close()
		return
	}
	r.admin = c
}
