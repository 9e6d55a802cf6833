package postgres

import (
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/dumparchive"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// largeRows is the size from which a table is worth a batch of its own.
const largeRows = 50_000

// rowLoader loads and compares the rows. Each large table, and the small ones together, go through that
// on their own, so that one's wait for the disk is another's turn at the processor.
type rowLoader struct {
	*loader

	mu sync.Mutex
	// refused has the server's error for each table that did not take its rows.
	refused     map[relationName]error
	differences []difference
}

// tableBatch is tables that are compared once they are all loaded.
type tableBatch struct {
	tables []storedTable
	// large says that it is one large table, in a database that nobody else sees, and plain that this has no partitions.
	large, plain bool
}

func (l *loader) loadTables(ctx context.Context) error {
	if err := l.encodeConstants(ctx); err != nil {
		return err
	}
	f := &rowLoader{loader: l, refused: map[relationName]error{}}
	batches, err := l.tableBatches(ctx)
	if err != nil {
		return err
	}
	var tasks []task
	for _, b := range batches {
		tasks = append(tasks, thenRun(f.loads(b), f.comparison(b))...)
	}
	f.opts.Meter.Stage("load and compare "+f.db.name, 2*rowsOf(f.db.tables))
	if err := f.sessions.run(ctx, tasks); err != nil {
		return err
	}
	if err := f.reloadRefused(ctx); err != nil {
		return err
	}
	return f.reportDifferences()
}

func (l *loader) tableBatches(ctx context.Context) ([]tableBatch, error) {
	c, batches := l.sessions[0], []tableBatch{{}}
	for _, t := range l.db.tables {
		if c.inTransaction() || t.Packed || t.InArchive || t.want.Rows < largeRows && len(t.chunks) < 2 {
			batches[0].tables = append(batches[0].tables, t)
			continue
		}
		plain, err := value[bool](ctx, c, `SELECT relkind = 'r' FROM pg_class WHERE oid = $1::text::regclass`, t.sql())
		if err != nil {
			return nil, fmt.Errorf("look at table %s: %w", t.relationName, err)
		}
		batches = append(batches, tableBatch{[]storedTable{t}, true, plain})
	}
	return batches, nil
}

// rowTaker takes some of a table's rows, in COPY's binary or text format.
type rowTaker func(t *storedTable, binary bool, rows io.Reader) error

// rowSource passes the rows in one stored object.
type rowSource func(context.Context, rowTaker) error

// rowSources returns the objects that hold the tables' rows: chunks, packs and the archive. They give masked rows
// where the restore masks.
func (l *loader) rowSources(tables []storedTable) []rowSource {
	var sources []rowSource
	for i := range tables {
		t := &tables[i]
		for _, name := range t.chunks {
			if !t.Packed {
				sources = append(sources, func(ctx context.Context, take rowTaker) error {
					return readChunk(ctx, l.source, t.tableDetail, name, func(rows io.Reader) error { return take(t, t.Binary, rows) })
				})
			}
		}
	}
	for _, p := range packsOf(tables) {
		sources = append(sources, func(ctx context.Context, take rowTaker) error {
			return p.read(ctx, l.source, func(t *storedTable, rows io.Reader) error { return take(t, false, rows) })
		})
	}
	if entries := l.archiveRowsOf(tables); len(entries) > 0 {
		sources = append(sources, l.archiveSource(tables, entries))
	}
	return seq.Map(sources, func(source rowSource) rowSource {
		return func(ctx context.Context, take rowTaker) error { return source(ctx, masking(take)) }
	})
}

func (l *loader) archiveSource(tables []storedTable, entries toc) rowSource {
	byPart := map[string]*storedTable{}
	for i, t := range tables {
		for _, part := range t.Parts {
			byPart[part] = &tables[i]
		}
	}
	return func(ctx context.Context, take rowTaker) error {
		return l.archive.play(ctx, entries, func(item dumparchive.Item) error {
			for _, id := range l.index[item.ID].Needs {
				if t := byPart[l.index[id].Object]; t != nil && item.Rows != nil {
					return take(t, false, item.Rows)
				}
			}
			return nil
		})
	}
}

// readChunk passes a chunk's COPY data to read.
func readChunk(ctx context.Context, source engine.Source, t tableDetail, name string, read func(io.Reader) error) error {
	return source.Read(ctx, name, func(r io.Reader) error {
		if _, err := io.CopyN(io.Discard, r, t.Preamble); err != nil {
			return fmt.Errorf("read the start of %s: %w", name, err)
		}
		return read(r)
	})
}

func (f *rowLoader) loads(b tableBatch) []step {
	if b.plain && !f.inParts() && f.worthFreezing(b.tables[0]) {
		return []step{func(ctx context.Context, c *session) error { return f.loadFrozen(ctx, c, b.tables[0]) }}
	}
	var steps []step
	for _, source := range f.rowSources(b.tables) {
		steps = append(steps, func(ctx context.Context, c *session) error {
			return source(ctx, func(t *storedTable, binary bool, rows io.Reader) error { return f.copyIn(ctx, c, t, binary, rows) })
		})
	}
	if f.inParts() && b.large {
		return []step{inTurn(steps)}
	}
	return steps
}

func (f *rowLoader) copyIn(ctx context.Context, c *session, t *storedTable, binary bool, rows io.Reader) error {
	if f.isRefused(*t) {
		return nil
	}
	defer f.advance(*t)
	copyRows := func(rows io.Reader) error { return c.rows(ctx, t.copyInto(binary), rows) }
	if f.inParts() {
		return f.noteRefusal(*t, f.loadInParts(ctx, c, t, binary, rows, copyRows))
	}
	if !c.inTransaction() {
		return f.noteRefusal(*t, copyRows(rows))
	}
	if err := f.noteRefusal(*t, c.try(ctx, func() error { return copyRows(rows) })); err != nil {
		return err
	}
	return f.releaseLocks(ctx, 1)
}

func (f *rowLoader) advance(t storedTable) {
	f.opts.Meter.Advance(t.want.Rows / int64(max(len(t.chunks), 1)))
}

// noteRefusal keeps a table whose rows the server refused for another try, after all others are loaded.
func (f *rowLoader) noteRefusal(t storedTable, err error) error {
	if !isRefusal(err) {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.refused[t.relationName] = err
	return nil
}

func (f *rowLoader) isRefused(t storedTable) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.refused[t.relationName] != nil
}

// worthFreezing says whether the other sessions have enough to do while one loads the whole table.
// Loading is about half of the work on a table. Two loads of one table slow each other, so sharing it gains nothing.
func (f *rowLoader) worthFreezing(t storedTable) bool {
	return t.want.Rows*int64(len(f.sessions)) <= 2*rowsOf(f.db.tables)
}

// loadFrozen writes rows that are visible to all from the start. Otherwise the first reader rewrites
// every page to say so, and a later vacuum does again. The server allows it only in the transaction
// that emptied the table.
func (f *rowLoader) loadFrozen(ctx context.Context, c *session, t storedTable) error {
	return f.noteRefusal(t, c.atomically(ctx, func() error {
		if err := c.statements(ctx, "TRUNCATE ONLY "+t.sql()); err != nil {
			return err
		}
		for _, source := range f.rowSources([]storedTable{t}) {
			err := source(ctx, func(t *storedTable, binary bool, rows io.Reader) error {
				return c.rows(ctx, t.copyInto(binary, "FREEZE"), rows)
			})
			if err != nil {
				return err
			}
			f.advance(t)
		}
		return nil
	}))
}
