package jobs

import (
	"cmp"
	"context"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// OtherChecks is what a check waits for at the cap. Its owner is then queued, and need not poll.
const OtherChecks = "other checks to finish"

// queueRecheckInterval covers a slot that comes free without a reconcile, as when an orphaned check is found stuck.
const queueRecheckInterval = 5 * time.Minute

// checkQueue has the resources that wait for a check, in the order of their arrival. Runner.mu guards it.
type checkQueue struct {
	order     []*waiter
	byKey     map[client.ObjectKey]*waiter
	workQueue workqueue.TypedInterface[reconcile.Request]
}

type waiter struct {
	key client.ObjectKey
	// hitLimit is set if its latest reconcile hit the limit on checks.
	hitLimit bool
	// woken is set once it has been woken for a free slot.
	woken bool
}

// join adds a resource to the queue, unless it is queued already.
func (q *checkQueue) join(key client.ObjectKey) {
	w := q.byKey[key]
	if w == nil {
		w = &waiter{key: key}
		q.order, q.byKey[key] = append(q.order, w), w
	}
	w.hitLimit, w.woken = true, false
}

// reconciled takes a resource out of the queue unless its latest reconcile hit the limit on checks.
func (q *checkQueue) reconciled(key client.ObjectKey) (waits bool) {
	w := q.byKey[key]
	if w == nil {
		return false
	}
	if waits, w.hitLimit = w.hitLimit, false; !waits {
		delete(q.byKey, key)
		q.order = slices.DeleteFunc(q.order, func(other *waiter) bool { return other == w })
	}
	return waits
}

// wake wakes as many from the front as there are free slots.
func (q *checkQueue) wake(free int) {
	for _, w := range q.order[:min(free, len(q.order))] {
		if !w.woken {
			w.woken = true
			q.workQueue.Add(reconcile.Request{NamespacedName: w.key})
		}
	}
}

// CheckQueueSource wakes the resources that may now start a check. The one controller that starts checks
// must watch it, and have its reconciler wrapped by WithCheckQueue.
func (r *Runner) CheckQueueSource() source.Source {
	return source.Func(func(_ context.Context, workQueue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.checkQueue.workQueue = workQueue
		return nil
	})
}

// WithCheckQueue advances the queue after every reconcile. A check that ends, is stuck or is deleted leads to a
// reconcile, even if its owner is gone.
func (r *Runner) WithCheckQueue(next reconcile.Reconciler) reconcile.Reconciler {
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		result, err := next.Reconcile(ctx, request)
		if r.advanceQueue(ctx, request.NamespacedName) && err == nil {
			result.RequeueAfter = min(cmp.Or(result.RequeueAfter, queueRecheckInterval), queueRecheckInterval)
		}
		return result, err
	})
}

func (r *Runner) advanceQueue(ctx context.Context, reconciled client.ObjectKey) (waits bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	waits = r.checkQueue.reconciled(reconciled)
	if len(r.checkQueue.order) == 0 {
		return waits
	}
	r.forgetSeen(ctx)
	if free, err := r.freeChecks(ctx, &batchv1.Job{}); err != nil {
		log.FromContext(ctx).Error(err, "count the checks in flight")
	} else {
		r.checkQueue.wake(free)
	}
	return waits
}
