package health

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
)

// whilePaused is Ready, as the Database is what its spec asks for, and GitOps tools would otherwise wait for ever.
func (a assessment) whilePaused() []metav1.Condition {
	const paused = v1alpha1.DatabasePaused
	a.Status.Phase, a.Status.Members, a.Status.ReadyReplicas, a.Status.Primary = paused, nil, 0, ""
	list := []metav1.Condition{
		controller.True(v1alpha1.ReadyCondition, string(paused), "no member runs until spec.paused is removed"), controller.Healthy(),
	}
	if pods := slices.Sorted(maps.Keys(a.objects.Pods)); len(pods) > 0 {
		return append(list, InProgress(paused, "stopping "+strings.Join(pods, ", "))...)
	}
	return append(list, controller.False(v1alpha1.ProgressingCondition, string(paused), "all members have stopped"))
}
