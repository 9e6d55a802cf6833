package mysql

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	gomysql "github.com/go-sql-driver/mysql"

	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

const (
	defaultPort           = 3306
	defaultConnectTimeout = 15 * time.Second
	// readBuffer lets one system call fetch many rows.
	readBuffer = 256 << 10
	// maxPacket is the protocol's limit on a statement or a row.
	maxPacket = 1 << 30
)

// login is all that it takes to open a session on one host.
type login struct {
	host    endpoint.Host
	config  *gomysql.Config
	timeout time.Duration
}

// logins returns one login for each of the endpoint's hosts.
func logins(at endpoint.Endpoint) ([]login, error) {
	timeout := defaultConnectTimeout
	if value := at.Options["connect_timeout"]; value != "" {
		seconds, err := strconv.Atoi(value)
		if err != nil {
			return nil, fault.Errorf(fault.InvalidInput, "connect_timeout %q is no number of seconds", value)
		} else if seconds > 0 {
			timeout = time.Duration(seconds) * time.Second
		}
	}
	hosts := at.Hosts
	if len(hosts) == 0 {
		hosts = []endpoint.Host{{}}
	}
	all := make([]login, len(hosts))
	for i, host := range hosts {
		host, err := complete(host)
		if err != nil {
			return nil, err
		}
		config, err := configure(at, host)
		if err != nil {
			return nil, err
		}
		all[i] = login{host, config, timeout}
	}
	return all, nil
}

func complete(host endpoint.Host) (endpoint.Host, error) {
	host.Name = cmp.Or(host.Name, os.Getenv("MYSQL_HOST"), "localhost")
	if filepath.IsAbs(host.Name) {
		return endpoint.Host{Name: host.Name}, nil
	}
	if value := os.Getenv("MYSQL_TCP_PORT"); host.Port == 0 && value != "" {
		port, err := strconv.ParseUint(value, 10, 16)
		if err != nil {
			return host, fault.Errorf(fault.InvalidInput, "MYSQL_TCP_PORT %q is no port", value)
		}
		host.Port = int(port)
	}
	host.Port = cmp.Or(host.Port, defaultPort)
	return host, nil
}

func configure(at endpoint.Endpoint, host endpoint.Host) (*gomysql.Config, error) {
	config := gomysql.NewConfig()
	config.User, config.Passwd = cmp.Or(at.User, os.Getenv("USER"), "root"), cmp.Or(at.Password, os.Getenv("MYSQL_PWD"))
	config.Net, config.Addr, config.DialFunc = "tcp", host.String(), dial
	config.MaxAllowedPacket, config.Logger, config.ConnectionAttributes = maxPacket, &gomysql.NopLogger{}, "program_name:holdfast"
	if filepath.IsAbs(host.Name) {
		config.Net = "unix"
		return config, nil
	}
	mode := cmp.Or(at.TLS.Mode, "prefer")
	config.AllowFallbackToPlaintext = mode == "prefer" || mode == "allow"
	// Logins by token, as on managed servers, send the password itself: only to a server that has proved who it is.
	config.AllowCleartextPasswords = strings.HasPrefix(mode, "verify-")
	var err error
	config.TLS, err = tlsConfig(mode, at.TLS, host.Name)
	return config, err
}

// tlsConfig follows libpq, down to its rule that require with a CA file checks the certificate.
func tlsConfig(mode string, files endpoint.TLS, host string) (*tls.Config, error) {
	if mode == "disable" {
		return nil, nil
	}
	config := &tls.Config{ServerName: host, InsecureSkipVerify: mode != "verify-full"}
	if files.CAFile == "system" {
		config.InsecureSkipVerify = false
	} else if files.CAFile != "" {
		roots, err := os.ReadFile(files.CAFile)
		if err != nil {
			return nil, fault.Errorf(fault.InvalidInput, "read the CA file: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(roots) {
			return nil, fault.Errorf(fault.InvalidInput, "CA file %s has no certificate in PEM form", files.CAFile)
		}
	}
	if files.CertFile != "" || files.KeyFile != "" {
		pair, err := tls.LoadX509KeyPair(files.CertFile, files.KeyFile)
		if err != nil {
			return nil, fault.Errorf(fault.InvalidInput, "read the client certificate and its key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	if mode == "verify-ca" || mode == "require" && config.RootCAs != nil {
		config.VerifyConnection = func(state tls.ConnectionState) error {
			chain := x509.VerifyOptions{Roots: config.RootCAs, Intermediates: x509.NewCertPool()}
			for _, certificate := range state.PeerCertificates[1:] {
				chain.Intermediates.AddCert(certificate)
			}
			_, err := state.PeerCertificates[0].Verify(chain)
			return err
		}
	}
	return config, nil
}

type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c bufferedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return bufferedConn{conn, bufio.NewReaderSize(conn, readBuffer)}, nil
}

func (l login) connect(ctx context.Context) (connection, error) {
	connector, err := gomysql.NewConnector(l.config)
	if err != nil {
		return nil, err
	}
	bounded, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	conn, err := connector.Connect(bounded)
	switch code := errorCode(err); {
	case err == nil:
		return conn.(connection), nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case slices.Contains(loginRefusals, code):
		return nil, fault.Errorf(fault.AuthenticationFailed, "log in to %s as %q: %w; %s", l.host, l.config.User, err,
			engine.PasswordHint(l.config.Passwd))
	case code == pluginNotLoaded:
		// MySQL picks a plugin at random for a user that it does not know, and 8.4 may pick one that is off.
		return nil, fault.Errorf(fault.AuthenticationFailed,
			"log in to %s as %q: %w; there is no such user, or its password must be set again with caching_sha2_password",
			l.host, l.config.User, err)
	case bounded.Err() != nil:
		return nil, fault.Errorf(fault.Unreachable, "cannot reach %s: no answer from a MySQL server in %s", l.host, l.timeout)
	}
	return nil, fault.Errorf(fault.Unreachable, "cannot reach %s: %w; check the host, the port, TLS and network policies",
		l.host, err)
}
