package postgres

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// groupOf names the role that has a level's grants in a database. Its members are the users of that level, so their
// access ends with one REVOKE.
func groupOf(database string, level contract.Level) string {
	return contract.DerivedRole("holdfast_"+strings.ToLower(string(level))+"_", database)
}

// privileges has those of each level, by kind of object.
var privileges = map[contract.Level]map[string][]string{
	contract.ReadOnly: {"DATABASE": {"CONNECT"}, "SCHEMA": {"USAGE"}, "TABLE": {"SELECT"}, "SEQUENCE": {"SELECT"}},
	contract.ReadWrite: {"DATABASE": {"CONNECT"}, "SCHEMA": {"USAGE"}, "TABLE": {"SELECT", "INSERT", "UPDATE", "DELETE"},
		"SEQUENCE": {"SELECT", "USAGE", "UPDATE"}},
}

// selectGrants gives the statements that a group ($1) lacks to have a level's privileges ($2), also on what the creators
// ($3) make later, and those that take any further privilege from it and its members ($4). Extensions keep their own grants.
const selectGrants = `WITH wanted AS (SELECT key AS kind, json_array_elements_text(value) AS privilege FROM json_each($2)),
	grantees AS (SELECT oid, rolname FROM pg_roles WHERE rolname = $1 OR rolname = ANY ($4)),
	extensions AS (SELECT classid, objid FROM pg_depend WHERE deptype = 'e'),
	schemas AS (SELECT * FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'
		AND (tableoid, oid) NOT IN (TABLE extensions)),
	objects (kind, name, owner, acl, whole) AS (
		SELECT 'DATABASE', quote_ident(datname), datdba, datacl, true FROM pg_database WHERE datname = current_database()
		UNION ALL SELECT 'SCHEMA', quote_ident(nspname), nspowner, nspacl, true FROM schemas
		UNION ALL SELECT CASE relkind WHEN 'S' THEN 'SEQUENCE' ELSE 'TABLE' END, oid::regclass::text, relowner, relacl, true FROM pg_class
			WHERE relkind IN ('r', 'p', 'v', 'm', 'f', 'S') AND relnamespace IN (SELECT oid FROM schemas)
				AND (tableoid, oid) NOT IN (TABLE extensions)
		UNION ALL SELECT 'TABLE', attrelid::regclass::text, 0, attacl, false FROM pg_attribute WHERE attacl IS NOT NULL AND NOT attisdropped)
	SELECT statement FROM (
		SELECT 1, format('ALTER DEFAULT PRIVILEGES FOR ROLE %I GRANT %s ON %sS TO %I', c.rolname, privilege, kind, g.rolname)
			FROM pg_roles c, pg_roles g, wanted JOIN (VALUES ('SCHEMA', 'n'), ('TABLE', 'r'), ('SEQUENCE', 'S')) types (kind, type) USING (kind)
			WHERE c.rolname = ANY ($3) AND g.rolname = $1 AND NOT EXISTS (SELECT FROM pg_default_acl, aclexplode(defaclacl)
				WHERE (defaclrole, defaclnamespace, defaclobjtype::text, grantee, privilege_type) = (c.oid, 0, type, g.oid, privilege))
		UNION ALL SELECT 2, format('GRANT %s ON %s %s TO %I', string_agg(privilege, ', '), kind, name, g.rolname)
			FROM objects JOIN wanted USING (kind), pg_roles g WHERE whole AND g.rolname = $1
				AND NOT EXISTS (SELECT FROM aclexplode(acl) WHERE grantee = g.oid AND privilege_type = privilege) GROUP BY kind, name, g.rolname
		UNION ALL SELECT 3, format('REVOKE %s ON %s %s FROM %I CASCADE', privilege_type, kind, name, rolname)
			FROM objects, aclexplode(acl) JOIN grantees ON oid = grantee
			WHERE grantee <> owner AND privilege_type <> 'TEMPORARY' AND (kind, privilege_type) NOT IN (TABLE wanted)
	) statements (step, statement) ORDER BY step`

// selectPublicSchemaGrants gives the statements that close the schema public to new objects of all users, as PostgreSQL
// does from version 15 on. The database's owner and those who have objects there keep the right.
const selectPublicSchemaGrants = `SELECT format('GRANT CREATE ON SCHEMA public TO %s; REVOKE CREATE ON SCHEMA public FROM PUBLIC', (
		SELECT string_agg(owner::regrole::text, ', ') FROM (SELECT datdba FROM pg_database WHERE datname = current_database()
			UNION SELECT relowner FROM pg_class WHERE relnamespace = n.oid) owners (owner)))
	FROM pg_namespace n, aclexplode(nspacl) WHERE nspname = 'public' AND grantee = 0 AND privilege_type = 'CREATE'`

// grantsPerCommit keeps a database with thousands of tables from waiting for its replicas once for each.
const grantsPerCommit = 200

// ensureGrants covers at once what the database's owners make later. What anyone else makes is covered by the next pass.
func (d *declarer) ensureGrants(ctx context.Context, conn *pgx.Conn, db contract.Database) error {
	users := map[contract.Level][]string{}
	for _, u := range d.want.Users {
		if d.isMade(u.Name) {
			users[u.Access[db.Name]] = append(users[u.Access[db.Name]], u.Name, contract.UserRoles(u.Name).Alternate)
		}
	}
	if len(users) == 0 {
		return nil
	}
	if err := runSelected(ctx, conn, selectPublicSchemaGrants); err != nil {
		return err
	}
	for level, granted := range privileges {
		if len(users[level]) == 0 {
			continue
		}
		var creators []string
		if d.mayOwn(db.Owner) {
			creators = []string{db.Owner}
		}
		if err := runSelected(ctx, conn, selectGrants, groupOf(db.Name, level), granted, creators, users[level]); err != nil {
			return err
		}
	}
	return nil
}

// runSelected runs the statements that a query gives.
func runSelected(ctx context.Context, conn *pgx.Conn, query string, args ...any) error {
	rows, _ := conn.Query(ctx, query, args...) // the rows have the error
	statements, err := pgx.CollectRows(rows, pgx.RowTo[string])
	for batch := range slices.Chunk(statements, grantsPerCommit) {
		if _, err := conn.Exec(ctx, strings.Join(batch, ";")); err != nil && !isGone(err) {
			return err
		}
	}
	return err
}

// isGone is true for a table or a schema that was dropped meanwhile. The next pass does the rest of its batch.
func isGone(err error) bool {
	const undefinedTable, invalidSchemaName = "42P01", "3F000"
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (refusal.Code == undefinedTable || refusal.Code == invalidSchemaName)
}
