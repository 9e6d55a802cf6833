package mysql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/mysql/ddl"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// journal is all that a swap does. It is stored in the target before the first change, and finishSwap can
// carry it out from any point at which an earlier try was stopped.
type journal struct {
	// ID is the id of the storedDatabase that is restored.
	ID    string        `json:"id"`
	Marks []engine.Mark `json:"marks,omitempty"`
	// BackedUpMarks are those that come back with the data.
	BackedUpMarks []engine.Mark `json:"backedUpMarks,omitempty"`
	// Staging is the database to drop, and Dated the one that keeps what is displaced, if any.
	Staging string `json:"staging,omitempty"`
	Dated   string `json:"dated,omitempty"`
	// OldCollation is the target's, and Collation is set if that must change.
	OldCollation string `json:"oldCollation,omitempty"`
	Collation    string `json:"collation,omitempty"`
	// Moves are done by one statement: first the displaced tables, then the staged ones.
	Moves []move `json:"moves"`
	// Children stay, and have foreign keys to tables that move. Keys are the statements that recreate those.
	Children []tableName `json:"children,omitempty"`
	Keys     []string    `json:"keys,omitempty"`
	// Old are the target's definitions that New replaces.
	Old []definition `json:"old,omitempty"`
	New []definition `json:"new,omitempty"`
	// Grants give back the privileges on routines that were dropped to be made again.
	Grants []string `json:"grants,omitempty"`
	// Omissions and LostRows are what the load left out, for the restore that finishes the swap to report.
	Omissions []engine.Omission `json:"omissions,omitempty"`
	LostRows  int64             `json:"lostRows,omitempty"`
	// Done says that only the staging database and the marks are left to deal with.
	Done bool `json:"done,omitempty"`

	// incomingKeys are the children's keys, to be checked before the journal is stored.
	incomingKeys []childKey
	// outgoingKeys names the keys that the displaced tables lose.
	outgoingKeys []string
}

type move struct {
	From tableName `json:"from"`
	To   tableName `json:"to"`
}

type childKey struct {
	child string
	key   ddl.ForeignKey
}

func (j *journal) addMark(m *engine.Mark) {
	if m != nil && !slices.ContainsFunc(j.Marks, func(old engine.Mark) bool { return old.Key == m.Key }) {
		j.Marks = append(j.Marks, *m)
	}
}

// planSwap looks at the target as it is now, and fails if it may not be changed.
func (r *restore) planSwap(ctx context.Context) (j *journal, err error) {
	j = &journal{ID: r.db.id}
	if !r.inPlace() {
		j.Staging = r.staging
	}
	target := r.opts.Target
	if j.OldCollation, err = readCollation(ctx, r.admin, target); err != nil {
		return nil, err
	}
	if j.OldCollation != "" {
		if err := r.planDisplacement(ctx, j); err != nil {
			return nil, err
		}
		if !r.db.partial && j.OldCollation != r.db.Collation {
			j.Collation = r.db.Collation
		}
	}
	for _, t := range r.db.tables {
		j.Moves = append(j.Moves, move{r.staged[t.Name], tableName{target, t.Name}})
	}
	return j, nil
}

// objectsToReplace returns the target's tables and other definitions that the restore would replace.
func (r *restore) objectsToReplace(ctx context.Context) (tables []relation, programs []definition, err error) {
	target := r.opts.Target
	if tables, err = listRelations(ctx, r.admin, target); err != nil {
		return nil, nil, err
	}
	if programs, err = listPrograms(ctx, r.admin, target); err != nil {
		return nil, nil, err
	}
	if !r.db.partial {
		if len(tables)+len(programs) > 0 && !r.opts.Replace {
			return nil, nil, engine.TargetExists(target)
		}
		return slices.DeleteFunc(tables, relation.isView), programs, nil
	}
	tables = slices.DeleteFunc(tables, func(t relation) bool { return !r.restores(t.name) })
	if len(tables) > 0 && !r.opts.Replace {
		return nil, nil, fault.Errorf(fault.TargetExists, "database %q already has %s; restore into another database, "+
			"or ask to replace, which keeps the present rows in a dated database", target, engine.Some(tables))
	}
	if i := slices.IndexFunc(tables, relation.isView); i >= 0 {
		return nil, nil, fault.Errorf(fault.Unsupported, "%s is now a view, so it cannot be replaced alone", tables[i])
	}
	for _, d := range ofKind(programs, triggerKind) {
		if !r.restores(d.Table) && slices.ContainsFunc(r.db.programs,
			func(n definition) bool { return n.Kind == d.Kind && n.Name == d.Name }) {
			return nil, nil, fault.Errorf(fault.TargetExists, "%s is now on table %s; drop or rename it first", d, d.Table)
		}
	}
	return tables, seq.Filter(programs, func(d definition) bool { return r.restores(d.Table) }), nil
}

func (r *restore) restores(table string) bool { return r.staged[table] != tableName{} }

func (r *restore) planDisplacement(ctx context.Context, j *journal) error {
	target := r.opts.Target
	tables, programs, err := r.objectsToReplace(ctx)
	if err != nil {
		return err
	}
	if err := r.admin.run(ctx, "USE "+quote(target)); err != nil {
		return err
	}
	if len(tables)+len(programs) > 0 {
		taken, err := r.admin.column(ctx, "SHOW DATABASES")
		if err != nil {
			return err
		}
		j.Dated = engine.DatedName(target, maxName, time.Now(), taken)
		if r.inPlace() || len(r.grants.missing(j.Dated, restorePrivileges...)) > 0 {
			pattern := escapeLike(strings.TrimRight(j.Dated, "0123456789_")+"_") + "%"
			return fault.Errorf(fault.PermissionDenied,
				"permission denied to replace: that takes a staging database, and one for what is displaced; "+
					"GRANT ALL ON `holdfast\\_restore\\_%%`.* TO %s; GRANT ALL ON %s.* TO %[1]s; "+
					"or restore into an empty database", r.grants.account, quote(pattern))
		}
	}
	for _, t := range tables {
		j.Moves = append(j.Moves, move{tableName{target, t.name}, tableName{j.Dated, t.name}})
	}
	if j.Old, err = readPrograms(ctx, r.admin, target, programs); err != nil {
		return err
	}
	if err := r.planOutgoingKeys(ctx, j, tables); err != nil {
		return err
	}
	return r.planIncomingKeys(ctx, j, tables)
}

// planOutgoingKeys has the displaced tables lose their foreign keys to all that stays live, in any database.
// Such a key would block deletes there, or let them cascade into what is kept.
func (r *restore) planOutgoingKeys(ctx context.Context, j *journal, displaced []relation) error {
	keys, err := r.admin.query(ctx, `SELECT DISTINCT table_name, constraint_name, referenced_table_schema, referenced_table_name
		FROM information_schema.KEY_COLUMN_USAGE WHERE referenced_table_name IS NOT NULL AND table_schema = `+
		literal(r.opts.Target)+` ORDER BY 1, 2`)
	moves := namesOf(displaced)
	for _, row := range keys {
		if moves[row[0]] && (row[2] != r.opts.Target || !moves[row[3]]) {
			j.Keys = append(j.Keys, "ALTER TABLE "+qualify(j.Dated, row[0])+" DROP FOREIGN KEY "+quote(row[1]))
			j.outgoingKeys = append(j.outgoingKeys, row[0]+"."+row[1])
		}
	}
	return err
}

// planIncomingKeys finds the foreign keys from tables that stay to tables that move. A key follows its
// parent to the dated database, so it is made again.
func (r *restore) planIncomingKeys(ctx context.Context, j *journal, displaced []relation) error {
	target := r.opts.Target
	keys, err := r.admin.query(ctx, `SELECT DISTINCT table_schema, table_name, constraint_name, referenced_table_name
		FROM information_schema.KEY_COLUMN_USAGE WHERE referenced_table_schema = `+literal(target)+` ORDER BY 1, 2, 3`)
	if err != nil {
		return err
	}
	moves := namesOf(displaced)
	for _, row := range keys {
		child, name, parent := tableName{row[0], row[1]}, row[2], row[3]
		drop := " DROP FOREIGN KEY " + quote(name)
		switch {
		case child.Database == r.staging && !r.inPlace(), strings.HasPrefix(child.Table, ownPrefix):
		case child.Database != target && moves[parent]:
			return fault.Errorf(fault.Unsupported,
				"table %s of another database has foreign key %s into %s, which would follow the displaced table; "+
					"drop it first, or restore under another name", child, name, parent)
		case child.Database != target:
		case !moves[child.Table] && r.restores(parent):
			k, index, err := readForeignKey(ctx, r.admin, child, name)
			if err != nil {
				return err
			}
			j.Children, j.incomingKeys = append(j.Children, child), append(j.incomingKeys, childKey{child.Table, k})
			if index != "" { // one that the server made for the key would take the key's name; a renamed one is the user's
				j.Keys = append(j.Keys, fmt.Sprintf("ALTER TABLE %s RENAME INDEX %s TO %[2]s", child, quote(index)))
			}
			j.Keys = append(j.Keys, "ALTER TABLE "+child.String()+drop,
				"ALTER TABLE "+child.String()+" "+k.AddClause(func(table string) string { return qualify(target, table) }))
		}
	}
	return nil
}

func readForeignKey(ctx context.Context, c *session, table tableName, name string) (_ ddl.ForeignKey, index string, _ error) {
	sql, err := showCreateTable(ctx, c, table.String())
	if err != nil {
		return ddl.ForeignKey{}, "", err
	}
	l, err := ddl.ParseTable(sql)
	for _, k := range l.ForeignKeys() {
		if k.Name == name {
			return k, l.IndexFor(k), nil
		}
	}
	return ddl.ForeignKey{}, "", cmp.Or(err, fmt.Errorf("foreign key %s of %s was dropped just now", name, table))
}
