package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/mysql/ddl"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// leastRowBytes corrects a table's size where the server's figure lags behind its count of rows.
const leastRowBytes = 32

// sourceTable is a table to dump.
type sourceTable struct {
	relation
	tableDetail
	definitions []definition
	// key is the columns of the primary key.
	key []keyColumn
	// uncertainColumns are the columns with an ENUM or SET member that the server may have misprinted.
	uncertainColumns []string
	// rows and bytes are the server's estimates.
	rows, bytes int64
}

// describeTables reads all about the tables but their rows. It also returns their size with indexes.
func (d *dump) describeTables(ctx context.Context, c *session, relations []relation) (tables []*sourceTable, bytes int64,
	err error) {
	byName := map[string]*sourceTable{}
	for _, r := range relations {
		t := &sourceTable{relation: r}
		if err := d.readDefinition(ctx, c, t); err != nil {
			return nil, 0, fmt.Errorf("table %s: %w", r, err)
		}
		tables, byName[r.name] = append(tables, t), t
	}
	d.warnOfEnumValues(tables)
	where := " WHERE table_schema = " + literal(d.database)
	sizes, err := c.query(ctx, "SELECT table_name, table_rows, data_length, index_length FROM information_schema.TABLES"+where)
	if err != nil {
		return nil, 0, fmt.Errorf("measure tables: %w", err)
	}
	for _, row := range sizes {
		if t := byName[row[0]]; t != nil {
			t.rows = number(row[1])
			t.bytes = max(number(row[2]), t.rows*leastRowBytes)
			bytes += t.bytes + number(row[3])
		}
	}
	columns, err := c.query(ctx, `SELECT table_name, column_name, data_type, character_set_name, generation_expression,
		column_type FROM information_schema.COLUMNS`+where+" ORDER BY ordinal_position")
	if err != nil {
		return nil, 0, fmt.Errorf("list columns: %w", err)
	}
	for _, row := range columns {
		if t := byName[row[0]]; t != nil {
			t.addColumn(keyColumn{row[1], row[2], row[3]}, row[4], row[5])
		}
	}
	for _, t := range tables {
		if len(t.Columns) == 0 && !t.Computed && d.reads(t.relation) {
			return nil, 0, fmt.Errorf("%w: the catalog has no columns of table %s", engine.ErrRetry, t.name)
		}
		if t.History && !slices.ContainsFunc(t.Columns, func(c column) bool { return c.Form == asEnd }) {
			t.Columns = append(t.Columns, column{"row_start", asStart}, column{"row_end", asEnd})
		}
	}
	return tables, bytes, nil
}

func (t *sourceTable) addColumn(c keyColumn, generation, columnType string) {
	switch {
	case generation == "ROW START" || generation == "ROW END":
		if t.History = t.History && c.dataType == "timestamp"; t.History {
			t.Columns = append(t.Columns,
				column{c.name, map[string]valueFormat{"ROW START": asStart, "ROW END": asEnd}[generation]})
		}
	case generation != "":
		t.Computed = true
	default:
		t.Columns = append(t.Columns, column{c.name, formatOf(c.dataType)})
		t.recordType(c, columnType)
		if i := slices.Index(t.key, keyColumn{name: c.name}); i >= 0 {
			t.key[i] = c
		}
	}
}

func (t *sourceTable) recordType(c keyColumn, columnType string) {
	if misprinted(columnType) {
		return
	}
	if c.charset != "" {
		columnType += " CHARACTER SET " + c.charset
	}
	if t.Types == nil {
		t.Types = map[string]string{}
	}
	t.Types[c.name] = columnType
}

func (d *dump) warnOfEnumValues(tables []*sourceTable) {
	var columns []string
	for _, t := range tables {
		for _, name := range t.uncertainColumns {
			columns = append(columns, t.name+"."+name)
		}
	}
	if len(columns) > 0 {
		d.opts.Warn(fault.NotBackedUp, "database %q: the server may have misprinted an ENUM or SET value that no row uses, "+
			"as it does an emoji, in the columns %s", d.database, engine.Some(columns))
	}
}

// versioned is the kind of a MariaDB table that keeps its history, which loadsHistory is the first to take back.
const versioned = "SYSTEM VERSIONED"

var loadsHistory = release{mariaDB, 10, 11, 0}

func (d *dump) readDefinition(ctx context.Context, c *session, t *sourceTable) error {
	sql, err := showCreateTable(ctx, c, quote(t.name))
	if err != nil {
		return err
	}
	var defaults []string
	if strings.Contains(sql, "nextval(") {
		sql, defaults = ddl.CutSequenceDefaults(sql, d.database, t.name)
	}
	t.definitions = []definition{{Kind: tableKind, Name: t.name, Dialect: plain, SQL: []byte(sql)}}
	for _, alter := range defaults {
		t.definitions = append(t.definitions,
			definition{Kind: defaultKind, Name: t.name, Table: t.name, Dialect: plain, SQL: []byte(alter)})
	}
	t.History = t.kind == versioned && !parseRelease(d.server.info.Version).before(loadsHistory)
	l, err := ddl.ParseTable(sql)
	if err != nil {
		return err
	}
	t.key = seq.Map(l.PrimaryKey, func(name string) keyColumn { return keyColumn{name: name} })
	t.uncertainColumns, err = t.recoverEnumValues(ctx, d.readerOf(t))
	return err
}

// holdsRows is false for the engines that only show rows which are kept elsewhere.
func (r relation) holdsRows() bool {
	return !slices.Contains([]string{"MRG_MYISAM", "BLACKHOLE", "FEDERATED", "CONNECT", "SPIDER", "SPHINX"},
		strings.ToUpper(r.engine))
}
