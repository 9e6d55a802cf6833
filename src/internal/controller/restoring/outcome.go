package restoring

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
)

const (
	// maxSessionDelay is short, as an application is down from when its sessions end.
	maxSessionDelay = 30 * time.Second
	minMissingDelay = 2 * time.Second
	maxMissingDelay = time.Minute
)

// Unreported is the failure of a Job that has ended well, and has not said which backup it used.
func Unreported(e jobs.EndedJob) *v1alpha1.Problem {
	if e.Report.Restore == nil || e.Report.BackupID == "" {
		return controller.Problemf(jobs.ReportMissing, "the report of Job %s tells of no restore", e.Name)
	}
	return nil
}

// PlanOf returns what a plan Job has found, or the sessions that keep the restore from starting.
func PlanOf(r *report.Report, disconnect bool) (*v1alpha1.RestorePlan, *v1alpha1.Problem) {
	found := r.Restore
	if found.Blocked != "" && !disconnect {
		return nil, &v1alpha1.Problem{Reason: string(fault.TargetInUse), Message: found.Blocked}
	}
	plan := &v1alpha1.RestorePlan{ToolsMajor: found.ToolsMajor, ReplayMajor: found.ReplayMajor, ReplayBytes: found.ReplayBytes}
	if r.Server != nil {
		plan.Flavor = r.Server.Flavor
	}
	return plan, nil
}

// MissingImage is the problem of a plan for which no image is known, or nil.
func (a Attempt) MissingImage() *v1alpha1.Problem {
	if a.Source != nil && a.Image() == "" {
		return &v1alpha1.Problem{Reason: string(fault.Unsupported), Message: "no stock image matches the backup and the target; set spec.pod.image"}
	}
	return nil
}

// IsTransient reports whether a Job's failure may go away by itself. Any other needs a person.
func IsTransient(outcome *v1alpha1.JobOutcome) bool {
	switch fault.Reason(outcome.Failure.Reason) {
	case fault.SecretMissing, fault.SecretInvalid, fault.Unreachable, fault.AuthenticationFailed, fault.StoreFailed,
		fault.TargetInUse, fault.Locked, fault.Interrupted,
		jobs.JobVanished, jobs.ReportMissing, jobs.Evicted, controller.NodeLost, jobs.VolumeNotAttached,
		controller.ImagePullBackOff, controller.Unschedulable, controller.PodNotCreated, controller.PodNotStarted, controller.ConfigError:
		return true
	case fault.TimedOut:
		return outcome.Image == "" // A plan is cheap to repeat.
	default:
		return false
	}
}

// FailedConditions returns those of a resource with a problem. Unless it has stalled, it is tried again unaided.
func FailedConditions(reason, message string, stalled bool, progressing metav1.Condition) []metav1.Condition {
	outlook := controller.True(v1alpha1.ReconcilingCondition, controller.RetryingReason, message)
	if stalled {
		outlook = controller.True(v1alpha1.StalledCondition, reason, message)
	}
	return []metav1.Condition{
		controller.False(v1alpha1.ReadyCondition, reason, message), controller.True(v1alpha1.DegradedCondition, reason, message),
		progressing, outlook,
	}
}

// RetryTime returns when a Job that failed for a transient reason is tried again.
func RetryTime(last *v1alpha1.JobOutcome) time.Time {
	if jobs.FailedFor(last.Failure, fault.TargetInUse) {
		return last.Time.Add(min(jobs.Backoff(last.Failures), maxSessionDelay))
	}
	return last.Time.Add(jobs.Backoff(last.Failures))
}

// MissingDelay is how long to wait for an object that no watch tells of. It grows with the time that has been waited.
func MissingDelay(waited time.Duration) time.Duration {
	return min(max(waited, minMissingDelay), maxMissingDelay)
}
