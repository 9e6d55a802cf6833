package contract

import "strings"

// Declarations are the users, databases and extensions that a primary keeps as the spec has them.
type Declarations struct {
	// Revision is the operator's name for the rest. It is empty if nothing is declared.
	Revision string `json:"revision"`
	Users    []User `json:"users,omitempty"`
	// Databases has the application's too.
	Databases []Database `json:"databases,omitempty"`
	// Pooler asks for the PoolerAccount.
	Pooler bool `json:"pooler,omitempty"`
	// UsersOnly leaves the databases to a bootstrap. That needs the users first, to give them what they owned.
	UsersOnly bool `json:"usersOnly,omitempty"`
}

// User is a declared user.
type User struct {
	Name string `json:"name"`
	// Access has the user's level in each database, but for those that it owns.
	Access map[string]Level `json:"access,omitempty"`
	// ConnectionLimit is zero for none.
	ConnectionLimit int32 `json:"connectionLimit,omitempty"`
}

// Level is how much a user may do in a database.
type Level string

// The levels.
const (
	ReadOnly  Level = "ReadOnly"
	ReadWrite Level = "ReadWrite"
	Owner     Level = "Owner"
)

// Database is a declared database.
type Database struct {
	Name       string   `json:"name"`
	Owner      string   `json:"owner"`
	Extensions []string `json:"extensions,omitempty"`
}

// UserRoles returns the account of a declared user. Its keys have a digest, as a Secret takes few characters there.
// Stored Secrets and roles are found by these names, so they must never change.
func UserRoles(name string) Roles {
	return Roles{Account(UserKeyPrefix + digest([]string{name})), name, DerivedRole(AlternateRolePrefix, name)}
}

const (
	// UserKeyPrefix begins the keys of declared users in the Credentials.
	UserKeyPrefix = "user-"
	// AlternateRolePrefix begins the name of a declared user's second PostgreSQL role.
	AlternateRolePrefix = "holdfast_alt_"
)

// DerivedRole returns prefix+name. If that is too long for PostgreSQL, a digest replaces its end.
func DerivedRole(prefix, name string) string {
	const maxBytes = 63
	role, tail := prefix+name, "_"+digest([]string{name})
	if len(role) <= maxBytes {
		return role
	}
	return strings.ToValidUTF8(role[:maxBytes-len(tail)], "") + tail
}

// Accounts returns those that the declarations need passwords for.
func (d Declarations) Accounts() (accounts []Roles) {
	for _, u := range d.Users {
		accounts = append(accounts, UserRoles(u.Name))
	}
	if d.Pooler {
		accounts = append(accounts, Config{}.Roles(PoolerAccount))
	}
	return accounts
}

// DeclaredStatus is what came of a primary's last pass over its Declarations.
type DeclaredStatus struct {
	// Revision is theirs.
	Revision string `json:"revision,omitempty"`
	// Logins names the users, the pooler's among them, whose passwords are those of the Credentials.
	Logins []string `json:"logins,omitempty"`
	// Generation is that of those Credentials. It is zero unless every account that is Holdfast's has its passwords.
	Generation int64 `json:"generation,omitempty"`
	// Problems are tried again with each pass. They hold no credential.
	Problems []Problem `json:"problems,omitempty"`
}

// Problem is something declared that the server does not have.
type Problem struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// Reasons of a Problem.
const (
	NameTaken        = "NameTaken"
	ExtensionMissing = "ExtensionMissing"
	NotApplied       = "NotApplied"
)
