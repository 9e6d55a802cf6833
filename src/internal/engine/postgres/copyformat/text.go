package copyformat

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// CopyLines copies rows in text format, and adds them to the sum.
func CopyLines(r *bufio.Reader, sum *engine.RowSum, w io.Writer) error {
	for {
		row, err := r.ReadBytes('\n')
		if errors.Is(err, io.EOF) && len(row) == 0 {
			return nil
		} else if err != nil {
			return err
		}
		sum.AddRow(row)
		if _, err := w.Write(row); err != nil {
			return err
		}
	}
}

// BinaryToText writes rows in binary format as text, and adds them to the sum. types are those of the columns.
func BinaryToText(r io.Reader, types []string, sum *engine.RowSum, w io.Writer) error {
	if i := slices.IndexFunc(types, func(name string) bool { return !HasBinaryForm(name) }); i >= 0 {
		return fault.Errorf(fault.Unsupported, "this version of Holdfast cannot export type %q", types[i])
	}
	rows := binaryRows{r: r}
	if header, err := rows.next(int64(len(binaryHeader))); err != nil || !bytes.Equal(header, binaryHeader) {
		return errors.Join(errMalformedValue, err)
	}
	for {
		line, err := rows.nextLine(types)
		if err != nil || line == nil {
			return err
		}
		sum.AddRow(rows.row.Bytes())
		if _, err := w.Write(line); err != nil {
			return err
		}
	}
}

// binaryRows reads COPY's binary format.
type binaryRows struct {
	r io.Reader
	// row holds the bytes of the current row.
	row  bytes.Buffer
	line []byte
}

// next reads n more bytes of the row. The buffer grows only as they arrive, so a false length costs nothing.
func (b *binaryRows) next(n int64) ([]byte, error) {
	start := b.row.Len()
	_, err := io.CopyN(&b.row, b.r, n)
	return b.row.Bytes()[start:], err
}

// nextLine returns the next row as text, or nil after the last.
func (b *binaryRows) nextLine(types []string) ([]byte, error) {
	b.row.Reset()
	count, err := b.next(2)
	switch {
	case err != nil || bytes.Equal(count, binaryTrailer):
		return nil, err
	case signed(count) != int64(len(types)) || len(types) == 0:
		return nil, errMalformedValue
	}
	b.line = b.line[:0]
	for _, name := range types {
		if err := b.appendValue(binaryTypes[name]); err != nil {
			return nil, err
		}
		b.line = append(b.line, '\t')
	}
	b.line[len(b.line)-1] = '\n'
	return b.line, nil
}

func (b *binaryRows) appendValue(format toText) error {
	length, err := b.next(4)
	if err != nil {
		return err
	}
	if signed(length) < 0 {
		b.line = append(b.line, `\N`...)
		return nil
	}
	value, err := b.next(signed(length))
	if err == nil {
		b.line, err = format(b.line, value)
	}
	return err
}
