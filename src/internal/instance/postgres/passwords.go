package postgres

import (
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/base64"
	"regexp"
	"strconv"

	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// hidePasswords keeps the statements of a transaction out of pg_stat_statements.
const hidePasswords = "SET LOCAL pg_stat_statements.track_utility = off;"

// verifiers has what the server stores of each role's password. A role without one is absent.
type verifiers map[string]string

const selectVerifiers = `SELECT coalesce(json_object_agg(rolname, rolpassword), '{}') FROM pg_authid WHERE rolpassword IS NOT NULL`

// set returns the statement that gives a role its password, or "" if it has that. Setting it again would give it a new
// salt, and a pooler could then open no connection for the clients that are logged in.
func (v verifiers) set(l contract.Login) string {
	alter := "ALTER ROLE " + identifier(l.User) + " PASSWORD "
	switch {
	case l.Password == "" && v[l.User] == "", isVerifierOf(v[l.User], l.Password):
		return ""
	case l.Password == "":
		return alter + "NULL;"
	}
	return alter + literal(l.Password) + ";"
}

var scramVerifier = regexp.MustCompile(`^SCRAM-SHA-256\$(\d{1,6}):([^$]+)\$[^:]+:(.+)$`)

// isVerifierOf derives the ServerKey of RFC 5802.
func isVerifierOf(verifier, password string) bool {
	m := scramVerifier.FindStringSubmatch(verifier)
	if m == nil || password == "" {
		return false
	}
	iterations, _ := strconv.Atoi(m[1])
	salt, _ := base64.StdEncoding.DecodeString(m[2]) // a wrong salt gives a wrong key
	salted, err := pbkdf2.Key(sha256.New, password, salt, iterations, sha256.Size)
	key := hmac.New(sha256.New, salted)
	key.Write([]byte("Server Key"))
	return err == nil && base64.StdEncoding.EncodeToString(key.Sum(nil)) == m[3]
}
