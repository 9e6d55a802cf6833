package database

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/builders"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/health"
)

// +kubebuilder:rbac:groups="",resources=services,verbs=delete

// appliedAnnotation lists the keys of spec.service.annotations. One that leaves the spec is removed, and those of a
// cloud's controller stay.
const appliedAnnotation = "holdfast.dev/applied-annotations"

func (r *reconciler) reconcileExternalService(ctx context.Context, s reconcileState) (f health.Findings, err error) {
	if s.Spec.Service == nil {
		return f, r.client.DeleteControlled(ctx, s.Cluster, s.Names().External(), &corev1.Service{})
	}
	want, have := builders.Builder{Cluster: s.Cluster}.ExternalService(), &corev1.Service{}
	want.Annotations[appliedAnnotation] = strings.Join(slices.Sorted(maps.Keys(s.Spec.Service.Annotations)), " ")
	if _, err := controller.Get(ctx, r.client, client.ObjectKeyFromObject(want), have); err != nil {
		return f, err
	}
	count := len(have.Annotations)
	for _, key := range strings.Fields(have.Annotations[appliedAnnotation]) {
		if _, wanted := want.Annotations[key]; !wanted {
			delete(have.Annotations, key)
		}
	}
	if len(have.Annotations) < count && metav1.IsControlledBy(have, s) {
		if err := r.client.Update(ctx, have); err != nil {
			return f, fmt.Errorf("remove annotations of Service %s: %w", have.Name, err)
		}
	}
	if want.Spec.Type == corev1.ServiceTypeLoadBalancer {
		want.Spec.LoadBalancerClass = have.Spec.LoadBalancerClass // a cloud's webhook sets it, and it cannot change
	}
	return f, controller.Apply(ctx, r.client.Children, s.Owner(), want, serviceSpec)
}
