package mysql

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/mysql/ddl"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// databaseDetail is the engine's part of engine.Database, and of the stored format.
type databaseDetail struct {
	Flavor    string `json:"flavor"`
	Collation string `json:"collation"`
	// Triggers names the script that follows the rows.
	Triggers string `json:"triggers"`
	// Marks are those in the database's state table. They are nil only in a backup of release 0.1.0, which did not read them.
	Marks []engine.Mark `json:"marks"`
	// State is all of that table, in a dump that is a base. The log that follows finds its rows by their IDs.
	State []stateRow `json:"state,omitempty"`
}

// tableDetail is the engine's part of engine.Table, and of the stored format.
type tableDetail struct {
	Columns []column `json:"columns"`
	// Types has the columns' data types by their names, for a restore that cannot use the table's definition.
	Types map[string]string `json:"types,omitempty"`
	// Ranges has the condition that picked the rows of each chunk, if there are several.
	Ranges []string `json:"ranges,omitempty"`
	// Computed says that the table has generated columns, whose expressions may warn of anything.
	Computed bool `json:"computed,omitempty"`
	// History says that the rows include the past ones of a system-versioned table.
	History bool `json:"history,omitempty"`
	// Longest is the length of the longest value, before it is escaped.
	Longest int `json:"longest,omitempty"`
	// Written is the sum of the rows as the chunks have them, if the source would read some JSON number
	// in them back differently. A later version of the server may read it back exactly.
	Written *engine.RowSum `json:"written,omitempty"`
	// Rounded is a sum with the numbers in JSON rounded, in a base that has such numbers. A replay has some of its rows
	// from a dump and others from the log, so it fits neither of the other sums.
	Rounded *engine.RowSum `json:"rounded,omitempty"`
}

// storedDatabase is a database in a backup, or with partial set, some of its tables.
type storedDatabase struct {
	databaseDetail
	name  string
	bytes int64
	// id is equal for two restores only if they restore the same tables of the same backup.
	id       string
	partial  bool
	tables   []*storedTable
	programs []definition
	// damaged are the scripts that could not be read.
	damaged []string
}

type storedTable struct {
	engine.Table
	tableDetail
	definition definition
	schema     ddl.Table
	// loadedRows is set by the load.
	loadedRows int64
	// mask is nil for a table that is restored as it is.
	mask *tableMask
}

// SumBasis implements engine.Engine.
func (Engine) SumBasis(t engine.Table) (engine.SumBasis, error) {
	var detail tableDetail
	err := json.Unmarshal(t.Detail, &detail)
	return engine.SumBasis{
		Columns: seq.Map(detail.Columns, func(c column) string { return c.Name }),
		Format:  fmt.Sprint(seq.Map(detail.Columns, func(c column) valueFormat { return c.Form })),
	}, err
}

// loadedDifference is difference for the rows that were read back.
func (t *storedTable) loadedDifference(sum engine.RowSum) string {
	if t.mask == nil {
		return t.difference(sum)
	}
	return engine.MaskedDifference(t.difference(t.mask.read), sum, t.mask.written)
}

// difference says how a sum differs from the source's, or returns "" if it does not.
func (t *storedTable) difference(sum engine.RowSum) string {
	if t.Written != nil && sum == *t.Written {
		return ""
	}
	return sum.Differs(t.RowSum)
}

// readStoredDatabase reads a database's details and scripts. Without the schema, a table has no definition and no schema.
func readStoredDatabase(ctx context.Context, db engine.Database, from engine.Source, names,
	damaged []string) (storedDatabase, error) {
	b := storedDatabase{name: db.Name, bytes: db.Bytes, partial: len(names) > 0}
	selected, err := db.Select(names)
	if err != nil {
		return b, err
	}
	if err := json.Unmarshal(db.Detail, &b.databaseDetail); err != nil {
		return b, fault.Errorf(fault.Damaged, "the description of database %q: %w", db.Name, err)
	}
	var definitions []definition
	for _, script := range []string{db.Archive, b.Triggers} {
		if slices.Contains(damaged, script) {
			b.damaged = append(b.damaged, script)
			continue
		}
		var inScript []definition
		if err := from.Read(ctx, script, func(r io.Reader) (err error) { inScript, err = readScript(r); return err }); err != nil {
			return b, err
		}
		definitions = append(definitions, inScript...)
	}
	creates := seq.ToMap(ofKind(definitions, tableKind), func(d definition) (string, definition) { return d.Name, d })
	wanted := map[string]bool{}
	for _, table := range selected {
		t := &storedTable{Table: table, definition: creates[table.Name]}
		if err := json.Unmarshal(table.Detail, &t.tableDetail); err != nil {
			return b, fault.Errorf(fault.Damaged, "the description of table %s: %w", table, err)
		}
		if !slices.Contains(b.damaged, db.Archive) {
			if t.schema, err = ddl.ParseTable(string(t.definition.SQL)); err != nil {
				return b, fmt.Errorf("table %s: %w", table, err)
			}
		}
		b.tables, wanted[table.Name] = append(b.tables, t), true
	}
	b.programs = seq.Filter(definitions, func(d definition) bool { return d.Kind != tableKind && (!b.partial || wanted[d.Table]) })
	b.id = fmt.Sprintf("%016x", xxh3.HashString(fmt.Sprintln(db.Name, db.Time.UnixNano(), b.partial,
		slices.Sorted(maps.Keys(wanted)))))
	return b, nil
}
