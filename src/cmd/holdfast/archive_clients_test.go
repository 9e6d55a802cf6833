package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/tests/e2e/ledger"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

// clients commit numbered rows, and keep their own record of what was acknowledged. Now and then a commit is DDL instead,
// which puts its number in the name of a column.
type clients struct {
	t      *testing.T
	stop   func()
	lastID atomic.Int64
	mu     sync.Mutex
	acked  ledger.Commits
}

const (
	columnPrefix = "added_by_"
	ddlEvery     = 150
)

func (a *archived) startClients(count int) *clients {
	a.t.Helper()
	a.exec(ledger.Schema)
	c := &clients{t: a.t}
	var running sync.WaitGroup
	var stopping atomic.Bool
	for range count {
		running.Go(func() {
			for ; !stopping.Load(); time.Sleep(20 * time.Millisecond) {
				c.write(a.engine, &stopping)
			}
		})
	}
	c.stop = func() {
		stopping.Store(true)
		running.Wait()
	}
	a.t.Cleanup(c.stop)
	return c
}

func (c *clients) write(server archivedEngine, stopping *atomic.Bool) {
	exec, end, err := server.connect()
	if err != nil {
		return
	}
	defer end()
	for ; !stopping.Load(); time.Sleep(time.Duration(rand.IntN(20)) * time.Millisecond) {
		commit := ledger.Commit{ID: c.lastID.Add(1), Began: time.Now()}
		sql := fmt.Sprintf("INSERT INTO ledger (id) VALUES (%d)", commit.ID)
		if commit.ID%ddlEvery == 0 && commit.ID < 200*ddlEvery {
			sql = fmt.Sprintf("ALTER TABLE ledger ADD %s%d int", columnPrefix, commit.ID)
		}
		if exec(sql) != nil {
			return
		}
		commit.Acknowledged = time.Now()
		c.mu.Lock()
		c.acked = append(c.acked, commit)
		c.mu.Unlock()
	}
}

func (c *clients) commits() ledger.Commits {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clip(c.acked)
}

func (c *clients) awaitMore(count int) {
	c.t.Helper()
	want := len(c.commits()) + count
	eventually(c.t, func() error { return unless(len(c.commits()) >= want, "the clients cannot commit") })
}

func ledgerOf(t *testing.T, server testenv.Server, db string) map[int64]bool {
	t.Helper()
	columns := "SELECT column_name FROM information_schema.columns WHERE '" + db + "' IN (table_catalog, table_schema) " +
		"AND table_name = 'ledger' AND column_name <> 'id'"
	stored := map[int64]bool{}
	for _, row := range append(server.Query(t, db, ledger.StoredIDs), server.Query(t, db, columns)...) {
		id, err := strconv.ParseInt(strings.TrimPrefix(row[0], columnPrefix), 10, 64)
		require.NoError(t, err)
		stored[id] = true
	}
	return stored
}
