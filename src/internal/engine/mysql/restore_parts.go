package mysql

import (
	"bytes"
	"context"
	"io"

	"github.com/holdfast-db/holdfast/src/internal/engine"
)

func (r *restore) inParts() bool { return r.opts.PartBytes > 0 }

// insertInParts loads a chunk a part at a time. It reads each back, and then empties the table.
// No other session may be at work on that table.
func (r *restore) insertInParts(ctx context.Context, c *session, t *loadingTable, chunk io.Reader) error {
	var size int64
	endPart := func() error {
		sum, err := t.readBack(ctx, c, t.at, "")
		if err != nil {
			return err
		}
		t.sum.Add(sum)
		size = 0
		// Not every kind of table can be truncated.
		if err := c.run(ctx, "DROP TABLE "+t.at); err != nil {
			return err
		}
		return r.tryCreate(ctx, c, t, t.schema)
	}
	err := t.insertChunk(ctx, c, chunk, r.packetBytes, func(rows []byte) error {
		if size += int64(len(rows) + engine.RowOverhead*(1+bytes.Count(rows, []byte("),(")))); size < r.opts.PartBytes {
			return nil
		}
		return endPart()
	})
	if err != nil || size == 0 {
		return err
	}
	return endPart()
}

// listKeysMadeEmpty names the indexes and constraints that never had all of a table's rows.
func (r *restore) listKeysMadeEmpty(t *loadingTable) {
	r.deviations.mu.Lock()
	defer r.deviations.mu.Unlock()
	for _, p := range t.schema.Keys() {
		kind, name := p.Identify()
		r.deviations.omissions = append(r.deviations.omissions, engine.MadeEmptyIn(r.db.name, kind, t.Name+"."+name))
	}
}
