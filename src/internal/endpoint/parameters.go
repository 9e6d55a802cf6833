package endpoint

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

var (
	tlsModes     = []string{"disable", "allow", "prefer", "require", "verify-ca", "verify-full"}
	sessionAttrs = []string{"any", "read-write", "read-only", "primary", "standby", "prefer-standby"}
	// jdbcServerTypes gives targetServerType in the words of target_session_attrs.
	jdbcServerTypes = map[string]string{
		"any": "any", "primary": "read-write", "master": "read-write", "preferPrimary": "any",
		"secondary": "read-only", "slave": "read-only", "preferSecondary": "prefer-standby", "preferSlave": "prefer-standby",
	}
)

// readQuery takes the parameters that it knows. The rest belong to some framework or driver.
func (e *Endpoint) readQuery(query string, d dialect) error {
	parameters, err := splitQuery(query, d.jdbc)
	if err != nil {
		return err
	}
	e.User = cmp.Or(parameters["user"], e.User)
	e.Password = cmp.Or(parameters["password"], e.Password)
	e.Database = cmp.Or(parameters["dbname"], e.Database)
	if err := e.setHosts(parameters["host"]); err != nil {
		return err
	}
	if err := e.setPorts(parameters["port"]); err != nil {
		return err
	}
	if e.Engine == MySQL {
		return e.readMySQLParameters(parameters, d)
	}
	if e.TLS, err = tlsOf(parameters, d.jdbc); err != nil {
		return err
	}
	e.Options, err = optionsOf(parameters)
	return err
}

func splitQuery(query string, jdbc bool) (map[string]string, error) {
	if jdbc {
		// To JDBC a plus is a space; to libpq it is a plus.
		query = strings.ReplaceAll(query, "+", "%20")
	}
	parameters := map[string]string{}
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(pair, "=")
		if strings.Contains(name, "@") {
			return nil, errors.New("it has an @ after its question mark; " + escapeHint)
		}
		value, err := unescape(value)
		if err != nil {
			return nil, err
		}
		parameters[name] = value
	}
	return parameters, nil
}

func tlsOf(parameters map[string]string, jdbc bool) (TLS, error) {
	tls := TLS{
		Mode:   strings.ToLower(parameters["sslmode"]),
		CAFile: parameters["sslrootcert"], CertFile: parameters["sslcert"], KeyFile: parameters["sslkey"],
	}
	if ssl, ok := parameters["ssl"]; ok && tls.Mode == "" {
		tls.Mode = modeForSSL(strings.ToLower(ssl), jdbc && !strings.HasSuffix(parameters["sslfactory"], ".NonValidatingFactory"))
	}
	if tls.Mode == "no-verify" { // node-postgres
		tls.Mode = "require"
	}
	return tls, checkOneOf("sslmode", tls.Mode, tlsModes)
}

// modeForSSL reads ssl=, which makes JDBC verify the server and libpq only encrypt.
func modeForSSL(ssl string, verify bool) string {
	switch ssl {
	case "false", "0":
		return ""
	case "true", "1", "":
		if verify {
			return "verify-full"
		}
		return "require"
	}
	return ssl // asyncpg takes a mode here.
}

// optionsOf keeps what both pgx and libpq, from version 14, understand.
func optionsOf(parameters map[string]string) (map[string]string, error) {
	timeout := cmp.Or(parameters["connect_timeout"], parameters["connectTimeout"])
	if _, err := strconv.ParseUint(cmp.Or(timeout, "0"), 10, 31); err != nil {
		return nil, errors.New("connect_timeout is not a number of seconds")
	}
	serverType := parameters["targetServerType"]
	attrs := cmp.Or(parameters["target_session_attrs"], jdbcServerTypes[serverType], serverType)
	if err := checkOneOf("target_session_attrs", attrs, sessionAttrs); err != nil {
		return nil, err
	}
	if err := checkOneOf("channel_binding", parameters["channel_binding"], []string{"disable", "prefer", "require"}); err != nil {
		return nil, err
	}
	options := map[string]string{
		"connect_timeout": timeout, "target_session_attrs": attrs, "options": parameters["options"],
		"channel_binding": parameters["channel_binding"], "sslsni": parameters["sslsni"],
	}
	if maps.DeleteFunc(options, func(_, value string) bool { return value == "" }); len(options) == 0 {
		return nil, nil
	}
	return options, nil
}

func checkOneOf(name, value string, allowed []string) error {
	if value != "" && !slices.Contains(allowed, value) {
		return fmt.Errorf("%s is not one of %s", name, strings.Join(allowed, ", "))
	}
	return nil
}
