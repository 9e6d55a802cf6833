package postgres

import (
	"bufio"
	"io"
	"slices"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/copyformat"
	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/dumparchive"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/mask"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// maskForExport is applyMask for a script, whose constants stand as the user wrote them.
func (b *storedDatabase) maskForExport(plan *mask.Plan) error {
	b.applyMask(plan)
	for _, t := range seq.Filter(b.tables, func(t storedTable) bool { return t.mask != nil }) {
		for name, treatment := range t.mask.Columns {
			if b.Locale.Encoding != "UTF8" && slices.ContainsFunc([]byte(treatment.Value), func(c byte) bool { return c > '~' }) {
				return fault.Errorf(fault.NotMasked, "the constant for %s.%s must be ASCII, as the script is in %s",
					t.relationName, text(name), b.Locale.Encoding)
			}
			t.mask.constants[name] = copyformat.Escaped(treatment.Value)
		}
	}
	return nil
}

// maskedLines returns a writer that takes one row in text format a call.
func (t storedTable) maskedLines(to io.Writer) io.Writer {
	if t.mask == nil {
		return to
	}
	return &lineMasker{to: to, rewriter: t.newRewriter(false)}
}

type lineMasker struct {
	to       io.Writer
	rewriter *copyformat.Rewriter
	line     []byte
}

func (m *lineMasker) Write(row []byte) (_ int, err error) {
	if m.line, err = m.rewriter.AppendRow(m.line[:0], row); err == nil {
		_, err = m.to.Write(m.line)
	}
	return len(row), err
}

// printingMasked is scriptWriter.print for a masked export.
func (w scriptWriter) printingMasked(plan *mask.Plan, tables []storedTable) func(dumparchive.Item) error {
	byName := seq.ToMap(tables, func(t storedTable) (relationName, storedTable) { return t.relationName, t })
	return func(item dumparchive.Item) error {
		if item.Rows == nil {
			return w.print(item)
		}
		name := nameIn(item.SQL)
		if plan.For(string(name.Schema), string(name.Name)).Empty {
			return nil
		}
		return w.copyBlock(item.SQL, func() error {
			return copyformat.CopyLines(bufio.NewReader(item.Rows), &engine.RowSum{}, byName[name].maskedLines(w))
		})
	}
}
