package ledger

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// postgresConn uses pgconn only to log in. That asks the server to cancel on any timeout, and PostgreSQL
// answers a cancelled wait for replicas as if it had succeeded.
type postgresConn struct {
	socket   net.Conn
	frontend *pgproto3.Frontend
}

func (l Login) openPostgres(ctx context.Context, address string, verified *tls.Config) (*postgresConn, error) {
	config, err := pgconn.ParseConfig("sslmode=disable host=" + address + " port=" + string(l["port"]))
	if err != nil {
		return nil, err
	}
	config.User, config.Password, config.Database = string(l["username"]), string(l["password"]), string(l["database"])
	config.TLSConfig, config.DialFunc = verified, dial
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	raw, err := conn.Hijack()
	if err != nil {
		return nil, errors.Join(err, conn.Close(ctx))
	}
	return &postgresConn{raw.Conn, pgproto3.NewFrontend(raw.Conn, raw.Conn)}, nil
}

func (c *postgresConn) Close() { _ = c.socket.Close() }

func (c *postgresConn) Value(ctx context.Context, query string) (string, error) {
	row, err := c.row(ctx, query)
	if err != nil {
		return "", err
	}
	return row[0], nil
}

func (c *postgresConn) Exec(ctx context.Context, statement string) error {
	_, err := c.row(ctx, statement)
	return err
}

func (c *postgresConn) writable(ctx context.Context) (bool, error) {
	recovering, err := c.Value(ctx, "SELECT pg_is_in_recovery()")
	return recovering == "f", err
}

func (c *postgresConn) insert(ctx context.Context, id int64) (Reign, error) {
	row, err := c.row(ctx, fmt.Sprintf("INSERT INTO ledger VALUES (%d) RETURNING host(inet_server_addr()), "+
		"pg_postmaster_start_time(), left(current_setting('server_version_num'), 2) || left(pg_walfile_name(pg_current_wal_lsn()), 8)", id))
	if err != nil {
		return Reign{}, err
	}
	return Reign{Server: row[0], Started: row[1], Timeline: row[2]}, nil
}

// row runs a statement in a transaction of its own, and returns its last row once the server has finished.
func (c *postgresConn) row(ctx context.Context, statement string) (row []string, err error) {
	defer context.AfterFunc(ctx, c.Close)()
	c.frontend.Send(&pgproto3.Query{String: statement})
	if err := c.frontend.Flush(); err != nil {
		return nil, err
	}
	for {
		message, err := c.frontend.Receive()
		if err != nil {
			return nil, err
		}
		switch m := message.(type) {
		case *pgproto3.DataRow:
			row = nil
			for _, value := range m.Values {
				row = append(row, string(value))
			}
		case *pgproto3.ErrorResponse:
			return nil, pgconn.ErrorResponseToPgError(m)
		case *pgproto3.CommandComplete:
			// What follows is only ReadyForQuery, which the next statement passes over.
			return row, nil
		}
	}
}
