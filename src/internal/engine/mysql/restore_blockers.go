package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

const (
	// tableLockWait is how long one try to lock the live tables may hold up their other users.
	tableLockWait = 2 * time.Second
	// swapWait is how long any other statement of a swap waits for a table.
	swapWait = time.Minute
)

// findBlockers returns the sessions that hold the tables, or with none named, any of the database.
// Where the server does not tell, it returns all that use the database, and exact is false.
func (s *server) findBlockers(ctx context.Context, c *session, database string,
	tables []string) (blockers []blocker, exact bool, err error) {
	locks := `SELECT DISTINCT processlist_id, processlist_user, processlist_host, processlist_command
		FROM performance_schema.metadata_locks JOIN performance_schema.threads ON thread_id = owner_thread_id
		WHERE object_type = 'TABLE' AND lock_status = 'GRANTED' AND processlist_user IS NOT NULL AND object_schema = ` +
		literal(database)
	if len(tables) > 0 {
		locks += " AND object_name IN (" + list(tables, literal) + ")"
	}
	row, err := c.row(ctx, "SELECT @@performance_schema")
	if err != nil {
		return nil, false, err
	}
	var rows [][]string
	if exact = row[0] == "1" && s.info.Flavor == mySQL; exact {
		rows, err = c.query(ctx, locks)
	}
	if !exact || isRefusal(err) {
		exact = false
		rows, err = c.query(ctx, listSessions+" WHERE db = "+literal(database))
	}
	return asBlockers(rows), exact, err
}

// lockForSwap locks tables for the swap. An idle client is not in the way, and gets the restored tables.
func (r *restore) lockForSwap(ctx context.Context, tables []tableName) error {
	if len(tables) == 0 {
		return nil
	}
	watcher, err := r.server.open(ctx, "")
	if err != nil {
		return err
	}
	defer watcher.close()
	locks := seq.Map(tables, func(t tableName) string { return t.String() + " WRITE" })
	names := seq.Map(tables, func(t tableName) string { return t.Table })
	slices.Sort(locks)
	statement := "LOCK TABLES " + strings.Join(slices.Compact(locks), ", ")
	lock := func() error {
		// With GTIDs, InnoDB and MyISAM tables cannot stay locked together. The server says so only once it has them.
		err := r.admin.run(ctx, statement)
		if r.unlockable = isCode(err, mixedEngines); r.unlockable {
			return nil
		}
		return err
	}
	find := func() ([]blocker, error) {
		blockers, _, err := r.server.findBlockers(ctx, watcher, r.opts.Target, names)
		return slices.DeleteFunc(blockers, func(b blocker) bool { return b.id == r.admin.id }), err
	}
	if err := r.admin.setLockTimeout(ctx, tableLockWait); err != nil {
		return err
	}
	err = engine.WaitForSessions(ctx, r.opts, fmt.Sprintf("database %q", r.opts.Target), func() (blockers []blocker, err error) {
		if r.opts.Disconnect {
			err = engine.WhileTerminating(func() error { return disconnect(ctx, watcher, find) }, lock)
		} else {
			err = lock()
		}
		if !isCode(err, lockWaitTimeout, deadlock) {
			return nil, err
		}
		if blockers, err = find(); len(blockers) == 0 {
			blockers = []blocker{{}}
		}
		return blockers, err
	})
	if err != nil {
		return err
	}
	return r.admin.setLockTimeout(ctx, swapWait)
}

// disconnect ends sessions. One that is gone already is no error.
func disconnect(ctx context.Context, c *session, find func() ([]blocker, error)) error {
	blockers, err := find()
	for _, b := range blockers {
		if err := c.run(ctx, "KILL "+b.id); err != nil && !isCode(err, unknownThread) {
			return fmt.Errorf("end the session of %s, which takes CONNECTION_ADMIN: %w", b, err)
		}
	}
	return err
}
