// Package builders returns the Kubernetes objects that a Database should have. It does no I/O.
package builders

import (
	"cmp"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/cluster"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/rollout"
	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// Builder builds the objects of one Database.
type Builder struct {
	cluster.Cluster
	Defaults controller.PodDefaults
	// Settings are those that new pods get. They differ from the spec until a rollout has accepted it.
	Settings rollout.Settings
	// PinnedTag, if set, takes the place of their version in the stock image.
	PinnedTag string
	// Storage is the size of new claims.
	Storage resource.Quantity
}

const (
	agentPort             = "agent"
	metricsPort           = "metrics"
	istioBypassAnnotation = "traffic.sidecar.istio.io/excludeInboundPorts"
)

// Claim returns a member's claim, or with cluster.DataVolume for a name, their template.
func (b Builder) Claim(name string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: b.Owner().RetainedMeta(name),
		Spec:       controller.ClaimSpec(b.Storage, string(b.Spec.StorageClassName)),
	}
}

func (b Builder) StatefulSet(members []string) *appsv1.StatefulSet {
	claim := *b.Claim(cluster.DataVolume)
	claim.Namespace = ""
	set := &appsv1.StatefulSet{
		ObjectMeta: b.Owner().ChildMeta(b.Name),
		Spec: appsv1.StatefulSetSpec{
			Replicas:             new(int32(len(members))), //nolint:gosec // A Database has a handful of members.
			ServiceName:          b.Names().Members(),
			Selector:             &metav1.LabelSelector{MatchLabels: b.Selector()},
			PodManagementPolicy:  appsv1.ParallelPodManagement,
			UpdateStrategy:       appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
			Template:             b.PodTemplate(),
			VolumeClaimTemplates: []corev1.PersistentVolumeClaim{claim},
		},
	}
	if first := failover.Ordinal(members[0]); first > 0 {
		set.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: int32(first)} //nolint:gosec // As above.
	}
	return set
}

// podDefaults keeps of what is set for Jobs only the way to the images. Their placement and sizes
// would not suit a server, and their proxy would stand between the agent and the API server.
func (b Builder) podDefaults(memory string) controller.PodDefaults {
	defaults := b.Defaults
	defaults.Proxy = nil
	defaults.Pod = v1alpha1.Pod{
		ImagePullSecrets: defaults.Pod.ImagePullSecrets,
		Resources: &corev1.ResourceRequirements{Requests: corev1.ResourceList{
			corev1.ResourceCPU:    resource.MustParse("100m"),
			corev1.ResourceMemory: resource.MustParse(memory),
		}},
	}
	return defaults
}

func (b Builder) PodTemplate() corev1.PodTemplateSpec {
	own := b.Owner().RetainedMeta("")
	own.Annotations[cluster.SettingsAnnotation], own.Annotations[cluster.DataAnnotation] = b.Settings.PodDigest(), b.Settings.Data()
	if b.PinnedTag != "" {
		own.Annotations[cluster.PinnedAnnotation] = b.PinnedTag
	}
	pod := b.podDefaults(b.Engine().Memory).NewPod(own, &b.Settings.Pod)
	pod.AddMain(b.agentContainer(pod))
	delete(pod.Template.Labels, v1alpha1.RoleLabel)
	// The operator dials the agent's address with TLS of its own, which a sidecar that demands Istio's would refuse.
	annotations := pod.Template.Annotations
	annotations[istioBypassAnnotation] = strings.TrimPrefix(fmt.Sprint(annotations[istioBypassAnnotation], ",", contract.Port), ",")

	spec := &pod.Template.Spec
	spec.ServiceAccountName = b.Names().Members()
	spec.TerminationGracePeriodSeconds = new(int64(contract.GracePeriodSeconds))
	spec.Affinity = cmp.Or(spec.Affinity, spreading(b.Selector()))
	return pod.Template
}

func (b Builder) agentContainer(pod *controller.Pod) corev1.Container {
	image := b.Defaults.StockImage(&v1alpha1.Server{Flavor: b.Spec.Engine, Major: cmp.Or(b.PinnedTag, b.Settings.Version)})
	c := pod.Container(controller.MainContainer, cmp.Or(b.Settings.Pod.Image, image), contract.Command)
	c.Env = append(c.Env,
		corev1.EnvVar{Name: contract.ConfigVariable, Value: b.agentConfig(c.Resources).Encode()},
		corev1.EnvVar{Name: contract.NameVariable,
			ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}}},
	)
	c.Ports = []corev1.ContainerPort{{Name: b.Spec.Engine, ContainerPort: b.Engine().Port},
		{Name: agentPort, ContainerPort: contract.Port}, {Name: metricsPort, ContainerPort: contract.MetricsPort}}
	c.ReadinessProbe = httpsProbe(contract.ReadyPath, 1, 3)
	c.LivenessProbe = httpsProbe(contract.LivePath, 10, 12)

	c.VolumeMounts = append(c.VolumeMounts,
		corev1.VolumeMount{Name: cluster.DataVolume, MountPath: contract.VolumeDir},
		// The runtime's own 64 MiB are too few for parallel queries.
		pod.Mount("shm", "/dev/shm", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}}),
		pod.MountReadOnly("credentials", contract.CredentialsDir,
			corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: b.Names().Credentials()}}),
		pod.MountReadOnly("tls", contract.TLSDir, corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: b.Names().TLS()}}),
		pod.MountReadOnly("api-token", contract.ServiceAccountDir, apiToken()),
	)
	return c
}

func (b Builder) agentConfig(resources corev1.ResourceRequirements) contract.Config {
	return contract.Config{
		Engine:       b.Spec.Engine,
		Version:      b.Settings.Version,
		Series:       b.Settings.Series(),
		Namespace:    b.Namespace,
		Record:       b.Names().Record(),
		Domain:       b.Domain(),
		Database:     string(b.Spec.Database),
		Owner:        string(b.Spec.Owner),
		Parameters:   b.Settings.Parameters,
		MemoryBytes:  cmp.Or(resources.Limits.Memory().Value(), resources.Requests.Memory().Value()),
		StorageBytes: b.Storage.Value(),
		FromFiles:    b.Status.Bootstrap != nil && b.Status.Bootstrap.FromFiles,
	}
}

func httpsProbe(path string, periodSeconds, failures int32) *corev1.Probe {
	get := &corev1.HTTPGetAction{Scheme: corev1.URISchemeHTTPS, Port: intstr.FromString(agentPort), Path: path}
	return &corev1.Probe{
		ProbeHandler:     corev1.ProbeHandler{HTTPGet: get},
		PeriodSeconds:    periodSeconds,
		TimeoutSeconds:   3,
		FailureThreshold: failures,
	}
}

// apiToken is what Kubernetes would mount in every container, sidecars included.
func apiToken() corev1.VolumeSource {
	return corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{
		{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: corev1.ServiceAccountTokenKey}},
		{ConfigMap: &corev1.ConfigMapProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: "kube-root-ca.crt"},
			Items:                []corev1.KeyToPath{{Key: corev1.ServiceAccountRootCAKey, Path: corev1.ServiceAccountRootCAKey}},
		}},
	}}}
}

// spreading is a preference, so that a cluster of one node can run a Database too.
func spreading(pods map[string]string) *corev1.Affinity {
	apart := func(topology string, weight int32) corev1.WeightedPodAffinityTerm {
		return corev1.WeightedPodAffinityTerm{Weight: weight, PodAffinityTerm: corev1.PodAffinityTerm{
			TopologyKey: topology, LabelSelector: &metav1.LabelSelector{MatchLabels: pods},
		}}
	}
	return &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{
			apart(corev1.LabelHostname, 100), apart(corev1.LabelTopologyZone, 50),
		},
	}}
}

func (b Builder) DisruptionBudget(size int) *policyv1.PodDisruptionBudget {
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: b.Owner().ChildMeta(b.Name), Spec: policyv1.PodDisruptionBudgetSpec{
		Selector:       &metav1.LabelSelector{MatchLabels: b.Selector()},
		MaxUnavailable: new(intstr.FromInt32(1)),
	}}
	if size == 1 {
		// Otherwise a lone member that is not ready would block a drain.
		budget.Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow)
	}
	return budget
}

func (b Builder) ServiceAccount() *corev1.ServiceAccount {
	return &corev1.ServiceAccount{ObjectMeta: b.Owner().ChildMeta(b.Names().Members()), AutomountServiceAccountToken: new(false)}
}

func (b Builder) Role() *rbacv1.Role {
	return &rbacv1.Role{ObjectMeta: b.Owner().ChildMeta(b.Names().Members()), Rules: []rbacv1.PolicyRule{{
		APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: []string{b.Names().Record()}, Verbs: []string{"get"},
	}}}
}

func (b Builder) RoleBinding() *rbacv1.RoleBinding {
	name := b.Names().Members()
	return &rbacv1.RoleBinding{
		ObjectMeta: b.Owner().ChildMeta(name),
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: b.Namespace, Name: name}},
	}
}
