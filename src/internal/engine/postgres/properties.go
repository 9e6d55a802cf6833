package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/holdfast-db/holdfast/src/internal/fault"
)

func readProperties(ctx context.Context, c *session, database string) (properties, error) {
	var p properties
	err := c.QueryRow(ctx, `SELECT pg_get_userbyid(datdba)::text, coalesce(shobj_description(oid, 'pg_database'), ''), datconnlimit
		FROM pg_database WHERE datname = $1`, database).Scan(&p.Owner, &p.Comment, &p.ConnectionLimit)
	if err != nil {
		return p, err
	}
	p.Grants, err = records[grant](ctx, c, `
		SELECT CASE grantee WHEN 0 THEN '' ELSE pg_get_userbyid(grantee)::text END, privilege_type, is_grantable
		FROM pg_database, aclexplode(coalesce(datacl, acldefault('d', datdba))) WHERE datname = $1 AND grantee <> datdba`, database)
	if err != nil {
		return p, err
	}
	p.Settings, err = records[setting](ctx, c, `
		SELECT CASE setrole WHEN 0 THEN '' ELSE pg_get_userbyid(setrole)::text END, split_part(s, '=', 1), substr(s, strpos(s, '=') + 1)
		FROM pg_db_role_setting JOIN pg_database d ON d.oid = setdatabase, unnest(setconfig) s WHERE datname = $1`, database)
	return p, err
}

// forOwner returns the properties that a new database would have, with the settings that name no role.
func (p properties) forOwner(owner text) properties {
	p.Owner = owner
	p.Grants = []grant{{Privilege: "CONNECT"}, {Privilege: "TEMPORARY"}}
	p.Settings = slices.DeleteFunc(slices.Clone(p.Settings), func(s setting) bool { return s.Role != "" })
	return p
}

// inPlaceOf returns the properties of a database that is being replaced, so that its clients find the
// new one as they left the old, with p's settings where it has none.
func (p properties) inPlaceOf(existing properties) properties {
	existing.Settings = slices.Concat(p.Settings, existing.Settings)
	existing.Comment = mergeComments(withoutMarksOf("", existing.Comment), p.Comment)
	return existing
}

// grantOn returns the statements that give a database these grants and this connection limit.
func (p properties) grantOn(database string) string {
	sql := fmt.Sprintf("ALTER DATABASE %s CONNECTION LIMIT %d;", quote(database), p.ConnectionLimit)
	for _, g := range p.Grants {
		if !slices.Contains([]string{"CONNECT", "CREATE", "TEMPORARY"}, g.Privilege) {
			continue
		}
		to := "PUBLIC"
		if g.Role != "" {
			to = quote(g.Role)
		}
		if g.Grantable {
			to += " WITH GRANT OPTION"
		}
		sql += fmt.Sprintf("GRANT %s ON DATABASE %s TO %s;", g.Privilege, quote(database), to)
	}
	return sql
}

// withRoles returns the properties without the grants to roles that are not among those given.
func (p properties) withRoles(exists func(text) bool) properties {
	p.Grants = slices.DeleteFunc(slices.Clone(p.Grants), func(g grant) bool { return g.Role != "" && !exists(g.Role) })
	return p
}

// applySettings makes settings in a database, or with no database, a role's own. One that this server
// or user cannot make is reported, and is no reason to lose a restore.
func (r *restore) applySettings(ctx context.Context, c *session, database string, settings []setting) error {
	for _, s := range settings {
		err := c.attempt(ctx, s.sql(database))
		if isRefusal(err) {
			// The server's complaint can quote the value, which can be an application's secret.
			r.notes.Add(fault.NotRestored, "the server refused these settings, so make them by hand", s.String())
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (s setting) String() string {
	if s.Role == "" {
		return s.Name.String()
	}
	return fmt.Sprintf("%s of role %s", s.Name, s.Role)
}

// listSettings hold lists of quoted names, which SET would quote once more as a whole.
var listSettings = []text{"search_path", "temp_tablespaces", "session_preload_libraries", "local_preload_libraries"}

func (s setting) sql(database string) string {
	alter := "ALTER DATABASE " + quote(database)
	if database == "" {
		alter = "ALTER ROLE " + quote(s.Role)
	} else if s.Role != "" {
		alter = "ALTER ROLE " + quote(s.Role) + " IN DATABASE " + quote(database)
	}
	alter += " SET " + quote(s.Name)
	if !slices.Contains(listSettings, s.Name) {
		return alter + " TO " + literal(s.Value)
	}
	return fmt.Sprintf("SELECT set_config(%s, %s, true); %s FROM CURRENT; SET LOCAL search_path = ''", literal(s.Name), literal(s.Value), alter)
}
