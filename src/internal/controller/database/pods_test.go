package database

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/controllertest"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/builders"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/cluster"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/rollout"
	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

var testConfig = Config{Pods: controllertest.Pods, Scope: controller.Everything(), ClusterDomain: "cluster.local",
	PoolerImage: "pgbouncer:1"}

func newState() reconcileState {
	return reconcileState{now: time.Now(), Cluster: cluster.Cluster{Database: &v1alpha1.Database{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "orders"},
		Spec: v1alpha1.DatabaseSpec{Engine: "postgres", Version: "17", Replicas: 3,
			Storage: resource.MustParse("1Gi"), Database: "app", Owner: "app"},
	}}}
}

// rolledOut returns the state as it is once all members have its spec.
func (s reconcileState) rolledOut() reconcileState {
	s.objects.State = s.InitialState()
	s.plan.Template = s.objects.State.Settings
	return s
}

func (s reconcileState) builder(defaults controller.PodDefaults) builders.Builder {
	return builders.Builder{Cluster: s.Cluster, Defaults: defaults, Settings: rollout.SettingsOf(s.Spec), Storage: s.Spec.Storage}
}

func TestTheAgentIsToldItsMemory(t *testing.T) {
	memory := func(size string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(size)}
	}
	for want, resources := range map[int64]*corev1.ResourceRequirements{
		256 << 20: nil,
		1 << 30:   {Requests: memory("1Gi")},
		2 << 30:   {Requests: memory("1Gi"), Limits: memory("2Gi")},
		0:         {},
	} {
		s := newState()
		s.Spec.Pod.Resources = resources
		config, err := contract.Decode(s.builder(testConfig.Pods).PodTemplate().Spec.Containers[0].Env[1].Value)
		require.NoError(t, err)
		assert.Equal(t, want, config.MemoryBytes)
	}
}

func TestAPodTakesTheUsersSettingsButNotThoseOfJobs(t *testing.T) {
	s, defaults := newState(), testConfig.Pods
	defaults.Proxy = []corev1.EnvVar{{Name: "HTTPS_PROXY", Value: "http://proxy"}}
	defaults.Pod = v1alpha1.Pod{NodeSelector: map[string]string{"pool": "spot"},
		ImagePullSecrets: []corev1.LocalObjectReference{{Name: "mirror"}}}
	assert.Len(t, s.builder(defaults).PodTemplate().Spec.Affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution, 2)

	s.Spec.Version = "17.2"
	s.Spec.Pod = v1alpha1.Pod{
		Affinity: &corev1.Affinity{},
		Labels:   map[string]string{v1alpha1.RoleLabel: v1alpha1.RolePrimary},
		Sidecars: []v1alpha1.Sidecar{{Name: "exporter", Image: "exporter"}},
	}
	pod := s.builder(defaults).PodTemplate()
	assert.Equal(t, "postgres:17.2", pod.Spec.Containers[0].Image)
	assert.Equal(t, &corev1.Affinity{}, pod.Spec.Affinity)
	assert.NotContains(t, pod.Labels, v1alpha1.RoleLabel)
	assert.Empty(t, pod.Spec.NodeSelector)
	assert.Len(t, pod.Spec.ImagePullSecrets, 1)
	assert.NotContains(t, pod.Spec.Containers[0].Env, defaults.Proxy[0])
	assert.False(t, *pod.Spec.AutomountServiceAccountToken)
	assert.Empty(t, pod.Spec.InitContainers[1].VolumeMounts, "a sidecar gets neither the token nor the passwords")
}

func TestIstioLeavesTheAgentsPortAlone(t *testing.T) {
	const annotation = "traffic.sidecar.istio.io/excludeInboundPorts"
	s := newState()
	assert.Equal(t, "8443", s.builder(testConfig.Pods).PodTemplate().Annotations[annotation])
	s.Spec.Pod.Annotations = map[string]string{annotation: "9187"}
	assert.Equal(t, "9187,8443", s.builder(testConfig.Pods).PodTemplate().Annotations[annotation])
	assert.Equal(t, "9187", s.Spec.Pod.Annotations[annotation])
}

func TestANewOperatorOrScalingOutdatesNoPod(t *testing.T) {
	s := newState()
	pod := &corev1.Pod{ObjectMeta: s.builder(testConfig.Pods).PodTemplate().ObjectMeta}
	s.Spec.Replicas = 5
	s.Spec.Users, s.Spec.Pooler, s.Spec.TLS.Required = []v1alpha1.DatabaseUser{{Name: "web"}}, &v1alpha1.Pooler{}, true
	upgraded := testConfig.Pods
	upgraded.Image = "holdfast:2"
	assert.Equal(t, pod.Annotations, s.builder(upgraded).PodTemplate().Annotations)
	assert.False(t, s.rolledOut().outdated(pod))
	s.Spec.Pod.PriorityClassName = "high"
	assert.True(t, s.rolledOut().outdated(pod))
}

func TestAnnotationsThatPredateTheRecordDoNothing(t *testing.T) {
	s := newState()
	s.Annotations = map[string]string{v1alpha1.PromoteAnnotation: "orders-2", v1alpha1.AcceptDataLossAnnotation: "old"}
	record, err := failover.Decode(s.NewRecord(failover.New(s.MemberNames(3))).Data[contract.RecordKey])
	require.NoError(t, err)
	assert.Equal(t, record, failover.Step(record, s.Intent(s.objects.State), failover.Observation{}))
}
