package mysql

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// The server's numbers for errors.
const (
	accessDenied  = 1045
	unknownThread = 1094
	// noPlugin is what MySQL 8.4 tells some users that it does not know, in place of accessDenied.
	noPlugin = 1524
)

const (
	replicationUserPattern = "^holdfast_(voter|learner)_"
	isReplicationUserSQL   = "user REGEXP '" + replicationUserPattern + "'"
	// dropReplicationUsersSQL runs at each start, before the server takes connections and becomes read-only.
	dropReplicationUsersSQL = `SET sql_log_bin = 0, group_concat_max_len = 65536, sql_mode = '';
SET @users = (SELECT concat('DROP USER ', group_concat(quote(user))) FROM mysql.user WHERE ` + isReplicationUserSQL + `);
SET @users = ifnull(@users, 'DO 0');
PREPARE drop_users FROM @users;
EXECUTE drop_users;
`
)

var replicationUserRegexp = regexp.MustCompile(replicationUserPattern)

// replicationUser is a replica's login at a primary. Only a voter's acknowledges commits.
type replicationUser struct {
	host, user, password string
	voter                bool
}

func replicationUserName(member string, epoch int64, voter bool) string {
	kind := "learner"
	if voter {
		kind = "voter"
	}
	return fmt.Sprintf("holdfast_%s_%d_%d", kind, contract.Ordinal(member), epoch)
}

// replicationPassword shortens the account's password to the 32 characters that replication allows.
func replicationPassword(password string) string {
	if password == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(password))
	return fmt.Sprintf("%x", sum[:16])
}

// replicationPasswords returns the one in use, and the alternate or "".
func replicationPasswords() (current, alternate string, err error) {
	c, err := instance.Credentials()
	const a = contract.ReplicationAccount
	return replicationPassword(c[a.PasswordKey()]), replicationPassword(c[a.AlternateKey()]), err
}

func (d *Driver) replicationUsersAt(r failover.Record, voter bool) (current, alternate replicationUser, err error) {
	current = replicationUser{host: d.config.Host(r.Primary), user: replicationUserName(d.name, r.Epoch, voter), voter: voter}
	alternate = current
	current.password, alternate.password, err = replicationPasswords()
	return current, alternate, err
}

// tryLogin says whether the primary takes the login now.
func (l replicationUser) tryLogin(ctx context.Context) error {
	db, err := openRemote(l.host, l.user, l.password)
	if err != nil {
		return err
	}
	defer db.Close()
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	return db.PingContext(ctx)
}

// ensureReplicationUsers gives every other member a login, and voters one that may acknowledge. When it returns true,
// no other login is in use.
func (d *Driver) ensureReplicationUsers(ctx context.Context, r failover.Record) (bool, error) {
	p, wanted := d.primary, map[string]bool{}
	for _, member := range r.Members {
		if member != d.name {
			wanted[replicationUserName(member, r.Epoch, false)] = true
		}
	}
	for _, member := range r.Sync.Replicas(d.name) {
		wanted[replicationUserName(member, r.Epoch, true)] = true
	}
	if err := d.setReplicationUsers(ctx, wanted); err != nil {
		return false, fmt.Errorf("set the replication accounts: %w", err)
	}
	if p.staleSessions {
		ended, err := endSessions(ctx, d.admin, func(user string) bool { return replicationUserRegexp.MatchString(user) && !wanted[user] })
		if err != nil {
			return false, err
		}
		p.staleSessions = ended > 0
	}
	return !p.staleSessions, nil
}

func (d *Driver) setReplicationUsers(ctx context.Context, wanted map[string]bool) error {
	current, alternate, err := replicationPasswords()
	if err != nil {
		return err
	}
	p := d.primary
	for user := range p.replicationUsers {
		if !wanted[user] {
			p.staleSessions = true
			if err := d.exec(ctx, "DROP USER IF EXISTS "+account(user)); err != nil {
				return err
			}
			delete(p.replicationUsers, user)
		}
	}
	for _, user := range slices.Backward(slices.Sorted(maps.Keys(wanted))) { // voters first, as clients wait for them
		for _, change := range p.replicationUsers[user].changesTo(current, alternate) {
			if err := d.alterReplicationUser(ctx, user, change); err != nil {
				return err
			}
		}
	}
	return nil
}

// alterReplicationUser makes the account again unless its passwords are known. CONNECTION_ADMIN lets replicas in while
// clients are kept out or fill all places.
func (d *Driver) alterReplicationUser(ctx context.Context, user string, change passwordChange) error {
	p, name := d.primary, account(user)
	statements := []string{"ALTER USER " + name + " " + change.clause}
	if p.replicationUsers[user] == (dualPassword{}) {
		p.staleSessions = true
		statements = []string{
			"DROP USER IF EXISTS " + name, "CREATE USER " + name + " " + change.clause + " REQUIRE SSL",
			"GRANT REPLICATION SLAVE, BACKUP_ADMIN, CONNECTION_ADMIN ON *.* TO " + name,
		}
	}
	p.replicationUsers[user] = dualPassword{} // after a failure it may exist, with either passwords
	err := d.exec(ctx, statements...)
	if err == nil {
		p.replicationUsers[user] = change.result
	}
	return err
}

// endSessions returns how many sessions it found. They may take a moment to end.
func endSessions(ctx context.Context, db *sql.DB, of func(user string) bool) (found int, err error) {
	sessions, err := show(ctx, db, "SHOW PROCESSLIST")
	if err != nil {
		return 0, err
	}
	for _, session := range sessions {
		if of(session["User"]) {
			if _, err := db.ExecContext(ctx, "KILL "+session["Id"]); err != nil && !hasNumber(err, unknownThread) {
				return 0, err
			}
			found++
		}
	}
	return found, nil
}
