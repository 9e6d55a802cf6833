package postgres

import (
	"context"
	"fmt"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

const (
	waitPoll = 250 * time.Millisecond
	// A wait is reported once it has been seen in this many polls.
	pollsToReport = 3
)

// lockHolder is a session that a run waits for. Its query is never read, as that holds values.
type lockHolder struct {
	PID               int32
	User, Application text
}

func (h lockHolder) String() string {
	switch {
	case h.PID == 0:
		return "a prepared transaction (see pg_prepared_xacts)"
	case h.User == "":
		return fmt.Sprintf("pid %d (a process of the server, such as recovery or autovacuum)", h.PID)
	}
	return fmt.Sprintf("pid %d (user %q, application %q)", h.PID, h.User.String(), h.Application.String())
}

// lockHolderColumns is the select list of a lockHolder, for a pid and its row of pg_stat_activity, if any.
const lockHolderColumns = `pid, coalesce(usename::text, ''), coalesce(application_name, '')`

// lockWait is what a session waits for at one moment.
type lockWait struct {
	object text
	// holders begin with those that block it directly, and go on with those that block them.
	holders []lockHolder
}

func (w lockWait) String() string {
	return fmt.Sprintf("a lock on %s, behind %s", w.object, engine.Some(w.holders))
}

// findLockWait returns no holders if the process is not waiting.
func findLockWait(ctx context.Context, c *session, pid int32) (w lockWait, err error) {
	w.holders, err = records[lockHolder](ctx, c, `
		WITH RECURSIVE chain (pid) AS (
			SELECT unnest(pg_blocking_pids($1)) UNION SELECT unnest(pg_blocking_pids(pid)) FROM chain)
		SELECT `+lockHolderColumns+` FROM chain LEFT JOIN pg_stat_activity USING (pid)
		WHERE pid <> $1 ORDER BY pid <> ALL (pg_blocking_pids($1)), pid`, pid)
	if err != nil || len(w.holders) == 0 {
		return lockWait{}, err
	}
	objects, err := column[text](ctx, c,
		`SELECT coalesce(relation::regclass::text, locktype) FROM pg_locks WHERE pid = $1 AND NOT granted`, pid)
	if err != nil || len(objects) == 0 {
		return lockWait{}, err
	}
	w.object = objects[0]
	return w, nil
}

// waitObserver records for whom the leader waits.
type waitObserver struct {
	dump *dump
	log  engine.WaitLog
	// polls counts how often each wait was seen. reported are those that lasted.
	polls    map[string]int
	reported []string
	// current is the wait that the last poll saw, if any.
	current string
}

// observeWaits runs work, in which the leader may wait for locks, and says for whom: in the log meanwhile, in
// a warning afterwards, and in the error if work fails while it waits. Work that is not done at once is
// observed from one more connection, if the server allows it.
func (d *dump) observeWaits(ctx context.Context, work func() error) error {
	pid, err := value[int32](ctx, d.leader, "SELECT pg_backend_pid()")
	if err != nil {
		return err
	}
	o := &waitObserver{dump: d, log: engine.WaitLog{Log: d.opts.Log, Database: d.database}, polls: map[string]int{}}
	observing, stop := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		o.observe(observing, pid)
	}()
	err = work()
	stop()
	<-stopped
	o.log.Set("")

	if len(o.reported) > 0 {
		d.opts.Warn(fault.Waited, "the backup of %q had to wait for %s", d.database, engine.Some(o.reported))
	}
	if err != nil && o.current != "" {
		return fmt.Errorf("%w, while waiting for %s", err, o.current)
	}
	return err
}

func (o *waitObserver) observe(ctx context.Context, pid int32) {
	if !engine.Pause(ctx, waitPoll) {
		return
	}
	c, err := o.dump.server.login.open(ctx, o.dump.database)
	if err != nil {
		return
	}
	defer c.close()
	for ok := true; ok; ok = engine.Pause(ctx, waitPoll) {
		w, err := findLockWait(ctx, c, pid)
		if err != nil {
			return
		}
		o.record(w)
	}
}

func (o *waitObserver) record(w lockWait) {
	if o.current = ""; len(w.holders) == 0 {
		o.log.Set("")
		return
	}
	o.current = w.String()
	if o.polls[o.current]++; o.polls[o.current] >= pollsToReport {
		o.log.Set(o.current)
		o.reported = seq.Distinct(append(o.reported, o.current))
	}
}
