package mysql

import (
	"database/sql/driver"
	"slices"

	"github.com/holdfast-db/holdfast/src/internal/engine"
)

// escapeBytes is how much of a long value is escaped at a time.
const escapeBytes = 64 << 10

// longString returns a value that is longer than a usual statement.
func longString(value driver.Value) (text []byte, isLong bool) {
	text, _ = value.([]byte)
	return text, len(text) > statementBytes
}

// addLong writes a row as a statement of its own, and holds no copy of its long values.
func (w *rowWriter) addLong(values []driver.Value) {
	if len(w.pending) > 0 {
		w.flush()
	}
	var sum engine.LongRow
	emit := func(part []byte) {
		sum.Add(part)
		w.write(part)
	}
	w.write([]byte(w.insert))
	out := w.pending
	out = append(out, '(')
	for i, c := range w.columns {
		if i > 0 {
			out = append(out, ',')
		}
		text, isLong := longString(values[i])
		if !isLong {
			out = w.appendValue(out, c.Form, values[i])
			continue
		}
		w.measure(c.Form, text)
		out = w.appendValue(out, c.Form, []byte{})
		emit(out[:len(out)-len("'")])
		for piece := range slices.Chunk(text, escapeBytes) {
			out = appendString(out[:0], piece)
			emit(out[len("'") : len(out)-len("'")])
		}
		out = append(out[:0], '\'')
	}
	emit(append(out, ')'))
	w.sum.Add(sum.Sum())
	w.pending = out[:0]
	w.flush()
}
