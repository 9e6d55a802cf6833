package postgres

import (
	"context"
	"slices"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/dumparchive"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// keysOf returns the tasks that build a large table's indexes and check its foreign keys, while its rows are being
// compared. They go first, as the last of them can use only one processor, and the comparison fills the others.
// What fails here is tried again in its turn.
func (f *rowLoader) keysOf(ctx context.Context, c *session, t storedTable) ([]task, error) {
	own := f.entries.Where(func(e entry) bool { return slices.Contains(t.Parts, e.Object) })
	table, late := own.Where(dumparchive.OfKind("TABLE")).IDs(), own.In(dumparchive.PostData)
	// One that calls a user's function may read a table that is not loaded yet.
	constraints, indexes := late.Where(func(e entry) bool {
		return e.Is("INDEX", "CONSTRAINT") && !slices.ContainsFunc(e.Needs, func(id int) bool { return !table[id] })
	}).Split(dumparchive.OfKind("CONSTRAINT"))
	// A constraint locks every other session out of the table.
	if err := engine.Each(ctx, pool{c}, constraints, f.buildEarly); err != nil {
		return nil, err
	}
	steps := seq.Map(indexes, func(e entry) step {
		return func(ctx context.Context, c *session) error { return f.buildEarly(ctx, c, e) }
	})
	return thenRun(steps, task{t.want.Rows + 1, func(ctx context.Context, c *session) ([]task, error) {
		if err := f.analyzeEarly(ctx, c, t); err != nil {
			return nil, err
		}
		return nil, engine.Each(ctx, pool{c}, late.Where(f.hasParentKey), f.buildEarly)
	}}), nil
}

func (f *rowLoader) buildEarly(ctx context.Context, c *session, e entry) error {
	err := c.attempt(ctx, e.SQL())
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.built[e.ID] = err == nil; sqlState(err) == deadlockDetected {
		return nil
	}
	return unlessRefusal(err)
}

// hasParentKey says whether an entry is a foreign key that needs nothing but tables, and an index that has been built.
func (f *rowLoader) hasParentKey(e entry) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	indexes := seq.Filter(e.Needs, func(id int) bool { return !f.index[id].Is("TABLE") })
	return e.Is("FK CONSTRAINT") && len(indexes) > 0 && !slices.ContainsFunc(indexes, func(id int) bool { return !f.built[id] })
}
