package copyformat

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/holdfast-db/holdfast/src/internal/engine"
)

// Field appends what takes the place of a value that is not NULL. In binary format, that includes its length.
type Field func(dst, value []byte) ([]byte, error)

// Rewriter replaces some values of each row. It is not safe for concurrent use.
type Rewriter struct {
	Binary bool
	// Fields has one for each column, which is nil if the column stays as it is.
	Fields []Field
	// Read and Written are the sums of the rows before and after.
	Read, Written engine.RowSum
}

const (
	textNull   = `\N`
	lengthSize = 4
	countSize  = 2
)

var binaryNull = []byte("\xff\xff\xff\xff")

// AppendRow appends the rewritten form of one whole row.
func (w *Rewriter) AppendRow(dst, row []byte) (_ []byte, err error) {
	start := len(dst)
	if w.Binary {
		dst, err = w.appendBinary(dst, row)
	} else {
		dst, err = w.appendText(dst, row)
	}
	if err != nil {
		return dst[:start], err
	}
	w.Read.AddRow(row)
	w.Written.AddRow(dst[start:])
	return dst, nil
}

func (w *Rewriter) appendText(dst, row []byte) (_ []byte, err error) {
	if bytes.Count(row, []byte("\t")) != len(w.Fields)-1 {
		return dst, errMalformedValue
	}
	rest := bytes.TrimSuffix(row, []byte("\n"))
	for _, field := range w.Fields {
		var value []byte
		if value, rest, _ = bytes.Cut(rest, []byte("\t")); field == nil || string(value) == textNull {
			dst = append(dst, value...)
		} else if dst, err = field(dst, value); err != nil {
			return dst, err
		}
		dst = append(dst, '\t')
	}
	dst[len(dst)-1] = '\n'
	return dst, nil
}

// appendBinary takes a row that readBinaryRow has measured.
func (w *Rewriter) appendBinary(dst, row []byte) (_ []byte, err error) {
	kept, at := 0, countSize
	for _, field := range w.Fields {
		length := int(int32(binary.BigEndian.Uint32(row[at:])))
		end := at + lengthSize + max(length, 0)
		if field != nil && length >= 0 {
			if dst, err = field(append(dst, row[kept:at]...), row[at+lengthSize:end]); err != nil {
				return dst, err
			}
			kept = end
		}
		at = end
	}
	return append(dst, row[kept:]...), nil
}

// Reader returns the rewritten data of one COPY. It calls done when it has given the last row.
func (w *Rewriter) Reader(rows io.Reader, done func()) io.Reader {
	in := newRowReader(rows, w.Binary, len(w.Fields))
	return &generated{pending: in.header(), more: func(dst []byte) ([]byte, bool, error) {
		if err := in.next(); err != nil {
			return dst, false, err
		}
		if in.ended {
			done()
			return append(dst, in.row...), true, nil
		}
		dst, err := w.AppendRow(dst, in.row)
		return dst, false, err
	}}
}
