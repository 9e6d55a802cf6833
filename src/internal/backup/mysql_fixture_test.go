package backup_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

// usualMySQL is the version for tests that are not about versions.
const usualMySQL = testenv.MySQL84

// series is a table of the numbers g from 1 to n.
func series(n int) string {
	return fmt.Sprintf(`(WITH RECURSIVE c (d) AS (SELECT 0 UNION ALL SELECT d + 1 FROM c WHERE d < 99)
		SELECT 1 + a.d * 100 + b.d AS g FROM c a, c b WHERE a.d * 100 + b.d < %d) series`, n)
}

// mysqlShop is smallShop.
var mysqlShop = `
	CREATE TABLE customers (id int AUTO_INCREMENT PRIMARY KEY, name text NOT NULL);
	CREATE TABLE orders (id int AUTO_INCREMENT PRIMARY KEY, customer int NOT NULL, note text, FOREIGN KEY (customer) REFERENCES customers (id));
	INSERT INTO customers SELECT g, concat('customer ', g) FROM ` + series(20) + `;
	INSERT INTO orders SELECT g, 1 + g % 20, sha2(g, 256) FROM ` + series(500) + `;
	ANALYZE TABLE customers, orders;`

// shopPrograms has one of each thing that does not move between databases.
const shopPrograms = `
	CREATE TRIGGER stamp BEFORE INSERT ON orders FOR EACH ROW SET NEW.note = concat(NEW.note, '!');
	CREATE FUNCTION succeeding(n int) RETURNS int DETERMINISTIC RETURN n + 1;
	CREATE PROCEDURE count_orders() SELECT count(*) FROM orders;
	CREATE VIEW noted AS SELECT succeeding(id) AS n, note FROM orders;
	CREATE EVENT expire ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01' DO DELETE FROM orders;`

// pendingLocks are the locks that sessions wait for in the current database.
const pendingLocks = `FROM performance_schema.metadata_locks WHERE object_schema = database() AND lock_status = 'PENDING'`

// readerGrants are what a backup needs, in a form for createUser.
const readerGrants = "GRANT SELECT, LOCK TABLES, SHOW VIEW, TRIGGER, EVENT ON {db}.* TO {user}; GRANT SHOW_ROUTINE ON *.* TO {user}"

func newMySQLFixture(t *testing.T, sql string) *fixture {
	t.Helper()
	return mysqlFixture(t, usualMySQL, sql)
}

func mysqlFixture(t *testing.T, version testenv.MySQLVersion, sql string) *fixture {
	t.Helper()
	my := testenv.SharedMySQL(t, version)
	return fixtureOn(t, my, my.CreateDatabase(t), sql)
}

// loadAwkward adds the awkward data of the server's flavor.
func (f *fixture) loadAwkward() *fixture {
	f.t.Helper()
	file := "awkward.mysql.sql"
	if f.my.Version == testenv.MariaDB {
		file = "awkward.mariadb.sql"
	}
	f.my.LoadFile(f.t, f.db, filepath.Join(testenv.Root(f.t), "tests", "testdata", file))
	return f
}

// onEachFlavor runs a test on MySQL and on MariaDB.
func onEachFlavor(t *testing.T, test func(*testing.T, testenv.MySQLVersion)) {
	t.Helper()
	for _, version := range []testenv.MySQLVersion{usualMySQL, testenv.MariaDB} {
		t.Run(string(version), func(t *testing.T) {
			t.Parallel()
			test(t, version)
		})
	}
}

// createUser makes a user whose password is "secret", and runs statements in which {user} is its
// name and {db} the fixture's database.
func (f *fixture) createUser(statements string) string {
	f.t.Helper()
	name := uniqueName("user")
	f.exec("CREATE USER " + name + " IDENTIFIED BY 'secret';" +
		strings.NewReplacer("{user}", name, "{db}", f.db).Replace(statements))
	return name
}

func (f *fixture) backUpAs(user string) {
	f.opts.Source = parse(f.t, f.my.URLFor(user, "secret", f.db))
}

// through returns an endpoint that goes by way of a proxy.
func through(proxy *testenv.MySQLProxy, to endpoint.Endpoint) endpoint.Endpoint {
	to.Hosts = []endpoint.Host{{Name: "127.0.0.1", Port: proxy.Port}}
	return to
}

// besidesMarks returns a database's contents without the table in which restores are recorded.
func besidesMarks(contents map[string][]string) map[string][]string {
	return besides(contents, "_holdfast_restores")
}

// rowsOf returns the rows of the named tables.
func rowsOf(contents map[string][]string, tables ...string) map[string][]string {
	rows := maps.Clone(contents)
	maps.DeleteFunc(rows, func(key string, _ []string) bool {
		table, ok := strings.CutPrefix(key, "rows of ")
		return !ok || !slices.Contains(tables, table)
	})
	return rows
}
