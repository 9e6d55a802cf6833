package mysql

import (
	"context"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/mysql/binlog"
)

const logChunkBytes = 128 << 10

// chunker cuts the events of a stream into chunks, and keeps the cursor and the time that go with each.
type chunker struct {
	chunks chan<- engine.LogChunk
	// next is sent when more must follow it, or at a poll. So its cursor has any transaction that ends with it.
	next      engine.LogChunk
	cursor    engine.Cursor
	archived  binlog.Set
	last      *binlog.Transaction
	heldBytes int64
}

func newChunker(opts engine.StreamOptions, cursor engine.Cursor) (*chunker, error) {
	archived, err := binlog.ParseSet(cursor.Transactions)
	next := engine.LogChunk{Start: opts.From, Timeline: opts.Timeline}
	return &chunker{chunks: opts.Chunks, next: next, cursor: cursor, archived: archived}, err
}

func (c *chunker) has(g binlog.GTID) bool { return c.archived.Has(g) }

func (c *chunker) add(ctx context.Context, data []byte) error {
	for len(data) > 0 {
		limit := min(c.next.Start+logChunkBytes, c.next.Start.Floor(blockBytes)+blockBytes)
		room := min(int(limit-c.next.End()), len(data))
		if room == 0 {
			if err := c.send(ctx); err != nil {
				return err
			}
		}
		c.next.Data, data = append(c.next.Data, data[:room]...), data[room:]
	}
	return nil
}

func (c *chunker) addFormat(ctx context.Context, format binlog.Format) error {
	err := c.add(ctx, format)
	if err == nil {
		c.cursor.Header, c.cursor.Boundary = format, c.next.End()
	}
	return err
}

func (c *chunker) endTransaction(t binlog.Transaction) {
	c.archived.Add(t.GTID)
	c.last, c.cursor.Boundary = &t, c.next.End()
	c.advanceTime(t.Committed)
}

func (c *chunker) advanceTime(t time.Time) {
	if t.After(c.next.Time) {
		c.next.Time = t
	}
}

// noteCommitted takes all that the server had committed at a time, and sends a chunk that has only the time.
func (c *chunker) noteCommitted(ctx context.Context, committed binlog.Set, at time.Time) error {
	if c.archived.Includes(committed) {
		c.advanceTime(at)
	}
	if err := c.flush(ctx); err != nil {
		return err
	}
	return c.send(ctx)
}

func (c *chunker) flush(ctx context.Context) error {
	if len(c.next.Data) == 0 {
		return nil
	}
	return c.send(ctx)
}

func (c *chunker) send(ctx context.Context) error {
	chunk := c.next
	if chunk.HeldBytes = c.heldBytes; len(chunk.Data) > 0 {
		if c.cursor.Transactions = c.archived.String(); c.last != nil {
			c.cursor.Last, c.cursor.Committed = c.last.String(), c.last.Committed
		}
		chunk.Cursor = new(c.cursor)
	}
	select {
	case c.chunks <- chunk:
		c.next.Start, c.next.Data = chunk.End(), nil
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
