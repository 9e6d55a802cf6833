package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// tablesPerAnalyze spares round trips, and leaves every session something to do.
const tablesPerAnalyze = 16

// analyzeEarly lets the check of a foreign key be planned with statistics.
func (f *rowLoader) analyzeEarly(ctx context.Context, c *session, t storedTable) error {
	if f.opts.Scratch {
		return nil
	}
	if err := c.statements(ctx, "ANALYZE "+t.sql()); err != nil {
		return unlessRefusal(err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.analyzed = append(f.analyzed, t.sql())
	return nil
}

// analyze gives the planner its statistics before the first query arrives. A table that has had its
// turn gets another if children, expressions or statistics objects may have come since.
func (l *loader) analyze(ctx context.Context) error {
	if l.opts.Scratch {
		return nil
	}
	done, err := column[string](ctx, l.sessions[0], `
		SELECT name FROM unnest($1::text[]) name JOIN pg_class c ON c.oid = name::regclass
		WHERE NOT c.relhassubclass AND c.oid NOT IN (
			SELECT indrelid FROM pg_index WHERE indexprs IS NOT NULL UNION SELECT stxrelid FROM pg_statistic_ext)`, l.analyzed)
	if err != nil {
		return fmt.Errorf("list the tables that need statistics: %w", err)
	}
	tables := slices.DeleteFunc(slices.Clone(l.db.tables), func(t storedTable) bool { return t.want.Rows == 0 || slices.Contains(done, t.sql()) })
	groups := slices.Collect(slices.Chunk(tables, min(1+len(tables)/(4*len(l.sessions)), tablesPerAnalyze)))
	var mu sync.Mutex
	var failed []storedTable
	err = engine.Each(ctx, l.sessions, groups, func(ctx context.Context, c *session, group []storedTable) error {
		names := seq.Map(group, storedTable.sql)
		if err := c.attempt(ctx, "ANALYZE "+strings.Join(names, ", ")); l.isRejection(err) {
			mu.Lock()
			defer mu.Unlock()
			failed = append(failed, group...)
		} else if err != nil {
			return err
		}
		return l.releaseLocks(ctx, len(partsOf(group...)))
	})
	if err != nil {
		return err
	}
	return l.analyzeEach(ctx, failed)
}

// analyzeEach is for tables whose indexes call functions that need the search path, or fail. No row depends on statistics.
func (l *loader) analyzeEach(ctx context.Context, tables []storedTable) error {
	for _, t := range tables {
		e := l.entryOf(t)
		e.Kind = "TABLE DATA"
		for _, part := range l.entries.OfObjects(t.Parts) {
			e.Needs = append(slices.Clip(e.Needs), part.ID)
		}
		err := l.withFreeLocks(ctx, func() error { return l.executeWithSearchPath(ctx, e, "ANALYZE "+t.sql()+";") })
		if l.isRejection(err) {
			l.notes.Add(fault.NotRestored, "ANALYZE failed, so the planner has no statistics on", t.String())
		} else if err != nil {
			return err
		}
	}
	return nil
}
