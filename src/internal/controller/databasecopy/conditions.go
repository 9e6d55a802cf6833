package databasecopy

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/controller/restoring"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// Reasons of conditions, besides those that Jobs give.
const (
	reasonScheduled = "Scheduled"
	reasonOnDemand  = "OnDemand"
	reasonSuspended = "Suspended"
	reasonPlanning  = "Planning"
	reasonCopying   = "Copying"
	reasonIdle      = "Idle"
)

// computeConditions leaves Ready True while a copy runs, so that a GitOps tool does not wait for one.
func (s reconcileState) computeConditions() []metav1.Condition {
	const ready = v1alpha1.ReadyCondition
	progressing := s.progressing()
	if p, stalled := s.problem(); p != nil {
		return restoring.FailedConditions(p.Reason, p.Message+s.remedy(p, stalled), stalled, progressing)
	}
	if p := s.awaited; p != nil && (!s.Spec.Suspend || s.Status.Pending != nil) {
		waiting := controller.True(v1alpha1.ReconcilingCondition, p.Reason, p.Message)
		return []metav1.Condition{controller.Unknown(ready, p.Reason, p.Message), controller.Healthy(), progressing, waiting}
	}
	reason, message := reasonScheduled, "there is no copy yet; the annotation "+v1alpha1.CopyNowAnnotation+" asks for one"
	if s.Spec.Suspend {
		reason = reasonSuspended
	} else if s.schedule == nil {
		reason = reasonOnDemand
	}
	if last := s.Status.LastCopyTime; last != nil {
		message = fmt.Sprintf("backup %s was copied at %s, with %d rows", s.Status.BackupID, last.UTC().Format(time.RFC3339), s.Status.Rows)
	} else if s.Status.Pending != nil {
		message = "the first copy is under way"
	}
	return []metav1.Condition{controller.True(ready, reason, message), controller.Healthy(), progressing}
}

func (s reconcileState) progressing() metav1.Condition {
	const progressing = v1alpha1.ProgressingCondition
	switch pending := s.Status.Pending; {
	case pending == nil || s.activeJob() == nil && !s.starting:
		return controller.False(progressing, reasonIdle, "no copy is under way")
	case pending.Plan == nil:
		return controller.True(progressing, reasonPlanning, jobs.WithWait("checking the repository and the target", s.waitingFor))
	default:
		return controller.True(progressing, reasonCopying, jobs.WithWait("copying backup "+pending.BackupID, s.waitingFor))
	}
}

// problem goes on holding while a plan is repeated, so that Ready does not flap.
func (s reconcileState) problem() (p *v1alpha1.Problem, stalled bool) {
	active, failure := s.activeJob(), s.failure()
	switch {
	case jobs.FailedFor(s.awaited, jobs.DatabaseKindOff) || jobs.FailedFor(s.awaited, controller.BackupClassKindOff):
		return s.awaited, false
	case active != nil && active.Obstacle != nil:
		return active.Obstacle, false
	}
	return failure, failure != nil && active == nil && s.startTime().IsZero()
}

// remedy names the fields that a Job, whose words also serve the CLI, does not know of.
func (s reconcileState) remedy(p *v1alpha1.Problem, stalled bool) string {
	switch fault.Reason(p.Reason) {
	case fault.TargetInUse:
		return "; the copy waits for those sessions to end, or for spec.disconnect"
	case fault.NotMasked:
		return "; the target is as it was, and a change of spec.mask starts the copy again"
	case fault.KeyMissing:
		return "; from.identitySecretName must name a Secret with that key"
	case fault.Ambiguous:
		return "; the DatabaseBackup's status says how to settle that, or set from.backupID"
	}
	if stalled {
		return "; it is tried again at its next time, when the spec changes, or by the annotation " + v1alpha1.CopyNowAnnotation
	}
	return ""
}
