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
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/cluster"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/health"
)

// +kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=patch

const (
	growingReason = "GrowingVolumes"
	cannotGrow    = "CannotGrow"
	restartNeeded = "RestartNeeded"

	// resizeTimeout is how long the kubelet has to grow a file system that is in use, as most can be.
	resizeTimeout = 5 * time.Minute
)

// applyStatefulSet makes it again when the size of its claims has changed, which Kubernetes lets nobody
// edit. Its pods are orphaned and taken over, and so go on running.
func (r *reconciler) applyStatefulSet(ctx context.Context, s reconcileState, want *appsv1.StatefulSet) error {
	have := &appsv1.StatefulSet{}
	if created, err := r.client.Children.Ensure(ctx, want, have); created || err != nil {
		return err
	}
	outgrown := slices.ContainsFunc(have.Spec.VolumeClaimTemplates, func(claim corev1.PersistentVolumeClaim) bool {
		return !claim.Spec.Resources.Requests.Storage().Equal(s.storage)
	})
	if outgrown {
		want.Spec.VolumeClaimTemplates = have.Spec.VolumeClaimTemplates
	}
	// This also shows that it is this Database's, and that the API server would take its successor.
	err := controller.Apply(ctx, r.client.Children, s.Owner(), want,
		func(set *appsv1.StatefulSet) *appsv1.StatefulSetSpec { return &set.Spec })
	if err != nil || !outgrown {
		return err
	}
	return r.client.DeleteUnchanged(ctx, have, client.PropagationPolicy(metav1.DeletePropagationOrphan))
}

// growVolumes asks for the wanted size on every claim. Only the API server's refusal tells that a class
// cannot expand, as an operator that is confined to namespaces may not read one.
func (r *reconciler) growVolumes(ctx context.Context, s reconcileState) (f health.Findings, err error) {
	var growing []string
	var problem *v1alpha1.Problem
	for _, member := range slices.Sorted(maps.Keys(s.objects.Claims)) {
		claim := s.objects.Claims[member]
		if !inUse(claim) {
			continue
		}
		refusal, err := controller.GrowClaim(ctx, r.client, claim, s.storage)
		if err != nil {
			return f, err
		}
		if claim.Status.Capacity.Storage().Cmp(s.storage) >= 0 {
			continue
		}
		if refused := s.growthProblem(claim, refusal); refused != nil {
			problem = cmp.Or(problem, refused)
			continue
		}
		growing = append(growing, member)
		if s.awaitsRestart(member) && s.observed != nil && s.observed.Record != nil && !s.restartable(member) {
			problem = cmp.Or(problem, controller.Problemf(restartNeeded, "the file system of %s grows only with a new pod, "+
				"and no other member can take over unaided; delete the pod when clients can wait", member))
		}
	}
	if problem != nil {
		f.Problems = append(f.Problems, problem)
	}
	if len(growing) > 0 {
		f.Work = append(f.Work, controller.Problemf(growingReason, "waiting for the volumes of %s to grow to %s", strings.Join(growing, ", "), &s.storage))
	}
	if pod := s.podToRemount(growing); pod != nil {
		err = r.client.DeleteUnchanged(ctx, pod)
	}
	return f, err
}

func inUse(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Status.Phase == corev1.ClaimBound && !cluster.Deleting(claim)
}

// updateStorageStatus notes the size that all volumes have. What a provider gave beyond the request does not count,
// so that the spec can always go back to its earlier value.
func (s reconcileState) updateStorageStatus() {
	var sizes []*resource.Quantity
	for _, claim := range s.objects.Claims {
		if inUse(claim) && !claim.Status.Capacity.Storage().IsZero() {
			sizes = append(sizes, claim.Status.Capacity.Storage(), claim.Spec.Resources.Requests.Storage())
		}
	}
	if len(sizes) == 0 {
		return
	}
	least := slices.MinFunc(sizes, func(a, b *resource.Quantity) int { return a.Cmp(*b) })
	if s.Status.Storage == nil || !least.Equal(*s.Status.Storage) {
		s.Status.Storage = least
	}
}

func (s reconcileState) growthProblem(claim *corev1.PersistentVolumeClaim, refusal string) *v1alpha1.Problem {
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
	undo := fmt.Sprint("set storage back to ", cmp.Or(s.Status.Storage, claim.Status.Capacity.Storage()))
	if s.Spec.AutoGrow != nil && s.storage.Cmp(s.Spec.Storage) > 0 {
		undo = "remove autoGrow"
	}
	return controller.Problemf(cannotGrow, "claim %s of storage class %q cannot grow to %s: %s; "+
		"let the class expand volumes if its driver can, or %s", claim.Name, ptr.Deref(claim.Spec.StorageClassName, ""), &s.storage, refusal, undo)
}

func conditionOf(claim *corev1.PersistentVolumeClaim,
	kind corev1.PersistentVolumeClaimConditionType) *corev1.PersistentVolumeClaimCondition {
	for _, c := range claim.Status.Conditions {
		if c.Type == kind && c.Status == corev1.ConditionTrue {
			return &c
		}
	}
	return nil
}

// awaitsRestart is false for a pod that was made since the claim asked for one, so none is restarted twice.
func (s reconcileState) awaitsRestart(member string) bool {
	pod, pending := s.objects.Pods[member], conditionOf(s.objects.Claims[member], corev1.PersistentVolumeClaimFileSystemResizePending)
	return pod != nil && pending != nil && pod.CreationTimestamp.Before(&pending.LastTransitionTime) &&
		s.now.Sub(pending.LastTransitionTime.Time) >= resizeTimeout
}

// restartable is true of a replica, and of a primary that hands over when its pod is deleted.
func (s reconcileState) restartable(member string) bool {
	return member != s.observed.Record.Primary || s.observed.Record.Sync.W > 0
}

// podToRemount returns a pod to restart for its file system, the primary's last, and only while all is well.
func (s reconcileState) podToRemount(growing []string) (pod *corev1.Pod) {
	if s.observed == nil || !s.observed.Serving() || !s.observed.Record.Settled(s.Intent(s.objects.State)) ||
		s.observed.Plan.Activity != "" || s.Bootstrapping() || len(s.readyMembers()) < len(s.observed.Record.Members) {
		return nil
	}
	for _, member := range growing {
		if s.awaitsRestart(member) && s.restartable(member) && (pod == nil || pod.Name == s.observed.Record.Primary) {
			pod = s.objects.Pods[member]
		}
	}
	return pod
}
