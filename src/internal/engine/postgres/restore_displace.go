package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/dumparchive"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// tableLockWait is how long one try to lock the live tables may hold up their other users.
const tableLockWait = 2 * time.Second

// liveTable is a table in the target, or one of its partitions, that a restored table replaces.
type liveTable struct {
	OID          uint32
	Schema, Name text
	// Replaceable is false for a view, another table's partition, and the like.
	Replaceable bool
	Owned       bool
}

func (t liveTable) name() relationName { return relationName{t.Schema, t.Name} }
func (t liveTable) String() string     { return t.name().String() }

// findLive returns the tables in the way of the restore, or the reason why they may not be replaced.
func (p *inPlace) findLive(ctx context.Context, c *session) ([]liveTable, error) {
	live, err := records[liveTable](ctx, c, `
		SELECT c.oid, n.nspname::text, c.relname::text,
			c.oid <> root OR c.relkind IN ('r', 'p') AND NOT c.relispartition, pg_has_role(c.relowner, 'USAGE')
		FROM unnest($1::text[]) name, to_regclass(name) root,
			LATERAL (SELECT root UNION SELECT relid FROM pg_partition_tree(root)) tree (oid)
			JOIN pg_class c ON c.oid = tree.oid JOIN pg_namespace n ON n.oid = c.relnamespace
		ORDER BY 2, 3`, seq.Map(p.db.tables, storedTable.sql))
	if err != nil || len(live) == 0 {
		return nil, err
	}
	if !p.opts.Replace {
		return nil, fault.Errorf(fault.TargetExists, "database %q already has %s; restore into another database, "+
			"or ask to replace, which keeps the present rows in a dated schema", p.opts.Target, engine.Some(live))
	}
	for _, t := range live {
		switch {
		case !t.Replaceable:
			return nil, fault.Errorf(fault.Unsupported, "%s is no longer a table of its own, so it cannot be replaced alone", t)
		case !t.Owned:
			return nil, fault.Errorf(fault.PermissionDenied, "%q must own table %s to replace it", p.user.Name, t)
		}
	}
	return live, nil
}

func liveOIDs(live []liveTable) []uint32 {
	return seq.Map(live, func(t liveTable) uint32 { return t.OID })
}

// dependant is an object outside the live tables that refers to one of them, and would follow it to
// the dated schema.
type dependant struct {
	Description text
	// Detach and Attach move it over to the restored table. Attach is empty if that cannot be done.
	Detach, Attach text
	// Comment, Schema and Name are set for a foreign key. Name is its table's and its own, as in an archive.
	Comment, Schema, Name text
}

func (d dependant) foreignKey() entry {
	return entry{
		Header:     dumparchive.Header{Kind: "FK CONSTRAINT", Schema: string(d.Schema), Name: string(d.Name)},
		Statements: []string{string(d.Attach), string(d.Comment)},
	}
}

func (d dependant) String() string { return d.Description.String() }

// findDependants returns the foreign keys and views to move over, and fails if there is anything else.
func findDependants(ctx context.Context, c *session, live []liveTable) ([]dependant, error) {
	dependants, err := records[dependant](ctx, c, `
		WITH live AS (SELECT unnest($1::oid[]) oid),
		parts AS (
			SELECT 'pg_class'::regclass::oid classid, oid objid FROM live
			UNION SELECT classid, objid FROM pg_depend JOIN live ON refclassid = 'pg_class'::regclass AND refobjid = live.oid
				WHERE deptype IN ('a', 'i') AND classid <> 'pg_publication_rel'::regclass
			UNION SELECT 'pg_type'::regclass::oid, typarray FROM pg_type JOIN live ON typrelid = live.oid),
		outside AS (
			SELECT d.classid, d.objid FROM pg_depend d JOIN parts p ON d.refclassid = p.classid AND d.refobjid = p.objid
				WHERE d.deptype = 'n' OR d.classid = 'pg_publication_rel'::regclass
			EXCEPT SELECT * FROM parts)
		SELECT pg_describe_object(classid, objid, 0),
			CASE WHEN k.contype = 'f' THEN format('ALTER TABLE %s DROP CONSTRAINT %I', k.conrelid::regclass, k.conname) ELSE '' END,
			CASE WHEN k.contype = 'f' THEN
					format('ALTER TABLE %s ADD CONSTRAINT %I %s;', k.conrelid::regclass, k.conname, pg_get_constraintdef(k.oid))
				WHEN v.relkind = 'v' THEN format('CREATE OR REPLACE VIEW %s %s AS %s', v.oid::regclass,
					'WITH (' || array_to_string(v.reloptions, ', ') || ')', pg_get_viewdef(v.oid))
				ELSE '' END,
			format('COMMENT ON CONSTRAINT %I ON %s IS %L;', coalesce(k.conname, ''), k.conrelid::regclass, obj_description(k.oid, 'pg_constraint')),
			coalesce(n.nspname::text, ''), concat(t.relname, ' ', k.conname)
		FROM outside
			LEFT JOIN pg_constraint k ON classid = 'pg_constraint'::regclass AND k.oid = objid
			LEFT JOIN pg_class t ON t.oid = k.conrelid LEFT JOIN pg_namespace n ON n.oid = t.relnamespace
			LEFT JOIN pg_rewrite w ON classid = 'pg_rewrite'::regclass AND w.oid = objid AND w.rulename = '_RETURN'
			LEFT JOIN pg_class v ON v.oid = w.ev_class
		WHERE coalesce(k.conparentid, 0) = 0 ORDER BY 1`, liveOIDs(live))
	if err != nil {
		return nil, fmt.Errorf("find what depends on the tables: %w", err)
	}
	if stuck := slices.DeleteFunc(slices.Clone(dependants), func(d dependant) bool { return d.Attach != "" }); len(stuck) > 0 {
		return nil, fault.Errorf(fault.Unsupported, "only views and foreign keys can be moved over to a restored table, and these depend on it too: %s; "+
			"drop them first, or restore into another database", engine.Some(stuck))
	}
	return dependants, nil
}

// displace moves the live tables to dated schemas, and returns what must be attached to the new ones.
func (p *inPlace) displace(ctx context.Context) ([]dependant, error) {
	c := p.session
	live, err := p.findLive(ctx, c)
	if err != nil || len(live) == 0 {
		return nil, err
	}
	if err := p.lockLive(ctx, live); err != nil {
		return nil, err
	}
	dependants, err := findDependants(ctx, c, live)
	if err != nil {
		return nil, err
	}
	// What is set aside must not bind the tables that stay: no key into them, and no rows in a parent.
	steps, err := column[string](ctx, c, `
		SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname) FROM pg_constraint
			WHERE contype = 'f' AND conparentid = 0 AND conrelid = ANY ($1) AND confrelid <> ALL ($1)
		UNION ALL SELECT format('ALTER TABLE %s NO INHERIT %s', inhrelid::regclass, inhparent::regclass) FROM pg_inherits
			WHERE inhrelid = ANY ($1) AND inhparent <> ALL ($1)`, liveOIDs(live))
	if err != nil {
		return nil, err
	}
	for _, d := range dependants {
		steps = append(steps, string(d.Detach))
	}
	moves, err := p.moves(ctx, live)
	if err != nil {
		return nil, err
	}
	return dependants, c.statements(ctx, slices.Concat(steps, moves)...)
}

// moves returns the statements that put each table in a dated twin of its schema. Indexes and
// sequences go along by themselves; statistics objects do not.
func (p *inPlace) moves(ctx context.Context, live []liveTable) ([]string, error) {
	taken, err := column[string](ctx, p.session, `SELECT nspname::text FROM pg_namespace`)
	if err != nil {
		return nil, err
	}
	var moves []string
	now, dated := time.Now(), map[text]string{}
	for _, t := range live {
		if dated[t.Schema] == "" {
			dated[t.Schema] = engine.DatedName(string(t.Schema), maxName, now, slices.Concat(taken, p.displaced))
			p.displaced = append(p.displaced, dated[t.Schema])
			moves = append(moves, "CREATE SCHEMA "+quote(dated[t.Schema]))
		}
		to := " SET SCHEMA " + quote(dated[t.Schema])
		statistics, err := column[string](ctx, p.session, `SELECT format('ALTER STATISTICS %s.%I', stxnamespace::regnamespace, stxname) || $2
			FROM pg_statistic_ext WHERE stxrelid = $1`, t.OID, to)
		if err != nil {
			return nil, err
		}
		moves = append(append(moves, statistics...), "ALTER TABLE "+t.name().sql()+to)
	}
	return moves, nil
}

// lockLive takes the live tables from their users, until the restore ends.
func (p *inPlace) lockLive(ctx context.Context, live []liveTable) error {
	names := seq.Map(live, func(t liveTable) string { return "ONLY " + t.name().sql() })
	lock := func() error {
		return p.session.try(ctx, func() error {
			return p.session.run(ctx, setLockTimeout(tableLockWait)+" LOCK TABLE "+strings.Join(names, ", ")+"; "+setLockTimeout(0))
		})
	}
	own, err := value[int32](ctx, p.session, "SELECT pg_backend_pid()")
	if err != nil {
		return err
	}
	holders := func(ctx context.Context, c *session) ([]blocker, error) {
		return records[blocker](ctx, c, selectBlockers+`pid <> $1 AND datname = $2 AND pid IN (
			SELECT pid FROM pg_locks WHERE granted AND relation = ANY ($3))`, own, p.opts.Target, liveOIDs(live))
	}
	return engine.WaitForSessions(ctx, p.opts, "table "+engine.Some(live), func() ([]blocker, error) {
		for {
			var err error
			if p.opts.Disconnect {
				err = p.whileTerminating(ctx, holders, lock)
			} else {
				err = lock()
			}
			if sqlState(err) != lockNotAvailable {
				return nil, err
			}
			if blockers, err := holders(ctx, p.admin); err != nil || len(blockers) > 0 {
				return blockers, err
			}
		}
	})
}
