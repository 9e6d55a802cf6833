package mysql

import (
	"cmp"
	"context"
	"database/sql/driver"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/holdfast-db/holdfast/src/internal/engine"
)

// statementBytes is about how long an INSERT grows. Longer or prepared ones load no faster, and ones
// under 64 KB are an eighth slower.
const statementBytes = 512 << 10

// textIntroducer marks a string that is not to be taken as bytes.
const textIntroducer = "_utf8mb4"

// column is a column that holds data: invisible ones count, and generated ones do not.
type column struct {
	Name string      `json:"name"`
	Form valueFormat `json:"form"`
}

// valueFormat is how a column's values are read and written.
type valueFormat string

const (
	asNumber valueFormat = "number"
	// asFloat is read as a DOUBLE, because a FLOAT prints fewer digits than it holds.
	asFloat valueFormat = "float"
	// asBits and asEnum are read as numbers, because their text is ambiguous.
	asBits valueFormat = "bits"
	asEnum valueFormat = "enum"
	// asBytes is written as it is stored, whatever its character set.
	asBytes valueFormat = "bytes"
	// asText and asJSON are refused, or taken for something else, when they come as bytes.
	asText valueFormat = "text"
	asJSON valueFormat = "json"
	// asStart and asEnd are when a row of a versioned table became current, and ceased to be. Servers differ
	// in how they say never.
	asStart valueFormat = "start"
	asEnd   valueFormat = "end"
)

func formatOf(dataType string) valueFormat {
	switch dataType {
	case "tinyint", "smallint", "mediumint", "int", "bigint", "decimal", "year":
		return asNumber
	case "float", "double":
		return asFloat
	case "bit", "set":
		return asBits
	case "enum":
		return asEnum
	case "uuid", "inet4", "inet6":
		return asText
	case "json":
		return asJSON
	}
	return asBytes
}

// expression reads the column. With reparsed, JSON comes as it would after a restore.
func (c column) expression(reparsed bool) string {
	switch name := quote(c.Name); {
	case c.Form == asFloat:
		return "CAST(" + name + " AS DOUBLE)"
	case c.Form == asBits || c.Form == asEnum:
		return "CAST(" + name + " AS UNSIGNED)"
	case c.Form == asEnd:
		return "IF(" + name + " IN ('2038-01-19 03:14:07.999999', '2106-02-07 06:28:15.999999'), '', " + name + ")"
	case c.Form == asJSON && reparsed:
		return "CAST(CAST(" + name + " AS CHAR CHARACTER SET utf8mb4) AS JSON)"
	default:
		return name
	}
}

// from returns the SQL for all of a table's rows.
func (t tableDetail) from(table string) string {
	if t.History {
		return table + " FOR SYSTEM_TIME ALL"
	}
	return table
}

// settings is the first line of each chunk.
func (t tableDetail) settings(flavor string) string {
	sql := raw.sql()
	if flavor == mariaDB {
		sql += ", check_constraint_checks = 0"
	}
	if t.History {
		sql += ", " + insertHistory
	}
	return sql
}

const insertHistory = "system_versioning_insert_history = 1"

func (t tableDetail) selectRows(table, condition string, reparsed bool) string {
	values := list(t.Columns, func(c column) string { return c.expression(reparsed) })
	return "SELECT " + cmp.Or(values, "1") + t.rowsIn(table, condition)
}

// rowsIn returns the FROM and WHERE clauses for the rows that are backed up, and meet the condition if there is one.
func (t tableDetail) rowsIn(table, condition string) string {
	sql := " FROM " + t.from(table)
	if t.History {
		// A row that was deleted at the instant of its making was never current, and the server refuses to load one.
		condition = "(" + cmp.Or(condition, "TRUE") + ") AND " + t.columnOf(asStart) + " < " + t.columnOf(asEnd)
	}
	if condition != "" {
		sql += " WHERE " + condition
	}
	return sql
}

func (t tableDetail) hasJSON() bool {
	return slices.ContainsFunc(t.Columns, func(c column) bool { return c.Form == asJSON })
}

func (t tableDetail) columnOf(f valueFormat) string {
	for _, c := range t.Columns {
		if c.Form == f {
			return quote(c.Name)
		}
	}
	return "NULL"
}

func insertInto(table string, columns []column) string {
	return "INSERT INTO " + table + " (" + list(columns, func(c column) string { return quote(c.Name) }) + ") VALUES "
}

// rowWriter turns rows into INSERT statements, one a line, and sums them.
type rowWriter struct {
	columns []column
	insert  string
	to      io.Writer

	pending []byte
	sum     engine.RowSum
	longest int
	// inexact is set once a JSON value has had a number that might be read back differently.
	inexact bool
	// rounds asks for rounded, the sum that tableDetail.Rounded describes.
	rounds     bool
	rounded    engine.RowSum
	roundedRow []byte
	err        error
}

// copy reads to the end even if the writer fails, because abandoning a result costs the session its snapshot.
func (w *rowWriter) copy(ctx context.Context, c *session, query string) error {
	if err := c.scanMany(ctx, query, w.add); err != nil {
		return err
	}
	if len(w.pending) > 0 {
		w.flush()
	}
	return w.err
}

func (w *rowWriter) add(values []driver.Value) {
	if w.rounds {
		w.addRounded(values)
	}
	for _, value := range values {
		if _, isLong := longString(value); isLong {
			w.addLong(values)
			return
		}
	}
	out := w.pending
	if len(out) == 0 {
		out = append(out, w.insert...)
	} else {
		out = append(out, ',')
	}
	start := len(out)
	out = append(out, '(')
	for i, c := range w.columns {
		if i > 0 {
			out = append(out, ',')
		}
		out = w.appendValue(out, c.Form, values[i])
	}
	out = append(out, ')')
	w.pending = out
	w.sum.AddRow(w.pending[start:])
	if len(w.pending) >= statementBytes {
		w.flush()
	}
}

func (w *rowWriter) addRounded(values []driver.Value) {
	row := w.roundedRow[:0]
	for i, c := range w.columns {
		if document, ok := values[i].([]byte); ok && c.Form == asJSON {
			row = appendRounded(row, document)
		} else {
			row = w.appendValue(row, c.Form, values[i])
		}
		row = append(row, ',')
	}
	w.rounded.AddRow(row)
	w.roundedRow = row
}

func (w *rowWriter) appendValue(out []byte, f valueFormat, value driver.Value) []byte {
	switch v := value.(type) {
	case nil:
		return append(out, "NULL"...)
	case int64:
		return strconv.AppendInt(out, v, 10)
	case uint64:
		return strconv.AppendUint(out, v, 10)
	case float64:
		return strconv.AppendFloat(out, v, 'e', -1, 64)
	case []byte:
		w.measure(f, v)
		switch f {
		case asEnd:
			if len(v) == 0 {
				return append(out, "DEFAULT"...)
			}
			return appendString(out, v)
		case asBytes, asStart:
			return appendString(out, v)
		case asJSON, asText:
			return appendString(append(out, textIntroducer...), v)
		default:
			for len(v) > 1 && v[0] == '0' && v[1] != '.' { // ZEROFILL shows in text, and not in binary
				v = v[1:]
			}
			return append(out, v...)
		}
	}
	w.err = fmt.Errorf("the driver gave a value of type %T", value)
	return out
}

func (w *rowWriter) measure(f valueFormat, value []byte) {
	w.longest = max(w.longest, len(value))
	w.inexact = w.inexact || f == asJSON && mayChangeOnReparse(value)
}

func (w *rowWriter) write(text []byte) {
	if w.err == nil {
		_, w.err = w.to.Write(text)
	}
}

func (w *rowWriter) flush() {
	w.write(append(w.pending, ';', '\n'))
	w.pending = w.pending[:0]
}

// sumRows reads rows only to sum them.
func sumRows(ctx context.Context, c *session, columns []column, query string) (engine.RowSum, error) {
	w := rowWriter{columns: columns, to: io.Discard}
	err := w.copy(ctx, c, query)
	return w.sum, err
}
