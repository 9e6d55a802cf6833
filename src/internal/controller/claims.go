package controller

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ClaimSpec returns that of a volume for one node. A class of "" is the cluster's default.
func ClaimSpec(size resource.Quantity, class string) corev1.PersistentVolumeClaimSpec {
	spec := corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: size}},
	}
	if class != "" {
		spec.StorageClassName = &class
	}
	return spec
}

// GrowClaim raises what a claim asks for, and returns the API server's words if it refuses. It leaves
// a claim that is not bound yet, as Kubernetes resizes none.
func GrowClaim(
	ctx context.Context, c client.Writer, claim *corev1.PersistentVolumeClaim, size resource.Quantity,
) (refusal string, err error) {
	if claim.Status.Phase != corev1.ClaimBound || claim.Spec.Resources.Requests.Storage().Cmp(size) >= 0 {
		return "", nil
	}
	grown := claim.DeepCopy()
	grown.Spec.Resources.Requests[corev1.ResourceStorage] = size
	switch err := c.Patch(ctx, grown, client.MergeFrom(claim)); {
	case apierrors.IsForbidden(err), apierrors.IsInvalid(err):
		return err.Error(), nil
	case client.IgnoreNotFound(err) != nil:
		return "", fmt.Errorf("grow claim %s: %w", claim.Name, err)
	}
	return "", nil
}
