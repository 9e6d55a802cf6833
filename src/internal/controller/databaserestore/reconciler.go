// Package databaserestore is the controller of DatabaseRestore. A plan Job chooses the backup and
// tells which tools it needs; a restore Job then does the work.
package databaserestore

import (
	"context"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/controller/restoring"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// +kubebuilder:rbac:groups=holdfast.dev,resources=databaserestores,verbs=get;list;watch
// +kubebuilder:rbac:groups=holdfast.dev,resources=databaserestores/status,verbs=patch
// +kubebuilder:rbac:groups=holdfast.dev,resources=databaserestores/finalizers,verbs=update
// +kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=get
// +kubebuilder:rbac:groups="",resources=pods/log,verbs=get

type reconciler struct {
	cache     client.Reader
	jobs      *jobs.Runner
	clock     clock.PassiveClock
	pods      controller.PodDefaults
	sources   restoring.Sources
	databases jobs.Databases
}

// Setup adds the controller to a manager that has the controller.ManagerOptions of scope.
func Setup(
	mgr manager.Manager, runner *jobs.Runner, clock clock.PassiveClock, pods controller.PodDefaults, scope controller.Scope,
) error {
	r := &reconciler{
		cache: mgr.GetCache(), jobs: runner, clock: clock, pods: pods,
		sources: restoring.NewSources(mgr, scope), databases: jobs.Databases{Reader: mgr.GetClient(), Scope: scope},
	}
	owner := controller.EnqueueOwner(v1alpha1.DatabaseRestoreKind)
	b := controller.For(mgr, &v1alpha1.DatabaseRestore{})
	r.databases.WatchReferenced(b, r.unfinished(func(restore *v1alpha1.DatabaseRestore, db string) bool {
		return string(restore.Spec.ClusterRef) == db || usesBackupTarget(restore)
	}))
	r.sources.Watch(b, func(refers func(v1alpha1.RestoreSource, string) bool) handler.MapFunc {
		return r.unfinished(func(restore *v1alpha1.DatabaseRestore, name string) bool { return refers(restore.Spec.From, name) })
	})
	b.Watches(&batchv1.Job{}, owner).Watches(&corev1.Pod{}, owner)
	return b.Complete(controller.NewReconciler(mgr, scope, r.converge, nil))
}

func (r *reconciler) converge(ctx context.Context, restore *v1alpha1.DatabaseRestore) (controller.Result, error) {
	s := reconcileState{DatabaseRestore: restore, pods: r.pods, now: r.clock.Now()}
	stored := jobs.StoredJobs(restore.Status.Jobs)
	seen, err := r.jobs.ObserveOwned(ctx, s.owner(), stored.Counted)
	if err == nil && !s.done() {
		own := restoring.Source{ClusterRef: s.Spec.ClusterRef, Connection: s.Spec.Connection, Pod: s.Spec.Pod}
		s.source, s.sourceMissing, err = r.sources.Find(ctx, s.owner(), s.Spec.From, own)
	}
	if err != nil {
		return s.errorUnlessDone(ctx, err)
	}
	events := s.updateStatus(seen)

	var found findings
	if err = r.jobs.Delete(ctx, stored.Deletable(s.owner(), seen, s.now, s.Status.LastJob)...); err == nil && s.due(seen) {
		found, err = r.start(ctx, s)
	}
	wake := []time.Time{s.startTime()}
	if active, plan := s.activeJob(), s.Status.Plan; active != nil && active.Role == jobs.RoleRestore && plan != nil && plan.ReplayMajor != "" {
		if o := seq.Find(seen, func(o jobs.Observation) bool { return o.Job.UID == active.UID }); o.Started {
			found.progress, wake = r.jobs.Progress(ctx, o), append(wake, s.now.Add(jobs.LogPoll))
		}
	}
	result := controller.Result{
		Conditions:   s.computeConditions(found),
		Events:       events,
		RequeueAfter: stored.WakeAfter(s.Status.Jobs, seen, found.starting, s.now, wake...),
	}
	if found.missing != nil {
		result.RequeueAfter = restoring.MissingDelay(s.now.Sub(s.CreationTimestamp.Time))
	}
	if s.done() && err != nil {
		_, err = s.errorUnlessDone(ctx, err)
	}
	return result, err
}

// errorUnlessDone keeps trouble with the API server from making a finished restore look failed.
func (s reconcileState) errorUnlessDone(ctx context.Context, err error) (controller.Result, error) {
	if !s.done() {
		return controller.Result{}, err
	}
	log.FromContext(ctx).Error(err, "the Jobs of a finished restore could not be cleaned up")
	return controller.Result{}, nil
}

func (r *reconciler) start(ctx context.Context, s reconcileState) (found findings, err error) {
	if found.missing, err = r.missing(ctx, s); found.missing != nil || err != nil {
		return found, err
	}
	if ref := s.source.ClusterRef; ref != "" && s.Spec.Ownership == v1alpha1.OwnershipTarget {
		// The schema refuses this too, but cannot see the clusterRef of the referenced DatabaseBackup.
		return found, controller.Stall(fault.Errorf(controller.InvalidSpec,
			"in Database %s, ownership Target would give everything to a superuser; "+
				"make a DatabaseRestore without it, or with connection.secretName %s", ref, controller.DatabaseNames(ref).App()))
	}
	db, databaseUnusable, err := r.databases.Find(ctx, s.Namespace, s.source.ClusterRef)
	if db != nil && s.isBootstrap() {
		databaseUnusable = s.bootstrapWait(db)
	}
	switch {
	case jobs.FailedFor(databaseUnusable, jobs.DatabaseKindOff):
		return findings{missing: databaseUnusable}, nil
	case databaseUnusable != nil || err != nil:
		return findings{awaitedDatabase: databaseUnusable}, err
	}
	next, err := s.nextJob(db)
	if err != nil {
		return found, err
	}
	found.starting = true
	found.waitingFor, err = r.jobs.Start(ctx, next)
	return found, err
}

// missing names an object that the next Job needs and that may yet arrive.
func (r *reconciler) missing(ctx context.Context, s reconcileState) (*v1alpha1.Problem, error) {
	if s.sourceMissing != nil {
		return s.sourceMissing, nil
	}
	if s.isBootstrap() {
		p := controller.WaitsForAppSecret(s.source.ClusterRef, s.source.Pod, "bootstrap.pod, or in the pod of the DatabaseBackup,")
		if p != nil {
			return p, nil
		}
	}
	return r.sources.MissingClaim(ctx, s.Namespace, s.source)
}

// unfinished maps a resource to the unfinished restores that may refer to it.
func (r *reconciler) unfinished(refers func(*v1alpha1.DatabaseRestore, string) bool) handler.MapFunc {
	return controller.Referring(r.cache, &v1alpha1.DatabaseRestoreList{}, func(restore *v1alpha1.DatabaseRestore, name string) bool {
		return restore.Status.CompletionTime == nil && refers(restore, name)
	})
}
