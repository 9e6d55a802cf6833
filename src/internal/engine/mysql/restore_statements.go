package mysql

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// readStatements passes on the rows of each INSERT of a chunk. They last only until visit returns.
func readStatements(r io.Reader, head string, visit func(rows []byte) error) error {
	in := bufio.NewReaderSize(r, max(len(head), 32<<10))
	if _, err := in.ReadSlice('\n'); err != nil { // the settings
		return err
	}
	var line []byte
	for {
		start, err := in.Peek(len(head))
		switch {
		case len(start) == 0 && errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case string(start) != head:
			return fault.Errorf(fault.Damaged, "a chunk holds something other than its table's rows")
		}
		_, _ = in.Discard(len(head))
		if line, err = readLine(in, line[:0]); err != nil {
			return err
		}
		if err := visit(bytes.TrimSuffix(line, []byte(";\n"))); err != nil {
			return err
		}
	}
}

// readLine uses the room in line, and gathers what goes beyond a usual statement in pieces, to copy it once.
func readLine(in *bufio.Reader, line []byte) ([]byte, error) {
	var rest [][]byte
	for {
		piece, err := in.ReadSlice('\n')
		if len(line) < 2*statementBytes {
			line = append(line, piece...)
		} else {
			rest = append(rest, bytes.Clone(piece))
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case len(rest) > 0:
			return bytes.Join(slices.Insert(rest, 0, line), nil), err
		default:
			return line, err
		}
	}
}

// tuples yields the rows of a VALUES list as rowWriter wrote it, where only a string has a parenthesis inside a row.
func tuples(rows []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for start, i := 0, 0; i < len(rows); i++ {
			switch rows[i] {
			case '\'':
				i += 1 + textLength(rows[i+1:], len(rows))
			case ')':
				if !yield(rows[min(start, i) : i+1]) {
					return
				}
				start = i + len("),")
			}
		}
	}
}

// textLength measures escaped text up to its closing quote, or to about limit bytes, where that cuts no escape.
func textLength(text []byte, limit int) int {
	i := 0
	for ; i < min(len(text), limit) && text[i] != '\''; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return min(i, len(text))
}

// splitStatements yields statements of at most limit bytes that together insert the rows.
func splitStatements(head string, rows []byte, limit int) iter.Seq[string] {
	const framing = 128
	room := max(limit-len(head)-framing, framing)
	return func(yield func(string) bool) {
		start, end := 0, 0
		flush := func() bool { return start >= end || yield(head+string(rows[start:end])) }
		if len(rows) <= room {
			end = len(rows)
			flush()
			return
		}
		next := 0
		for row := range tuples(rows) {
			if next+len(row)-start > room {
				if !flush() {
					return
				}
				start = next
			}
			end, next = next+len(row), next+len(row)+len(",")
			if len(row) > room {
				if !insertInPieces(head, row, room, yield) {
					return
				}
				start = next
			}
		}
		flush()
	}
}

// insertInPieces sends a row's strings ahead in variables, so that only each value, and not the
// escaped row, must fit into max_allowed_packet.
func insertInPieces(head string, row []byte, room int, yield func(string) bool) bool {
	var variables []string
	insert := []byte(head)
	for {
		before, text, found := bytes.Cut(row, []byte("'"))
		before, isText := bytes.CutSuffix(before, []byte(textIntroducer))
		if insert = append(insert, before...); !found {
			break
		}
		pieces := []string{"''"}
		for n := textLength(text, room); n > 0; n = textLength(text, room) {
			name := fmt.Sprintf("@holdfast_%d", len(variables))
			if !yield("SET " + name + " = '" + string(text[:n]) + "'") {
				return false
			}
			variables, pieces, text = append(variables, name), append(pieces, name), text[n:]
		}
		value := "CONCAT(" + strings.Join(pieces, ", ") + ")"
		if isText {
			value = "CONVERT(" + value + " USING utf8mb4)"
		}
		insert, row = append(insert, value...), bytes.TrimPrefix(text, []byte("'"))
	}
	return yield(string(insert)) &&
		(len(variables) == 0 || yield("SET "+list(variables, func(name string) string { return name + " = NULL" })))
}
