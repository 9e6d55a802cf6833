//go:build bench

package bench

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/tests/testenv"
)

type mysql struct{ server *testenv.MySQL }

func (*mysql) tool() string { return string(testenv.MySQL84) }
func (*mysql) home() string { return "" }

// mysqlShopRows is what shop.mysql.sql puts in each table.
var mysqlShopRows = map[string]int{"customers": 100_000, "orders": 500_000, "events": 1_500_000}

func (*mysql) dataSets(t *testing.T) map[string]dataSet {
	shop := testdata(t, "shop.mysql.sql")
	// The script has no variable for its size, so its bounds and its references are rewritten.
	for format, tables := range map[string][]string{
		"i < %d)": shopTables, "7919 %% %d,": {"customers"}, "31 %% %d,": {"orders"},
	} {
		for _, table := range tables {
			full := fmt.Sprintf(format, mysqlShopRows[table])
			require.Equal(t, 1, strings.Count(shop, full), full)
			shop = strings.Replace(shop, full, fmt.Sprintf(format, scaled(mysqlShopRows[table])), 1)
		}
	}
	return map[string]dataSet{
		"shop":    {scripts: []string{"CREATE DATABASE shop; USE shop;\n" + shop}},
		"once":    mysqlCopies("once", 1),
		"tenfold": mysqlCopies("tenfold", 10),
		"big_row": {scripts: []string{fmt.Sprintf(`CREATE DATABASE big_row; USE big_row;
			CREATE TABLE documents (id int PRIMARY KEY, body longblob);
			SET cte_max_recursion_depth = 1000000, group_concat_max_len = 1 << 30;
			INSERT INTO documents WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
			SELECT 1, group_concat(random_bytes(1000) SEPARATOR '') FROM n;`, bigRowBytes()/1000)}},
		"few_tables":  mysqlTables("few_tables", fewTables()),
		"many_tables": mysqlTables("many_tables", 10*fewTables()),
	}
}

func mysqlTables(db string, count int) dataSet {
	var script strings.Builder
	fmt.Fprintf(&script, "CREATE DATABASE %s; USE %[1]s;\n", db)
	for i := range count {
		fmt.Fprintf(&script, "CREATE TABLE t%d (id int PRIMARY KEY, name varchar(40)); INSERT INTO t%[1]d VALUES (1, 'a%[1]d'), (2, 'b');\n", i)
	}
	return dataSet{scripts: []string{script.String()}}
}

// mysqlCopies repeats the shop's rows under new ids, with no secondary index.
func mysqlCopies(db string, n int) dataSet {
	columns := map[string]string{
		"customers": "email, name, country, created_at",
		"orders":    "customer_id, total, paid, placed_at, note",
		"events":    "order_id, request_id, kind, amount, latency, at, payload",
	}
	set := dataSet{from: "shop", scripts: make([]string, n)}
	set.scripts[0] = "CREATE DATABASE " + db + ";\n"
	for _, table := range shopTables {
		set.scripts[0] += fmt.Sprintf("CREATE TABLE %s.%s (PRIMARY KEY (id)) SELECT * FROM shop.%[2]s LIMIT 0;\n", db, table)
		for i := range n {
			set.scripts[i] += fmt.Sprintf("INSERT INTO %s.%s SELECT id + %d, %s FROM shop.%[2]s;\n", db, table,
				i*scaled(mysqlShopRows[table]), columns[table])
		}
		set.scripts[n-1] += fmt.Sprintf("ANALYZE TABLE %s.%s;\n", db, table)
	}
	return set
}

func (*mysql) load(t *testing.T, dataDir, script string) {
	server := testenv.StartMySQLIn(t, dataDir, testenv.MySQL84,
		testenv.WithFlags("--innodb-buffer-pool-size=1G", "--innodb-ddl-buffer-size=256M", "--performance-schema=OFF",
			"--max-allowed-packet=1G"))
	// This login also lets the client in, which without TLS needs the server to have cached the password.
	server.Exec(t, "", "ALTER INSTANCE DISABLE INNODB REDO_LOG")
	require.NoError(t, server.Load(t, "",
		strings.NewReader("SET sql_log_bin = 0, transaction_isolation = 'READ-COMMITTED';\n"+script)))
	server.Exec(t, "", "ALTER INSTANCE ENABLE INNODB REDO_LOG")
	server.Stop(t)
}

// serve puts back the defaults that testenv departs from, but keeps its GTIDs.
func (m *mysql) serve(t *testing.T, dataDir string) (testenv.Server, int) {
	server := testenv.StartMySQLIn(t, dataDir, testenv.MySQL84, testenv.WithFlags(
		"--innodb-flush-method=O_DIRECT", "--innodb-doublewrite=ON", "--innodb-flush-log-at-trx-commit=1", "--sync-binlog=1",
		"--innodb-use-native-aio=1", "--innodb-redo-log-capacity=100M", "--innodb-log-writer-threads=ON",
		"--innodb-log-spin-cpu-pct-hwm=50", "--max-connections=151"))
	t.Cleanup(func() { server.Stop(t) })
	m.server = server
	return server, server.Port
}

func (m *mysql) env() []string {
	return []string{"MYSQL_PWD=" + testenv.MySQLPassword, "PATH=" + m.server.Bin + ":/usr/bin:/bin"}
}

func (*mysql) url(port int, db string) string {
	return fmt.Sprintf("mysql://%s@127.0.0.1:%d/%s", testenv.MySQLUser, port, db)
}

func (m *mysql) databases(t *testing.T) []string {
	return firstColumn(m.server.Query(t, "", `SELECT schema_name FROM information_schema.schemata
		WHERE schema_name NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')`))
}

// drop also removes the binary log of the restore, which would fill the cache.
func (m *mysql) drop(t *testing.T, db string) {
	m.server.Exec(t, "", "DROP DATABASE `"+db+"`; RESET BINARY LOGS AND GTIDS")
}

// flushWrites has no pages to wait for: those that a restore dirtied went with its database.
func (m *mysql) flushWrites(t *testing.T) { m.server.Exec(t, "", "FLUSH ENGINE LOGS") }

func (m *mysql) tables(t *testing.T, db string) []string {
	return firstColumn(m.server.Query(t, db, "SHOW TABLES"))
}

func (m *mysql) sumQuery(t *testing.T, db, table string) string {
	columns := firstColumn(m.server.Query(t, db, "SHOW COLUMNS FROM "+table))
	for i, column := range columns {
		columns[i] = "ifnull(crc32(`" + column + "`), 'null')"
	}
	return fmt.Sprintf("SELECT '%s', count(*), sum(crc32(concat_ws(',', %s))) FROM %[1]s", table, strings.Join(columns, ", "))
}

func (m *mysql) indexes(t *testing.T, db string) [][]string {
	return m.server.Query(t, db, `
		SELECT table_name, index_name, column_name FROM information_schema.statistics WHERE table_schema = database()
		UNION ALL SELECT table_name, constraint_name, referenced_table_name FROM information_schema.referential_constraints
		WHERE constraint_schema = database() ORDER BY 1, 2, 3`)
}

// discard selects a range of each table's ids. It prepares the query, as binary rows cost the server least.
func (m *mysql) discard(t *testing.T, part int) error {
	db, err := sql.Open("mysql", fmt.Sprintf("%s:%s@tcp(127.0.0.1:%d)/shop", testenv.MySQLUser, testenv.MySQLPassword,
		m.server.Port))
	if err != nil {
		return err
	}
	defer db.Close()
	for _, table := range shopTables {
		n := scaled(mysqlShopRows[table])
		from, to := n*part/workers, n*(part+1)/workers
		rows, err := db.QueryContext(t.Context(), "SELECT * FROM "+table+" WHERE id > ? AND id <= ?", from, to)
		if err != nil {
			return err
		}
		// Close reads the rows that are left, and decodes none.
		if err := rows.Close(); err != nil {
			return err
		}
	}
	return nil
}
