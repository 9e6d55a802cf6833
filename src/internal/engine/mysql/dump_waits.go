package mysql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// waitPoll is how often a running statement is checked for a lock wait.
const waitPoll = 300 * time.Millisecond

// waitObserver finds the sessions that keep a backup from the tables of a database.
type waitObserver struct {
	server   *server
	database string
	work     engine.Work
	// ours are the run's own sessions, which are never named.
	ours []*session
}

func (d *dump) reportingWaits(ctx context.Context, waiter *session, work func() error) error {
	ours := append(slices.Clone(d.sessions), cmp.Or(d.lockSession, waiter))
	return waitObserver{d.server, d.database, d.opts.Work, ours}.observe(ctx, waiter, work)
}

// observe runs work, whose statements on the session may wait for a table. If one does, the log names
// the sessions in its way meanwhile, and afterwards a warning and any error do.
func (o waitObserver) observe(ctx context.Context, waiter *session, work func() error) error {
	ours := append(seq.Map(o.ours, func(c *session) string { return c.id }), waiter.id)
	watching, stop := context.WithCancel(ctx)
	defer stop()
	found := make(chan string, 1)
	go func() { found <- o.watch(watching, waiter.id, ours) }()
	err := work()
	stop()
	blockedBy := <-found
	if blockedBy == "" {
		return err
	}
	o.work.Warn(fault.Waited, "database %q: the backup waited for %s", o.database, blockedBy)
	if err != nil {
		return fmt.Errorf("while waiting for %s: %w", blockedBy, err)
	}
	return nil
}

// watch returns, once the context ends, the sessions that the waiter last waited for. It ignores its own errors.
func (o waitObserver) watch(ctx context.Context, waiter string, ours []string) (blockedBy string) {
	var c *session
	log := engine.WaitLog{Log: o.work.Log, Database: o.database}
	defer log.Set("")
	for engine.Pause(ctx, waitPoll) {
		if c == nil {
			var err error
			if c, err = o.server.open(ctx, ""); err != nil {
				return blockedBy
			}
			defer c.close()
		}
		now, err := o.waitsFor(ctx, c, waiter, append(ours, c.id))
		switch {
		case err != nil:
		case now == "":
			log.Set("")
		default:
			log.Set("a table lock, behind " + now)
			blockedBy = now
		}
	}
	return blockedBy
}

// waitsFor names the sessions that hold what the waiter waits for, or returns "" if it does not wait.
func (o waitObserver) waitsFor(ctx context.Context, c *session, waiter string, ours []string) (string, error) {
	waiting, err := c.query(ctx, listSessions+" WHERE id = "+waiter+" AND state LIKE 'Waiting for%'")
	if err != nil || len(waiting) == 0 {
		return "", err
	}
	others := " NOT IN (" + list(ours, literal) + ")"
	for _, attempt := range []struct{ certainty, query string }{
		{"", `SELECT DISTINCT h.processlist_id, h.processlist_user, h.processlist_host, h.processlist_command
			FROM performance_schema.threads w
			JOIN performance_schema.metadata_locks wanted ON wanted.owner_thread_id = w.thread_id
				AND wanted.lock_status = 'PENDING'
			JOIN performance_schema.metadata_locks other USING (object_type, object_schema, object_name)
			JOIN performance_schema.threads h ON h.thread_id = other.owner_thread_id
			WHERE w.processlist_id = ` + waiter + " AND h.processlist_id" + others + `
				AND (other.lock_status = 'GRANTED' AND other.lock_type <> 'SHARED_READ' OR other.lock_type = 'EXCLUSIVE')
			ORDER BY 1`},
		// Without performance_schema: who has written or uses the database, and is not merely queueing to write.
		{"probably ", listSessions + " LEFT JOIN information_schema.INNODB_TRX ON trx_mysql_thread_id = id WHERE id" + others +
			" AND (trx_rows_modified > 0 OR db = " + literal(o.database) + ")" +
			" ORDER BY trx_id IS NULL, state LIKE 'Waiting for%', id"},
		{"probably ", listSessions + " WHERE id" + others + " AND db = " + literal(o.database) + " ORDER BY id"},
		{"one of ", listSessions + " WHERE id" + others + " AND command IN ('Query', 'Execute', 'Sleep') AND " +
			"user <> SUBSTRING_INDEX(USER(), '@', 1) ORDER BY id"},
	} {
		rows, err := c.query(ctx, attempt.query)
		if err != nil && !isRefusal(err) {
			return "", err
		} else if len(rows) > 0 {
			return attempt.certainty + engine.Some(asBlockers(rows)), nil
		}
	}
	return blocker{}.String() + " (with PROCESS and SELECT on performance_schema it could)", nil
}
