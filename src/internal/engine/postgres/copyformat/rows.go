package copyformat

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
)

// rowReader reads the data of one COPY a row at a time.
type rowReader struct {
	in      *bufio.Reader
	binary  bool
	columns int

	begun, ended bool
	// row is the last that was read. At the end it is the trailer, if the format has one.
	row []byte
}

func newRowReader(data io.Reader, inBinary bool, columns int) *rowReader {
	return &rowReader{in: bufio.NewReaderSize(data, ReadBuffer), binary: inBinary, columns: columns}
}

// next reads a row, or sets ended.
func (r *rowReader) next() (err error) {
	if r.binary {
		err = r.readBinaryRow()
	} else {
		err = r.readTextRow()
	}
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// header is what comes before the first row.
func (r *rowReader) header() []byte {
	if r.binary {
		return bytes.Clone(binaryHeader)
	}
	return nil
}

func (r *rowReader) readTextRow() error {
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

func (r *rowReader) readBinaryRow() error {
	if !r.begun {
		if err := r.extendRow(len(binaryHeader)); err != nil || !bytes.Equal(r.row, binaryHeader) {
			return errors.Join(errMalformedValue, err)
		}
		r.begun = true
	}
	r.row = r.row[:0]
	if err := r.extendRow(countSize); err != nil {
		return err
	}
	if r.ended = bytes.Equal(r.row, binaryTrailer); r.ended {
		return nil
	} else if int(binary.BigEndian.Uint16(r.row)) != r.columns {
		return errMalformedValue
	}
	for range r.columns {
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
func (r *rowReader) extendRow(n int) error {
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

// generated is a reader of what a function appends, a piece at a time.
type generated struct {
	// more appends the next piece, and says whether that was the last.
	more func(dst []byte) (_ []byte, last bool, _ error)
	// pending is the part of buffer that has not been read.
	buffer, pending []byte
	ended           bool
}

func (g *generated) Read(p []byte) (n int, err error) {
	if len(g.pending) == 0 {
		for g.buffer = g.buffer[:0]; !g.ended && len(g.buffer) < len(p); {
			if g.buffer, g.ended, err = g.more(g.buffer); err != nil {
				return 0, err
			}
		}
		if g.pending = g.buffer; len(g.pending) == 0 && g.ended {
			return 0, io.EOF
		}
	}
	n = copy(p, g.pending)
	g.pending = g.pending[n:]
	return n, nil
}
