// Package ddl parses and rewrites the statements that SHOW CREATE prints on MySQL and MariaDB, and reads the changes to
// the schema in a binary log. It talks to no server. It knows only as much of the grammar as a restore or a replay needs,
// and passes the rest through as text.
package ddl

import (
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/sqlquote"
)

// Token is a word, a quoted name, a string or a sign, and where it stands in its statement.
type Token struct {
	Text       string
	Start, End int
}

// Is compares without regard to case.
func (t Token) Is(word string) bool { return strings.EqualFold(t.Text, word) }

// Name returns the token without its quotes.
func (t Token) Name() string {
	if q := t.Text[:1]; len(t.Text) > 1 && strings.ContainsAny(q, "`\"'") {
		return strings.ReplaceAll(t.Text[1:len(t.Text)-1], q+q, q)
	}
	return t.Text
}

// Tokenize splits a statement. It skips comments, but not those that the server executes.
func Tokenize(sql string) []Token {
	var tokens []Token
	for i := 0; i < len(sql); {
		end, rest := i+1, sql[i:]
		switch b := sql[i]; {
		case b <= ' ':
			i++
			continue
		case strings.HasPrefix(rest, "/*") && !strings.HasPrefix(rest, "/*!") && !strings.HasPrefix(rest, "/*M!"):
			_, after, _ := strings.Cut(rest[2:], "*/")
			i = len(sql) - len(after)
			continue
		case b == '#' || strings.HasPrefix(rest, "--") && (len(rest) == 2 || rest[2] <= ' '):
			_, after, _ := strings.Cut(rest, "\n")
			i = len(sql) - len(after)
			continue
		case b == '`' || b == '\'' || b == '"':
			end = i + quotedLength(rest)
		case isWordByte(b):
			for end < len(sql) && isWordByte(sql[end]) {
				end++
			}
		}
		tokens = append(tokens, Token{sql[i:end], i, end})
		i = end
	}
	return tokens
}

func isWordByte(b byte) bool {
	return b >= 0x80 || b == '_' || b == '$' || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}

func quotedLength(text string) int {
	q := text[0]
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '\\' && q != '`', text[i] == q && i+1 < len(text) && text[i+1] == q:
			i++
		case text[i] == q:
			return i + 1
		}
	}
	return len(text)
}

// Find returns where the words first stand in a row, or -1.
func Find(tokens []Token, words ...string) int {
	for i := range tokens {
		if HasPrefix(tokens[i:], words...) {
			return i
		}
	}
	return -1
}

// HasPrefix says whether the tokens begin with the words, in any case.
func HasPrefix(tokens []Token, words ...string) bool {
	return len(tokens) >= len(words) && slices.EqualFunc(tokens[:len(words)], words, Token.Is)
}

// SplitList splits the list in the parentheses that open at tokens[open], and returns where they close.
func SplitList(tokens []Token, open int) (items [][]Token, closing int) {
	depth, start := 0, open+1
	for i := open; i >= 0 && i < len(tokens); i++ {
		switch text := tokens[i].Text; {
		case text == "(":
			depth++
		case depth == 1 && (text == "," || text == ")"):
			if i == open+1 && text == ")" {
				return nil, i
			} else if start == i {
				return nil, -1
			}
			items, start = append(items, tokens[start:i]), i+1
			if text == ")" {
				return items, i
			}
		case text == ")":
			depth--
		}
	}
	return nil, -1
}

// unqualify removes "database." wherever applies says that the token before the dot is a database's name.
func unqualify(sql, database string, applies func(tokens []Token, i int) bool) string {
	var out strings.Builder
	tokens, done := Tokenize(sql), 0
	for i := 1; i+2 < len(tokens); i++ {
		if tokens[i+1].Is(".") && !tokens[i-1].Is(".") && tokens[i].Name() == database && applies(tokens, i) {
			out.WriteString(sql[done:tokens[i].Start])
			done = tokens[i+2].Start
		}
	}
	return out.String() + sql[done:]
}

func quote(name string) string { return sqlquote.MySQLIdentifier(name) }
