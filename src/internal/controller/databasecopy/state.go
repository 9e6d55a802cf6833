package databasecopy

import (
	"cmp"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/controller/restoring"
	"github.com/holdfast-db/holdfast/src/internal/controller/schedule"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job"
	"github.com/holdfast-db/holdfast/src/internal/mask"
	"github.com/holdfast-db/holdfast/src/internal/restorespec"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// reconcileState is a DatabaseCopy with all that one reconcile has read. Its methods are the
// controller's decisions and builders: they read no clock and call no server.
type reconcileState struct {
	*v1alpha1.DatabaseCopy
	pods controller.PodDefaults
	now  time.Time
	// schedule is nil if the spec has none, or an invalid one.
	schedule *schedule.Schedule
	// source is nil while its DatabaseBackup or that one's class is missing.
	source *restoring.Source
	// database is that of clusterRef, if it exists, and databaseUnusable says why no Job can use it now.
	database         *v1alpha1.Database
	databaseUnusable *v1alpha1.Problem

	// awaited names what no copy can start without.
	awaited *v1alpha1.Problem
	// starting is set if a Job is due and has not been seen yet, and waitingFor is what holds it back.
	starting   bool
	waitingFor string
}

func (s reconcileState) owner() controller.Owner {
	return controller.Owner{Kind: v1alpha1.DatabaseCopyKind, Object: s.DatabaseCopy}
}

// parseSpec finds the mistakes that the schema cannot.
func (s *reconcileState) parseSpec() (err error) {
	if s.Spec.Schedule != "" {
		if s.schedule, err = schedule.Parse(s.Spec.Schedule, s.Spec.TimeZone); err != nil {
			return err
		}
	}
	return fault.With(controller.InvalidSpec, mask.Check(s.rules(), s.Spec.Mask.KeySecretName != ""))
}

func (s reconcileState) rules() []mask.Rule {
	return seq.Map(s.Spec.Mask.Columns, func(r v1alpha1.MaskRule) mask.Rule {
		return mask.Rule{Match: r.Match, With: mask.Function(r.With), Value: r.Value}
	})
}

// inputsDigest is a digest of all that says how to copy, and not when.
func (s reconcileState) inputsDigest() string {
	spec := s.Spec
	spec.Schedule, spec.TimeZone, spec.Suspend = "", "", false
	return controller.Digest(spec)
}

func (s reconcileState) attempt() restoring.Attempt {
	return restoring.Attempt{Source: s.source, Pods: s.pods, Plan: cmp.Or(s.Status.Pending, &v1alpha1.PendingCopy{}).Plan}
}

func (s reconcileState) activeJob() *v1alpha1.JobStatus { return jobs.Active(s.Status.Jobs) }

// failure is that of the pending copy's last Job, unless the spec has changed since.
func (s reconcileState) failure() *v1alpha1.Problem {
	if last := s.Status.LastJob; s.Status.Pending != nil && last != nil && last.Inputs == s.inputsDigest() {
		return last.Failure
	}
	return nil
}

// isTransient also waits for a first backup, as a copy is often applied together with its DatabaseBackup.
func isTransient(last *v1alpha1.JobOutcome) bool {
	return restoring.IsTransient(last) || jobs.FailedFor(last.Failure, fault.NoBackup) || jobs.FailedFor(last.Failure, fault.RepositoryEmpty)
}

// startTime returns when the next Job is due, or the zero time if none is.
func (s reconcileState) startTime() time.Time {
	switch pending := s.Status.Pending; {
	case pending == nil || s.activeJob() != nil:
		return time.Time{}
	case pending.Again || s.failure() == nil:
		return s.now
	case isTransient(s.Status.LastJob):
		return restoring.RetryTime(s.Status.LastJob)
	}
	return time.Time{}
}

func (s reconcileState) due(seen []jobs.Observation) bool {
	at := s.startTime()
	return !at.IsZero() && !at.After(s.now) && jobs.AllEnded(seen)
}

// nextJob has a name that follows from the last Job's alone, so that a spec which changes before the Job is seen starts no second one.
func (s reconcileState) nextJob() (*batchv1.Job, error) {
	restore, err := restoring.Restore(s.Spec.From, s.Spec.Databases, restorespec.Options{
		Copy: s.Namespace + "/" + s.Name, Disconnect: s.Spec.Disconnect, OwnAll: s.Spec.Ownership == v1alpha1.OwnershipTarget,
	})
	if err != nil {
		return nil, err
	}
	restore.Mask = &job.Mask{Rules: s.rules(), Key: jobs.MaskKey(s.Spec.Mask.KeySecretName)}
	if s.database != nil {
		restore = restoring.ForOwnerOf(restore, s.database)
	}
	task := s.attempt().Task(s.owner(), s.inputsDigest(), s.database, cmp.Or(s.Status.Pending.BackupID, s.Spec.From.BackupID), restore)
	return task.Job(jobs.Name(s.owner(), task.Role, jobs.NameOf(s.Status.LastJob)), s.pods)
}
