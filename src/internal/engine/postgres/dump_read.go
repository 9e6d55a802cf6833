package postgres

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// readSettings keep a count off the indexes, as a corrupt one must not fail the backup of a sound table. They
// also keep the planner from opening a partition's parent, which the session has not locked.
const readSettings = `SET LOCAL enable_indexscan = off; SET LOCAL enable_indexonlyscan = off;
	SET LOCAL enable_bitmapscan = off; SET LOCAL constraint_exclusion = off;`

// read does a task on a session that holds its locks.
func (d *dump) read(ctx context.Context, c *session, task *readTask) error {
	if len(task.batch) == 0 {
		return d.countRows(ctx, c, task)
	}
	var sums []engine.RowSum
	write := func(w io.Writer) error {
		_, err := io.WriteString(w, chunkSettings(d.detail.Locale.Encoding))
		if err == nil {
			sums, err = readRows(ctx, c, task.batch, w)
		}
		return err
	}
	var chunk string
	var err error
	if !d.opts.SumsOnly && slices.ContainsFunc(task.batch, func(p piece) bool { return !p.detail.InArchive }) {
		chunk, err = d.sink.Put(ctx, fmt.Sprintf("%06d.copy", task.chunk), write)
	} else {
		err = write(io.Discard)
	}
	if err != nil {
		return err
	}
	if err := d.snapshot.checkUnchanged(ctx, c, task.relations); err != nil {
		return err
	}
	d.record(task.batch, sums, chunk)
	d.queue.finish(task)
	return nil
}

func (d *dump) record(b batch, sums []engine.RowSum, chunk string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for i, p := range b {
		result := &d.results[p.table]
		result.Add(sums[i])
		if !p.detail.InArchive && !d.opts.SumsOnly {
			result.Chunks = append(result.Chunks, chunk)
		}
		d.copied[p.relation] += sums[i].Rows
	}
	d.opts.Meter.Advance(b.bytes())
}

// countRows counts a split relation without regard to its chunks. Verification compares a restored copy with
// what was read, so it cannot notice rows that a wrong boundary lost or doubled.
func (d *dump) countRows(ctx context.Context, c *session, task *readTask) error {
	relation := task.relations[0]
	rows, err := value[int64](ctx, c, "SELECT count(*) FROM ONLY "+relation)
	if err != nil {
		return fmt.Errorf("count the rows of %s: %w", text(relation), err)
	}
	if err := d.snapshot.checkUnchanged(ctx, c, task.relations); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.counted[relation] = rows
	d.queue.finish(task)
	return nil
}

func (d *dump) compareCounts() error {
	for _, relation := range slices.Sorted(maps.Keys(d.counted)) {
		if counted, copied := d.counted[relation], d.copied[relation]; counted != copied {
			return fault.Errorf(fault.Mismatch, "table %s has %d rows in the snapshot, but its chunks hold %d; "+
				"back this database up with pg_dump, and report the fault", text(relation), counted, copied)
		}
	}
	return nil
}
