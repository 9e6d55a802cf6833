package pooler

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/src/internal/sqlquote"
)

const (
	settingsFile = contract.RunDir + "/pgbouncer.ini"
	authFile     = contract.RunDir + "/users"
)

// authQuery finds any login but those with powers that no application needs, so backups cannot come through the pool.
const authQuery = `SELECT rolname, rolpassword FROM pg_catalog.pg_authid WHERE rolname = $1 AND rolcanlogin ` +
	`AND NOT (rolsuper OR rolreplication OR starts_with(rolname, '` + contract.BackupUser + `')) ` +
	`AND coalesce(rolvaliduntil, 'infinity') > now()`

// inputs is all that the pod's mounts say. PgBouncer is reloaded when it changes.
type inputs struct {
	contract.PoolerConfig
	login                  contract.Login
	certificate, authority string
}

func readInputs() (in inputs, err error) {
	config, configErr := os.ReadFile(filepath.Join(contract.PoolerDir, contract.PoolerConfigKey))
	credentials, credentialsErr := endpoint.ReadFiles(contract.CredentialsDir)
	tls, tlsErr := endpoint.ReadFiles(contract.TLSDir)
	if err := errors.Join(configErr, credentialsErr, tlsErr); err != nil {
		return in, err
	}
	in.login = contract.Login{User: credentials[contract.PoolerAccount.UsernameKey()], Password: credentials[contract.PoolerAccount.PasswordKey()]}
	in.certificate, in.authority = tls[filepath.Base(contract.CertFile)], tls[filepath.Base(contract.CAFile)]
	return in, json.Unmarshal(config, &in.PoolerConfig)
}

// settings has only what PgBouncer 1.18 knows, as it refuses anything else. The timeouts of TCP free the clients of a
// primary whose node has died.
func (in inputs) settings() string {
	mode, clientTLS := "transaction", "prefer"
	if in.Sessions {
		mode = "session"
	}
	if in.RequireTLS {
		clientTLS = "require"
	}
	return strings.Join([]string{
		"[databases]",
		fmt.Sprintf("* = host=%s port=%d auth_user=%s", in.Host, contract.PostgresPort, in.login.User),
		"[users]",
		in.login.User + " = max_user_connections=2",
		"[pgbouncer]",
		"listen_addr = *", fmt.Sprint("listen_port = ", contract.PostgresPort), "listen_backlog = 1024", "unix_socket_dir = " + contract.RunDir,
		"auth_type = scram-sha-256", "auth_file = " + authFile, "auth_query = " + authQuery,
		"pool_mode = " + mode, fmt.Sprint("default_pool_size = ", in.PoolSize), "max_client_conn = 10000",
		"ignore_startup_parameters = extra_float_digits",
		"client_tls_sslmode = " + clientTLS, "client_tls_cert_file = " + contract.CertFile, "client_tls_key_file = " + contract.KeyFile,
		"client_tls_ca_file = " + contract.CAFile, // the default is a file that an image may lack
		"server_tls_sslmode = verify-full", "server_tls_ca_file = " + contract.CAFile,
		"server_login_retry = 1", "server_connect_timeout = 5",
		"tcp_keepidle = 10", "tcp_keepintvl = 5", "tcp_keepcnt = 4", "tcp_user_timeout = 30000",
		"log_connections = 0", "log_disconnections = 0",
	}, "\n") + "\n"
}

// write gives PgBouncer one password: that of the user who looks up the others.
func (in inputs) write() error {
	login := sqlquote.Identifier(in.login.User) + " " + sqlquote.Identifier(in.login.Password) + "\n"
	return errors.Join(os.WriteFile(settingsFile, []byte(in.settings()), 0o600), os.WriteFile(authFile, []byte(login), 0o600))
}
