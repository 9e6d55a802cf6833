package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/dumparchive"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// errUndo rolls back a statement that was run only to see whether the server takes it.
var errUndo = errors.New("undo")

// weakerTable is the most of a rejected CREATE TABLE that the server takes.
type weakerTable struct {
	*loader
	entry entry
	table dumparchive.CreateTable
	// without lists what was left out. asText says that a column which has values lost its type.
	without []string
	asText  bool
}

// createWeakerTable makes a table without the clauses that the server rejects, so that its rows have a place.
// It starts from columns of text, and adds each part of the definition that can be added.
func (l *loader) createWeakerTable(ctx context.Context, e entry, cause error) (bool, error) {
	full, ok := dumparchive.ParseCreateTable(e.Statements[0])
	if !ok {
		return false, nil
	}
	w := &weakerTable{loader: l, entry: e, table: dumparchive.CreateTable{Head: full.Head}}
	w.entry.AccessMethod = ""
	for _, c := range full.Columns {
		w.table.Columns = append(w.table.Columns, dumparchive.Column{Name: c.Name, Type: "text"})
	}
	if err := w.addParts(ctx, full, e.AccessMethod); err != nil {
		return false, err
	}
	if err := l.execute(ctx, w.entry, w.table.String()); err != nil {
		return false, unlessRefusal(err)
	}
	o := omission{sql: e.Statements[0], outcome: "made without " + text(strings.Join(w.without, ", ")).String(), cause: cause}
	if w.asText && l.classify(e, cause) == engine.ScratchLacks {
		o.class = engine.RowsUntested
	}
	return true, l.omit(e, o)
}

// part is a piece of a table's definition, and where it goes.
type part struct {
	name  string
	field *string
	sql   string
}

func (w *weakerTable) addParts(ctx context.Context, full dumparchive.CreateTable, accessMethod string) error {
	var types, others []part
	for i, c := range full.Columns {
		column, of := &w.table.Columns[i], " of column "+c.Name
		types = append(types, part{"the type" + of + ", which is text", &column.Type, c.Type})
		others = append(others, part{"the collation" + of, &column.Collate, c.Collate}, part{"the expression" + of, &column.Default, c.Default})
	}
	others = append(others, part{"its parents or partitioning", &w.table.Hierarchy, full.Hierarchy},
		part{"its access method", &w.entry.AccessMethod, accessMethod}, part{"its storage parameters", &w.table.Options, full.Options})
	w.table.Constraints = make([]string, len(full.Constraints))
	for i, constraint := range full.Constraints {
		others = append(others, part{"constraint " + dumparchive.ConstraintName(constraint), &w.table.Constraints[i], constraint})
	}
	for _, p := range slices.Concat(types, others) {
		if err := w.add(ctx, p); err != nil {
			return err
		}
	}
	for i, c := range full.Columns {
		column := &w.table.Columns[i]
		// A generated column that lost its expression has no values.
		if !c.Generated() || column.Generated() {
			column.NotNull = c.NotNull
		}
		w.asText = w.asText || column.Type != c.Type && !c.Generated()
	}
	return nil
}

func (w *weakerTable) add(ctx context.Context, p part) error {
	if *p.field == p.sql {
		return nil
	}
	previous := *p.field
	*p.field = p.sql
	err := w.sessions[0].atomically(ctx, func() error {
		if err := w.execute(ctx, w.entry, w.table.String()); err != nil {
			return err
		}
		return errUndo
	})
	switch {
	case isRefusal(err):
		*p.field, w.without = previous, append(w.without, p.name)
	case !errors.Is(err, errUndo):
		return err
	}
	return nil
}

// createMissingTables gives each table that could not be made in any form a plain one for its rows.
func (l *loader) createMissingTables(ctx context.Context) error {
	if len(l.omissions) == 0 {
		return nil
	}
	c, names := l.sessions[0], seq.Map(l.db.tables, storedTable.sql)
	missing, err := column[int](ctx, c, `SELECT position - 1 FROM unnest($1::text[]) WITH ORDINALITY t (name, position)
		WHERE to_regclass(name) IS NULL`, names)
	for _, i := range missing {
		t := &l.db.tables[i]
		*t = t.plainAs(t.relationName)
		if err := c.statements(ctx, "CREATE SCHEMA IF NOT EXISTS "+quote(t.Schema)+";"+t.createPlain()); err != nil {
			return err
		}
		if position, omitted := l.omitted[l.entryOf(*t).ID]; omitted {
			o := &l.omissions[position]
			if o.Outcome = "made with only its columns, of plain types"; o.Class == engine.ScratchLacks {
				o.Class = engine.RowsUntested
			}
		}
		if err := l.releaseLocks(ctx, 1); err != nil {
			return err
		}
	}
	return err
}

// entryOf returns the entry that makes a table, or one that only names it if the archive is damaged.
func (l *loader) entryOf(t storedTable) entry {
	for _, e := range l.entries {
		if e.Is("TABLE") && slices.Contains(t.Parts, e.Object) && e.Name == strings.ReplaceAll(string(t.Name), "\n", " ") {
			return e
		}
	}
	return entry{Header: dumparchive.Header{Kind: "TABLE", Schema: string(t.Schema), Name: string(t.Name)}}
}

// plainAs returns the table as it is loaded into, and read from, a plain table of that name.
func (t storedTable) plainAs(name relationName) storedTable {
	t.relationName = name
	t.readUncast()
	return t
}

// createPlain returns the statement for a table that takes the stored rows whatever they are, and gives them back the same.
func (t storedTable) createPlain() string {
	columns := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		kind := c.Type
		if kind == "" || kind == "enum" {
			kind = "text"
		}
		columns[i] = quote(c.Name) + " pg_catalog." + quote(kind)
	}
	return fmt.Sprintf("CREATE TABLE %s (%s);", t.sql(), strings.Join(columns, ", "))
}
