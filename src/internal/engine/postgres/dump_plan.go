package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

const unloggedOnStandby = "a standby cannot read an unlogged table"

// sourceTable is a table to dump.
type sourceTable struct {
	tableDetail
	oid uint32
	// read are the relations that hold its rows: itself, or its partitions.
	read []relation
	// omitted are those whose rows are left out, and why.
	omitted   []relation
	omissions []string
}

// groupTables puts each partition under its root, and decides which relations are read.
func groupTables(relations []relation, exclude []string, standby bool) []*sourceTable {
	excluded := engine.MatchTable(exclude)
	byOID := seq.ToMap(relations, func(r relation) (uint32, relation) { return r.OID, r })
	var tables []*sourceTable
	roots := map[uint32]*sourceTable{}
	for _, r := range relations {
		root, left := r, excluded(r.Schema.String(), r.Name.String())
		for parent, ok := byOID[r.Parent]; ok; parent, ok = byOID[parent.Parent] {
			root, left = parent, left || excluded(parent.Schema.String(), parent.Name.String())
		}
		t := roots[root.OID]
		if t == nil {
			t = &sourceTable{tableDetail: tableDetail{relationName: root.name()}, oid: root.OID}
			roots[root.OID], tables = t, append(tables, t)
		}
		switch {
		case r.Partitioned:
		case left:
			t.omit(r, engine.Excluded)
		case r.Unlogged && standby:
			t.omit(r, unloggedOnStandby)
		default:
			t.read = append(t.read, r)
		}
	}
	return tables
}

// keepOnly leaves out the rows of all tables but the named ones, if any are named.
func keepOnly(tables []*sourceTable, database string, names []string) error {
	described := func(t *sourceTable) engine.Table {
		return engine.Table{Schema: t.Schema.String(), Name: t.Name.String()}
	}
	wanted, err := engine.Database{Name: database, Tables: seq.Map(tables, described)}.Select(names)
	if err != nil || len(names) == 0 {
		return err
	}
	for _, t := range tables {
		if !slices.ContainsFunc(wanted, func(w engine.Table) bool { return w.Schema == t.Schema.String() && w.Name == t.Name.String() }) {
			for _, r := range t.read {
				t.omit(r, engine.Excluded)
			}
			t.read = nil
		}
	}
	return nil
}

func (t *sourceTable) omit(r relation, why string) {
	t.omitted = append(t.omitted, r)
	t.omissions = seq.Distinct(append(t.omissions, why))
}

func (t *sourceTable) omission() string { return strings.Join(t.omissions, "; ") }

// describeTables fills in each table's columns and parts.
func describeTables(ctx context.Context, c *session, tables []*sourceTable, relations []relation, encoding string) error {
	oids := oidsOf(relations)
	attributes, err := listAttributes(ctx, c, oids)
	if err != nil {
		return fmt.Errorf("list columns: %w", err)
	}
	parts, err := listParts(ctx, c, oids)
	if err != nil {
		return fmt.Errorf("list indexes and constraints: %w", err)
	}
	children := seq.Group(relations, func(r relation) (uint32, uint32) { return r.Parent, r.OID })
	for _, t := range tables {
		t.Columns, t.Binary = describeColumns(attributes[t.oid])
		t.Preamble = int64(len(t.preamble(encoding)))
		for tree := []uint32{t.oid}; len(tree) > 0; tree = append(tree[1:], children[tree[0]]...) {
			t.Parts = append(t.Parts, parts[tree[0]]...)
		}
	}
	return nil
}

// pageRange is the pages from first up to but not including end. An end of zero is open.
type pageRange struct{ first, end int64 }

func (r pageRange) where() string {
	switch {
	case r.end > 0:
		return fmt.Sprintf(" WHERE ctid >= '(%d,0)' AND ctid < '(%d,0)'", r.first, r.end)
	case r.first > 0:
		return fmt.Sprintf(" WHERE ctid >= '(%d,0)'", r.first)
	}
	return ""
}

// piece is a range of a relation, read by one COPY.
type piece struct {
	// table is an index into the caller's tables.
	table    int
	detail   *tableDetail
	relation string
	pages    pageRange
	bytes    int64
}

// split divides a relation into equal pieces of at most about chunkBytes. The last is open-ended.
// Only a heap has pages that say where its rows are, or that it has none.
func split(table int, detail *tableDetail, relation string, size extent, heap bool, chunkBytes int64) []piece {
	if !heap {
		return []piece{{table: table, detail: detail, relation: relation, bytes: size.Bytes}}
	}
	count := min(size.Pages, (size.Bytes+chunkBytes-1)/chunkBytes)
	pieces := make([]piece, count)
	for i := range count {
		pages := pageRange{size.Pages * i / count, size.Pages * (i + 1) / count}
		if i == count-1 {
			pages.end = 0
		}
		pieces[i] = piece{table, detail, relation, pages, size.Bytes / count}
	}
	return pieces
}

// largestFirst orders pieces so that no connection is left with a long one at the end.
func largestFirst(pieces []piece) {
	slices.SortStableFunc(pieces, func(a, b piece) int { return cmp.Compare(b.bytes, a.bytes) })
}
