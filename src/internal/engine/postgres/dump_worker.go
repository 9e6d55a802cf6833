package postgres

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// workerLockTimeout is for the locks that LOCK TABLE does not take, such as those on indexes.
const workerLockTimeout = time.Second

// worker reads tables on the leader's snapshot. It locks only what it is reading, and never queues for a table.
type worker struct {
	*dump
	session *session
	// held are the relations that it has locked since its savepoint.
	held []string
}

// work does tasks until none is left for a worker. If the server refuses the connection, the others do them.
func (d *dump) work(ctx context.Context) error {
	if !d.queue.hasWorkerTasks() {
		return nil
	}
	c, err := d.joinSnapshot(ctx)
	if err != nil {
		if ctx.Err() == nil {
			d.opts.Warn(fault.FewerConnections, "the backup of %q went on with fewer connections: %v", d.database, err)
		}
		return nil
	}
	defer c.close()
	if err := c.run(ctx, readSettings+setLockTimeout(workerLockTimeout)+"SAVEPOINT unlocked"); err != nil {
		return err
	}
	w := &worker{dump: d, session: c}
	for d.queue.hasWorkerTasks() {
		if err := w.next(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (d *dump) joinSnapshot(ctx context.Context) (*session, error) {
	c, err := d.server.login.open(ctx, d.database)
	if err != nil {
		return nil, err
	}
	if err := d.snapshot.join(ctx, c); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (w *worker) next(ctx context.Context) error {
	task := w.queue.takeForWorker(w.held)
	if task == nil {
		err := w.unlock(ctx)
		engine.Pause(ctx, contentionPoll)
		return cmp.Or(err, context.Cause(ctx))
	}
	err := w.lock(ctx, task.relations)
	if err == nil {
		err = w.read(ctx, w.session, task)
	}
	if state := sqlState(err); state == lockNotAvailable || state == deadlockDetected {
		w.queue.leaveToLeader(task)
		return w.unlock(ctx)
	}
	return err
}

// lock keeps the locks from one chunk of a relation to the next, so that the worker can go on with it even
// if another session has begun to wait for it.
func (w *worker) lock(ctx context.Context, relations []string) error {
	if slices.Equal(relations, w.held) {
		return nil
	}
	if err := w.unlock(ctx); err != nil {
		return err
	}
	w.held = relations
	return lockAtOnce(ctx, w.session, relations)
}

func (w *worker) unlock(ctx context.Context) error {
	if w.held == nil {
		return nil
	}
	w.held = nil
	return w.session.run(ctx, "ROLLBACK TO unlocked")
}
