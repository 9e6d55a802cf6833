package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/mysql/ddl"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// maxSortBytes bounds the server's memory for the indexes of one table.
const maxSortBytes = 64 << 20

// buildIndexes adds what the table was made without, but for its foreign keys.
func (r *restore) buildIndexes(ctx context.Context, c *session, t *loadingTable) error {
	batches := t.schema.DeferredParts(t.indexedFirst())
	if !t.indexedFirst() {
		// The default of 1 MiB makes a sort merge its files many times. The pool is all that tells of the
		// server's memory. Only MySQL from 8.0.27 has the setting.
		sortBuffer := fmt.Sprintf("SET innodb_ddl_buffer_size = CAST(GREATEST(@@innodb_ddl_buffer_size, "+
			"LEAST(@@innodb_buffer_pool_size DIV %d, %d)) AS UNSIGNED)", 2*len(r.loaders), maxSortBytes)
		if err := c.run(ctx, sortBuffer); err != nil && !isRefusal(err) {
			return err
		}
	}
	for _, batch := range batches {
		if err := r.addParts(ctx, c, t, batch); err != nil {
			return err
		}
	}
	if t.indexedFirst() || r.opts.Scratch {
		return nil
	}
	// The first queries would else be planned for an empty table.
	return c.run(ctx, "ANALYZE TABLE "+t.at)
}

func (r *restore) addParts(ctx context.Context, c *session, t *loadingTable, parts []ddl.Part) error {
	cause := c.run(ctx, ddl.AddParts(t.at, parts))
	if !r.tolerates(cause) {
		return cause
	}
	if len(parts) > 1 {
		for one := range slices.Chunk(parts, 1) {
			if err := r.addParts(ctx, c, t, one); err != nil {
				return err
			}
		}
		return nil
	}
	kind, name := parts[0].Identify()
	o := engine.Omission{
		Kind: kind, Name: t.Name + "." + name, Outcome: leftOut, Cause: serverMessage(cause),
		SQL: ddl.AddParts(quote(t.Name), parts),
	}
	if sql, outcome := relaxPart(parts[0], cause); sql != "" {
		if err := c.run(ctx, ddl.AddParts(t.at, []ddl.Part{{SQL: sql}})); err == nil {
			o.Outcome = outcome
		} else if !isRefusal(err) {
			return err
		}
	}
	t.refusedParts = append(t.refusedParts, refusedPart{o, cause})
	return nil
}

// refusedPart is an omission that lacks its class, which depends on how its table ends up.
type refusedPart struct {
	engine.Omission
	cause error
}

// addForeignKeys only changes the catalog, since keys are not checked. It is done on one session, as
// each takes a lock on its parent.
func (r *restore) addForeignKeys(ctx context.Context, c *session) error {
	live, err := listRelations(ctx, c, r.opts.Target)
	if err != nil {
		return err
	}
	liveNames := namesOf(live)
	for _, t := range r.db.tables {
		var keys []ddl.ForeignKey
		for _, k := range t.schema.ForeignKeys() {
			if r.db.partial && !r.restores(k.Parent) && k.Database == "" {
				if !liveNames[k.Parent] {
					r.notes.Add(fault.NotRestored, "foreign keys are left out, as the target lacks the tables that they refer to",
						t.Name+"."+k.Name)
					continue
				}
				if err := r.checkKey(ctx, c, t.Name, k); err != nil {
					return err
				}
			}
			keys = append(keys, k)
		}
		if err := r.addKeys(ctx, c, t.Name, keys); err != nil {
			return fmt.Errorf("foreign keys of table %s: %w", t.Name, err)
		}
	}
	return nil
}

func (r *restore) addKeys(ctx context.Context, c *session, table string, keys []ddl.ForeignKey) error {
	if len(keys) == 0 {
		return nil
	}
	err := c.run(ctx, "ALTER TABLE "+r.finalName(table)+" "+list(keys, func(k ddl.ForeignKey) string {
		return k.AddClause(r.finalName)
	}))
	switch {
	case !r.tolerates(err):
		return err
	case len(keys) == 1:
		o := keyOmission(keys[0], table, leftOut, err)
		o.Class = r.classOf(err, table, keys[0].Parent)
		r.omit(o)
		return nil
	}
	for one := range slices.Chunk(keys, 1) {
		if err := r.addKeys(ctx, c, table, one); err != nil {
			return err
		}
	}
	return nil
}

func keyOmission(k ddl.ForeignKey, table, outcome string, cause error) engine.Omission {
	return engine.Omission{
		Kind: "constraint", Name: table + "." + k.Name, Outcome: outcome, Cause: serverMessage(cause),
		SQL: "ALTER TABLE " + quote(table) + " " + k.AddClause(quote),
	}
}

// finalName returns the SQL for a table as it will be after the restore: the staged one, else the target's.
func (r *restore) finalName(table string) string {
	return cmp.Or(r.staged[table], tableName{r.opts.Target, table}).String()
}

var errOrphans = errors.New("some rows refer to rows that are missing")

// checkKey tests a foreign key on the tables as they will be after the restore.
func (r *restore) checkKey(ctx context.Context, c *session, child string, k ddl.ForeignKey) error {
	var set, equal []string
	for i, name := range k.Columns {
		set = append(set, "c."+quote(name)+" IS NOT NULL")
		equal = append(equal, "p."+quote(k.ParentColumns[i])+" = c."+quote(name))
	}
	orphans, err := c.query(ctx, fmt.Sprintf("SELECT 1 FROM %s c WHERE %s AND NOT EXISTS (SELECT 1 FROM %s p WHERE %s) LIMIT 1",
		r.finalName(child), strings.Join(set, " AND "), r.finalName(k.Parent), strings.Join(equal, " AND ")))
	switch {
	case r.tolerates(err): // the key cannot be made either, and is reported then
	case err != nil:
		return fmt.Errorf("check foreign key %s: %w", k.Name, err)
	case len(orphans) > 0 && r.opts.KeepGoing:
		r.omit(keyOmission(k, child, "added without checking the old rows", errOrphans))
	case len(orphans) > 0:
		return fmt.Errorf("%w: rows of %s would violate foreign key %s, as their rows in %s are missing; restore both tables",
			engine.ErrRejected, child, k.Name, k.Parent)
	}
	return nil
}
