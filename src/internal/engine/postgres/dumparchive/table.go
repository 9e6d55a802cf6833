package dumparchive

import (
	"regexp"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// CreateTable is a CREATE TABLE statement in its parts. Every part is SQL.
type CreateTable struct {
	// Head is all before the list of columns.
	Head        string
	Columns     []Column
	Constraints []string
	// Hierarchy is INHERITS and PARTITION BY; Options is the WITH clause.
	Hierarchy, Options string
}

// Column is the definition of a column. Each clause but Type has its keywords.
type Column struct {
	Name, Type string
	// Default is DEFAULT or GENERATED.
	Default, NotNull, Collate string
}

// Generated says whether the server computes the column, so that a backup has no values for it.
func (c Column) Generated() bool { return strings.HasPrefix(c.Default, "GENERATED") }

func (c Column) String() string { return join(" ", c.Name, c.Type, c.Default, c.NotNull, c.Collate) }

func (t CreateTable) String() string {
	items := seq.Map(t.Columns, Column.String)
	return join("\n", t.Head+" (", join(",\n", append(items, t.Constraints...)...), ")", t.Hierarchy, t.Options) + ";"
}

func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

// ParseCreateTable takes a statement of pg_dump apart. It reports false for a table of a composite type,
// and for anything else that is not in the usual form.
func ParseCreateTable(sql string) (CreateTable, bool) {
	sql, ended := strings.CutSuffix(sql, ";")
	list := indexOutside(sql, "(")
	if !ended || list == len(sql) || indexOutside(sql[:list], "TABLE") == list || indexOutside(sql[:list], "OF") < list {
		return CreateTable{}, false
	}
	t := CreateTable{Head: strings.TrimSpace(sql[:list])}
	for rest := sql[list+1:]; ; {
		end := indexOutside(rest, ",", ")")
		if end == len(rest) {
			return CreateTable{}, false
		}
		t.addItem(strings.TrimSpace(rest[:end]))
		last := rest[end] == ')'
		if rest = rest[end+1:]; last {
			t.Hierarchy, t.Options = cutBefore(rest, "WITH")
			return t, true
		}
	}
}

// addItem relies on pg_dump's spelling: keywords are in capitals, and a name with capitals is quoted.
func (t *CreateTable) addItem(item string) {
	if item == "" {
		return
	}
	if indexOutside(item, "CONSTRAINT", "NOT") == 0 {
		t.Constraints = append(t.Constraints, item)
		return
	}
	var c Column
	item, c.Collate = cutBefore(item, "COLLATE")
	item, c.NotNull = cutBefore(item, "CONSTRAINT", "NOT")
	item, c.Default = cutBefore(item, "DEFAULT", "GENERATED")
	name, _ := nextToken(item, 0)
	for name.end < len(item) && item[name.end] == '"' {
		name, _ = nextToken(item, name.end) // the name has a quote in it
	}
	c.Name, c.Type = item[:name.end], strings.TrimSpace(item[name.end:])
	t.Columns = append(t.Columns, c)
}

func cutBefore(sql string, words ...string) (before, from string) {
	at := indexOutside(sql, words...)
	return strings.TrimSpace(sql[:at]), strings.TrimSpace(sql[at:])
}

// indexOutside returns where the first of those tokens stands outside quotes and brackets, or else len(sql).
func indexOutside(sql string, words ...string) int {
	depth := 0
	for t, _ := nextToken(sql, 0); t.start < t.end; t, _ = nextToken(sql, t.end) {
		word := sql[t.start:t.end]
		if depth == 0 && slices.Contains(words, word) {
			return t.start
		}
		depth += nesting(word)
	}
	return len(sql)
}

// Unquote returns the name that an identifier stands for.
func Unquote(identifier string) string {
	if len(identifier) < 2 || identifier[0] != '"' {
		return identifier
	}
	return strings.ReplaceAll(identifier[1:len(identifier)-1], `""`, `"`)
}

// ConstraintName returns the name in a constraint of a CreateTable, or the whole of one that has none.
func ConstraintName(constraint string) string {
	named, _ := cutBefore(constraint, "CHECK", "NOT")
	if name, ok := strings.CutPrefix(named, "CONSTRAINT "); ok {
		return Unquote(name)
	}
	return constraint
}

var qualifiedName = regexp.MustCompile(`^((?:"[^"]*")+|\w+)\.((?:"[^"]*")+|\w+)`)

// Relation returns the first name in a statement that has a schema, as SQL. In pg_dump's statements
// about an index, a constraint, a trigger and the like, that is the table.
func Relation(statement string) (schema, name string) {
	for t, _ := nextToken(statement, 0); t.start < t.end; t, _ = nextToken(statement, t.end) {
		if m := qualifiedName.FindStringSubmatch(statement[t.start:]); m != nil {
			return m[1], m[2]
		}
	}
	return "", ""
}
