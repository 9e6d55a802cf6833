package copyformat

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/mask"
)

// Fixed returns a Field that is always the same. encoded is as Null, Escaped or OnlyField give it.
func Fixed(encoded []byte) Field {
	return func(dst, _ []byte) ([]byte, error) { return append(dst, encoded...), nil }
}

// Null returns the field for NULL.
func Null(inBinary bool) []byte {
	if inBinary {
		return binaryNull
	}
	return []byte(textNull)
}

// Escaped returns a value as a field in text format.
func Escaped(value string) []byte {
	field, _ := escapeText(nil, []byte(value)) // it never fails
	return field
}

// OnlyField returns the field in the whole output of a COPY of one value.
func OnlyField(output []byte, inBinary bool) []byte {
	if inBinary {
		return output[len(binaryHeader)+countSize : len(output)-len(binaryTrailer)]
	}
	return bytes.TrimSuffix(output, []byte("\n"))
}

// unescapes are all that the server writes after a backslash.
var unescapes = [256]byte{'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v', '\\': '\\'}

// ReplacingText returns a Field in text format. It gives the same values as one from ReplacingBinary.
func ReplacingText(kind mask.Kind, replace mask.Replacer) Field {
	const bytesPrefix = `\\x`
	var plain, replaced []byte
	if kind == mask.Bytes {
		return func(dst, value []byte) (_ []byte, err error) {
			if plain, err = hex.AppendDecode(plain[:0], bytes.TrimPrefix(value, []byte(bytesPrefix))); err != nil {
				return dst, errMalformedValue
			}
			replaced = replace(replaced[:0], plain)
			return hex.AppendEncode(append(dst, bytesPrefix...), replaced), nil
		}
	}
	return func(dst, value []byte) ([]byte, error) {
		for plain = plain[:0]; ; {
			before, after, escaped := bytes.Cut(value, []byte(`\`))
			if plain = append(plain, before...); !escaped || len(after) == 0 {
				return replace(dst, plain), nil
			}
			plain, value = append(plain, unescapes[after[0]]), after[1:]
		}
	}
}

// ReplacingBinary returns a Field in binary format, for a column of that type.
func ReplacingBinary(typeName string, replace mask.Replacer) Field {
	var plain, replaced []byte
	format, parse := binaryTypes[typeName], fromText[typeName]
	return func(dst, value []byte) (_ []byte, err error) {
		start := len(dst)
		dst = append(dst, binaryNull...)
		if parse == nil {
			dst = replace(dst, value)
		} else if plain, err = format(plain[:0], value); err != nil {
			return dst, err
		} else if replaced = replace(replaced[:0], plain); bytes.Equal(replaced, plain) {
			dst = append(dst, value...)
		} else if dst, err = parse(dst, string(replaced)); err != nil {
			return dst, errMalformedValue
		}
		binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start-lengthSize))
		return dst, nil
	}
}

// fromText undoes binaryTypes for what a mask.Replacer gives. Text and bytes are their own binary form.
var fromText = map[string]func(dst []byte, text string) ([]byte, error){
	"int2": integerFrom(2), "int4": integerFrom(4), "int8": integerFrom(8),
	"numeric": numericFrom, "timestamp": timestampFrom, "timestamptz": timestampFrom,
	"uuid": func(dst []byte, text string) ([]byte, error) {
		return hex.AppendDecode(dst, []byte(strings.ReplaceAll(text, "-", "")))
	},
	"date": func(dst []byte, text string) ([]byte, error) {
		t, err := time.Parse(time.DateOnly, text)
		return binary.BigEndian.AppendUint32(dst, uint32((t.Unix()-postgresEpoch)/86400)), err
	},
}

func integerFrom(size int) func([]byte, string) ([]byte, error) {
	return func(dst []byte, text string) ([]byte, error) {
		n, err := strconv.ParseInt(text, 10, 8*size)
		return binary.BigEndian.AppendUint64(dst, uint64(n)<<(64-8*size))[:len(dst)+size], err
	}
}

func timestampFrom(dst []byte, text string) ([]byte, error) {
	t, err := time.Parse(time.DateTime, strings.TrimSuffix(text, "+00"))
	return binary.BigEndian.AppendUint64(dst, uint64(t.UnixMicro()-postgresEpoch*1e6)), err
}

// numericFrom writes what numericText reads. Like the server, it leaves out the zero digits at both ends.
func numericFrom(dst []byte, text string) ([]byte, error) {
	const perDigit, negative = 4, 0x4000
	var sign uint16
	if rest, found := strings.CutPrefix(text, "-"); found {
		text, sign = rest, negative
	}
	whole, fraction, _ := strings.Cut(text, ".")
	padding := func(part string) string { return "000"[:-len(part)&(perDigit-1)] }
	decimals, weight := padding(whole)+whole+fraction+padding(fraction), (len(whole)-1)/perDigit
	for ; strings.HasPrefix(decimals, "0000"); weight-- {
		decimals = decimals[perDigit:]
	}
	for strings.HasSuffix(decimals, "0000") {
		decimals = decimals[:len(decimals)-perDigit]
	}
	for _, word := range []int{len(decimals) / perDigit, weight, int(sign), len(fraction)} {
		dst = binary.BigEndian.AppendUint16(dst, uint16(word&math.MaxUint16))
	}
	for ; decimals != ""; decimals = decimals[perDigit:] {
		digit, err := strconv.ParseUint(decimals[:perDigit], 10, 16)
		if err != nil {
			return dst, err
		}
		dst = binary.BigEndian.AppendUint16(dst, uint16(digit))
	}
	return dst, nil
}
