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
)

// batchBytes bounds a run of statements, which is how a large object of any size is written.
const batchBytes = 1 << 20

// loadArchiveData loads what pg_dump took: the values of sequences, large objects, and the rows of extensions'
// tables. It comes before the chunks, whose rows may need an extension's, as PostGIS's need their SRID.
func (l *loader) loadArchiveData(ctx context.Context, entries toc) error {
	rows, statements := entries.Split(entry.HasRows)
	if err := l.createAll(ctx, statements); err != nil {
		return err
	}
	own := l.archiveRowsOf(l.db.tables).IDs()
	tables, largeObjects := rows.Without(func(e entry) bool { return own[e.ID] }).Split(isTableData)
	if err := l.loadLargeObjects(ctx, largeObjects); err != nil {
		return err
	}
	return l.archive.play(ctx, tables, func(item dumparchive.Item) error {
		if item.Rows == nil {
			return nil
		}
		e := l.index[item.ID]
		e.Header = item.Header
		return l.loadExtensionRows(ctx, e, item)
	})
}

func isTableData(e entry) bool { return strings.HasPrefix(e.Title, "TABLE DATA ") }

// archiveRowsOf returns the entries with the rows of those tables, where pg_dump took them.
func (l *loader) archiveRowsOf(tables []backedUpTable) toc {
	inArchive := slices.DeleteFunc(slices.Clone(tables), func(t backedUpTable) bool { return !t.InArchive })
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

// loadExtensionRows adds the rows that an extension's table does not have already. They pass through a
// temporary table, as the extension may have been there before, and may belong to another user.
func (l *loader) loadExtensionRows(ctx context.Context, e entry, item dumparchive.Item) error {
	rows := bufio.NewReader(item.Rows)
	if _, err := rows.Peek(1); errors.Is(err, io.EOF) {
		return nil
	}
	c, table := l.sessions[0], relationIn(item.SQL)
	columns := strings.TrimSuffix(strings.TrimPrefix(item.SQL, "COPY "+table+" ("), ") FROM stdin")
	incoming := l.workSchema() + ".incoming"
	missing := fmt.Sprintf("SELECT %[1]s FROM %[2]s WHERE ROW(%[1]s)::text NOT IN (SELECT ROW(%[1]s)::text FROM ONLY %[3]s)",
		columns, incoming, table)
	insert := fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE %s", table, columns, missing)
	var conflict error
	err := c.atomically(ctx, func() error {
		occupied, err := value[bool](ctx, c, "SELECT EXISTS (SELECT FROM ONLY "+table+")")
		if err != nil {
			return err
		} else if !occupied {
			return c.rows(ctx, item.SQL, rows)
		}
		if err := c.statements(ctx, fmt.Sprintf("CREATE SCHEMA %s; CREATE TABLE %s AS SELECT %s FROM %s WITH NO DATA",
			l.workSchema(), incoming, columns, table)); err != nil {
			return err
		}
		if err := c.rows(ctx, "COPY "+incoming+" FROM stdin", rows); err != nil {
			return err
		}
		// A user who may not write to the table needs no right to, if it has all the rows.
		needed, err := value[bool](ctx, c, "SELECT EXISTS ("+missing+")")
		if needed {
			if err = c.attempt(ctx, insert); breaksConstraint(err) {
				conflict, err = err, c.statements(ctx, insert+" ON CONFLICT DO NOTHING")
			}
		}
		if err != nil {
			return err
		}
		return c.statements(ctx, "DROP SCHEMA "+l.workSchema()+" CASCADE")
	})
	switch {
	case isRefusal(err):
		return l.omit(e, omission{outcome: "left out; holdfast export prints them", cause: err})
	case err == nil && conflict != nil:
		return l.omit(e, omission{outcome: "left out where the target has other rows with their keys", cause: conflict})
	}
	return err
}
