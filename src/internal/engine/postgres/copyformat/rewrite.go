package copyformat

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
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
	return &rewritingReader{Rewriter: w, in: bufio.NewReaderSize(rows, ReadBuffer), done: done}
}

type rewritingReader struct {
	*Rewriter
	in   *bufio.Reader
	done func()

	begun, ended bool
	row, buffer  []byte
	// pending is the part of buffer that has not been read.
	pending []byte
}

func (r *rewritingReader) Read(p []byte) (n int, err error) {
	if len(r.pending) == 0 {
		for r.buffer = r.buffer[:0]; !r.ended && len(r.buffer) < len(p); {
			if err := r.next(); errors.Is(err, io.EOF) {
				return 0, io.ErrUnexpectedEOF
			} else if err != nil {
				return 0, err
			}
		}
		if r.pending = r.buffer; len(r.pending) == 0 && r.ended {
			return 0, io.EOF
		}
	}
	n = copy(p, r.pending)
	r.pending = r.pending[n:]
	return n, nil
}

// next adds a row to the buffer, or ends the data.
func (r *rewritingReader) next() (err error) {
	if r.Binary {
		err = r.readBinaryRow()
	} else {
		err = r.readTextRow()
	}
	switch {
	case err != nil:
	case r.ended:
		r.buffer = append(r.buffer, r.row...)
		r.done()
	default:
		r.buffer, err = r.AppendRow(r.buffer, r.row)
	}
	return err
}

func (r *rewritingReader) readTextRow() error {
	for r.row = r.row[:0]; ; {
		part, err := r.in.ReadSlice('\n')
		r.row = append(r.row, part...)
		if r.ended = errors.Is(err, io.EOF) && len(r.row) == 0; r.ended {
			return nil
		} else if !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}

func (r *rewritingReader) readBinaryRow() error {
	if !r.begun {
		if err := r.extendRow(len(binaryHeader)); err != nil || !bytes.Equal(r.row, binaryHeader) {
			return errors.Join(errMalformedValue, err)
		}
		r.begun, r.buffer = true, append(r.buffer, binaryHeader...)
	}
	r.row = r.row[:0]
	if err := r.extendRow(countSize); err != nil {
		return err
	}
	if r.ended = bytes.Equal(r.row, binaryTrailer); r.ended {
		return nil
	} else if int(binary.BigEndian.Uint16(r.row)) != len(r.Fields) {
		return errMalformedValue
	}
	for range r.Fields {
		if err := r.extendRow(lengthSize); err != nil {
			return err
		}
		if err := r.extendRow(int(int32(binary.BigEndian.Uint32(r.row[len(r.row)-lengthSize:])))); err != nil {
			return err
		}
	}
	return nil
}

// extendRow grows the row only as the bytes arrive, so a false length costs nothing.
func (r *rewritingReader) extendRow(n int) error {
	for n > 0 {
		part, err := r.in.Peek(min(n, ReadBuffer))
		if err != nil {
			return err
		}
		r.row, n = append(r.row, part...), n-len(part)
		_, _ = r.in.Discard(len(part)) // it has been peeked at
	}
	return nil
}
