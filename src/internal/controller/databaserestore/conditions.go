package databaserestore

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/controller/restoring"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// Reasons of conditions, besides those that Jobs give.
const (
	reasonPlanning        = "Planning"
	reasonRestoring       = "Restoring"
	reasonRestored        = "Restored"
	reasonAlreadyRestored = "AlreadyRestored"
	reasonIdle            = "Idle"
	reasonMayHaveRun      = "MayHaveRun"
)

// findings are what a reconcile learned that the status does not hold.
type findings struct {
	// missing names an object without which the Job that is due cannot be made.
	missing *v1alpha1.Problem
	// awaitedDatabase says that the target is a Database which is not there or not Ready. That is no failure.
	awaitedDatabase *v1alpha1.Problem
	// starting is set if a Job is due and has not been seen yet.
	starting bool
	// waitingFor is what holds that Job back.
	waitingFor string
	// progress is what a replay under way is doing.
	progress string
}

// computeConditions returns the conditions that follow from the status.
func (s reconcileState) computeConditions(f findings) []metav1.Condition {
	progressing := controller.False(v1alpha1.ProgressingCondition, reasonIdle, "no restore is under way")
	if s.done() {
		return []metav1.Condition{s.restored(), controller.Degraded(s.incomplete()), progressing}
	}
	reason, message := s.currentStep(f)
	if s.activeJob() != nil || f.starting {
		progressing = controller.True(v1alpha1.ProgressingCondition, reason, message)
	}
	p, stalled := s.problem(f)
	if p == nil {
		return []metav1.Condition{
			controller.Unknown(v1alpha1.ReadyCondition, reason, message), controller.Healthy(), progressing,
			controller.True(v1alpha1.ReconcilingCondition, reason, message),
		}
	}
	if message = p.Message + s.remedy(p, stalled); s.isBootstrap() {
		message = p.Message + bootstrapFields(p) + s.bootstrapRemedy(p, stalled)
	}
	return restoring.FailedConditions(p.Reason, message, stalled, progressing)
}

// problem goes on holding while a plan is repeated unaided, so that Ready does not flap. A restore
// Job may run for hours, so the failure before it does not.
func (s reconcileState) problem(f findings) (p *v1alpha1.Problem, stalled bool) {
	active, failure := s.activeJob(), s.failure()
	switch {
	case f.missing != nil:
		return f.missing, false
	case f.awaitedDatabase != nil:
		return nil, false
	case active == nil:
		return failure, failure != nil && !restoring.IsTransient(s.Status.LastJob)
	case active.Obstacle != nil:
		return active.Obstacle, false
	case active.Role == jobs.RolePlan && failure != nil && restoring.IsTransient(s.Status.LastJob):
		return failure, false
	}
	return nil, false
}

func (s reconcileState) currentStep(f findings) (reason, message string) {
	if f.awaitedDatabase != nil {
		return f.awaitedDatabase.Reason, f.awaitedDatabase.Message
	}
	if s.Status.Plan == nil || s.Status.Plan.ToolsMajor == "" {
		return reasonPlanning, jobs.WithWait("checking the repository and the target", f.waitingFor)
	}
	if f.progress != "" {
		return reasonRestoring, fmt.Sprintf("restoring backup %s: %s", s.Status.BackupID, f.progress)
	}
	return reasonRestoring, jobs.WithWait("restoring backup "+s.Status.BackupID, f.waitingFor)
}

func (s reconcileState) restored() metav1.Condition {
	status := &s.Status
	if status.AlreadyRestored {
		return controller.True(v1alpha1.ReadyCondition, reasonAlreadyRestored,
			fmt.Sprintf("the target shows that this restore was already done, from backup %s; nothing more was changed", status.BackupID))
	}
	displaced := slices.Concat(seq.Map(status.Databases, func(d v1alpha1.RestoredDatabase) []string { return d.Displaced })...)
	message := fmt.Sprintf("backup %s was restored, and its %d rows matched", status.BackupID, status.Rows)
	if status.Plan != nil && status.Plan.ReplayMajor != "" {
		message = fmt.Sprintf("the archive was replayed to %s, and restored", status.BackupID)
	}
	if controller.Omissions(status.Warnings) != nil {
		message = fmt.Sprintf("backup %s was restored with %d rows, but some objects were left out", status.BackupID, status.Rows)
	}
	if len(status.Warnings) > 0 {
		message += "; see status.warnings"
	}
	if len(displaced) > 0 {
		message += "; what it replaced is kept in " + strings.Join(displaced, ", ")
	}
	return controller.True(v1alpha1.ReadyCondition, reasonRestored, message)
}

// incomplete is nil for a bootstrap, whose Database tells of what was left out.
func (s reconcileState) incomplete() *v1alpha1.Problem {
	if s.isBootstrap() {
		return nil
	}
	return controller.UnacceptedOmissions(s.DatabaseRestore, s.Status.BackupID, s.Status.Warnings)
}
