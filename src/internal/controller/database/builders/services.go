package builders

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// Services returns those that every Database has.
func (b Builder) Services() []*corev1.Service {
	members := b.service(b.Names().Members(), b.Selector())
	members.Spec.ClusterIP, members.Spec.PublishNotReadyAddresses = corev1.ClusterIPNone, true
	// By name, so that pods of a release without that port are not scraped.
	members.Spec.Ports = append(members.Spec.Ports,
		corev1.ServicePort{Name: metricsPort, Port: contract.MetricsPort, TargetPort: intstr.FromString(metricsPort)})
	return []*corev1.Service{members, b.service(b.Names().ReadWrite(), b.withRole(v1alpha1.RolePrimary)),
		b.service(b.Names().ReadOnly(), b.withRole(v1alpha1.RoleReplica))}
}

// ExternalService is that of spec.service.
func (b Builder) ExternalService() *corev1.Service {
	service, want := b.service(b.Names().External(), b.withRole(v1alpha1.RolePrimary)), b.Spec.Service
	service.Annotations = labels.Merge(want.Annotations, service.Annotations)
	service.Spec.Type, service.Spec.LoadBalancerSourceRanges = want.Type, want.SourceRanges
	return service
}

func (b Builder) withRole(role string) map[string]string {
	return labels.Merge(b.Selector(), labels.Set{v1alpha1.RoleLabel: role})
}

func (b Builder) service(name string, selector map[string]string) *corev1.Service {
	return &corev1.Service{ObjectMeta: b.Owner().ChildMeta(name), Spec: corev1.ServiceSpec{
		Selector: selector,
		Ports:    []corev1.ServicePort{{Name: b.Spec.Engine, Port: b.Engine().Port, TargetPort: intstr.FromInt32(b.Engine().Port)}},
	}}
}
