package dumparchive

import "strings"

// ForeignKey is the columns on both sides of one, unquoted.
type ForeignKey struct {
	Columns, ParentColumns []string
	// ParentSchema and Parent are as SQL.
	ParentSchema, Parent string
}

// ParseForeignKey reads the ALTER TABLE that adds one.
func ParseForeignKey(sql string) ForeignKey {
	own, reference := cutBefore(sql, "REFERENCES")
	k := ForeignKey{Columns: ColumnList(own), ParentColumns: ColumnList(reference)}
	k.ParentSchema, k.Parent = Relation(reference)
	return k
}

// ColumnList returns the names in a statement's first brackets, unquoted.
func ColumnList(sql string) (names []string) {
	for at := indexOutside(sql, "("); at < len(sql) && sql[at] != ')'; at = indexOutside(sql, ",", ")") {
		sql = sql[at+1:]
		names = append(names, Unquote(strings.TrimPrefix(strings.TrimSpace(sql[:indexOutside(sql, ",", ")")]), "PERIOD ")))
	}
	return names
}

// DomainBase returns the type that a CREATE DOMAIN builds on, and whether it forbids NULL.
func DomainBase(sql string) (base string, notNull bool) {
	_, definition := cutBefore(strings.TrimSuffix(sql, ";"), "AS")
	base, rest := cutBefore(strings.TrimPrefix(definition, "AS"), "COLLATE", "CONSTRAINT", "NOT", "DEFAULT")
	return base, indexOutside(rest, "NOT") < len(rest)
}
