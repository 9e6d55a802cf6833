package dumparchive

import (
	"regexp"
	"strings"
)

// token is a word, a quoted text, a comment or one other character, at its place in a statement.
type token struct{ start, end int }

var dollarQuote = regexp.MustCompile(`^\$[A-Za-z_]*\$`)

// nextToken returns the first token at or after from. If the text ends inside quotes, closer is what
// would end them. pg_dump doubles a quote and never escapes it, so a doubled one reads as two texts
// in a row, which comes to the same. It also quotes every name that has a dollar sign in it.
func nextToken(sql string, from int) (t token, closer string) {
	for from < len(sql) && sql[from] <= ' ' {
		from++
	}
	rest, opener := sql[from:], ""
	switch {
	case rest == "":
		return token{from, from}, ""
	case isWordByte(rest[0]):
		end := from
		for end < len(sql) && isWordByte(sql[end]) {
			end++
		}
		return token{from, end}, ""
	case rest[0] == '\'' || rest[0] == '"':
		opener, closer = rest[:1], rest[:1]
	case strings.HasPrefix(rest, "--"):
		opener, closer = "--", "\n"
	case rest[0] == '$':
		opener = dollarQuote.FindString(rest)
		closer = opener
	}
	if opener == "" {
		return token{from, from + 1}, ""
	}
	length := strings.Index(rest[len(opener):], closer)
	if length < 0 {
		return token{from, len(sql)}, closer
	}
	return token{from, from + len(opener) + length + len(closer)}, ""
}

func isWordByte(b byte) bool {
	return b == '_' || b >= 0x80 || '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
}

// nesting says how a token changes the depth of brackets.
func nesting(word string) int {
	switch word {
	case "(", "[":
		return 1
	case ")", "]":
		return -1
	}
	return 0
}

// statementScanner finds the end of a statement that arrives line by line. A semicolon does not end it
// inside quotes, inside the brackets of a rule, or inside a function's BEGIN ATOMIC.
type statementScanner struct {
	sql strings.Builder
	// scanned is where the first token begins that has not been seen whole; closer would end it.
	scanned      int
	closer       string
	last         string
	depth, block int
}

// add takes a line, and reports whether the statement is whole.
func (s *statementScanner) add(line string) bool {
	s.sql.WriteString(line)
	if s.closer != "" && !strings.Contains(line, s.closer) {
		return false
	}
	sql := s.sql.String()
	for {
		var t token
		if t, s.closer = nextToken(sql, s.scanned); s.closer != "" {
			return false
		} else if t.start == t.end {
			return s.last == ";" && s.depth <= 0 && s.block == 0
		}
		word := sql[t.start:t.end]
		switch {
		case word == "ATOMIC" && s.last == "BEGIN", word == "CASE" && s.block > 0:
			s.block++
		case word == "END" && s.block > 0:
			s.block--
		}
		s.scanned, s.last, s.depth = t.end, word, s.depth+nesting(word)
	}
}
