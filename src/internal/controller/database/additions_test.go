package database

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
)

func TestAPoolerComesAndGoesWithoutDisturbingMembersOrApplications(t *testing.T) {
	s := newFixture(t)
	s.start()
	revision := s.Resource().Status.Credentials.Revision
	s.MergePatch(`{"spec": {"pooler": {}}}`)
	s.Settle()
	pooler := read(s, "orders-pooler", &appsv1.Deployment{})
	children := []client.Object{pooler, read(s, "orders-pooler", &corev1.Service{}), read(s, "orders-pooler", &corev1.ConfigMap{}),
		read(s, "orders-pooler", &policyv1.PodDisruptionBudget{})}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.Key.Namespace, Name: "restricted"}, Spec: pooler.Spec.Template.Spec}
	assert.NoError(t, s.Create(t.Context(), pod, client.DryRunAll))
	members := labels.SelectorFromSet(read(s, "orders-members", &corev1.Service{}).Spec.Selector)
	assert.False(t, members.Matches(labels.Set(pooler.Spec.Template.Labels)))
	assert.Contains(t, string(read(s, "orders-app", &corev1.Secret{}).Data["pooler-uri"]), "@orders-pooler.")
	assert.Equal(t, revision, s.Resource().Status.Credentials.Revision)

	s.MergePatch(`{"spec": {"pooler": {"poolSize": 7}, "tls": {"required": true}}}`)
	s.Settle()
	assert.Equal(t, pooler.Generation, read(s, "orders-pooler", &appsv1.Deployment{}).Generation)
	assert.Contains(t, read(s, "orders-pooler", &corev1.ConfigMap{}).Data["pooler.json"], `"poolSize":7,"requireTLS":true`)

	s.MergePatch(`{"spec": {"pooler": null}}`)
	for _, child := range children {
		s.AwaitGone(child)
	}
}

func TestAPoolerGetsANewReleaseOnlyWithAnotherChange(t *testing.T) {
	s, upgraded := newState(), testConfig.Pods
	s.Spec.Pooler, upgraded.Image = &v1alpha1.Pooler{Replicas: 2}, "holdfast:2"
	have := s.poolerDeployment(s.builder(testConfig.Pods), "pgbouncer:1", &appsv1.Deployment{}, nil)
	release := func(image string, pods ...corev1.Pod) string {
		return s.poolerDeployment(s.builder(upgraded), image, have, pods).Spec.Template.Spec.InitContainers[0].Image
	}
	assert.Equal(t, testConfig.Pods.Image, release("pgbouncer:1"))
	assert.Equal(t, "holdfast:2", release("pgbouncer:2"))
	assert.Equal(t, "holdfast:2", release("pgbouncer:1", corev1.Pod{Status: corev1.PodStatus{InitContainerStatuses: []corev1.ContainerStatus{
		{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: controller.ImagePullBackOff}}},
	}}}))

	findings, err := (&reconciler{}).reconcilePooler(t.Context(), s)
	require.NoError(t, err)
	assert.Contains(t, findings.Problems[0].Message, "set the chart's pooler.image")
}

func TestTheExternalServiceKeepsWhatACloudHasAddedToIt(t *testing.T) {
	s := newFixture(t)
	s.start()
	s.MergePatch(`{"spec": {"service": {"annotations": {"a": "1", "b": "2"}, "sourceRanges": ["10.0.0.0/8"]}}}`)
	s.Settle()
	service := read(s, "orders-external", &corev1.Service{})
	assert.Equal(t, v1alpha1.RolePrimary, service.Spec.Selector[v1alpha1.RoleLabel])
	s.patch(service, `{"metadata": {"annotations": {"cloud": "id"}}, "spec": {"loadBalancerSourceRanges": null}}`)

	s.MergePatch(`{"spec": {"service": {"annotations": {"a": null}}}}`)
	s.Settle()
	after := read(s, "orders-external", &corev1.Service{})
	assert.Subset(t, after.Annotations, map[string]string{"b": "2", "cloud": "id"})
	assert.NotContains(t, after.Annotations, "a")
	assert.Equal(t, []string{"10.0.0.0/8"}, after.Spec.LoadBalancerSourceRanges)
	assert.Equal(t, service.Spec.Ports[0].NodePort, after.Spec.Ports[0].NodePort)

	s.MergePatch(`{"spec": {"service": {"type": "ClusterIP", "sourceRanges": null}}}`)
	s.Settle()
	assert.Equal(t, corev1.ServiceTypeClusterIP, read(s, "orders-external", &corev1.Service{}).Spec.Type)
	s.MergePatch(`{"spec": {"service": null}}`)
	s.AwaitGone(after)
}

func TestAPauseStopsThePodsAndKeepsAllElse(t *testing.T) {
	s := newFixture(t)
	db := s.manifest()
	db.Spec.Pooler = &v1alpha1.Pooler{}
	s.startWith(db)
	pod, claim := s.addMember("orders-0")
	replicas := func() []int32 {
		s.Settle()
		return []int32{*read(s, "orders", &appsv1.StatefulSet{}).Spec.Replicas, *read(s, "orders-pooler", &appsv1.Deployment{}).Spec.Replicas}
	}
	record := read(s, "orders-record", &corev1.ConfigMap{}).Data

	s.MergePatch(`{"spec": {"paused": true}}`)
	s.Await(v1alpha1.ReconcilingCondition, metav1.ConditionTrue, "Paused")
	assert.Equal(t, []int32{0, 0}, replicas())
	s.deleteAll(pod)
	s.Await(v1alpha1.ProgressingCondition, metav1.ConditionFalse, "Paused")
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, "Paused")
	assert.Nil(t, read(s, claim.Name, claim).DeletionTimestamp)
	assert.Equal(t, record, read(s, "orders-record", &corev1.ConfigMap{}).Data)

	s.MergePatch(`{"spec": {"paused": null}}`)
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionUnknown, "Resuming")
	assert.Equal(t, []int32{3, 2}, replicas())
}
