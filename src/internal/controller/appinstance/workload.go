package appinstance

import (
	"cmp"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
)

const (
	roleApp     = "app"
	roleMigrate = "migrate"

	appContainer = "app"

	credentialsAnnotation = "holdfast.dev/credentials-revision"
	// inputsAnnotation is a digest of what a migration's Job was made from.
	inputsAnnotation = "holdfast.dev/inputs"
)

func (s reconcileState) labels(role string) labels.Set {
	return labels.Merge(s.owner().RetainedMeta("").Labels, labels.Set{jobs.RoleLabel: role})
}

// selector must never change, as a Deployment's cannot.
func (s reconcileState) selector() labels.Set {
	return labels.Set{controller.KindLabel: v1alpha1.AppInstanceKind,
		controller.NameLabel: s.labels(roleApp)[controller.NameLabel], jobs.RoleLabel: roleApp}
}

func (s reconcileState) deployment(restartedAt string) *appsv1.Deployment {
	main := corev1.Container{Name: appContainer, Image: s.Status.Image, Command: s.Spec.Command, Args: s.Spec.Args,
		LivenessProbe: s.Spec.LivenessProbe, StartupProbe: s.Spec.StartupProbe}
	if s.Spec.Port != 0 {
		main.Ports = []corev1.ContainerPort{{ContainerPort: s.Spec.Port}}
		main.ReadinessProbe = s.probe()
	}
	template := s.pod(roleApp, main, s.Status.Database)
	if bound := s.Status.Database; bound != nil {
		template.Annotations[credentialsAnnotation] = bound.CredentialsRevision
	}
	if restartedAt != "" {
		template.Annotations[controller.RestartedAtAnnotation] = restartedAt
	}
	// An image that does not come up costs no running pod.
	strategy := appsv1.DeploymentStrategy{
		Type:          appsv1.RollingUpdateDeploymentStrategyType,
		RollingUpdate: &appsv1.RollingUpdateDeployment{MaxUnavailable: new(intstr.FromInt32(0))},
	}
	if len(s.claims.onePod) > 0 {
		strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
	}
	return &appsv1.Deployment{ObjectMeta: s.owner().ChildMeta(s.Name), Spec: appsv1.DeploymentSpec{
		Replicas: s.Spec.Replicas, Selector: &metav1.LabelSelector{MatchLabels: s.selector()}, Template: template, Strategy: strategy,
	}}
}

func (s reconcileState) probe() *corev1.Probe {
	probe, port := &corev1.Probe{PeriodSeconds: 5}, intstr.FromInt32(s.Spec.Port)
	if s.Spec.ReadinessPath == "" {
		probe.TCPSocket = &corev1.TCPSocketAction{Port: port}
	} else {
		probe.HTTPGet = &corev1.HTTPGetAction{Port: port, Path: s.Spec.ReadinessPath}
	}
	return probe
}

func (s reconcileState) service() *corev1.Service {
	return &corev1.Service{ObjectMeta: s.owner().ChildMeta(s.Name), Spec: corev1.ServiceSpec{
		Selector: s.selector(),
		Ports:    []corev1.ServicePort{{Name: roleApp, Port: s.Spec.Port, TargetPort: intstr.FromInt32(s.Spec.Port)}},
	}}
}

// migrationJob is suspended, so that it can be recorded before it runs.
func (s reconcileState) migrationJob(m *v1alpha1.Migration) *batchv1.Job {
	template := s.pod(roleMigrate, corev1.Container{Name: controller.MainContainer, Image: m.Image, Command: s.Spec.Migrate.Command},
		s.migrationLogin())
	template.Spec.RestartPolicy = corev1.RestartPolicyNever
	template.Annotations = labels.Merge(jobs.NoEvictionAnnotations(), template.Annotations)
	j := &batchv1.Job{
		ObjectMeta: s.owner().ChildMeta(jobs.Name(s.owner(), roleMigrate, m.ID)),
		Spec:       batchv1.JobSpec{Suspend: new(true), BackoffLimit: new(int32(0)), Template: template},
	}
	j.Labels, j.Annotations[inputsAnnotation] = s.labels(roleMigrate), s.jobInputs()
	if timeout := s.Spec.Migrate.Timeout; timeout != nil {
		j.Spec.ActiveDeadlineSeconds = new(int64(timeout.Duration / time.Second))
	}
	return j
}

func (s reconcileState) jobInputs() string {
	return controller.Digest(v1alpha1.AppInstanceSpec{Image: s.Spec.Image, ClusterRef: s.Spec.ClusterRef,
		Migrate: s.Spec.Migrate, Pod: s.Spec.Pod, User: s.Spec.User, EnvFrom: s.Spec.EnvFrom, Volumes: s.Spec.Volumes})
}

// pod takes none of the operator's defaults: they are for Holdfast's programs, and upgrading the operator
// must restart no application.
func (s reconcileState) pod(role string, main corev1.Container, login *v1alpha1.BoundDatabase) corev1.PodTemplateSpec {
	own := s.owner().RetainedMeta("")
	own.Labels = s.labels(role)
	pod := controller.PodDefaults{}.NewPod(own, &s.Spec.Pod)
	main.Resources = ptr.Deref(s.Spec.Pod.Resources, corev1.ResourceRequirements{})

	// Images that start as root need their capabilities, so they are dropped only where root is ruled out.
	nonRoot := cmp.Or(s.Spec.Pod.SecurityContext, &corev1.PodSecurityContext{}).RunAsNonRoot
	if ptr.Deref(nonRoot, s.restricted) {
		main.SecurityContext = &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		}
	} else {
		pod.Template.Spec.SecurityContext.RunAsNonRoot = nonRoot
	}
	if login != nil {
		giveCredentials(pod, &main, login)
	}
	main.EnvFrom = s.Spec.EnvFrom
	s.mountVolumes(pod, &main, role)
	pod.AddMain(main)
	return pod.Template
}
