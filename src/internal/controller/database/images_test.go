package database

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/cluster"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

func TestAMovingTagIsHeldAtTheReleaseThatRuns(t *testing.T) {
	w := newHealthyCluster(3)
	w.Spec.Engine, w.Spec.Version = "mysql", "9"
	w.reconcileState = w.rolledOut()
	run := func(member, release string) string {
		w.objects.Pods[member].Annotations[cluster.SettingsAnnotation] = w.plan.Template.PodDigest()
		w.edit(member, func(s *contract.Status) { s.Version = release })
		w.updateImageTag()
		return w.pinnedTag()
	}
	assert.Empty(t, run("orders-0", ""))
	assert.Equal(t, "9.9", run("orders-0", "9.9.1"))
	assert.Equal(t, "9.10", run("orders-1", "9.10.0"), "data cannot go back")
	assert.Equal(t, "9.10", run("orders-1", ""))

	w.plan.Template.Version = "9.11"
	assert.Empty(t, run("orders-2", "9.11.0"), "a canary gets the version that it tries")
	assert.Equal(t, "9.10", w.Status.ImageTag, "and goes back to the earlier one if it fails")
	w.objects.State.Settings = w.plan.Template
	run("orders-2", "9.11.0")
	assert.Empty(t, w.Status.ImageTag)
}

func (s fixture) failToPull(pod *corev1.Pod, reason string) {
	pod = read(s, pod.Name, &corev1.Pod{})
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: controller.MainContainer, Image: pod.Spec.Containers[0].Image,
		State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}}}
	require.NoError(s.T, s.Status().Update(s.T.Context(), pod))
}

func TestAMirrorWithoutTheReleaseGetsTheMovingTagAgain(t *testing.T) {
	s := newFixture(t)
	db := s.manifest()
	db.Spec.Engine, db.Spec.Version = "mysql", "9"
	s.startWith(db)
	running, _ := s.addMember("orders-0")
	image := func() string {
		s.Settle()
		return read(s, "orders", &appsv1.StatefulSet{}).Spec.Template.Spec.Containers[0].Image
	}
	require.NoError(t, s.Status().Patch(t.Context(), db, client.RawPatch(types.MergePatchType, []byte(`{"status": {"imageTag": "9.6"}}`))))
	assert.Equal(t, "mysql:9.6", image())

	pinned, _ := s.addMember("orders-1")
	s.failToPull(pinned, "ErrImagePull")
	s.AwaitGone(pinned)
	s.AwaitEvent(corev1.EventTypeWarning, "ReleaseNotPinned")
	assert.Equal(t, "mysql:9", image())
	assert.Equal(t, running.UID, read(s, running.Name, &corev1.Pod{}).UID)
}

func TestAShortImageNameIsExplainedAndReplacedOnlyWhereItIsRefused(t *testing.T) {
	s := newFixture(t)
	s.start()
	running, _ := s.addMember("orders-0")
	refused, _ := s.addMember("orders-1")
	s.failToPull(refused, "ImageInspectError")
	db := s.Await(v1alpha1.ReadyCondition, metav1.ConditionFalse, controller.ImagePullBackOff)
	assert.Contains(t, db.Status.Summary, "docker.io/library/")

	upgraded := reconcileState{Cluster: cluster.Cluster{Database: db}, stockRepository: "docker.io/library/postgres"}.rolledOut()
	assert.True(t, upgraded.needsAnotherImageName(read(s, refused.Name, &corev1.Pod{})))
	assert.False(t, upgraded.needsAnotherImageName(running))
	assert.False(t, upgraded.outdated(running))
}
