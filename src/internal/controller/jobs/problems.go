package jobs

import (
	"regexp"
	"strings"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// validReason is what a condition takes. One that the API server refused would block the whole status.
var validReason = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]{0,127}$`)

// ProblemOf returns a report's problem as a status holds it.
func ProblemOf(p fault.Problem) v1alpha1.Problem {
	if !validReason.MatchString(string(p.Reason)) {
		p.Reason = fault.Failed
	}
	return v1alpha1.Problem{Reason: string(p.Reason), Message: p.Message}
}

// Warnings returns those of the Job's report, if it left one.
func (o Outcome) Warnings() []v1alpha1.Problem {
	if o.Report == nil {
		return nil
	}
	return seq.Map(o.Report.Warnings, ProblemOf)
}

// failureOf adds to a timeout whom the Job waited for, as that is its likely cause.
func failureOf(r report.Report) *v1alpha1.Problem {
	failure := ProblemOf(*r.Failure)
	if r.Failure.Reason != fault.TimedOut {
		return &failure
	}
	for _, w := range r.Warnings {
		if w.Reason == fault.Waited && !strings.Contains(failure.Message, w.Message) {
			failure.Message += "; " + w.Message
		}
	}
	return &failure
}
