package databasebackup

import (
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/controller/schedule"
)

// nextJob returns the Job to start now, if any. A check goes first, as it may change a run's image.
func (s reconcileState) nextJob() (*batchv1.Job, error) {
	if s.activeJob(jobs.RoleCheck) != nil {
		return nil, nil
	}
	if s.isDue(s.checkTime()) {
		return s.checkJob()
	}
	if s.isDue(s.pendingRunTime()) && s.runImage() != "" && s.activeJob(jobs.RoleRun) == nil {
		return s.runTask(s.Status.PendingRun.OnDemand).Job(s.Status.PendingRun.Job, s.config.Pods)
	}
	return nil, nil
}

// checkTime returns when the next check is due, or the zero time if none is.
func (s reconcileState) checkTime() time.Time {
	switch last := s.Status.LastCheck; {
	case !s.checksEnabled() || s.databaseUnusable != nil:
		return time.Time{}
	case last == nil || s.Status.PendingCheck || last.Inputs != s.inputsDigest() || last.Image != s.checkImage():
		return s.now
	case last.Failure != nil:
		return last.Time.Add(jobs.Backoff(last.Failures))
	}
	return time.Time{}
}

func (s reconcileState) pendingRunTime() time.Time {
	switch pending := s.Status.PendingRun; {
	case pending == nil || s.databaseUnusable != nil:
		return time.Time{}
	case pending.NotBefore != nil:
		return pending.NotBefore.Time
	}
	return s.now
}

// OverdueTime returns when b's next good backup is overdue, from its spec and status alone. It is the
// zero time while b is suspended, has an invalid schedule, or has had no reconcile.
func OverdueTime(b *v1alpha1.DatabaseBackup) time.Time {
	parsed, _ := schedule.Parse(b.Spec.Schedule, b.Settings().TimeZone) // An invalid one is nil.
	return reconcileState{DatabaseBackup: b, schedule: parsed}.overdueTime()
}

// overdueTime returns when a backup becomes overdue, or the zero time if none is scheduled.
func (s reconcileState) overdueTime() time.Time {
	status := &s.Status
	if status.ScheduledSince == nil || s.schedule == nil {
		return time.Time{}
	}
	since := status.ScheduledSince.Time
	if last := status.LastBackupTime; last != nil && last.After(since) {
		since = last.Time
	}
	if s.Spec.MaxAge != nil {
		return since.Add(s.Spec.MaxAge.Duration)
	}
	// A change to or from summer time can make one gap longer than the longest.
	due := slices.MaxFunc([]time.Time{since.Add(s.schedule.LongestGap), s.schedule.Next(since)}, time.Time.Compare)
	// A backup bears the time of its snapshot, and counts only once its run is over.
	if run, last := status.LastRun, status.LastBackupTime; run != nil && last != nil {
		took := run.Time.Sub(last.Time)
		if run.Failure == nil && took > 0 && took <= s.runTimeout() {
			due = due.Add(took)
		}
	}
	return due.Add(s.schedule.Slack())
}

// wakeTimes returns when time alone changes something.
func (s reconcileState) wakeTimes() []time.Time {
	times := []time.Time{s.checkTime(), s.pendingRunTime(), s.overdueTime(), s.streamerPollTime()}
	if next := s.Status.NextBackupTime; next != nil {
		times = append(times, next.Time)
	}
	return times
}

func (s reconcileState) isDue(t time.Time) bool { return !t.IsZero() && !t.After(s.now) }
