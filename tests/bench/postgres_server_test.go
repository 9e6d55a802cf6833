//go:build bench

package bench

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/tests/testenv"
)

const postgresMajor = 18

type postgres struct{ server *testenv.Postgres }

func (*postgres) tool() string { return fmt.Sprint("postgres", postgresMajor) }
func (*postgres) home() string { return "postgres" }

func bigRowBytes() int { return scaled(200_000_000) }
func smallTables() int { return scaled(5000) }

func (*postgres) dataSets(t *testing.T) map[string]dataSet {
	create := func(db, template string) string {
		return fmt.Sprintf("CREATE DATABASE %s TEMPLATE %s STRATEGY FILE_COPY;\n\\connect %[1]s\n", db, template)
	}
	const vacuum = "VACUUM (FREEZE, ANALYZE);\n"
	// Both sets are made the same way, and have no index. Equal rows lie too far apart for a compressor to see.
	copies := func(db string, n int) dataSet {
		script := create(db, "shop") + "SET max_parallel_workers_per_gather = 0; CREATE SCHEMA copies;\n"
		for _, table := range shopTables {
			script += fmt.Sprintf("CREATE TABLE copies.%s AS TABLE %[1]s%s;\n", table,
				strings.Repeat(" UNION ALL TABLE "+table, n-1))
		}
		script += "DROP TABLE " + strings.Join(shopTables, ", ") + ";\n"
		for _, table := range shopTables {
			script += "ALTER TABLE copies." + table + " SET SCHEMA public;\n"
		}
		return dataSet{from: "shop", scripts: []string{script + "DROP SCHEMA copies;", "\\connect " + db + "\n" + vacuum}}
	}
	tables := func(db string, count int) dataSet {
		return dataSet{scripts: []string{create(db, "template0") + fmt.Sprintf(`
			SELECT format('CREATE TABLE t%%1$s (id int PRIMARY KEY, name varchar(40) NOT NULL, at timestamptz);
				INSERT INTO t%%1$s SELECT i, md5((%%1$s * 20 + i)::text), to_timestamp(1700000000 + i) FROM generate_series(1, 20) i', n)
			FROM generate_series(1, %d) n \gexec
			`, count) + vacuum}}
	}
	return map[string]dataSet{
		"shop": {scripts: []string{create("shop", "template0") + fmt.Sprintf("\\set scale %g\n", *scale) + testdata(t,
			"shop.postgres.sql") + vacuum}},
		"once":    copies("once", 1),
		"tenfold": copies("tenfold", 10),
		"big_row": {scripts: []string{create("big_row", "template0") + fmt.Sprintf(`
			CREATE TABLE documents (id int PRIMARY KEY, body text);
			INSERT INTO documents SELECT 1, string_agg(md5(i::text), '') FROM generate_series(1, %d / 32) i;
			`, bigRowBytes()) + vacuum}},
		"small_tables": tables("small_tables", smallTables()),
		"few_tables":   tables("few_tables", fewTables()),
		"many_tables":  tables("many_tables", 10*fewTables()),
	}
}

func (*postgres) load(t *testing.T, dataDir, script string) {
	server := testenv.StartPostgresIn(t, dataDir, postgresMajor,
		testenv.WithSetting("wal_level", "minimal"), testenv.WithSetting("max_wal_senders", "0"),
		testenv.WithSetting("autovacuum", "off"), testenv.WithSetting("maintenance_work_mem", "512MB"))
	path := filepath.Join(t.TempDir(), "load.sql")
	require.NoError(t, os.WriteFile(path, []byte(script), 0o600))
	server.LoadFile(t, "postgres", path)
	server.Stop(t)
}

// serve puts back the defaults that testenv departs from.
func (p *postgres) serve(t *testing.T, dataDir string) (testenv.Server, int) {
	server := testenv.StartPostgresIn(t, dataDir, postgresMajor,
		testenv.WithSetting("fsync", "on"), testenv.WithSetting("full_page_writes", "on"),
		testenv.WithSetting("max_connections", "100"), testenv.WithSetting("dynamic_shared_memory_type", "posix"),
		testenv.WithSetting("max_locks_per_transaction", "1024"))
	t.Cleanup(func() { server.Stop(t) })
	p.server = server
	return server, server.Port
}

func (p *postgres) env() []string {
	return []string{"PGPASSWORD=" + testenv.PostgresPassword, "PATH=" + p.server.Bin + ":/usr/bin:/bin"}
}

func (*postgres) url(port int, db string) string {
	return fmt.Sprintf("postgres://%s@127.0.0.1:%d/%s", testenv.PostgresUser, port, db)
}

func (p *postgres) databases(t *testing.T) []string {
	return firstColumn(p.server.Query(t, p.home(),
		`SELECT datname FROM pg_database WHERE NOT datistemplate AND datname <> 'postgres'`))
}

func (p *postgres) drop(t *testing.T, db string) {
	p.server.Exec(t, p.home(), `DROP DATABASE "`+db+`" (FORCE)`)
}

func (p *postgres) flushWrites(t *testing.T) { p.server.Exec(t, p.home(), "CHECKPOINT") }

func (p *postgres) tables(t *testing.T, db string) []string {
	return firstColumn(p.server.Query(t, db, `SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1`))
}

func (*postgres) sumQuery(_ *testing.T, _, table string) string {
	return fmt.Sprintf("SELECT '%s', count(*), sum(hashtextextended(t::text, 0)) FROM %[1]s t", table)
}

func (p *postgres) indexes(t *testing.T, db string) [][]string {
	return p.server.Query(t, db, `
		SELECT indexrelid::regclass || ' ' || indkey::text || ' ' || indisunique FROM pg_index WHERE indisvalid AND indexrelid >= 16384
			AND indrelid IN (SELECT oid FROM pg_class WHERE relnamespace = 'public'::regnamespace)
		UNION ALL SELECT conname || ' ' || pg_get_constraintdef(oid) FROM pg_constraint WHERE contype = 'f' ORDER BY 1`)
}

// discard has the server copy a range of each table's pages in binary, and skips over the messages.
func (p *postgres) discard(t *testing.T, part int) error {
	conn, err := pgconn.Connect(t.Context(), p.server.URL("shop"))
	if err != nil {
		return err
	}
	defer conn.Close(t.Context())
	var copies string
	for _, table := range shopTables {
		size := conn.ExecParams(t.Context(),
			`SELECT pg_relation_size($1) / 8192 * $2 / $3, pg_relation_size($1) / 8192 * ($2 + 1) / $3`,
			[][]byte{[]byte(table), fmt.Append(nil, part), fmt.Append(nil, workers)}, nil, nil, nil).Read()
		if size.Err != nil {
			return size.Err
		}
		copies += fmt.Sprintf("COPY (SELECT * FROM %s WHERE ctid >= '(%s,0)' AND ctid < '(%s,0)') TO STDOUT (FORMAT binary);",
			table, size.Rows[0][0], size.Rows[0][1])
	}
	conn.Frontend().Send(&pgproto3.Query{String: copies})
	if err := conn.Frontend().Flush(); err != nil {
		return err
	}
	return skipUntilReady(bufio.NewReaderSize(conn.Conn(), mebibyte))
}

func skipUntilReady(from *bufio.Reader) error {
	for {
		header, err := from.Peek(5)
		if err != nil {
			return err
		}
		kind, size := header[0], 1+int(binary.BigEndian.Uint32(header[1:]))
		if kind == 'E' {
			message, _ := io.ReadAll(io.LimitReader(from, int64(size)))
			return fmt.Errorf("the server refused to copy: %q", message)
		}
		if _, err := from.Discard(size); err != nil || kind == 'Z' {
			return err
		}
	}
}

func firstColumn(rows [][]string) (values []string) {
	for _, row := range rows {
		values = append(values, row[0])
	}
	return values
}
