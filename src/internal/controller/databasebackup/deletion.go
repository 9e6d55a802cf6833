package databasebackup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/job"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// +kubebuilder:rbac:groups=holdfast.dev,resources=databasebackups,verbs=patch
// +kubebuilder:rbac:groups=batch,resources=cronjobs,verbs=delete
// +kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=delete

func (r *reconciler) finalizer() *controller.Finalizer[*v1alpha1.DatabaseBackup] {
	return &controller.Finalizer[*v1alpha1.DatabaseBackup]{
		Clock: r.clock,
		Wanted: func(b *v1alpha1.DatabaseBackup) bool {
			return b.Spec.DeletionPolicy == v1alpha1.DeletionDelete || b.Spec.PointInTime != nil || b.Status.Streamer != nil
		},
		Data: func(b *v1alpha1.DatabaseBackup) string { return reconcileState{DatabaseBackup: b}.describeRemoval() },
		Remove: func(ctx context.Context, b *v1alpha1.DatabaseBackup) (result controller.Result, done bool, err error) {
			err = r.withClass(ctx, b, func(s reconcileState) (err error) {
				result, done, err = r.remove(ctx, s)
				return err
			})
			return result, done, err
		},
	}
}

// remove stops all that writes backups and releases the slot. Under deletionPolicy Delete, it then deletes the operator's
// own claim or runs a purge.
func (r *reconciler) remove(ctx context.Context, s reconcileState) (result controller.Result, done bool, err error) {
	b := s.DatabaseBackup
	b.Status.NextBackupTime = nil
	ownJobs, writing, err := r.stopWriters(ctx, s)
	if writing || err != nil {
		return s.deleting("a run to stop"), false, err
	}
	var events []controller.Event
	if b.Status.Streamer != nil {
		events, err = r.releaseBeforeDeletion(ctx, s, ownJobs)
	}
	switch {
	case b.Status.Streamer != nil || err != nil:
		result = s.deleting("the streamer to stop and release the server's log")
	case b.Spec.DeletionPolicy == v1alpha1.DeletionDelete && s.classMissing != nil:
		result = s.deleting("BackupClass " + string(b.Spec.ClassName))
	case b.Spec.DeletionPolicy == v1alpha1.DeletionDelete:
		purges := seq.Filter(ownJobs, func(o jobs.Observation) bool { return jobs.StatusOf(o.Job).Role == jobs.RolePurge })
		result, done, err = r.removeBackups(ctx, s, purges)
	default:
		done = true
	}
	result.Events = append(events, result.Events...)
	return result, done, err
}

func (r *reconciler) removeBackups(
	ctx context.Context, s reconcileState, purges []jobs.Observation,
) (result controller.Result, done bool, err error) {
	if s.claim() != nil {
		shared, err := r.claimIsShared(ctx, s)
		if err != nil {
			return controller.Result{}, false, err
		}
		if !shared {
			return r.deleteClaim(ctx, s)
		}
	}
	return r.purge(ctx, s, purges)
}

// stopWriters deletes the CronJob, and every Job but the releases and purges that have today's settings, which it returns.
func (r *reconciler) stopWriters(ctx context.Context, s reconcileState) (kept []jobs.Observation, writing bool, err error) {
	cronJob := &batchv1.CronJob{}
	exists, err := controller.Get(ctx, r.live, client.ObjectKey{Namespace: s.Namespace, Name: s.cronJobName()}, cronJob)
	if exists && jobs.BelongsTo(&cronJob.Spec.JobTemplate, s.owner()) {
		err = controller.Delete(ctx, r.client, cronJob)
	}
	if err != nil {
		return nil, false, err
	}
	seen, err := r.jobs.ObserveOwned(ctx, s.owner(), func(j *batchv1.Job) bool {
		return j.Labels[jobs.RoleLabel] != jobs.RolePurge && jobs.StoredJobs(s.Status.Jobs).Counted(j)
	})
	if err != nil {
		return nil, false, err
	}
	var others []*batchv1.Job
	for _, o := range seen {
		status := jobs.StatusOf(o.Job)
		if (status.Role == jobs.RolePurge || status.Role == jobs.RoleRelease) && status.Inputs == s.inputsDigest() {
			kept = append(kept, o)
		} else {
			others = append(others, o.Job)
		}
	}
	if err := r.jobs.Delete(ctx, others...); err != nil {
		return nil, false, err
	}
	writing, err = r.jobs.HasActiveRun(ctx, s.owner())
	return kept, writing, err
}

// claimIsShared reports whether another DatabaseBackup keeps its backups on this one's default claim.
func (r *reconciler) claimIsShared(ctx context.Context, s reconcileState) (bool, error) {
	var list v1alpha1.DatabaseBackupList
	if err := r.client.List(ctx, &list, client.InNamespace(s.Namespace)); err != nil {
		return false, fmt.Errorf("list DatabaseBackups: %w", err)
	}
	return slices.ContainsFunc(list.Items, func(other v1alpha1.DatabaseBackup) bool {
		return other.UID != s.UID && jobs.ClaimName(other.Settings().Destination, other.Name) == s.claimName()
	}), nil
}

func (r *reconciler) deleteClaim(ctx context.Context, s reconcileState) (result controller.Result, done bool, err error) {
	claim, key := &corev1.PersistentVolumeClaim{}, client.ObjectKeyFromObject(s.claim())
	if exists, err := controller.Get(ctx, r.live, key, claim); !exists {
		return controller.Result{}, err == nil, err
	}
	if !s.owner().Made(claim) {
		return leftBehind("claim %s is left, as it was not made for this DatabaseBackup", key.Name), true, nil
	}
	if waitingFor, err := r.jobs.ReleaseClaim(ctx, key); waitingFor != "" || err != nil {
		return s.deleting(waitingFor), false, err
	}
	if err := controller.Delete(ctx, r.client, claim); err != nil {
		return controller.Result{}, false, err
	}
	return deleted("claim " + key.Name + " and its backups"), true, nil
}

func (r *reconciler) purge(
	ctx context.Context, s reconcileState, seen []jobs.Observation,
) (result controller.Result, done bool, err error) {
	if s.Status.Server == nil || s.Status.Server.Identity == "" {
		return leftBehind("%s are left, if there are any: no Job has reached the server, so they may be another's",
			s.describeBackups()), true, nil
	}
	if success := s.recordPurges(seen); success != nil {
		if warnings := success.Report.Warnings; len(warnings) > 0 {
			return leftBehind("%s", warnings[0].Message), true, nil
		}
		return deleted(s.describeBackups()), true, nil
	}
	next, err := s.nextPurge()
	if next == nil || err != nil {
		return s.deleting(""), false, err
	}
	waitingFor, err := r.jobs.Start(ctx, next)
	return s.deleting(waitingFor), false, err
}

// recordPurges returns the outcome of a purge that did its work, however long ago.
func (s reconcileState) recordPurges(seen []jobs.Observation) *jobs.Outcome {
	var ended []jobs.EndedJob
	s.Status.Jobs, ended = jobs.Track(s.Status.Jobs, seen, s.now)
	for _, e := range ended {
		if e.Role == jobs.RolePurge {
			s.Status.LastPurge = e.ToOutcome(s.Status.LastPurge)
		}
	}
	return seq.Find(seen, func(o jobs.Observation) bool { return o.Outcome != nil && o.Outcome.Failure == nil }).Outcome
}

// nextPurge returns the Job to start now, if any.
func (s reconcileState) nextPurge() (*batchv1.Job, error) {
	last := s.Status.LastPurge
	if s.activeJob(jobs.RolePurge) != nil ||
		last != nil && last.Inputs == s.inputsDigest() && !s.isDue(last.Time.Add(jobs.Backoff(last.Failures))) {
		return nil, nil
	}
	return jobs.Task{
		Owner:   s.owner(),
		Role:    jobs.RolePurge,
		Command: job.CommandPurge,
		Inputs:  s.inputsDigest(),
		Claim:   s.claimName(),
		Pod:     &s.Spec.Pod,
		Spec: job.Spec{
			Repository: jobs.Repository(s.Spec.Destination, s.Namespace, s.Name),
			Server:     s.Status.Server.Identity,
			Timeout:    controller.DeletionLimit,
		},
	}.Job(jobs.Name(s.owner(), jobs.RolePurge, jobs.NameOf(last), s.inputsDigest()), s.config.Pods)
}

func (s reconcileState) deleting(waitingFor string) controller.Result {
	message := jobs.WithWait("removing "+s.describeRemoval(), waitingFor)
	ready := controller.Unknown(v1alpha1.ReadyCondition, controller.DeletingReason, message)
	degraded := controller.Healthy()
	if p := s.purgeProblem(); p != nil {
		message = fmt.Sprintf("%s: %s; to leave them, set the annotation %s", message, p.Message, v1alpha1.ForceDeleteAnnotation)
		ready = controller.False(v1alpha1.ReadyCondition, p.Reason, message)
		degraded = controller.True(v1alpha1.DegradedCondition, p.Reason, message)
	}
	return controller.Result{Conditions: append(controller.InProgress(controller.DeletingReason, message), ready, degraded)}
}

func (s reconcileState) purgeProblem() *v1alpha1.Problem {
	if purge := s.activeJob(jobs.RolePurge); purge != nil && purge.Obstacle != nil {
		return purge.Obstacle
	}
	if last := s.Status.LastPurge; last != nil && last.Inputs == s.inputsDigest() {
		return last.Failure
	}
	return nil
}

func (s reconcileState) describeBackups() string {
	if s.Spec.ClassName != "" {
		return "the backups in " + cmp.Or(s.Status.Repository, "the destination of BackupClass "+string(s.Spec.ClassName))
	}
	return "the backups in " + s.repository()
}

// describeRemoval names what the finalizer has yet to remove.
func (s reconcileState) describeRemoval() string {
	var parts []string
	if s.Spec.DeletionPolicy == v1alpha1.DeletionDelete {
		parts = append(parts, s.describeBackups())
	}
	if s.Status.Streamer != nil && s.mayHaveSlot() {
		parts = append(parts, s.describeSlot())
	} else if len(parts) == 0 {
		return "the streamer"
	}
	return strings.Join(parts, " and ")
}

func deleted(what string) controller.Result {
	return controller.Result{Events: []controller.Event{{Reason: controller.DeletedReason, Message: "removed " + what}}}
}

func leftBehind(format string, args ...any) controller.Result {
	return controller.Result{Events: []controller.Event{{Warning: true, Reason: controller.LeftBehindReason,
		Message: fmt.Sprintf(format, args...)}}}
}
