package testenv

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Contents returns all that a database holds, by plain SQL that shares nothing with Holdfast's own
// sums: the sorted rows of each table and view, and the definitions of its objects. Two databases
// with equal Contents are the same to their users, but for the types of scalars inside JSON, and
// for whether events are enabled.
func (m *MySQL) Contents(t testing.TB, db string) map[string][]string {
	t.Helper()
	s := m.Connect(t, db)
	defer s.Close()
	s.Query(t, `SET time_zone = '+09:00'`)
	contents := map[string][]string{}
	for name, query := range mysqlDefinitionQueries {
		contents[name] = sortedLines(s.Query(t, query))
	}
	for _, table := range s.Query(t, `SELECT table_name, table_type FROM information_schema.tables WHERE table_schema = database()`) {
		name, kind := table[0], table[1]
		definition := spelledCollation.ReplaceAllString(strings.Join(s.definition(t, "TABLE", name), "\n"), "")
		contents["definition of "+name] = strings.Split(strings.ReplaceAll(definition, "nextval("+backquote(db)+".", "nextval("), "\n")
		contents["rows of "+name] = sortedLines(s.Query(t, s.rowsQuery(t, name, kind)))
	}
	if m.Version == MariaDB {
		s.Query(t, `SET sql_mode = ORACLE`) // for SHOW CREATE PACKAGE
	}
	for _, object := range s.Query(t, `SELECT routine_type, routine_name FROM information_schema.routines WHERE routine_schema = database()`) {
		contents[object[0]+" "+object[1]] = s.definition(t, object[0], object[1])
	}
	for _, event := range s.Query(t, `SELECT event_name FROM information_schema.events WHERE event_schema = database()`) {
		contents["EVENT "+event[0]] = s.definition(t, "EVENT", event[0])
		for i, field := range contents["EVENT "+event[0]] {
			contents["EVENT "+event[0]][i] = eventStatus.ReplaceAllString(field, "PRESERVE")
		}
	}
	return contents
}

// definition drops the semicolon that MySQL keeps when a program was made by one statement of several.
func (s *MySQLSession) definition(t testing.TB, kind, name string) []string {
	t.Helper()
	row := s.Query(t, "SHOW CREATE "+kind+" "+backquote(name))[0]
	for i := range row {
		row[i] = strings.TrimSuffix(row[i], ";")
	}
	return row
}

// eventStatus differs between a database and its copy, in which no event starts.
var eventStatus = regexp.MustCompile(`PRESERVE (ENABLE|DISABLE)`)

// spelledCollation is in a column's definition or not, by how the column was first written.
// The query for columns has the collation itself.
var spelledCollation = regexp.MustCompile(` (CHARACTER SET|COLLATE) \w+`)

var mysqlDefinitionQueries = map[string]string{
	"defaults":  `SELECT default_collation_name FROM information_schema.schemata WHERE schema_name = database()`,
	"relations": `SELECT table_name, table_type FROM information_schema.tables WHERE table_schema = database()`,
	"columns":   `SELECT table_name, column_name, collation_name FROM information_schema.columns WHERE table_schema = database()`,
	"triggers": `SELECT event_object_table, action_timing, event_manipulation, action_order, trigger_name,
		trim(TRAILING ';' FROM action_statement), definer, sql_mode, collation_connection FROM information_schema.triggers WHERE trigger_schema = database()`,
	"foreign keys": `SELECT table_name, constraint_name, referenced_table_name, if(unique_constraint_schema = database(), '', unique_constraint_schema)
		FROM information_schema.referential_constraints WHERE constraint_schema = database()`,
}

func (s *MySQLSession) rowsQuery(t testing.TB, table, kind string) string {
	t.Helper()
	var values []string
	for _, column := range s.Query(t, "SHOW COLUMNS FROM "+backquote(table)) {
		values = append(values, fmt.Sprintf(exactly(column[1]), backquote(column[0])))
	}
	from := " FROM " + backquote(table)
	if kind == "SYSTEM VERSIONED" {
		if !strings.Contains(s.Query(t, "SHOW CREATE TABLE "+backquote(table))[0][1], "PERIOD FOR SYSTEM_TIME") {
			values = append(values, "row_start", "row_end")
		}
		from += " FOR SYSTEM_TIME ALL"
	}
	return "SELECT " + strings.Join(values, ", ") + from
}

// exactly returns the format of an expression that loses nothing of a value of that type.
func exactly(columnType string) string {
	name := columnType[:strings.IndexAny(columnType+" ", "( ")]
	switch name {
	case "tinyint", "smallint", "mediumint", "int", "bigint", "decimal", "date", "datetime", "timestamp", "time", "year":
		return "concat(%s)"
	case "float", "double":
		return "concat(CAST(%s AS DOUBLE))"
	case "enum", "set":
		return "concat(CAST(%[1]s AS UNSIGNED), ':', hex(%[1]s))"
	case "json":
		return "CAST(CAST(%s AS CHAR) AS JSON)"
	}
	return "hex(%s)"
}

func backquote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func sortedLines(rows [][]string) []string {
	lines := []string{}
	for _, row := range rows {
		lines = append(lines, strings.Join(row, " | "))
	}
	slices.Sort(lines)
	return lines
}
