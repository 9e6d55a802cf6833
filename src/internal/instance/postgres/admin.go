package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/src/internal/instance/process"
)

// localConninfo reaches the server by its socket. Each setting overrides one that a user may have made
// for all; and the agent's own commits, which a new primary can repeat, wait for no replica.
var localConninfo = fmt.Sprintf("host=%s port=%d user=%s dbname=postgres application_name=holdfast-agent sslmode=disable options='%s'",
	contract.SocketDir, contract.PostgresPort, superuser,
	"-c synchronous_commit=local -c search_path=pg_catalog -c default_transaction_read_only=off -c statement_timeout=0 "+
		"-c idle_session_timeout=0 -c log_statement=none -c log_min_duration_statement=-1 -c log_min_error_statement=panic "+
		"-c standard_conforming_strings=on")

// session returns the agent's one session, which it keeps, so that clients cannot crowd it out.
func (d *Driver) session(ctx context.Context) (*pgx.Conn, error) {
	if d.admin == nil || d.admin.IsClosed() {
		conn, err := pgx.Connect(ctx, localConninfo)
		if err != nil {
			return nil, err
		}
		d.admin = conn
	}
	return d.admin, nil
}

func (d *Driver) closeSession() {
	if d.admin != nil {
		_ = d.admin.PgConn().Conn().Close()
		d.admin = nil
	}
}

func (d *Driver) exec(ctx context.Context, sql string, args ...any) error {
	conn, err := d.session(ctx)
	if err == nil {
		_, err = conn.Exec(ctx, sql, args...)
	}
	return err
}

func (d *Driver) queryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	conn, err := d.session(ctx)
	if err != nil {
		return failedRow{err}
	}
	return conn.QueryRow(ctx, sql, args...)
}

type failedRow struct{ err error }

func (r failedRow) Scan(...any) error { return r.err }

// await repeats a query until it gives true.
func (d *Driver) await(ctx context.Context, sql string, args ...any) error {
	for {
		var done bool
		if err := d.queryRow(ctx, sql, args...).Scan(&done); err != nil || done {
			return err
		}
		if err := process.Pause(ctx); err != nil {
			return err
		}
	}
}
