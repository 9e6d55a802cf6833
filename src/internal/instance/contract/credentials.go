package contract

import (
	"slices"
	"strconv"

	"github.com/holdfast-db/holdfast/src/internal/endpoint"
)

// Account is one of the logins that Holdfast keeps. Each has a password in use and, from the first
// rotation on, an alternate that the server takes too: the next one, and afterwards the previous.
type Account string

// The accounts.
const (
	OwnerAccount       Account = "owner"
	ReplicationAccount Account = "replication"
	BackupAccount      Account = "backup"
	RestoreAccount     Account = "restore"
	// StreamAccount archives the log, and copies the server's files.
	StreamAccount Account = "stream"
	// PoolerAccount looks up the passwords of the pooler's clients. Only a Database with a pooler has it.
	PoolerAccount Account = "pooler"
)

// RequiredAccounts are those that every release has. An agent and an operator of different releases agree only on these.
var RequiredAccounts = []Account{OwnerAccount, ReplicationAccount, BackupAccount, RestoreAccount}

// Accounts lists those of every Database.
var Accounts = append(slices.Clone(RequiredAccounts), StreamAccount)

// Keys in CredentialsDir, besides those of the accounts.
const (
	// TokenKey is the bearer token of StatusPath. The operator sends the alternate too, in
	// AlternateTokenHeader, for an agent whose mount is a step behind or ahead.
	TokenKey          = "agent-token"
	AlternateTokenKey = "agent-alternate-token"
	// GenerationKey rises whenever the set of valid passwords changes. The server stores it with them,
	// so that a primary with a stale mount does not bring older ones back.
	GenerationKey = "generation"
)

// AlternateTokenHeader carries the value of AlternateTokenKey.
const AlternateTokenHeader = "Holdfast-Alternate-Token" //nolint:gosec // It is a header's name.

// UsernameKey is the key of the user whom the password in use belongs to.
func (a Account) UsernameKey() string { return string(a) + "-username" }

// PasswordKey is the key of the password in use.
func (a Account) PasswordKey() string { return string(a) + "-password" }

// AlternateKey is the key of the alternate password.
func (a Account) AlternateKey() string { return string(a) + "-alternate-password" }

// AlternateRole names the second PostgreSQL role of an account. Rotation alternates between the two, as a role has one password.
func (a Account) AlternateRole() string { return "holdfast_" + string(a) + "_alt" }

// User returns an account's own user.
func (c Config) User(a Account) string {
	if a == OwnerAccount {
		return c.Owner
	}
	return "holdfast_" + string(a)
}

// Login is a user, and a password of that user.
type Login struct{ User, Password string }

// Credentials are the contents of CredentialsDir.
type Credentials map[string]string

// Roles are the names that an account has on the server. MySQL uses only its own.
type Roles struct {
	Account        Account
	Own, Alternate string
}

// Roles returns those of one of Holdfast's accounts.
func (c Config) Roles(a Account) Roles { return Roles{a, c.User(a), a.AlternateRole()} }

// Logins returns an account's login in use, and its alternate, whose password may be empty.
func (c Credentials) Logins(config Config, a Account) (current, alternate Login) {
	return c.LoginsOf(config.Engine, config.Roles(a))
}

// LoginsOf is Logins for any account, such as a declared user's.
func (c Credentials) LoginsOf(engine string, r Roles) (current, alternate Login) {
	current, alternate = Login{r.Own, c[r.Account.PasswordKey()]}, Login{r.Own, c[r.Account.AlternateKey()]}
	switch {
	case engine == endpoint.MySQL:
	case c[r.Account.UsernameKey()] == r.Alternate:
		current.User = r.Alternate
	default:
		alternate.User = r.Alternate
	}
	return current, alternate
}

// Generation returns the value of GenerationKey, or zero.
func (c Credentials) Generation() int64 {
	generation, _ := strconv.ParseInt(c[GenerationKey], 10, 64)
	return generation
}

// Digest names the logins and tokens, and which of them are in use. The token is its salt.
func (c Credentials) Digest() string {
	values := []string{c[GenerationKey], c[TokenKey], c[AlternateTokenKey]}
	for _, a := range RequiredAccounts {
		values = append(values, c[a.UsernameKey()], c[a.PasswordKey()], c[a.AlternateKey()])
	}
	return digest(values)
}

// CredentialsStatus is how far new credentials have come on a member.
type CredentialsStatus struct {
	// Seen is the Digest of those that the agent logs in with.
	Seen string `json:"seen,omitempty"`
	// Accepted is the generation of the passwords that its server takes.
	Accepted int64 `json:"accepted,omitempty"`
	// Failure says why a primary could not set them. It tries again by itself.
	Failure string `json:"failure,omitempty"`
}
