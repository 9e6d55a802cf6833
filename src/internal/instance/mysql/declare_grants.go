package mysql

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

var (
	readPrivileges  = []string{"SELECT", "SHOW VIEW"}
	writePrivileges = append(slices.Clip(readPrivileges), "INSERT", "UPDATE", "DELETE", "EXECUTE", "LOCK TABLES", "CREATE TEMPORARY TABLES")
	// privileges has those of each level. An owner's are what ALL stands for in a database.
	privileges = map[contract.Level][]string{
		contract.ReadOnly: readPrivileges, contract.ReadWrite: writePrivileges,
		contract.Owner: append(slices.Clip(writePrivileges),
			"CREATE", "DROP", "REFERENCES", "INDEX", "ALTER", "CREATE VIEW", "CREATE ROUTINE", "ALTER ROUTINE", "EVENT", "TRIGGER"),
	}
)

// grant is one privilege: on all if database is empty, and on a whole database if table is. The name of a whole database
// is a pattern.
type grant struct{ database, table, privilege string }

func (g grant) scope() string {
	quoted := func(name string) string {
		if name == "" {
			return "*"
		}
		return identifier(name)
	}
	return quoted(g.database) + "." + quoted(g.table)
}

const selectGrants = `SELECT grantee AS who, '' AS db, '' AS tbl, privilege_type AS privilege, is_grantable AS grantable
		FROM information_schema.user_privileges
	UNION SELECT grantee, table_schema, '', privilege_type, is_grantable FROM information_schema.schema_privileges
	UNION SELECT grantee, table_schema, table_name, privilege_type, is_grantable FROM information_schema.table_privileges
	UNION SELECT grantee, table_schema, table_name, privilege_type, is_grantable FROM information_schema.column_privileges`

// ensureGrants gives the users just their access, and the Database's owner all in the databases that are its own. Grants
// on single tables stay in the databases that a user's access does not name.
func (d declarer) ensureGrants(ctx context.Context, users []contract.User) error {
	grants, err := show(ctx, d.db, selectGrants)
	if err != nil {
		return err
	}
	roles, err := show(ctx, d.db, "SELECT from_user AS role, from_host AS host, to_user AS member FROM mysql.role_edges WHERE to_host = '%'")
	if err != nil {
		return err
	}
	for _, u := range users {
		access := d.accessOf(u)
		statements := grantStatements(u.Name, grantsOf(u.Name, grants), access, func(g grant) bool {
			level, named := access[g.database]
			return g.table != "" && (!named || slices.Contains(privileges[level], g.privilege))
		})
		for _, r := range roles {
			if r["member"] == u.Name {
				statements = append(statements, "REVOKE "+literal(r["role"])+"@"+literal(r["host"])+" FROM "+account(u.Name))
			}
		}
		d.Failed(fmt.Sprintf("user %q was not given its access", u.Name), write(ctx, d.db, statements...))
	}
	if d.want.UsersOnly {
		return nil
	}
	// A bootstrap gives the owner every database, also one that another user is to own.
	owner := d.config.Owner
	statements := grantStatements(owner, grantsOf(owner, grants), d.accessOf(contract.User{Name: owner}), func(g grant) bool {
		return g.table != "" || !slices.ContainsFunc(d.want.Databases, func(db contract.Database) bool {
			return db.Owner != owner && grantPattern(db.Name) == g.database
		})
	})
	d.Failed(fmt.Sprintf("user %q was not given its databases", owner), write(ctx, d.db, statements...))
	return nil
}

// accessOf adds the databases that a user owns.
func (d declarer) accessOf(u contract.User) map[string]contract.Level {
	access := map[string]contract.Level{}
	maps.Copy(access, u.Access)
	for _, db := range d.want.Databases {
		if db.Owner == u.Name {
			access[db.Name] = contract.Owner
		}
	}
	return access
}

func grantsOf(user string, rows []map[string]string) map[grant]bool {
	held := map[grant]bool{}
	for _, row := range rows {
		if row["who"] != "'"+user+"'@'%'" { // the server does not escape the name here
			continue
		}
		if row["privilege"] != "USAGE" {
			held[grant{row["db"], row["tbl"], row["privilege"]}] = true
		}
		if row["grantable"] == "YES" {
			held[grant{row["db"], row["tbl"], "GRANT OPTION"}] = true
		}
	}
	return held
}

// grantStatements grant what a user lacks of its access, and then revoke the further grants that may not stay.
func grantStatements(user string, held map[grant]bool, access map[string]contract.Level, mayStay func(grant) bool) (statements []string) {
	missing, surplus := map[string][]string{}, map[string][]string{}
	for database, level := range access {
		for _, privilege := range privileges[level] {
			g := grant{grantPattern(database), "", privilege}
			if !held[g] {
				missing[g.scope()] = append(missing[g.scope()], privilege)
			}
			delete(held, g)
		}
	}
	for g := range held {
		if !mayStay(g) {
			surplus[g.scope()] = append(surplus[g.scope()], g.privilege)
		}
	}
	for scope, list := range missing {
		statements = append(statements, "GRANT "+strings.Join(list, ", ")+" ON "+scope+" TO "+account(user))
	}
	for scope, list := range surplus {
		statements = append(statements, "REVOKE "+strings.Join(list, ", ")+" ON "+scope+" FROM "+account(user))
	}
	return statements
}
