package databasebackup

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
)

// Reasons of conditions, besides those that Jobs give.
const (
	reasonChecking            = "Checking"
	reasonScheduled           = "Scheduled"
	reasonSuspended           = "Suspended"
	reasonOverdue             = "Overdue"
	reasonRunning             = "Running"
	reasonPending             = "Pending"
	reasonIdle                = "Idle"
	reasonNoBackup            = "NoBackup"
	reasonUnverified          = "Unverified"
	reasonRestoreTestsStopped = "RestoreTestsStopped"
)

// findings are what a reconcile learned that the status does not hold.
type findings struct {
	// claim is set if the claim works, but is not what the spec says.
	claim *v1alpha1.Problem
	// starting is set if a Job is due and has not been seen yet, unless it is queued and will be woken.
	starting bool
	// waitingFor is what holds that Job back.
	waitingFor string
	// lockWait names the session that the run under way is waiting for.
	lockWait string
}

// computeConditions returns the conditions that follow from the status.
func (s reconcileState) computeConditions(f findings) []metav1.Condition {
	ready := s.ready(f)
	list := []metav1.Condition{ready, s.degraded(f), s.progressing(f), s.verified()}
	switch {
	case ready.Status == metav1.ConditionUnknown:
		list = append(list, controller.True(v1alpha1.ReconcilingCondition, ready.Reason, ready.Message))
	case ready.Status == metav1.ConditionFalse && s.checkProblem() != nil:
		list = append(list, controller.True(v1alpha1.ReconcilingCondition, controller.RetryingReason, ready.Message))
	}
	return list
}

func (s reconcileState) ready(f findings) metav1.Condition {
	const ready = v1alpha1.ReadyCondition
	// Without its class, the CronJob stays as it was, and so is not suspended.
	if s.Spec.Suspend && s.classMissing == nil {
		return controller.True(ready, reasonSuspended, "no backup is scheduled")
	}
	if s.Status.DatabasePaused {
		return controller.True(ready, jobs.DatabasePaused, fmt.Sprintf("no backup is scheduled while Database %s is paused", s.Spec.ClusterRef))
	}
	if p := cmp.Or(s.checkProblem(), s.overdue()); p != nil {
		return controller.False(ready, p.Reason, p.Message)
	}
	if p := cmp.Or(s.classMissing, s.awaitedDatabase()); p != nil {
		return controller.Unknown(ready, p.Reason, p.Message)
	}
	if !s.checkPassed() {
		return controller.Unknown(ready, reasonChecking, jobs.WithWait("checking the server and the repository", f.waitingFor))
	}
	if last := s.Status.LastBackupTime; last != nil {
		return controller.True(ready, reasonScheduled, "the newest good backup is from "+formatTime(last))
	}
	return controller.True(ready, reasonScheduled, "the check passed; there is no backup yet")
}

// checkPassed goes on holding while a check is repeated with the same inputs. A check in Holdfast's
// own image is not enough, as it has not tried the vendor's tools.
func (s reconcileState) checkPassed() bool {
	last := s.Status.LastCheck
	return last != nil && last.Inputs == s.inputsDigest() && last.Failure == nil && last.Image != ""
}

// checkProblem goes on holding while a failed check is tried again.
func (s reconcileState) checkProblem() *v1alpha1.Problem {
	if s.classMissing != nil || s.awaitedDatabase() != nil {
		return cmp.Or(s.classKindOff(), s.databaseKindOff())
	}
	if check := s.activeJob(jobs.RoleCheck); check != nil && check.Obstacle != nil {
		return check.Obstacle
	}
	last := s.Status.LastCheck
	if last == nil || last.Inputs != s.inputsDigest() ||
		jobs.FailedFor(last.Failure, fault.ToolTooOld) && last.Image != s.checkImage() {
		return nil
	}
	return last.Failure
}

func (s reconcileState) runProblem() *v1alpha1.Problem {
	if run := s.activeJob(jobs.RoleRun); run != nil && run.Obstacle != nil {
		message := "the run cannot start: " + run.Obstacle.Message
		if strings.Contains(message, "Insufficient ephemeral-storage") {
			message += "; no node has room for the scratch volume, so lower spec.verify.scratchSize or set spec.verify.storageClassName"
		}
		return &v1alpha1.Problem{Reason: run.Obstacle.Reason, Message: message}
	}
	// The pause may have ended that run, and no other can take its place.
	if last := s.Status.LastRun; last != nil && last.Failure != nil && !s.Status.DatabasePaused {
		return &v1alpha1.Problem{Reason: last.Failure.Reason, Message: "the last run failed: " + last.Failure.Message}
	}
	return nil
}

func (s reconcileState) overdue() *v1alpha1.Problem {
	if !s.isDue(s.overdueTime()) {
		return nil
	}
	message := "no good backup since " + formatTime(cmp.Or(s.Status.LastBackupTime, s.Status.ScheduledSince))
	if cause := cmp.Or(s.classMissing, s.awaitedDatabase(), s.runProblem()); cause != nil {
		message += fmt.Sprintf(" (%s); %s", cause.Reason, cause.Message)
	} else {
		message += "; see whether the CronJob fires, and whether spec.maxAge fits the schedule"
	}
	return &v1alpha1.Problem{Reason: reasonOverdue, Message: message}
}

// degraded has the reason of the most pressing problem, and a line for each.
func (s reconcileState) degraded(f findings) metav1.Condition {
	problems := s.problems(f)
	if len(problems) == 0 {
		return controller.Healthy()
	}
	message := problems[0].Message
	for _, p := range problems[1:] {
		message += "\n" + p.Reason + ": " + p.Message
	}
	return controller.True(v1alpha1.DegradedCondition, problems[0].Reason, message)
}

// problems returns what needs a person, the most pressing first and its reason only once. Warnings and an incomplete
// backup come last: most have alerts of their own, and HoldfastDegraded is silent while such a one gives the reason.
func (s reconcileState) problems(f findings) (list []v1alpha1.Problem) {
	var problems []*v1alpha1.Problem
	if s.checksEnabled() {
		problems = append(problems, s.checkProblem())
	}
	problems = append(problems, cmp.Or(s.overdue(), s.runProblem()), s.verdictProblem(), s.archiveProblem(), f.claim)
	problems = append(problems, s.warningProblems()...)
	for _, p := range append(problems, s.incomplete()) {
		if p != nil && (len(list) == 0 || p.Reason != list[0].Reason) {
			list = append(list, *p)
		}
	}
	return list
}

func (s reconcileState) verdictProblem() *v1alpha1.Problem {
	verdict := s.Status.Verdict
	if verdict == nil {
		return nil
	}
	switch fault.Reason(verdict.Reason) {
	case fault.RowsMatch, fault.RestoredInParts, fault.ChecksumOnly, fault.Incomplete:
		return nil
	case fault.TooLarge, fault.MissingExtension:
		if s.Status.LastVerifiedTime == nil || s.Spec.Verify.Mode == v1alpha1.VerifyChecksum {
			return nil
		}
		return controller.Problemf(reasonRestoreTestsStopped,
			"the last backup that was restored in full is from %s; %s", formatTime(s.Status.LastVerifiedTime), describeVerdict(verdict))
	default:
		return &v1alpha1.Problem{Reason: verdict.Reason, Message: describeVerdict(verdict)}
	}
}

func (s reconcileState) incomplete() *v1alpha1.Problem {
	verdict := s.Status.Verdict
	if verdict == nil || verdict.Reason != string(fault.Incomplete) {
		return nil
	}
	return &v1alpha1.Problem{Reason: verdict.Reason, Message: describeVerdict(verdict)}
}

func (s reconcileState) progressing(f findings) metav1.Condition {
	const progressing = v1alpha1.ProgressingCondition
	if run := s.activeJob(jobs.RoleRun); run != nil {
		return controller.True(progressing, reasonRunning, fmt.Sprintf("Job %s is %s", run.Name, cmp.Or(f.lockWait, "taking a backup")))
	}
	if s.Status.PendingRun != nil {
		return controller.True(progressing, reasonPending, strings.TrimSuffix("a run has been called for; "+s.heldUp(f), "; "))
	}
	return controller.False(progressing, reasonIdle, "no run is under way")
}

// heldUp says what a pending run waits for, or is "".
func (s reconcileState) heldUp(f findings) string {
	switch {
	case s.classMissing != nil || s.databaseUnusable != nil:
		return cmp.Or(s.classMissing, s.databaseUnusable).Message
	case f.waitingFor != "":
		return "waiting for " + f.waitingFor
	}
	return ""
}

func (s reconcileState) verified() metav1.Condition {
	const verified = v1alpha1.VerifiedCondition
	verdict, backups := s.Status.Verdict, s.Status.Backups
	switch {
	case len(backups) > 0 && backups[0].State == string(report.Unverified) && s.activeJob(jobs.RoleRun) == nil:
		return controller.False(verified, reasonUnverified, fmt.Sprintf("the run of backup %s ended before verifying it", backups[0].ID))
	case verdict == nil:
		return controller.Unknown(verified, reasonNoBackup, "no backup is known")
	case verdict.Reason == string(fault.RowsMatch):
		return controller.True(verified, verdict.Reason, fmt.Sprintf("backup %s was restored, and its rows matched", verdict.BackupID))
	case verdict.Reason == string(fault.RestoredInParts):
		return controller.True(verified, verdict.Reason, fmt.Sprintf("backup %s was %s", verdict.BackupID, cmp.Or(verdict.Message, "restored in parts")))
	}
	return controller.False(verified, verdict.Reason, describeVerdict(verdict))
}

func describeVerdict(v *v1alpha1.Verdict) string {
	message := fmt.Sprintf("backup %s is not verified: %s", v.BackupID, cmp.Or(v.Message, v.Reason))
	switch reason := fault.Reason(v.Reason); {
	case reason == fault.Incomplete:
		message = fmt.Sprintf("backup %s is incomplete: %s", v.BackupID, cmp.Or(v.Message, "some objects cannot be restored"))
		if !strings.Contains(message, "ignoreObjects") {
			message += "; fix them on the server or list them in spec.verify.ignoreObjects, and back up again"
		}
	case reason == fault.TooLarge && !strings.Contains(message, "scratchSize"):
		return message + "; set spec.verify.scratchSize"
	case reason == fault.MissingExtension && !strings.Contains(message, "pod.image"):
		return message + "; set spec.pod.image to an image that has the extension"
	}
	return message
}

func formatTime(t *metav1.Time) string { return t.UTC().Format(time.RFC3339) }
