package mysql

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/instance"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// Admin implements instance.Admin.
type Admin struct {
	config contract.Config
	open   func() (*sql.DB, error)
}

// NewAdmin returns the Admin of a member's server.
func NewAdmin(config contract.Config) Admin { return Admin{config, openLocal} }

// declarer makes one pass over the declarations. It writes only where the server differs from them.
type declarer struct {
	*instance.Pass
	db          *sql.DB
	config      contract.Config
	want        contract.Declarations
	credentials contract.Credentials
}

// Declare implements instance.Admin.
func (a Admin) Declare(ctx context.Context, want contract.Declarations, c contract.Credentials, pass *instance.Pass) error {
	db, err := a.open()
	if err != nil {
		return err
	}
	defer db.Close()
	d := declarer{pass, db, a.config, want, c}
	d.Failed("events may not run after a failover", keepEventsEnabled(ctx, db))
	made, err := d.ensureLogins(ctx)
	if err != nil || want.Revision == "" {
		return err
	}
	if err := d.ensureDatabases(ctx); err != nil {
		return err
	}
	return d.ensureGrants(ctx, made)
}

// write runs statements that reach the replicas.
func write(ctx context.Context, db *sql.DB, statements ...string) (err error) {
	if len(statements) > 0 {
		_, err = db.ExecContext(ctx, "SET sql_log_bin = 1;"+strings.Join(statements, ";"))
	}
	return err
}

func (d declarer) ensureDatabases(ctx context.Context) error {
	rows, err := show(ctx, d.db, "SELECT schema_name AS name FROM information_schema.schemata")
	for _, db := range d.want.Databases {
		if err == nil && !d.want.UsersOnly && !slices.ContainsFunc(rows, func(r map[string]string) bool { return r["name"] == db.Name }) {
			d.Failed(fmt.Sprintf("database %q was not made", db.Name), write(ctx, d.db, "CREATE DATABASE IF NOT EXISTS "+identifier(db.Name)))
		}
	}
	return err
}

// selectAccounts marks as made the accounts that were declared, now or once. hash changes with their passwords, and
// noted_hash is what it was when Holdfast last set them.
const selectAccounts = `SELECT user AS name, account_locked = 'Y' AS locked, password_expired = 'Y' AS expired,
	max_user_connections AS connection_limit, host = '%' AND user_attributes->>'$.metadata.holdfast_user' <=> 'declared' AS made,
	user_attributes->>'$.metadata.holdfast_password' AS digests, user_attributes->>'$.metadata.holdfast_hash' AS noted_hash,
	sha2(concat(hex(authentication_string), ifnull(hex(user_attributes->>'$.additional_password'), '')), 256) AS hash FROM mysql.user`

// ensureLogins makes the declared users, and locks those that are no longer wanted. It returns the declared ones that exist.
func (d declarer) ensureLogins(ctx context.Context) (made []contract.User, err error) {
	accounts, err := show(ctx, d.db, selectAccounts)
	if err != nil {
		return nil, err
	}
	generation, err := generationOf(ctx, d.db)
	if err != nil {
		return nil, err
	}
	stale := d.credentials.Generation() < generation
	complete := !stale
	for _, u := range d.want.Users {
		have := seq.Find(accounts, func(a map[string]string) bool { return a["name"] == u.Name && a["made"] == "1" })
		switch {
		case have == nil && slices.ContainsFunc(accounts, func(a map[string]string) bool { return a["name"] == u.Name }):
			d.NameTaken(u.Name)
		case d.credentials[contract.UserRoles(u.Name).Account.PasswordKey()] == "" || stale: // the kubelet has yet to refresh the mount
		case d.Failed(fmt.Sprintf("user %q was not set up", u.Name), d.ensureUser(ctx, u, have)):
			complete = false
		default:
			made, d.Logins = append(made, u), append(d.Logins, u.Name)
		}
	}
	for _, a := range accounts {
		if a["made"] == "1" && a["locked"] != "1" && !slices.ContainsFunc(d.want.Users, func(u contract.User) bool { return u.Name == a["name"] }) {
			d.Failed(fmt.Sprintf("user %q is no longer declared, but keeps its login", a["name"]), d.endLogin(ctx, a["name"]))
		}
	}
	if complete {
		d.Generation = d.credentials.Generation()
	}
	return made, nil
}

// ensureUser takes the user's row of selectAccounts, or nil.
func (d declarer) ensureUser(ctx context.Context, u contract.User, have map[string]string) error {
	var statements []string
	name, digests := account(u.Name), have["digests"]
	if have == nil {
		statements = append(statements, "CREATE USER "+name+" IDENTIFIED BY "+literal(rand.Text())+` ATTRIBUTE '{"holdfast_user": "declared"}'`)
	}
	if have["hash"] != have["noted_hash"] || have["expired"] == "1" {
		statements, digests = append(statements, "ALTER USER "+name+" DISCARD OLD PASSWORD"), ""
	}
	statements = append(statements, passwordStatements(u.Name, digests, contract.UserRoles(u.Name).Account, d.credentials)...)
	if have["locked"] == "1" || have["connection_limit"] != strconv.Itoa(int(u.ConnectionLimit)) {
		statements = append(statements, fmt.Sprintf("ALTER USER %s WITH MAX_USER_CONNECTIONS %d ACCOUNT UNLOCK", name, u.ConnectionLimit))
	}
	if err := write(ctx, d.db, statements...); err != nil || len(statements) == 0 {
		return err
	}
	now, err := show(ctx, d.db, selectAccounts+" WHERE host = '%' AND user = "+literal(u.Name))
	if err != nil || len(now) == 0 {
		return err
	}
	return write(ctx, d.db, fmt.Sprintf(`ALTER USER %s ATTRIBUTE '{"holdfast_hash": "%s"}'`, name, now[0]["hash"]))
}

// endLogin keeps the account, as views, triggers and events run with its rights.
func (d declarer) endLogin(ctx context.Context, user string) error {
	if err := write(ctx, d.db, "ALTER USER "+account(user)+" ACCOUNT LOCK"); err != nil {
		return err
	}
	_, err := endSessions(ctx, d.db, func(name string) bool { return name == user })
	return err
}
