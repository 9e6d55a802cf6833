package postgres

import (
	"context"
	"slices"

	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/copyformat"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// userSchema holds for a row n of pg_namespace that pg_dump would dump.
const userSchema = `n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'`

// notInExtension holds for a row c of pg_class that no extension owns.
const notInExtension = `NOT EXISTS (
	SELECT FROM pg_depend e WHERE e.classid = 'pg_class'::regclass AND e.objid = c.oid AND e.deptype = 'e')`

// extensionConfiguration holds for a row c of pg_class whose data pg_dump takes although an extension owns it.
const extensionConfiguration = `c.oid IN (SELECT unnest(extconfig) FROM pg_extension)`

// mayRead holds for rows c of pg_class and n of pg_namespace if the user may read the relation.
const mayRead = `(has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT'))`

// relation is an ordinary or partitioned table, or a partition.
type relation struct {
	OID    uint32
	Schema text
	Name   text
	// Parent is the table of which this is a partition, or zero.
	Parent      uint32
	Partitioned bool
	Unlogged    bool
	Heap        bool
}

func (r relation) name() relationName { return relationName{r.Schema, r.Name} }

// listRelations lists the tables whose rows Holdfast reads. Extensions' tables and materialised
// views are pg_dump's. The query locks no table, so it can run before they are locked.
func listRelations(ctx context.Context, c *session) ([]relation, error) {
	return records[relation](ctx, c, `
		SELECT c.oid, n.nspname::text, c.relname::text,
			coalesce((SELECT inhparent FROM pg_inherits WHERE inhrelid = c.oid AND c.relispartition), 0),
			c.relkind = 'p', c.relpersistence = 'u', c.relam IN (SELECT oid FROM pg_am WHERE amname = 'heap')
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.relkind IN ('r', 'p') AND `+userSchema+` AND `+notInExtension+`
		ORDER BY 2, 3`)
}

// attribute is a column that COPY can load.
type attribute struct {
	Relation uint32
	Name     text
	// Type is the name of a built-in type, "enum", or empty.
	Type string
	Cast string
}

// listAttributes finds the columns of those relations. xml is read as text, in domains and arrays
// too, because its own output drops a leading newline on each trip.
func listAttributes(ctx context.Context, c *session, oids []uint32) (map[uint32][]attribute, error) {
	attributes, err := records[attribute](ctx, c, `
		WITH RECURSIVE xmlish (oid, is_array) AS (
			SELECT 'xml'::regtype::oid, false
			UNION SELECT t.oid, x.is_array OR t.typelem = x.oid FROM pg_type t JOIN xmlish x ON x.oid IN (t.typbasetype, t.typelem)
				WHERE NOT (x.is_array AND t.typelem = x.oid))
		SELECT a.attrelid, a.attname::text,
			CASE WHEN t.typtype = 'e' THEN 'enum' WHEN t.typnamespace = 'pg_catalog'::regnamespace THEN t.typname::text ELSE '' END,
			CASE x.is_array WHEN true THEN 'text[]' WHEN false THEN 'text' ELSE '' END
		FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid LEFT JOIN xmlish x ON x.oid = t.oid
		WHERE a.attrelid = ANY ($1) AND a.attnum > 0 AND NOT a.attisdropped AND a.attgenerated = ''
		ORDER BY a.attrelid, a.attnum`, oids)
	return seq.Group(attributes, func(a attribute) (uint32, attribute) { return a.Relation, a }), err
}

// describeColumns picks the binary form only if every column has one that means the same in any
// database and any version, and that Export can turn into text.
func describeColumns(attributes []attribute) (columns []tableColumn, binary bool) {
	binary = len(attributes) > 0 && !slices.ContainsFunc(attributes, func(a attribute) bool { return !copyformat.HasBinaryForm(a.Type) })
	for _, a := range attributes {
		c := tableColumn{Name: a.Name, Cast: a.Cast}
		if binary {
			c.Type = a.Type
		}
		columns = append(columns, c)
	}
	return columns, binary
}

// listParts finds what belongs to each relation: itself, and its defaults, constraints, indexes,
// triggers, rules, policies, statistics and sequences.
func listParts(ctx context.Context, c *session, oids []uint32) (map[uint32][]string, error) {
	type part struct {
		Relation uint32
		ID       string
	}
	parts, err := records[part](ctx, c, `
		SELECT oid, 'pg_class'::regclass::oid || ' ' || oid FROM unnest($1::oid[]) oid
		UNION SELECT refobjid, classid || ' ' || objid FROM pg_depend
			WHERE refclassid = 'pg_class'::regclass AND refobjid = ANY ($1) AND deptype IN ('a', 'i')
				AND classid NOT IN ('pg_type'::regclass, 'pg_publication_rel'::regclass)
		ORDER BY 1, 2`, oids)
	return seq.Group(parts, func(p part) (uint32, string) { return p.Relation, p.ID }), err
}

// extent is the size of a relation.
type extent struct {
	Pages int64
	// Bytes includes values that are stored out of line.
	Bytes int64
}

// extentOf is the select list of an extent, for a row c of pg_class.
const extentOf = `pg_relation_size(c.oid) / current_setting('block_size')::int,
	pg_relation_size(c.oid) + coalesce(pg_relation_size(nullif(c.reltoastrelid, 0)), 0)`

// measure must come after the snapshot: a size from before it would miss rows.
func measure(ctx context.Context, c *session, oids []uint32) (map[uint32]extent, error) {
	type measured struct {
		OID          uint32
		Pages, Bytes int64
	}
	sizes, err := records[measured](ctx, c, `SELECT c.oid, `+extentOf+` FROM pg_class c WHERE c.oid = ANY ($1)`, oids)
	return seq.ToMap(sizes, func(s measured) (uint32, extent) { return s.OID, extent{s.Pages, s.Bytes} }), err
}

func oidsOf(relations []relation) []uint32 {
	return seq.Map(relations, func(r relation) uint32 { return r.OID })
}
