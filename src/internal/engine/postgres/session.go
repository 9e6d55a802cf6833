package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/copyformat"
	"github.com/holdfast-db/holdfast/src/internal/sqlquote"
)

// cleanupTimeout bounds work that must be tried even after the caller has given up.
const cleanupTimeout = 20 * time.Second

// session is one connection. Its client encoding is the database's own, so that no byte is converted;
// names that it reads and writes are therefore not always UTF-8.
type session struct {
	*pgx.Conn
	wire *copyformat.Wire
}

// textSettings decide how values are written and read as text. They are part of the stored format:
// row sums are taken under them.
const textSettings = `SET search_path = ''; SET extra_float_digits = 3; SET DateStyle = 'ISO, YMD';
SET IntervalStyle = postgres; SET TimeZone = UTC; SET lc_monetary = 'C'; SET xmloption = content;
SET bytea_output = hex; SET array_nulls = on; SET quote_all_identifiers = off; SET standard_conforming_strings = on;
`

// pinSettings overrides whatever the server, the database or the role has set. Row security is off so
// that a policy is an error instead of a filter, and the keepalives free our locks if this machine dies.
func (c *session) pinSettings(ctx context.Context) error {
	return c.run(ctx, `SET statement_timeout = 0; `+textSettings+`
		SELECT set_config(name, value, false) FROM pg_settings JOIN (VALUES
			('client_encoding', current_setting('server_encoding')), ('row_security', 'off'),
			('lock_timeout', '0'), ('transaction_timeout', '0'),
			('idle_in_transaction_session_timeout', '0'), ('idle_session_timeout', '0'),
			('default_transaction_read_only', 'off'), ('default_transaction_isolation', 'read committed'),
			('jit', 'off'), ('max_parallel_workers_per_gather', '0'), ('enable_tidscan', 'on'),
			('tcp_keepalives_idle', '60'), ('tcp_keepalives_interval', '10'), ('tcp_keepalives_count', '6'),
			('client_connection_check_interval', CASE WHEN version() ~ 'linux' THEN '1000' ELSE '0' END)
		) wanted (name, value) USING (name)`)
}

// run executes statements that need no parameters and return nothing of interest.
func (c *session) run(ctx context.Context, sql string) error {
	return c.PgConn().Exec(ctx, sql).Close()
}

// try runs work inside the session's transaction, and undoes it alone if it fails.
func (c *session) try(ctx context.Context, work func() error) error {
	if err := c.run(ctx, "SAVEPOINT attempt"); err != nil {
		return err
	}
	err := work()
	if err == nil {
		return c.run(ctx, "RELEASE attempt")
	}
	if c.IsClosed() {
		return err
	}
	return cmp.Or(c.run(ctx, "ROLLBACK TO attempt; RELEASE attempt"), err)
}

func (c *session) inTransaction() bool { return c.PgConn().TxStatus() != 'I' }

// atomically runs work so that it leaves nothing behind if it fails, in a transaction or outside one.
func (c *session) atomically(ctx context.Context, work func() error) error {
	if c.inTransaction() {
		return c.try(ctx, work)
	}
	if err := c.run(ctx, "BEGIN"); err != nil {
		return err
	}
	err := work()
	if err == nil {
		return c.statements(ctx, "COMMIT")
	}
	if c.IsClosed() {
		return err
	}
	return cmp.Or(c.run(ctx, "ROLLBACK"), err)
}

// attempt is atomically for statements that are sent together, which the server treats as one transaction.
func (c *session) attempt(ctx context.Context, sql string) error {
	if !c.inTransaction() {
		return c.statements(ctx, sql)
	}
	return c.try(ctx, func() error { return c.statements(ctx, sql) })
}

// backendPID asks in a single round trip, which even a pooler in transaction mode answers.
func (c *session) backendPID(ctx context.Context) (string, error) {
	results, err := c.PgConn().Exec(ctx, "SELECT pg_catalog.pg_backend_pid()").ReadAll()
	if err != nil {
		return "", explain(err)
	}
	if len(results) != 1 || len(results[0].Rows) != 1 || len(results[0].Rows[0]) != 1 {
		return "", fmt.Errorf("the server gave %d results for pg_backend_pid()", len(results))
	}
	return string(results[0].Rows[0][0]), nil
}

// close ends the session, and waits until a statement that was interrupted has been cancelled.
func (c *session) close() {
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	_ = c.Close(ctx)
	select {
	case <-c.PgConn().CleanupDone():
	case <-ctx.Done():
	}
}

func value[T any](ctx context.Context, c *session, sql string, args ...any) (T, error) {
	var v T
	err := c.QueryRow(ctx, sql, args...).Scan(&v)
	return v, err
}

func column[T any](ctx context.Context, c *session, sql string, args ...any) ([]T, error) {
	rows, _ := c.Query(ctx, sql, args...) // CollectRows returns the error
	return pgx.CollectRows(rows, pgx.RowTo[T])
}

// records reads each row into the exported fields of a T, in order.
func records[T any](ctx context.Context, c *session, sql string, args ...any) ([]T, error) {
	rows, _ := c.Query(ctx, sql, args...) // CollectRows returns the error
	return pgx.CollectRows(rows, pgx.RowToStructByPos[T])
}

func quote[S ~string](name S) string { return sqlquote.Identifier(string(name)) }
func literal[S ~string](s S) string  { return sqlquote.Literal(string(s)) }

// dollarQuoted makes a string constant whatever standard_conforming_strings is.
func dollarQuoted(s string) string {
	tag := "$q$"
	for strings.Contains(s+"$", tag) {
		tag = "$q" + tag[1:]
	}
	return tag + s + tag
}

// statements runs SQL of a backup, up to the first that fails. Its error names the statement, and quotes no row.
func (c *session) statements(ctx context.Context, statements ...string) error {
	for _, sql := range statements {
		if err := c.run(ctx, sql); err != nil {
			return fmt.Errorf("%s: %w", statementStart(sql), withoutValues(err, sql))
		}
	}
	return nil
}

// rows runs a COPY FROM stdin. If data fails, that is the error, and not the server's echo of it.
func (c *session) rows(ctx context.Context, sql string, data io.Reader) error {
	source := &watchedReader{Reader: data}
	if _, err := c.PgConn().CopyFrom(ctx, source, sql); err != nil {
		return fmt.Errorf("%s: %w", statementStart(sql), cmp.Or(source.failure(), withoutValues(err, sql)))
	}
	return nil
}

// statementStart is the start of a statement, up to where values or a password could begin.
func statementStart(sql string) string {
	sql = sql[:min(len(sql), 120)]
	if end := strings.IndexAny(sql, "('\n;"); end >= 0 {
		sql = sql[:end]
	}
	return text(strings.TrimSpace(sql)).String()
}

// watchedReader remembers its failure. The driver reads on a goroutine of its own, which can outlive
// a COPY that failed; failure waits for a read under way and allows no further one.
type watchedReader struct {
	io.Reader
	mu      sync.Mutex
	err     error
	stopped bool
}

func (r *watchedReader) Read(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped {
		return 0, io.ErrClosedPipe
	}
	n, err := r.Reader.Read(p)
	if !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}

func (r *watchedReader) failure() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopped = true
	return r.err
}
