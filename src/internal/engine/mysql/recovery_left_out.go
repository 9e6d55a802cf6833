package mysql

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/mysql/ddl"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

const (
	// leftOutTable is in the scratch server, which is all that the loading of a base and its replay share.
	leftOutTable = "mysql.holdfast_left_out"
	tableObject  = "table"
)

// leftOutObject is one that a replay does not have as the source had it.
type leftOutObject struct {
	// Kind is as in engine.Omission. A database has no Name.
	Kind, Database, Name, Cause string
	// Placeholder says that the table has not even the source's definition.
	Placeholder bool
	// PutBack is the statement that makes a foreign key again.
	PutBack string
}

func (o leftOutObject) is(kind string, name ddl.Name) bool {
	return o.Kind == kind && o.Database == name.Database && o.Name == name.Name
}

type leftOutObjects []leftOutObject

func readLeftOut(ctx context.Context, c *session) (objects leftOutObjects, err error) {
	row, err := c.row(ctx, "SELECT objects FROM "+leftOutTable)
	if err != nil {
		return nil, err
	}
	return objects, json.Unmarshal([]byte(row[0]), &objects)
}

func (l leftOutObjects) write(ctx context.Context, c *session) error {
	encoded, err := json.Marshal(l)
	if err != nil {
		return err
	}
	return c.run(ctx, "CREATE TABLE IF NOT EXISTS "+leftOutTable+" (id int PRIMARY KEY, objects longblob)",
		"REPLACE "+leftOutTable+" VALUES (1, "+literal(string(encoded))+")")
}

func (l leftOutObjects) tables() leftOutObjects {
	return seq.Filter(l, func(o leftOutObject) bool { return o.Kind == tableObject })
}

func (l leftOutObjects) find(kind string, name ddl.Name) *leftOutObject {
	if i := slices.IndexFunc(l, func(o leftOutObject) bool { return o.is(kind, name) }); i >= 0 {
		return &l[i]
	}
	return nil
}

// add keeps the first cause of an object.
func (l *leftOutObjects) add(o leftOutObject) {
	if l.find(o.Kind, ddl.Name{Database: o.Database, Name: o.Name}) == nil {
		*l = append(*l, o)
	}
}

func (l *leftOutObjects) remove(kind string, name ddl.Name) {
	*l = slices.DeleteFunc(*l, func(o leftOutObject) bool { return o.is(kind, name) })
}

// spread leaves a table out for the cause of another, if that one is.
func (l *leftOutObjects) spread(from, to ddl.Name) {
	if o := l.find(tableObject, from); o != nil {
		copied := *o
		copied.Database, copied.Name = to.Database, to.Name
		l.add(copied)
	}
}

// follow keeps the list true through a change that has been applied.
func (l *leftOutObjects) follow(c ddl.Change) {
	switch {
	case c.Verb == "DROP" && c.Kind == "DATABASE":
		*l = slices.DeleteFunc(*l, func(o leftOutObject) bool { return o.Database == c.Objects[0].Database })
	case c.Verb == "DROP" || c.Kind != tableKind && c.Kind != "DATABASE":
		for _, name := range c.Objects {
			l.remove(strings.ToLower(c.Kind), name)
		}
	case c.Verb == "CREATE" && c.Uses != nil:
		if like := l.find(tableObject, *c.Uses); like != nil && like.Cause != engine.Excluded {
			l.spread(*c.Uses, c.Objects[0])
		}
	case c.Verb == "ALTER" && len(c.Objects) == 2:
		l.spread(c.Objects[0], c.Objects[1])
		l.spread(c.Objects[1], c.Objects[0])
	}
	for _, rename := range c.Renames {
		if o := l.find(tableObject, rename.From); o != nil {
			o.Database, o.Name = rename.To.Database, rename.To.Name
		}
	}
}
