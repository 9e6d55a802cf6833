package ddl

import (
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// Table is a CREATE TABLE statement, taken apart so that indexes and foreign keys can follow the rows.
type Table struct {
	Parts []Part
	// Options is all from the closing parenthesis on.
	Options string
	// PrimaryKey is the columns of the primary key, up to the first of which it has only a prefix.
	PrimaryKey []string
	InnoDB     bool
}

// Part is a column, an index or a constraint.
type Part struct {
	SQL  string
	role role
}

// role says at which step of a restore a part is made.
type role int

const (
	// withTable parts are made with the table.
	withTable role = iota
	// batchedIndex parts can be built together, and each separateIndex only by itself.
	batchedIndex
	separateIndex
	// deferred parts follow the rows one by one, even in a small table.
	deferred
	foreignKey
)

// ParseTable takes apart what SHOW CREATE TABLE prints.
func ParseTable(sql string) (Table, error) {
	tokens := Tokenize(sql)
	items, closing := SplitList(tokens, Find(tokens, "("))
	if len(items) == 0 {
		return Table{}, fault.Errorf(fault.Unsupported, "cannot parse the table definition %.80q", sql)
	}
	table := Table{Options: sql[tokens[closing].Start:]}
	collation, autoIncrement := optionValue(tokens[closing:], "COLLATE"), ""
	var hasPrimaryKey bool
	for _, item := range items {
		if HasPrefix(item, "PRIMARY", "KEY", "(") {
			hasPrimaryKey, table.PrimaryKey = true, wholeColumns(item)
		} else if item[0].Text[0] == '`' && Find(item, "AUTO_INCREMENT") >= 0 {
			autoIncrement = item[0].Text
		}
	}
	// Other engines, and versioned tables, are rebuilt for an index.
	table.InnoDB = Find(tokens[closing:], "ENGINE", "=", "InnoDB") >= 0
	deferrable := table.InnoDB && Find(tokens[closing:], "SYSTEM", "VERSIONING") < 0
	for _, item := range items {
		p := Part{SQL: inheritCollation(sql, item, collation), role: roleOf(item, hasPrimaryKey)}
		// An AUTO_INCREMENT column cannot be without its index, and those that come before it must stay before it.
		if p.role != foreignKey && (!deferrable || autoIncrement != "") {
			p.role = withTable
		}
		if at := Find(item, "KEY"); at >= 0 && Find(item[at:], "(", autoIncrement) >= 0 {
			autoIncrement = ""
		}
		table.Parts = append(table.Parts, p)
	}
	return table, nil
}

// Engine returns the name of the storage engine, or "" if the statement has none.
func (table Table) Engine() string { return optionValue(Tokenize(table.Options), "ENGINE") }

func optionValue(options []Token, name string) string {
	if i := Find(options, name, "="); i >= 0 && i+2 < len(options) {
		return options[i+2].Text
	}
	return ""
}

func wholeColumns(index []Token) (names []string) {
	items, _ := SplitList(index, Find(index, "("))
	for _, item := range items {
		if Find(item, "(") >= 0 {
			break
		}
		names = append(names, item[0].Name())
	}
	return names
}

// IndexFor names the plain index that has just the key's columns, if there is one.
func (table Table) IndexFor(k ForeignKey) string {
	for _, p := range table.Parts {
		if tokens := Tokenize(p.SQL); HasPrefix(tokens, "KEY") && slices.Equal(wholeColumns(tokens), k.Columns) {
			return tokens[1].Name()
		}
	}
	return ""
}

func roleOf(item []Token, hasPrimaryKey bool) role {
	switch {
	case HasPrefix(item, "CONSTRAINT") && Find(item, "FOREIGN", "KEY") == 2:
		return foreignKey
	case HasPrefix(item, "KEY"), HasPrefix(item, "UNIQUE") &&
		hasPrimaryKey: // without a primary key, a unique one may order the rows
		return batchedIndex
	case HasPrefix(item, "FULLTEXT"), HasPrefix(item, "SPATIAL"):
		return separateIndex
	}
	return withTable
}

// inheritCollation returns an item's text, without a COLLATE that a column only has from its table.
// The server prints that, but read back, it counts as the column's own, and is printed differently.
func inheritCollation(sql string, item []Token, collation string) string {
	start, end := item[0].Start, item[len(item)-1].End
	i := 2
	if _, closing := SplitList(item, i); len(item) > i && item[i].Is("(") {
		i = closing + 1
	}
	if item[0].Text[0] == '`' && i > 0 && i < len(item) && HasPrefix(item[i:], "COLLATE", collation) {
		return sql[start:item[i-1].End] + sql[item[i+1].End:end]
	}
	return sql[start:end]
}

// Create makes the table under a name. It never has the foreign keys, and has the indexes if asked to.
func (table Table) Create(name string, indexed bool) string {
	var parts []string
	for _, p := range table.Parts {
		if p.role == withTable || indexed && (p.role == batchedIndex || p.role == separateIndex) {
			parts = append(parts, p.SQL)
		}
	}
	return "CREATE TABLE " + name + " (\n  " + strings.Join(parts, ",\n  ") + "\n" + table.Options
}

// DeferredParts returns the indexes and checks that Create left out, in their order, in batches that one statement adds.
func (table Table) DeferredParts(indexed bool) (batches [][]Part) {
	previous := withTable
	for _, p := range table.Parts {
		switch {
		case p.role == withTable || p.role == foreignKey || indexed && p.role != deferred:
		case p.role == batchedIndex && previous == batchedIndex:
			batches[len(batches)-1] = append(batches[len(batches)-1], p)
		default:
			batches = append(batches, []Part{p})
		}
		previous = p.role
	}
	return batches
}

// Keys returns the table's indexes, the primary key among them.
func (table Table) Keys() []Part {
	return seq.Filter(table.Parts, func(p Part) bool {
		tokens := Tokenize(p.SQL)
		return HasPrefix(tokens, "KEY") || HasPrefix(tokens[min(len(tokens), 1):], "KEY")
	})
}

// AddParts returns the statement that adds the parts to a table.
func AddParts(table string, parts []Part) string {
	clauses := seq.Map(parts, func(p Part) string { return "ADD " + p.SQL })
	return "ALTER TABLE " + table + " " + strings.Join(clauses, ", ")
}

// Identify returns the kind and the name of an index or a constraint.
func (p Part) Identify() (kind, name string) {
	tokens := Tokenize(p.SQL)
	if HasPrefix(tokens, "CONSTRAINT") {
		return "constraint", tokens[1].Name()
	}
	if HasPrefix(tokens, "PRIMARY") {
		return "index", "PRIMARY"
	}
	return "index", tokens[min(Find(tokens, "KEY")+1, len(tokens)-1)].Name()
}

// ForeignKey is a constraint, cut around the name of its parent.
type ForeignKey struct {
	Name, head, tail string
	// Database is empty for the child's own.
	Database, Parent       string
	Columns, ParentColumns []string
}

// ForeignKeys returns the table's foreign keys, which Create leaves out.
func (table Table) ForeignKeys() []ForeignKey {
	var keys []ForeignKey
	for _, p := range table.Parts {
		tokens := Tokenize(p.SQL)
		at := Find(tokens, "REFERENCES")
		if p.role != foreignKey || at < 0 || at+4 >= len(tokens) {
			continue
		}
		k := ForeignKey{Name: tokens[1].Name(), head: p.SQL[:tokens[at+1].Start], Columns: namesIn(tokens, 4)}
		if at++; tokens[at+1].Is(".") {
			k.Database, at = tokens[at].Name(), at+2
		}
		k.Parent, k.tail, k.ParentColumns = tokens[at].Name(), p.SQL[tokens[at].End:], namesIn(tokens, at+1)
		keys = append(keys, k)
	}
	return keys
}

func namesIn(tokens []Token, open int) []string {
	items, _ := SplitList(tokens, open)
	return seq.Map(items, func(item []Token) string { return item[0].Name() })
}

// AddClause is the ALTER TABLE clause for the key. place gives the SQL for a table of the child's database.
func (k ForeignKey) AddClause(place func(table string) string) string {
	if k.Database != "" {
		return "ADD " + k.head + quote(k.Database) + "." + quote(k.Parent) + k.tail
	}
	return "ADD " + k.head + place(k.Parent) + k.tail
}

// CutSequenceDefaults takes from a MariaDB table the defaults that draw on its database's sequences,
// as the server binds them to the database's name. It returns the statements that put them back.
func CutSequenceDefaults(sql, database, table string) (rest string, restore []string) {
	lines := strings.Split(sql, "\n")
	for n, line := range lines {
		tokens := Tokenize(line)
		at := Find(tokens, "DEFAULT")
		if at < 0 || Find(tokens, "nextval", "(", quote(database), ".") < at {
			continue
		}
		if _, closing := SplitList(tokens, at+Find(tokens[at:], "(")); closing > 0 {
			value := unqualify(line[tokens[at].Start:tokens[closing].End], database, func(t []Token, i int) bool {
				return t[i-1].Is("(")
			})
			restore = append(restore, "ALTER TABLE "+quote(table)+" ALTER COLUMN "+tokens[0].Text+" SET "+value)
			lines[n] = line[:tokens[at-1].End] + line[tokens[closing].End:]
		}
	}
	return strings.Join(lines, "\n"), restore
}

// KeyNamedIn returns table.key for an ALTER TABLE of a qualified table that adds or drops a foreign key.
func KeyNamedIn(sql string) string {
	names := seq.Map(seq.Filter(Tokenize(sql), func(t Token) bool { return t.Text[0] == '`' }), Token.Name)
	return strings.Join(names[min(1, len(names)):min(3, len(names))], ".")
}
