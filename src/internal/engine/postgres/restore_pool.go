package postgres

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/holdfast-db/holdfast/src/internal/engine"
)

// pool is the sessions that load one database. Within a transaction it is just one.
type pool []*session

func (p pool) close() {
	for _, c := range p {
		c.close()
	}
}

// task is work for one session. It returns the tasks that it has made possible.
type task struct {
	// rank decides between tasks that are ready: the highest goes first.
	rank int64
	run  func(context.Context, *session) ([]task, error)
}

// run carries out the tasks and all that follow from them. It returns when no session is at work.
func (p pool) run(ctx context.Context, ready []task) error {
	type outcome struct {
		session *session
		next    []task
	}
	byRank := func(a, b task) int { return cmp.Compare(b.rank, a.rank) }
	slices.SortStableFunc(ready, byRank)
	idle, done := slices.Clone(p), make(chan outcome, len(p))
	group, groupCtx := errgroup.WithContext(ctx)
	for len(ready) > 0 || len(idle) < len(p) {
		for ; len(ready) > 0 && len(idle) > 0; ready, idle = ready[1:], idle[1:] {
			t, c := ready[0], idle[0]
			group.Go(func() error {
				next, err := t.run(groupCtx, c)
				if err == nil {
					done <- outcome{c, next}
				}
				return err
			})
		}
		select {
		case o := <-done:
			if idle = append(idle, o.session); len(o.next) > 0 {
				ready = append(ready, o.next...)
				slices.SortStableFunc(ready, byRank)
			}
		case <-groupCtx.Done():
			return cmp.Or(group.Wait(), context.Cause(ctx))
		}
	}
	return group.Wait()
}

// step is work for one session that nothing follows from.
type step func(context.Context, *session) error

// thenRun makes tasks of the steps. The last of them to end goes on with last.
func thenRun(steps []step, last task) []task {
	if len(steps) == 0 {
		return []task{last}
	}
	var left atomic.Int64
	left.Store(int64(len(steps)))
	tasks := make([]task, len(steps))
	for i, s := range steps {
		tasks[i] = task{last.rank, func(ctx context.Context, c *session) ([]task, error) {
			if err := s(ctx, c); err != nil || left.Add(-1) > 0 {
				return nil, err
			}
			return last.run(ctx, c)
		}}
	}
	return tasks
}

// inTurn makes one step of several.
func inTurn(steps []step) step {
	return func(ctx context.Context, c *session) error {
		return engine.Each(ctx, pool{c}, steps, func(ctx context.Context, c *session, s step) error { return s(ctx, c) })
	}
}
