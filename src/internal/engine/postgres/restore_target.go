package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// target is what the database to restore into is like now.
type target struct {
	contents
	exists bool
	// owned and creatable say whether the user has its owner's rights, and may create schemas in it.
	owned, creatable bool
	// interrupted says that all it holds was left by an unfinished restore, and has not been used since.
	interrupted bool
}

// contents is what a database holds.
type contents struct {
	// objects is false if it has nothing but extensions, their schemas, and the public schema.
	objects bool
	// extensions says whether it has one that a new database lacks.
	extensions bool
	// extensionRows are the extensions' tables in which users have rows.
	extensionRows []text
}

func (c contents) empty() bool { return !c.objects && len(c.extensionRows) == 0 }

func readContents(ctx context.Context, c *session) (contents, error) {
	var held contents
	err := c.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_largeobject_metadata) OR EXISTS (
		SELECT FROM (
			SELECT tableoid, oid, relnamespace FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'S', 'f')
			UNION ALL SELECT tableoid, oid, pronamespace FROM pg_proc
			UNION ALL SELECT tableoid, oid, typnamespace FROM pg_type WHERE typtype <> 'b'
			UNION ALL SELECT tableoid, oid, oid FROM pg_namespace WHERE nspname <> 'public' AND oid NOT IN (SELECT extnamespace FROM pg_extension)
		) o (class, oid, schema) JOIN pg_namespace n ON n.oid = o.schema
		WHERE `+userSchema+` AND NOT EXISTS (
			SELECT FROM pg_depend d WHERE d.classid = o.class AND d.objid = o.oid AND d.objsubid = 0 AND d.deptype IN ('e', 'i'))),
		EXISTS (SELECT FROM pg_extension WHERE extname <> 'plpgsql')`).Scan(&held.objects, &held.extensions)
	if err != nil || held.objects {
		return held, err
	}
	// An extension says in which tables users keep rows, and with what condition to tell those from its own.
	type configuration struct{ Table, Query text }
	tables, err := records[configuration](ctx, c, `
		SELECT c.oid::regclass::text, format('SELECT EXISTS (SELECT FROM %s %s)', c.oid::regclass, condition)
		FROM pg_extension, unnest(extconfig, extcondition) t (oid, condition) JOIN pg_class c USING (oid) WHERE relkind IN ('r', 'p')`)
	for _, t := range tables {
		// Rows that this user cannot see are safe all the same, as a database with an extension is never dropped.
		if hasRows, err := value[bool](ctx, c, string(t.Query)); hasRows {
			held.extensionRows = append(held.extensionRows, t.Table)
		} else if unlessRefusal(err) != nil {
			return held, err
		}
	}
	return held, err
}

func (s *server) contentsOf(ctx context.Context, database string) (contents, error) {
	c, err := s.login.open(ctx, database)
	if err != nil {
		return contents{objects: true}, err
	}
	defer c.close()
	return readContents(ctx, c)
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
	c, err := r.server.login.open(ctx, r.opts.Target)
	if err != nil {
		return t, err
	}
	defer c.close()
	if t.contents, err = readContents(ctx, c); err != nil || !t.objects || r.db.partial {
		return t, err
	}
	_, t.interrupted, err = r.findLeftovers(ctx, c)
	return t, err
}

// place prefers a staging database, which loads in parallel. The target itself serves for single tables,
// and if it is empty but cannot be swapped, or has extensions, which may take another user to make.
func (r *restore) place(ctx context.Context, t target) (placement, error) {
	name, who := r.opts.Target, r.user.Name
	maySwap := r.user.CreateDB && (!t.exists || t.owned) && r.admin.Config().Database != name
	switch {
	case !t.exists && !maySwap:
		return nil, fault.Errorf(fault.PermissionDenied, "database %q does not exist; create it empty, or grant CREATEDB to %q", name, who)
	case !t.exists:
	case r.opts.Key != "" && !t.owned:
		return nil, fault.Errorf(fault.PermissionDenied, "%q must own database %q, to record in its comment that the restore is done", who, name)
	case r.db.partial:
		p := &inPlace{restore: r}
		return p, p.check(ctx, t)
	case t.interrupted:
		return &inPlace{restore: r, interrupted: true}, nil
	case t.empty():
		sessions, err := sessionsIn(ctx, r.admin, name)
		if err != nil || !maySwap || t.extensions || len(sessions) > 0 || name == maintenanceDatabase {
			return &inPlace{restore: r}, err
		}
	default:
		return r.placeOver(t, maySwap)
	}
	return r.staging(), nil
}

// placeOver is for a target that has something in it.
func (r *restore) placeOver(t target, maySwap bool) (placement, error) {
	name := r.opts.Target
	switch {
	case r.opts.Replace && maySwap:
		return r.staging(), nil
	case !t.objects && r.opts.KeepGoing:
		r.notes.Add(fault.RestoredDifferently, "the target keeps the rows that it had in", engine.Some(t.extensionRows))
		return &inPlace{restore: r}, nil
	case !t.objects:
		return nil, fault.Errorf(fault.TargetExists, "database %q exists and has a user's rows in %s; restore under another name, "+
			"ask to replace it, or add the backup to those rows with %s", name, engine.Some(t.extensionRows), keepGoingRemedy)
	case !r.opts.Replace:
		return nil, engine.TargetExists(name)
	}
	return nil, fault.Errorf(fault.PermissionDenied, "to replace database %q, %q must own it, have CREATEDB, and be allowed to connect to "+
		"postgres or template1; or restore single tables", name, r.user.Name)
}

func (r *restore) staging() placement {
	return &staged{restore: r, name: engine.StagingName(r.opts.Target)}
}
