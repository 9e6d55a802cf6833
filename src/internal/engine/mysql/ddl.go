package mysql

import (
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// layout is a CREATE TABLE statement, taken apart so that indexes and foreign keys can follow the rows.
type layout struct {
	parts []part
	// options is all from the closing parenthesis on.
	options string
	// key is the columns of the primary key, up to the first of which it has only a prefix.
	key    []string
	innoDB bool
}

// part is a column, an index or a constraint.
type part struct {
	sql  string
	role role
}

type role int

const (
	// inline parts are made with the table.
	inline role = iota
	// plainIndex parts can be built together, and each loneIndex only by itself.
	plainIndex
	loneIndex
	// postponed parts follow the rows one by one, even in a small table.
	postponed
	reference
)

func parseTable(sql string) (layout, error) {
	tokens := tokenize(sql)
	items, closing := group(tokens, find(tokens, "("))
	if len(items) == 0 {
		return layout{}, fault.Errorf(fault.Unsupported, "cannot make sense of the definition %.80q", sql)
	}
	l := layout{options: sql[tokens[closing].start:]}
	var collation, counter string
	if i := find(tokens[closing:], "COLLATE", "="); i >= 0 && closing+i+2 < len(tokens) {
		collation = tokens[closing+i+2].text
	}
	var keyed bool
	for _, item := range items {
		if begins(item, "PRIMARY", "KEY", "(") {
			keyed, l.key = true, wholeColumns(item)
		} else if item[0].text[0] == '`' && find(item, "AUTO_INCREMENT") >= 0 {
			counter = item[0].text
		}
	}
	// Other engines, and versioned tables, are rebuilt for an index.
	l.innoDB = find(tokens[closing:], "ENGINE", "=", "InnoDB") >= 0
	deferrable := l.innoDB && find(tokens[closing:], "SYSTEM", "VERSIONING") < 0
	for _, item := range items {
		p := part{sql: inheritCollation(sql, item, collation), role: roleOf(item, keyed)}
		// A counter cannot be without its index, and those that come before it must stay before it.
		if p.role != reference && (!deferrable || counter != "") {
			p.role = inline
		}
		if at := find(item, "KEY"); at >= 0 && find(item[at:], "(", counter) >= 0 {
			counter = ""
		}
		l.parts = append(l.parts, p)
	}
	return l, nil
}

func wholeColumns(index []token) (names []string) {
	items, _ := group(index, find(index, "("))
	for _, item := range items {
		if find(item, "(") >= 0 {
			break
		}
		names = append(names, item[0].name())
	}
	return names
}

// indexFor names the plain index that has just the key's columns, if there is one.
func (l layout) indexFor(k foreignKey) string {
	for _, p := range l.parts {
		if tokens := tokenize(p.sql); begins(tokens, "KEY") && slices.Equal(wholeColumns(tokens), k.columns) {
			return tokens[1].name()
		}
	}
	return ""
}

func roleOf(item []token, keyed bool) role {
	switch {
	case begins(item, "CONSTRAINT") && find(item, "FOREIGN", "KEY") == 2:
		return reference
	case begins(item, "KEY"), begins(item, "UNIQUE") && keyed: // without a primary key, a unique one may order the rows
		return plainIndex
	case begins(item, "FULLTEXT"), begins(item, "SPATIAL"):
		return loneIndex
	}
	return inline
}

// inheritCollation returns an item's text, without a COLLATE that a column only has from its table.
// The server prints that, but read back, it counts as the column's own, and is printed differently.
func inheritCollation(sql string, item []token, collation string) string {
	start, end := item[0].start, item[len(item)-1].end
	i := 2
	if _, closing := group(item, i); len(item) > i && item[i].is("(") {
		i = closing + 1
	}
	if item[0].text[0] == '`' && i > 0 && i < len(item) && begins(item[i:], "COLLATE", collation) {
		return sql[start:item[i-1].end] + sql[item[i+1].end:end]
	}
	return sql[start:end]
}

// create makes the table under a name. It never has the foreign keys, and has the indexes if asked to.
func (l layout) create(name string, indexed bool) string {
	var parts []string
	for _, p := range l.parts {
		if p.role == inline || indexed && (p.role == plainIndex || p.role == loneIndex) {
			parts = append(parts, p.sql)
		}
	}
	return "CREATE TABLE " + name + " (\n  " + strings.Join(parts, ",\n  ") + "\n" + l.options
}

// laterParts returns the indexes and checks that create left out, in their order, in batches that one statement adds.
func (l layout) laterParts(indexed bool) (batches [][]part) {
	previous := inline
	for _, p := range l.parts {
		switch {
		case p.role == inline || p.role == reference || indexed && p.role != postponed:
		case p.role == plainIndex && previous == plainIndex:
			batches[len(batches)-1] = append(batches[len(batches)-1], p)
		default:
			batches = append(batches, []part{p})
		}
		previous = p.role
	}
	return batches
}

func addTo(table string, parts []part) string {
	return "ALTER TABLE " + table + " " + list(parts, func(p part) string { return "ADD " + p.sql })
}

// identify returns the kind and the name of an index or a constraint.
func (p part) identify() (kind, name string) {
	tokens := tokenize(p.sql)
	if begins(tokens, "CONSTRAINT") {
		return "constraint", tokens[1].name()
	}
	return "index", tokens[min(find(tokens, "KEY")+1, len(tokens)-1)].name()
}

// foreignKey is a constraint, cut around the name of its parent.
type foreignKey struct {
	name, head, tail string
	// database is empty for the child's own.
	database, parent       string
	columns, parentColumns []string
}

func (l layout) foreignKeys() []foreignKey {
	var keys []foreignKey
	for _, p := range l.parts {
		tokens := tokenize(p.sql)
		at := find(tokens, "REFERENCES")
		if p.role != reference || at < 0 || at+4 >= len(tokens) {
			continue
		}
		k := foreignKey{name: tokens[1].name(), head: p.sql[:tokens[at+1].start], columns: namesIn(tokens, 4)}
		if at++; tokens[at+1].is(".") {
			k.database, at = tokens[at].name(), at+2
		}
		k.parent, k.tail, k.parentColumns = tokens[at].name(), p.sql[tokens[at].end:], namesIn(tokens, at+1)
		keys = append(keys, k)
	}
	return keys
}

func namesIn(tokens []token, open int) []string {
	items, _ := group(tokens, open)
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = item[0].name()
	}
	return names
}

// add is the ALTER TABLE clause for the key. place gives the SQL for a table of the child's database.
func (k foreignKey) add(place func(table string) string) string {
	if k.database != "" {
		return "ADD " + k.head + qualify(k.database, k.parent) + k.tail
	}
	return "ADD " + k.head + place(k.parent) + k.tail
}

// cutSequenceDefaults takes from a MariaDB table the defaults that draw on its database's sequences,
// as the server binds them to the database's name. It returns the statements that put them back.
func cutSequenceDefaults(sql, database, table string) (rest string, restore []string) {
	lines := strings.Split(sql, "\n")
	for n, line := range lines {
		tokens := tokenize(line)
		at := find(tokens, "DEFAULT")
		if at < 0 || find(tokens, "nextval", "(", quote(database), ".") < at {
			continue
		}
		if _, closing := group(tokens, at+find(tokens[at:], "(")); closing > 0 {
			value := unqualify(line[tokens[at].start:tokens[closing].end], database, func(t []token, i int) bool { return t[i-1].is("(") })
			restore = append(restore, "ALTER TABLE "+quote(table)+" ALTER COLUMN "+tokens[0].text+" SET "+value)
			lines[n] = line[:tokens[at-1].end] + line[tokens[closing].end:]
		}
	}
	return strings.Join(lines, "\n"), restore
}
