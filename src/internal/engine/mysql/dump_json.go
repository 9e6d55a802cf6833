package mysql

import (
	"bytes"
	"iter"
	"strconv"
	"strings"
)

const (
	// integerDigits always fit into 64 bits.
	integerDigits = 18
	// doubleDigits and their power of ten are both exact as doubles, so that even a parser that only
	// divides the two finds the nearest double, and that prints as the same digits.
	doubleDigits = 15
)

// numbersIn yields where each number of a JSON text begins and ends, without its sign.
func numbersIn(document []byte) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for i := 0; i < len(document); i++ {
			switch b := document[i]; {
			case b == '"':
				for i++; i < len(document) && document[i] != '"'; i++ {
					if document[i] == '\\' {
						i++
					}
				}
			case isDigit(b):
				start := i
				for i < len(document) && (isDigit(document[i]) || strings.IndexByte(".eE+-", document[i]) >= 0) {
					i++
				}
				if !yield(start, i) {
					return
				}
			}
		}
	}
}

// mayChangeOnReparse says whether the server might print a number of a JSON text differently after parsing it.
func mayChangeOnReparse(document []byte) bool {
	for start, end := range numbersIn(document) {
		if number := document[start:end]; bytes.ContainsAny(number, "eE") || !isStable(number) {
			return true
		}
	}
	return false
}

// appendRounded appends a JSON text with all numbers but the integers rounded to single precision, which no reparsing changes.
func appendRounded(to, document []byte) []byte {
	done := 0
	for start, end := range numbersIn(document) {
		if number := document[start:end]; bytes.ContainsAny(number, ".eE") || len(number) > integerDigits {
			value, _ := strconv.ParseFloat(string(number), 64) // one that is out of range comes as infinite
			to, done = strconv.AppendFloat(append(to, document[done:start]...), float64(float32(value)), 'e', -1, 32), end
		}
	}
	return append(to, document[done:]...)
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// isStable takes a number without sign and exponent. A decimal loses its trailing zeros, and a small
// one may gain an exponent.
func isStable(number []byte) bool {
	whole, fraction, found := bytes.Cut(number, []byte("."))
	if !found {
		return len(whole) <= integerDigits
	}
	padded := len(fraction) > 1 && fraction[len(fraction)-1] == '0'
	return len(whole)+len(fraction) <= doubleDigits && !padded && !bytes.HasPrefix(number, []byte("0.000"))
}
