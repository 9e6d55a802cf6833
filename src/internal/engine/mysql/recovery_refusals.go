package mysql

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	gomysql "github.com/go-sql-driver/mysql"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/mysql/ddl"
)

// The log is of the whole server, and a base may hold less, or differ from what the log expects. This file finds the way on
// after the applier has refused a transaction. Where a table cannot have the source's rows, the replay goes on without it.

const (
	rowNotFound     = 1032
	unknownXID      = 1397
	rowIsReferenced = 1451
	parentIsMissing = 1452

	notInBase = "the backup that the replay starts from does not hold it"
	// unloggedWrite is the usual cause of rows that the log does not explain.
	unloggedWrite = "a write with sql_log_bin = 0, which is not in the log"
)

var (
	// quotedQuery ends the applier's message about a statement.
	quotedQuery  = regexp.MustCompile(`(?s)Error '(.*?)' on query\. Default database:.*`)
	refusedTable = regexp.MustCompile(`event on table (.+?); |[Tt]able '(.+?)' (?:doesn't exist|cannot be converted)`)
	missingName  = regexp.MustCompile(`(?:Unknown database|incorrect time zone:) '(.+?)'(?:'|,|$)`)
)

// overcome changes the scratch server so that the transaction can be tried again, or says that it must be skipped.
func (r *recovery) overcome(ctx context.Context, t relayedTransaction, refusal *gomysql.MySQLError) (skip bool, err error) {
	if match := quotedQuery.FindStringSubmatch(refusal.Message); match != nil {
		refusal.Message = match[1]
	}
	if !isRefusal(refusal) {
		return false, fmt.Errorf("the scratch server failed in transaction %s: %w", t.GTID, classify(redact("", refusal)))
	}
	var changed bool
	switch name := missingName.FindStringSubmatch(refusal.Message); {
	case name != nil && refusal.Number == unknownDatabase:
		changed, err = r.addDatabase(ctx, name[1])
	case name != nil && refusal.Number == unknownTimeZone:
		changed, err = loadTimeZone(ctx, r.admin, name[1])
	case isCode(refusal, rowIsReferenced, parentIsMissing):
		changed, err = r.leftOut.detachKeys(ctx, r.admin)
	case refusal.Number == unknownXID:
		// It was prepared before the base. The snapshot's lock would have waited for one that had changed the base's tables.
		return true, nil
	}
	switch {
	case changed || err != nil:
		return false, err
	case t.change != nil:
		return r.overcomeChange(ctx, t, refusal)
	}
	return false, r.overcomeRows(ctx, t, refusal)
}

// addDatabase makes one that the log uses and the base lacks. A table that the log makes in it can then be renamed into another.
// The log does not have the defaults that such a table takes, so they are those of the base's first database.
func (r *recovery) addDatabase(ctx context.Context, name string) (added bool, err error) {
	if collation, err := readCollation(ctx, r.admin, name); err != nil || collation != "" {
		return false, err
	}
	row, err := r.admin.row(ctx, `SELECT COALESCE((SELECT default_collation_name FROM information_schema.SCHEMATA
		WHERE schema_name NOT IN (`+list(systemDatabases, literal)+`) ORDER BY schema_name LIMIT 1), 'utf8mb4_0900_ai_ci')`)
	if err != nil {
		return false, err
	}
	r.leftOut.add(leftOutObject{Kind: engine.DatabaseKind, Database: name, Cause: notInBase})
	return true, r.admin.run(ctx, "CREATE DATABASE "+quote(name)+" COLLATE "+quote(row[0]))
}

// ensureTable makes a placeholder for a table that is not there, so that statements can rename and drop it.
func (r *recovery) ensureTable(ctx context.Context, table ddl.Name, cause string) (made bool, err error) {
	if _, err := r.addDatabase(ctx, table.Database); err != nil {
		return false, err
	}
	found, err := r.admin.query(ctx, "SELECT 1 FROM information_schema.TABLES WHERE table_schema = "+literal(table.Database)+
		" AND table_name = "+literal(table.Name))
	if err != nil || len(found) > 0 {
		return false, err
	}
	r.leftOut.remove(tableObject, table)
	r.leftOut.add(leftOutObject{Kind: tableObject, Database: table.Database, Name: table.Name, Cause: cause, Placeholder: true})
	return true, r.leftOut.createPlaceholder(ctx, r.admin, table)
}

// createPlaceholder first detaches the keys that refer to the table, whose columns it lacks.
func (l *leftOutObjects) createPlaceholder(ctx context.Context, c *session, table ddl.Name) error {
	if _, err := l.detachKeys(ctx, c); err != nil {
		return err
	}
	return c.run(ctx, "CREATE TABLE "+qualify(table.Database, table.Name)+" (placeholder multipoint)")
}

func causeOfAbsence(table ddl.Name) string {
	return fmt.Sprintf("its rows are those of %s.%s, and the backup that the replay starts from does not hold that", table.Database, table.Name)
}

func (r *recovery) overcomeChange(ctx context.Context, t relayedTransaction, refusal *gomysql.MySQLError) (skip bool, err error) {
	c := t.change
	for _, table := range tablesNeededBy(*c) {
		made, err := r.ensureTable(ctx, table, causeOfAbsence(table))
		if made || err != nil {
			return false, err
		}
	}
	cause := fmt.Sprintf("the scratch server refused the %s of %s: %v", c.Verb, t.Committed.Format(time.RFC3339), redact(t.sql, refusal))
	named := slices.Clone(c.Objects)
	for _, rename := range c.Renames {
		named = append(named, rename.From, rename.To)
	}
	for _, name := range named {
		switch {
		case c.Kind == tableKind:
			if _, err := r.ensureTable(ctx, name, cause); err != nil {
				return false, err
			}
		case c.Verb == "DROP" || c.Kind == "DATABASE":
			r.leftOut.remove(strings.ToLower(c.Kind), name)
			continue
		}
		r.leftOut.add(leftOutObject{Kind: strings.ToLower(c.Kind), Database: name.Database, Name: name.Name, Cause: cause})
	}
	return true, nil
}

// tablesNeededBy returns those that must exist before a change.
func tablesNeededBy(c ddl.Change) (needed []ddl.Name) {
	if c.Kind == tableKind && c.Verb != "CREATE" {
		needed = slices.Clone(c.Objects)
	}
	if c.Uses != nil {
		needed = append(needed, *c.Uses)
	}
	for i, rename := range c.Renames {
		if !slices.ContainsFunc(c.Renames[:i], func(earlier ddl.Rename) bool { return earlier.To == rename.From }) {
			needed = append(needed, rename.From)
		}
	}
	return needed
}

func (r *recovery) overcomeRows(ctx context.Context, t relayedTransaction, refusal *gomysql.MySQLError) error {
	table, found, err := r.tableNamedIn(ctx, refusal.Message)
	if err != nil {
		return err
	} else if !found || r.leftOut.find(tableObject, table) != nil {
		return errCannotReplay(t, redact("", refusal).Error())
	}
	if made, err := r.ensureTable(ctx, table, causeOfAbsence(table)); made || err != nil {
		return err
	}
	cause, err := r.explainRows(ctx, table, refusal)
	cause = fmt.Sprintf("at %s %s", t.Committed.Format(time.RFC3339Nano), cause)
	r.leftOut.add(leftOutObject{Kind: tableObject, Database: table.Database, Name: table.Name, Cause: cause})
	return err
}

// tableNamedIn splits the name by the databases that there are, as the server puts only a dot between its parts.
func (r *recovery) tableNamedIn(ctx context.Context, message string) (table ddl.Name, found bool, err error) {
	match := refusedTable.FindStringSubmatch(message)
	if match == nil {
		return table, false, nil
	}
	databases, err := r.admin.column(ctx, "SHOW DATABASES")
	for _, database := range databases {
		if name, ok := strings.CutPrefix(cmp.Or(match[1], match[2]), database+"."); ok && len(database) > len(table.Database) {
			table, found = ddl.Name{Database: database, Name: name}, true
		}
	}
	return table, found, err
}

func (r *recovery) explainRows(ctx context.Context, table ddl.Name, refusal *gomysql.MySQLError) (string, error) {
	switch refusal.Number {
	case duplicateEntry:
		return "the log adds a row that is there already, as after " + unloggedWrite, nil
	case rowNotFound:
	default:
		return fmt.Sprintf("its rows in the log do not fit it (error %d), as after %s", refusal.Number, unloggedWrite), nil
	}
	row, err := r.admin.row(ctx, "SELECT MAX(data_type = 'json') AND NOT MAX(column_key = 'PRI') FROM information_schema.COLUMNS "+
		"WHERE table_schema = "+literal(table.Database)+" AND table_name = "+literal(table.Name))
	if err == nil && row[0] == "1" {
		return "the log changes a row that is not there: the table has no primary key, and a dump changes the type of some " +
			"numbers in JSON; give it a primary key", nil
	}
	return "the log changes a row that is not there, as after " + unloggedWrite, err
}
