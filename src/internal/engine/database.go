package engine

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
	"github.com/holdfast-db/holdfast/src/internal/sqlquote"
)

// Database describes one database in a backup. It is part of the stored format.
type Database struct {
	Name string `json:"name"`
	// Time is just after the snapshot, by Holdfast's clock: nothing committed later is in the backup.
	Time time.Time `json:"time"`
	// Position is where a replay of the log has the snapshot's rows, or zero if that is not known.
	Position Position `json:"position,omitempty"`
	// Transactions are set in its place if the log is logical.
	Transactions string `json:"-"`
	// Bytes is the size on the source's disk, with indexes.
	Bytes int64 `json:"bytes"`
	// Archive names the object from the vendor's tool: the schema, and all data that is in no chunk.
	Archive string  `json:"archive"`
	Tables  []Table `json:"tables"`
	// Detail is the engine's own.
	Detail json.RawMessage `json:"detail"`
	// Unlisted names what a pattern can exclude besides Tables, such as partitions. It is not stored.
	Unlisted []Table `json:"-"`
}

// Table describes the rows of one table.
type Table struct {
	// Schema and Name are for people, in UTF-8. Detail has them as the server does.
	Schema string `json:"schema,omitempty"`
	Name   string `json:"name"`
	RowSum
	// Chunks name the objects that hold the rows, in no order that matters.
	Chunks []string `json:"chunks,omitempty"`
	// Omitted says why some or all of the table's rows were left out, with "; " between the causes.
	Omitted string          `json:"omitted,omitempty"`
	Detail  json.RawMessage `json:"detail"`
}

// Excluded is the cause in Table.Omitted for rows that the user has asked to leave out.
const Excluded = "its data is excluded"

// OmissionCauses returns the causes in Omitted.
func (t Table) OmissionCauses() []string {
	if t.Omitted == "" {
		return nil
	}
	return strings.Split(t.Omitted, "; ")
}

// String returns schema.name, unquoted.
func (t Table) String() string {
	if t.Schema == "" {
		return t.Name
	}
	return t.Schema + "." + t.Name
}

// Rows returns the number of rows in all tables.
func (d Database) Rows() int64 {
	return seq.Sum(d.Tables, func(t Table) int64 { return t.Rows })
}

// HasTable says whether a pattern for MatchTable fits any table. Without schemas, the database stands for one.
func (d Database) HasTable(pattern string) bool {
	match := MatchTable([]string{pattern})
	fits := func(t Table) bool { return match(cmp.Or(t.Schema, d.Name), t.Name) }
	return slices.ContainsFunc(d.Tables, fits) || slices.ContainsFunc(d.Unlisted, fits)
}

// DisplacedRows returns the number of rows in the schemas that keep what restores have set aside.
func (d Database) DisplacedRows() int64 {
	return Database{Tables: seq.Filter(d.Tables, func(t Table) bool { return IsDatedName(t.Schema) })}.Rows()
}

// Select returns the named tables, or all for no names. A name is schema.table, plain or in SQL's
// quotes, or a table's name alone where only one schema has it. A table whose rows were all left out
// cannot be named.
func (d Database) Select(names []string) ([]Table, error) {
	if len(names) == 0 {
		return d.Tables, nil
	}
	var selected []Table
	for _, name := range names {
		t, err := d.find(name)
		if err != nil {
			return nil, err
		}
		if t.Omitted != "" && t.Rows == 0 {
			return nil, fault.Errorf(fault.InvalidInput, "the backup has no rows of table %s: %s", t, t.Omitted)
		}
		if !slices.ContainsFunc(selected, func(s Table) bool { return s.Schema == t.Schema && s.Name == t.Name }) {
			selected = append(selected, t)
		}
	}
	return selected, nil
}

func (d Database) find(name string) (Table, error) {
	found := seq.Filter(d.Tables, func(t Table) bool {
		return slices.ContainsFunc(spellings(t.Schema), func(schema string) bool {
			table, qualified := strings.CutPrefix(name, schema+".")
			return qualified && slices.Contains(spellings(t.Name), table)
		})
	})
	if len(found) == 0 {
		found = seq.Filter(d.Tables, func(t Table) bool { return slices.Contains(spellings(t.Name), name) })
	}
	switch len(found) {
	case 1:
		return found[0], nil
	case 0:
		return Table{}, fault.Errorf(fault.InvalidInput,
			"the backup of %q has no table %s; it has %s (a partition comes back with its parent)", d.Name, name, Some(d.Tables))
	}
	return Table{}, fault.Errorf(fault.InvalidInput, `table name %s fits %s; write it as "schema"."table"`, name, Some(found))
}

func spellings(name string) []string {
	return []string{name, sqlquote.Identifier(name)}
}
