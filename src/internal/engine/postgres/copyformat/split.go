package copyformat

import (
	"io"

	"github.com/holdfast-db/holdfast/src/internal/engine"
)

// Split divides the data of one COPY into that of several, each of which takes about partBytes in a table.
// take must read a part to its end, or fail.
func Split(data io.Reader, inBinary bool, columns int, partBytes int64, take func(part io.Reader) error) error {
	rows := newRowReader(data, inBinary, columns)
	if err := rows.next(); err != nil {
		return err
	}
	for !rows.ended {
		var size int64
		err := take(&generated{pending: rows.header(), more: func(dst []byte) ([]byte, bool, error) {
			dst, size = append(dst, rows.row...), size+int64(len(rows.row))+engine.RowOverhead
			err := rows.next()
			last := rows.ended || size >= partBytes
			if last && inBinary {
				dst = append(dst, binaryTrailer...)
			}
			return dst, last, err
		}})
		if err != nil {
			return err
		}
	}
	return nil
}
