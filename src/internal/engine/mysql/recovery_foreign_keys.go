package mysql

import (
	"context"
	"slices"

	"github.com/holdfast-db/holdfast/src/internal/engine/mysql/ddl"
)

// detachKeys drops the foreign keys that have a table which is missing or left out at either end.
func (l *leftOutObjects) detachKeys(ctx context.Context, c *session) (detached bool, err error) {
	keys, err := c.query(ctx, `SELECT k.constraint_schema, k.table_name, k.constraint_name, k.unique_constraint_schema,
		k.referenced_table_name, p.table_name FROM information_schema.REFERENTIAL_CONSTRAINTS k
		LEFT JOIN information_schema.TABLES p ON p.table_schema = k.unique_constraint_schema AND p.table_name = k.referenced_table_name`)
	for _, row := range keys {
		child, parent := ddl.Name{Database: row[0], Name: row[1]}, ddl.Name{Database: row[3], Name: row[4]}
		if row[5] == "" || l.find(tableObject, child) != nil || l.find(tableObject, parent) != nil {
			if err := l.detachKey(ctx, c, child, row[2]); err != nil {
				return false, err
			}
			detached = true
		}
	}
	return detached, err
}

func (l *leftOutObjects) detachKey(ctx context.Context, c *session, child ddl.Name, name string) error {
	at := qualify(child.Database, child.Name)
	sql, err := showCreateTable(ctx, c, at)
	if err != nil {
		return err
	}
	schema, err := ddl.ParseTable(sql)
	if err != nil {
		return err
	}
	for _, k := range schema.ForeignKeys() {
		if k.Name == name {
			l.add(leftOutObject{
				Kind: "constraint", Database: child.Database, Name: child.Name + "." + name, Cause: "a table that it joins is left out",
				PutBack: "ALTER TABLE " + at + " " + k.AddClause(func(parent string) string { return qualify(child.Database, parent) }),
			})
		}
	}
	return c.run(ctx, "ALTER TABLE "+at+" DROP FOREIGN KEY "+quote(name))
}

// attachKeys makes the detached keys again. One that the server refuses stays left out.
func (l *leftOutObjects) attachKeys(ctx context.Context, c *session) error {
	for _, o := range slices.Clone(*l) {
		if o.PutBack == "" {
			continue
		}
		if err := c.run(ctx, o.PutBack); err == nil {
			l.remove(o.Kind, ddl.Name{Database: o.Database, Name: o.Name})
		} else if !isRefusal(err) {
			return err
		}
	}
	return nil
}
