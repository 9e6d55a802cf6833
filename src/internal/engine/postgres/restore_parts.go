package postgres

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/copyformat"
	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/dumparchive"
)

// partSums add up what was read back from the parts of each table, by its storedCopy.
type partSums struct {
	mu   sync.Mutex
	sums map[string]engine.RowSum
}

func (p *partSums) add(t *storedTable, part engine.RowSum) {
	p.mu.Lock()
	defer p.mu.Unlock()
	sum := p.sums[t.storedCopy]
	sum.Add(part)
	p.sums[t.storedCopy] = sum
}

func (p *partSums) of(t storedTable) engine.RowSum {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.sums[t.storedCopy]
}

func (p *partSums) forget(t storedTable) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.sums, t.storedCopy)
}

func (r *restore) inParts() bool { return r.opts.PartBytes > 0 }

// loadInParts loads a part of the rows, reads it back and empties the table, until no rows are left. Each part has a
// transaction that begins with a TRUNCATE. So it writes no log, and other sessions wait for their turn at the table.
func (l *loader) loadInParts(ctx context.Context, c *session, t *storedTable, binary bool, rows io.Reader, load func(io.Reader) error) error {
	return copyformat.Split(rows, binary, len(t.Columns), l.opts.PartBytes, func(part io.Reader) error {
		return c.atomically(ctx, func() error {
			if err := truncate(ctx, c, *t); err != nil {
				return err
			}
			if err := load(part); err != nil {
				return err
			}
			if err := l.sumPart(ctx, c, t); err != nil {
				return fmt.Errorf("read back: %w", err)
			}
			return truncate(ctx, c, *t)
		})
	})
}

func (l *loader) sumPart(ctx context.Context, c *session, t *storedTable) error {
	pieces, err := piecesToCompare(ctx, c, []storedTable{*t}, 1)
	if err != nil || len(pieces) == 0 {
		return err
	}
	sums, err := readRows(ctx, c, pieces, io.Discard)
	for _, sum := range sums {
		l.partSums.add(t, sum)
		l.opts.Meter.Advance(sum.Rows)
	}
	return err
}

// withoutBulk takes out what could fill the scratch server, or would be computed from empty tables.
func (l *loader) withoutBulk(entries toc) toc {
	largeObjects, entries := entries.Split(func(e entry) bool { return e.HasRows() && !isTableData(e) })
	if len(largeObjects) > 0 {
		l.omissions = append(l.omissions, engine.MadeEmptyIn(l.db.name, "large objects of", l.db.name))
	}
	views, entries := entries.Split(dumparchive.OfKind("MATERIALIZED VIEW DATA"))
	l.listMadeEmpty(views)
	return entries
}

// listKeysMadeEmpty names the indexes and constraints that came after the rows had gone.
func (l *loader) listKeysMadeEmpty() {
	keys := slices.Concat(l.entries.In(dumparchive.PostData), l.liftedChecks)
	l.listMadeEmpty(keys.Where(func(e entry) bool {
		_, omitted := l.omitted[e.ID]
		return !omitted && e.Is("INDEX", "CONSTRAINT", "FK CONSTRAINT", "CHECK CONSTRAINT")
	}))
}

func (l *loader) listMadeEmpty(entries toc) {
	for _, e := range entries {
		l.omissions = append(l.omissions, engine.MadeEmptyIn(l.db.name, kindOf(e), nameOf(e)))
	}
}
