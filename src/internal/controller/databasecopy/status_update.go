package databasecopy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/controller/restoring"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// updateStatus brings the facts in the status up to date with the clock, the annotations and the Jobs, and returns
// the events that tell of it.
func (s reconcileState) updateStatus(seen []jobs.Observation) (events []controller.Event) {
	status := &s.Status
	if s.source != nil {
		status.Repository = s.source.Repository()
	}
	known := jobs.StoredJobs(status.Jobs)
	var ended []jobs.EndedJob
	status.Jobs, ended = jobs.Track(known, seen, s.now)
	// A plan chooses the backup, and so serves every call that came before it.
	if status.Pending != nil && slices.ContainsFunc(seq.Filter(status.Jobs, known.IsNew), isPlan) {
		status.Pending.Again = false
	}
	for _, e := range ended {
		events = append(events, s.recordEnd(e)...)
	}
	s.recordSchedule()
	s.recordRequests()
	s.abandonOutdated()
	return events
}

func isPlan(j v1alpha1.JobStatus) bool { return j.Role == jobs.RolePlan }

func (s reconcileState) callForCopy(onDemand bool) {
	status := &s.Status
	status.Pending = cmp.Or(status.Pending, &v1alpha1.PendingCopy{Since: *controller.Timestamp(s.now)})
	status.Pending.Again, status.Pending.OnDemand = true, status.Pending.OnDemand || onDemand
}

// recordSchedule makes up for any number of missed slots with one copy.
func (s reconcileState) recordSchedule() {
	status := &s.Status
	if s.schedule == nil || s.Spec.Suspend {
		status.NextCopyTime, status.Schedule = nil, ""
		if status.Pending != nil && !status.Pending.OnDemand && s.activeJob() == nil && (s.Spec.Suspend || s.Spec.Schedule == "") {
			status.Pending = nil
		}
		return
	}
	line := s.schedule.Line + " " + s.schedule.Zone.String()
	if next := status.NextCopyTime; next != nil && status.Schedule == line && !next.After(s.now) {
		s.callForCopy(false)
	}
	status.NextCopyTime, status.Schedule = controller.Timestamp(s.schedule.Next(s.now)), line
}

// recordRequests lets Flux's request end a backoff, and start no copy.
func (s reconcileState) recordRequests() {
	status := &s.Status
	if request := s.Annotations[v1alpha1.CopyNowAnnotation]; request != "" && request != status.LastHandledCopyNow {
		status.LastHandledCopyNow = request
		s.callForCopy(true)
	}
	if controller.TakeReconcileRequest(s.DatabaseCopy) && s.activeJob() == nil && s.failure() != nil && isTransient(status.LastJob) {
		s.callForCopy(false)
	}
}

func (s reconcileState) recordEnd(e jobs.EndedJob) (events []controller.Event) {
	status := &s.Status
	if e.Failure == nil {
		e.Failure = restoring.Unreported(e)
	}
	s.forgetPlan()
	switch {
	case e.Failure != nil:
	case e.Role == jobs.RoleRestore:
		events = s.recordCopy(e)
	case status.Pending != nil:
		e.Failure = s.recordPlan(e.Report)
	}
	status.LastJob = e.ToOutcome(status.LastJob)
	if e.Failure != nil && e.Role == jobs.RoleRestore {
		message := fmt.Sprintf("Job %s: %s: %s", e.Name, e.Failure.Reason, e.Failure.Message)
		events = append(events, controller.Event{Warning: true, Reason: "CopyFailed", Message: message})
	}
	return events
}

// forgetPlan has the next attempt choose the newest backup again.
func (s reconcileState) forgetPlan() {
	if pending := s.Status.Pending; pending != nil {
		pending.Plan, pending.BackupID = nil, ""
	}
}

func (s reconcileState) recordPlan(r *report.Report) (failure *v1alpha1.Problem) {
	pending := s.Status.Pending
	if pending.Plan, failure = restoring.PlanOf(r, s.Spec.Disconnect); failure == nil {
		pending.BackupID, failure = r.BackupID, s.attempt().MissingImage()
	}
	if failure != nil {
		s.forgetPlan()
	}
	return failure
}

func (s reconcileState) recordCopy(e jobs.EndedJob) []controller.Event {
	status, r := &s.Status, e.Report
	status.LastCopyTime, status.BackupID, status.BackupTime = controller.Timestamp(e.Time), r.BackupID, controller.Timestamp(r.Restore.BackupTime)
	status.Rows, status.Warnings = r.Restore.Rows, controller.LimitWarnings(e.Warnings())
	status.Databases = seq.Map(r.Restore.Databases, func(d report.Restored) v1alpha1.RestoredDatabase { return v1alpha1.RestoredDatabase(d) })
	if pending := status.Pending; pending != nil && pending.Again {
		pending.Since = *controller.Timestamp(s.now)
	} else {
		status.Pending = nil
	}
	copied := controller.Event{Reason: "CopySucceeded", Message: fmt.Sprintf("Job %s copied backup %s", e.Name, r.BackupID)}
	return append(controller.WarningEvents(status.Warnings), copied)
}

// abandonOutdated gives up a plan that was made for another spec, and a Job that cannot start once a new one might.
func (s reconcileState) abandonOutdated() {
	j, status := s.activeJob(), &s.Status
	if j == nil && status.LastJob != nil && status.LastJob.Inputs != s.inputsDigest() {
		s.forgetPlan()
	}
	if j == nil || j.Obstacle == nil || s.source == nil || status.Pending == nil {
		return
	}
	if j.Inputs != s.inputsDigest() || j.Image != s.attempt().Image() || status.Pending.Again {
		status.LastJob = jobs.Abandon(j, status.LastJob, s.now)
		s.forgetPlan()
		s.callForCopy(false)
	}
}
