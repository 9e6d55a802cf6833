package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/seq"
)

const (
	// firstLockTimeout is well below the server's deadlock_timeout, so that the backup gives way before a
	// transaction of the application is cancelled.
	firstLockTimeout = 200 * time.Millisecond
	lastLockTimeout  = time.Hour
	// locksPerRoundTrip also bounds how many locks are taken again when a table is gone.
	locksPerRoundTrip = 500
)

// errTableBusy asks the caller to roll back, which releases all locks, and to begin again.
var errTableBusy = errors.New("another session has locked a table")

// tableLocker locks all tables in one transaction. While it holds some and waits for another, a TRUNCATE can
// queue behind it, and the application's writes behind that. So it waits only briefly; the next try first
// waits for the busy table alone, with nothing held.
type tableLocker struct {
	session *session
	// busy are the tables that earlier tries could not lock, the latest first.
	busy []string
	// timeout doubles with each of those tries, so that tables which are never free at once are locked in the end.
	timeout time.Duration
}

// begin starts the transaction and locks those of the tables that still exist. It takes no snapshot.
func (l *tableLocker) begin(ctx context.Context, names []string) error {
	if err := l.session.run(ctx, beginSnapshot); err != nil {
		return err
	}
	if err := l.lock(ctx, l.busy[:min(1, len(l.busy))]); err != nil {
		return err
	}
	if err := l.session.run(ctx, setLockTimeout(max(l.timeout, firstLockTimeout))); err != nil {
		return err
	}
	return l.lock(ctx, slices.Concat(l.busy, names))
}

// finish locks more tables, and lets the rest of the transaction wait without limit.
func (l *tableLocker) finish(ctx context.Context, names []string) error {
	if err := l.lock(ctx, names); err != nil {
		return err
	}
	return l.session.run(ctx, setLockTimeout(0))
}

func (l *tableLocker) lock(ctx context.Context, names []string) error {
	for group := range slices.Chunk(names, locksPerRoundTrip) {
		if err := l.lockGroup(ctx, slices.Clone(group)); err != nil {
			return err
		}
	}
	return nil
}

// lockGroup gives each table a statement of its own, since the server's error does not say which one was busy.
func (l *tableLocker) lockGroup(ctx context.Context, names []string) error {
	for len(names) > 0 {
		statements := seq.Map(names, func(name string) string { return lockStatement([]string{name}) })
		var failed int
		err := l.session.try(ctx, func() error {
			done, err := l.session.PgConn().Exec(ctx, strings.Join(statements, ";")).ReadAll()
			failed = min(len(done), len(names)-1)
			return err
		})
		switch state := sqlState(err); {
		case err == nil:
			return nil
		case state == undefinedTable, state == invalidSchemaName:
			names = slices.Delete(names, failed, failed+1)
		case state == lockNotAvailable, state == deadlockDetected:
			l.noteBusy(names[failed])
			return errTableBusy
		default:
			return fmt.Errorf("lock table %s: %w", text(names[failed]), err)
		}
	}
	return nil
}

func (l *tableLocker) noteBusy(name string) {
	l.busy = slices.Insert(slices.DeleteFunc(l.busy, func(other string) bool { return other == name }), 0, name)
	l.timeout = min(max(2*l.timeout, firstLockTimeout), lastLockTimeout)
}

func lockStatement(names []string) string {
	return "LOCK TABLE ONLY " + strings.Join(names, ", ONLY ") + " IN ACCESS SHARE MODE"
}

// lockAtOnce fails with lockNotAvailable if another session waits for one of the tables. Queueing behind that
// session would never end, as it waits for the leader, and the server would see no deadlock.
func lockAtOnce(ctx context.Context, c *session, names []string) error {
	return c.run(ctx, lockStatement(names)+" NOWAIT")
}

func setLockTimeout(timeout time.Duration) string {
	return fmt.Sprintf("SET LOCAL lock_timeout = %d;", timeout.Milliseconds())
}

// listContended returns the OIDs of the relations on which another session waits for a lock that c holds.
func listContended(ctx context.Context, c *session) ([]uint32, error) {
	return column[uint32](ctx, c, `SELECT relation FROM pg_locks WHERE locktype = 'relation' GROUP BY database, relation
		HAVING bool_or(pid = pg_backend_pid()) AND bool_or(NOT granted AND mode = 'AccessExclusiveLock')`)
}
