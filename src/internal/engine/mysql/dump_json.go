package mysql

import "bytes"

const (
	// integerDigits always fit into 64 bits.
	integerDigits = 18
	// doubleDigits and their power of ten are both exact as doubles, so that even a parser that only
	// divides the two finds the nearest double, and that prints as the same digits.
	doubleDigits = 15
)

// mayChangeOnReparse says whether the server might print a number of a JSON text differently after parsing it.
func mayChangeOnReparse(document []byte) bool {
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
			for i < len(document) && (isDigit(document[i]) || document[i] == '.') {
				i++
			}
			if i < len(document) && document[i]|0x20 == 'e' || !isStable(document[start:i]) {
				return true
			}
		}
	}
	return false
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
