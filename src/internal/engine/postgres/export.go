package postgres

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/dumparchive"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// Export implements engine.Engine.
func (e Engine) Export(ctx context.Context, db engine.Database, from engine.Source, tables []string, to io.Writer) error {
	b, err := decode(db, tables)
	if err != nil {
		return err
	}
	pgRestore, err := e.find(ctx, "pg_restore", b.DumpMajor)
	if err != nil {
		return err
	}
	a, err := openArchive(ctx, pgRestore, from, b.archive)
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
	fmt.Fprint(out, "BEGIN;\n", setEncoding(b.Locale.Encoding), textSettings)
	for _, r := range neededRoles(b.Roles, false, false) {
		fmt.Fprintf(out, "DO %s;\n", literal(fmt.Sprintf(
			"BEGIN IF NOT EXISTS (SELECT FROM pg_catalog.pg_roles WHERE rolname = %s) THEN CREATE ROLE %s NOLOGIN; END IF; END",
			literal(r.Name), quote(r.Name))))
	}
	if err := a.play(ctx, entries.In(dumparchive.PreData, dumparchive.Data), out.print); err != nil {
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
	if err := a.play(ctx, entries.In(dumparchive.PostData), out.print); err != nil {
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
	_, err := w.WriteString(endOfRows + "\n")
	return err
}

// exportRows prints a table's chunks as one COPY in text format, and checks their sum.
func exportRows(ctx context.Context, from engine.Source, t backedUpTable, out scriptWriter) error {
	if t.InArchive || t.Packed || t.want.Rows == 0 && len(t.chunks) == 0 {
		return nil
	}
	return out.copyBlock(t.copyInto(false), func() error {
		var sum engine.RowSum
		for _, name := range t.chunks {
			err := readChunk(ctx, from, t.tableDetail, name, func(r io.Reader) error {
				if t.Binary {
					return binaryToText(bufio.NewReader(r), t.Columns, &sum, out)
				}
				return copyLines(bufio.NewReader(r), &sum, out)
			})
			if err != nil {
				return fmt.Errorf("table %s: %w", t.relationName, err)
			}
		}
		return t.checkExported(sum)
	})
}

// exportPacks reads each pack once, and then checks the sums of their tables.
func exportPacks(ctx context.Context, from engine.Source, tables []backedUpTable, out scriptWriter) error {
	sums := map[relationName]engine.RowSum{}
	for _, p := range packsOf(tables) {
		err := p.read(ctx, from, func(t *backedUpTable, rows io.Reader) error {
			sum := sums[t.relationName]
			err := out.copyBlock(t.copyInto(false), func() error { return copyLines(bufio.NewReader(rows), &sum, out) })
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

func (t backedUpTable) checkExported(sum engine.RowSum) error {
	if how := sum.Differs(t.want); how != "" {
		return fault.Errorf(fault.Mismatch, "in the backup, table %s %s", t.relationName, how)
	}
	return nil
}

func copyLines(r *bufio.Reader, sum *engine.RowSum, w io.Writer) error {
	for {
		row, err := r.ReadBytes('\n')
		if errors.Is(err, io.EOF) && len(row) == 0 {
			return nil
		} else if err != nil {
			return err
		}
		sum.AddRow(row)
		if _, err := w.Write(row); err != nil {
			return err
		}
	}
}

func binaryToText(r io.Reader, columns []tableColumn, sum *engine.RowSum, w io.Writer) error {
	if i := slices.IndexFunc(columns, func(c tableColumn) bool { return binaryTypes[c.Type] == nil }); i >= 0 {
		return fault.Errorf(fault.Unsupported, "this version of Holdfast cannot export type %q", columns[i].Type)
	}
	rows := binaryRows{r: r}
	if header, err := rows.next(int64(len(binaryHeader))); err != nil || !bytes.Equal(header, binaryHeader) {
		return errors.Join(errMalformedValue, err)
	}
	for {
		line, err := rows.nextLine(columns)
		if err != nil || line == nil {
			return err
		}
		sum.AddRow(rows.row.Bytes())
		if _, err := w.Write(line); err != nil {
			return err
		}
	}
}

// binaryRows reads COPY's binary format.
type binaryRows struct {
	r io.Reader
	// row holds the bytes of the current row.
	row  bytes.Buffer
	line []byte
}

// next reads n more bytes of the row. The buffer grows only as they arrive, so a false length costs nothing.
func (b *binaryRows) next(n int64) ([]byte, error) {
	start := b.row.Len()
	_, err := io.CopyN(&b.row, b.r, n)
	return b.row.Bytes()[start:], err
}

// nextLine returns the next row as text, or nil after the last.
func (b *binaryRows) nextLine(columns []tableColumn) ([]byte, error) {
	b.row.Reset()
	count, err := b.next(2)
	switch {
	case err != nil || bytes.Equal(count, binaryTrailer):
		return nil, err
	case signed(count) != int64(len(columns)) || len(columns) == 0:
		return nil, errMalformedValue
	}
	b.line = b.line[:0]
	for _, c := range columns {
		if err := b.appendValue(binaryTypes[c.Type]); err != nil {
			return nil, err
		}
		b.line = append(b.line, '\t')
	}
	b.line[len(b.line)-1] = '\n'
	return b.line, nil
}

func (b *binaryRows) appendValue(format toText) error {
	length, err := b.next(4)
	if err != nil {
		return err
	}
	if signed(length) < 0 {
		b.line = append(b.line, `\N`...)
		return nil
	}
	value, err := b.next(signed(length))
	if err == nil {
		b.line, err = format(b.line, value)
	}
	return err
}
