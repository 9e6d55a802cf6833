package postgres

import (
	"bufio"
	"context"
	"fmt"
	"io"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/copyformat"
	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/dumparchive"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// Export implements engine.Engine.
func (e Engine) Export(ctx context.Context, db engine.Database, from engine.Source, opts engine.ExportOptions, to io.Writer) error {
	b, a, err := e.openStored(ctx, db, from, opts.Tables)
	if err != nil {
		return err
	}
	defer a.close()
	entries := a.toc
	if b.partial {
		entries = entries.OfObjects(partsOf(b.tables...))
	}

	// The writer keeps its first error, and Flush returns it.
	out := scriptWriter{bufio.NewWriterSize(to, 64<<10)}
	printItem := out.print
	if opts.Mask != nil {
		if err := b.maskForExport(opts.Mask); err != nil {
			return err
		}
		entries, printItem = entries.Where(func(e entry) bool { return b.unmaskable(e) == "" }), out.printingMasked(opts.Mask, b.tables)
	}
	fmt.Fprint(out, "BEGIN;\n", setEncoding(b.Locale.Encoding), textSettings)
	for _, r := range neededRoles(b.Roles, false, false) {
		fmt.Fprintf(out, "DO %s;\n", literal(fmt.Sprintf(
			"BEGIN IF NOT EXISTS (SELECT FROM pg_catalog.pg_roles WHERE rolname = %s) THEN CREATE ROLE %s NOLOGIN; END IF; END",
			literal(r.Name), quote(r.Name))))
	}
	if err := a.play(ctx, entries.In(dumparchive.PreData, dumparchive.Data), printItem); err != nil {
		return err
	}
	for _, t := range b.tables {
		if err := exportRows(ctx, from, t, out); err != nil {
			return err
		}
	}
	if err := exportPacks(ctx, from, b.tables, out); err != nil {
		return err
	}
	if err := a.play(ctx, entries.In(dumparchive.PostData), printItem); err != nil {
		return err
	}
	fmt.Fprint(out, "COMMIT;\n")
	return out.Flush()
}

// scriptWriter prints a script for psql.
type scriptWriter struct{ *bufio.Writer }

func (w scriptWriter) print(item dumparchive.Item) error {
	if item.Rows == nil {
		_, err := w.WriteString(item.SQL + "\n")
		return err
	}
	return w.copyBlock(item.SQL, func() error {
		_, err := io.Copy(w, item.Rows)
		return err
	})
}

func (w scriptWriter) copyBlock(sql string, writeRows func() error) error {
	fmt.Fprint(w, sql, ";\n")
	if err := writeRows(); err != nil {
		return err
	}
	_, err := w.WriteString(dumparchive.EndOfRows + "\n")
	return err
}

// exportRows prints a table's chunks as one COPY in text format, and checks their sum.
func exportRows(ctx context.Context, from engine.Source, t storedTable, out scriptWriter) error {
	if t.InArchive || t.Packed || t.want.Rows == 0 && len(t.chunks) == 0 {
		return nil
	}
	types := seq.Map(t.Columns, func(c tableColumn) string { return c.Type })
	return out.copyBlock(t.copyInto(false), func() error {
		var sum engine.RowSum
		lines := t.maskedLines(out)
		for _, name := range t.chunks {
			err := readChunk(ctx, from, t.tableDetail, name, func(r io.Reader) error {
				if t.Binary {
					return copyformat.BinaryToText(bufio.NewReader(r), types, &sum, lines)
				}
				return copyformat.CopyLines(bufio.NewReader(r), &sum, lines)
			})
			if err != nil {
				return fmt.Errorf("table %s: %w", t.relationName, err)
			}
		}
		return t.checkExported(sum)
	})
}

// exportPacks reads each pack once, and then checks the sums of their tables.
func exportPacks(ctx context.Context, from engine.Source, tables []storedTable, out scriptWriter) error {
	sums := map[relationName]engine.RowSum{}
	for _, p := range packsOf(tables) {
		err := p.read(ctx, from, func(t *storedTable, rows io.Reader) error {
			sum := sums[t.relationName]
			err := out.copyBlock(t.copyInto(false), func() error {
				return copyformat.CopyLines(bufio.NewReader(rows), &sum, t.maskedLines(out))
			})
			sums[t.relationName] = sum
			return err
		})
		if err != nil {
			return err
		}
	}
	for _, t := range tables {
		if err := t.checkExported(sums[t.relationName]); t.Packed && err != nil {
			return err
		}
	}
	return nil
}

func (t storedTable) checkExported(sum engine.RowSum) error {
	if how := sum.Differs(t.want); how != "" {
		return fault.Errorf(fault.Mismatch, "in the backup, table %s %s", t.relationName, how)
	}
	return nil
}
