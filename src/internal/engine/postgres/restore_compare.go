package postgres

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// difference is a table that does not have the source's rows.
type difference struct{ table, how string }

func (d difference) String() string { return "table " + d.table + " " + d.how }

// comparison reads the loaded rows out again, as the dump read the source's, and compares each table's sum.
func (f *rowLoader) comparison(b tableBatch) task {
	rank := rowsOf(b.tables)
	return task{rank, func(ctx context.Context, c *session) ([]task, error) {
		b.tables = slices.DeleteFunc(slices.Clone(b.tables), f.isRefused)
		if f.inParts() {
			f.compareSums(b.tables, seq.Map(b.tables, f.partSums.of))
			return nil, nil
		}
		pieces, err := piecesToCompare(ctx, c, b.tables, len(f.sessions))
		if err != nil {
			return nil, fmt.Errorf("measure the restored tables: %w", err)
		}
		largestFirst(pieces)
		sums := make([]engine.RowSum, len(b.tables))
		var next []task
		if b.plain && len(b.tables) > 0 {
			if next, err = f.keysOf(ctx, c, b.tables[0]); err != nil {
				return nil, err
			}
		}
		var steps []step
		for _, pieces := range batchesOf(pieces, piece.isSmall) {
			steps = append(steps, func(ctx context.Context, c *session) error { return f.readBack(ctx, c, pieces, sums) })
		}
		return append(next, thenRun(steps, task{rank, func(context.Context, *session) ([]task, error) {
			f.compareSums(b.tables, sums)
			return nil, nil
		}})...), nil
	}}
}

func (f *rowLoader) readBack(ctx context.Context, c *session, b batch, sums []engine.RowSum) error {
	found, err := readRows(ctx, c, b, io.Discard)
	if err != nil {
		return fmt.Errorf("read back: %w", err)
	}
	f.mu.Lock()
	for i, p := range b {
		sums[p.table].Add(found[i])
		f.opts.Meter.Advance(found[i].Rows)
	}
	f.mu.Unlock()
	return f.releaseLocks(ctx, len(b))
}

// compareSums notes how the tables differ from the source's.
func (f *rowLoader) compareSums(tables []storedTable, sums []engine.RowSum) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, t := range tables {
		f.rowsLoaded += sums[i].Rows
		if how := t.difference(sums[i]); how != "" {
			f.differences = append(f.differences, difference{t.String(), how})
		}
	}
}

// reportDifferences fails the restore for tables that differ, or with AcceptLoss names them.
func (f *rowLoader) reportDifferences() error {
	slices.SortFunc(f.differences, func(a, b difference) int { return cmp.Compare(a.table, b.table) })
	var messages []string
	for _, d := range f.differences {
		if !f.opts.AcceptLoss {
			messages = append(messages, d.String())
			continue
		}
		f.omissions = append(f.omissions, engine.Omission{
			Database: f.db.name, Kind: "table", Name: d.table, Class: engine.RowsLost,
			Outcome: "restored with the rows that could be loaded", Cause: "it " + d.how,
		})
	}
	return engine.Mismatch(messages)
}

// piecesToCompare finds partitions in pg_inherits, as pg_partition_tree would lock them all at once.
func piecesToCompare(ctx context.Context, c *session, tables []storedTable, jobs int) ([]piece, error) {
	type leaf struct {
		Table        int
		Name         string
		Heap         bool
		Pages, Bytes int64
	}
	leaves, err := records[leaf](ctx, c, `
		WITH RECURSIVE tree (position, name, oid) AS (
			SELECT position, name, name::regclass::oid FROM unnest($1::text[]) WITH ORDINALITY t (name, position)
			UNION ALL SELECT position, inhrelid::regclass::text, inhrelid FROM tree JOIN pg_inherits ON inhparent = tree.oid
				JOIN pg_class child ON child.oid = inhrelid AND relispartition)
		SELECT position - 1, name, c.relam IN (SELECT oid FROM pg_am WHERE amname = 'heap'), `+extentOf+`
		FROM tree JOIN pg_class c USING (oid) WHERE c.relkind = 'r'`, seq.Map(tables, storedTable.sql))
	if err != nil {
		return nil, err
	}
	total := seq.Sum(leaves, func(r leaf) int64 { return r.Bytes })
	var pieces []piece
	for _, r := range leaves {
		pieces = append(pieces, split(r.Table, &tables[r.Table].tableDetail, r.Name, extent{r.Pages, r.Bytes}, r.Heap, engine.ChunkSize(total, jobs))...)
	}
	return pieces, nil
}
