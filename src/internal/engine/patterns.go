package engine

import (
	"regexp"
	"strings"
)

// MatchTable returns a test for tables that fit any of the patterns. In a pattern, * stands for any
// text and ? for one character. One with a dot is matched against schema.table, any other against
// the table's name in every schema.
func MatchTable(patterns []string) func(schema, table string) bool {
	var qualified, bare []string
	for _, p := range patterns {
		expr := patternExpr(p)
		if strings.Contains(p, ".") {
			qualified = append(qualified, expr)
		} else {
			bare = append(bare, expr)
		}
	}
	anyOf := func(exprs []string) *regexp.Regexp {
		return regexp.MustCompile(`(?s)^(` + strings.Join(exprs, "|") + `)$`)
	}
	byBoth, byName := anyOf(qualified), anyOf(bare)
	return func(schema, table string) bool {
		return byBoth.MatchString(schema+"."+table) || byName.MatchString(table)
	}
}

func patternExpr(pattern string) string {
	return strings.NewReplacer(`\*`, `.*`, `\?`, `.`).Replace(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "?")))
}
