package health

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
)

// maxProblems keeps the message of Degraded readable.
const maxProblems = 10

// Findings are what keeps a Database that serves from being Healthy. It stays Ready.
type Findings struct {
	// Problems need a person, and Work only time.
	Problems, Work []*v1alpha1.Problem
}

// AddFindings adds findings to the conditions of a Database that is Ready. before is the phase that it had.
func AddFindings(status *v1alpha1.DatabaseStatus, before v1alpha1.DatabasePhase, list []metav1.Condition, all ...Findings) []metav1.Condition {
	if !meta.IsStatusConditionTrue(list, v1alpha1.ReadyCondition) || status.Phase == v1alpha1.DatabasePaused {
		return list
	}
	var f Findings
	for _, each := range all {
		f = Findings{slices.Concat(f.Problems, each.Problems), slices.Concat(f.Work, each.Work)}
	}
	if len(f.Work) > 0 && !meta.IsStatusConditionTrue(list, v1alpha1.ProgressingCondition) {
		work := f.Work[0]
		meta.SetStatusCondition(&list, controller.True(v1alpha1.ProgressingCondition, work.Reason, work.Message))
		if !meta.IsStatusConditionTrue(list, v1alpha1.StalledCondition) {
			meta.SetStatusCondition(&list, controller.True(v1alpha1.ReconcilingCondition, work.Reason, work.Message))
		}
		if status.Phase == v1alpha1.DatabaseHealthy {
			if status.Phase = v1alpha1.DatabaseUpdating; before == v1alpha1.DatabaseCreating || before == v1alpha1.DatabaseResuming {
				status.Phase = before
			}
		}
	}
	for _, problem := range f.Problems[:min(len(f.Problems), maxProblems)] {
		if other := meta.FindStatusCondition(list, v1alpha1.DegradedCondition); other.Status == metav1.ConditionTrue {
			problem = controller.Problemf(other.Reason, "%s; %s", other.Message, problem.Message)
		}
		status.Phase = v1alpha1.DatabaseDegraded
		meta.SetStatusCondition(&list, controller.Degraded(problem))
	}
	return list
}
