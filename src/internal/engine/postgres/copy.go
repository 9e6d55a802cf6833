package postgres

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/copyformat"
	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/dumparchive"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// selectFrom returns the COPY that reads a range of one of the table's relations.
func (t tableDetail) selectFrom(relation string, pages pageRange) string {
	columns := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		columns[i] = quote(c.Name)
		if c.Cast != "" {
			columns[i] += "::" + c.Cast
		}
	}
	whole := pages == pageRange{}
	if whole && len(columns) > 0 && !slices.ContainsFunc(t.Columns, func(c tableColumn) bool { return c.Cast != "" }) {
		// This form needs no planning, which opens every index. It too leaves out child tables.
		return fmt.Sprintf("COPY %s (%s) TO STDOUT%s", relation, strings.Join(columns, ", "), copyOptions(t.Binary))
	}
	return fmt.Sprintf("COPY (SELECT %s FROM ONLY %s%s) TO STDOUT%s", strings.Join(columns, ", "), relation, pages.where(), copyOptions(t.Binary))
}

// readUncast has every column read as its own type.
func (t *tableDetail) readUncast() {
	t.Columns = slices.Clone(t.Columns)
	for i := range t.Columns {
		t.Columns[i].Cast = ""
	}
}

// copyInto returns the COPY that loads the table.
func (t tableDetail) copyInto(binary bool, options ...string) string {
	var list string
	if len(t.Columns) > 0 {
		list = " (" + strings.Join(seq.Map(t.Columns, func(c tableColumn) string { return quote(c.Name) }), ", ") + ")"
	}
	return "COPY " + t.sql() + list + " FROM stdin" + copyOptions(binary, options...)
}

// preamble makes a chunk a script that psql can run, for a restore without Holdfast.
func (t tableDetail) preamble(encoding string) string {
	return chunkSettings(encoding) + t.copyInto(t.Binary) + ";\n"
}

func chunkSettings(encoding string) string { return setEncoding(encoding) + textSettings }

func setEncoding(encoding string) string {
	return "SET client_encoding = " + literal(encoding) + ";\n"
}

func copyOptions(binary bool, options ...string) string {
	if binary {
		options = append([]string{"FORMAT binary"}, options...)
	}
	if len(options) == 0 {
		return ""
	}
	return " (" + strings.Join(options, ", ") + ")"
}

// readRows copies a batch in one round trip, and returns the sum of each piece. It writes to w a COPY
// FROM and the rows, for each piece that pg_dump does not take.
func readRows(ctx context.Context, c *session, b batch, w io.Writer) ([]engine.RowSum, error) {
	var sql strings.Builder
	tables := make([]copyformat.Table, len(b))
	for i, p := range b {
		t := p.detail
		sql.WriteString(t.selectFrom(p.relation, p.pages) + ";")
		tables[i] = copyformat.Table{Binary: t.Binary, Before: t.copyInto(t.Binary) + ";\n", Discard: t.InArchive}
		if t.Packed {
			tables[i].After = dumparchive.EndOfRows
		}
	}
	var serverErr error
	sums, err := c.wire.Capture(tables, w, func() error {
		_, serverErr = c.PgConn().CopyTo(ctx, io.Discard, sql.String())
		return serverErr
	})
	if serverErr != nil {
		return nil, fmt.Errorf("table %s: %w", b[min(len(sums), len(b)-1)].detail.relationName, err)
	}
	return sums, err
}
