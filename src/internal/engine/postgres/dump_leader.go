package postgres

import (
	"cmp"
	"context"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

const (
	// contentionPoll is how often the leader looks for sessions that wait for its locks. Where pg_locks is so
	// long that reading it would take more than one part in pollCostRatio of the time, it looks less often.
	contentionPoll = 100 * time.Millisecond
	pollCostRatio  = 10
	// handOverRetry is the pause after the server has refused a new leader its connection or its locks.
	handOverRetry = 2 * time.Second
)

// lead keeps the unread tables locked until all tasks are done. When another session waits for a table, the
// application's writes queue behind that session. So the leader reads that table next, and then lets go of it.
func (d *dump) lead(ctx context.Context, workersDone <-chan struct{}) error {
	names := map[uint32]string{}
	for name, t := range d.snapshot.tables {
		names[t.OID] = name
	}
	for noWorkers := false; len(d.queue.unfinishedRelations()) > 0; {
		began := time.Now()
		oids, err := listContended(ctx, d.leader)
		if err != nil {
			return err
		}
		interval := max(contentionPoll, min(pollCostRatio*time.Since(began), time.Second))
		contended := seq.Map(oids, func(oid uint32) string { return names[oid] })
		if unread := d.queue.setContended(contended); len(contended) > 0 && !unread && d.handOver(ctx) {
			continue
		}
		if task := d.queue.takeForLeader(noWorkers); task != nil {
			if err := d.readAsLeader(ctx, task); err != nil {
				return err
			}
			continue
		}
		select {
		case <-workersDone:
			noWorkers, workersDone = true, nil
		case <-time.After(interval):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

func (d *dump) readAsLeader(ctx context.Context, task *readTask) error {
	read := func() error {
		return d.leader.temporarily(ctx, func() error {
			if err := d.leader.run(ctx, readSettings); err != nil {
				return err
			}
			return d.read(ctx, d.leader, task)
		})
	}
	if task.leaderOnly {
		// What stopped the worker may be a lock on an index, which stops the leader too.
		return d.observeWaits(ctx, read)
	}
	return read()
}

// handOver releases the locks on all tables that have been read, and reports whether it could. A transaction
// cannot release single locks. So a new session joins the snapshot, locks the unread tables while the
// leader still holds them, and takes its place.
func (d *dump) handOver(ctx context.Context) bool {
	unread := d.queue.unfinishedRelations()
	if len(unread) == 0 || time.Now().Before(d.nextHandOver) {
		return false
	}
	next, err := d.joinSnapshot(ctx)
	if err == nil {
		if err = lockAtOnce(ctx, next, unread); err == nil {
			err = d.snapshot.export(ctx, next)
		}
		if err == nil {
			d.leader, next = next, d.leader
		}
		next.close()
	}
	// If a session has begun to wait for an unread table, that one is read first.
	if err != nil && sqlState(err) != lockNotAvailable && ctx.Err() == nil {
		d.nextHandOver = time.Now().Add(handOverRetry)
		d.opts.Warn(fault.FewerConnections, "the backup of %q kept other sessions waiting for tables that it had "+
			"read, since releasing those takes one more connection: %v", d.database, explain(err))
	}
	return err == nil
}

// temporarily runs work inside the session's transaction, and then undoes its settings and releases its locks.
func (c *session) temporarily(ctx context.Context, work func() error) error {
	if err := c.run(ctx, "SAVEPOINT temporarily"); err != nil {
		return err
	}
	err := work()
	return cmp.Or(err, c.run(ctx, "ROLLBACK TO temporarily; RELEASE temporarily"))
}
