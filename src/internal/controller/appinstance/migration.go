package appinstance

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/contract"
	"github.com/holdfast-db/holdfast/src/internal/controller/freshbackup"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// +kubebuilder:rbac:groups=batch,resources=jobs,verbs=get;patch

// migrate takes the record one step on. A command runs at most once: its Job is made suspended, is resumed
// only after the record names it, and is never made again once the record does.
func (r *reconciler) migrate(ctx context.Context, s reconcileState, found *findings) error {
	rec, stored, err := r.loadRecord(ctx, s)
	if err != nil {
		return err
	}
	s.copyToStatus(rec)
	data, err := r.databaseDataUID(ctx, s)
	if err != nil {
		return err
	}
	// A request to retry that comes before a failure is seen is not about that failure.
	retry := s.takeRetry(&rec) && inPhase(rec.Migration, v1alpha1.MigrationFailed)
	if inPhase(rec.Migration, v1alpha1.MigrationRunning) {
		if err := r.followJob(ctx, s, &rec, found); err != nil {
			return err
		}
	}
	s.planMigration(&rec, data, retry)
	var startErr error
	if inPhase(rec.Migration, v1alpha1.MigrationBackingUp) && s.databaseUnusable == nil {
		startErr = r.start(ctx, s, rec.Migration, found)
	}
	if err := r.saveRecord(ctx, s, rec, stored); err != nil {
		return err
	}
	s.copyToStatus(rec)
	return cmp.Or(startErr, r.deleteOldJobs(ctx, s))
}

// start makes the Job once the backup has been taken.
func (r *reconciler) start(ctx context.Context, s reconcileState, m *v1alpha1.Migration, found *findings) error {
	if !r.databases.Scope.Has(v1alpha1.DatabaseBackupKind) {
		fail(m, reasonBackupFailed, "this operator has DatabaseBackup switched off; set the chart's kinds.databaseBackup")
		return nil
	}
	b := &v1alpha1.DatabaseBackup{}
	switch err := r.client.Get(ctx, s.key(string(m.BackupRef)), b); {
	case apierrors.IsNotFound(err):
		found.waiting = fmt.Sprintf("waiting for DatabaseBackup %s, which is not in this namespace", m.BackupRef)
		return nil
	case err != nil:
		return fmt.Errorf("read DatabaseBackup %s: %w", m.BackupRef, err)
	case s.Spec.ClusterRef != "" && b.Spec.ClusterRef != "" && b.Spec.ClusterRef != s.Spec.ClusterRef:
		fail(m, reasonBackupFailed, fmt.Sprintf("DatabaseBackup %s backs up Database %s, not %s; correct spec.migrate.backupRef",
			b.Name, b.Spec.ClusterRef, s.Spec.ClusterRef))
		return nil
	}
	switch outcome := freshbackup.Of(m.ID, *b); {
	case outcome.Failure != "":
		fail(m, reasonBackupFailed, outcome.Failure)
	case outcome.Waiting != "":
		found.waiting = fmt.Sprintf("%s (%s)", outcome.Waiting, cmp.Or(b.Status.Summary, "not seen by the operator yet"))
	default:
		j := s.migrationJob(m)
		if err := r.client.Create(ctx, j); client.IgnoreAlreadyExists(err) != nil {
			return fmt.Errorf("create Job %s: %w", j.Name, err)
		}
		answer := seq.Find(b.Status.Requests, func(r v1alpha1.RequestStatus) bool { return r.ID == m.ID })
		m.Phase, m.Job, m.BackupID = v1alpha1.MigrationRunning, j.Name, answer.BackupID
	}
	return nil
}

// followJob resumes the Job that the stored record names, and notes how it ends. It reads past the cache, as a
// Job that seems to be missing has failed.
func (r *reconciler) followJob(ctx context.Context, s reconcileState, rec *migrationRecord, found *findings) error {
	m, j := rec.Migration, &batchv1.Job{}
	switch err := r.live.Get(ctx, s.key(m.Job), j); {
	case apierrors.IsNotFound(err):
		fail(m, reasonMigrationFailed, "it was deleted before its outcome was seen")
		return nil
	case err != nil:
		return fmt.Errorf("read Job %s: %w", m.Job, err)
	case ptr.Deref(j.Spec.Suspend, false) && j.Generation == 1 && !jobs.Finished(j):
		// One that a person has suspended since would run a second time.
		patch := client.MergeFromWithOptions(j.DeepCopy(), client.MergeFromWithOptimisticLock{})
		j.Spec.Suspend = new(false)
		if err := r.client.Patch(ctx, j, patch); err != nil {
			return fmt.Errorf("resume Job %s: %w", j.Name, err)
		}
	}
	pods, err := r.jobs.PodsOf(ctx, j)
	if err == nil {
		found.obstacle = s.recordJobOutcome(rec, j, pods)
	}
	return err
}

// recordJobOutcome notes the outcome of a migration's Job, or returns what keeps it from starting.
func (s reconcileState) recordJobOutcome(rec *migrationRecord, j *batchv1.Job, pods []corev1.Pod) *v1alpha1.Problem {
	m, o, end := rec.Migration, jobs.Observe(j, pods, s.now), exitOf(pods)
	complete := slices.ContainsFunc(j.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Type == batchv1.JobComplete && c.Status == corev1.ConditionTrue
	})
	switch {
	case complete || o.Outcome != nil && end != nil && end.ExitCode == 0 && !interrupted(o, pods):
		m.Phase = v1alpha1.MigrationSucceeded
		rec.noteMigrated(m.Image)
	case o.Outcome != nil:
		fail(m, reasonMigrationFailed, causeOf(o.Outcome.Failure, end))
	case o.Obstacle != nil && j.Annotations[inputsAnnotation] != s.jobInputs():
		// It has changed nothing, and the new spec may be what fixes it.
		rec.Migration = nil
	case o.Obstacle != nil:
		return controller.Problemf(o.Obstacle.Reason, "Job %s cannot start: %s",
			j.Name, strings.Replace(o.Obstacle.Message, "spec.pod.image ", "spec.image ", 1))
	}
	return nil
}

// interrupted reports whether the command was told to stop, on which some exit with 0 and half their work undone.
func interrupted(o jobs.Observation, pods []corev1.Pod) bool {
	return jobs.FailedFor(o.Outcome.Failure, jobs.Evicted) || jobs.FailedFor(o.Outcome.Failure, fault.TimedOut) ||
		slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
}

// exitOf goes by the command alone, as a foreign sidecar may keep its pod alive.
func exitOf(pods []corev1.Pod) *corev1.ContainerStateTerminated {
	return cmp.Or(seq.Map(pods, func(pod corev1.Pod) *corev1.ContainerStateTerminated { return contract.MainState(&pod).Terminated })...)
}

// causeOf quotes nothing that the command wrote, as that may hold credentials.
func causeOf(failure *v1alpha1.Problem, end *corev1.ContainerStateTerminated) string {
	switch {
	case jobs.FailedFor(failure, controller.OOMKilled), jobs.FailedFor(failure, jobs.Evicted),
		jobs.FailedFor(failure, controller.NodeLost):
		return failure.Message
	case jobs.FailedFor(failure, fault.TimedOut):
		return "it took longer than spec.migrate.timeout"
	case end == nil || end.ExitCode == 0:
		return "its pod was stopped before the command's outcome was seen"
	case end.Reason == "StartError":
		return "the command could not be started; check spec.migrate.command"
	}
	return fmt.Sprintf("the command exited with code %d; see its log", end.ExitCode)
}

// deleteOldJobs deletes Jobs that were given up before they started. One that has run stays, for its log, until
// there is another.
func (r *reconciler) deleteOldJobs(ctx context.Context, s reconcileState) error {
	var list batchv1.JobList
	if err := r.client.List(ctx, &list, client.InNamespace(s.Namespace), client.MatchingLabels(s.labels(roleMigrate))); err != nil {
		return fmt.Errorf("list Jobs: %w", err)
	}
	current := cmp.Or(s.Status.Migration, &v1alpha1.Migration{}).Job
	old := seq.Filter(seq.Map(list.Items, ptr.To), func(j *batchv1.Job) bool {
		return j.Name != current && s.owner().Made(j) && (current != "" || !jobs.Finished(j))
	})
	return r.jobs.Delete(ctx, old...)
}
