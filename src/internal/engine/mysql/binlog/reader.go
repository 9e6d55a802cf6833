package binlog

import (
	"bufio"
	"fmt"
	"io"

	"github.com/go-mysql-org/go-mysql/replication"
)

// maxHeldBytes is the longest event that is read into memory. A longer statement has rows in it, and defines nothing.
const maxHeldBytes = 16 << 20

// Reader reads transactions, and the format descriptions between them. If they are cut off within one, it fails
// with io.ErrUnexpectedEOF.
type Reader struct {
	// Format is that of the last transaction, and Formats counts those that have been read.
	Format  Format
	Formats int

	from  *bufio.Reader
	first Event
	// rest is how much of the last transaction has not been read.
	rest int64
}

// NewReader starts at a boundary between transactions. The format may be nil if a description comes first.
func NewReader(from io.Reader, format Format) *Reader {
	return &Reader{Format: format, from: bufio.NewReaderSize(from, 256<<10)}
}

// Next goes to the next transaction, or fails with io.EOF.
func (r *Reader) Next() (Transaction, error) {
	if _, err := r.from.Discard(int(r.rest)); err != nil {
		return Transaction{}, unexpected(err)
	}
	for r.rest = 0; ; {
		e, err := r.peek()
		switch {
		case err != nil:
			return Transaction{}, err
		case !e.IsFormat() && (!e.BeginsTransaction() || r.Format == nil) || e.Bytes() > maxHeldBytes:
			return Transaction{}, fmt.Errorf("%w: an event is in no transaction", ErrMalformed)
		}
		if r.first, err = r.read(e.Bytes()); err != nil {
			return Transaction{}, err
		}
		if r.first.BeginsTransaction() {
			t, err := r.Format.Transaction(r.first)
			r.rest = t.Bytes - int64(len(r.first))
			return t, err
		}
		if r.Format, err = ParseFormat(r.first); err != nil {
			return Transaction{}, err
		}
		r.Formats++
	}
}

// Copy writes the transaction that Next has returned, and passes each of its statements to visit.
func (r *Reader) Copy(to io.Writer, visit func(Statement)) error {
	if _, err := to.Write(r.first); err != nil {
		return err
	}
	for r.rest > 0 {
		e, err := r.peek()
		if err != nil {
			return unexpected(err)
		}
		size := e.Bytes()
		if r.rest -= size; r.rest < 0 {
			return fmt.Errorf("%w: a transaction is longer than it says", ErrMalformed)
		}
		if e.is(replication.QUERY_EVENT) && size <= maxHeldBytes {
			err = r.copyStatement(to, size, visit)
		} else {
			_, err = io.CopyN(to, r.from, size)
		}
		if err != nil {
			return unexpected(err)
		}
	}
	return nil
}

func (r *Reader) copyStatement(to io.Writer, size int64, visit func(Statement)) error {
	e, err := r.read(size)
	if err != nil {
		return err
	}
	s, err := r.Format.statement(e)
	if err != nil {
		return err
	}
	visit(s)
	_, err = to.Write(e)
	return err
}

// peek returns the next header, which lasts until the next read.
func (r *Reader) peek() (Event, error) {
	header, err := r.from.Peek(HeaderBytes)
	switch {
	case err != nil && len(header) > 0:
		return nil, unexpected(err)
	case err == nil && Event(header).Bytes() < HeaderBytes:
		return nil, fmt.Errorf("%w: an event is shorter than its header", ErrMalformed)
	}
	return header, err
}

func (r *Reader) read(size int64) (Event, error) {
	e := make(Event, size)
	_, err := io.ReadFull(r.from, e)
	return e, err
}

func unexpected(err error) error {
	if err == io.EOF { //nolint:errorlint // readers return it as it is
		return io.ErrUnexpectedEOF
	}
	return err
}
