package postgres

import (
	"context"
	"fmt"
)

// describeDatabase reads what pg_dump leaves out, and what a target must have.
func describeDatabase(ctx context.Context, c *session, name string) (databaseDetail, error) {
	var d databaseDetail
	// The locale's columns differ between versions, so they are picked from the row as JSON.
	err := c.QueryRow(ctx, `
		SELECT pg_encoding_to_char(encoding)::text, datcollate::text, datctype::text, coalesce(j->>'datlocprovider', 'c'),
			coalesce(j->>'datlocale', j->>'daticulocale', ''), coalesce(j->>'daticurules', ''),
			array(SELECT extname::text FROM pg_extension ORDER BY 1),
			array(SELECT collname::text FROM pg_collation WHERE collnamespace = 'pg_catalog'::regnamespace
				AND collname NOT IN ('default', 'C', 'POSIX') AND oid IN (
					SELECT attcollation FROM pg_attribute UNION SELECT unnest(indcollation) FROM pg_index
					UNION SELECT refobjid FROM pg_depend WHERE refclassid = 'pg_collation'::regclass AND objid >= 16384) ORDER BY 1),
			array(SELECT spcname::text FROM pg_tablespace WHERE oid IN (SELECT reltablespace FROM pg_class WHERE NOT relisshared) ORDER BY 1),
			EXISTS (SELECT FROM pg_foreign_table)
		FROM pg_database d, to_jsonb(d) j WHERE datname = current_database()`).Scan(
		&d.Locale.Encoding, &d.Locale.Collate, &d.Locale.Ctype, &d.Locale.Provider, &d.Locale.Name, &d.Locale.ICURules,
		&d.Extensions, &d.Collations, &d.Tablespaces, &d.ForeignTables)
	if err != nil {
		return d, fmt.Errorf("describe the database: %w", err)
	}
	if d.Properties, err = readProperties(ctx, c, name); err != nil {
		return d, fmt.Errorf("read the database's grants and settings: %w", err)
	}
	if d.Roles, err = listRoles(ctx, c); err != nil {
		return d, fmt.Errorf("list roles: %w", err)
	}
	return d, nil
}

// listRoles reads pg_roles, which managed servers allow where they deny pg_authid. pg_shdepend
// knows every use of a role except of the first superuser, which is looked for in the catalogs.
func listRoles(ctx context.Context, c *session) ([]role, error) {
	return records[role](ctx, c, `
		WITH this AS (SELECT oid FROM pg_database WHERE datname = current_database()),
		objects AS (
			SELECT owner, acl FROM (
				SELECT tableoid, oid, relowner, relacl FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'S', 'f') AND relpersistence <> 't'
				UNION ALL SELECT tableoid, oid, proowner, proacl FROM pg_proc
				UNION ALL SELECT tableoid, oid, typowner, typacl FROM pg_type WHERE typtype IN ('e', 'd', 'r')
				UNION ALL SELECT tableoid, oid, nspowner, nspacl FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'public'
				UNION ALL SELECT tableoid, oid, defaclrole, defaclacl FROM pg_default_acl
				UNION ALL SELECT tableoid, oid, lomowner, lomacl FROM pg_largeobject_metadata
			) o (class, oid, owner, acl)
			WHERE oid >= 16384 AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = o.class AND objid = o.oid AND deptype = 'e')),
		uses (role, kind) AS (
			SELECT refobjid, deptype::text FROM pg_shdepend s, this
				WHERE refclassid = 'pg_authid'::regclass AND (s.dbid = this.oid OR (classid = 'pg_database'::regclass AND objid = this.oid))
			UNION SELECT owner, 'o' FROM objects
			UNION SELECT (aclexplode(acl)).grantee, 'a' FROM objects
			UNION SELECT nspowner, 'a' FROM pg_namespace WHERE nspname = 'public'
			UNION SELECT datdba, 'a' FROM pg_database JOIN this USING (oid)
			UNION SELECT setrole, 'a' FROM pg_db_role_setting, this WHERE setdatabase = this.oid
			UNION SELECT unnest(polroles), 'r' FROM pg_policy),
		needs AS (SELECT role, array_agg(kind) kinds FROM uses GROUP BY role),
		owners AS (SELECT DISTINCT owner FROM objects),
		memberships AS (
			SELECT member, pg_get_userbyid(roleid)::text name, bool_or(admin_option) admin,
				bool_or((j->>'inherit_option')::bool) inherited, bool_or((j->>'set_option')::bool) settable
			FROM pg_auth_members m, to_jsonb(m) j GROUP BY 1, 2),
		groups AS (
			SELECT member, array_agg(name ORDER BY name) names, array_agg(name ORDER BY name) FILTER (WHERE admin) admin,
				array_agg(name ORDER BY name) FILTER (WHERE NOT inherited) no_inherit,
				array_agg(name ORDER BY name) FILTER (WHERE NOT settable) no_set
			FROM memberships GROUP BY member)
		SELECT rolname::text, rolcanlogin, rolsuper, g.names,
			r.oid IN (SELECT owner FROM owners), coalesce(kinds && '{a,o}', false), coalesce('r' = ANY (kinds), false),
			rolbypassrls, NOT rolinherit, g.admin, g.no_inherit, g.no_set, rolconfig
		FROM pg_roles r LEFT JOIN needs ON needs.role = r.oid LEFT JOIN groups g ON g.member = r.oid
		WHERE rolname !~ '^pg_' ORDER BY 1`)
}
