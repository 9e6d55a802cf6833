package mask

import "strings"

// TableName is as the server has it, and so not always UTF-8. Schema is empty in an engine that has none.
type TableName struct{ Schema, Name string }

func (n TableName) String() string { return spell(n.Schema, n.Name) }

func (n TableName) path(database string, column ...string) []string {
	path := []string{database, n.Schema, n.Name}
	if n.Schema == "" {
		path = []string{database, n.Name}
	}
	path = append(path, column...)
	for i, name := range path {
		path[i] = strings.ToValidUTF8(name, "?")
	}
	return path
}

// Table is a table of a backup, as far as masking needs to know it.
type Table struct {
	TableName
	// Ancestors are the tables that it inherits from. Their rules are its own too, as their queries show its rows.
	Ancestors []TableName
	// Columns are those that the backup has values for.
	Columns     []Column
	ForeignKeys []ForeignKey
	// OfExtension marks a table that an extension owns. It is copied only if rules keep all its columns.
	OfExtension bool
}

// Column is a column that the backup has values for.
type Column struct {
	Name string
	// Type is as the schema spells it.
	Type string
	Kind Kind
	// Width is the most characters of a Text, or bytes of a Bytes, or zero for no limit.
	Width int
	// Padded says that every value fills the Width, with spaces or zero bytes.
	Padded      bool
	NotNull     bool
	IgnoresCase bool
	// Blank is a value of an Other's type that says nothing, if the engine knows one.
	Blank *string
}

// Kind says which functions fit a column, and in what form an engine passes its values.
type Kind int

// The kinds.
const (
	// Other takes only keep, null and constant.
	Other Kind = iota
	// Enum is Other, for a column whose values are all in the schema.
	Enum
	// Text comes in UTF-8 if the engine can tell its characters. What replaces it is ASCII that needs no escaping.
	Text
	Bytes
	// UUID comes as 36 characters in lower case.
	UUID
	// Number is an integer or a decimal, and comes as digits with an optional minus and point.
	Number
	// Moment begins with a date as 2006-01-02.
	Moment
	// Scalar is any other number, time or boolean.
	Scalar
)

// passes says whether a column is copied as it is unless a rule matches.
func (k Kind) passes() bool { return k == Number || k == Moment || k == Scalar }

// ForeignKey has a column of the parent for each of its own.
type ForeignKey struct {
	Columns       []string
	Parent        TableName
	ParentColumns []string
}

// columnName is a column of one database.
type columnName struct {
	TableName
	column string
}

func (c columnName) String() string { return spell(c.Schema, c.Name, c.column) }
