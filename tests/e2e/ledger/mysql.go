package ledger

import (
	"context"
	"crypto/tls"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/go-sql-driver/mysql"
)

// mysqlConn counts as a reign of its own. MySQL has no timeline, but a member ends all its sessions when it
// is fenced, so a session that commits both before and after another member's has seen two primaries.
type mysqlConn struct {
	pool  *sql.DB
	conn  *sql.Conn
	reign Reign
}

func (l Login) openMySQL(ctx context.Context, address string, verified *tls.Config) (*mysqlConn, error) {
	config := mysql.NewConfig()
	config.Net, config.Addr = "tcp", net.JoinHostPort(address, string(l["port"]))
	config.User, config.Passwd, config.DBName = string(l["username"]), string(l["password"]), string(l["database"])
	config.TLS, config.DialFunc, config.Logger = verified, dial, &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	c := &mysqlConn{pool: sql.OpenDB(connector), reign: Reign{Started: time.Now().String()}}
	if c.conn, err = c.pool.Conn(ctx); err != nil {
		return nil, errors.Join(err, c.pool.Close())
	}
	if c.reign.Server, err = c.Value(ctx, "SELECT @@hostname"); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *mysqlConn) Close() {
	_ = c.conn.Close()
	_ = c.pool.Close()
}

func (c *mysqlConn) Value(ctx context.Context, query string) (value string, err error) {
	err = c.conn.QueryRowContext(ctx, query).Scan(&value)
	return value, err
}

func (c *mysqlConn) Exec(ctx context.Context, statement string) error {
	_, err := c.conn.ExecContext(ctx, statement)
	return err
}

func (c *mysqlConn) writable(ctx context.Context) (bool, error) {
	readOnly, err := c.Value(ctx, "SELECT @@read_only")
	return readOnly == "0", err
}

func (c *mysqlConn) insert(ctx context.Context, id int64) (Reign, error) {
	_, err := c.conn.ExecContext(ctx, fmt.Sprintf("INSERT INTO ledger VALUES (%d)", id))
	return c.reign, err
}
