package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/dumparchive"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// refusedTable is a table whose rows the server would not take. They were all in the source, so the cause is
// something that is evaluated for each row: a CHECK, a domain or a generated column.
type refusedTable struct {
	*loader
	table *storedTable
	entry entry
	// withPath says that those expressions need the source's search path.
	withPath bool
}

// reloadRefused loads the refused tables again, one at a time, and compares them.
func (f *rowLoader) reloadRefused(ctx context.Context) error {
	var reloaded []storedTable
	for i, t := range f.db.tables {
		cause := f.refused[t.relationName]
		if cause == nil {
			continue
		}
		delete(f.refused, t.relationName)
		r := &refusedTable{loader: f.loader, table: &f.db.tables[i], entry: f.entryOf(t), withPath: isUndefined(cause)}
		if err := r.reload(ctx); err != nil {
			return err
		}
		reloaded = append(reloaded, *r.table)
	}
	if len(reloaded) == 0 {
		return nil
	}
	return f.sessions.run(ctx, []task{f.comparison(tableBatch{tables: reloaded})})
}

// reload removes one obstacle after another. A CHECK is added again when all rows are in, and only then judged.
func (r *refusedTable) reload(ctx context.Context) error {
	c := r.sessions[0]
	if err := truncate(ctx, c, *r.table); err != nil {
		return err
	}
	for {
		cause := c.atomically(ctx, func() error { return r.withRows(ctx, *r.table, r.load) })
		if !isRefusal(cause) {
			return cause
		}
		if isUndefined(cause) && !r.withPath {
			r.withPath = true
			continue
		}
		removed, err := r.relaxTable(ctx, cause)
		switch {
		case err != nil:
			return err
		case !removed && !r.opts.KeepGoing:
			return cause
		case !removed:
			return r.loadBeside(ctx, cause)
		}
	}
}

func truncate(ctx context.Context, c *session, t storedTable) error {
	sql, err := value[string](ctx, c, `SELECT concat('TRUNCATE ', CASE relkind WHEN 'r' THEN 'ONLY ' END, $1::text)
		FROM pg_class WHERE oid = $1::text::regclass`, t.sql())
	if err != nil {
		return err
	}
	return c.statements(ctx, sql)
}

// rowCopier copies rows of the refused table into it, or into another with the same columns.
type rowCopier func(into storedTable) error

// withRows has load put the rows into t: all at once, or in a restore in parts, one part with each call.
func (r *refusedTable) withRows(ctx context.Context, t storedTable, load func(context.Context, rowCopier) error) error {
	c := r.sessions[0]
	if !r.inParts() {
		return load(ctx, func(into storedTable) error {
			return r.eachSource(ctx, into, func(t *storedTable, binary bool, rows io.Reader) error { return c.rows(ctx, t.copyInto(binary), rows) })
		})
	}
	r.partSums.forget(t)
	return r.eachSource(ctx, t, func(t *storedTable, binary bool, rows io.Reader) error {
		return r.loadInParts(ctx, c, t, binary, rows, func(part io.Reader) error {
			return load(ctx, func(into storedTable) error { return c.rows(ctx, into.copyInto(binary), part) })
		})
	})
}

func (r *refusedTable) eachSource(ctx context.Context, t storedTable, take rowTaker) error {
	t.mask.startOver()
	for _, source := range r.rowSources([]storedTable{t}) {
		if err := source(ctx, take); err != nil {
			return err
		}
	}
	return nil
}

func (r *refusedTable) load(ctx context.Context, copyRows rowCopier) error {
	if !r.withPath {
		return copyRows(*r.table)
	}
	c, rows := r.sessions[0], r.entry
	rows.Kind, rows.Needs = "TABLE DATA", []int{r.entry.ID}
	rows.ID = 0
	plan, err := r.planSearchPath(ctx, rows, r.table.sql())
	if err != nil {
		return err
	}
	if plan.runner != "" {
		return r.insertAsRunner(ctx, plan, copyRows)
	}
	if err := c.statements(ctx, plan.enter()); err != nil {
		return err
	}
	if err := copyRows(*r.table); err != nil {
		return err
	}
	return c.statements(ctx, plan.leave())
}

// insertAsRunner passes the rows through a plain table, as a COPY can only run as the session's user.
func (r *refusedTable) insertAsRunner(ctx context.Context, plan searchPathPlan, copyRows rowCopier) error {
	c, incoming := r.sessions[0], r.table.plainAs(relationName{text(r.workSchema()), "incoming"})
	if err := c.statements(ctx, "CREATE SCHEMA "+r.workSchema()+";"+incoming.createPlain()); err != nil {
		return err
	}
	if err := copyRows(incoming); err != nil {
		return err
	}
	insert, err := value[string](ctx, c, `
		SELECT format('INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s;', $1::text, string_agg(quote_ident(attname), ', '),
			string_agg(format('%I::%s', attname, format_type(atttypid, atttypmod)), ', '), $2::text)
		FROM pg_attribute WHERE attrelid = $1::text::regclass AND attnum > 0
			AND attname IN (SELECT attname FROM pg_attribute WHERE attrelid = $2::text::regclass)`, r.table.sql(), incoming.sql())
	if err != nil {
		return err
	}
	if err := c.attempt(ctx, r.asRunner(plan, insert)); err != nil {
		return fmt.Errorf("%s: %w", statementStart(insert), serverErrorIn(err))
	}
	return nil
}

// relaxTable reports false if nothing is left that could have caused the error.
func (r *refusedTable) relaxTable(ctx context.Context, cause error) (bool, error) {
	e, _ := errors.AsType[*pgconn.PgError](cause)
	switch {
	case e.Code == notNullViolation && e.ColumnName != "":
		return r.alterColumns(ctx, cause, "DROP NOT NULL", "made without NOT NULL on ", "attnotnull AND attname = "+dollarQuoted(e.ColumnName))
	case e.Code == checkViolation && e.DataTypeName != "":
		return r.liftDomainChecks(ctx, e.ConstraintName)
	case e.Code == checkViolation && e.ConstraintName == "":
		return false, nil // no partition takes the row
	}
	if lifted, err := r.liftTableChecks(ctx); lifted || err != nil {
		return lifted, err
	}
	if lifted, err := r.liftDomainChecks(ctx, ""); lifted || err != nil {
		return lifted, err
	}
	return r.alterColumns(ctx, cause, "DROP EXPRESSION", "made without computing ", "attgenerated = 's'")
}

// alterColumns weakens, with KeepGoing, the columns that fit a condition on pg_attribute.
func (r *refusedTable) alterColumns(ctx context.Context, cause error, action, outcome, condition string) (bool, error) {
	c := r.sessions[0]
	columns, err := column[string](ctx, c, `SELECT quote_ident(attname) FROM pg_attribute
		WHERE attrelid = $1::text::regclass AND NOT attisdropped AND `+condition, r.table.sql())
	if err != nil || len(columns) == 0 || !r.opts.KeepGoing {
		return false, err
	}
	statements := seq.Map(columns, func(name string) string { return "ALTER TABLE " + r.table.sql() + " ALTER " + name + " " + action })
	if err := c.attempt(ctx, strings.Join(statements, ";")); err != nil {
		return false, unlessRefusal(err)
	}
	return true, r.omit(r.entry, omission{sql: r.entry.SQL(), outcome: outcome + text(strings.Join(columns, ", ")).String(), cause: cause})
}

// loadBeside is the last resort. The rows go into a plain table of their own, and the real one stays empty.
func (r *refusedTable) loadBeside(ctx context.Context, cause error) error {
	const suffix = "_rows"
	name := r.table.Name[:min(len(r.table.Name), maxName-len(suffix))]
	beside := r.table.plainAs(relationName{r.table.Schema, text(strings.ToValidUTF8(string(name), "")) + suffix})
	err := r.sessions[0].atomically(ctx, func() error {
		if err := r.sessions[0].statements(ctx, beside.createPlain()); err != nil {
			return err
		}
		return r.withRows(ctx, beside, func(_ context.Context, copyRows rowCopier) error { return copyRows(beside) })
	})
	if isRefusal(err) && r.opts.AcceptLoss {
		return nil // the comparison names the table
	} else if err != nil {
		return cause
	}
	*r.table = beside
	o := omission{outcome: fmt.Sprintf("left empty, with its rows in %s, in columns of plain types", beside.relationName), cause: cause}
	// Under another locale a row can fall outside the bounds of every partition.
	if r.classify(r.entry, cause) == engine.ScratchLacks || r.opts.Scratch && r.localeDiffers && sqlState(cause) == checkViolation {
		o.class = engine.RowsUntested
	}
	return r.omit(r.entry, o)
}

// check is a CHECK constraint of a table or a domain.
type check struct {
	Schema, Owner, Of, Name string
	Drop, Add, Comment      string
}

// selectChecks follows a list named checks of pg_constraint's OIDs.
const selectChecks = `
	SELECT nspname::text, pg_get_userbyid(coalesce(relowner, typowner))::text, coalesce(relname, typname)::text, conname::text,
		format('ALTER %s %s DROP CONSTRAINT IF EXISTS %I;', kind, object, conname),
		format('ALTER %s %s ADD CONSTRAINT %I %s;', kind, object, conname, pg_get_constraintdef(k.oid)),
		format('COMMENT ON CONSTRAINT %I ON %s %s IS %L;', conname, nullif(kind, 'TABLE'), object, obj_description(k.oid, 'pg_constraint'))
	FROM checks JOIN pg_constraint k USING (oid) JOIN pg_namespace n ON n.oid = connamespace
		LEFT JOIN pg_class c ON c.oid = conrelid LEFT JOIN pg_type t ON t.oid = contypid,
		concat(CASE conrelid WHEN 0 THEN 'DOMAIN' ELSE 'TABLE' END) kind, format('%I.%I', nspname, coalesce(relname, typname)) object
	WHERE contype = 'c' ORDER BY coninhcount > 0, k.oid`

// liftTableChecks drops the checks of the table's whole family, as an inherited one can only be dropped at
// the parent. A parent of a single table is live, and is left alone.
func (r *refusedTable) liftTableChecks(ctx context.Context) (bool, error) {
	return r.lift(ctx, `WITH RECURSIVE
		ancestors (oid) AS (SELECT $1::text::regclass::oid UNION SELECT inhparent FROM pg_inherits JOIN ancestors ON inhrelid = oid AND NOT $2),
		family (oid) AS (TABLE ancestors UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = oid),
		checks AS (SELECT oid FROM pg_constraint WHERE conrelid IN (TABLE family) AND conislocal)`, r.table.sql(), r.db.partial)
}

// liftDomainChecks drops the named check, or all, of the domains in the table's columns. Those of a single table are live.
func (r *refusedTable) liftDomainChecks(ctx context.Context, name string) (bool, error) {
	if r.db.partial && r.sessions[0].inTransaction() {
		return false, nil
	}
	return r.lift(ctx, `WITH RECURSIVE types (oid) AS (
			SELECT reltype FROM pg_class WHERE oid = $1::text::regclass
			UNION SELECT part FROM types JOIN pg_type t USING (oid), LATERAL (
				SELECT typbasetype UNION SELECT typelem UNION SELECT atttypid FROM pg_attribute WHERE attrelid = typrelid) parts (part)),
		checks AS (SELECT oid FROM pg_constraint WHERE contypid IN (TABLE types) AND contypid <> 0 AND $2::text IN ('', conname::text))`, r.table.sql(), name)
}

func (r *refusedTable) lift(ctx context.Context, with string, args ...any) (bool, error) {
	c := r.sessions[0]
	checks, err := records[check](ctx, c, with+selectChecks, args...)
	if err != nil || len(checks) == 0 {
		return false, err
	}
	drops := seq.Map(checks, func(k check) string { return k.Drop })
	if err := c.attempt(ctx, strings.Join(drops, "")); err != nil {
		return false, unlessRefusal(err)
	}
	for _, k := range checks {
		r.liftedChecks = append(r.liftedChecks, entry{
			Header: dumparchive.Header{ID: -1 - len(r.liftedChecks), Kind: "CHECK CONSTRAINT", Schema: k.Schema, Name: k.Of + " " + k.Name, Owner: k.Owner},
			Needs:  []int{r.entry.ID}, Statements: []string{k.Add, k.Comment},
		})
	}
	return true, nil
}
