package databasebackup

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// +kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=get;list;watch;create;patch

const (
	claimDeleted  = "ClaimDeleted"
	claimMismatch = "ClaimMismatch"

	defaultClaimSize = "10Gi"
)

// claim returns the claim that the operator makes, or nil if the user brings a claim or a bucket.
// It has no owner, so that the backups outlive the resource.
func (s reconcileState) claim() *corev1.PersistentVolumeClaim {
	volume := cmp.Or(s.Spec.Destination.Volume, &v1alpha1.Volume{})
	if s.Spec.Destination.URL != "" || volume.ClaimName != "" {
		return nil
	}
	size := ptr.Deref(volume.Size, resource.MustParse(defaultClaimSize))
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: s.owner().RetainedMeta(s.claimName()),
		Spec:       controller.ClaimSpec(size, string(volume.StorageClassName)),
	}
}

// ensureClaim returns a problem if the claim works but cannot be made what the spec says.
func (r *reconciler) ensureClaim(ctx context.Context, s reconcileState) (*v1alpha1.Problem, error) {
	want, have := s.claim(), &corev1.PersistentVolumeClaim{}
	if want == nil {
		return nil, r.checkUsersClaim(ctx, s)
	}
	created, err := r.children.Ensure(ctx, want, have)
	switch {
	case err != nil:
		return nil, fmt.Errorf("ensure claim %s: %w", want.Name, err)
	case created:
		// Whatever the status lists was on another volume.
		s.Status.Catalog, s.Status.RecoveryWindow, s.Status.PendingCheck = v1alpha1.Catalog{}, nil, s.Status.LastCheck != nil
		return nil, nil
	case !s.owner().Made(have):
		return nil, fault.Errorf(controller.NameTaken,
			"claim %s exists and was not made for this DatabaseBackup; "+
				"to use it or another, set spec.destination.volume.claimName", have.Name)
	case !have.DeletionTimestamp.IsZero():
		return nil, beingDeleted(have)
	}
	if class := want.Spec.StorageClassName; class != nil && !ptr.Equal(class, have.Spec.StorageClassName) {
		return controller.Problemf(claimMismatch,
			"claim %s cannot move to class %s; make a claim of that class, "+
				"and set spec.destination.volume.claimName", have.Name, *class), nil
	}
	if volume := s.Spec.Destination.Volume; volume != nil && volume.Size != nil {
		refusal, err := controller.GrowClaim(ctx, r.client, have, *volume.Size)
		if refusal == "" {
			return nil, err
		}
		return controller.Problemf(claimMismatch, "claim %s cannot grow to %s: %s", have.Name, volume.Size, refusal), nil
	}
	return nil, nil
}

// checkUsersClaim fails if the user has brought a claim, and that is being deleted.
func (r *reconciler) checkUsersClaim(ctx context.Context, s reconcileState) error {
	if s.claimName() == "" {
		return nil
	}
	claim := &corev1.PersistentVolumeClaim{}
	_, err := controller.Get(ctx, r.live, client.ObjectKey{Namespace: s.Namespace, Name: s.claimName()}, claim)
	if claim.DeletionTimestamp != nil {
		return beingDeleted(claim)
	}
	return err
}

// beingDeleted begins with the command that saves the backups, as a summary keeps only a message's two ends.
func beingDeleted(claim *corev1.PersistentVolumeClaim) error {
	if claim.Spec.VolumeName == "" {
		return fault.Errorf(claimDeleted, "claim %s is being deleted; it never had a volume, and goes once the Jobs that use it are deleted",
			claim.Name)
	}
	return fault.Errorf(claimDeleted, "to keep the backups, first run "+
		"`kubectl patch pv %s -p '{\"spec\":{\"persistentVolumeReclaimPolicy\":\"Retain\"}}'`; claim %s is being deleted, "+
		"which cannot be undone, and only the pods that mounted it hold it back; to use the volume again, delete their Jobs, "+
		"remove its spec.claimRef, make a claim with it as volumeName, and set spec.destination.volume.claimName; "+
		"unless the volume is set to Retain first, deleting those Jobs destroys the backups", claim.Spec.VolumeName, claim.Name)
}
