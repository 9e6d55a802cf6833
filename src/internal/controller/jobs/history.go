package jobs

import (
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

const (
	firstRetry = 10 * time.Second
	maxRetry   = 3 * time.Minute
	// pollInterval notices what no event tells of: a Job that has waited too long, or whose claim has come free.
	pollInterval = 5 * time.Second
)

// Name follows from what led to the Job, so that a reconcile that is repeated starts no second one.
func Name(owner controller.Owner, role string, causes ...string) string {
	digest := controller.Digest(append([]string{string(owner.GetUID())}, causes...))
	return controller.ChildName(owner.GetName(), "-"+role+"-"+digest, controller.MaxNameLength)
}

// NameOf returns the Job that had an outcome, or "" for nil.
func NameOf(outcome *v1alpha1.JobOutcome) string {
	if outcome == nil {
		return ""
	}
	return outcome.Job
}

// ToOutcome returns the Job's outcome as a status holds it, and adds previous's failures to the count.
func (e EndedJob) ToOutcome(previous *v1alpha1.JobOutcome) *v1alpha1.JobOutcome {
	out := &v1alpha1.JobOutcome{Job: e.Name, Time: metav1.NewTime(e.Time), Inputs: e.Inputs, Image: e.Image,
		Failure: e.Failure.DeepCopy()}
	if out.Failure == nil {
		return out
	}
	out.Failures = 1
	if previous != nil && previous.Inputs == e.Inputs {
		out.Failures += previous.Failures
	}
	return out
}

// FailedFor reports whether there is a failure, and it has that reason.
func FailedFor(failure *v1alpha1.Problem, reason fault.Reason) bool {
	return failure != nil && failure.Reason == string(reason)
}

// Backoff returns how long to wait after that many failures in a row.
func Backoff(failures int32) time.Duration {
	const maxDoublings = 16 // More would be past maxRetry anyway, and could overflow.
	return min(firstRetry<<min(max(failures-1, 0), maxDoublings), maxRetry)
}

// StoredJobs is the Jobs of a status as the API server has it, before the reconcile changes anything.
type StoredJobs []v1alpha1.JobStatus

// Counted reports whether the stored status holds the Job's outcome.
func (s StoredJobs) Counted(j *batchv1.Job) bool {
	return Find(s, j).Ended
}

// IsNew reports whether a Job is new to the status.
func (s StoredJobs) IsNew(j v1alpha1.JobStatus) bool {
	return !slices.ContainsFunc(s, func(known v1alpha1.JobStatus) bool { return known.UID == j.UID })
}

// Deletable returns the Jobs to delete, of those that are counted. The latest stay for their logs, and a
// CronJob keeps its own history.
func (s StoredJobs) Deletable(
	owner controller.Owner, seen []Observation, now time.Time, latest ...*v1alpha1.JobOutcome,
) []*batchv1.Job {
	deletable := seq.Filter(seen, func(o Observation) bool {
		surplus := metav1.IsControlledBy(o.Job, owner) && !slices.Contains(seq.Map(latest, NameOf), o.Job.Name)
		return s.Counted(o.Job) && o.Job.DeletionTimestamp.IsZero() && (surplus || o.MustBeDeleted(now))
	})
	return seq.Map(deletable, func(o Observation) *batchv1.Job { return o.Job })
}

// WakeAfter returns how long it is until the next of times, or until the Jobs need another look, or
// zero. next is what the status will remember, and waiting says that a Job is due and not yet seen.
func (s StoredJobs) WakeAfter(
	next []v1alpha1.JobStatus, seen []Observation, waiting bool, now time.Time, times ...time.Time,
) time.Duration {
	for _, o := range seen {
		switch entry := Find(next, o.Job); {
		case entry.Ended && !s.Counted(o.Job):
			times = append(times, now.Add(time.Second)) // It can be deleted once this status is stored.
		case !Finished(o.Job) && (entry.Ended || !o.Started || o.terminating):
			waiting = true
		}
	}
	if waiting {
		times = append(times, now.Add(pollInterval))
	}
	times = slices.DeleteFunc(times, func(t time.Time) bool { return !t.After(now) })
	if len(times) == 0 {
		return 0
	}
	return slices.MinFunc(times, time.Time.Compare).Sub(now)
}

// WithWait adds to a message what Runner.Start said that a Job waits for.
func WithWait(message, waitingFor string) string {
	if waitingFor == "" {
		return message
	}
	return message + "; waiting for " + waitingFor
}
