package mysql

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	client "github.com/go-sql-driver/mysql"

	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/src/internal/sqlquote"
)

// sessionSettings override those that a parameter may have set for all.
var sessionSettings = map[string]string{
	"sql_log_bin": "0", "sql_mode": "''", "autocommit": "1", "transaction_read_only": "0",
	"max_execution_time": "0", "lock_wait_timeout": "2",
}

// openLocal reaches the server by its socket, as root, whom nothing else reaches.
func openLocal() (*sql.DB, error) {
	config := client.NewConfig()
	config.Net, config.Addr, config.User, config.Params = "unix", contract.MySQLSocket, "root", sessionSettings
	return open(config)
}

// openRemote reaches another member, and verifies it.
func openRemote(host, user, password string) (*sql.DB, error) {
	ca, err := os.ReadFile(contract.CAFile)
	if err != nil {
		return nil, err
	}
	config := client.NewConfig()
	config.Net, config.Addr = "tcp", net.JoinHostPort(host, strconv.Itoa(contract.MySQLPort))
	config.User, config.Passwd, config.Timeout = user, password, time.Second
	config.TLS = &tls.Config{RootCAs: x509.NewCertPool(), ServerName: host, MinVersion: tls.VersionTLS12}
	config.TLS.RootCAs.AppendCertsFromPEM(ca)
	return open(config)
}

func open(config *client.Config) (*sql.DB, error) {
	config.MultiStatements, config.Logger = true, &client.NopLogger{}
	connector, err := client.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

func (d *Driver) exec(ctx context.Context, statements ...string) error {
	_, err := d.admin.ExecContext(ctx, strings.Join(statements, ";"))
	return err
}

// show returns rows by their columns' names, as those of a SHOW statement differ between versions.
func show(ctx context.Context, db *sql.DB, statement string) ([]map[string]string, error) {
	rows, err := db.QueryContext(ctx, statement)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	values, targets := make([]sql.NullString, len(names)), make([]any, len(names))
	for i := range values {
		targets[i] = &values[i]
	}
	var all []map[string]string
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		row := make(map[string]string, len(names))
		for i, name := range names {
			row[name] = values[i].String
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

// transactions returns what the server has committed, and what it has logged and is about to commit.
func (d *Driver) transactions(ctx context.Context) (gtidSet, error) {
	var owned, executed string
	// In this order, one that commits meanwhile is seen twice rather than never.
	if err := d.admin.QueryRowContext(ctx, "SELECT @@global.gtid_owned").Scan(&owned); err != nil {
		return nil, err
	}
	if err := d.admin.QueryRowContext(ctx, "SELECT @@global.gtid_executed").Scan(&executed); err != nil {
		return nil, err
	}
	return parseGTIDs(owned, executed)
}

func hasNumber(err error, number uint16) bool {
	refusal, ok := errors.AsType[*client.MySQLError](err)
	return ok && refusal.Number == number
}

func literal(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `''`, "\x00", `\0`).Replace(text) + "'"
}

func identifier(name string) string { return sqlquote.MySQLIdentifier(name) }

func account(user string) string { return fmt.Sprintf("%s@'%%'", literal(user)) }
