// Package databasecopy is the controller of DatabaseCopy. Each copy is a restore with masking rules: a plan Job, and then
// a restore Job. The operator keeps the schedule itself, as the plan decides which image the restore needs.
package databasecopy

import (
	"cmp"
	"context"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/controller/restoring"
)

// +kubebuilder:rbac:groups=holdfast.dev,resources=databasecopies,verbs=get;list;watch
// +kubebuilder:rbac:groups=holdfast.dev,resources=databasecopies/status,verbs=patch
// +kubebuilder:rbac:groups=holdfast.dev,resources=databasecopies/finalizers,verbs=update
// +kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=get

type reconciler struct {
	jobs      *jobs.Runner
	sources   restoring.Sources
	databases jobs.Databases
	clock     clock.PassiveClock
	pods      controller.PodDefaults
}

// Setup adds the controller to a manager that has the controller.ManagerOptions of scope.
func Setup(mgr manager.Manager, runner *jobs.Runner, clock clock.PassiveClock, pods controller.PodDefaults, scope controller.Scope) error {
	r := &reconciler{
		jobs: runner, sources: restoring.NewSources(mgr, scope), databases: jobs.Databases{Reader: mgr.GetClient(), Scope: scope},
		clock: clock, pods: pods,
	}
	referring := func(refers func(*v1alpha1.DatabaseCopy, string) bool) handler.MapFunc {
		return controller.Referring(mgr.GetCache(), &v1alpha1.DatabaseCopyList{}, refers)
	}
	b := controller.For(mgr, &v1alpha1.DatabaseCopy{})
	r.databases.WatchReferenced(b, referring(func(c *v1alpha1.DatabaseCopy, db string) bool { return string(c.Spec.ClusterRef) == db }))
	r.sources.Watch(b, func(refers func(v1alpha1.RestoreSource, string) bool) handler.MapFunc {
		return referring(func(c *v1alpha1.DatabaseCopy, name string) bool { return refers(c.Spec.From, name) })
	})
	owner := controller.EnqueueOwner(v1alpha1.DatabaseCopyKind)
	return b.Watches(&batchv1.Job{}, owner).Watches(&corev1.Pod{}, owner).Complete(controller.NewReconciler(mgr, scope, r.converge, nil))
}

func (r *reconciler) converge(ctx context.Context, c *v1alpha1.DatabaseCopy) (controller.Result, error) {
	s := reconcileState{DatabaseCopy: c, pods: r.pods, now: r.clock.Now()}
	invalid := s.parseSpec()
	stored := jobs.StoredJobs(c.Status.Jobs)
	seen, err := r.jobs.ObserveOwned(ctx, s.owner(), stored.Counted)
	if err == nil {
		err = r.findReferenced(ctx, &s)
	}
	if err != nil {
		return controller.Result{}, err
	}
	events := s.updateStatus(seen)

	if err = r.jobs.Delete(ctx, stored.Deletable(s.owner(), seen, s.now, c.Status.LastJob)...); err == nil {
		err = controller.Stall(invalid)
	}
	if err == nil && s.due(seen) {
		err = r.start(ctx, &s)
	}
	wake := []time.Time{s.startTime()}
	if next := c.Status.NextCopyTime; next != nil {
		wake = append(wake, next.Time)
	}
	if s.awaited != nil && c.Status.Pending != nil {
		wake = append(wake, s.now.Add(restoring.MissingDelay(s.now.Sub(c.Status.Pending.Since.Time))))
	}
	return controller.Result{
		Conditions: s.computeConditions(), Events: events,
		RequeueAfter: stored.WakeAfter(c.Status.Jobs, seen, s.starting, s.now, wake...),
	}, err
}

// findReferenced lets a Database that is only not Ready, or paused, hold up nothing but a copy that is due.
func (r *reconciler) findReferenced(ctx context.Context, s *reconcileState) (err error) {
	own := restoring.Source{ClusterRef: s.Spec.ClusterRef, Connection: s.Spec.Connection, Pod: s.Spec.Pod}
	if s.source, s.awaited, err = r.sources.Find(ctx, s.owner(), s.Spec.From, own); err != nil {
		return err
	}
	s.database, s.databaseUnusable, err = r.databases.Find(ctx, s.Namespace, s.Spec.ClusterRef)
	if s.awaited == nil && s.database == nil {
		s.awaited = s.databaseUnusable
	}
	return err
}

func (r *reconciler) start(ctx context.Context, s *reconcileState) (err error) {
	if s.awaited = cmp.Or(s.awaited, s.databaseUnusable); s.awaited != nil {
		return nil
	}
	if s.awaited, err = r.sources.MissingClaim(ctx, s.Namespace, s.source); s.awaited != nil || err != nil {
		return err
	}
	next, err := s.nextJob()
	if err != nil {
		return err
	}
	s.starting = true
	s.waitingFor, err = r.jobs.Start(ctx, next)
	return err
}
