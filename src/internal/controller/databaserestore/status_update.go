package databaserestore

import (
	"fmt"
	"slices"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/controller/restoring"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
)

// updateStatus brings the facts in the status up to date with the annotations and the Jobs, and returns
// the events that tell of it.
func (s reconcileState) updateStatus(seen []jobs.Observation) []controller.Event {
	status := &s.Status
	if s.source != nil {
		status.Repository = s.source.Repository()
	}
	known := jobs.StoredJobs(status.Jobs)
	var ended []jobs.EndedJob
	status.Jobs, ended = jobs.Track(known, seen, s.now)
	if slices.ContainsFunc(status.Jobs, known.IsNew) {
		status.PendingRetry = false
	}
	var events []controller.Event
	for _, e := range ended {
		events = append(events, s.recordEnd(e)...)
	}
	s.recordRequests()
	s.abandonOutdated()
	status.PendingRetry = status.PendingRetry && !s.done()
	return events
}

// recordRequests lets only holdfast.dev/retry start a stalled restore. Flux's request ends a backoff.
func (s reconcileState) recordRequests() {
	status := &s.Status
	if request := s.Annotations[v1alpha1.RetryAnnotation]; request != "" && request != status.LastHandledRetry {
		status.LastHandledRetry, status.PendingRetry = request, true
	}
	if controller.TakeReconcileRequest(s.DatabaseRestore) {
		status.PendingRetry = status.PendingRetry || s.activeJob() == nil && s.failure() != nil && restoring.IsTransient(status.LastJob)
	}
}

func (s reconcileState) recordEnd(e jobs.EndedJob) []controller.Event {
	if s.done() {
		return nil
	}
	status := &s.Status
	if e.Report != nil {
		s.recordWarnings(e)
		s.recordReport(e.Report)
	}
	if e.Failure == nil {
		e.Failure = restoring.Unreported(e)
	}
	switch {
	case e.Failure != nil:
	case e.Role == jobs.RoleRestore || e.Report.Restore.Already:
		status.CompletionTime, status.AlreadyRestored = controller.Timestamp(e.Time), e.Report.Restore.Already
	default:
		e.Failure = s.recordPlan(e.Report)
	}
	status.LastJob = e.ToOutcome(status.LastJob)
	// A plan names the sessions without loading anything, and a person may change the server.
	if e.Failure != nil && (jobs.FailedFor(e.Failure, fault.TargetInUse) || !restoring.IsTransient(status.LastJob)) {
		status.Plan = nil
	}
	if e.Role != jobs.RoleRestore {
		return nil
	}
	events := controller.WarningEvents(warningsOf(e))
	if e.Failure != nil {
		message := fmt.Sprintf("Job %s: %s: %s", e.Name, e.Failure.Reason, e.Failure.Message)
		events = append(events, controller.Event{Warning: true, Reason: "RestoreFailed", Message: message})
	}
	return events
}

// recordWarnings keeps those of earlier Jobs once a database is in place, as a later try skips that database. It must
// come before the Job's own databases are recorded.
func (s reconcileState) recordWarnings(e jobs.EndedJob) {
	status := &s.Status
	if len(status.Databases) == 0 {
		status.Warnings = nil
	}
	status.Warnings = controller.LimitWarnings(slices.Concat(status.Warnings, warningsOf(e)))
}

// warningsOf says where to find the whole list of what a Job left out.
func warningsOf(e jobs.EndedJob) []v1alpha1.Problem {
	warnings := e.Warnings()
	for i := range warnings {
		if jobs.FailedFor(&warnings[i], fault.Incomplete) {
			warnings[i].Message += fmt.Sprintf("; `kubectl logs job/%s` lists each with its SQL", e.Name)
		}
	}
	return warnings
}

// recordReport pins the backup, and adds what was put in place: a later try skips those databases.
func (s reconcileState) recordReport(r *report.Report) {
	status := &s.Status
	if r.Restore == nil || r.BackupID == "" {
		return
	}
	if at := controller.Timestamp(r.Restore.BackupTime); at != nil || r.BackupID != status.BackupID {
		status.BackupID, status.BackupTime = r.BackupID, at
	}
	status.Rows += r.Restore.Rows
	for _, d := range r.Restore.Databases {
		status.Databases = append(status.Databases, v1alpha1.RestoredDatabase(d))
	}
}

// recordPlan returns what keeps the restore from starting, if anything.
func (s reconcileState) recordPlan(r *report.Report) *v1alpha1.Problem {
	if p := s.mayHaveRun(r); p != nil {
		return p
	}
	plan, blocked := restoring.PlanOf(r, s.Spec.Disconnect)
	if blocked != nil {
		return blocked
	}
	switch s.Status.Plan = plan; {
	case r.Server != nil:
	case r.Restore.Files:
		plan.Flavor, plan.ToolsMajor, plan.Files = endpoint.Postgres, plan.ReplayMajor, true
	case s.isBootstrap():
		return nil // the Database starts its members, and the next plan reaches them
	}
	return s.attempt().MissingImage()
}

// mayHaveRun stops a Replace that the target cannot tell from one which was done before its bootstrap. A backup that is
// newer than the bootstrap's rules that out, unless it was taken while this resource waited.
func (s reconcileState) mayHaveRun(r *report.Report) *v1alpha1.Problem {
	bootstrap := r.Restore.MarksLost
	chosenAfresh := r.BackupID > bootstrap && r.Restore.BackupTime.Before(s.CreationTimestamp.Time)
	if bootstrap == "" || chosenAfresh || s.Annotations[v1alpha1.ConfirmReplaceAnnotation] == bootstrap {
		return nil
	}
	return controller.Problemf(reasonMayHaveRun, "the target was bootstrapped from backup %s, which Holdfast 0.1.0 took, so it "+
		"cannot tell whether this restore was done before; if it was, delete this DatabaseRestore, also from Git; "+
		"to replace the data with backup %s, set the annotation %s=%[1]s", bootstrap, r.BackupID, v1alpha1.ConfirmReplaceAnnotation)
}

// abandonOutdated gives up a Job that cannot start, once a new one might. One that has started is
// never given up.
func (s reconcileState) abandonOutdated() {
	j := s.activeJob()
	if j == nil || j.Obstacle == nil || s.source == nil {
		return
	}
	if j.Inputs != s.inputsDigest() || j.Image != s.attempt().Image() || s.Status.PendingRetry {
		s.Status.LastJob, s.Status.PendingRetry = jobs.Abandon(j, s.Status.LastJob, s.now), true
	}
}
