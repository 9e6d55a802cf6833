package databasebackup

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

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
		return nil, nil
	}
	created, err := r.children.Ensure(ctx, want, have)
	switch {
	case err != nil:
		return nil, fmt.Errorf("ensure claim %s: %w", want.Name, err)
	case created:
		// Whatever the status lists was on another volume.
		s.Status.Catalog, s.Status.PendingCheck = v1alpha1.Catalog{}, s.Status.LastCheck != nil
		return nil, nil
	case !s.owner().Made(have):
		return nil, fault.Errorf(controller.NameTaken,
			"claim %s exists and was not made for this DatabaseBackup; "+
				"to use it or another, set spec.destination.volume.claimName", have.Name)
	case !have.DeletionTimestamp.IsZero():
		return nil, fault.Errorf(claimDeleted,
			"claim %s is being deleted with its backups; it goes once the Jobs that used it are deleted, and a new one is made", have.Name)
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
