package databasebackup

import (
	"testing"
	"time"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/runtime/conditions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/controllertest"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
)

func TestJobsOnADeadNodeFailAndHoldUpNoOther(t *testing.T) {
	running := newFixture(t).apply().ready()
	checking := running.beside("checking").apply()
	run := running.fire()
	pods := []*corev1.Pod{running.Schedule(run, controllertest.Running),
		checking.Schedule(checking.NextJob(jobs.RoleCheck), controllertest.Running)}
	running.SkipAhead(t, 20*time.Second)
	for _, pod := range pods {
		require.NoError(t, running.Delete(t.Context(), pod))
	}
	b := running.Await(v1alpha1.DegradedCondition, metav1.ConditionTrue, controller.NodeLost)
	assert.Contains(t, b.Status.LastRun.Failure.Message, "node node-b stopped answering")
	assert.Equal(t, controller.NodeLost, b.Status.Problems[0].Reason)
	running.AwaitEvent(corev1.EventTypeWarning, "RunFailed")
	checking.Await(v1alpha1.ReadyCondition, metav1.ConditionFalse, controller.NodeLost)
	checking.Annotate(fluxmeta.ReconcileRequestAnnotation)
	checking.NextJob(jobs.RoleCheck)
	running.SkipAhead(t, time.Minute)
	for _, blocker := range []client.Object{pods[0], pods[1], run} {
		running.AwaitGone(blocker)
	}
	running.Finish(running.NextJob(jobs.RoleCheck), passed("16"))
	running.Finish(running.fire(), backedUp("next"))
	assert.Empty(t, running.Await(v1alpha1.DegradedCondition, metav1.ConditionFalse, controller.HealthyReason).Status.Problems)
}

func TestPodsShareTheNodeOfAClaimThatOnlyOneCanMount(t *testing.T) {
	t.Parallel()
	own := corev1.PodAffinityTerm{TopologyKey: corev1.LabelTopologyZone, LabelSelector: &metav1.LabelSelector{}}
	same := corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname,
		LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{jobs.ClaimLabel: "shared"}}}
	requiring := func(term corev1.PodAffinityTerm, preferred ...corev1.WeightedPodAffinityTerm) *corev1.Affinity {
		return &corev1.Affinity{PodAffinity: &corev1.PodAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution:  []corev1.PodAffinityTerm{term},
			PreferredDuringSchedulingIgnoredDuringExecution: preferred,
		}}
	}
	for name, c := range map[string]struct {
		mode        corev1.PersistentVolumeAccessMode
		given, want *corev1.Affinity
	}{
		"one node":   {corev1.ReadWriteOnce, nil, requiring(same)},
		"many nodes": {corev1.ReadWriteMany, nil, nil},
		"the user's own terms": {corev1.ReadWriteOnce, requiring(own),
			requiring(own, corev1.WeightedPodAffinityTerm{Weight: 100, PodAffinityTerm: same})},
	} {
		s := newFixture(t)
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: s.Key.Namespace, Name: "shared"},
			Spec: controller.ClaimSpec(resource.MustParse("1Gi"), "")}
		claim.Spec.AccessModes[0] = c.mode
		require.NoError(t, s.Create(t.Context(), claim))
		s.apply(func(b *v1alpha1.DatabaseBackup) {
			b.Spec.Destination.Volume, b.Spec.Pod.Affinity = &v1alpha1.Volume{ClaimName: "shared"}, c.given
		})
		for _, pod := range []corev1.PodTemplateSpec{s.NextJob(jobs.RoleCheck).Spec.Template, s.cronJob().Spec.JobTemplate.Spec.Template} {
			assert.Equal(t, c.want, pod.Spec.Affinity, name)
			assert.Equal(t, "shared", pod.Labels[jobs.ClaimLabel], name)
		}
	}
}

func TestAVolumeThatIsAttachedElsewhereIsNamed(t *testing.T) {
	s := newFixture(t).apply()
	creating := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}}
	pod := s.Schedule(s.NextJob(jobs.RoleCheck), creating)
	require.NoError(t, s.Create(t.Context(), &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: pod.Namespace, Name: "attach"},
		InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Reason:         "FailedAttachVolume", Message: "Multi-Attach error: already used by pod(s) browser",
	}))
	s.SkipAhead(t, time.Minute)
	s.Settle()
	b := s.Await(v1alpha1.ReadyCondition, metav1.ConditionFalse, jobs.VolumeNotAttached)
	assert.Regexp(t, "claim orders-backups cannot be attached.*pod.s. browser", conditions.GetMessage(b, v1alpha1.ReadyCondition))
}

func TestTheSchedulersWordsAboutAClaimAreExplained(t *testing.T) {
	check, err := newState(t).checkJob()
	require.NoError(t, err)
	for said, want := range map[string]string{
		"2 node(s) had volume node affinity conflict":             "claim orders-backups is tied to a node",
		"2 node(s) didn't match PersistentVolume's node affinity": "claim orders-backups is tied to a node",
		"2 node(s) didn't match pod affinity rules":               "one node at a time can mount claim orders-backups",
	} {
		pod := corev1.Pod{Status: corev1.PodStatus{Conditions: []corev1.PodCondition{
			{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: said},
		}}}
		assert.Contains(t, jobs.Observe(check, []corev1.Pod{pod}, noon).Obstacle.Message, want)
	}
}
