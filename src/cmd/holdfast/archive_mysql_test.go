package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/src/internal/output"
	"github.com/holdfast-db/holdfast/src/internal/restorespec"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

// inEveryForm writes what the binary log has in forms of its own.
const inEveryForm = `
	CREATE TABLE stamps (id int PRIMARY KEY, at datetime, doc json);
	CREATE TRIGGER stamp AFTER INSERT ON orders FOR EACH ROW INSERT INTO stamps VALUES (NEW.id, now(), JSON_OBJECT('price', 1.50, 'x', rand()));
	GRANT EXECUTE ON *.* TO archiver; CREATE DEFINER = archiver FUNCTION twice(n int) RETURNS int DETERMINISTIC RETURN 2 * n;
	CREATE DEFINER = archiver VIEW doubled AS SELECT id FROM orders WHERE id < 3;
	CREATE DEFINER = archiver EVENT sweep ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01' DO DELETE FROM stamps;
	SET time_zone = 'Europe/Paris';
	INSERT INTO orders (note) VALUES (now());
	SET binlog_transaction_compression = ON;
	INSERT INTO orders (note) SELECT note FROM orders LIMIT 100;
	SET binlog_transaction_compression = OFF, binlog_row_value_options = PARTIAL_JSON, binlog_row_image = MINIMAL;
	UPDATE stamps SET doc = JSON_REPLACE(doc, '$.price', 2.50) WHERE id % 2 = 0;
	SET binlog_format = STATEMENT;
	UPDATE orders SET note = concat(from_unixtime(1750000000), twice(id), @@time_zone = 'x') WHERE id < 10;
	SET binlog_format = ROW;
	/*!40000 ALTER TABLE orders ADD COLUMN total decimal(8, 2) DEFAULT 1.5 */;
	XA START 'done'; DELETE FROM orders WHERE id = 11; XA END 'done'; XA PREPARE 'done'; XA COMMIT 'done';
	CREATE USER late; ALTER USER root@localhost IDENTIFIED BY 'another'; FLUSH PRIVILEGES; FLUSH BINARY LOGS;
	ALTER USER root@localhost IDENTIFIED BY '` + testenv.MySQLPassword + `'`

const parisInSummer = `INSERT INTO mysql.time_zone VALUES (1, 'N'); INSERT INTO mysql.time_zone_name VALUES ('Europe/Paris', 1);
	INSERT INTO mysql.time_zone_transition_type VALUES (1, 0, 7200, 1, 'CEST')`

func TestEachMySQLIsProvenAndRestoredToAMoment(t *testing.T) {
	t.Parallel()
	for _, version := range []testenv.MySQLVersion{testenv.MySQL80, testenv.MySQL84, testenv.MySQL9} {
		t.Run(string(version), func(t *testing.T) {
			t.Parallel()
			var opts []testenv.MySQLOption
			if version == testenv.MySQL9 {
				opts = append(opts, testenv.WithFlags("--binlog-checksum=NONE"), testenv.WithMySQLTLS(testenv.NewCA(t), "127.0.0.1"))
			}
			a := newArchivedMySQL(t, version, opts...).encrypted()
			a.exec(parisInSummer + "; CREATE TABLE points (doc json); INSERT INTO points SELECT JSON_ARRAY(rand(), 2.50) FROM orders")
			a.stream()
			a.takeBase()

			a.exec(inEveryForm + "; INSERT INTO points SELECT JSON_ARRAY(rand(), 2.50) FROM orders")
			if version != testenv.MySQL80 {
				a.exec("SET gtid_next = 'AUTOMATIC:billing'; DELETE FROM orders WHERE id = 12")
			}
			const plainRows = "SELECT o.*, s.at, s.doc->'$.price' + 0 FROM orders o LEFT JOIN stamps s USING (id) ORDER BY id"
			want := a.server.Query(t, a.db, plainRows)
			a.exec("XA START 'open'; DELETE FROM orders WHERE id = 13; XA END 'open'; XA PREPARE 'open'")
			before := a.moment()
			a.exec("XA ROLLBACK 'open'; DROP TABLE stamps; DELETE FROM orders WHERE id > 1000")
			assert.Equal(t, report.Verified, a.prove().State)
			assert.Empty(t, a.window().Gaps)

			name := newCopyName()
			a.target().Exec(t, "", "SET GLOBAL log_bin_trust_function_creators = 1")
			r := a.tryRestore(name, "--at", exactly(before))
			require.Zero(t, r.code, r.stderr)
			assert.Equal(t, want, a.target().Query(t, name, plainRows))
			assert.Contains(t, r.stdout, "ALTER EVENT ... ENABLE: "+a.db+".sweep")
			assert.Equal(t, [][]string{{"sweep", "1"}}, a.target().Query(t, name,
				"SELECT event_name, status LIKE '%DISABLED' FROM information_schema.events WHERE event_schema = database()"))
			assert.Equal(t, [][]string{{"2", "4", "1"}}, a.target().Query(t, name, `SELECT (SELECT count(*) FROM doubled), twice(2), count(*)
				FROM information_schema.triggers WHERE trigger_schema = database()`))
		})
	}
}

func TestAllDatabasesShareASnapshotAndAReplayCrossesARestore(t *testing.T) {
	t.Parallel()
	a := newArchivedMySQL(t, testenv.MySQL84, testenv.WithFlags("--lower-case-table-names=1"))
	a.source = a.server.URLFor(archiver, "secret", "")
	awkward := a.server.CreateDatabase(t)
	a.my.LoadFile(t, awkward, filepath.Join(testenv.Root(t), "tests", "testdata", "awkward.mysql.sql"))
	a.server.Exec(t, awkward, "CREATE TABLE Moved (n int) ENGINE = MyISAM; INSERT INTO Moved VALUES (1)")
	a.stream()
	replace := func(key string) {
		spec := a.spec()
		spec.Repository.URL = a.repo
		spec.Restore.Options = restorespec.Options{Databases: []restorespec.Rename{{Name: a.db}}, Replace: true, Key: key}
		require.Nil(t, a.job(job.CommandRestore, spec).Failure)
	}
	a.takeBase()
	replace("first")
	a.takeBase()

	a.exec("DELETE FROM orders WHERE id > 600")
	replace("second")
	a.exec("RENAME TABLE " + awkward + ".MOVED TO Moved; INSERT INTO moved VALUES (2); DELETE FROM _holdfast_restores WHERE entry LIKE '%first%'")
	clients := a.startClients(3)
	assert.NotContains(t, reasonsOf(a.prove().Warnings), fault.BaseFailed)
	clients.stop()
	at := a.moment()

	// The earlier base is the one that has to cross the restore.
	records := a.files("*/dumps/*")
	require.Len(t, records, 3)
	require.NoError(t, os.Remove(records[2]))
	target := testenv.StartMySQL(t, testenv.MySQL84, testenv.WithFlags("--lower-case-table-names=1"))
	restored := decode[backup.Restored](t, a.run("restore", "--from", a.repo, "--target", target.URL(""), "--at", exactly(at), "-o", "json"))
	assert.Len(t, restored.Databases, 4, "two are what the restores have set aside")
	for _, db := range []string{a.db, awkward} {
		assert.Equal(t, withoutMarks(a.server.Contents(t, db)), withoutMarks(target.Contents(t, db)))
	}
	assert.Equal(t, [][]string{{"second"}}, target.Query(t, a.db,
		"SELECT JSON_UNQUOTE(JSON_EXTRACT(CAST(entry AS CHAR), '$.key')) FROM _holdfast_restores"))
}

func withoutMarks(contents map[string][]string) map[string][]string {
	delete(contents, "rows of _holdfast_restores")
	delete(contents, "definition of _holdfast_restores")
	return contents
}

func TestWhatTheBackupsLeaveOutIsLeftOutOfAReplayAndNamed(t *testing.T) {
	t.Parallel()
	a := newArchivedMySQL(t, testenv.MySQL84)
	other := a.server.CreateDatabase(t)
	a.server.Exec(t, other, `CREATE TABLE users (id int PRIMARY KEY); CREATE TABLE log (n int); CREATE TABLE prices (n int);
		INSERT INTO users VALUES (1); INSERT INTO prices VALUES (1)`)
	a.exec(strings.ReplaceAll(`CREATE TABLE sessions (id int PRIMARY KEY); INSERT INTO sessions VALUES (1), (2);
		CREATE TABLE carts (session int, user int, FOREIGN KEY (session) REFERENCES sessions (id), FOREIGN KEY (user) REFERENCES other.users (id));
		CREATE TRIGGER logged AFTER INSERT ON carts FOR EACH ROW INSERT INTO other.log VALUES (1)`, "other", other))
	a.stream()
	exclude := []string{"--exclude-table-data", "sessions*"}
	a.takeBase(exclude...)

	a.exec(strings.ReplaceAll(`DELETE FROM sessions WHERE id = 2; INSERT INTO carts VALUES (1, 1); ALTER TABLE other.users ADD name text;
		CREATE TABLE other.built AS SELECT 7 n; RENAME TABLE other.log TO other.old_log, other.built TO built, other.old_log TO other.log;
		RENAME TABLE sessions TO sessions_old; ALTER TABLE sessions_old ADD note text; DELETE FROM orders WHERE id > 5`, "other", other))
	want, before := a.contents(), a.moment()
	proven := a.prove(exclude...)
	assert.Contains(t, fmt.Sprint(proven.Warnings), "come back empty: "+a.db+".sessions_old")

	name := newCopyName()
	r := a.tryRestore(name, "--at", exactly(before))
	require.Zero(t, r.code, r.stderr)
	assert.Contains(t, r.stdout, "come back empty: "+a.db+".sessions_old")
	want["rows of sessions_old"] = []string{}
	assert.Equal(t, want, a.target().Contents(t, name))

	a.exec("RENAME TABLE " + other + ".prices TO prices")
	requireExit(t, a.tryRestore("never", "--at", exactly(a.moment())), 18, "table "+a.db+".prices cannot be replayed", other+".prices, and the backup")
}

func TestTheProofCatchesAnUnloggedWriteAndATableThatCannotBeReplayed(t *testing.T) {
	t.Parallel()
	a := newArchivedMySQL(t, testenv.MySQL84)
	a.exec(`CREATE TABLE keyless (n int, doc json); INSERT INTO keyless VALUES (1, JSON_OBJECT('price', 1.10));
		CREATE TABLE accounts (id int PRIMARY KEY, owner text)`)
	a.stream()
	a.prove()
	proven := *a.prove().RecoveryWindow.ProvenTo // the server has written nothing since the first
	a.exec(`SET sql_log_bin = 0; UPDATE orders SET note = 'behind its back' WHERE id = 1; INSERT INTO accounts VALUES (1, 'a secret');
		SET sql_log_bin = 1; UPDATE accounts SET owner = 'another secret'; UPDATE keyless SET n = 2; DELETE FROM orders WHERE id > 2`)
	doubtful := a.moment()

	ran := a.try(a.runArgs()...)
	requireExit(t, ran, 18, "table orders has the source's 2 rows in number, but not in content, as after a write with sql_log_bin = 0",
		"table accounts cannot be replayed", "table keyless cannot be replayed", "the table has no primary key")
	assert.NotContains(t, ran.stderr, "secret")
	assert.Equal(t, report.Verified, decode[output.Backup](t, ran.stdout).State)
	w := a.window()
	require.Len(t, w.Gaps, 1)
	assert.WithinDuration(t, proven, w.Gaps[0].From, time.Second)
	assert.WithinDuration(t, proven, *w.ProvenTo, time.Second)

	requireExit(t, a.tryRestore("never", "--at", exactly(doubtful)), 6, "keeps going")
	name := newCopyName()
	requireExit(t, a.tryRestore(name, "--at", exactly(doubtful), "--keep-going"), 17, "keyless")
	assert.Equal(t, [][]string{{"2", "1"}}, a.target().Query(t, name, "SELECT count(*), (SELECT n FROM keyless) FROM orders"))
	a.prove()
}

func TestWithTheStoreAwayMySQLPurgesItsLogAndTheNextRunClosesTheGap(t *testing.T) {
	t.Parallel()
	a := newArchivedMySQL(t, testenv.MySQL84)
	purge := func() {
		a.engine.fill()
		logs := a.server.Query(t, "", "SHOW BINARY LOGS")
		eventually(t, func() error {
			a.exec("PURGE BINARY LOGS TO '" + logs[len(logs)-1][0] + "'")
			return unless(len(a.server.Query(t, "", "SHOW BINARY LOGS")) == 1, "the streamer keeps the server from purging")
		})
	}
	said := a.loseLogWhileTheStoreIsAway(purge)
	assert.Contains(t, said, "it has purged the transactions")
	assert.Contains(t, said, "binlog_expire_logs_seconds")
}

func TestADumpThatGetsNoLockIsGoodButNoBaseAndBasesOutliveTheirRetention(t *testing.T) {
	t.Parallel()
	a := newArchivedMySQL(t, testenv.MySQL84)
	assert.Contains(t, reasonsOf(a.takeBase().Warnings), fault.NotStreaming, "a run stands in for the streamer")
	a.stream()
	requireExit(t, a.try("stream", "--source", a.source, "--to", a.repo), 10, "another streamer")
	first, second := a.ids(a.repo)[0], a.takeBase("--retention", "1").ID

	writer := a.my.Connect(t, a.db)
	require.NoError(t, writer.Exec("BEGIN; DELETE FROM orders WHERE id = 1"))
	unlocked := a.takeBase("--retention", "1")
	require.NoError(t, writer.Exec("COMMIT"))
	assert.Contains(t, fmt.Sprint(unlocked.Warnings), "the backup is no base for point-in-time recovery")
	assert.Equal(t, []string{unlocked.ID, second, first}, a.ids(a.repo))
	assert.Len(t, a.files("*/dumps/*"), 2)

	// A user's pin comes and goes beside the archive's, which a run writes again if it is lost.
	a.run("pin", "--from", a.repo, "--backup", second)
	a.run("pin", "--from", a.repo, "--backup", first)
	a.run("unpin", "--from", a.repo, "--backup", first)
	assert.Contains(t, a.run("prune", "--from", a.repo, "--retention", "1"), "a base of the recovery window")
	require.NoError(t, os.Remove(filepath.Join(a.repo, first, "pin.json")))
	plain := a.backUp(a.repo, "--retention", "1")
	assert.Equal(t, []string{plain, second, first}, a.ids(a.repo))

	a.takeBase()
	last := a.takeBase("--retention", "1", "--point-in-time", "1ms")
	assert.NotContains(t, a.ids(a.repo), first, "it is before the last base that is before the window")
	assert.Empty(t, a.window().Gaps)
	a.run("prune", "--from", a.repo, "--retention", "1", "--point-in-time", "0")
	assert.Equal(t, []string{last.ID, second}, a.ids(a.repo))
}

func TestAMySQLThatWasPutBackOrLacksArchivedCommitsBeginsANewHistory(t *testing.T) {
	t.Parallel()
	a := newArchivedMySQL(t, testenv.MySQL84)
	copies := []*testenv.MySQL{a.my.Copy(t), a.my.Copy(t)}
	streamer := a.stream()
	a.takeBase()
	a.exec("UPDATE orders SET note = 'first life' WHERE id = 1")
	want, before := a.contents(), a.moment()

	// The first has fewer transactions than the archive. The second has given all of their GTIDs to others.
	for i, commits := range []int{0, 20} {
		streamer.stop()
		a.my = copies[i].Start(t)
		a.server, a.source = a.my, a.my.URLFor(archiver, "secret", a.db)
		for range commits {
			a.exec("UPDATE orders SET note = rand() WHERE id = 2")
		}
		streamer = a.stream()
		a.takeBase()
		a.moment()
		require.Len(t, a.files("*"), i+2)
	}
	assert.Contains(t, streamer.said(), "a new history begins")
	assert.Equal(t, want, a.restored("--at", exactly(before)))
}

func TestATransactionThatAKilledStreamerCutOffIsReplayedOnce(t *testing.T) {
	t.Parallel()
	a := newArchivedMySQL(t, testenv.MySQL84)
	a.exec("CREATE TABLE blobs (id int AUTO_INCREMENT PRIMARY KEY, body longblob)")
	streamer := a.stream()
	a.takeBase()
	a.moment()
	streamer.stop()
	head := a.files("*/head.json")[0]
	earlier, err := os.ReadFile(head)
	require.NoError(t, err)

	// One row is longer than a packet, and than a piece.
	a.exec("INSERT INTO blobs (body) VALUES (repeat('x', 20 << 20)), ('y')")
	streamer = a.stream()
	a.moment()
	streamer.kill()
	pieces := a.files("*/log/*/*")
	cutOff := pieces[slices.IndexFunc(pieces, func(path string) bool { return strings.HasPrefix(filepath.Base(path), "0000000002") }):]
	for _, piece := range cutOff {
		require.NoError(t, os.Remove(piece))
	}
	require.NoError(t, os.WriteFile(head, earlier, 0o600))

	a.stream()
	name := newCopyName()
	r := a.tryRestore(name, "--at", exactly(a.moment()))
	require.Zero(t, r.code, r.stderr)
	const sums = "SELECT id, crc32(body) FROM blobs"
	assert.Equal(t, a.server.Query(t, a.db, sums), a.target().Query(t, name, sums))
}

func TestAMySQLThatCannotBeArchivedIsRefusedBeforeAnyWork(t *testing.T) {
	t.Parallel()
	a := newArchivedMySQL(t, testenv.MySQL84)
	run := func(source string, flags ...string) result {
		return a.try(append([]string{"backup", "--source", source, "--to", a.repo, "--point-in-time", "1h"}, flags...)...)
	}
	refused := func(source string, code int, words string) {
		t.Helper()
		requireExit(t, a.try("stream", "--source", source, "--to", a.repo), code, words)
		requireExit(t, run(source), code, words)
		assert.NoDirExists(t, a.repo)
	}
	maria := testenv.SharedMySQL(t, testenv.MariaDB)
	refused(maria.URL(maria.CreateDatabase(t)), 11, "the server is MariaDB")
	requireExit(t, run(a.source, "--method", "physical"), 11, "only PostgreSQL has physical backups")
	a.exec("REVOKE LOCK TABLES ON *.* FROM archiver")
	requireExit(t, run(a.source), 3, "GRANT LOCK TABLES ON")
	a.exec("GRANT LOCK TABLES ON *.* TO archiver; CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1'; SET GLOBAL read_only = ON")
	refused(a.source, 11, "is a read-only replica")
	a.exec("REVOKE REPLICATION SLAVE ON *.* FROM archiver")
	refused(a.source, 3, "GRANT REPLICATION SLAVE ON *.*")
	a.exec("SET GLOBAL gtid_mode = ON_PERMISSIVE")
	refused(a.source, 11, "needs GTIDs, and the server's gtid_mode is ON_PERMISSIVE")
}
