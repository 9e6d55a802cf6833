// Package copyformat reads the rows of PostgreSQL's COPY: from the connection, where it sums them as they
// pass, and from a backup, where it masks them, splits them into parts, or turns the binary format into text.
package copyformat

import (
	"bufio"
	"encoding/binary"
	"io"
)

const (
	// ReadBuffer is the most that one system call reads, and the longest row that is held whole.
	ReadBuffer = 256 << 10

	// MessageHeader is the size of a message's kind, and of its length in four bytes that count themselves.
	MessageHeader   = 5
	copyOutResponse = 'H'
	copyDataMessage = 'd'
	copyDoneMessage = 'c'
)

// Wire stands between a connection and the driver, and takes the rows of a COPY out of the stream.
// The driver would copy each row twice, and hold a row of any size whole. It still sees every other
// message, so errors and cancelling remain its business.
type Wire struct {
	in *bufio.Reader
	// left is how much of the current message the driver has yet to read.
	left int
	// rows is set while a COPY TO runs.
	rows *rowSink
}

// NewWire wraps a connection after its start-up, from where every message has a header.
func NewWire(connection io.Reader) *Wire {
	return &Wire{in: bufio.NewReaderSize(connection, ReadBuffer)}
}

// Unfiltered returns the server's messages as they are. It is for a caller that speaks in the driver's place.
func (w *Wire) Unfiltered() *bufio.Reader { return w.in }

func (w *Wire) Read(p []byte) (int, error) {
	for w.left == 0 {
		if err := w.nextMessage(); err != nil {
			return 0, err
		}
	}
	n, err := w.in.Read(p[:min(len(p), w.left)])
	w.left -= n
	return n, err
}

// MessageSize returns the length of a message, with its header.
func MessageSize(header []byte) int { return 1 + int(binary.BigEndian.Uint32(header[1:])) }

// nextMessage either takes rows, or readies a message for the driver.
func (w *Wire) nextMessage() error {
	header, err := w.in.Peek(MessageHeader)
	if err != nil {
		return err
	}
	size := MessageSize(header)
	switch kind := header[0]; {
	case w.rows == nil:
	case kind == copyOutResponse:
		err = w.rows.begin()
	case kind == copyDoneMessage:
		w.rows.end()
	case kind == copyDataMessage && (w.rows.table == nil || size < MessageHeader):
		return errStrayRows
	case kind == copyDataMessage && size > ReadBuffer:
		return w.takeLongRow(size)
	case kind == copyDataMessage:
		return w.takeRows(size)
	}
	w.left = size
	return err
}

// takeRows waits for the first row, and takes it with all that have arrived behind it. It closes the
// gaps that their headers leave, so that they are written as one block.
func (w *Wire) takeRows(firstSize int) error {
	if _, err := w.in.Peek(firstSize); err != nil {
		return err
	}
	block, _ := w.in.Peek(w.in.Buffered())
	var read, kept int
	for rest := block; len(rest) >= MessageHeader && rest[0] == copyDataMessage; rest = block[read:] {
		size := MessageSize(rest)
		if size < MessageHeader || size > len(rest) {
			break
		}
		row := rest[MessageHeader:size]
		w.rows.add(row)
		kept += copy(block[kept:], row)
		read += size
	}
	w.rows.write(block[:kept])
	_, err := w.in.Discard(read)
	return err
}

func (w *Wire) takeLongRow(size int) error {
	_, _ = w.in.Discard(MessageHeader) // it has been peeked at
	return w.rows.addLong(func(take func(part []byte)) error {
		for left := size - MessageHeader; left > 0; left -= ReadBuffer {
			part, err := w.in.Peek(min(left, ReadBuffer))
			if err != nil {
				return err
			}
			take(part)
			_, _ = w.in.Discard(len(part))
		}
		return nil
	})
}
