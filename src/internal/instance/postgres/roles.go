package postgres

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/instance"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// The generation of the passwords is a comment on a role, and so reaches replicas and new major versions with them.
const (
	generationPrefix = "credentials "
	generationSQL    = `coalesce(substring(shobj_description(to_regrole('` + contract.ReplicationUser + `'), 'pg_authid')
		FROM '^` + generationPrefix + `(\d{1,18})$')::bigint, 0)`
)

// rolesRetryInterval is how long a primary leaves the roles alone after it has failed to set them.
const rolesRetryInterval = 5 * time.Second

// roles is what a primary knows of its accounts.
type roles struct {
	// applied is what they were last set from.
	applied    string
	generation int64
	failure    string
	failedAt   time.Time
}

// ensureRoles only reports a failure: the server takes the passwords that it had, and must go on serving.
func (d *Driver) ensureRoles(ctx context.Context) {
	if time.Since(d.roles.failedAt) < rolesRetryInterval {
		return
	}
	d.roles.failure = ""
	if err := d.setRoles(ctx); err != nil {
		d.roles.failure, d.roles.failedAt = err.Error(), time.Now()
	}
}

// setRoles makes the roles that are missing and gives them the passwords in the credentials, in one
// transaction, unless the server has newer ones.
func (d *Driver) setRoles(ctx context.Context) error {
	c, err := instance.Credentials()
	if err != nil {
		return err
	}
	var ownerSettings string
	err = d.queryRow(ctx, `SELECT `+generationSQL+`, coalesce(string_agg(setdatabase || setconfig::text, ' ' ORDER BY setdatabase), '')
		FROM pg_db_role_setting WHERE setrole = to_regrole($1)`, identifier(d.config.Owner)).Scan(&d.roles.generation, &ownerSettings)
	wanted := rolesScript(d.config, c, nil) + ownerSettings
	if err != nil || c.Generation() < d.roles.generation || wanted == d.roles.applied {
		return err
	}
	var stored verifiers
	if err := d.queryRow(ctx, selectVerifiers).Scan(&stored); err != nil {
		return err
	}
	if err := d.exec(ctx, hidePasswords+"SET LOCAL lock_timeout = '500ms';"+rolesScript(d.config, c, stored)); err != nil {
		return fmt.Errorf("set the roles' passwords: %w", err)
	}
	d.roles.applied, d.roles.generation = wanted, c.Generation()
	return nil
}

// forgetGeneration lets a new Database set its passwords on files that come with another Database's.
func (d *Driver) forgetGeneration(ctx context.Context) error {
	return d.exec(ctx, ifRole(contract.ReplicationUser, "IS NOT NULL", "COMMENT ON ROLE "+contract.ReplicationUser+" IS NULL"))
}

// attributes are not inherited, so an alternate role has them too.
var attributes = map[contract.Account]string{
	contract.ReplicationAccount: "REPLICATION", contract.BackupAccount: "BYPASSRLS", contract.RestoreAccount: "SUPERUSER",
	contract.StreamAccount: "REPLICATION",
}

// rolesScript is the same whichever login of an account is in use.
func rolesScript(config contract.Config, c contract.Credentials, stored verifiers) string {
	var sql strings.Builder
	for _, a := range contract.Accounts {
		own, alternate := c.Logins(config, a)
		if own.User == a.AlternateRole() {
			own, alternate = alternate, own
		}
		options := attributes[a]
		if a == contract.BackupAccount {
			// Nothing but membership lets it read the owner's large objects.
			options += " IN ROLE pg_read_all_data, " + identifier(config.Owner)
		}
		sql.WriteString(ifRole(own.User, "IS NULL", "CREATE ROLE "+identifier(own.User)+" LOGIN "+options) + stored.set(own))
		if a == contract.StreamAccount {
			// It must see how far the replicas have come.
			sql.WriteString("GRANT pg_read_all_stats TO " + own.User + ";")
		}
		if alternate.Password == "" {
			sql.WriteString(ifRole(alternate.User, "IS NOT NULL", "ALTER ROLE "+alternate.User+" PASSWORD NULL"))
		} else {
			sql.WriteString(alternateRoleScript(a, own.User) + stored.set(alternate))
		}
	}
	fmt.Fprintf(&sql, "COMMENT ON ROLE %s IS '%s%d'", contract.ReplicationUser, generationPrefix, c.Generation())
	return sql.String()
}

// alternateRoleScript completes an alternate role that exists already, as a restore makes roles without login or powers.
// The alternate roles that create things act as the account's own role, so that it owns them, and with its settings.
func alternateRoleScript(a contract.Account, user string) string {
	alternate := a.AlternateRole()
	sql := ifRole(alternate, "IS NULL", "CREATE ROLE "+alternate) +
		fmt.Sprintf("ALTER ROLE %s LOGIN %s; GRANT %s TO %[1]s;", alternate, attributes[a], identifier(user))
	if a != contract.OwnerAccount && a != contract.RestoreAccount {
		return sql
	}
	return sql + actAs(alternate, user)
}

// actAs has the sessions of an alternate role act as the user, and with the user's settings.
func actAs(alternate, user string) string {
	return fmt.Sprintf(`DELETE FROM pg_db_role_setting WHERE setrole = %s::regrole;
		INSERT INTO pg_db_role_setting SELECT setdatabase, %[1]s::regrole, setconfig FROM pg_db_role_setting WHERE setrole = %s::regrole;
		ALTER ROLE %s SET role = %s;`, literal(identifier(alternate)), literal(identifier(user)), identifier(alternate), literal(user))
}

func ifRole(name, test, statement string) string {
	return "DO " + literal(fmt.Sprintf("BEGIN IF to_regrole(%s) %s THEN %s; END IF; END",
		literal(identifier(name)), test, statement)) + ";"
}

// usersOf lists both roles of an account, as pg_hba.conf takes them.
func usersOf(a contract.Account) string { return contract.Config{}.User(a) + "," + a.AlternateRole() }

// passwordLines has both logins, so that a receiver finds its own whichever settings it has read.
func passwordLines(logins ...contract.Login) string {
	var lines strings.Builder
	for _, l := range logins {
		fmt.Fprintf(&lines, "*:*:*:%s:%s\n", l.User, strings.NewReplacer(`\`, `\\`, `:`, `\:`).Replace(l.Password))
	}
	return lines.String()
}
