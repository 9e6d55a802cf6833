package endpoint

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// Resolve reads a connection's mounted Secrets. A literal beats a key, and a key beats the uri.
// The result has a host and a user, and a password unless there is a client certificate, a uri
// without one, or no Secret.
func Resolve(c Connection) (Endpoint, error) {
	if c.Engine = cmp.Or(c.Engine, Postgres); c.Engine != Postgres && c.Engine != MySQL {
		return Endpoint{}, fault.Errorf(fault.Unsupported, "the engine %q is not supported; use %s or %s", c.Engine, Postgres, MySQL)
	}
	s, err := readSecret(c)
	if err != nil {
		return Endpoint{}, err
	}
	e, err := s.endpoint(c)
	if err != nil {
		return Endpoint{}, err
	}
	if err := e.setLiterals(c); err != nil {
		return Endpoint{}, fault.Errorf(fault.InvalidInput, "the connection is invalid: %w", err)
	}
	if err := s.checkComplete(c, e); err != nil {
		return Endpoint{}, err
	}
	if err := e.TLS.setCA(c.CA); err != nil {
		return Endpoint{}, err
	}
	if err := e.TLS.setClientCert(c.ClientCert); err != nil {
		return Endpoint{}, err
	}
	return e, nil
}

// secret is a connection's Secret. Its values are nil if the connection has none.
type secret struct {
	mount  Mount
	values map[string]string
	// keys holds the key that gives each field, or "" if none does.
	keys Keys
}

func readSecret(c Connection) (secret, error) {
	if c.Secret == nil {
		return secret{}, nil
	}
	values, err := ReadMount(*c.Secret)
	if err != nil {
		return secret{}, err
	}
	s := secret{mount: *c.Secret, values: values}
	for _, key := range []string{c.Keys.Host, c.Keys.Port, c.Keys.Username, c.Keys.Password, c.Keys.Database, c.Keys.URI} {
		if _, ok := values[key]; !ok && key != "" {
			return secret{}, missingKey(s.mount, values, "key "+key, "correct connection.keys")
		}
	}
	usual := usualKeysOf(c.Engine)
	s.keys = Keys{
		Host:     cmp.Or(c.Keys.Host, s.first(usual.host)),
		Port:     cmp.Or(c.Keys.Port, s.first(usual.port)),
		Username: cmp.Or(c.Keys.Username, s.first(usual.username)),
		Database: cmp.Or(c.Keys.Database, s.first(usual.database)),
		URI:      cmp.Or(c.Keys.URI, s.first(usual.uri)),
	}
	username := cmp.Or(strings.TrimSpace(c.Username), s.trimmed(s.keys.Username))
	s.keys.Password = cmp.Or(c.Keys.Password, s.first(passwordKeys(c.Engine, username)))
	return s, nil
}

// first returns the first of keys that has a value.
func (s secret) first(keys []string) string {
	return cmp.Or(seq.Filter(keys, func(key string) bool { return s.trimmed(key) != "" })...)
}

func (s secret) trimmed(key string) string { return strings.TrimSpace(PlainText(s.values[key])) }

// uri returns what the Secret's URL says, if it has one.
func (s secret) uri(engine string) (Endpoint, error) {
	e, err := parse(s.trimmed(s.keys.URI))
	switch {
	case e.Engine != "" && e.Engine != engine:
		return e, s.invalid(s.keys.URI, fmt.Errorf("it is a URL of %s, and the engine is %s; correct connection.engine or the Secret", e.Engine, engine))
	case err == nil:
		return e, nil
	// Bitnami does not escape the password in its uri, and has every field as a key too.
	case s.trimmed(s.keys.URI) == "" || s.trimmed("provider") == "bitnami":
		return Endpoint{Engine: engine}, nil
	}
	return e, s.invalid(s.keys.URI, err)
}

// endpoint returns what the Secret says, leaving out what a literal will replace.
func (s secret) endpoint(c Connection) (Endpoint, error) {
	e, err := s.uri(c.Engine)
	if err != nil {
		return Endpoint{}, err
	}
	if err := e.setHosts(s.trimmed(s.keys.Host)); err != nil && c.Host == "" {
		return Endpoint{}, s.invalid(s.keys.Host, err)
	}
	if err := e.setPorts(s.trimmed(s.keys.Port)); err != nil && c.Port == 0 {
		return Endpoint{}, s.invalid(s.keys.Port, err)
	}
	e.User = cmp.Or(s.trimmed(s.keys.Username), e.User)
	e.Password = cmp.Or(s.values[s.keys.Password], e.Password)
	// CloudNativePG's superuser Secret says "*" for no database in particular.
	if e.Database = cmp.Or(s.trimmed(s.keys.Database), e.Database); e.Database == "*" {
		e.Database = ""
	}
	return e, nil
}

func (s secret) invalid(key string, err error) error {
	return fault.Errorf(fault.SecretInvalid, "key %s of %s is invalid: %w", key, describe(s.mount), err)
}

func (e *Endpoint) setLiterals(c Connection) error {
	e.User = cmp.Or(strings.TrimSpace(c.Username), e.User)
	e.Database = cmp.Or(strings.TrimSpace(c.Database), e.Database)
	e.TLS.Mode = cmp.Or(c.TLSMode, e.TLS.Mode)
	if err := e.setHosts(strings.TrimSpace(c.Host)); err != nil {
		return err
	}
	if c.Port != 0 {
		if err := e.setPorts(strconv.Itoa(int(c.Port))); err != nil {
			return err
		}
	}
	return checkOneOf("tls.mode", e.TLS.Mode, tlsModes)
}

// checkComplete refuses what would otherwise fall back on a pod's defaults: its own socket and user.
func (s secret) checkComplete(c Connection, e Endpoint) error {
	var field, remedy string
	switch {
	case len(e.Hosts) == 0 || e.Hosts[0].Name == "":
		field, remedy = "host", "set connection.host or connection.keys.host"
	case e.User == "":
		field, remedy = "username", "set connection.username or connection.keys.username"
	case e.Password == "" && c.Secret != nil && c.ClientCert == nil && s.keys.URI == "":
		field, remedy = "password", "set connection.keys.password"
	default:
		return nil
	}
	if c.Secret == nil {
		return fault.Errorf(fault.InvalidInput, "the connection has no %s; set connection.%[1]s or connection.secretName", field)
	}
	return missingKey(s.mount, s.values, field, remedy)
}

func (t *TLS) setCA(ca *Mount) error {
	if ca == nil {
		return nil
	}
	mount := *ca
	mount.Key = cmp.Or(mount.Key, "ca.crt")
	values, err := ReadMount(mount)
	if err != nil {
		return err
	}
	if !x509.NewCertPool().AppendCertsFromPEM([]byte(values[mount.Key])) {
		return fault.Errorf(fault.SecretInvalid, "key %s of %s holds no PEM certificate", mount.Key, describe(mount))
	}
	t.CAFile = filepath.Join(mount.Dir, mount.Key)
	// Whoever gives a CA wants it checked, and under libpq's default, prefer, it need not be.
	t.Mode = cmp.Or(t.Mode, "verify-full")
	return nil
}

func (t *TLS) setClientCert(mount *Mount) error {
	if mount == nil {
		return nil
	}
	values, err := ReadMount(*mount)
	if err != nil {
		return err
	}
	for _, key := range []string{"tls.crt", "tls.key"} {
		if _, ok := values[key]; !ok {
			return missingKey(*mount, values, key, "")
		}
	}
	if _, err := tls.X509KeyPair([]byte(values["tls.crt"]), []byte(values["tls.key"])); err != nil {
		return fault.Errorf(fault.SecretInvalid, "%s holds no certificate with its key: %w", describe(*mount), err)
	}
	t.CertFile, t.KeyFile = filepath.Join(mount.Dir, "tls.crt"), filepath.Join(mount.Dir, "tls.key")
	return nil
}
