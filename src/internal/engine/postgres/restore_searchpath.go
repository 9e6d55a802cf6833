package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// A restore runs with an empty search path, as pg_restore does, so that nobody can plant a function that it
// then calls. But applications write functions whose bodies use unqualified names, and pg_dump cannot qualify
// the operator behind IS DISTINCT FROM. A statement that fails for such a name is run again with the source's
// schemas on the path, and then as the table's owner. If that is a superuser, and the database has functions
// of other users, it is run as a temporary role without powers.

// serverPathMajor is the first version that builds indexes and fills views with a search path of its own.
const serverPathMajor = 17

// searchPathPlan is how to run one statement with the source's schemas on the path.
type searchPathPlan struct {
	path string
	// runner is the role that must run the statement, as SQL, or empty for the session's own.
	runner string
	// before prepares the run, and after undoes that. Both run in the statement's transaction.
	before, after string
}

func (p *searchPathPlan) surround(before, after string) {
	p.before, p.after = p.before+before, after+p.after
}

func (p searchPathPlan) enter() string { return p.before + "SET LOCAL search_path = " + p.path + ";\n" }
func (p searchPathPlan) leave() string { return "\nSET LOCAL search_path = '';" + p.after }

// workSchema holds what exists only within one transaction of the restore. The temporary role has its name too.
func (l *loader) workSchema() string { return engine.StagingName("work in " + l.opts.Target) }

// asRunner wraps a statement that would otherwise call functions as the session's user. Refreshing a
// materialized view is the one way to switch to a role so that no function can switch back, or leave
// anything behind that runs at the commit.
func (l *loader) asRunner(p searchPathPlan, sql string) string {
	return p.before + fmt.Sprintf(`CREATE SCHEMA IF NOT EXISTS %[1]s; GRANT ALL ON SCHEMA %[1]s TO %[2]s;
		CREATE FUNCTION %[1]s.run() RETURNS int LANGUAGE sql SET search_path = %[3]s AS %[4]s;
		GRANT ALL ON ALL FUNCTIONS IN SCHEMA %[1]s TO %[2]s; GRANT SELECT ON ALL TABLES IN SCHEMA %[1]s TO %[2]s;
		CREATE MATERIALIZED VIEW %[1]s.runner AS SELECT %[1]s.run() WITH NO DATA;
		ALTER MATERIALIZED VIEW %[1]s.runner OWNER TO %[2]s; REFRESH MATERIALIZED VIEW %[1]s.runner;
		DROP SCHEMA %[1]s CASCADE;`, l.workSchema(), p.runner, p.path, dollarQuoted(sql+" SELECT 0")) + p.after
}

// executeWithSearchPath runs a statement, and again under the source's search path if a name was not found.
func (l *loader) executeWithSearchPath(ctx context.Context, e entry, sql string) error {
	c := l.sessions[0]
	first := c.attempt(ctx, e.WithStorage(sql))
	if !isUndefined(first) || e.IsAttribute() || e.Is("EXTENSION") {
		return first
	}
	plan, err := l.planSearchPath(ctx, e, sql)
	if err != nil {
		return err
	}
	if plan.runner != "" && e.Is("CHECK CONSTRAINT") {
		err = c.attempt(ctx, l.asRunner(plan, sql))
	} else {
		err = c.attempt(ctx, plan.enter()+e.WithStorage(sql)+plan.leave())
	}
	if err != nil {
		return fmt.Errorf("%s: %w", statementStart(sql), serverErrorIn(err))
	}
	return nil
}

// callsFunctions says whether making the entry evaluates expressions on rows.
func callsFunctions(e entry) bool {
	return e.Is("INDEX", "CONSTRAINT", "CHECK CONSTRAINT", "MATERIALIZED VIEW DATA", "TABLE DATA")
}

func (l *loader) planSearchPath(ctx context.Context, e entry, sql string) (plan searchPathPlan, err error) {
	// A function with a setting is not inlined, so the server does not look into it until it calls it.
	if e.Is("FK CONSTRAINT") {
		plan.path = "pg_catalog"
		err = l.setOnFunctions(ctx, &plan, plan.path, inIndex)
		return plan, err
	}
	if plan.path, err = l.searchPathFor(ctx, e); err != nil {
		return plan, err
	}
	dependencies := l.index.Dependencies(toc{e}, func(entry) bool { return true })
	mentioned := sql + strings.Join(seq.Map(dependencies, entry.SQL), "")
	switch {
	case e.Is("TABLE"):
		err = l.setOnFunctions(ctx, &plan, "pg_catalog", `strpos($1, proname) > 0`, mentioned)
		return plan, err
	case !callsFunctions(e):
		return plan, nil
	}
	if err := l.chooseRunner(ctx, &plan, e, relationIn(sql), mentioned); err != nil || l.server.major < serverPathMajor {
		return plan, err
	}
	// A function with a search path of its own passes it on to those that it calls.
	err = l.setOnFunctions(ctx, &plan, plan.path, `(strpos($1, proname) > 0 OR `+inIndex+`) AND NOT ($2 AND `+runsAsSuperuser+`)`,
		mentioned, plan.runner != "")
	return plan, err
}

// searchPathFor guesses the path of the source's sessions: the settings that the backup has, the usual
// schemas, and then all others. Where only an operator is sought, the extensions' schemas come first.
func (l *loader) searchPathFor(ctx context.Context, e entry) (string, error) {
	var configured []text
	for _, s := range slices.Concat(l.db.Properties.Settings, l.db.role(text(e.Owner)).settings()) {
		if s.Name == "search_path" && (s.Role == "" || s.Role == text(e.Owner)) {
			configured = append(configured, s.Value)
		}
	}
	return value[string](ctx, l.sessions[0], `
		SELECT coalesce(string_agg(quote_ident(nspname), ', ' ORDER BY
			CASE WHEN NOT $4 THEN n.oid NOT IN (SELECT extnamespace FROM pg_extension) END,
			(SELECT min(position) FROM unnest(string_to_array(array_to_string($1::text[], ','), ',')) WITH ORDINALITY s (name, position)
				WHERE btrim(name) IN (quote_ident(nspname), '"' || nspname || '"', CASE nspname WHEN $2 THEN '"$user"' END)),
			nspname <> $3, nspname <> $2, nspname <> 'public', n.oid NOT IN (SELECT extnamespace FROM pg_extension), nspname), 'pg_catalog')
		FROM pg_namespace n WHERE `+userSchema+` AND nspname !~ '_before_\d{8}_\d{6}$'`,
		configured, e.Owner, e.Schema, callsFunctions(e))
}

// Conditions on a row p of pg_proc.
const (
	runsAsSuperuser = `prosecdef AND proowner IN (SELECT oid FROM pg_roles WHERE rolsuper)`
	// inIndex holds for the functions that the planner inlines whenever it plans a query on their table.
	inIndex = `p.oid IN (SELECT refobjid FROM pg_depend
		WHERE refclassid = 'pg_proc'::regclass AND classid IN ('pg_class'::regclass, 'pg_statistic_ext'::regclass))`
)

// setOnFunctions gives a search path, for the length of the plan, to the functions that fit the condition and have none.
func (l *loader) setOnFunctions(ctx context.Context, plan *searchPathPlan, path, condition string, args ...any) error {
	functions, err := column[string](ctx, l.sessions[0], `
		SELECT p.oid::regprocedure::text FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace
		WHERE `+userSchema+` AND prokind = 'f' AND pg_has_role(proowner, 'USAGE')
			AND prolang NOT IN (SELECT oid FROM pg_language WHERE lanname IN ('c', 'internal'))
			AND NOT EXISTS (SELECT FROM unnest(proconfig) s WHERE starts_with(s, 'search_path=')) AND `+condition, args...)
	for _, function := range functions {
		alter := "ALTER FUNCTION " + function
		plan.surround(alter+" SET search_path = "+path+";\n", alter+" RESET search_path;\n")
	}
	return err
}

// ownedObject is a table, one of its descendants, or a domain.
type ownedObject struct {
	// Alter begins a statement about it.
	Alter, Owner           string
	BySuperuser, ByCurrent bool
}

// chooseRunner decides who evaluates the expressions of a table or a domain.
func (l *loader) chooseRunner(ctx context.Context, plan *searchPathPlan, e entry, name, mentioned string) error {
	c := l.sessions[0]
	objects, err := records[ownedObject](ctx, c, `
		WITH RECURSIVE tree (oid, depth) AS (
			SELECT to_regclass($1)::oid, 0 UNION SELECT inhrelid, depth + 1 FROM pg_inherits JOIN tree ON inhparent = tree.oid)
		SELECT statement, quote_ident(rolname), rolsuper, rolname = current_user FROM (
			SELECT 'ALTER TABLE ' || oid::regclass, relowner, depth FROM pg_class JOIN tree USING (oid)
			UNION ALL SELECT 'ALTER DOMAIN ' || oid::regtype, typowner, 0 FROM pg_type WHERE oid = to_regtype($1) AND typtype = 'd'
		) o (statement, owner, depth) JOIN pg_roles r ON r.oid = owner ORDER BY depth`, name)
	if err != nil || len(objects) == 0 {
		return err
	}
	if !objects[0].ByCurrent {
		plan.runner = objects[0].Owner
	}
	if untrusted, err := l.hasUntrustedFunctions(ctx, e); err != nil || !untrusted {
		return err
	}
	if objects[0].BySuperuser {
		if err := l.useTemporaryRole(ctx, plan, objects, mentioned); err != nil {
			return err
		}
	}
	if plan.runner == "" {
		return nil
	}
	return l.setOnFunctions(ctx, plan, "pg_catalog, pg_temp", runsAsSuperuser)
}

// hasUntrustedFunctions says whether anyone has code in the database but superusers and the entry's owner.
// It asks the archive too, as a restore that keeps no owners has made all functions the restoring user's.
func (l *loader) hasUntrustedFunctions(ctx context.Context, e entry) (bool, error) {
	superusers := seq.Map(seq.Filter(l.db.Roles, func(r role) bool { return r.Superuser }), func(r role) text { return r.Name })
	if slices.ContainsFunc(l.archive.toc, func(other entry) bool {
		return other.Is("FUNCTION", "PROCEDURE", "AGGREGATE", "OPERATOR", "VIEW", "DOMAIN") &&
			other.Owner != e.Owner && !slices.Contains(superusers, text(other.Owner))
	}) {
		return true, nil
	}
	return value[bool](ctx, l.sessions[0], `SELECT EXISTS (SELECT FROM pg_roles
		WHERE NOT rolsuper AND rolname <> $1 AND rolname <> ALL ($2::text[]) AND oid IN (
			SELECT proowner FROM pg_proc UNION SELECT oprowner FROM pg_operator
			UNION SELECT relowner FROM pg_class WHERE relkind = 'v' UNION SELECT typowner FROM pg_type WHERE typtype = 'd'))`,
		e.Owner, superusers)
}

// useTemporaryRole gives the objects, for the length of the plan, to a role that may only read the tables which their definitions mention.
func (l *loader) useTemporaryRole(ctx context.Context, plan *searchPathPlan, objects []ownedObject, mentioned string) error {
	readable, err := column[string](ctx, l.sessions[0], `SELECT c.oid::regclass::text FROM pg_class c
		JOIN pg_namespace n ON n.oid = relnamespace WHERE `+userSchema+` AND relkind IN ('r', 'p', 'v', 'm', 'f') AND strpos($1, relname) > 0`,
		mentioned)
	role := l.workSchema()
	plan.runner = role
	plan.surround("CREATE ROLE "+role+" BYPASSRLS; GRANT USAGE ON SCHEMA "+plan.path+" TO "+role+";\n",
		"DROP OWNED BY "+role+" CASCADE; DROP ROLE "+role+";\n")
	for _, o := range objects {
		plan.surround(o.Alter+" OWNER TO "+role+";\n", o.Alter+" OWNER TO "+o.Owner+";\n")
	}
	if len(readable) > 0 {
		plan.surround("GRANT SELECT ON "+strings.Join(readable, ", ")+" TO "+role+";\n", "")
	}
	return err
}
