package databaserestore

import (
	"time"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/controller/restoring"
)

// reconcileState is a DatabaseRestore with all that one reconcile has read. Its methods are the
// controller's decisions and builders: they read no clock and call no server.
type reconcileState struct {
	*v1alpha1.DatabaseRestore
	pods controller.PodDefaults
	now  time.Time
	// source is nil once the restore is done, and while sourceMissing says what it lacks.
	source        *restoring.Source
	sourceMissing *v1alpha1.Problem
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

func (s reconcileState) attempt() restoring.Attempt {
	return restoring.Attempt{Source: s.source, Pods: s.pods, Plan: s.Status.Plan}
}

func (s reconcileState) activeJob() *v1alpha1.JobStatus { return jobs.Active(s.Status.Jobs) }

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
	case !restoring.IsTransient(last):
		return time.Time{}
	}
	return restoring.RetryTime(last)
}

func (s reconcileState) due(seen []jobs.Observation) bool {
	at := s.startTime()
	return !at.IsZero() && !at.After(s.now) && jobs.AllEnded(seen)
}
