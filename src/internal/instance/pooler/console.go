package pooler

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/src/internal/instance/process"
)

const (
	// commandTimeout covers a PAUSE, which waits for open transactions until the primary ends them.
	commandTimeout = 6 * time.Second
	loginTimeout   = 500 * time.Millisecond
)

// command runs a command in PgBouncer's console, which its own uid reaches by the socket without a password.
func command(ctx context.Context, text string) error {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	conn, err := pgconn.Connect(ctx,
		fmt.Sprintf("host=%s port=%d user=pgbouncer dbname=pgbouncer sslmode=disable", contract.RunDir, contract.PostgresPort))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if text != resume {
		awaitLogins(ctx, conn)
	}
	return conn.Exec(ctx, text).Close()
}

const pause, resume, reload = "PAUSE", "RESUME", "RELOAD"

// awaitLogins waits briefly for the connections that are being opened. PgBouncer takes one that a command cuts short for
// a failed login, and then refuses clients until another has succeeded.
func awaitLogins(ctx context.Context, conn *pgconn.PgConn) {
	deadline := time.Now().Add(loginTimeout)
	_ = process.Await(ctx, func() (bool, error) { // the command that follows meets the same error
		results, err := conn.Exec(ctx, "SHOW POOLS").ReadAll()
		if err != nil || time.Now().After(deadline) {
			return true, err
		}
		pools := results[0]
		column := slices.IndexFunc(pools.FieldDescriptions, func(f pgconn.FieldDescription) bool { return f.Name == "sv_login" })
		return column < 0 || !slices.ContainsFunc(pools.Rows, func(row [][]byte) bool { return string(row[column]) != "0" }), nil
	})
}
