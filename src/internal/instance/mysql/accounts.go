package mysql

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/utils/ptr"

	"github.com/holdfast-db/holdfast/src/internal/instance"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// login is one of the replicated accounts.
type login struct {
	user string
	of   contract.Account
	// grant is what GRANT is told, with a verb for the account.
	grant string
	tls   bool
}

func (d *Driver) logins() []login {
	database := identifier(grantPattern(d.config.Database))
	return []login{
		{d.config.Owner, contract.OwnerAccount, "ALL ON " + database + ".* TO %s", false},
		{contract.ReplicationUser, contract.ReplicationAccount, "REPLICATION CLIENT, CONNECTION_ADMIN ON *.* TO %s", true},
		{contract.BackupUser, contract.BackupAccount,
			"SELECT, SHOW VIEW, TRIGGER, EVENT, LOCK TABLES, SHOW_ROUTINE, PROCESS ON *.* TO %s", true},
		{contract.RestoreUser, contract.RestoreAccount, "ALL ON *.* TO %s WITH GRANT OPTION", true},
		{d.config.User(contract.StreamAccount), contract.StreamAccount, "REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO %s", true},
	}
}

// grantPattern escapes the wildcards that a database's name has in a grant.
var grantPattern = strings.NewReplacer(`\`, `\\`, "_", `\_`, "%", `\%`).Replace

// create makes the account, if it is missing, with a password that nobody knows.
func (l login) create() []string {
	create := "CREATE USER IF NOT EXISTS " + account(l.user) + " IDENTIFIED BY " + literal(rand.Text())
	if l.tls {
		create += " REQUIRE SSL"
	}
	return []string{create, "GRANT " + fmt.Sprintf(l.grant, account(l.user))}
}

// makeAccounts makes the database and the accounts of a Database that is being created. One of them carries
// the id by which backups know this Database, whichever member leads.
func (d *Driver) makeAccounts(ctx context.Context) error {
	statements := []string{"CREATE DATABASE IF NOT EXISTS " + identifier(d.config.Database)}
	for _, l := range d.logins() {
		statements = append(statements, l.create()...)
	}
	statements = append(statements, fmt.Sprintf(`ALTER USER %s ATTRIBUTE '{"holdfast_id": "%s"}'`,
		account(contract.ReplicationUser), rand.Text()))
	if err := d.exec(ctx, "SET GLOBAL super_read_only = OFF"); err != nil {
		return err
	}
	if err := replicate(ctx, statements); err != nil {
		return fmt.Errorf("make the database and the accounts: %w", err)
	}
	c, err := instance.Credentials()
	if err == nil {
		_, err = d.setPasswords(ctx, d.logins(), c)
	}
	return err
}

// replicate runs statements that reach the replicas, and so wait for them.
func replicate(ctx context.Context, statements []string) error {
	db, err := openLocal()
	if err != nil {
		return err
	}
	defer db.Close()
	return write(ctx, db, statements...)
}

// attribute returns a text that an account carries, or "".
func attribute(ctx context.Context, db *sql.DB, user, name string) (value string, err error) {
	err = db.QueryRowContext(ctx, fmt.Sprintf(
		"SELECT ifnull(max(attribute->>'$.%s'), '') FROM information_schema.user_attributes WHERE user = %s AND host = '%%'",
		name, literal(user))).Scan(&value)
	return value, err
}

// generationOf returns that of the passwords which the server takes.
func generationOf(ctx context.Context, db *sql.DB) (int64, error) {
	value, err := attribute(ctx, db, contract.ReplicationUser, "holdfast_generation")
	return contract.Credentials{contract.GenerationKey: value}.Generation(), err
}

// setPasswords gives the accounts the passwords in the credentials, unless the server has newer ones, and
// returns the generation that it has then.
func (d *Driver) setPasswords(ctx context.Context, logins []login, c contract.Credentials) (int64, error) {
	generation, err := generationOf(ctx, d.admin)
	if err != nil || c.Generation() < generation {
		return generation, err
	}
	for _, l := range logins {
		if err := d.setPasswordsOf(ctx, l, c); err != nil {
			return generation, fmt.Errorf("set the password of %s: %w", l.user, err)
		}
	}
	if c.Generation() == generation {
		return generation, nil
	}
	err = replicate(ctx, []string{fmt.Sprintf(`ALTER USER %s ATTRIBUTE '{"holdfast_generation": "%d"}'`,
		account(contract.ReplicationUser), c.Generation())})
	if err != nil {
		return generation, fmt.Errorf("record the passwords' generation: %w", err)
	}
	return c.Generation(), nil
}

// setPasswordsOf has the account carry the digests of its passwords, so that a new primary writes nothing.
func (d *Driver) setPasswordsOf(ctx context.Context, l login, c contract.Credentials) error {
	if c[l.of.PasswordKey()] == "" {
		return nil // the operator is of a release without that account
	}
	digests, err := attribute(ctx, d.admin, l.user, "holdfast_password")
	if err == nil && digests == "" && !slices.Contains(contract.RequiredAccounts, l.of) {
		err = replicate(ctx, l.create()) // the Database may be of such a release
	}
	if err != nil {
		return err
	}
	for _, statement := range passwordStatements(l.user, digests, l.of, c) {
		if err := replicate(ctx, []string{statement}); err != nil {
			return err
		}
	}
	return nil
}

// passwordStatements give a user who has the passwords with those digests the ones of an account.
func passwordStatements(user, digests string, of contract.Account, c contract.Credentials) []string {
	var have dualPassword
	have.primary, have.retained, _ = strings.Cut(digests, " ")
	return seq.Map(have.changesTo(c[of.PasswordKey()], c[of.AlternateKey()]), func(change passwordChange) string {
		return fmt.Sprintf(`ALTER USER %s %s ATTRIBUTE '{"holdfast_password": "%s %s"}'`,
			account(user), change.clause, change.result.primary, change.result.retained)
	})
}

// passwordSetter sets passwords beside the agent, which must not wait for replicas.
type passwordSetter struct {
	busy atomic.Bool
	last atomic.Pointer[passwordOutcome]
}

// passwordOutcome is what came of the credentials with that digest.
type passwordOutcome struct {
	digest     string
	generation int64
	failure    string
}

func (s *passwordSetter) outcome() passwordOutcome {
	return ptr.Deref(s.last.Load(), passwordOutcome{})
}

func (d *Driver) ensurePasswords() {
	c, err := instance.Credentials() // ensureReplicationUsers reports a failure
	setter, primaryCtx, logins := &d.primary.passwords, d.primary.ctx, d.logins()
	wanted := c.Digest() + digest(c[contract.StreamAccount.PasswordKey()])
	if last := setter.outcome(); err != nil || last.digest == wanted && last.failure == "" ||
		!setter.busy.CompareAndSwap(false, true) {
		return
	}
	go func() {
		defer setter.busy.Store(false)
		generation, err := d.setPasswords(primaryCtx, logins, c)
		if err == nil {
			setter.last.Store(&passwordOutcome{digest: wanted, generation: generation})
		} else if primaryCtx.Err() == nil {
			setter.last.Store(&passwordOutcome{generation: generation, failure: err.Error()})
			d.log.writeAgentLine(err.Error())
			time.Sleep(stepTimeout)
		}
	}()
}

// notePasswords asks a replica's server only while that is behind the credentials.
func (d *Driver) notePasswords(ctx context.Context) (generation int64, err error) {
	if c, _ := instance.Credentials(); d.replica.passwords == 0 || d.replica.passwords != c.Generation() {
		d.replica.passwords, err = generationOf(ctx, d.admin)
	}
	return d.replica.passwords, err
}
