package backup_test

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

var changes = regexp.MustCompile(`^(CREATE|ALTER|DROP|RENAME|INSERT|REPLACE|UPDATE|DELETE|GRANT|COMMIT)`)

// interruption is how a restore comes to its end at a statement. It says whether that statement still passes.
type interruption func(proxy *testenv.MySQLProxy, stop context.CancelFunc) bool

func killed(proxy *testenv.MySQLProxy, _ context.CancelFunc) bool    { proxy.Kill(); return false }
func terminated(_ *testenv.MySQLProxy, stop context.CancelFunc) bool { stop(); return true }
func disconnected(*testenv.MySQLProxy, context.CancelFunc) bool      { return false }

// restoreUntil ends a restore at the nth statement that changes something, counted from when it
// makes the table for its journal. It returns that statement, or "" if the restore had fewer.
func (f *fixture) restoreUntil(opts backup.RestoreOptions, nth int, end interruption) (lastStatement string, err error) {
	ctx, stop := context.WithCancel(f.t.Context())
	defer stop()
	swapping := false
	var proxy *testenv.MySQLProxy
	proxy = f.my.StartProxy(f.t, func(s string) bool {
		swapping = swapping || strings.HasPrefix(s, "CREATE TABLE") && strings.Contains(s, "_holdfast_restores")
		if swapping && changes.MatchString(s) {
			if nth--; nth == 0 {
				lastStatement = s
				return end(proxy, stop)
			}
		}
		return true
	})
	defer proxy.Kill()
	opts.Target = through(proxy, opts.Target)
	_, err = f.Restore(ctx, opts)
	return lastStatement, err
}

func TestMySQLARestoreThatEndsAtAnyStepOfItsSwapIsFinishedByTheRetry(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		version testenv.MySQLVersion
		tables  []string
		absent  bool
		end     interruption
		step    int
	}{
		"killed":               {version: usualMySQL, end: killed, step: 1},
		"killed on MariaDB":    {version: testenv.MariaDB, end: killed, step: 3},
		"killed, one table":    {version: usualMySQL, tables: []string{"orders"}, end: killed, step: 1},
		"killed, new database": {version: usualMySQL, absent: true, end: killed, step: 2},
		"terminated":           {version: usualMySQL, end: terminated, step: 4},
		"disconnected":         {version: usualMySQL, end: disconnected, step: 5},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shop := mysqlShop + shopPrograms + `CREATE TABLE items (o int, FOREIGN KEY (o) REFERENCES orders (id));`
			f := mysqlFixture(t, c.version, shop)
			f.opts.ChunkBytes = 0
			f.backUp()
			want := f.contents(f.db)
			change := shopMigration
			if c.tables != nil {
				change = `DELETE FROM orders WHERE id > 100`
			}

			for nth := c.step; ; nth += c.step {
				target := uniqueName("target")
				if !c.absent {
					f.exec(fmt.Sprintf("CREATE DATABASE %[1]s; USE %[1]s;", target) + shop + change)
				}
				opts := backup.RestoreOptions{Target: parse(t, f.my.URL(target)), Options: options{Tables: c.tables,
					Replace: !c.absent, Key: "shop/" + target, SessionWait: time.Minute}}
				lastStatement, err := f.restoreUntil(opts, nth, c.end)
				if lastStatement == "" {
					require.NoError(t, err)
					require.Greater(t, nth, 5, "the swap has as many steps as expected")
					return
				}
				story := fmt.Sprintf("ended at %.200s, with the result: %v", lastStatement, err)

				_, err = f.Restore(t.Context(), opts)
				require.NoError(t, err, story)
				require.Equal(t, want, besidesMarks(f.contents(target)), story)
				if kept := f.databases(target + "_before"); !c.absent {
					require.Len(t, kept, 1, story)
					require.Equal(t, "100", f.value(kept[0], `SELECT count(*) FROM orders`), story)
				}
				again, err := f.Restore(t.Context(), opts)
				require.NoError(t, err, story)
				require.True(t, again.Already, story)
			}
		})
	}
}

func TestMySQLNoWriteDuringASwapMissesItsTrigger(t *testing.T) {
	t.Parallel()
	f := newMySQLFixture(t, mysqlShop+shopPrograms)
	f.backUp()
	// Before each step at which a trigger could be missed, a client writes, or begins to wait.
	var writes []func() error
	proxy := f.my.StartProxy(t, func(s string) bool {
		if strings.HasPrefix(s, "RENAME") || strings.Contains(s, "TRIGGER ") && strings.Contains(s, "stamp") {
			client, waiting := f.session(), f.value(f.db, `SELECT count(*) `+pendingLocks)
			lock := fmt.Sprintf(`'%s %d'`, f.db, len(writes))
			writes = append(writes, background(func() error {
				return client(`INSERT INTO orders (customer, note) VALUES (1, 'meanwhile'); DO get_lock(` + lock + `, 0)`)
			}))
			f.await(`SELECT count(*) > ` + waiting + ` OR is_used_lock(` + lock + `) IS NOT NULL ` + pendingLocks)
		}
		return true
	})
	restored, err := f.Restore(t.Context(),
		backup.RestoreOptions{Target: through(proxy, f.opts.Source), Options: options{Replace: true}})
	require.NoError(t, err)
	require.NotEmpty(t, writes)
	for _, done := range writes {
		require.NoError(t, done())
	}
	assert.Equal(t, [][]string{{"meanwhile!", strconv.Itoa(len(writes))}},
		f.my.Query(t, f.db, `SELECT note, count(*) FROM (SELECT note FROM orders
		UNION ALL SELECT note FROM `+restored.Databases[0].Displaced[0]+
			`.orders) every WHERE note LIKE 'meanwhile%' GROUP BY note`))
}

// halfSwapped returns a shop whose restore was killed when it had dropped the triggers, and that restore.
func halfSwapped(t *testing.T) (*fixture, backup.RestoreOptions) {
	t.Helper()
	f := newMySQLFixture(t, mysqlShop+shopPrograms)
	return f, f.halfSwap()
}

func (f *fixture) halfSwap() backup.RestoreOptions {
	t := f.t
	t.Helper()
	f.backUp()
	var proxy *testenv.MySQLProxy
	proxy = f.my.StartProxy(t, func(s string) bool { return !strings.HasPrefix(s, "RENAME") || killed(proxy, nil) })
	opts := backup.RestoreOptions{Target: through(proxy, f.opts.Source), Options: options{Replace: true, Key: "shop/" + f.db}}
	_, err := f.Restore(t.Context(), opts)
	require.ErrorContains(t, err, "running the same restore again finishes it")
	opts.Target = f.opts.Source
	return opts
}

func TestMySQLAHalfSwappedDatabaseIsNotBackedUp(t *testing.T) {
	t.Parallel()
	f, _ := halfSwapped(t)
	_, err := f.run()
	assert.ErrorContains(t, err, "a restore into this database is half done")
	assert.Len(t, f.ids(), 1)
}

func TestMySQLAJournalThatTheApplicationWroteIsNotCarriedOut(t *testing.T) {
	t.Parallel()
	f, opts := halfSwapped(t)
	// The table is in the application's database, and the retry runs as root.
	edited := fmt.Sprintf(`{"keys":["CREATE DATABASE %s_planted"],`, f.db)
	require.Equal(t, "1", f.value(f.db,
		`UPDATE _holdfast_restores SET entry = concat('`+edited+`', substr(entry, 2)); SELECT row_count()`))
	_, _ = f.Restore(t.Context(), opts)
	assert.Empty(t, f.databases(f.db+"_planted"))

	f.exec(`UPDATE _holdfast_restores SET entry = 'not JSON'`)
	_, err := f.restoreTo(f.my.URL(uniqueName("copy")), backup.RestoreOptions{Options: options{Key: uniqueName("shop/other")}})
	assert.NoError(t, err, "nor does it stop a restore into another database")
	f.exec("DROP DATABASE " + f.db)
}
