package appinstance

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// Reasons of conditions, besides those that pods and Databases give.
const (
	reasonAvailable       = "Available"
	reasonIdle            = "Idle"
	reasonBackingUp       = "BackingUp"
	reasonBackupFailed    = "BackupFailed"
	reasonMigrating       = "Migrating"
	reasonMigrated        = "Migrated"
	reasonMigrationFailed = "MigrationFailed"
	reasonRollingOut      = "RollingOut"
	reasonRolloutFailed   = "RolloutFailed"
	reasonPodsNotReady    = "PodsNotReady"
)

// findings are what a reconcile learned that the status does not hold.
type findings struct {
	// deployment is nil while there is to be none.
	deployment *appsv1.Deployment
	pods       []corev1.Pod
	// waiting says why a migration has no backup yet.
	waiting string
	// obstacle keeps its Job from starting.
	obstacle *v1alpha1.Problem
}

func (s reconcileState) computeConditions(f findings) []metav1.Condition {
	stall, work := cmp.Or(s.migrationFailure(), s.rolloutFailure(f)), s.pendingWork(f)
	trouble := cmp.Or(stall, f.obstacle, podProblem(f), s.databaseProblem())
	degraded := controller.Degraded(trouble)
	progressing := controller.False(v1alpha1.ProgressingCondition, reasonIdle, "no rollout is under way")
	if stall != nil {
		return []metav1.Condition{
			controller.False(v1alpha1.ReadyCondition, stall.Reason, stall.Message), degraded, progressing,
			controller.True(v1alpha1.StalledCondition, stall.Reason, stall.Message),
		}
	}
	if work == nil {
		return []metav1.Condition{controller.True(v1alpha1.ReadyCondition, reasonAvailable, s.readySummary()), degraded, progressing}
	}
	ready := controller.Unknown(v1alpha1.ReadyCondition, work.Reason, work.Message)
	if work.Reason == jobs.DatabaseKindOff || work.Reason == reasonPodsNotReady && trouble != nil && s.Status.ReadyReplicas == 0 {
		ready = controller.False(v1alpha1.ReadyCondition, trouble.Reason, trouble.Message)
	}
	return append(controller.InProgress(work.Reason, work.Message), ready, degraded)
}

// pendingWork says what is still to happen before the spec holds.
func (s reconcileState) pendingWork(f findings) *v1alpha1.Problem {
	m := s.Status.Migration
	switch {
	case inPhase(m, v1alpha1.MigrationRunning):
		return controller.Problemf(reasonMigrating, "Job %s is migrating to %s, after backup %s", m.Job, m.Image, m.BackupID)
	case s.databaseUnusable != nil && (!s.bound() || inPhase(m, v1alpha1.MigrationBackingUp)):
		return s.databaseUnusable
	case inPhase(m, v1alpha1.MigrationBackingUp):
		return controller.Problemf(reasonBackingUp, "before migrating to %s: %s", m.Image, cmp.Or(f.waiting, "making the Job"))
	case s.Status.Image != s.Spec.Image || !s.rolledOut(f.deployment):
		return controller.Problemf(reasonRollingOut, "rolling out %s", s.Spec.Image)
	case f.deployment.Status.AvailableReplicas < s.replicas():
		return controller.Problemf(reasonPodsNotReady, "%s", s.readySummary())
	}
	return nil
}

// rolledOut reports whether all pods are of the current template, and have been available.
func (s reconcileState) rolledOut(d *appsv1.Deployment) bool {
	if d == nil || d.UID == "" || d.Status.ObservedGeneration < d.Generation || d.Status.UpdatedReplicas != s.replicas() ||
		d.Status.Replicas != s.replicas() {
		return false
	}
	return d.Status.AvailableReplicas >= s.replicas() ||
		conditionOf(d, appsv1.DeploymentProgressing).Reason == "NewReplicaSetAvailable"
}

func (s reconcileState) replicas() int32 { return ptr.Deref(s.Spec.Replicas, 1) }

func (s reconcileState) readySummary() string {
	return fmt.Sprintf("%d of %d pods are ready", s.Status.ReadyReplicas, s.replicas())
}

func (s reconcileState) migrationFailure() *v1alpha1.Problem {
	m := s.Status.Migration
	if !inPhase(m, v1alpha1.MigrationFailed) {
		return nil
	}
	running := "nothing is rolled out"
	if s.Status.Image != "" {
		running = s.Status.Image + " keeps running"
	}
	return controller.Problemf(m.Failure.Reason, "%s; %s; set another image, or the annotation %s to try again",
		describeFailure(m), running, v1alpha1.RetryAnnotation)
}

func describeFailure(m *v1alpha1.Migration) string {
	if m.Job == "" {
		return fmt.Sprintf("the migration to %s was not begun: %s", m.Image, m.Failure.Message)
	}
	return fmt.Sprintf("Job %s failed to migrate to %s: %s; to undo what it did, restore backup %s of DatabaseBackup %s",
		m.Job, m.Image, m.Failure.Message, m.BackupID, m.BackupRef)
}

// rolloutFailure is nil while a migration is pending, as its image may fix the rollout.
func (s reconcileState) rolloutFailure(f findings) *v1alpha1.Problem {
	d := f.deployment
	if d == nil || s.Status.Image != s.Spec.Image || d.Status.ObservedGeneration < d.Generation ||
		conditionOf(d, appsv1.DeploymentProgressing).Reason != "ProgressDeadlineExceeded" {
		return nil
	}
	cause := cmp.Or(podProblem(f), controller.Problemf("", "its pods do not become ready; see their logs, and spec.port"))
	return controller.Problemf(reasonRolloutFailed, "the rollout of %s has stopped: %s", s.Status.Image, cause.Message)
}

// databaseProblem leaves out a failover, which the Database reports itself, and a Database that may yet arrive.
func (s reconcileState) databaseProblem() *v1alpha1.Problem {
	if jobs.FailedFor(s.databaseUnusable, jobs.DatabaseKindOff) {
		return controller.Problemf(jobs.DatabaseKindOff,
			"this operator has Database switched off; set the chart's kinds.database, or use pod.env instead of clusterRef")
	}
	if jobs.FailedFor(s.databaseUnusable, reasonNoSuchUser) || jobs.FailedFor(s.databaseUnusable, reasonNoPooler) ||
		jobs.FailedFor(s.databaseUnusable, jobs.DatabaseNotFound) && s.bound() {
		return s.databaseUnusable
	}
	return nil
}

func podProblem(f findings) *v1alpha1.Problem {
	if f.deployment == nil {
		return nil
	}
	if c := conditionOf(f.deployment, appsv1.DeploymentReplicaFailure); c.Status == corev1.ConditionTrue {
		return controller.Problemf(controller.PodNotCreated, "a pod cannot be made: %s", c.Message)
	}
	// The cache has no order, and a message that changed would be written again.
	for _, pod := range slices.SortedFunc(slices.Values(f.pods), func(a, b corev1.Pod) int { return cmp.Compare(a.Name, b.Name) }) {
		// No Age is given, as the Deployment's progress deadline covers a slow start.
		p := controller.DiagnosePod(&pod, controller.PodCheck{ImageFields: "spec.image"})
		if p != nil && pod.DeletionTimestamp == nil {
			return p
		}
	}
	return nil
}

func conditionOf(d *appsv1.Deployment, conditionType appsv1.DeploymentConditionType) appsv1.DeploymentCondition {
	return seq.Find(d.Status.Conditions, func(c appsv1.DeploymentCondition) bool { return c.Type == conditionType })
}

// migrationEvents tells of a success. Every other step changes Ready, which is announced anyway.
func migrationEvents(before, after *v1alpha1.Migration) []controller.Event {
	if !inPhase(before, v1alpha1.MigrationRunning) || !inPhase(after, v1alpha1.MigrationSucceeded) {
		return nil
	}
	return []controller.Event{{Reason: reasonMigrated,
		Message: fmt.Sprintf("Job %s migrated to %s, after backup %s", after.Job, after.Image, after.BackupID)}}
}
