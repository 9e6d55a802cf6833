package mysql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/engine/mysql/ddl"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// ownPrefix begins the names of the tables that a restore keeps in its target. No backup has them.
const ownPrefix = "_holdfast_"

// relation is a table, a sequence or a view.
type relation struct{ name, kind, engine string }

func (r relation) String() string { return r.name }

func (r relation) isView() bool { return r.kind == viewKind }

func (r relation) transactional() bool {
	return r.kind != "SEQUENCE" && (r.engine == "InnoDB" || strings.EqualFold(r.engine, "RocksDB"))
}

func listRelations(ctx context.Context, c *session, database string) ([]relation, error) {
	rows, err := c.query(ctx, "SELECT table_name, table_type, engine FROM information_schema.TABLES WHERE table_schema = "+
		literal(database))
	var relations []relation
	for _, row := range rows {
		if !strings.HasPrefix(row[0], ownPrefix) {
			relations = append(relations, relation{row[0], row[1], row[2]})
		}
	}
	slices.SortFunc(relations, byName)
	return relations, err
}

// listPrograms names the routines, views, triggers and events, in an order in which they can be made.
func listPrograms(ctx context.Context, c *session, database string) ([]definition, error) {
	var programs []definition
	for _, query := range []string{
		"SELECT routine_type, routine_name, '' FROM information_schema.ROUTINES WHERE routine_schema = %s ORDER BY " +
			"CAST(routine_type AS CHAR), 2",
		"SELECT 'VIEW', table_name, '' FROM information_schema.TABLES WHERE table_schema = %s AND table_type = 'VIEW' ORDER BY 2",
		"SELECT 'TRIGGER', trigger_name, event_object_table FROM information_schema.TRIGGERS WHERE " +
			"event_object_schema = %s ORDER BY 3, action_order, 2",
		"SELECT 'EVENT', event_name, '' FROM information_schema.EVENTS WHERE event_schema = %s ORDER BY 2",
	} {
		rows, err := c.query(ctx, fmt.Sprintf(query, literal(database)))
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			programs = append(programs, definition{Kind: row[0], Name: row[1], Table: row[2]})
		}
	}
	return programs, nil
}

// readPrograms fills in the definitions of what listPrograms named. The database must be the session's.
func readPrograms(ctx context.Context, c *session, database string, programs []definition) ([]definition, error) {
	programs = slices.Clone(programs)
	for i := range programs {
		if err := programs[i].read(ctx, c, database); err != nil {
			return nil, fmt.Errorf("read the definition of %s: %w", programs[i], err)
		}
	}
	return sortViews(programs), nil
}

func (d *definition) read(ctx context.Context, c *session, database string) error {
	row, err := c.rowIn(ctx, d.namingDialect(), "SHOW CREATE "+d.Kind+" "+quote(d.Name))
	if d.Kind == viewKind && isRefusal(err) && !isCode(err, unknownTable) {
		return d.readBrokenView(ctx, c, database, err)
	} else if err != nil {
		return err
	}
	var sql string
	switch d.Kind {
	case viewKind:
		sql, d.Dialect = ddl.UnqualifyView(row[1], database), dialect{row[2], row[3], plainMode, plain.TimeZone}
		warnings, err := c.texts(ctx, "SHOW WARNINGS")
		if err != nil {
			return err
		}
		broken := slices.ContainsFunc(warnings, func(w []string) bool { return slices.Contains(brokenView, uint16(number(w[1]))) })
		d.Fragile = broken || ddl.ReadsOtherDatabase(sql)
	case eventKind:
		sql, d.Dialect = row[3], dialect{row[4], row[5], row[1], row[2]}
	case triggerKind:
		sql, d.Dialect = ddl.SetTriggerTable(ddl.UnqualifyTrigger(row[2], database), d.Table), dialect{row[3], row[4],
			row[1], plain.TimeZone}
	default:
		sql, d.Dialect = row[2], dialect{row[3], row[4], row[1], plain.TimeZone}
	}
	if sql == "" {
		return fault.Errorf(fault.PermissionDenied,
			"it has another definer; grant SHOW_ROUTINE ON *.*, or on MariaDB SELECT ON mysql.proc")
	}
	d.SQL = []byte(sql)
	return nil
}

// readBrokenView takes a view from the catalog, where SHOW CREATE fails because the server cannot resolve it.
func (d *definition) readBrokenView(ctx context.Context, c *session, database string, refusal error) error {
	rows, err := c.query(ctx, `SELECT view_definition, security_type, check_option, definer FROM information_schema.VIEWS
		WHERE table_schema = `+literal(database)+" AND table_name = "+literal(d.Name))
	if err != nil || len(rows) == 0 || rows[0][0] == "" {
		return cmp.Or(err, refusal)
	}
	row := rows[0]
	sql := fmt.Sprintf("CREATE DEFINER=%s SQL SECURITY %s VIEW %s AS %s", parseAccount(row[3]), row[1], quote(d.Name), row[0])
	if row[2] != "NONE" {
		sql += " WITH " + row[2] + " CHECK OPTION"
	}
	d.SQL, d.Dialect, d.Fragile = []byte(ddl.UnqualifyView(sql, database)), plain, true
	return nil
}

// sortViews puts each view after those that it reads, and makes it as fragile as they are.
func sortViews(programs []definition) []definition {
	views := map[string]*definition{}
	for i, d := range programs {
		if d.Kind == viewKind {
			views[d.Name] = &programs[i]
		}
	}
	var sorted []definition
	seen := map[*definition]bool{}
	var visit func(d *definition)
	visit = func(d *definition) {
		if seen[d] {
			return
		}
		seen[d] = true
		if d.Kind == viewKind {
			tokens := ddl.Tokenize(string(d.SQL))
			for i, t := range tokens {
				if other := views[t.Name()]; other != nil && ddl.IsTableName(tokens, i) {
					visit(other)
					d.Fragile = d.Fragile || other.Fragile
				}
			}
		}
		sorted = append(sorted, *d)
	}
	for i := range programs {
		visit(&programs[i])
	}
	return sorted
}

func showCreateTable(ctx context.Context, c *session, name string) (string, error) {
	row, err := c.row(ctx, "SHOW CREATE TABLE "+name)
	if err != nil {
		return "", err
	}
	return row[1], nil
}

// readCollation returns a database's default collation, or "" if there is no such database to be seen.
func readCollation(ctx context.Context, c *session, database string) (string, error) {
	found, err := c.column(ctx, "SELECT default_collation_name FROM information_schema.SCHEMATA WHERE schema_name = "+
		literal(database))
	return cmp.Or(found...), err
}
