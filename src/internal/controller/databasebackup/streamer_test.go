package databasebackup

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/controllertest"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/tests/kubeenv"
)

func archiving(b *v1alpha1.DatabaseBackup) {
	b.Spec.PointInTime = &v1alpha1.PointInTime{Window: metav1.Duration{Duration: 7 * day}}
}

func (s *fixture) streamerKey() client.ObjectKey {
	return client.ObjectKey{Namespace: s.Key.Namespace, Name: s.Key.Name + "-streamer"}
}

func (s *fixture) streamer() *appsv1.Deployment {
	s.T.Helper()
	d := &appsv1.Deployment{}
	kubeenv.Eventually(s.T, func() bool { return s.Get(s.T.Context(), s.streamerKey(), d) == nil })
	return d
}

func TestTheStreamerStartsAfterACheckAndNeverGetsThePrivateKey(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply(archiving, func(b *v1alpha1.DatabaseBackup) {
		b.Spec.Encryption, b.Spec.Verify.IdentitySecretName = &v1alpha1.Encryption{Recipients: []string{"age1abc"}}, "proof-key"
	})
	s.Settle()
	require.Error(t, s.Get(t.Context(), s.streamerKey(), &appsv1.Deployment{}))

	streamer := s.ready().streamer()
	assert.Equal(t, appsv1.RecreateDeploymentStrategyType, streamer.Spec.Strategy.Type)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.Key.Namespace, Name: "streamer"}, Spec: streamer.Spec.Template.Spec}
	require.NoError(t, s.Create(t.Context(), pod, client.DryRunAll), "Pod Security admits it")
	told := controllertest.SpecOf(t, pod.Spec).Backup
	assert.Equal(t, []string{"age1abc"}, told.Recipients)
	assert.Equal(t, 10*time.Second, told.PointInTime.MaxLag)
	assert.NotContains(t, pod.String(), "proof-key")

	run := s.cronJob().Spec.JobTemplate.Spec.Template.Spec
	keys := controllertest.SpecOf(t, run).Backup.PointInTime.Identities
	assert.Contains(t, run.Containers[0].String(), keys.Dir)
	for _, other := range run.InitContainers {
		assert.NotContains(t, other.String(), keys.Dir, other.Name)
	}
}

func TestSwitchingItOffStopsTheStreamerAndThenReleasesItsSlot(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply(archiving, toBucket).ready()
	streamer := s.streamer()
	s.MergePatch(`{"spec":{"pointInTime":null}}`)
	release := s.NextJob(jobs.RoleRelease)
	require.Error(t, s.Get(t.Context(), s.streamerKey(), &appsv1.Deployment{}))
	assert.Equal(t, controllertest.SpecOf(t, streamer.Spec.Template.Spec).Backup.PointInTime.Name,
		controllertest.SpecOf(t, release.Spec.Template.Spec).Backup.PointInTime.Name)

	failed := controllertest.Failed(fault.Unreachable, "the server is away")
	failed.Finished = failed.Finished.Add(-time.Hour)
	s.Finish(release, failed)
	s.Finish(s.NextJob(jobs.RoleRelease), passed("16"))
	s.AwaitEvent(corev1.EventTypeNormal, "SlotReleased")
	kubeenv.Eventually(t, func() bool { return s.Resource().Status.Streamer == nil && len(s.Resource().Finalizers) == 0 })
}

func TestMySQLHasNoSlotToRelease(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply(archiving, toBucket, func(b *v1alpha1.DatabaseBackup) { b.Spec.Connection.Engine = "mysql" })
	s.readyFor(serverReport("mysql", "8.4")).streamer()
	b := s.Resource()
	require.NoError(t, s.Delete(t.Context(), b))
	s.AwaitGone(b)
	require.Error(t, s.Get(t.Context(), s.streamerKey(), &appsv1.Deployment{}))
	assert.Empty(t, s.Jobs(jobs.RoleRelease))
}

func TestADeletionThatCannotReleaseTheSlotSaysSoAndGoesOn(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply(archiving, toBucket).ready()
	s.streamer()
	b := s.Resource()
	require.NoError(t, s.Delete(t.Context(), b))
	s.Finish(s.NextJob(jobs.RoleRelease), controllertest.Failed(fault.Unreachable, "the server is away"))
	s.AwaitEvent(corev1.EventTypeWarning, controller.LeftBehindReason)
	s.AwaitGone(b)
	assert.Empty(t, s.Jobs(jobs.RolePurge))
}

func TestTheWindowFollowsTheStreamerAndABreakAsksForOneRun(t *testing.T) {
	s := healthy(t, archiving)
	s.Status.Streamer = &v1alpha1.StreamerStatus{Since: *ago(day)}
	at := func(minutes int) time.Time { return noon.Add(time.Duration(minutes) * time.Minute) }
	streamed := func(stream report.Stream) *v1alpha1.RecoveryWindow {
		s.recordStream(&stream)
		s.requestBase()
		return s.Status.RecoveryWindow
	}
	s.recordWindow(&report.Window{From: at(-600), To: at(-60), ProvenTo: at(-61), Stretch: "first"})
	assert.Equal(t, reasonArchiveLagging, s.archiveProblem().Reason)

	assert.Equal(t, at(-2), streamed(report.Stream{To: at(-2), Stretch: "first"}).To.Time)
	assert.Equal(t, at(-2), streamed(report.Stream{To: at(-9), Stretch: "first"}).To.Time, "an old line of the log is ignored")
	assert.Nil(t, s.archiveProblem())
	assert.Nil(t, s.Status.PendingRun)

	streamed(report.Stream{To: at(-1), Stretch: "second", BrokeAt: at(-2)})
	require.NotNil(t, s.Status.PendingRun)
	s.Status.PendingRun = nil
	window := streamed(report.Stream{To: at(0), Stretch: "second", BrokeAt: at(-2)})
	assert.Equal(t, []v1alpha1.Gap{{From: metav1.NewMicroTime(at(-2)), To: metav1.NewMicroTime(at(0))}}, window.Gaps)
	assert.Equal(t, string(fault.ArchiveGap), s.archiveProblem().Reason)
	assert.Nil(t, s.Status.PendingRun, "a run that fails is not started again and again")

	s.recordWindow(&report.Window{From: at(-600), To: at(1), Gaps: []report.Gap{{From: at(-2), To: at(0)}}, Stretch: "second"})
	assert.Len(t, streamed(report.Stream{To: at(2), Stretch: "second"}).Gaps, 1)
	assert.Nil(t, s.archiveProblem())

	streamed(report.Stream{Failure: &fault.Problem{Reason: fault.StoreFull}})
	assert.Equal(t, string(fault.StoreFull), s.archiveProblem().Reason)
}

func TestAStreamerThatHasEndedDoesNotHideItsSuccessor(t *testing.T) {
	s := healthy(t, archiving)
	var pods []corev1.Pod
	for _, phase := range []corev1.PodPhase{corev1.PodSucceeded, corev1.PodFailed, corev1.PodRunning} {
		pods = append(pods, corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{streamsAnnotation: s.streams()}}, Status: corev1.PodStatus{Phase: phase},
		})
	}
	assert.Equal(t, corev1.PodRunning, s.streamingPod(pods).Status.Phase)
}
