package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// undoInPlace takes back a swap that met a refusal. A user who may make no staging database cannot try
// routines, views, triggers and events beforehand, but neither can such a user displace anything: so removing
// what was added leaves the target as it was. Tables that a client has written to meanwhile are not dropped.
func (r *restore) undoInPlace(ctx context.Context, j *journal) error {
	target := r.opts.Target
	if err := r.admin.run(ctx, "UNLOCK TABLES", "USE "+quote(target)); err != nil {
		return err
	}
	if err := r.dropAndCreate(ctx, seq.Filter(j.New, func(d definition) bool { return !d.belongsToTable() }), nil); err != nil {
		return err
	}
	tables := seq.Map(j.Moves, func(m move) tableName { return m.To })
	if err := r.lockForSwap(ctx, tables); err != nil {
		return err
	}
	for _, t := range r.db.tables {
		sum, err := t.readBack(ctx, r.admin, qualify(target, t.Name), "")
		if err != nil {
			return err
		} else if t.loadedDifference(sum) != "" {
			return cmp.Or(r.admin.run(ctx, "UNLOCK TABLES"), errors.New("a client has already written to table "+t.Name))
		}
	}
	// MySQL fails to drop a locked parent and its child in one statement.
	statements := seq.Map(tables, func(table tableName) string { return "DROP TABLE " + table.String() })
	statements = append(statements, "UNLOCK TABLES", dropJournal(target))
	if j.Collation != "" {
		statements = append(statements, fmt.Sprintf("ALTER DATABASE %s COLLATE %s", quote(target), literal(j.OldCollation)))
	}
	return r.admin.run(ctx, statements...)
}

// dropCreatedTarget removes the target of a failed restore, if that restore made it and nothing is in it.
func (r *restore) dropCreatedTarget(ctx context.Context, c *session) error {
	if !r.createsTarget {
		return nil
	}
	tables, err := c.column(ctx, "SELECT table_name FROM information_schema.TABLES WHERE table_schema = "+literal(r.opts.Target))
	if err != nil || len(tables) > 0 {
		return err
	}
	programs, err := listPrograms(ctx, c, r.opts.Target)
	if err != nil || len(programs) > 0 {
		return err
	}
	return c.run(ctx, "DROP DATABASE IF EXISTS "+quote(r.opts.Target))
}
