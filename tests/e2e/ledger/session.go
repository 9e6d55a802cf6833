package ledger

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"time"
)

const (
	dialTimeout  = 300 * time.Millisecond
	loginTimeout = 2 * time.Second
)

// Login is the data of a Database's -app Secret.
type Login map[string][]byte

// Session is one connection. It never asks the server to cancel: if a call's context ends first, the
// socket is closed. After an error it must not be used again.
type Session struct {
	conn
	// Certificate is the one that the server presented.
	Certificate *x509.Certificate
}

// conn is what differs between the engines.
type conn interface {
	// Value runs a query that gives one value.
	Value(ctx context.Context, query string) (string, error)
	// Exec runs one statement.
	Exec(ctx context.Context, statement string) error
	Close()
	writable(ctx context.Context) (bool, error)
	// insert returns no error only if the server has acknowledged the row.
	insert(ctx context.Context, id int64) (Reign, error)
}

// Open logs in at an IP address, and verifies that the certificate is for the Secret's host.
func (l Login) Open(ctx context.Context, address string) (*Session, error) {
	s := &Session{}
	config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: string(l["host"])}
	if !config.RootCAs.AppendCertsFromPEM(l["ca.crt"]) {
		return nil, errors.New("the Secret has no ca.crt")
	}
	config.VerifyConnection = func(state tls.ConnectionState) error {
		s.Certificate = state.PeerCertificates[0]
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	var err error
	switch engine := string(l["type"]); engine {
	case "postgresql":
		s.conn, err = l.openPostgres(ctx, address, config)
	case "mysql":
		s.conn, err = l.openMySQL(ctx, address, config)
	default:
		err = fmt.Errorf("the Secret has the unknown type %q", engine)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

var dial = (&net.Dialer{Timeout: dialTimeout}).DialContext
