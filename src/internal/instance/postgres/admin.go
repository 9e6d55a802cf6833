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

// connect opens the agent's one session, which it keeps, so that clients cannot crowd it out.
func (d *Driver) connect(ctx context.Context) (err error) {
	if d.admin == nil || d.admin.IsClosed() {
		d.admin, err = pgx.Connect(ctx, localConninfo)
	}
	return err
}

func (d *Driver) exec(ctx context.Context, sql string, args ...any) error {
	err := d.connect(ctx)
	if err == nil {
		_, err = d.admin.Exec(ctx, sql, args...)
	}
	return err
}

func (d *Driver) queryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	if err := d.connect(ctx); err != nil {
		return failedRow{err}
	}
	return d.admin.QueryRow(ctx, sql, args...)
}

type failedRow struct{ err error }

func (r failedRow) Scan(...any) error { return r.err }

// await repeats a query until it gives true.
func (d *Driver) await(ctx context.Context, sql string, args ...any) error {
	return process.Await(ctx, func() (done bool, err error) {
		err = d.queryRow(ctx, sql, args...).Scan(&done)
		return done, err
	})
}
