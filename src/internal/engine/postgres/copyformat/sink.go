package copyformat

import (
	"bytes"
	"cmp"
	"errors"
	"io"

	"github.com/holdfast-db/holdfast/src/internal/engine"
)

// The frame of COPY's binary format: a signature, no flags and no extension; and a field count of -1.
var (
	binaryHeader  = []byte("PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00")
	binaryTrailer = []byte("\xff\xff")
)

var errStrayRows = errors.New("the server's rows do not fit the COPY that asked for them")

// Table says how the rows of one COPY TO are stored.
type Table struct {
	Binary bool
	// Before and After are written around the rows.
	Before, After string
	// Discard says that the rows are only summed.
	Discard bool
}

// Capture has run ask the server for one COPY TO a table. It writes their rows, and returns the sum of
// each that is complete. If a write fails it still reads to the end, because abandoning a COPY costs the session.
func (w *Wire) Capture(tables []Table, to io.Writer, run func() error) ([]engine.RowSum, error) {
	w.rows = &rowSink{tables: tables, next: to}
	defer func() { w.rows = nil }()
	err := run()
	if err == nil && len(w.rows.sums) != len(tables) {
		err = errStrayRows
	}
	return w.rows.sums, cmp.Or(err, w.rows.err)
}

// rowSink sums and writes the rows of several COPYs. It relies on the protocol's rule that the server sends
// one message a row.
type rowSink struct {
	tables []Table
	next   io.Writer
	// sums are those of the tables that are done.
	sums []engine.RowSum
	// err is next's.
	err error

	// table is that of the COPY under way, if one is.
	table   *Table
	sum     engine.RowSum
	started bool
}

func (s *rowSink) begin() error {
	if len(s.sums) == len(s.tables) {
		return errStrayRows
	}
	s.table, s.sum, s.started = &s.tables[len(s.sums)], engine.RowSum{}, false
	s.write([]byte(s.table.Before))
	return nil
}

func (s *rowSink) end() {
	if s.table == nil {
		return
	}
	s.write([]byte(s.table.After))
	s.sums, s.table = append(s.sums, s.sum), nil
}

// unframe removes the header that comes with the first row.
func (s *rowSink) unframe(message []byte) []byte {
	if s.started || !s.table.Binary {
		return message
	}
	s.started = true
	return bytes.TrimPrefix(message, binaryHeader)
}

// add sums a row, and leaves writing it to the caller.
func (s *rowSink) add(message []byte) {
	if row := s.unframe(message); !s.table.Binary || len(row) > len(binaryTrailer) {
		s.sum.AddRow(row)
	}
}

// addLong sums and writes a row that comes in parts.
func (s *rowSink) addLong(read func(take func(part []byte)) error) error {
	var row engine.LongRow
	err := read(func(part []byte) {
		row.Add(s.unframe(part))
		s.write(part)
	})
	s.sum.Add(row.Sum())
	return err
}

func (s *rowSink) write(p []byte) {
	if s.err == nil && !s.table.Discard {
		_, s.err = s.next.Write(p)
	}
}
