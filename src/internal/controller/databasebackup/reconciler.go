// Package databasebackup is the controller of DatabaseBackup. A reconcile records what its Jobs have
// reported, brings its children in line, and computes the conditions.
package databasebackup

import (
	"cmp"
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/controller/schedule"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// +kubebuilder:rbac:groups=holdfast.dev,resources=databasebackups,verbs=get;list;watch
// +kubebuilder:rbac:groups=holdfast.dev,resources=databasebackups/status,verbs=patch
// +kubebuilder:rbac:groups=holdfast.dev,resources=databasebackups/finalizers,verbs=update
// +kubebuilder:rbac:groups=batch,resources=cronjobs,verbs=get;list;watch;create;update
// +kubebuilder:rbac:groups=apps,resources=deployments,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups="",resources=pods/log,verbs=get

// Config is what the operator's flags say about DatabaseBackups.
type Config struct {
	Pods controller.PodDefaults
	// ScratchLimit is the largest scratch volume, in bytes, that verify.mode Auto picks.
	ScratchLimit int64
}

type reconciler struct {
	client    client.Client
	cache     client.Reader
	live      client.Reader
	databases jobs.Databases
	classes   controller.Classes
	children  *controller.Children
	jobs      *jobs.Runner
	clock     clock.PassiveClock
	config    Config
}

// Setup adds the controller to a manager that has controller.ManagerOptions.
func Setup(mgr manager.Manager, runner *jobs.Runner, clock clock.PassiveClock, config Config, scope controller.Scope) error {
	r := &reconciler{
		client: mgr.GetClient(), cache: mgr.GetCache(), live: mgr.GetAPIReader(), children: controller.NewChildren(mgr),
		databases: jobs.Databases{Reader: mgr.GetClient(), Scope: scope}, jobs: runner, clock: clock, config: config,
		classes: controller.Classes{Cache: mgr.GetCache(), Scope: scope},
	}
	owner := controller.EnqueueOwner(v1alpha1.DatabaseBackupKind)
	b := controller.For(mgr, &v1alpha1.DatabaseBackup{})
	ofDatabase := controller.Referring(r.cache, &v1alpha1.DatabaseBackupList{},
		func(b *v1alpha1.DatabaseBackup, name string) bool { return string(b.Spec.ClusterRef) == name })
	r.databases.WatchReferenced(b, ofDatabase)
	r.classes.Watch(b, controller.Referring(r.cache, &v1alpha1.DatabaseBackupList{},
		func(b *v1alpha1.DatabaseBackup, name string) bool { return string(b.Spec.ClassName) == name }))
	controller.WatchReferenced(b, scope, &v1alpha1.Database{},
		func(db *v1alpha1.Database) string {
			return fmt.Sprint(db.Status.BackupRequest, db.Status.Phase == v1alpha1.DatabaseResuming)
		}, ofDatabase)
	controller.WatchReferenced(b, scope, &v1alpha1.AppInstance{},
		func(app *v1alpha1.AppInstance) string { return app.Status.BackupRequest }, backupOfApp)
	return b.Owns(&batchv1.CronJob{}, controller.IgnoreCreate()).
		Owns(&appsv1.Deployment{}, controller.IgnoreCreate()).
		Watches(&batchv1.Job{}, owner).
		Watches(&corev1.Pod{}, owner).
		Watches(&corev1.PersistentVolumeClaim{}, owner, controller.IgnoreCreate()).
		WatchesRawSource(runner.CheckQueueSource()).
		Complete(runner.WithCheckQueue(controller.NewReconciler(mgr, scope, r.converge, r.finalizer())))
}

func (r *reconciler) converge(ctx context.Context, b *v1alpha1.DatabaseBackup) (result controller.Result, err error) {
	err = r.withClass(ctx, b, func(s reconcileState) (err error) {
		if s.hasSettings() {
			result, err = r.convergeSettings(ctx, s)
		} else {
			result = controller.Result{Conditions: s.computeConditions(findings{})}
		}
		return err
	})
	return result, err
}

func (r *reconciler) convergeSettings(ctx context.Context, s reconcileState) (controller.Result, error) {
	b := s.DatabaseBackup
	var invalid error
	s.schedule, invalid = schedule.Parse(b.Spec.Schedule, b.Spec.TimeZone)

	stored := jobs.StoredJobs(b.Status.Jobs)
	seen, err := r.jobs.ObserveOwned(ctx, s.owner(), stored.Counted)
	if err == nil {
		s.database, s.databaseUnusable, err = r.databases.Find(ctx, b.Namespace, b.Spec.ClusterRef)
	}
	if err == nil {
		s.externalRequests, err = r.externalRequestsOf(ctx, s)
	}
	if err != nil {
		return controller.Result{}, err
	}
	events := s.updateStatus(seen)

	// With an invalid schedule the CronJob stays as it was, so its runs are still recorded and swept.
	var found findings
	if err = r.jobs.Delete(ctx, stored.Deletable(s.owner(), seen, s.now, b.Status.LastCheck, b.Status.LastRun, s.lastRelease())...); err == nil {
		err = controller.Stall(cmp.Or(invalid, s.checkSettings()))
	}
	if err == nil && s.classMissing == nil {
		found, err = r.ensureChildren(ctx, s)
	}
	s.refuseRequests(err)
	wake := s.wakeTimes()
	if run := s.activeJob(jobs.RoleRun); run != nil {
		if o := seq.Find(seen, func(o jobs.Observation) bool { return o.Job.UID == run.UID }); o.Started {
			found.lockWait, wake = r.jobs.LockWait(ctx, o), append(wake, s.now.Add(jobs.LogPoll))
		}
	}
	if pending := b.Status.PendingRun; pending != nil {
		pending.HeldUp = s.heldUp(found)
	}
	return controller.Result{
		Conditions:   s.computeConditions(found),
		Problems:     s.problems(found),
		Events:       events,
		RequeueAfter: stored.WakeAfter(b.Status.Jobs, seen, found.starting, s.now, wake...),
	}, err
}

// ensureChildren makes the claim, the CronJob, the streamer and the next Job, in that order: nothing may mount a claim
// that turns out to be foreign.
func (r *reconciler) ensureChildren(ctx context.Context, s reconcileState) (found findings, err error) {
	if found.claim, err = r.ensureClaim(ctx, s); err != nil {
		return found, err
	}
	cronJob, err := s.cronJob()
	if err == nil {
		err = r.jobs.FollowClaim(ctx, s.Namespace, &cronJob.Spec.JobTemplate.Spec.Template)
	}
	if err == nil {
		err = controller.Apply(ctx, r.children, s.owner(), cronJob, func(c *batchv1.CronJob) *batchv1.CronJobSpec { return &c.Spec })
	}
	if err == nil {
		err = r.reconcileStreamer(ctx, s)
	}
	if err != nil {
		return found, err
	}
	next, err := s.nextJob()
	if next == nil || err != nil {
		return found, err
	}
	found.waitingFor, err = r.jobs.Start(ctx, next)
	found.starting = found.waitingFor != jobs.OtherChecks
	return found, err
}
