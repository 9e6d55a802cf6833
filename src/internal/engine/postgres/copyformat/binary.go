package copyformat

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"
)

// toText appends, in COPY's text format, the value that has the given binary form.
type toText func(dst, value []byte) ([]byte, error)

// binaryTypes are the types that are read in binary, which spares the server most of its work. Their
// binary forms hold no OID and have not changed between versions. The names are in the stored format.
var binaryTypes = map[string]toText{
	"text": escapeText, "varchar": escapeText, "bpchar": escapeText, "json": escapeText, "enum": escapeText,
	"jsonb":   jsonbText,
	"numeric": numericText,
	"bytea":   func(dst, v []byte) ([]byte, error) { return hex.AppendEncode(append(dst, `\\x`...), v), nil },
	"bool":    sized(1, func(dst, v []byte) []byte { return strconv.AppendBool(dst, v[0] != 0) }),
	"int2":    sized(2, intText), "int4": sized(4, intText), "int8": sized(8, intText),
	"float4": sized(4, func(dst, v []byte) []byte {
		return floatText(dst, float64(math.Float32frombits(binary.BigEndian.Uint32(v))), 32)
	}),
	"float8": sized(8, func(dst, v []byte) []byte {
		return floatText(dst, math.Float64frombits(binary.BigEndian.Uint64(v)), 64)
	}),
	"uuid": sized(16, func(dst, v []byte) []byte {
		return fmt.Appendf(dst, "%x-%x-%x-%x-%x", v[:4], v[4:6], v[6:8], v[8:10], v[10:])
	}),
	"date":        sized(4, dateText),
	"timestamp":   sized(8, func(dst, v []byte) []byte { return timestampText(dst, v, "") }),
	"timestamptz": sized(8, func(dst, v []byte) []byte { return timestampText(dst, v, "+00") }),
}

// HasBinaryForm says whether a column of that built-in type, or "enum", may be read in binary.
func HasBinaryForm(typeName string) bool { return binaryTypes[typeName] != nil }

var errMalformedValue = errors.New("malformed binary value")

func sized(size int, format func(dst, value []byte) []byte) toText {
	return func(dst, value []byte) ([]byte, error) {
		if len(value) != size {
			return dst, errMalformedValue
		}
		return format(dst, value), nil
	}
}

// signed reads a big-endian integer of up to eight bytes.
func signed(value []byte) int64 {
	var n int64
	for _, b := range value {
		n = n<<8 | int64(b)
	}
	spare := 64 - 8*len(value)
	return n << spare >> spare
}

func intText(dst, value []byte) []byte { return strconv.AppendInt(dst, signed(value), 10) }

func floatText(dst []byte, f float64, bits int) []byte {
	switch {
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	}
	return strconv.AppendFloat(dst, f, 'g', -1, bits)
}

// escapes are the bytes that would end a value or a row, with the letter that stands for each after a backslash.
var escapes = [256]byte{'\\': '\\', '\n': 'n', '\r': 'r', '\t': 't'}

func escapeText(dst, value []byte) ([]byte, error) {
	for _, b := range value {
		if escapes[b] != 0 {
			dst, b = append(dst, '\\'), escapes[b]
		}
		dst = append(dst, b)
	}
	return dst, nil
}

func jsonbText(dst, value []byte) ([]byte, error) {
	if len(value) == 0 || value[0] != 1 {
		return dst, errMalformedValue
	}
	return escapeText(dst, value[1:])
}

// postgresEpoch is 2000-01-01 in Unix time.
const postgresEpoch = 946684800

func dateText(dst, value []byte) []byte {
	switch days := signed(value); days {
	case math.MaxInt32:
		return append(dst, "infinity"...)
	case math.MinInt32:
		return append(dst, "-infinity"...)
	default:
		return momentText(dst, time.Unix(postgresEpoch+days*86400, 0), "-01-02", "")
	}
}

func timestampText(dst, value []byte, zone string) []byte {
	switch micros := signed(value); micros {
	case math.MaxInt64:
		return append(dst, "infinity"...)
	case math.MinInt64:
		return append(dst, "-infinity"...)
	default:
		return momentText(dst, time.Unix(postgresEpoch+micros/1e6, micros%1e6*1e3), "-01-02 15:04:05.999999", zone)
	}
}

// momentText writes the year itself, as PostgreSQL has no year zero.
func momentText(dst []byte, t time.Time, layout, zone string) []byte {
	t = t.UTC()
	year, era := t.Year(), ""
	if year < 1 {
		year, era = 1-year, " BC"
	}
	return append(t.AppendFormat(fmt.Appendf(dst, "%04d", year), layout), zone+era...)
}

// numericText reads four 16-bit words (the number of digits, the weight of the first, the sign and the
// number of decimal places) and then the digits, in base 10,000.
func numericText(dst, value []byte) ([]byte, error) {
	word := func(i int) int { return int(binary.BigEndian.Uint16(value[2*i:])) }
	if len(value) < 8 || len(value) != 8+2*word(0) {
		return dst, errMalformedValue
	}
	weight, places := int(signed(value[2:4])), word(3)
	switch word(2) {
	case 0xC000:
		return append(dst, "NaN"...), nil
	case 0xD000:
		return append(dst, "Infinity"...), nil
	case 0xF000:
		return append(dst, "-Infinity"...), nil
	case 0x4000:
		dst = append(dst, '-')
	}
	digit := func(power int) int {
		if i := weight - power; i >= 0 && i < word(0) {
			return word(4 + i)
		}
		return 0
	}
	dst = strconv.AppendInt(dst, int64(digit(max(weight, 0))), 10)
	for power := weight - 1; power >= 0; power-- {
		dst = fmt.Appendf(dst, "%04d", digit(power))
	}
	if places == 0 {
		return dst, nil
	}
	dst = append(dst, '.')
	end := len(dst) + places
	for power := -1; len(dst) < end; power-- {
		dst = fmt.Appendf(dst, "%04d", digit(power))
	}
	return dst[:end], nil
}
