package instance

import (
	"crypto/subtle"
	"fmt"
	"net/http"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// Credentials returns the mounted credentials as they are now. Every required account has a password.
func Credentials() (contract.Credentials, error) {
	c, err := endpoint.ReadFiles(contract.CredentialsDir)
	if err != nil {
		return nil, err
	}
	for _, a := range contract.RequiredAccounts {
		if c[a.PasswordKey()] == "" {
			return nil, fmt.Errorf("the key %s of the credentials is empty", a.PasswordKey())
		}
	}
	return c, nil
}

// CurrentLogin returns the login that an account has in use now.
func CurrentLogin(config contract.Config, a contract.Account) (contract.Login, error) {
	c, err := Credentials()
	current, _ := c.Logins(config, a)
	return current, err
}

// authorized says whether either token of a request is the one that this agent knows to be in use.
func authorized(request *http.Request) bool {
	c, _ := endpoint.ReadFiles(contract.CredentialsDir)
	want := strings.TrimSpace(c[contract.TokenKey])
	has := func(header, prefix string) bool {
		return subtle.ConstantTimeCompare([]byte(request.Header.Get(header)), []byte(prefix+want)) == 1
	}
	return want != "" && (has("Authorization", "Bearer ") || has(contract.AlternateTokenHeader, ""))
}
