package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/mysql/ddl"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// swap locks the tables, stores the journal, and carries it out. Up to the journal, a failure changes nothing.
func (r *restore) swap(ctx context.Context, m *engine.Mark) error {
	// The target may have been made or changed while the restore was loading.
	j, err := r.planSwap(ctx)
	if err != nil {
		return err
	}
	for _, k := range j.incomingKeys {
		if err := r.checkKey(ctx, r.admin, k.child, k.key); err != nil {
			return err
		}
	}
	if err := r.grantToNewOwner(ctx); err != nil {
		return err
	}
	if j.New, err = r.assignDefiners(ctx); err != nil {
		return err
	}
	r.disableEventsOfCopy(j.New)
	if j.Grants, err = r.routineGrants(ctx, j.New); err != nil {
		return err
	}
	j.addMark(m)
	j.BackedUpMarks = r.backedUpMarks(m)
	j.Omissions, j.LostRows = r.Omissions(), r.lostRows
	if err := r.beginSwap(ctx, j); err != nil {
		return err
	}
	for _, key := range j.outgoingKeys {
		r.notes.Add(fault.RestoredDifferently, "the tables kept in "+j.Dated+" lose their foreign keys to live tables", key)
	}
	err = r.finishSwap(ctx, j, true)
	if refusal, ok := errors.AsType[refusedProgramError](err); ok && r.inPlace() {
		if failure := r.undoInPlace(ctx, j); failure != nil {
			return fmt.Errorf("%w; it could not be undone: %v", err, failure) //nolint:errorlint // the reason is the first
		}
		r.journal = nil
		return refusal
	}
	return err
}

// beginSwap leaves the admin session holding the tables, and the journal stored.
func (r *restore) beginSwap(ctx context.Context, j *journal) error {
	target := r.opts.Target
	r.createsTarget = r.createsTarget || j.OldCollation == ""
	c, err := r.server.open(ctx, "")
	if err != nil {
		return err
	}
	defer c.close()
	if err := c.run(ctx, createDatabase(target, r.db.Collation), createStateTable(target),
		createStateTable(r.staging)); err != nil {
		return err
	}
	if err := r.admin.run(ctx, "USE "+quote(target)); err != nil {
		return err
	}
	if err := r.lockForSwap(ctx, j.tablesToLock()); err != nil {
		return err
	}
	if !r.db.partial && r.opts.Copy == "" {
		if err := dropCopyMarks(ctx, c, target); err != nil {
			return err
		}
	}
	if err := r.storeJournal(ctx, c, j); err != nil {
		return fmt.Errorf("store the swap's journal: %w", err)
	}
	return halfDone(j.createDated(ctx, c))
}

func (j *journal) createDated(ctx context.Context, c *session) error {
	if j.Dated == "" {
		return nil
	}
	return c.run(ctx, createDatabase(j.Dated, j.OldCollation))
}

func (j *journal) tablesToLock() []tableName {
	if j.onlyAdds() {
		return nil
	}
	return slices.Concat(j.Children, seq.Map(j.Moves, func(m move) tableName { return m.From }))
}

func (j *journal) movesTo(name tableName) bool {
	return slices.ContainsFunc(j.Moves, func(m move) bool { return m.To == name })
}

// onlyAdds says that the RENAME needs no lock: it takes no table from anyone, and no trigger must follow it.
// Under a lock, MySQL takes time by the square of the number of tables.
func (j *journal) onlyAdds() bool {
	return j.Dated == "" && len(j.Children) == 0 && !slices.ContainsFunc(j.New, definition.belongsToTable)
}

func halfDone(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the swap is half done, and running the same restore again finishes it: %w", err)
}

// finishSwap carries out a stored journal. With locked, this restore has just stored it, and still holds the tables.
func (r *restore) finishSwap(ctx context.Context, j *journal, locked bool) error {
	target := r.opts.Target
	if !j.Done {
		if err := r.exchangeTables(ctx, j, locked); err != nil {
			return halfDone(err)
		}
		if err := r.exchangeKeysAndPrograms(ctx, j); err != nil {
			return halfDone(err)
		}
		if err := markJournalDone(ctx, r.admin, target, j); err != nil {
			return halfDone(err)
		}
	}
	if !r.inPlace() {
		if err := r.admin.run(ctx, "DROP DATABASE IF EXISTS "+quote(r.staging)); err != nil {
			return halfDone(err)
		}
	}
	if err := closeJournal(ctx, r.admin, target, j); err != nil {
		return halfDone(err)
	}
	if err := dropEmptyStateTable(ctx, r.admin, target); err != nil {
		r.opts.Warn(fault.CleanupFailed, "the empty table %s is left: %v", qualify(target, stateTable), err)
	}
	return nil
}

// exchangeTables keeps writers out from before the old triggers go until the new ones are there.
func (r *restore) exchangeTables(ctx context.Context, j *journal, locked bool) error {
	if err := r.admin.run(ctx, "USE "+quote(r.opts.Target)); err != nil {
		return err
	}
	pending := locked && len(j.Moves) > 0
	if !locked {
		err := j.createDated(ctx, r.admin)
		if err != nil {
			return err
		}
		if pending, err = r.renameIsPending(ctx, j); err != nil {
			return err
		}
		// No routine has been dropped yet, so its grants are still there, but for any that were revoked since.
		if pending {
			if j.Grants, err = r.routineGrants(ctx, j.New); err != nil {
				return err
			}
		}
	}
	if pending {
		if err := r.moveTables(ctx, j, locked); err != nil {
			return err
		}
	}
	ofTables := seq.Filter(j.New, definition.belongsToTable)
	if len(ofTables) > 0 && (!pending || r.unlockable || r.server.info.Flavor == mariaDB) {
		tables := seq.Map(ofTables, func(d definition) tableName { return tableName{r.opts.Target, d.Table} })
		if err := r.lockForSwap(ctx, tables); err != nil {
			return err
		}
	}
	if err := r.dropAndCreate(ctx, ofKind(ofTables, triggerKind), ofKind(ofTables, triggerKind)); err != nil {
		return err
	}
	return r.admin.run(ctx, "UNLOCK TABLES")
}

// renameIsPending says whether the RENAME is still to do. It is done if all is where it leaves things.
func (r *restore) renameIsPending(ctx context.Context, j *journal) (bool, error) {
	rows, err := r.admin.query(ctx, "SELECT table_schema, table_name FROM information_schema.TABLES "+
		"WHERE table_type <> 'VIEW' AND table_schema IN ("+list([]string{r.opts.Target, j.Staging, j.Dated}, literal)+")")
	if err != nil || len(j.Moves) == 0 {
		return false, err
	}
	exists := seq.ToMap(rows, func(row []string) (tableName, bool) { return tableName{row[0], row[1]}, true })
	if last := j.Moves[len(j.Moves)-1]; exists[last.From] {
		return true, nil
	}
	for _, m := range j.Moves {
		if !exists[m.To] {
			return false, fmt.Errorf("table %s has been dropped since; %s", m.To, abandonSwapAdvice(r.opts.Target))
		}
	}
	return false, nil
}

func (r *restore) moveTables(ctx context.Context, j *journal, locked bool) error {
	// A view cannot move, nor be dropped under LOCK TABLES, and one may have the name of a staged table.
	for _, view := range ofKind(j.Old, viewKind) {
		if j.movesTo(tableName{r.opts.Target, view.Name}) {
			if err := r.admin.run(ctx, "UNLOCK TABLES"); err != nil {
				return err
			}
			if err := view.drop(ctx, r.admin); err != nil {
				return err
			}
			locked = false
		}
	}
	if !locked {
		if err := r.lockForSwap(ctx, j.tablesToLock()); err != nil {
			return err
		}
	}
	// A table with a trigger cannot leave its database.
	if err := r.dropAndCreate(ctx, ofKind(j.Old, triggerKind), nil); err != nil {
		return err
	}
	// MariaDB renames no locked table.
	if r.server.info.Flavor == mariaDB {
		if err := r.admin.run(ctx, "UNLOCK TABLES"); err != nil {
			return err
		}
	}
	return r.admin.run(ctx, "RENAME TABLE "+list(j.Moves, func(m move) string { return m.From.String() + " TO " + m.To.String() }))
}

func (r *restore) exchangeKeysAndPrograms(ctx context.Context, j *journal) error {
	for _, sql := range j.Keys {
		if err := r.admin.run(ctx, sql); r.tolerates(err) && !isCode(err, nothingToDrop) {
			r.omit(engine.Omission{Kind: "constraint", Name: ddl.KeyNamedIn(sql), Outcome: leftOut,
				Cause: serverMessage(err), SQL: sql})
		} else if err != nil && !isCode(err, nothingToDrop) {
			return fmt.Errorf("move a foreign key over: %w", err)
		}
	}
	if j.Collation != "" {
		if err := r.admin.run(ctx, "ALTER DATABASE "+quote(r.opts.Target)+" COLLATE "+literal(j.Collation)); err != nil {
			return err
		}
	}
	// An old view whose name a table has taken is gone already.
	old := seq.Filter(slices.Concat(j.Old, j.New), func(d definition) bool {
		return !d.belongsToTable() && (d.Kind != viewKind || !j.movesTo(tableName{r.opts.Target, d.Name}))
	})
	if err := r.dropAndCreate(ctx, old,
		seq.Filter(j.New, func(d definition) bool { return d.Kind != triggerKind && !d.Fragile })); err != nil {
		return err
	}
	if err := r.createFragileViews(ctx, seq.Filter(j.New, func(d definition) bool { return d.Fragile })); err != nil {
		return err
	}
	for _, sql := range j.Grants {
		if err := r.admin.run(ctx, sql); isRefusal(err) {
			r.notes.Add(fault.NotRestored, "this user may not give back the grants on the replaced routines", sql)
		} else if err != nil {
			return err
		}
	}
	return r.keepDisplaced(ctx, j)
}

// dropAndCreate drops some definitions, if they exist, and then makes others.
func (r *restore) dropAndCreate(ctx context.Context, drop, create []definition) error {
	for _, d := range drop {
		if err := d.drop(ctx, r.admin); err != nil {
			return err
		}
	}
	for _, d := range create {
		switch err := r.create(ctx, r.admin, d); {
		case r.tolerates(err):
			r.omit(d.omission(err))
		case isRefusal(err):
			return refusedProgramError{err}
		case err != nil:
			return err
		}
	}
	return nil
}

// refusedProgramError is the server's refusal of a routine, a view, a trigger or an event during the swap.
type refusedProgramError struct{ error }

func (e refusedProgramError) Unwrap() error { return e.error }
