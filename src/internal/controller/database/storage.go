package database

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/cluster"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/supervisor"
)

// +kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=patch

const (
	growingReason = "GrowingVolumes"
	cannotGrow    = "CannotGrow"
	restartNeeded = "RestartNeeded"

	// resizePatience is how long the kubelet has to grow a file system that is in use, as most can be.
	resizePatience = 5 * time.Minute
)

// growth is what keeps the volumes from having the size of the spec.
type growth struct {
	// growing are the members whose volumes are on their way.
	growing []string
	trouble *v1alpha1.Problem
}

// applyStatefulSet makes it anew when the size of its claims has changed, which Kubernetes lets nobody
// edit. Its pods are orphaned and taken over, and so go on running.
func (r *reconciler) applyStatefulSet(ctx context.Context, s subject, want *appsv1.StatefulSet) error {
	have := &appsv1.StatefulSet{}
	if created, err := r.client.Children.Ensure(ctx, want, have); created || err != nil {
		return err
	}
	outgrown := slices.ContainsFunc(have.Spec.VolumeClaimTemplates, func(claim corev1.PersistentVolumeClaim) bool {
		return !claim.Spec.Resources.Requests.Storage().Equal(s.Spec.Storage)
	})
	if outgrown {
		want.Spec.VolumeClaimTemplates = have.Spec.VolumeClaimTemplates
	}
	// This also shows that it is this Database's, and that the API server would take its successor.
	err := controller.Apply(ctx, r.client.Children, s.Owner(), want, func(set *appsv1.StatefulSet) *appsv1.StatefulSetSpec { return &set.Spec })
	if err != nil || !outgrown {
		return err
	}
	return r.client.DeleteUnchanged(ctx, have, client.PropagationPolicy(metav1.DeletePropagationOrphan))
}

// grow asks for the size of the spec on every claim. Only the API server's refusal tells that a class
// cannot expand, as an operator that is confined to namespaces may not read one.
func (r *reconciler) grow(ctx context.Context, s subject, held cluster.Objects, seen *supervisor.Observation) (g growth, err error) {
	for _, member := range slices.Sorted(maps.Keys(held.Claims)) {
		claim := held.Claims[member]
		if !inUse(claim) {
			continue
		}
		refusal, err := controller.GrowClaim(ctx, r.client, claim, s.Spec.Storage)
		if err != nil {
			return g, err
		}
		if claim.Status.Capacity.Storage().Cmp(s.Spec.Storage) >= 0 {
			continue
		}
		if trouble := s.growthTrouble(claim, refusal); trouble != nil {
			g.trouble = cmp.Or(g.trouble, trouble)
			continue
		}
		g.growing = append(g.growing, member)
		if s.awaitsRestart(held, member) && seen != nil && seen.Record != nil && !restartable(*seen, member) {
			g.trouble = cmp.Or(g.trouble, controller.Problemf(restartNeeded,
				"the file system of %s grows only with a new pod, and no other member can take over unaided; delete the pod when clients can wait", member))
		}
	}
	if pod := s.podToRemount(held, seen, g.growing); pod != nil {
		err = r.client.DeleteUnchanged(ctx, pod)
	}
	return g, err
}

func inUse(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Status.Phase == corev1.ClaimBound && !cluster.Deleting(claim)
}

// measure notes the size that all volumes have. What a provider gave beyond the request does not count,
// so that the spec can always go back to its earlier value.
func (s subject) measure(claims map[string]*corev1.PersistentVolumeClaim) {
	var sizes []*resource.Quantity
	for _, claim := range claims {
		if inUse(claim) && !claim.Status.Capacity.Storage().IsZero() {
			sizes = append(sizes, claim.Status.Capacity.Storage(), claim.Spec.Resources.Requests.Storage())
		}
	}
	if len(sizes) == 0 {
		return
	}
	if least := slices.MinFunc(sizes, func(a, b *resource.Quantity) int { return a.Cmp(*b) }); s.Status.Storage == nil || !least.Equal(*s.Status.Storage) {
		s.Status.Storage = least
	}
}

func (s subject) growthTrouble(claim *corev1.PersistentVolumeClaim, refusal string) *v1alpha1.Problem {
	for _, failure := range []corev1.PersistentVolumeClaimConditionType{
		corev1.PersistentVolumeClaimControllerResizeError, corev1.PersistentVolumeClaimNodeResizeError,
	} {
		if c := conditionOf(claim, failure); c != nil {
			refusal = cmp.Or(refusal, c.Message, string(failure))
		}
	}
	if refusal == "" {
		return nil
	}
	return controller.Problemf(cannotGrow, "claim %s of storage class %q cannot grow to %s: %s; let the class expand volumes if its driver can, or set storage back to %s",
		claim.Name, ptr.Deref(claim.Spec.StorageClassName, ""), &s.Spec.Storage, refusal, cmp.Or(s.Status.Storage, claim.Status.Capacity.Storage()))
}

func conditionOf(claim *corev1.PersistentVolumeClaim, kind corev1.PersistentVolumeClaimConditionType) *corev1.PersistentVolumeClaimCondition {
	for _, c := range claim.Status.Conditions {
		if c.Type == kind && c.Status == corev1.ConditionTrue {
			return &c
		}
	}
	return nil
}

// awaitsRestart is false for a pod that was made since the claim asked for one, so none is restarted twice.
func (s subject) awaitsRestart(held cluster.Objects, member string) bool {
	pod, pending := held.Pods[member], conditionOf(held.Claims[member], corev1.PersistentVolumeClaimFileSystemResizePending)
	return pod != nil && pending != nil && pod.CreationTimestamp.Before(&pending.LastTransitionTime) &&
		s.now.Sub(pending.LastTransitionTime.Time) >= resizePatience
}

// restartable is true of a replica, and of a primary that hands over when its pod is deleted.
func restartable(seen supervisor.Observation, member string) bool {
	return member != seen.Record.Primary || seen.Record.Sync.W > 0
}

// podToRemount returns a pod to restart for its file system, the primary's last, and only while all is well.
func (s subject) podToRemount(held cluster.Objects, seen *supervisor.Observation, growing []string) (pod *corev1.Pod) {
	if seen == nil || !seen.Serving() || !seen.Record.Settled(s.Intent(s.state)) || seen.Plan.Activity != "" || s.Bootstrapping() ||
		len(readyMembers(held, seen)) < len(seen.Record.Members) {
		return nil
	}
	for _, member := range growing {
		if s.awaitsRestart(held, member) && restartable(*seen, member) && (pod == nil || pod.Name == seen.Record.Primary) {
			pod = held.Pods[member]
		}
	}
	return pod
}

// withGrowth tells of volumes that lack the size of the spec. The Database stays Ready.
func (s subject) withGrowth(list []metav1.Condition, g growth) []metav1.Condition {
	if !meta.IsStatusConditionTrue(list, v1alpha1.ReadyCondition) {
		return list
	}
	if len(g.growing) > 0 && !meta.IsStatusConditionTrue(list, v1alpha1.ProgressingCondition) {
		message := fmt.Sprintf("waiting for the volumes of %s to grow to %s", strings.Join(g.growing, ", "), &s.Spec.Storage)
		meta.SetStatusCondition(&list, controller.True(v1alpha1.ProgressingCondition, growingReason, message))
		if !meta.IsStatusConditionTrue(list, v1alpha1.StalledCondition) {
			meta.SetStatusCondition(&list, controller.True(v1alpha1.ReconcilingCondition, growingReason, message))
		}
		if s.Status.Phase == v1alpha1.DatabaseHealthy {
			s.Status.Phase = v1alpha1.DatabaseUpdating
		}
	}
	if g.trouble == nil {
		return list
	}
	trouble := *g.trouble
	if other := meta.FindStatusCondition(list, v1alpha1.DegradedCondition); other.Status == metav1.ConditionTrue {
		trouble = *controller.Problemf(other.Reason, "%s; %s", other.Message, trouble.Message)
	}
	s.Status.Phase = v1alpha1.DatabaseDegraded
	meta.SetStatusCondition(&list, controller.Degraded(&trouble))
	return list
}
