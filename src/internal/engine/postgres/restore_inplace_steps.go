package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// A transaction keeps a lock on each object that it makes. When a whole database that is loaded in place
// is about to fill the server's lock table, the restore commits in steps. Each commit then records what
// the restore has made, in a table of its own, so that a failure or the next restore can drop just that.

const (
	// objectsPerLockCount is after how many objects the locks are counted again.
	objectsPerLockCount = 50
	// spareLocks are left for other sessions, and for the statements before the next count.
	spareLocks = 1500
)

type steps struct {
	*inPlace
	defaults defaultGrants
	limit    int
	// existing is what the target had before the restore.
	existing []string
	// uncounted is the number of objects since the locks were counted.
	uncounted int
}

func (r *restore) progressSchema() string { return engine.StagingName(r.opts.Target) }
func (r *restore) progressTable() string  { return r.progressSchema() + ".progress" }

func (p *inPlace) beginSteps(ctx context.Context, defaults defaultGrants) (*steps, error) {
	table, err := readLockTable(ctx, p.session)
	if err != nil {
		return nil, err
	}
	s := &steps{inPlace: p, defaults: defaults, limit: max(table.size()-spareLocks, table.size()/2)}
	s.existing, err = p.listDrops(ctx, p.session)
	return s, err
}

func (s *steps) commitIfNeeded(ctx context.Context, objects int) error {
	if s.uncounted += objects; s.uncounted < objectsPerLockCount && objects != allLocks {
		return nil
	}
	s.uncounted = 0
	c := s.session
	full, err := value[bool](ctx, c, `SELECT count(*) > $1 AND count(*) FILTER (WHERE pid = pg_backend_pid()) > $1 / 4 FROM pg_locks`, s.limit)
	if err != nil || !full && objects != allLocks {
		return err
	}
	if !s.interrupted {
		s.opts.Warn(fault.SettingTooLow, "database %q has more objects than one transaction can lock, so clients can see it while it is "+
			"being restored; to avoid that, raise max_locks_per_transaction, or restore into a new database as a user with CREATEDB", s.db.name)
		err := c.statements(ctx, fmt.Sprintf("CREATE SCHEMA %s; CREATE TABLE %s AS SELECT '{}'::text[] existing, '{}'::text[] made",
			s.progressSchema(), s.progressTable()))
		if err != nil {
			return err
		}
	}
	s.interrupted = true
	made, err := s.listDrops(ctx, c)
	if err != nil {
		return err
	}
	// Under a savepoint of its own, the row gets a later transaction ID than any row that has been loaded.
	err = c.try(ctx, func() error {
		_, err := c.Exec(ctx, "UPDATE "+s.progressTable()+" SET existing = $1, made = $2", s.existing, made)
		return err
	})
	if err != nil {
		return err
	}
	return c.run(ctx, s.defaults.grant+"COMMIT; BEGIN;"+s.defaults.revoke)
}

// end drops the record, in the transaction that finishes the restore.
func (s *steps) end(ctx context.Context) error {
	if !s.interrupted {
		return nil
	}
	return s.session.statements(ctx, "DROP SCHEMA "+s.progressSchema()+" CASCADE")
}

// listDrops returns a DROP for each object of the database that is not part of another. Partitions and
// other tables come first, so that no one statement cascades to thousands.
func (r *restore) listDrops(ctx context.Context, c *session) ([]string, error) {
	var catalogs string
	for _, name := range []string{
		"pg_proc", "pg_type", "pg_namespace", "pg_extension", "pg_collation", "pg_conversion", "pg_operator", "pg_opfamily", "pg_cast",
		"pg_ts_config", "pg_ts_dict", "pg_publication", "pg_foreign_server", "pg_foreign_data_wrapper", "pg_language", "pg_am",
	} {
		catalogs += " UNION ALL SELECT tableoid, oid, 2 FROM " + name
	}
	return column[string](ctx, c, `
		SELECT format('DROP %s IF EXISTS %s CASCADE', replace(type, '-', ' '), identity)
		FROM (SELECT tableoid, oid, (NOT relispartition)::int FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'S', 'f')`+catalogs+`)
			o (class, oid, turn), pg_identify_object(class, oid, 0)
		WHERE oid >= 16384 AND coalesce(schema, name, '') <> $1 AND coalesce(schema, name, '') !~ '^pg_(toast_)?temp_'
			AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = class AND objid = o.oid AND objsubid = 0
				AND (deptype IN ('e', 'i') OR deptype = 'a' AND type = 'sequence'))
		ORDER BY turn, oid DESC`, r.progressSchema())
}

// findLeftovers returns the statements that drop what an unfinished restore has committed. It reports false
// if there is no such restore, or if anyone has added an object or written a row since.
func (r *restore) findLeftovers(ctx context.Context, c *session) (drops []string, unused bool, err error) {
	ours, err := value[bool](ctx, c, `SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = $1 AND tableowner = current_user)`, r.progressSchema())
	if err != nil || !ours {
		return nil, false, err
	}
	var foreign bool
	if drops, err = r.listDrops(ctx, c); err != nil {
		return nil, false, err
	}
	var existing []string
	if err := c.QueryRow(ctx, `SELECT existing, EXISTS (SELECT unnest($1::text[]) EXCEPT SELECT unnest(made)) FROM `+r.progressTable(), drops).
		Scan(&existing, &foreign); err != nil || foreign {
		return nil, false, err
	}
	tables, err := column[string](ctx, c, `SELECT c.oid::regclass::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE relkind = 'r' AND `+userSchema+` AND `+notInExtension)
	if err != nil {
		return nil, false, err
	}
	for _, table := range append(tables, "pg_largeobject_metadata") {
		written, err := value[bool](ctx, c, "SELECT EXISTS (SELECT FROM ONLY "+table+" WHERE age(xmin) < (SELECT age(xmin) FROM "+r.progressTable()+"))")
		if err != nil || written {
			return nil, false, unlessRefusal(err)
		}
	}
	return slices.DeleteFunc(drops, func(drop string) bool { return slices.Contains(existing, drop) }), true, nil
}

var errLeftoversUsed = errors.New("someone has written to the database since")

// dropLeftovers runs outside a transaction. The record goes last, so that the next restore can go on with the rest.
func (p *inPlace) dropLeftovers(ctx context.Context, c *session) error {
	drops, unused, err := p.findLeftovers(ctx, c)
	if err != nil {
		return err
	} else if !unused {
		return errLeftoversUsed
	}
	if err := c.run(ctx, "SET synchronous_commit = off"); err != nil {
		return err
	}
	if err := c.statements(ctx, drops...); err != nil {
		return err
	}
	for left := true; left; {
		left, err = value[bool](ctx, c, `SELECT count(lo_unlink(oid)) > 0 FROM (SELECT oid FROM pg_largeobject_metadata LIMIT 500) some_objects`)
		if err != nil {
			return err
		}
	}
	p.interrupted = false
	return c.statements(ctx, "RESET synchronous_commit; DROP SCHEMA "+p.progressSchema()+" CASCADE")
}

// undoSteps leaves the target empty again after a failure.
func (p *inPlace) undoSteps(ctx context.Context) {
	c, err := p.server.login.open(ctx, p.opts.Target)
	if err == nil {
		defer c.close()
		err = p.dropLeftovers(ctx, c)
	}
	if err != nil {
		p.opts.Warn(fault.CleanupFailed, "database %q still holds part of the backup, which the next restore drops unless it has been "+
			"written to: %v", p.opts.Target, err)
	}
}
