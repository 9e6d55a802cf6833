package controller

import (
	"fmt"
	"strings"
	"time"

	"github.com/fluxcd/pkg/runtime/conditions"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
)

const maxSummaryBytes = 240

// True returns a condition that holds.
func True(conditionType, reason, message string) metav1.Condition {
	return metav1.Condition{Type: conditionType, Status: metav1.ConditionTrue, Reason: reason, Message: message}
}

// False returns a condition that does not hold.
func False(conditionType, reason, message string) metav1.Condition {
	return metav1.Condition{Type: conditionType, Status: metav1.ConditionFalse, Reason: reason, Message: message}
}

// Unknown returns a condition that cannot be judged yet.
func Unknown(conditionType, reason, message string) metav1.Condition {
	return metav1.Condition{Type: conditionType, Status: metav1.ConditionUnknown, Reason: reason, Message: message}
}

// HealthyReason is that of Degraded while it is False.
const HealthyReason = "Healthy"

// Healthy returns Degraded as False.
func Healthy() metav1.Condition {
	return False(v1alpha1.DegradedCondition, HealthyReason, "nothing needs attention")
}

// Degraded returns that condition as True with the trouble, or as False for nil.
func Degraded(trouble *v1alpha1.Problem) metav1.Condition {
	if trouble == nil {
		return Healthy()
	}
	return True(v1alpha1.DegradedCondition, trouble.Reason, trouble.Message)
}

// InProgress returns the conditions of a resource that is being worked on.
func InProgress(reason, message string) []metav1.Condition {
	return []metav1.Condition{True(v1alpha1.ProgressingCondition, reason, message), True(v1alpha1.ReconcilingCondition, reason, message)}
}

// Problemf returns a problem whose message is formatted as by fmt.Sprintf.
func Problemf(reason, format string, args ...any) *v1alpha1.Problem {
	return &v1alpha1.Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// setConditions leaves the status alone if the reconcile gave no conditions.
func setConditions(obj Object, list []metav1.Condition, problems []v1alpha1.Problem) {
	if len(list) == 0 {
		return
	}
	for _, transient := range []string{v1alpha1.ReconcilingCondition, v1alpha1.StalledCondition} {
		if meta.FindStatusCondition(list, transient) == nil {
			conditions.Delete(obj, transient)
		}
	}
	for _, condition := range list {
		conditions.Set(obj, &condition)
	}
	status := obj.GetCommonStatus()
	status.ObservedGeneration = obj.GetGeneration()
	status.Summary, status.Problems = summarise(status.Conditions), problems
	if c := conditions.Get(obj, v1alpha1.DegradedCondition); problems == nil && c != nil && c.Status == metav1.ConditionTrue {
		status.Problems = []v1alpha1.Problem{{Reason: c.Reason, Message: c.Message}}
	}
}

// summarise returns the most pressing condition as one line.
func summarise(list []metav1.Condition) string {
	for _, pressing := range []metav1.Condition{
		{Type: v1alpha1.ReadyCondition, Status: metav1.ConditionFalse},
		{Type: v1alpha1.DegradedCondition, Status: metav1.ConditionTrue},
		{Type: v1alpha1.ReadyCondition, Status: metav1.ConditionUnknown},
		{Type: v1alpha1.ProgressingCondition, Status: metav1.ConditionTrue},
		{Type: v1alpha1.ReadyCondition, Status: metav1.ConditionTrue},
	} {
		if c := meta.FindStatusCondition(list, pressing.Type); c != nil && c.Status == pressing.Status {
			return truncateMiddle(c.Reason+": "+strings.Join(strings.Fields(c.Message), " "), maxSummaryBytes)
		}
	}
	return ""
}

// truncateMiddle drops the middle of a long message, as the cause and the remedy stand at its end.
func truncateMiddle(message string, limit int) string {
	const gap = "…"
	if len(message) <= limit {
		return message
	}
	half := (limit - len(gap)) / 2
	return strings.ToValidUTF8(message[:half]+gap+message[len(message)-half:], "")
}

// Timestamp returns t as the API server will give it back, and nil for the zero time.
func Timestamp(t time.Time) *metav1.Time {
	if t.IsZero() {
		return nil
	}
	return new(metav1.NewTime(t.UTC().Truncate(time.Second)))
}
