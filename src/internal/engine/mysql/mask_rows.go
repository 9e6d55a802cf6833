package mysql

import (
	"bytes"
	"slices"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/mask"
)

// field appends what takes the place of a value that is not NULL. Both are as rowWriter writes them.
type field func(dst, value []byte) []byte

// rowMasker masks the rows of one chunk. It is not safe for concurrent use.
type rowMasker struct {
	// fields has one for each column, which is nil if the column stays as it is.
	fields []field
	// uncompared marks the columns that written leaves out.
	uncompared    []bool
	read, written engine.RowSum
	out, compared []byte
}

var errMalformedRow = fault.Errorf(fault.Damaged, "a chunk has a row that does not fit its table")

// apply returns the masked form of a VALUES list, which lasts until the next call.
func (m *rowMasker) apply(rows []byte) ([]byte, error) {
	m.out = m.out[:0]
	for row := range tuples(rows) {
		m.read.AddRow(row)
		if len(m.out) > 0 {
			m.out = append(m.out, ',')
		}
		if err := m.appendRow(row); err != nil {
			return nil, err
		}
	}
	return m.out, nil
}

func (m *rowMasker) appendRow(row []byte) error {
	rest := row[1:]
	m.out, m.compared = append(m.out, '('), append(m.compared[:0], '(')
	for i, replace := range m.fields {
		length := valueLength(rest)
		if length >= len(rest) || (rest[length] == ')') != (i == len(m.fields)-1) {
			return errMalformedRow
		}
		start := len(m.out)
		if value := rest[:length]; replace == nil || string(value) == "NULL" {
			m.out = append(m.out, value...)
		} else {
			m.out = replace(m.out, value)
		}
		m.out, rest = append(m.out, rest[length]), rest[length+1:]
		if !m.uncompared[i] {
			m.compared = append(m.compared, m.out[start:]...)
		}
	}
	m.compared[len(m.compared)-1] = ')'
	m.written.AddRow(m.compared)
	return nil
}

// valueLength measures a value up to the comma or the parenthesis that follows it.
func valueLength(row []byte) int {
	i := bytes.IndexAny(row, "',)")
	switch {
	case i < 0:
		return len(row)
	case row[i] == '\'':
		return i + len("''") + textLength(row[i+1:], len(row))
	}
	return i
}

// charsets are those whose text is decoded, so that it gives the same results as in UTF-8. In the others, such as sjis,
// only ASCII does.
var charsets = map[string]encoding.Encoding{
	"latin1": charmap.Windows1252, "latin2": charmap.ISO8859_2, "cp1250": charmap.Windows1250, "cp1251": charmap.Windows1251,
	"ucs2": unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), "utf16": unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	"utf16le": unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), "utf32": utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM),
}

// replacing returns the field for a function other than null and constant.
func replacing(t *mask.Treatment, charset string) field {
	replace := t.NewReplacer()
	if t.Kind == mask.Number {
		return field(replace)
	}
	if coding := charsets[charset]; coding != nil && t.Kind == mask.Text {
		replace = transcoding(replace, coding.NewDecoder(), coding.NewEncoder())
	}
	var plain, replaced []byte
	return func(dst, value []byte) []byte {
		introducer, quoted, _ := bytes.Cut(value, []byte("'"))
		plain = appendUnescaped(plain[:0], bytes.TrimSuffix(quoted, []byte("'")))
		replaced = replace(replaced[:0], plain)
		return appendString(append(dst, introducer...), replaced)
	}
}

func transcoding(replace mask.Replacer, decoder *encoding.Decoder, encoder *encoding.Encoder) mask.Replacer {
	return func(dst, value []byte) []byte {
		decoded, _ := decoder.Bytes(value)                 // these put a mark in place of what is not valid
		encoded, _ := encoder.Bytes(replace(nil, decoded)) // and all have ASCII
		return append(dst, encoded...)
	}
}

// appendUnescaped undoes appendString, for the text between the quotes.
func appendUnescaped(dst, text []byte) []byte {
	for {
		before, after, escaped := bytes.Cut(text, []byte(`\`))
		if dst = append(dst, before...); !escaped || len(after) == 0 {
			return dst
		}
		dst, text = append(dst, byte(slices.Index(escapes[:], after[0]))), after[1:]
	}
}
