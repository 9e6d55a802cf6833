package mysql

import (
	"context"
	"io"
	"net"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// Export implements engine.Engine. MySQL commits each CREATE, so a script that was cut short loads a part.
func (e Engine) Export(ctx context.Context, db engine.Database, from engine.Source, opts engine.ExportOptions, to io.Writer) error {
	b, err := readStoredDatabase(ctx, db, from, opts.Tables, nil)
	if err != nil {
		return err
	}
	if opts.Mask != nil {
		b.applyMask(opts.Mask)
	}
	first := seq.Map(b.tables, func(t *storedTable) definition { return t.definition })
	if _, err := io.WriteString(to, scriptPreamble(b.Flavor)); err != nil {
		return err
	}
	if err := writeScript(to, append(first, seq.Filter(b.programs, createdBeforeRows)...)); err != nil {
		return err
	}
	// The rows commit together, so that none of a damaged chunk counts. With GTIDs, other engines may not take part.
	if err := b.exportRows(ctx, from, to, true, "START TRANSACTION;\n"); err != nil {
		return err
	}
	if err := b.exportRows(ctx, from, to, false, "COMMIT;\n"); err != nil {
		return err
	}
	return writeScript(to, seq.Filter(b.programs, createdAfterRows))
}

func (b storedDatabase) exportRows(ctx context.Context, from engine.Source, to io.Writer, innoDB bool, preamble string) error {
	if _, err := io.WriteString(to, preamble); err != nil {
		return err
	}
	for _, t := range b.tables {
		if t.schema.InnoDB != innoDB {
			continue
		}
		var sum engine.RowSum
		for _, chunk := range t.Chunks {
			err := from.Read(ctx, chunk, func(r io.Reader) error { return t.exportChunk(r, b.Flavor, &sum, to) })
			if err != nil {
				return err
			}
		}
		if how := t.difference(sum); how != "" {
			return fault.Errorf(fault.Mismatch, "table %s %s", t.Name, how)
		}
	}
	return nil
}

// exportChunk adds the rows to the sum as they are stored, also where it masks them.
func (t *storedTable) exportChunk(chunk io.Reader, flavor string, sum *engine.RowSum, to io.Writer) error {
	if _, err := io.WriteString(to, t.settings(flavor)+";\n"); err != nil {
		return err
	}
	head := insertInto(quote(t.Name), t.Columns)
	write, _ := t.maskingRows(func(rows []byte) error {
		_, err := (&net.Buffers{[]byte(head), rows, []byte(";\n")}).WriteTo(to)
		return err
	})
	return readStatements(chunk, head, func(rows []byte) error {
		for row := range tuples(rows) {
			sum.AddRow(row)
		}
		return write(rows)
	})
}
