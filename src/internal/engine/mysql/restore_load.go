package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/mysql/ddl"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// smallTableRows is the number of rows from which it is faster to use transactions, and to build the
// indexes after the load.
const smallTableRows = 1000

// loadingTable is a table on its way into the staging database.
type loadingTable struct {
	*storedTable
	at string
	// schema is the form in which the table is made, and fallbacks say how it differs from the stored one.
	schema       ddl.Table
	fallbacks    []appliedFallback
	refusedParts []refusedPart
	// absent says that the server took the table in no form.
	absent bool
	// skipRefused has the load go on past a statement that the server refuses.
	skipRefused bool

	mu     sync.Mutex
	loaded int
	sum    engine.RowSum
	// refusal is why the server would not have the table or some of its rows.
	refusal error
}

func (t *loadingTable) small() bool { return t.Rows < smallTableRows }

func (t *loadingTable) indexedFirst() bool { return t.small() || len(t.Chunks) == 0 }

// loadTask is a chunk of a table, or for a table without chunks, just its indexes.
type loadTask struct {
	table *loadingTable
	chunk int
}

func (r *restore) load(ctx context.Context) error {
	if err := r.dropStaged(ctx, r.admin); err != nil {
		return fmt.Errorf("drop what an earlier restore left: %w", err)
	}
	first, err := r.server.open(ctx, "")
	if err != nil {
		return err
	}
	r.loaders = []*session{first}
	defer func() { closeAll(r.loaders) }()
	if err := r.createStaging(ctx, first); err != nil {
		return fmt.Errorf("create a staging database: %w", err)
	}
	for _, script := range r.db.damaged {
		r.omit(engine.Omission{
			Kind: "definitions", Name: script, Outcome: leftOut,
			Cause: "the object is damaged, and the routines, views, triggers or events in it are lost",
		})
	}
	r.loaders = r.server.openUpTo(ctx, r.loaders, r.opts.Jobs, r.staging, r.opts.Work)
	if err := r.encodeConstants(ctx, first); err != nil {
		return err
	}
	if err := r.loadTables(ctx); err != nil {
		return err
	}
	if err := r.checkMaskedKeys(ctx, first); err != nil {
		return err
	}
	if err := r.addForeignKeys(ctx, first); err != nil || r.inPlace() {
		return err
	}
	return r.tryProgramsInStaging(ctx, first)
}

func (r *restore) createStaging(ctx context.Context, c *session) error {
	err := c.run(ctx, createDatabase(r.staging, r.db.Collation))
	if isCode(err, unknownCollation) && r.opts.KeepGoing {
		r.omit(engine.Omission{
			Kind: "collation", Name: r.db.Collation, Class: r.classOf(err), Cause: serverMessage(err),
			Outcome: "replaced by " + plain.Collation + " as the database's default",
			SQL:     "ALTER DATABASE COLLATE " + literal(r.db.Collation),
		})
		r.db.Collation = plain.Collation
		err = c.run(ctx, createDatabase(r.staging, r.db.Collation))
	}
	if err != nil {
		return err
	}
	return c.run(ctx, "USE "+quote(r.staging))
}

func createDatabase(name, collation string) string {
	return "CREATE DATABASE IF NOT EXISTS " + quote(name) + " COLLATE " + literal(collation)
}

// loadTables takes the largest table first, and each table's chunks in the order of their keys. The
// session that ends a table builds its indexes, while the others go on to the next.
func (r *restore) loadTables(ctx context.Context) error {
	tables := make([]*loadingTable, len(r.db.tables))
	for i, t := range r.db.tables {
		tables[i] = &loadingTable{storedTable: t, at: r.staged[t.Name].String(), schema: t.schema}
	}
	slices.SortStableFunc(tables, func(a, b *loadingTable) int {
		return cmp.Or(cmp.Compare(len(b.Chunks), len(a.Chunks)), cmp.Compare(b.Rows, a.Rows))
	})
	r.opts.Meter.Stage("restore "+r.db.name, r.db.bytes)
	if err := r.createTables(ctx, tables); err != nil {
		return err
	}
	// One session takes all the tasks of a turn.
	var turns [][]loadTask
	for _, t := range tables {
		for chunk := range max(len(t.Chunks), 1) {
			if chunk == 0 || !r.inParts() {
				turns = append(turns, nil)
			}
			turns[len(turns)-1] = append(turns[len(turns)-1], loadTask{t, chunk})
		}
	}
	tasks := seq.Sum(turns, func(turn []loadTask) int64 { return int64(len(turn)) })
	err := engine.Each(ctx, r.loaders, turns, func(ctx context.Context, c *session, turn []loadTask) error {
		for _, next := range turn {
			if err := r.loadChunk(ctx, c, next); err != nil {
				return fmt.Errorf("table %s: %w", next.table.Name, err)
			}
			r.opts.Meter.Advance(r.db.bytes / tasks)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := engine.Each(ctx, r.loaders, tables, r.reloadWithFallbacks); err != nil {
		return err
	}
	return r.compareAndReport(tables)
}

// loadChunk leaves in the table a refusal that the restore tolerates, after which its other chunks are skipped.
func (r *restore) loadChunk(ctx context.Context, c *session, next loadTask) error {
	t := next.table
	t.mu.Lock()
	skip := t.refusal != nil && !t.skipRefused
	t.mu.Unlock()
	if skip {
		return nil
	}
	last, err := r.insertAndSum(ctx, c, next)
	if r.tolerates(err) {
		t.refuse(err)
		return c.run(ctx, "ROLLBACK")
	} else if err != nil || !last {
		return err
	}
	return r.buildIndexes(ctx, c, t)
}

func (t *loadingTable) refuse(cause error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refusal = cmp.Or(t.refusal, cause)
}

// insertAndSum loads a chunk, and reads its range back while that is still in the server's memory. The ranges
// cover all keys, so a row that went astray is missing from the sum or alters it. Where they no longer go with
// the chunks, or the key may compare differently, the table is read whole after its last chunk.
func (r *restore) insertAndSum(ctx context.Context, c *session, next loadTask) (last bool, err error) {
	t := next.table
	if len(t.Chunks) == 0 {
		return true, nil
	}
	err = r.source.Read(ctx, t.Chunks[next.chunk], func(chunk io.Reader) error {
		if r.inParts() {
			return r.insertInParts(ctx, c, t, chunk)
		}
		return t.insertChunk(ctx, c, chunk, r.packetBytes, nil)
	})
	if err != nil || r.inParts() {
		return next.chunk == len(t.Chunks)-1, err
	}
	var sum engine.RowSum
	byRange := len(t.Ranges) == len(t.Chunks) && !t.weakened()
	if byRange {
		if sum, err = t.readBack(ctx, c, t.at, t.Ranges[next.chunk]); err != nil {
			return false, err
		}
	}
	t.mu.Lock()
	t.sum.Add(sum)
	t.loaded++
	last = t.loaded == len(t.Chunks)
	t.mu.Unlock()
	if last && !byRange {
		t.sum, err = t.readBack(ctx, c, t.at, "")
	}
	return last, err
}

func (t *storedTable) readBack(ctx context.Context, c *session, table, condition string) (sum engine.RowSum, err error) {
	compared := t.tableDetail
	compared.Columns = seq.Filter(t.Columns, t.isCompared)
	if err = c.setDialect(ctx, plain); err == nil {
		sum, err = sumRows(ctx, c, compared.Columns, compared.selectRows(table, condition, false))
	}
	if err != nil {
		return sum, fmt.Errorf("read the rows back: %w", err)
	}
	return sum, nil
}

var errValuesChanged = errors.New("its values did not come back the same in that form")

// reloadWithFallbacks loads a table again in ever weaker forms, while the server refuses its rows or changes them.
func (r *restore) reloadWithFallbacks(ctx context.Context, c *session, t *loadingTable) error {
	for !t.absent && !t.skipRefused {
		cause := t.refusal
		if cause == nil && t.weakened() && t.sum.Rows == t.Rows && t.difference(t.sum) != "" {
			cause = errValuesChanged
		}
		if cause == nil {
			return nil
		}
		if !t.applyRowFallback(cause) {
			if t.refusal == nil || !r.opts.AcceptLoss {
				return nil
			}
			t.skipRefused = true
		}
		if err := r.reload(ctx, c, t); err != nil {
			return fmt.Errorf("table %s: %w", t.Name, err)
		}
	}
	return nil
}

func (t *loadingTable) applyRowFallback(cause error) bool {
	for _, f := range rowFallbacks {
		if schema, changed := f.try(t.schema, cause); changed && isRefusal(cause) {
			t.useFallback(f, schema, cause)
			return true
		}
	}
	return t.reduceToColumns(cause)
}

func (r *restore) reload(ctx context.Context, c *session, t *loadingTable) error {
	t.loaded, t.sum, t.refusal, t.refusedParts = 0, engine.RowSum{}, nil, nil
	if err := c.run(ctx, "DROP TABLE "+t.at); err != nil {
		return err
	}
	if err := r.createTable(ctx, c, t); isRefusal(err) {
		t.refusal, t.absent = err, true
	} else if err != nil {
		return err
	}
	for chunk := range t.Chunks {
		if err := r.loadChunk(ctx, c, loadTask{t, chunk}); err != nil {
			return err
		}
	}
	return nil
}

// compareAndReport compares the rows with the source's, and reports what each table lacks.
func (r *restore) compareAndReport(tables []*loadingTable) error {
	var differences []string
	for _, t := range tables {
		r.reportFallbacks(t)
		for _, p := range t.refusedParts {
			p.Class = r.classOf(p.cause, t.Name)
			r.omit(p.Omission)
		}
		if r.inParts() && !t.absent {
			r.listKeysMadeEmpty(t)
		}
		t.loadedRows = t.sum.Rows
		how := t.loadedDifference(t.sum)
		o := engine.Omission{Kind: "table", Name: t.Name, Outcome: how, Cause: "some of its stored rows are damaged"}
		if t.refusal != nil {
			o.Cause, o.Class = serverMessage(t.refusal), r.classOf(t.refusal, t.Name)
		}
		if t.absent {
			o.Outcome, o.SQL = leftOut, string(t.definition.SQL)
			r.excludeTable(t.storedTable)
		}
		switch {
		case how == "" && !t.absent:
			continue
		case how == "": // it has no rows to lose
		case o.Class == engine.ScratchLacks:
			o.Class, o.Outcome = engine.RowsUntested, "its rows were not restored"
		case r.opts.AcceptLoss:
			o.Class = engine.RowsLost
		case t.refusal != nil:
			return fmt.Errorf("table %s: %w", t.Name, t.refusal)
		default:
			differences = append(differences, fmt.Sprintf("table %s %s", t.Name, how))
			continue
		}
		if o.Class == engine.ScratchLacks || o.Class == engine.RowsUntested {
			r.markSubstituted(t.Name)
		}
		r.omit(o)
	}
	return engine.Mismatch(differences)
}

// excludeTable takes out of the restore a table that could not be made. A live table of its name is then not displaced
// by a restore of single tables.
func (r *restore) excludeTable(t *storedTable) {
	r.db.tables = slices.DeleteFunc(r.db.tables, func(other *storedTable) bool { return other == t })
	delete(r.staged, t.Name)
	r.db.programs = seq.Filter(r.db.programs, func(d definition) bool {
		if d.Table == t.Name {
			o := d.omission(errors.New("its table could not be made"))
			o.Class = r.classOf(nil, t.Name)
			r.omit(o)
		}
		return d.Table != t.Name
	})
}
