package databasebackup

import (
	"slices"

	"k8s.io/utils/ptr"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// warningsAfter returns the warnings of a Job that left a report, and the earlier ones that it could not judge.
func (s reconcileState) warningsAfter(e jobs.EndedJob) []v1alpha1.Problem {
	reported := e.Warnings()
	standing := slices.DeleteFunc(slices.Clone(s.Status.Warnings), func(old v1alpha1.Problem) bool {
		return clearsWarning(e, old) || slices.ContainsFunc(reported, func(w v1alpha1.Problem) bool { return w.Reason == old.Reason })
	})
	return controller.LimitWarnings(slices.Concat(reported, standing))
}

// clearsWarning reports whether an earlier warning that a Job does not repeat is over.
func clearsWarning(e jobs.EndedJob, old v1alpha1.Problem) bool {
	switch {
	case fault.FromCatalog(fault.Reason(old.Reason)):
		return e.Report.Repository != nil
	case e.Role != jobs.RoleRun || jobs.FailedFor(e.Failure, fault.Locked):
		return false
	default:
		// A run that failed may have ended before it came to the cause.
		return e.Failure == nil || !controller.NeedsAttention(old)
	}
}

// warningProblems returns the warnings that need a person, one for each reason.
func (s reconcileState) warningProblems() []*v1alpha1.Problem {
	return seq.Map(seq.Filter(controller.JoinByReason(s.Status.Warnings), controller.NeedsAttention), ptr.To)
}

// warningEvents tells of a run's warnings, and of the objects that its backup lacks.
func warningEvents(e jobs.EndedJob) []controller.Event {
	warnings := e.Warnings()
	if r := e.Report; r != nil && r.Repository != nil {
		if v := r.Repository.Verdict; v != nil && v.BackupID == r.BackupID && v.Reason == fault.Incomplete {
			verdict := &v1alpha1.Verdict{BackupID: v.BackupID, Reason: string(v.Reason), Message: v.Message}
			warnings = append(warnings, v1alpha1.Problem{Reason: verdict.Reason, Message: describeVerdict(verdict)})
		}
	}
	return controller.WarningEvents(warnings)
}
