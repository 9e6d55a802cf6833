package controller

import (
	"slices"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// maxWarnings is how many warnings a status lists.
const maxWarnings = 20

// NeedsAttention reports whether a warning needs a person.
func NeedsAttention(warning v1alpha1.Problem) bool {
	return fault.NeedsAttention(fault.Reason(warning.Reason))
}

// LimitWarnings returns warnings as a status lists them: each once, and those that need a person first.
func LimitWarnings(warnings []v1alpha1.Problem) []v1alpha1.Problem {
	var distinct []v1alpha1.Problem
	for _, w := range warnings {
		if !slices.Contains(distinct, w) {
			distinct = append(distinct, w)
		}
	}
	others := seq.Filter(distinct, func(w v1alpha1.Problem) bool { return !NeedsAttention(w) })
	distinct = append(seq.Filter(distinct, NeedsAttention), others...)
	return distinct[:min(len(distinct), maxWarnings)]
}

// JoinByReason returns one warning for each reason, with the messages of all that have it.
func JoinByReason(warnings []v1alpha1.Problem) []v1alpha1.Problem {
	var joined []v1alpha1.Problem
	for _, w := range warnings {
		if i := slices.IndexFunc(joined, func(p v1alpha1.Problem) bool { return p.Reason == w.Reason }); i >= 0 {
			joined[i].Message += "; " + w.Message
		} else {
			joined = append(joined, w)
		}
	}
	return joined
}

// WarningEvents returns one event for each reason. The recorder would count a second one as a repeat of the first,
// and drop its message.
func WarningEvents(warnings []v1alpha1.Problem) []Event {
	return seq.Map(JoinByReason(warnings), func(w v1alpha1.Problem) Event {
		return Event{Warning: true, Reason: w.Reason, Message: w.Message}
	})
}

// Omissions returns the warning that names what a restore left out, or nil.
func Omissions(warnings []v1alpha1.Problem) *v1alpha1.Problem {
	for _, w := range JoinByReason(warnings) {
		if w.Reason == string(fault.Incomplete) {
			return &w
		}
	}
	return nil
}

// UnacceptedOmissions is Omissions for the condition Degraded of obj, which has restored that backup. It is nil once
// the owner has accepted them, and otherwise says how to.
func UnacceptedOmissions(obj Object, backupID string, warnings []v1alpha1.Problem) *v1alpha1.Problem {
	omissions := Omissions(warnings)
	if omissions == nil || obj.GetAnnotations()[v1alpha1.AcceptIncompleteAnnotation] == backupID {
		return nil
	}
	return Problemf(omissions.Reason, "%s; once you have made them by hand or can do without them, set the annotation %s=%s",
		omissions.Message, v1alpha1.AcceptIncompleteAnnotation, backupID)
}
