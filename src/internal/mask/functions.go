package mask

import (
	"bytes"
	"encoding/base32"
	"encoding/binary"
	"encoding/hex"
	"math"
	"regexp"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"
)

// Replacer appends what takes the place of a value that is not NULL. It is not safe for concurrent use.
type Replacer func(dst, value []byte) []byte

// replacer is a function for one Kind. width is at least 1.
type replacer func(s *scrambler, dst, value []byte, width int) []byte

// replacers has the functions that need a key.
var replacers = map[Function]map[Kind]replacer{
	Hash:  {Text: hashText, Bytes: hashBytes, UUID: hashUUID, Number: hashNumber},
	Email: {Text: email},
	Name:  {Text: name},
	Phone: {Text: phone, Number: hashNumber},
	Date:  {Moment: shiftDate},
}

func (t *Treatment) replacer() replacer { return replacers[t.With][t.Kind] }

// NewReplacer is for any function but Null and Constant, whose results only the engine can write.
func (t *Treatment) NewReplacer() Replacer {
	s, replace, padding := t.key.scrambler(), t.replacer(), byte(0)
	if t.Kind == Text {
		padding = ' '
	}
	return func(dst, value []byte) []byte {
		if t.Kind == Text && t.Padded {
			value = bytes.TrimRight(value, " ")
		}
		if t.Kind == Text && t.foldCase && utf8.Valid(value) {
			value = bytes.ToLower(value)
		}
		start := len(dst)
		if len(value) > 0 {
			dst = replace(s, dst, value, t.width)
		}
		for t.Padded && len(dst)-start < t.Width {
			dst = append(dst, padding)
		}
		return dst
	}
}

const (
	// hashLength holds 80 bits.
	hashLength = 16
	// longestCode and longestDigits have under 2^64 values.
	longestCode, longestDigits = 12, 18
	uuidLength                 = 36
	// Both domains are reserved, so no mail reaches anyone.
	domain, shortDomain = "@example.com", "@x.test"
)

var (
	// letters are of one case, so that results differ under any collation.
	letters     = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)
	uuidPattern = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
)

func (s *scrambler) appendHash(dst, value []byte, length int) []byte {
	return letters.AppendEncode(dst, s.sum(value)[:hashLength*5/8])[:len(dst)+min(length, hashLength)]
}

// hashText keeps the form of a UUID, of digits and of a short code. The last two then never collide, however narrow the column.
func hashText(s *scrambler, dst, value []byte, width int) []byte {
	start := len(dst)
	switch {
	case len(value) > width:
	case len(value) == uuidLength && uuidPattern.Match(value):
		return hashUUID(s, dst, value, width)
	case len(value) <= longestDigits && digits.spells(value):
		dst = append(dst, value...)
		s.permuteText(dst[start:], digits)
		return dst
	case len(value) <= longestCode && (lowerCodes.spells(value) || upperCodes.spells(value)):
		codes := upperCodes
		if lowerCodes.spells(value) {
			codes = lowerCodes
		}
		dst = append(dst, value...)
		// Digits alone are the results of other values.
		for again := true; again; again = digits.spells(dst[start:]) {
			s.permuteText(dst[start:], codes)
		}
		return dst
	}
	return s.appendHash(dst, value, width)
}

func hashBytes(s *scrambler, dst, value []byte, width int) []byte {
	return append(dst, s.sum(value)[:min(width, hashLength)]...)
}

// hashUUID gives one of version 4.
func hashUUID(s *scrambler, dst, value []byte, _ int) []byte {
	sum := s.sum(value)
	sum[6], sum[8] = sum[6]&0x0f|0x40, sum[8]&0x3f|0x80
	for _, group := range [][]byte{sum[:4], sum[4:6], sum[6:8], sum[8:10]} {
		dst = append(hex.AppendEncode(dst, group), '-')
	}
	return hex.AppendEncode(dst, sum[10:16])
}

func email(s *scrambler, dst, value []byte, width int) []byte {
	suffix := domain
	if width < hashLength+len(domain) {
		suffix = shortDomain
	}
	return append(s.appendHash(dst, value, width-len(suffix)), suffix...)
}

// name gives two words that can be spoken. Their nine syllables hold 56 bits.
func name(s *scrambler, dst, value []byte, width int) []byte {
	const consonants, vowels, syllables, inFirstWord = "bdfghjklmnprstvz", "aeiou", 9, 4
	start, sum := len(dst), s.sum(value)
	for i := range syllables {
		n := int(binary.BigEndian.Uint16(sum[2*i:]))
		consonant := consonants[n%len(consonants)]
		if i == inFirstWord {
			dst = append(dst, ' ')
		}
		if i == 0 || i == inFirstWord {
			consonant -= 'a' - 'A'
		}
		dst = append(dst, consonant, vowels[n/len(consonants)%len(vowels)])
	}
	return dst[:start+len(bytes.TrimRight(dst[start:start+min(width, len(dst)-start)], " "))]
}

// phone keeps the layout, and replaces the digits. A value with anything else in it, such as a name, gets digits alone.
func phone(s *scrambler, dst, value []byte, width int) []byte {
	const usualLength = 15
	if len(value) > width || !phoneSigns.spells(value) {
		for _, b := range s.sum(value)[:min(width, usualLength)] {
			dst = append(dst, '0'+b%10)
		}
		return dst
	}
	number := slices.DeleteFunc(slices.Clone(value), func(b byte) bool { return digits.ranks[b] == 0 })
	s.permuteDigits(number)
	for _, b := range value {
		if digits.ranks[b] != 0 {
			b, number = number[0], number[1:]
		}
		dst = append(dst, b)
	}
	return dst
}

func (s *scrambler) permuteDigits(number []byte) {
	for block := range slices.Chunk(number, longestDigits) {
		s.permuteText(block, digits)
	}
}

// Magnitudes are cut where a number gets another digit, or outgrows an integer type. A result stays between the cuts
// around its input, and so fits every column that the input fits.
var positiveCuts, negativeCuts = cuts(0, 7, 8, 15, 16, 23, 24, 31, 32, 63), cuts(1, 7, 15, 23, 31, 63)

func cuts(offset uint64, typeBits ...int) []uint64 {
	all := []uint64{1, 1e19, math.MaxUint64}
	for n := uint64(10); n < 1e19; n *= 10 {
		all = append(all, n)
	}
	for _, width := range typeBits {
		all = append(all, 1<<width+offset)
	}
	return slices.Sorted(slices.Values(all))
}

// hashNumber keeps the sign and the number of digits. Zero, NaN and infinity stay as they are.
func hashNumber(s *scrambler, dst, value []byte, _ int) []byte {
	bounds := positiveCuts
	if value[0] == '-' {
		dst, value, bounds = append(dst, '-'), value[1:], negativeCuts
	}
	whole, fraction, hasPoint := bytes.Cut(value, []byte("."))
	switch n, err := strconv.ParseUint(string(whole), 10, 64); {
	case !digits.spells(whole) || !digits.spells(fraction) || len(whole) == 0:
		return append(dst, value...)
	case err != nil:
		// The first digit stays, and the result stays beyond every integer type.
		start := len(dst)
		for dst = append(dst, whole...); ; {
			s.permuteDigits(dst[start+1:])
			if _, err := strconv.ParseUint(string(dst[start:]), 10, 64); err != nil {
				break
			}
		}
	case n == 0 || n == math.MaxUint64:
		dst = append(dst, whole...)
	default:
		above, _ := slices.BinarySearch(bounds, n+1)
		dst = strconv.AppendUint(dst, bounds[above-1]+s.permute(n-bounds[above-1], bounds[above]-bounds[above-1]), 10)
	}
	if !hasPoint {
		return dst
	}
	dst = append(append(dst, '.'), fraction...)
	isZero := func(number []byte) bool { return len(bytes.TrimLeft(number, "0")) == 0 }
	for masked, again := dst[len(dst)-len(fraction):], !isZero(fraction); again; again = isZero(masked) {
		s.permuteDigits(masked)
	}
	return dst
}

// shiftDate moves all dates back by the same number of days, so their order and the time between them hold. Those that
// stand for no date stay: infinity, and any before the year 100 or after 9999.
func shiftDate(s *scrambler, dst, value []byte, _ int) []byte {
	const firstYear = 100
	if len(value) < len(time.DateOnly) || value[4] != '-' || bytes.HasSuffix(value, []byte(" BC")) {
		return append(dst, value...)
	}
	year, _ := strconv.Atoi(string(value[:4]))
	month, _ := strconv.Atoi(string(value[5:7]))
	day, _ := strconv.Atoi(string(value[8:10]))
	if year < firstYear {
		return append(dst, value...)
	}
	dst = time.Date(year, time.Month(month), day-s.days, 0, 0, 0, 0, time.UTC).AppendFormat(dst, time.DateOnly)
	return append(dst, value[len(time.DateOnly):]...)
}
