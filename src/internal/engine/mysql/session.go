package mysql

import (
	"cmp"
	"context"
	"database/sql/driver"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// cleanupTimeout bounds the work that follows a failure.
const cleanupTimeout = 20 * time.Second

// plainMode is not strict, so that all that a table can hold goes back in.
const plainMode = "NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION"

// dialect is the settings under which a statement is read. Stored programs keep those of their making.
type dialect struct {
	Charset   string `json:"charset"`
	Collation string `json:"collation"`
	Mode      string `json:"mode"`
	TimeZone  string `json:"timeZone"`
}

var (
	// plain is for our own statements, and for tables.
	plain = dialect{"utf8mb4", "utf8mb4_general_ci", plainMode, "+00:00"}
	// raw is for rows: a string goes into its column byte for byte.
	raw = dialect{"binary", "binary", plainMode, "+00:00"}
)

func (d dialect) sql() string {
	return fmt.Sprintf("SET character_set_client = %s, collation_connection = %s, sql_mode = %s, time_zone = %s, "+
		"foreign_key_checks = 0",
		literal(d.Charset), literal(d.Collation), literal(d.Mode), literal(d.TimeZone))
}

// sessionSettings undo what a server's defaults could do to a long read. Results come as they are stored.
const sessionSettings = `, character_set_results = binary, autocommit = 1, sql_quote_show_create = 1, sql_safe_updates = 0,
	sql_big_selects = 1, sql_select_limit = 18446744073709551615, lock_wait_timeout = 60,
	net_write_timeout = 3600, net_read_timeout = 3600`

// optionalSettings exist on some servers only, and some take a privilege. Each is made where it can be.
var optionalSettings = map[string]string{
	"max_execution_time": "0", "max_statement_time": "0", "idle_transaction_timeout": "0", "idle_readonly_transaction_timeout": "0",
	"information_schema_stats_expiry": "0", "show_gipk_in_create_table_and_information_schema": "ON",
	"sql_generate_invisible_primary_key": "OFF", "sql_require_primary_key": "OFF", "explicit_defaults_for_timestamp": "ON",
	"restrict_fk_on_non_standard_key": "OFF", "system_versioning_alter_history": "KEEP",
	// What the source held must go back in, even if it was made with these checks off.
	"innodb_strict_mode": "OFF", "check_constraint_checks": "OFF",
	// redact knows the server's messages in English.
	"lc_messages": "en_US",
}

// connection is the driver's. database/sql would reconnect behind our back, and costs time on every row.
type connection interface {
	driver.Conn
	driver.ExecerContext
	driver.QueryerContext
	driver.ConnPrepareContext
}

// session is one connection. It is closed for good when the context of a statement ends.
type session struct {
	conn      connection
	heartbeat *heartbeat
	id        string
	// instance differs between any two running servers.
	instance string
	dialect  dialect
	// reader says that it has readerIdleTimeout.
	reader bool
}

func (l login) open(ctx context.Context) (*session, error) {
	conn, err := l.connect(ctx)
	if err != nil {
		return nil, err
	}
	c := &session{conn: conn, heartbeat: startHeartbeat(conn), dialect: plain}
	if err := c.setUp(ctx); err != nil {
		c.close()
		return nil, explain(err)
	}
	return c, nil
}

func (c *session) setUp(ctx context.Context) error {
	if err := c.run(ctx, plain.sql()+sessionSettings+", "+waitTimeout(idleTimeout)); err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(optionalSettings))
	current, err := c.query(ctx, "SHOW SESSION VARIABLES WHERE variable_name IN ("+list(names, literal)+")")
	if err != nil {
		return err
	}
	for _, variable := range current {
		if want := optionalSettings[variable[0]]; want != variable[1] {
			if err := c.run(ctx, "SET "+variable[0]+" = "+want); err != nil && !isRefusal(err) {
				return err
			}
		}
	}
	row, err := c.row(ctx, "SELECT CONNECTION_ID(), @@hostname, @@port, @@server_id, @@datadir")
	if err == nil {
		c.id, c.instance = row[0], strings.Join(row[1:], " ")
	}
	return err
}

func waitTimeout(d time.Duration) string { return fmt.Sprintf("wait_timeout = %.0f", d.Seconds()) }

func (c *session) close() {
	c.heartbeat.stop()
	_ = c.conn.Close()
}

func closeAll(sessions []*session) {
	for _, c := range sessions {
		c.close()
	}
}

// run runs statements of our own, up to the first that fails.
func (c *session) run(ctx context.Context, statements ...string) error {
	for _, sql := range statements {
		if err := c.runIn(ctx, plain, sql); err != nil {
			return err
		}
	}
	return nil
}

func (c *session) runIn(ctx context.Context, d dialect, sql string) error {
	if err := c.setDialect(ctx, d); err != nil {
		return err
	}
	return c.exec(ctx, sql)
}

func (c *session) exec(ctx context.Context, sql string) error {
	return redact(sql, c.heartbeat.use(ctx, func() error {
		_, err := c.conn.ExecContext(ctx, sql, nil)
		return err
	}))
}

func (c *session) setDialect(ctx context.Context, d dialect) error {
	if c.dialect == d {
		return nil
	}
	c.dialect = dialect{}
	err := c.exec(ctx, d.sql())
	if err == nil {
		c.dialect = d
	}
	return err
}

// scan passes each row to visit. The values last only until visit returns.
func (c *session) scan(ctx context.Context, sql string, visit func([]driver.Value)) error {
	return redact(sql, c.heartbeat.use(ctx, func() error {
		rows, err := c.conn.QueryContext(ctx, sql, nil)
		if err != nil {
			return err
		}
		return visitRows(ctx, rows, visit)
	}))
}

// scanMany is scan for a large result. It prepares the statement, so that numbers and dates come in
// binary, and the server need not print them.
func (c *session) scanMany(ctx context.Context, sql string, visit func([]driver.Value)) error {
	if !c.reader {
		if err := c.exec(ctx, "SET "+waitTimeout(readerIdleTimeout)); err != nil {
			return err
		}
		c.reader = true
	}
	err := c.heartbeat.use(ctx, func() error {
		statement, err := c.conn.PrepareContext(ctx, sql)
		if err != nil {
			return err
		}
		defer statement.Close()
		rows, err := statement.(driver.StmtQueryContext).QueryContext(ctx, nil)
		if err != nil {
			return err
		}
		return visitRows(ctx, rows, visit)
	})
	if isCode(err, tooManyPrepared) {
		return c.scan(ctx, sql, visit)
	}
	return redact(sql, err)
}

func visitRows(ctx context.Context, rows driver.Rows, visit func([]driver.Value)) error {
	defer rows.Close()
	values := make([]driver.Value, len(rows.Columns()))
	for {
		if err := rows.Next(values); err == io.EOF { //nolint:errorlint // a broken connection must not pass for the end
			return nil
		} else if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		visit(values)
	}
}

// query returns a small result as text, with NULL as the empty string.
func (c *session) query(ctx context.Context, sql string) ([][]string, error) {
	if err := c.setDialect(ctx, plain); err != nil {
		return nil, err
	}
	return c.texts(ctx, sql)
}

func (c *session) texts(ctx context.Context, sql string) (rows [][]string, err error) {
	err = c.scan(ctx, sql, func(values []driver.Value) {
		row := make([]string, len(values))
		for i, value := range values {
			if text, ok := value.([]byte); ok {
				row[i] = string(text)
			} else if value != nil {
				row[i] = fmt.Sprint(value)
			}
		}
		rows = append(rows, row)
	})
	return rows, err
}

func (c *session) row(ctx context.Context, sql string) ([]string, error) {
	return c.rowIn(ctx, plain, sql)
}

func (c *session) rowIn(ctx context.Context, d dialect, sql string) ([]string, error) {
	if err := c.setDialect(ctx, d); err != nil {
		return nil, err
	}
	rows, err := c.texts(ctx, sql)
	if err != nil {
		return nil, err
	} else if len(rows) == 0 {
		return nil, fmt.Errorf("the server gave no row for %s", sql)
	}
	return rows[0], nil
}

func (c *session) column(ctx context.Context, sql string) ([]string, error) {
	rows, err := c.query(ctx, sql)
	return seq.Map(rows, func(row []string) string { return row[0] }), err
}

// setLockTimeout sets how long the session's statements wait for a table that another session holds.
func (c *session) setLockTimeout(ctx context.Context, d time.Duration) error {
	return c.run(ctx, fmt.Sprintf("SET lock_wait_timeout = %.0f", d.Seconds()))
}

// number reads a figure from the catalog, in which NULL stands for none.
func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}
