package backup_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/engine"
)

// dialect is what a test that runs on each engine cannot say in words that both know.
type dialect struct {
	newFixture func(t *testing.T, sql string) *fixture
	// shop has 20 customers and 500 orders; loneTable has 300 orders and nothing else.
	shop, loneTable string
	// orders is that table's name in messages.
	orders string
	// loading and loaded begin the names of an early and of the last stage of a restore.
	loading, loaded string
	// lockOrders keeps readers out until its session ends.
	lockOrders                    string
	holdfastWaits, holdfastIsGone string
}

var onPostgres = dialect{
	newFixture: newFixture,
	shop:       smallShop,
	loneTable:  `CREATE TABLE orders AS SELECT g AS id, md5(g::text) AS note FROM generate_series(1, 300) g`,
	orders:     "public.orders",
	loading:    "load",
	loaded:     "build",
	lockOrders: `BEGIN; LOCK orders`,
	holdfastWaits: `SELECT count(*) > 0 FROM pg_stat_activity
		WHERE datname = current_database() AND application_name = 'holdfast' AND wait_event_type = 'Lock'`,
	holdfastIsGone: `SELECT count(*) = 0 FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'holdfast'`,
}

var onMySQL = dialect{
	newFixture:     newMySQLFixture,
	shop:           mysqlShop,
	loneTable:      `CREATE TABLE orders (id int PRIMARY KEY, note text); INSERT INTO orders SELECT g, sha2(g, 256) FROM ` + series(300),
	orders:         "orders",
	loading:        "restore",
	loaded:         "restore",
	lockOrders:     `LOCK TABLES orders WRITE`,
	holdfastWaits:  `SELECT count(*) > 0 ` + pendingLocks,
	holdfastIsGone: `SELECT count(*) = 0 ` + pendingLocks,
}

func onEachEngine(t *testing.T, test func(*testing.T, dialect)) {
	t.Helper()
	for name, e := range map[string]dialect{"PostgreSQL": onPostgres, "MySQL": onMySQL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, e)
		})
	}
}

func (e dialect) newShop(t *testing.T) *fixture {
	t.Helper()
	return e.newFixture(t, e.shop)
}

// session returns a function that runs SQL on one connection.
func (f *fixture) session() func(sql string) error {
	if f.my != nil {
		return f.my.Connect(f.t, f.db).Exec
	}
	conn := f.pg.Connect(f.t, f.db)
	return func(sql string) error { return conn.Exec(f.t.Context(), sql).Close() }
}

// holds says whether a query in the database gives true.
func (f *fixture) holds(sql string) bool {
	f.t.Helper()
	return slices.Contains([]string{"t", "1"}, f.value(f.db, sql))
}

func (f *fixture) await(sql string) {
	f.t.Helper()
	for deadline := time.Now().Add(time.Minute); !f.holds(sql); time.Sleep(20 * time.Millisecond) {
		require.True(f.t, time.Now().Before(deadline), "never true: %s", sql)
	}
}

// databases returns the server's databases whose names have that prefix.
func (f *fixture) databases(prefix string) (names []string) {
	f.t.Helper()
	query := `SELECT datname FROM pg_database ORDER BY 1`
	if f.my != nil {
		query = `SHOW DATABASES`
	}
	for _, row := range f.server.Query(f.t, f.db, query) {
		if strings.HasPrefix(row[0], prefix) {
			names = append(names, row[0])
		}
	}
	return names
}

// keepScratch has verifications take turns on a scratch server that stays up, as one takes seconds to start.
func (f *fixture) keepScratch() {
	if _, already := f.opts.Verification.Scratch.(keptStarter); !already {
		f.opts.Verification.Scratch = keptStarter{f.opts.Verification.Scratch}
	}
}

// kept holds a *keptScratch for each flavor and version.
var kept sync.Map

type keptStarter struct{ backup.ScratchStarter }

type keptScratch struct {
	engine.Scratch
	turn sync.Mutex
}

func (s keptStarter) Start(ctx context.Context, engineName, flavor, major string) (_ engine.Scratch, err error) {
	entry, _ := kept.LoadOrStore(flavor+major, &keptScratch{})
	k := entry.(*keptScratch)
	k.turn.Lock()
	if k.Scratch == nil {
		if k.Scratch, err = s.ScratchStarter.Start(context.WithoutCancel(ctx), engineName, flavor, major); err != nil {
			k.Scratch = nil
			k.turn.Unlock()
			return nil, err
		}
	}
	return k, nil
}

func (k *keptScratch) Stop() { k.turn.Unlock() }

func stopKeptScratch() {
	for _, entry := range kept.Range {
		if k := entry.(*keptScratch); k.Scratch != nil {
			k.Scratch.Stop()
		}
	}
}
