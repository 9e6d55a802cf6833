package postgres

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/dumparchive"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// batchBytes bounds a run of statements, which is how a large object of any size is written.
const batchBytes = 1 << 20

// loadExtensionRowsEarly loads the extensions' tables before any other is made, as a column of PostGIS needs its
// SRID. It returns the other entries, with those that failed, since a row can in turn name a user's table.
func (l *loader) loadExtensionRowsEarly(ctx context.Context, entries toc) (toc, error) {
	loaded := map[int]bool{}
	err := l.playExtensionRows(ctx, entries, func(e entry, item dumparchive.Item) error {
		err := l.loadExtensionRows(ctx, item, "")
		loaded[e.ID] = err == nil
		return unlessRefusal(err)
	})
	return entries.Without(func(e entry) bool { return loaded[e.ID] }), err
}

// loadArchiveData loads what pg_dump took: the values of sequences, large objects, and the rows of extensions' tables.
func (l *loader) loadArchiveData(ctx context.Context, entries toc) error {
	rows, statements := entries.Split(entry.HasRows)
	if err := l.createAll(ctx, statements); err != nil {
		return err
	}
	if err := l.loadLargeObjects(ctx, rows.Without(isTableData)); err != nil {
		return err
	}
	conflicts := map[int]error{}
	err := l.playExtensionRows(ctx, rows, func(e entry, item dumparchive.Item) error {
		err := l.loadExtensionRows(ctx, item, "")
		if sqlState(err) == uniqueViolation && l.opts.KeepGoing {
			conflicts[e.ID] = err
			return nil
		} else if isRefusal(err) {
			return l.omit(e, omission{outcome: "left out; holdfast export prints them", cause: err})
		}
		return err
	})
	if err != nil {
		return err
	}
	conflicting := rows.Where(func(e entry) bool { return conflicts[e.ID] != nil })
	return l.playExtensionRows(ctx, conflicting, func(e entry, item dumparchive.Item) error {
		if err := unlessRefusal(l.loadExtensionRows(ctx, item, " ON CONFLICT DO NOTHING")); err != nil {
			return err
		}
		return l.omit(e, omission{outcome: "left out where the target has other rows with their keys", cause: conflicts[e.ID]})
	})
}

// playExtensionRows passes the COPY of each extension's table among the entries.
func (l *loader) playExtensionRows(ctx context.Context, entries toc, take func(entry, dumparchive.Item) error) error {
	own := l.archiveRowsOf(l.db.tables).IDs()
	tables := entries.Where(func(e entry) bool { return isTableData(e) && !own[e.ID] })
	return l.archive.play(ctx, tables, func(item dumparchive.Item) error {
		if item.Rows == nil {
			return nil
		}
		if name := nameIn(item.SQL); l.opts.Mask != nil && l.opts.Mask.For(string(name.Schema), string(name.Name)).Empty {
			if hasRows(item) {
				l.notes.Add(fault.NotRestored, leftOutOfCopy, "the rows of "+name.String())
			}
			return nil
		}
		e := l.index[item.ID]
		e.Header = item.Header
		return take(e, item)
	})
}

func isTableData(e entry) bool { return strings.HasPrefix(e.Title, "TABLE DATA ") }

// archiveRowsOf returns the entries with the rows of those tables, where pg_dump took them.
func (l *loader) archiveRowsOf(tables []storedTable) toc {
	inArchive := slices.DeleteFunc(slices.Clone(tables), func(t storedTable) bool { return !t.InArchive })
	if len(inArchive) == 0 {
		return nil
	}
	return l.entries.OfObjects(partsOf(inArchive...)).Where(isTableData)
}

// loadLargeObjects writes their contents in one transaction, as one stays open only within a transaction.
// Writing takes no lock of an object's own.
func (l *loader) loadLargeObjects(ctx context.Context, entries toc) error {
	c := l.sessions[0]
	return c.atomically(ctx, func() error {
		var batch strings.Builder
		flush := func() error {
			defer batch.Reset()
			return c.statements(ctx, batch.String())
		}
		err := l.archive.play(ctx, entries, func(item dumparchive.Item) error {
			if batch.WriteString(item.SQL); batch.Len() < batchBytes {
				return nil
			}
			return flush()
		})
		if err != nil {
			return err
		}
		return flush()
	})
}

// loadExtensionRows adds the rows that an extension's table does not have already. The extension may have been
// there before, and may belong to another user. COPY refuses a table with row security, such as cron.job.
func (l *loader) loadExtensionRows(ctx context.Context, item dumparchive.Item, onConflict string) error {
	rows := bufio.NewReader(item.Rows)
	if _, err := rows.Peek(1); errors.Is(err, io.EOF) {
		return nil
	}
	c, table := l.sessions[0], relationIn(item.SQL)
	columns := strings.TrimSuffix(strings.TrimPrefix(item.SQL, "COPY "+table+" ("), ") FROM stdin")
	incoming := l.workSchema() + ".incoming"
	missing := fmt.Sprintf(`SELECT %[1]s FROM %[2]s WHERE NOT EXISTS (
		SELECT FROM (SELECT ROW(%[1]s)::text FROM ONLY %[3]s) present (whole_row) WHERE whole_row = ROW(%[1]s)::text)`, columns, incoming, table)
	return c.atomically(ctx, func() error {
		err := c.statements(ctx, fmt.Sprintf("SET LOCAL row_security = on; CREATE SCHEMA %s; CREATE TABLE %s AS SELECT %s FROM %s WITH NO DATA",
			l.workSchema(), incoming, columns, table))
		if err != nil {
			return err
		}
		if err := c.rows(ctx, "COPY "+incoming+" FROM stdin", rows); err != nil {
			return err
		}
		// A user who may not write to the table needs no right to, if it has all the rows.
		needed, err := value[bool](ctx, c, "SELECT EXISTS ("+missing+")")
		if needed {
			err = c.statements(ctx, fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE %s%s", table, columns, missing, onConflict))
		}
		if err != nil {
			return err
		}
		return c.statements(ctx, "SET LOCAL row_security = off; DROP SCHEMA "+l.workSchema()+" CASCADE")
	})
}
