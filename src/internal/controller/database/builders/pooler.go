package builders

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// PoolerSelector matches the pooler's pods. Their name label is not the Database's, as the members' selector would
// then match them too.
func (b Builder) PoolerSelector() map[string]string {
	selector := b.Selector()
	selector[controller.NameLabel] += ".pooler"
	return selector
}

// PoolerDeployment runs PgBouncer from image.
func (b Builder) PoolerDeployment(image string, replicas int32) *appsv1.Deployment {
	own := b.Owner().RetainedMeta("")
	own.Labels = b.PoolerSelector()
	pod := b.podDefaults("64Mi").NewPod(own, &b.Spec.Pooler.Pod)
	c := pod.Container(controller.MainContainer, image, contract.PoolerCommand)
	c.Ports = []corev1.ContainerPort{{Name: b.Spec.Engine, ContainerPort: contract.PostgresPort}}
	// A pooler is ready without a primary too, as its clients then wait.
	c.ReadinessProbe = &corev1.Probe{PeriodSeconds: 2, TimeoutSeconds: 3,
		ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(contract.PostgresPort)}}}
	keys := []string{contract.PoolerAccount.UsernameKey(), contract.PoolerAccount.PasswordKey()}
	c.VolumeMounts = append(c.VolumeMounts,
		pod.MountReadOnly("settings", contract.PoolerDir, corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{
			LocalObjectReference: corev1.LocalObjectReference{Name: b.Names().Pooler()},
		}}),
		pod.MountReadOnly("credentials", contract.CredentialsDir, corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{
			SecretName: b.Names().Credentials(), Items: seq.Map(keys, func(key string) corev1.KeyToPath { return corev1.KeyToPath{Key: key, Path: key} }),
		}}),
		pod.MountReadOnly("tls", contract.TLSDir, corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: b.Names().TLS()}}),
	)
	pod.AddMain(c)
	pod.Template.Spec.Affinity = cmp.Or(pod.Template.Spec.Affinity, spreading(b.PoolerSelector()))
	return &appsv1.Deployment{ObjectMeta: b.Owner().ChildMeta(b.Names().Pooler()), Spec: appsv1.DeploymentSpec{
		Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: b.PoolerSelector()}, Template: pod.Template,
		Strategy: appsv1.DeploymentStrategy{
			Type:          appsv1.RollingUpdateDeploymentStrategyType,
			RollingUpdate: &appsv1.RollingUpdateDeployment{MaxUnavailable: new(intstr.FromInt32(0))},
		},
	}}
}

// PoolerSettings is apart from the pods, so that a change disconnects no client.
func (b Builder) PoolerSettings() *corev1.ConfigMap {
	config := contract.PoolerConfig{Host: b.Host(b.Names().ReadWrite()), Sessions: b.Spec.Pooler.Mode == v1alpha1.PoolSession,
		PoolSize: b.Spec.Pooler.PoolSize, RequireTLS: b.Spec.TLS.Required}
	return &corev1.ConfigMap{ObjectMeta: b.Owner().ChildMeta(b.Names().Pooler()), Data: map[string]string{contract.PoolerConfigKey: config.Encode()}}
}

func (b Builder) PoolerService() *corev1.Service {
	return b.service(b.Names().Pooler(), b.PoolerSelector())
}

func (b Builder) PoolerDisruptionBudget() *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{ObjectMeta: b.Owner().ChildMeta(b.Names().Pooler()), Spec: policyv1.PodDisruptionBudgetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: b.PoolerSelector()}, MaxUnavailable: new(intstr.FromInt32(1)),
		UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
	}}
}
