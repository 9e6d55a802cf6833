package mysql

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// dumpRows reads the locked tables first, and then the rest, largest first. The leader begins with the
// tables that only it may read.
func (d *dump) dumpRows(ctx context.Context, ranges []*tableRange) error {
	var own, shared []*tableRange
	for _, p := range ranges {
		switch {
		case d.locked[p.table.name]:
			if err := d.dumpRange(ctx, d.lockSession, p); err != nil {
				return err
			}
		case d.shared[p.table.name]:
			shared = append(shared, p)
		default:
			own = append(own, p)
		}
	}
	if len(d.locked) > 0 && !d.keepLocked {
		if err := d.lockSession.run(ctx, "UNLOCK TABLES"); err != nil {
			return err
		}
	}
	slices.SortStableFunc(shared, func(a, b *tableRange) int { return cmp.Compare(b.bytes, a.bytes) })
	if err := d.dumpInParallel(ctx, own, shared); err != nil {
		return err
	}
	return d.dumpOnLeader(ctx, slices.DeleteFunc(shared, func(p *tableRange) bool { return p.chunk != "" }))
}

func (d *dump) dumpOnLeader(ctx context.Context, ranges []*tableRange) error {
	for _, p := range ranges {
		if err := d.dumpRange(ctx, d.sessions[0], p); err != nil {
			return err
		}
	}
	return nil
}

// dumpInParallel may leave shared ranges unread: an ALTER TABLE that queues behind the leader blocks every
// other session, so the workers leave such a table to the leader.
func (d *dump) dumpInParallel(ctx context.Context, own, shared []*tableRange) error {
	queue := make(chan *tableRange, len(shared))
	for _, p := range shared {
		queue <- p
	}
	close(queue)
	var blocked sync.Map
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := d.dumpOnLeader(ctx, own); err != nil {
			return err
		}
		for p := range queue {
			if err := d.dumpRange(ctx, d.sessions[0], p); err != nil {
				return err
			}
		}
		return nil
	})
	for _, worker := range d.sessions[1:] {
		group.Go(func() error {
			for p := range queue {
				if _, skip := blocked.Load(p.table); skip {
					continue
				}
				err := worker.run(ctx, openTables([]relation{p.table.relation}))
				if isCode(err, lockWaitTimeout) {
					blocked.Store(p.table, true)
					continue
				} else if err != nil {
					return err
				}
				if err := d.dumpRange(ctx, worker, p); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func (d *dump) dumpRange(ctx context.Context, c *session, p *tableRange) (err error) {
	t, name := p.table, quote(p.table.name)
	var rows rowWriter
	p.chunk, err = d.sink.Put(ctx, fmt.Sprintf("%06d.sql", p.number), func(w io.Writer) error {
		if _, err := io.WriteString(w, t.settings(d.server.info.Flavor)+";\n"); err != nil {
			return err
		}
		rows = rowWriter{columns: t.Columns, insert: insertInto(name, t.Columns), to: w, rounds: d.exact && t.hasJSON()}
		return rows.copy(ctx, c, t.selectRows(name, p.condition, false))
	})
	p.sum, p.written, p.longest = rows.sum, rows.sum, rows.longest
	p.rounded, p.inexact = rows.rounded, rows.inexact
	if err == nil && rows.inexact {
		p.sum, err = sumRows(ctx, c, t.Columns, t.selectRows(name, p.condition, true))
	}
	if err != nil {
		return fmt.Errorf("table %s: %w", t.name, err)
	}
	d.opts.Meter.Advance(p.bytes)
	return nil
}

// checkCounts counts the rows of each split table without its ranges. A restore compares by the same ranges,
// so it would not miss a row that lies in none. The next try reads such a table in one piece.
func (d *dump) checkCounts(ctx context.Context, tables []*sourceTable, results []engine.Table) error {
	var wrong []string
	for i, t := range tables {
		if len(t.Ranges) == 0 {
			continue
		}
		row, err := d.sessions[0].row(ctx, "SELECT COUNT(*)"+t.rowsIn(quote(t.name), ""))
		if err != nil {
			return fmt.Errorf("count the rows of table %s: %w", t.name, err)
		}
		if counted := number(row[0]); counted != results[i].Rows {
			wrong = append(wrong, fmt.Sprintf("%s (%d rows, where a count gives %d)", t.name, results[i].Rows, counted))
			d.server.unsplittable = append(d.server.unsplittable, tableName{d.database, t.name})
		}
	}
	if len(wrong) == 0 {
		return nil
	}
	d.opts.Warn(fault.FewerConnections, "database %q: tables are read in one piece, as their key ranges did not add up; "+
		"CHECK TABLE tells whether an index is corrupt: %s", d.database, engine.Some(wrong))
	return fmt.Errorf("%w: the key ranges did not add up for %s", engine.ErrRetry, engine.Some(wrong))
}
