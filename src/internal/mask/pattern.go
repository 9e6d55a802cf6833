package mask

import (
	"errors"
	"regexp"
	"strings"
)

// pattern is names with dots between them, as in SQL. It fits the end of a path, so it may leave out the database, the
// schema and the table. Within a name, * stands for any text and ? for one character, unless they are in double quotes.
type pattern []namePattern

type namePattern struct {
	literal string
	// wildcard is nil for a name without one.
	wildcard *regexp.Regexp
}

// mostParts are a database, a schema, a table and a column.
const mostParts = 4

var patternToken = regexp.MustCompile(`(?s)"(?:[^"]|"")*"|[^".*?]+|.`)

func parsePattern(text string) (pattern, error) {
	var p pattern
	var literal, expr string
	wild := false
	for _, token := range append(patternToken.FindAllString(strings.ToValidUTF8(strings.TrimSpace(text), "?"), -1), ".") {
		switch {
		case token == `"`:
			return nil, errors.New("match has a double quote that is not closed")
		case token == "." && expr == "":
			return nil, errors.New("match lacks a name; write it as schema.table.column")
		case token == ".":
			name := namePattern{literal: literal}
			if wild {
				name.wildcard = regexp.MustCompile(`(?s)^` + expr + `$`)
			}
			p, literal, expr, wild = append(p, name), "", "", false
		case token == "*":
			literal, expr, wild = literal+token, expr+".*", true
		case token == "?":
			literal, expr, wild = literal+token, expr+".", true
		default:
			if token[0] == '"' {
				token = strings.ReplaceAll(token[1:len(token)-1], `""`, `"`)
			}
			literal, expr = literal+token, expr+regexp.QuoteMeta(token)
		}
	}
	if len(p) > mostParts {
		return nil, errors.New("match has too many dots; put a name that has one in double quotes")
	}
	return p, nil
}

func (p pattern) fits(path []string) bool {
	if len(p) > len(path) {
		return false
	}
	path = path[len(path)-len(p):]
	for i := len(p) - 1; i >= 0; i-- {
		if name := p[i]; name.wildcard == nil && name.literal != path[i] || name.wildcard != nil && !name.wildcard.MatchString(path[i]) {
			return false
		}
	}
	return true
}

// fitsTable also takes table.* for a table's name.
func (p pattern) fitsTable(path []string) bool {
	last := p[len(p)-1]
	return p.fits(path) || last.wildcard != nil && last.literal == "*" && p[:len(p)-1].fits(path)
}

var plainName = regexp.MustCompile(`^[^".*?\s]+$`)

// spell returns the pattern that fits just this path.
func spell(path ...string) string {
	var names []string
	for _, name := range path {
		if name = strings.ToValidUTF8(name, "?"); name == "" {
			continue
		} else if !plainName.MatchString(name) {
			name = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
		}
		names = append(names, name)
	}
	return strings.Join(names, ".")
}
