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

// OtherChecks is what a check waits for at the cap. Its owner is then in line, and need not poll.
const OtherChecks = "other checks to finish"

// linePatience covers a place that comes free with no pass, as when an orphaned check is found stuck.
const linePatience = 5 * time.Minute

// line has the resources that wait for a check, first come first. Runner.mu guards it.
type line struct {
	order []*waiter
	byKey map[client.ObjectKey]*waiter
	queue workqueue.TypedInterface[reconcile.Request]
}

type waiter struct {
	key client.ObjectKey
	// asked is set if its latest pass met the cap.
	asked bool
	// called is set once it has been woken for a free place.
	called bool
}

// join keeps the place of one that is in line already.
func (l *line) join(key client.ObjectKey) {
	w := l.byKey[key]
	if w == nil {
		w = &waiter{key: key}
		l.order, l.byKey[key] = append(l.order, w), w
	}
	w.asked, w.called = true, false
}

// passed takes a resource out of the line unless the pass that has just ended met the cap.
func (l *line) passed(key client.ObjectKey) (waits bool) {
	w := l.byKey[key]
	if w == nil {
		return false
	}
	if waits, w.asked = w.asked, false; !waits {
		delete(l.byKey, key)
		l.order = slices.DeleteFunc(l.order, func(other *waiter) bool { return other == w })
	}
	return waits
}

// call wakes as many from the front as there are free places.
func (l *line) call(free int) {
	for _, w := range l.order[:min(free, len(l.order))] {
		if !w.called {
			w.called = true
			l.queue.Add(reconcile.Request{NamespacedName: w.key})
		}
	}
}

// Turns wakes the resources whose turn for a check has come. The one controller that starts checks
// must watch it, and have its reconciler wrapped by TakingTurns.
func (r *Runner) Turns() source.Source {
	return source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.line.queue = queue
		return nil
	})
}

// TakingTurns moves the line on after every pass. A check that ends, sticks or is deleted leads to a
// pass, even if its owner is gone.
func (r *Runner) TakingTurns(next reconcile.Reconciler) reconcile.Reconciler {
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		result, err := next.Reconcile(ctx, request)
		if r.moveOn(ctx, request.NamespacedName) && err == nil {
			result.RequeueAfter = min(cmp.Or(result.RequeueAfter, linePatience), linePatience)
		}
		return result, err
	})
}

func (r *Runner) moveOn(ctx context.Context, passed client.ObjectKey) (waits bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	waits = r.line.passed(passed)
	if len(r.line.order) == 0 {
		return waits
	}
	r.forgetSeen(ctx)
	if free, err := r.freeChecks(ctx, &batchv1.Job{}); err != nil {
		log.FromContext(ctx).Error(err, "count the checks in flight")
	} else {
		r.line.call(free)
	}
	return waits
}
