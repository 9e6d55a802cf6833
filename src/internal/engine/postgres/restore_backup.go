package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// storedDatabase is a database in a backup, or the wanted part of it, with its details decoded.
type storedDatabase struct {
	databaseDetail
	name    string
	archive string
	tables  []storedTable
	// partial says that tables are a selection.
	partial bool
}

type storedTable struct {
	tableDetail
	want   engine.RowSum
	chunks []string
	// storedCopy is the COPY that stands before the table's rows in a pack. It stays when they go to another table.
	storedCopy string
	// mask is nil for a table that is restored as it is.
	mask *tableMask
}

func decode(db engine.Database, names []string) (storedDatabase, error) {
	b := storedDatabase{name: db.Name, archive: db.Archive, partial: len(names) > 0}
	if err := json.Unmarshal(db.Detail, &b.databaseDetail); err != nil {
		return b, fault.Errorf(fault.Damaged, "the description of database %q is malformed: %w", db.Name, err)
	}
	tables, err := db.Select(names)
	if err != nil {
		return b, err
	}
	for _, t := range tables {
		decoded := storedTable{want: t.RowSum, chunks: t.Chunks}
		if err := json.Unmarshal(t.Detail, &decoded.tableDetail); err != nil {
			return b, fault.Errorf(fault.Damaged, "the description of table %s is malformed: %w", t, err)
		}
		decoded.storedCopy = decoded.copyInto(false)
		b.tables = append(b.tables, decoded)
	}
	return b, nil
}

func rowsOf(tables []storedTable) int64 {
	return seq.Sum(tables, func(t storedTable) int64 { return t.want.Rows })
}

// partsOf returns the tables' objects, as the archive's table of contents lists them.
func partsOf(tables ...storedTable) []string {
	return slices.Concat(seq.Map(tables, func(t storedTable) []string { return t.Parts })...)
}

// role returns a role of the source, or one without any powers if the backup does not list it.
func (b storedDatabase) role(name text) role {
	if i := slices.IndexFunc(b.Roles, func(r role) bool { return r.Name == name }); i >= 0 {
		return b.Roles[i]
	}
	return role{Name: name}
}

// openStored is for work without a server. The caller closes the archive.
func (e Engine) openStored(ctx context.Context, db engine.Database, from engine.Source, tables []string) (storedDatabase, *archive, error) {
	b, err := decode(db, tables)
	if err != nil {
		return b, nil, err
	}
	pgRestore, err := e.find(ctx, "pg_restore", b.DumpMajor)
	if err != nil {
		return b, nil, err
	}
	a, err := openArchive(ctx, pgRestore, from, b.archive)
	return b, a, err
}

// SumBasis implements engine.Engine.
func (Engine) SumBasis(t engine.Table) (engine.SumBasis, error) {
	var detail tableDetail
	err := json.Unmarshal(t.Detail, &detail)
	return engine.SumBasis{
		Columns: seq.Map(detail.Columns, func(c tableColumn) string { return c.Name.String() }),
		Format:  fmt.Sprint(detail.Binary, seq.Map(detail.Columns, func(c tableColumn) string { return c.Type + c.Cast })),
	}, err
}
