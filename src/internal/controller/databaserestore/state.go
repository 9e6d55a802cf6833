package databaserestore

import (
	"cmp"
	"slices"
	"time"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

const (
	// maxSessionDelay is short, as an application is down from when its sessions end.
	maxSessionDelay = 30 * time.Second
	minMissingDelay = 2 * time.Second
	maxMissingDelay = time.Minute
)

// reconcileState is a DatabaseRestore with all that one reconcile has read. Its methods are the
// controller's decisions and builders: they read no clock and call no server.
type reconcileState struct {
	*v1alpha1.DatabaseRestore
	pods controller.PodDefaults
	now  time.Time
	// source is nil once the restore is done, and while its DatabaseBackup does not exist.
	source *source
}

func (s reconcileState) owner() controller.Owner {
	return controller.Owner{Kind: v1alpha1.DatabaseRestoreKind, Object: s.DatabaseRestore}
}

func (s reconcileState) done() bool { return s.Status.CompletionTime != nil }

// inputsDigest is a digest of what a person can change. The referenced DatabaseBackup is left out:
// editing it must not set off a restore that stalled long ago.
func (s reconcileState) inputsDigest() string {
	changeable := v1alpha1.DatabaseRestoreSpec{Pod: s.Spec.Pod, Disconnect: s.Spec.Disconnect}
	// Spelling out the default changes nothing, and so starts no try.
	if s.Spec.OnError == v1alpha1.OnErrorContinue {
		changeable.OnError = s.Spec.OnError
	}
	if confirmed := s.Annotations[v1alpha1.ConfirmReplaceAnnotation]; confirmed != "" {
		return controller.Digest([]string{controller.Digest(changeable), confirmed})
	}
	return controller.Digest(changeable)
}

// keepsGoing reports whether objects that the server rejects are left out. For a bootstrap that is the default.
func (s reconcileState) keepsGoing() bool {
	return s.Spec.OnError == v1alpha1.OnErrorContinue || s.Spec.OnError == "" && s.isBootstrap()
}

// acceptsLoss reports whether damaged tables are left out too. Neither a default nor a backup that a plan chose is
// consent to that.
func (s reconcileState) acceptsLoss() bool {
	return s.Spec.OnError == v1alpha1.OnErrorContinue && s.Spec.From.BackupID != ""
}

// image is that of the next Job: "" for Holdfast's own until a plan has named the tools.
func (s reconcileState) image() string {
	plan := s.Status.Plan
	if plan == nil || plan.ToolsMajor == "" || s.source == nil {
		return ""
	}
	return cmp.Or(s.source.pod.Image, s.pods.StockImage(&v1alpha1.Server{Flavor: plan.Flavor, Major: plan.ToolsMajor}))
}

// activeJob returns the Job that has not ended, if any.
func (s reconcileState) activeJob() *v1alpha1.JobStatus {
	if i := slices.IndexFunc(s.Status.Jobs, func(j v1alpha1.JobStatus) bool { return !j.Ended }); i >= 0 {
		return &s.Status.Jobs[i]
	}
	return nil
}

// failure is that of the last Job, unless a person has since changed the spec or asked for a retry.
func (s reconcileState) failure() *v1alpha1.Problem {
	last := s.Status.LastJob
	if last == nil || last.Inputs != s.inputsDigest() || s.Status.PendingRetry {
		return nil
	}
	return last.Failure
}

// startTime returns when the next Job is due, or the zero time if none is.
func (s reconcileState) startTime() time.Time {
	failure, last := s.failure(), s.Status.LastJob
	switch {
	case s.done() || s.activeJob() != nil:
		return time.Time{}
	case failure == nil:
		return s.now
	case !isTransient(last):
		return time.Time{}
	case jobs.FailedFor(failure, fault.TargetInUse):
		return last.Time.Add(min(jobs.Backoff(last.Failures), maxSessionDelay))
	}
	return last.Time.Add(jobs.Backoff(last.Failures))
}

// due also waits for a Job that was given up to be gone, so that two never work at once.
func (s reconcileState) due(seen []jobs.Observation) bool {
	at := s.startTime()
	return !at.IsZero() && !at.After(s.now) && !slices.ContainsFunc(seen, func(o jobs.Observation) bool { return o.Outcome == nil })
}

// missingDelay grows with the time that the restore has waited.
func (s reconcileState) missingDelay() time.Duration {
	return min(max(s.now.Sub(s.CreationTimestamp.Time), minMissingDelay), maxMissingDelay)
}

// isTransient reports whether a Job's failure may go away by itself. Any other needs a person.
func isTransient(outcome *v1alpha1.JobOutcome) bool {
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
