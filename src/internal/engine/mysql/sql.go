package mysql

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/seq"
	"github.com/holdfast-db/holdfast/src/internal/sqlquote"
)

func quote(name string) string { return sqlquote.MySQLIdentifier(name) }

func qualify(database, name string) string { return quote(database) + "." + quote(name) }

func literal(text string) string { return string(appendString(nil, []byte(text))) }

// escapeLike makes a pattern that fits just this name, for LIKE or for the database of a GRANT.
var escapeLike = strings.NewReplacer(`\`, `\\`, "_", `\_`, "%", `\%`).Replace

func list[T any](items []T, format func(T) string) string {
	return strings.Join(seq.Map(items, format), ", ")
}

// escapes are the bytes that would end a string, or a line, or that the mysql client drops.
var escapes = [256]byte{0: '0', '\n': 'n', '\r': 'r', 0x1a: 'Z', '\\': '\\', '\'': '\''}

// appendString appends any bytes as a string literal on one line.
func appendString(to, text []byte) []byte {
	if len(text) > statementBytes {
		to = slices.Grow(to, escapedLength(text)+statementBytes) // growing by steps would hold it several times
	}
	to = append(to, '\'')
	start, i := 0, 0
	for i+8 <= len(text) && !mayNeedEscape(binary.LittleEndian.Uint64(text[i:])) {
		i += 8
	}
	for ; i < len(text); i++ {
		if escape := escapes[text[i]]; escape != 0 {
			to = append(append(to, text[start:i]...), '\\', escape)
			start = i + 1
		}
	}
	return append(append(to, text[start:]...), '\'')
}

// mayNeedEscape tests eight bytes at once for a control character, a quote or a backslash.
func mayNeedEscape(word uint64) bool {
	const ones = 0x0101010101010101
	below := func(word, limit uint64) uint64 { return (word - limit*ones) &^ word }
	return (below(word, ' ')|below(word^'\''*ones, 1)|below(word^'\\'*ones, 1))&(0x80*ones) != 0
}

func escapedLength(text []byte) int {
	length := len(text)
	for _, b := range text {
		if escapes[b] != 0 {
			length++
		}
	}
	return length
}
