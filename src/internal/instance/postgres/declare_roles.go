package postgres

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// madeComment marks a declared user as Holdfast's. So does having its alternate role as a member, which a backup keeps.
const madeComment = "Holdfast keeps this role as the Database declares it"

// role is a role as the server has it.
type role struct {
	CanLogin bool `json:"can_login"`
	// Plain says that it has no powers, inherits from its groups, and does not expire.
	Plain           bool         `json:"plain"`
	ConnectionLimit int32        `json:"connection_limit"`
	Comment         string       `json:"comment"`
	Groups          []membership `json:"groups"`
	// Settings are by database, and by "" for all databases.
	Settings map[string][]string `json:"settings"`
}

type membership struct {
	Name string `json:"name"`
	// Grantor is empty if that role is gone.
	Grantor string `json:"grantor"`
}

const selectRoles = `SELECT json_object_agg(rolname, json_build_object(
	'can_login', rolcanlogin, 'connection_limit', rolconnlimit, 'comment', shobj_description(r.oid, 'pg_authid'),
	'plain', rolinherit AND NOT (rolsuper OR rolcreatedb OR rolcreaterole OR rolreplication OR rolbypassrls)
		AND coalesce(rolvaliduntil, 'infinity') = 'infinity',
	'groups', (SELECT json_agg(json_build_object('name', pg_get_userbyid(roleid), 'grantor', g.rolname))
		FROM pg_auth_members LEFT JOIN pg_authid g ON g.oid = grantor WHERE member = r.oid),
	'settings', (SELECT json_object_agg(coalesce(datname, ''), setconfig)
		FROM pg_db_role_setting LEFT JOIN pg_database d ON d.oid = setdatabase WHERE setrole = r.oid))) FROM pg_authid r`

func (r role) isIn(group string) bool {
	return slices.ContainsFunc(r.Groups, func(m membership) bool { return m.Name == group })
}

// isMade says that the server has a user of this name that was declared, now or once.
func (d *declarer) isMade(user string) bool {
	return d.roles[user].Comment == madeComment || d.roles[contract.UserRoles(user).Alternate].isIn(user)
}

// ensureLogins makes the declared users and the pooler's roles, and takes the login from those that are no longer wanted.
func (d *declarer) ensureLogins(ctx context.Context) {
	complete := !d.stale
	ensure := func(roles contract.Roles, script string) {
		switch {
		case d.credentials[roles.Account.PasswordKey()] == "" || d.stale: // the kubelet has yet to refresh the mount
		case d.Failed(fmt.Sprintf("user %q was not set up", roles.Own), d.run(ctx, script)):
			complete = false
		default:
			d.Logins = append(d.Logins, roles.Own)
		}
	}
	for _, u := range d.want.Users {
		if _, exists := d.roles[u.Name]; exists && !d.isMade(u.Name) {
			d.NameTaken(u.Name)
		} else {
			ensure(contract.UserRoles(u.Name), d.userScript(u))
		}
	}
	pooler := d.config.Roles(contract.PoolerAccount)
	if d.want.Pooler {
		ensure(pooler, d.poolerScript(pooler))
	} else {
		d.endLogin(ctx, pooler)
	}
	for name := range d.roles {
		if d.isMade(name) && !slices.ContainsFunc(d.want.Users, func(u contract.User) bool { return u.Name == name }) {
			d.endLogin(ctx, contract.UserRoles(name))
		}
	}
	if complete {
		d.Generation = d.credentials.Generation()
	}
}

func (d *declarer) loginScript(roles contract.Roles, connectionLimit int32) (script string) {
	current, alternate := d.credentials.LoginsOf(d.config.Engine, roles)
	limit := cmp.Or(connectionLimit, -1)
	for _, l := range []contract.Login{current, alternate} {
		have, exists := d.roles[l.User]
		if !exists {
			script += "CREATE ROLE " + identifier(l.User) + ";"
		}
		if !have.CanLogin || !have.Plain || have.ConnectionLimit != limit {
			script += fmt.Sprintf("ALTER ROLE %s LOGIN INHERIT NOSUPERUSER NOCREATEDB NOCREATEROLE NOREPLICATION NOBYPASSRLS "+
				"VALID UNTIL 'infinity' CONNECTION LIMIT %d;", identifier(l.User), limit)
		}
		script += d.verifiers.set(l)
	}
	return script
}

func (d *declarer) userScript(u contract.User) string {
	roles := contract.UserRoles(u.Name)
	script := d.loginScript(roles, u.ConnectionLimit) + d.membershipScript(roles.Alternate, u.Name)
	if d.roles[u.Name].Comment != madeComment {
		script += "COMMENT ON ROLE " + identifier(u.Name) + " IS " + literal(madeComment) + ";"
	}
	// Nothing but membership lets a backup read the user's large objects.
	if !d.roles[contract.BackupUser].isIn(u.Name) {
		script += "GRANT " + identifier(u.Name) + " TO " + contract.BackupUser + ";"
	}
	return script
}

// poolerScript lets the pooler read pg_authid. PgBouncer 1.18 does that in the client's database, where a narrower grant
// would be part of every backup. The search path keeps the database's owner from putting operators in its query.
func (d *declarer) poolerScript(roles contract.Roles) string {
	const searchPath = "search_path=pg_catalog"
	script := d.loginScript(roles, 0)
	for _, name := range []string{roles.Own, roles.Alternate} {
		script += d.membershipScript(name, "pg_read_all_data")
		if !slices.Contains(d.roles[name].Settings[""], searchPath) {
			script += "ALTER ROLE " + name + " SET " + searchPath + ";"
		}
	}
	return script
}

// endLogin keeps the roles, and all that they own.
func (d *declarer) endLogin(ctx context.Context, roles contract.Roles) {
	for _, name := range []string{roles.Own, roles.Alternate} {
		if !d.roles[name].CanLogin {
			continue
		}
		err := d.run(ctx, "ALTER ROLE "+identifier(name)+" NOLOGIN PASSWORD NULL")
		if err == nil {
			_, err = d.conn.Exec(ctx, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = $1", name)
		}
		d.Failed(fmt.Sprintf("user %q is no longer declared, but keeps its login", name), err)
	}
}

// membershipScript makes a role a member of just these groups.
func (d *declarer) membershipScript(member string, groups ...string) (script string) {
	for _, m := range d.roles[member].Groups {
		if slices.Contains(groups, m.Name) {
			continue
		}
		script += "REVOKE " + identifier(m.Name) + " FROM " + identifier(member)
		if m.Grantor != "" {
			script += " GRANTED BY " + identifier(m.Grantor)
		}
		script += " CASCADE;"
	}
	for _, group := range seq.Distinct(groups) {
		if !d.roles[member].isIn(group) {
			script += "GRANT " + identifier(group) + " TO " + identifier(member) + ";"
		}
	}
	return script
}

// ensureMemberships gives each user its access: as a member of the database's owner, or of a group that has the grants.
func (d *declarer) ensureMemberships(ctx context.Context) {
	for _, u := range d.want.Users {
		if !d.isMade(u.Name) {
			continue
		}
		var script string
		var groups []string
		actsAs := map[string]string{}
		for _, db := range d.want.Databases {
			switch level := u.Access[db.Name]; {
			case level == contract.Owner && d.mayOwn(db.Owner):
				groups, actsAs[db.Name] = append(groups, db.Owner), db.Owner
			case level == contract.ReadOnly || level == contract.ReadWrite:
				group := groupOf(db.Name, level)
				if groups = append(groups, group); !d.roles[u.Name].isIn(group) {
					script += ifRole(group, "IS NULL", "CREATE ROLE "+identifier(group))
				}
			}
		}
		script += d.membershipScript(u.Name, groups...) + d.settingsScript(u.Name, actsAs)
		d.Failed(fmt.Sprintf("user %q was not given its access", u.Name), d.run(ctx, script))
	}
}

// settingsScript has a user act as the owner in some databases, so that what it makes there belongs to the owner.
func (d *declarer) settingsScript(user string, actsAs map[string]string) (script string) {
	own, alternate := d.roles[user].Settings, contract.UserRoles(user).Alternate
	for database := range d.owners {
		alter := "ALTER ROLE " + identifier(user) + " IN DATABASE " + identifier(database)
		have, want := strings.TrimPrefix(seq.Find(own[database], isRoleSetting), "role="), actsAs[database]
		if want == "" && have != "" {
			script += alter + " RESET role;"
		} else if want != have {
			script += alter + " SET role = " + literal(want) + ";"
		}
	}
	wanted := map[string][]string{}
	maps.Copy(wanted, own)
	wanted[""] = append(slices.DeleteFunc(slices.Clone(own[""]), isRoleSetting), "role="+user)
	same := func(a, b []string) bool {
		return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
	}
	if script != "" || !maps.EqualFunc(wanted, d.roles[alternate].Settings, same) {
		script += actAs(alternate, user)
	}
	return script
}

func isRoleSetting(setting string) bool { return strings.HasPrefix(setting, "role=") }
