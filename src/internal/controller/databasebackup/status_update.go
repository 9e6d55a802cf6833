package databasebackup

import (
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

const lockedDelay = time.Minute

// updateStatus brings the facts in the status up to date with the spec, the annotations and the Jobs, and
// returns the events that tell of it.
func (s reconcileState) updateStatus(seen []jobs.Observation) []controller.Event {
	s.recordSchedule()
	s.recordBackupNow()
	s.recordRequests()

	var events []controller.Event
	known := jobs.StoredJobs(s.Status.Jobs)
	var ended []jobs.EndedJob
	s.Status.Jobs, ended = jobs.Track(known, seen, s.now)
	for _, j := range seq.Filter(s.Status.Jobs, known.IsNew) {
		events = append(events, s.recordStart(j)...)
	}
	if controller.TakeReconcileRequest(s.DatabaseBackup) {
		s.Status.PendingCheck = true
	}
	for _, e := range ended {
		events = append(events, s.recordEnd(e)...)
	}
	s.recordSpared()
	return append(events, s.abandonOutdated()...)
}

func (s reconcileState) recordSchedule() {
	status := &s.Status
	if repository := s.repository(); status.Repository != repository {
		status.Repository, status.Catalog, status.ScheduledSince = repository, v1alpha1.Catalog{}, nil
		if status.RecoveryWindow = nil; status.Streamer != nil {
			status.Streamer.Stretch = ""
		}
	}
	status.NextBackupTime = nil
	s.recordPause()
	if s.Suspended() {
		status.ScheduledSince = nil
		return
	}
	if status.ScheduledSince == nil {
		status.ScheduledSince = controller.Timestamp(s.now)
	}
	if s.schedule != nil {
		status.NextBackupTime = controller.Timestamp(s.schedule.Next(s.now))
	}
}

// recordBackupNow lets one run serve all the requests that come before it begins.
func (s reconcileState) recordBackupNow() {
	status := &s.Status
	if request := s.Annotations[v1alpha1.BackupNowAnnotation]; request != "" && request != status.LastHandledBackupNow {
		name := jobs.Name(s.owner(), jobs.RoleRun, request, status.LastHandledBackupNow, jobs.NameOf(status.LastRun))
		status.LastHandledBackupNow, status.PendingRun = request, &v1alpha1.PendingRun{Job: name, OnDemand: true}
	}
}

func (s reconcileState) recordStart(j v1alpha1.JobStatus) []controller.Event {
	if j.Role == jobs.RoleCheck {
		s.Status.PendingCheck = false
		return nil
	}
	if j.Role == jobs.RoleRelease {
		return nil
	}
	if pending := s.Status.PendingRun; pending != nil && pending.Job == j.Name {
		s.Status.PendingRun = nil
	}
	return []controller.Event{{Reason: "RunStarted", Message: fmt.Sprintf("Job %s is taking a backup", j.Name)}}
}

func (s reconcileState) recordEnd(e jobs.EndedJob) []controller.Event {
	if e.Role == jobs.RoleRelease {
		return s.recordRelease(e)
	}
	// A Job with other inputs may describe another server or repository.
	if e.Report != nil && e.Inputs == s.inputsDigest() {
		s.recordReport(e)
	}
	if e.Role == jobs.RoleCheck {
		if s.failedDuringFailover(e) {
			// The earlier result stands. The next check's name follows from this one's.
			s.Status.LastCheck.Job, s.Status.PendingCheck = e.Name, true
			return nil
		}
		if e.Failure == nil && s.runImage() == "" {
			e.Failure = &v1alpha1.Problem{Reason: string(fault.Unsupported),
				Message: "no stock image matches the server; set spec.pod.image"}
		}
		s.Status.LastCheck = s.outcome(e, s.Status.LastCheck)
		return nil
	}
	return s.recordRun(e)
}

func (s reconcileState) recordRun(e jobs.EndedJob) []controller.Event {
	status := &s.Status
	if jobs.FailedFor(e.Failure, fault.Locked) {
		if e.OnDemand {
			s.runAgain(e.JobStatus, controller.Timestamp(e.Time.Add(lockedDelay)))
		}
		return []controller.Event{{Reason: "RunSkipped", Message: fmt.Sprintf("Job %s did nothing: %s", e.Name, e.Failure.Message)}}
	}
	superseded := s.runImage() != "" && s.runImage() != e.Image
	if superseded && lackedTools(e.Failure) {
		return []controller.Event{s.rerunInNewImage(e.JobStatus)}
	}

	status.LastRun = s.outcome(e, status.LastRun)
	s.answerRequests(e, status.LastRun.Failure)
	catalogUnknown := e.Report == nil || e.Inputs != s.inputsDigest()
	checkDisproved := e.Failure == nil && status.LastCheck != nil && status.LastCheck.Failure != nil
	if catalogUnknown || checkDisproved {
		status.PendingCheck = true
	}
	if failure := status.LastRun.Failure; failure != nil {
		message := fmt.Sprintf("Job %s: %s: %s", e.Name, failure.Reason, failure.Message)
		return append(warningEvents(e), controller.Event{Warning: true, Reason: "RunFailed", Message: message})
	}
	events := []controller.Event{{Reason: "RunSucceeded", Message: fmt.Sprintf("Job %s took backup %s", e.Name, e.Report.BackupID)}}
	events = append(events, warningEvents(e)...)
	if superseded && s.lackedScratchServer(e.Report) {
		events = append(events, s.rerunInNewImage(e.JobStatus))
	}
	return events
}

func (s reconcileState) rerunInNewImage(run v1alpha1.JobStatus) controller.Event {
	s.runAgain(run, nil)
	return controller.Event{Reason: "ImageChanged",
		Message: fmt.Sprintf("the server no longer matches %s; running again in %s", run.Image, s.runImage())}
}

// lackedScratchServer reports whether a run fell back on checksums because its image has no server. A dump
// of MySQL needs no tool, so that is the only sign of a wrong image.
func (s reconcileState) lackedScratchServer(r *report.Report) bool {
	return s.Spec.Verify.Mode != v1alpha1.VerifyChecksum &&
		r.Repository != nil && r.Repository.Verdict != nil && r.Repository.Verdict.Reason == fault.ChecksumOnly
}

// lackedTools reports whether a Job's image was not one for the server's flavor and version.
func lackedTools(failure *v1alpha1.Problem) bool {
	return jobs.FailedFor(failure, fault.ToolTooOld) || jobs.FailedFor(failure, fault.ToolMissing)
}

// abandonOutdated gives up Jobs whose settings or image are out of date. A run that has started is never
// among them.
func (s reconcileState) abandonOutdated() []controller.Event {
	var events []controller.Event
	for i, j := range s.Status.Jobs {
		if j.Ended || !s.outdated(j) {
			continue
		}
		s.Status.Jobs[i].Ended, s.Status.Jobs[i].Obstacle = true, nil
		if j.Obstacle != nil {
			events = append(events, s.recordEnd(jobs.EndedJob{JobStatus: j, Outcome: jobs.Outcome{Time: s.now, Failure: j.Obstacle}})...)
		}
		if j.Role == jobs.RoleRun {
			s.runAgain(j, nil)
		}
	}
	return events
}

func (s reconcileState) outdated(j v1alpha1.JobStatus) bool {
	stuck, changed := j.Obstacle != nil, j.Inputs != s.inputsDigest()
	if j.Role == jobs.RoleCheck {
		return changed || stuck && (s.Status.PendingCheck || j.Image != s.checkImage())
	}
	return stuck && (changed || j.Image != s.runImage())
}

func (s reconcileState) runAgain(j v1alpha1.JobStatus, notBefore *metav1.Time) {
	if s.Status.PendingRun == nil && (j.OnDemand || !s.Suspended()) {
		s.Status.PendingRun = &v1alpha1.PendingRun{Job: jobs.Name(s.owner(), jobs.RoleRun, string(j.UID)),
			OnDemand: j.OnDemand, NotBefore: notBefore}
		for _, r := range s.servedBy(j.Name) {
			r.Job = s.Status.PendingRun.Job
		}
	}
}

func (s reconcileState) outcome(e jobs.EndedJob, previous *v1alpha1.JobOutcome) *v1alpha1.JobOutcome {
	out := e.ToOutcome(previous)
	if lackedTools(out.Failure) && s.Spec.Pod.Image != "" {
		out.Failure.Message += "; set spec.pod.image to an image that matches the server, or remove it to follow the server"
	}
	if jobs.FailedFor(out.Failure, fault.AuthenticationFailed) && strings.Contains(out.Failure.Message, "holdfast_stream") {
		out.Failure.Message += "; members that release 0.1.0 started lack that login until their Database has restarted them"
	}
	return out
}
