package main

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/seq"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

// archiver may do what the manual says point-in-time recovery needs, and no more.
const archiver = "archiver"

// archivedEngine is what the tests of the archive do differently for each engine. It acts on the present primary.
type archivedEngine interface {
	// commit writes to the log, and to no table.
	commit()
	// fill adds rows, and has the next ones go into another piece.
	fill()
	// outweighBase makes a base due.
	outweighBase()
	target() testenv.Server
	// replicate adds replicas, one of which must acknowledge each commit, and points the archive's source at them all.
	replicate(replicas int)
	// failOver cuts the replicas off before the primary crashes, so that it has commits which nobody is told of.
	failOver()
	// connect may be called from any goroutine. No statement is ever cancelled, which a server may report as a success.
	connect() (exec func(sql string) error, end func(), err error)
}

// forEachEngine runs a test on an archived server of each engine.
func forEachEngine(t *testing.T, test func(*testing.T, *archived)) {
	t.Parallel()
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		// Nothing keeps the slot on a standby, as a Database's agents would.
		test(t, newArchived(t, 17, testenv.WithSetting("wal_keep_size", "256MB")))
	})
	t.Run("mysql", func(t *testing.T) {
		t.Parallel()
		test(t, newArchivedMySQL(t, testenv.MySQL84, testenv.WithSemiSync()))
	})
}

func newArchived(t *testing.T, major int, opts ...testenv.PostgresOption) *archived {
	t.Helper()
	// Small segments make the tests cross many.
	pg := testenv.StartPostgres(t, major, append([]testenv.PostgresOption{
		testenv.WithSetting("wal_level", "logical"), testenv.WithSetting("max_slot_wal_keep_size", "1GB"),
		testenv.WithSetting("full_page_writes", "on"), testenv.WithSetting("max_connections", "30"),
		testenv.WithSetting("shared_buffers", "16MB"), testenv.WithInitdb("--wal-segsize=1"),
	}, opts...)...)
	pg.Exec(t, "postgres", `CREATE ROLE archiver LOGIN REPLICATION BYPASSRLS PASSWORD 'secret' IN ROLE pg_read_all_data, pg_read_all_stats`)
	a := archiving((&shell{t: t, server: pg, pg: pg}).open(pg.Bin, shop))
	a.engine = &postgresArchive{a, []*testenv.Postgres{pg}, pg.URL(a.db)}
	return a
}

func newArchivedMySQL(t *testing.T, version testenv.MySQLVersion, opts ...testenv.MySQLOption) *archived {
	t.Helper()
	my := testenv.StartMySQL(t, version, append(opts, testenv.WithFlags("--performance-schema=OFF"))...)
	my.Exec(t, "", `CREATE USER archiver IDENTIFIED BY 'secret';
		GRANT SELECT, SHOW VIEW, TRIGGER, EVENT, SHOW_ROUTINE, LOCK TABLES, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO archiver`)
	a := archiving((&shell{t: t, server: my, my: my}).open(my.Bin, mysqlShop))
	a.engine = &mysqlArchive{archived: a, members: []*testenv.MySQL{my}, ports: []int{my.Port}}
	return a
}

func archiving(s *shell) *archived {
	return &archived{shell: s, repo: filepath.Join(s.t.TempDir(), "repo"), source: s.server.URLFor(archiver, "secret", s.db)}
}

func hostsOf(ports []int) string {
	return strings.Join(seq.Map(ports, func(port int) string { return fmt.Sprint("127.0.0.1:", port) }), ",")
}

type postgresArchive struct {
	*archived
	members   []*testenv.Postgres
	clientURL string
}

func (p *postgresArchive) commit() {
	p.pg.Exec(p.t, "postgres", "SELECT pg_logical_emit_message(true, 'test', '')")
}

func (p *postgresArchive) fill() {
	p.exec("INSERT INTO orders (note) SELECT md5(random()::text) FROM generate_series(1, 200)")
	p.exec("SELECT pg_switch_wal()")
}

func (p *postgresArchive) outweighBase() {
	for range 45 {
		p.exec("SELECT pg_logical_emit_message(true, 'test', ''), pg_switch_wal()")
	}
}

func (p *postgresArchive) target() testenv.Server { return testenv.SharedPostgres(p.t, p.pg.Major) }

func (p *postgresArchive) replicate(replicas int) {
	for range replicas {
		p.members = append(p.members, p.pg.StartStandby(p.t))
	}
	for _, member := range p.members {
		member.Set(p.t, "synchronous_standby_names", "ANY 1 (walreceiver)")
	}
	const url = "postgres://%s:%s@%s/%s?target_session_attrs=primary"
	hosts := hostsOf(seq.Map(p.members, func(member *testenv.Postgres) int { return member.Port }))
	p.source = fmt.Sprintf(url, archiver, "secret", hosts, p.db)
	p.clientURL = fmt.Sprintf(url, testenv.PostgresUser, testenv.PostgresPassword, hosts, p.db)
}

func (p *postgresArchive) failOver() {
	primary, standbys := p.members[0], p.members[1:]
	for _, standby := range standbys {
		standby.Set(p.t, "primary_conninfo", "")
	}
	eventually(p.t, func() error {
		cutOff := primary.Query(p.t, "postgres", `SELECT 1 FROM pg_stat_activity WHERE wait_event = 'SyncRep'
			AND NOT EXISTS (SELECT FROM pg_stat_replication WHERE application_name = 'walreceiver')`)
		return unless(len(cutOff) > 0, "no commit waits for the standbys")
	})
	time.Sleep(time.Second) // a streamer that did not wait for the standbys would store those commits now
	primary.Crash()
	received := func(standby *testenv.Postgres) int {
		lsn, err := strconv.Atoi(standby.Query(p.t, "postgres", "SELECT pg_last_wal_receive_lsn() - '0/0'")[0][0])
		require.NoError(p.t, err)
		return lsn
	}
	p.members = slices.SortedFunc(slices.Values(standbys), func(a, b *testenv.Postgres) int { return received(b) - received(a) })
	p.pg, p.server = p.members[0], p.members[0]
	p.pg.Exec(p.t, "postgres", "SELECT pg_promote()")
	for _, standby := range p.members[1:] {
		standby.Set(p.t, "primary_conninfo", p.pg.URL("postgres"))
	}
}

func (p *postgresArchive) connect() (func(string) error, func(), error) {
	conn, err := pgconn.Connect(context.Background(), p.clientURL)
	return func(sql string) error {
		_ = conn.Conn().SetDeadline(time.Now().Add(time.Minute))
		return conn.Exec(context.Background(), sql).Close()
	}, func() { _ = conn.Conn().Close() }, err
}

type mysqlArchive struct {
	*archived
	members []*testenv.MySQL
	ports   []int
}

func (m *mysqlArchive) commit() { m.exec("DROP TABLE IF EXISTS no_such_table") }

func (m *mysqlArchive) fill() {
	m.exec("INSERT INTO orders (note) SELECT sha2(rand(), 256) FROM orders LIMIT 200; FLUSH LOCAL BINARY LOGS")
	time.Sleep(2 * testLag)
}

func (m *mysqlArchive) outweighBase() {} // every dump is a base

func (m *mysqlArchive) target() testenv.Server { return testenv.SharedMySQL(m.t, m.my.Version) }

// replicate sets super_read_only, as the clients log in as root.
func (m *mysqlArchive) replicate(replicas int) {
	for _, replica := range m.my.StartReplicas(m.t, replicas, testenv.WithSemiSync(), testenv.WithFlags("--performance-schema=OFF")) {
		replica.Exec(m.t, "", "SET GLOBAL super_read_only = ON")
		m.members, m.ports = append(m.members, replica), append(m.ports, replica.Port)
	}
	m.my.Exec(m.t, "", "SET GLOBAL rpl_semi_sync_source_enabled = ON")
	m.source = fmt.Sprintf("mysql://%s:secret@%s/%s", archiver, hostsOf(m.ports), m.db)
}

// failOver promotes the next in the list of hosts, as the first that answers is the one that Holdfast takes.
func (m *mysqlArchive) failOver() {
	primary, replicas := m.members[0], m.members[1:]
	next := replicas[0]
	for _, replica := range slices.Backward(replicas) {
		replica.Exec(m.t, "", "DO SLEEP(0.3); STOP REPLICA IO_THREAD")
	}
	eventually(m.t, func() error {
		waiting := primary.Query(m.t, "", "SHOW GLOBAL STATUS LIKE 'Rpl_semi_sync_source_wait_sessions'")
		return unless(waiting[0][1] != "0", "no commit waits for the replicas")
	})
	time.Sleep(time.Second) // a streamer that did not wait for the replicas would store those commits now
	primary.Crash()
	for _, replica := range replicas {
		received := replica.Query(m.t, "", "SELECT received_transaction_set FROM performance_schema.replication_connection_status")[0][0]
		require.Equal(m.t, "0", next.Query(m.t, "", "SELECT WAIT_FOR_EXECUTED_GTID_SET('"+received+"', 60)")[0][0])
	}
	next.Exec(m.t, "", "STOP REPLICA; RESET REPLICA ALL; SET GLOBAL rpl_semi_sync_source_enabled = ON")
	for _, replica := range replicas[1:] {
		replica.Follow(m.t, next)
	}
	next.Exec(m.t, "", "SET GLOBAL read_only = OFF")
	m.members, m.my, m.server = replicas, next, next
}

func (m *mysqlArchive) connect() (func(string) error, func(), error) {
	for _, port := range m.ports {
		config := mysql.NewConfig()
		config.Addr, config.User, config.Passwd, config.DBName = hostsOf([]int{port}), testenv.MySQLUser, testenv.MySQLPassword, m.db
		config.Net, config.ReadTimeout, config.Logger = "tcp", time.Minute, &mysql.NopLogger{}
		connector, err := mysql.NewConnector(config)
		if err != nil {
			return nil, nil, err
		}
		db := sql.OpenDB(connector)
		if db.PingContext(context.Background()) == nil {
			return func(sql string) error { _, err := db.ExecContext(context.Background(), sql); return err }, func() { _ = db.Close() }, nil
		}
		_ = db.Close()
	}
	return nil, nil, sql.ErrConnDone
}
