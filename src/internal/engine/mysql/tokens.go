package mysql

import (
	"slices"
	"strings"
)

// token is a word, a quoted name, a string or a sign, and where it stands in its statement.
type token struct {
	text       string
	start, end int
}

func (t token) is(word string) bool { return strings.EqualFold(t.text, word) }

// name returns the token without its quotes.
func (t token) name() string {
	if q := t.text[:1]; len(t.text) > 1 && strings.ContainsAny(q, "`\"'") {
		return strings.ReplaceAll(t.text[1:len(t.text)-1], q+q, q)
	}
	return t.text
}

// tokenize splits what SHOW CREATE prints. It skips comments, but not those that the server executes.
func tokenize(sql string) []token {
	var tokens []token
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
		case b == '#' || strings.HasPrefix(rest, "-- "):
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
		tokens = append(tokens, token{sql[i:end], i, end})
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

// find returns where the words first stand in a row, or -1.
func find(tokens []token, words ...string) int {
	for i := range tokens {
		if begins(tokens[i:], words...) {
			return i
		}
	}
	return -1
}

func begins(tokens []token, words ...string) bool {
	return len(tokens) >= len(words) && slices.EqualFunc(tokens[:len(words)], words, token.is)
}

// group splits the list in the parentheses that open at tokens[open], and returns where they close.
func group(tokens []token, open int) (items [][]token, closing int) {
	depth, start := 0, open+1
	for i := open; i >= 0 && i < len(tokens); i++ {
		switch text := tokens[i].text; {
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
func unqualify(sql, database string, applies func(tokens []token, i int) bool) string {
	var out strings.Builder
	tokens, done := tokenize(sql), 0
	for i := 1; i+2 < len(tokens); i++ {
		if tokens[i+1].is(".") && !tokens[i-1].is(".") && tokens[i].name() == database && applies(tokens, i) {
			out.WriteString(sql[done:tokens[i].start])
			done = tokens[i+2].start
		}
	}
	return out.String() + sql[done:]
}
