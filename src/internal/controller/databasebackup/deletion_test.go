package databasebackup

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/controllertest"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/tests/kubeenv"
)

func deleteBackups(b *v1alpha1.DatabaseBackup) { b.Spec.DeletionPolicy = v1alpha1.DeletionDelete }

func purged() report.Report { return report.Report{Started: time.Now(), Finished: time.Now()} }

func (s *fixture) remove(options ...client.DeleteOption) *fixture {
	require.NoError(s.T, s.Delete(s.T.Context(), s.Resource(), options...))
	return s
}

func (s *fixture) awaitFinalizers(want ...string) *fixture {
	s.T.Helper()
	kubeenv.EventuallyWithT(s.T, func(c *assert.CollectT) {
		assert.Equal(c, want, s.Resource().Finalizers)
	})
	return s
}

func (s *fixture) awaitReleased(severity, reason string) {
	s.T.Helper()
	s.AwaitGone(minimalBackup(s.Key))
	s.AwaitEvent(severity, reason)
}

func (s *fixture) isDeleted(claim *corev1.PersistentVolumeClaim) bool {
	require.NoError(s.T, s.Get(s.T.Context(), client.ObjectKeyFromObject(claim), claim))
	return claim.DeletionTimestamp != nil
}

func TestTheFinalizerFollowsThePolicyAndSparesOthers(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply(deleteBackups, func(b *v1alpha1.DatabaseBackup) { b.Finalizers = []string{"test.holdfast.dev/other"} })
	s.awaitFinalizers("test.holdfast.dev/other", v1alpha1.Finalizer)
	assert.EqualValues(t, 1, s.Resource().Generation, "the spec is never written")

	s.MergePatch(`{"spec":{"deletionPolicy":"Retain"}}`)
	s.awaitFinalizers("test.holdfast.dev/other")
}

func TestDeleteStopsTheRunsBeforeItPurges(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply(toBucket, deleteBackups).ready()
	cronJob, run := s.cronJob(), s.fire()
	s.SetMain(run, controllertest.Running)
	s.Await(v1alpha1.ProgressingCondition, metav1.ConditionTrue, reasonRunning)

	s.remove().AwaitGone(cronJob)
	s.AwaitGone(run.DeepCopy())
	s.NoNewJob(jobs.RolePurge)
	s.SetMain(run, controllertest.Killed)

	purge := s.NextJob(jobs.RolePurge)
	pod := purge.Spec.Template.Spec
	assert.Equal(t, []string{"job", job.CommandPurge}, pod.Containers[0].Args)
	spec := controllertest.SpecOf(t, pod)
	assert.Equal(t, "server-1", spec.Server)
	assert.Equal(t, "s3://backups/prod/"+s.Key.Namespace+"/orders", spec.Repository.URL)
	assert.Zero(t, spec.Connection, "the server may be gone")
	s.Finish(purge, purged())
	s.awaitReleased(corev1.EventTypeNormal, controller.DeletedReason)
}

func TestAPurgeThatFailsOrVanishesHoldsTheResourceUntilItIsForced(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply(toBucket, deleteBackups).ready().remove()
	denied := controllertest.Failed(fault.StoreFailed, "access denied")
	denied.Finished = denied.Finished.Add(-jobs.Backoff(1))
	s.Finish(s.NextJob(jobs.RolePurge), denied)
	again := s.NextJob(jobs.RolePurge)
	assert.Contains(t, s.Await(v1alpha1.ReadyCondition, metav1.ConditionFalse, "StoreFailed").Status.Summary,
		v1alpha1.ForceDeleteAnnotation)

	require.NoError(t, s.Delete(t.Context(), again, controllertest.InBackground))
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionFalse, jobs.JobVanished)
	s.Annotate(v1alpha1.ForceDeleteAnnotation)
	s.awaitReleased(corev1.EventTypeWarning, controller.LeftBehindReason)
}

func TestAPurgeWaitsOutAForegroundDeletionAndSaysWhatItLeft(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply(toBucket, deleteBackups).ready().remove(client.PropagationPolicy(metav1.DeletePropagationForeground))
	s.NoNewJob(jobs.RolePurge)
	s.MergePatch(`{"metadata":{"finalizers":["` + v1alpha1.Finalizer + `"]}}`)

	r := purged()
	r.Warnings = []fault.Problem{{Reason: fault.LeftBehind, Message: "2 backups are another server's"}}
	s.Finish(s.NextJob(jobs.RolePurge), r)
	s.awaitReleased(corev1.EventTypeWarning, controller.LeftBehindReason)
}

func TestDeleteTakesOnlyAClaimThatNobodyNamed(t *testing.T) {
	t.Parallel()
	owner := newFixture(t).apply(deleteBackups).ready()
	claim := owner.claim()
	nameIt := func(b *v1alpha1.DatabaseBackup) {
		b.Spec.Destination.Volume = &v1alpha1.Volume{ClaimName: "orders-backups"}
	}
	guest := owner.beside("guest").apply(deleteBackups, nameIt).ready()
	for _, s := range []*fixture{owner, guest} {
		s.Finish(s.remove().NextJob(jobs.RolePurge), purged())
		s.awaitReleased(corev1.EventTypeNormal, controller.DeletedReason)
		assert.False(t, s.isDeleted(claim))
	}

	owner.apply(deleteBackups).awaitFinalizers(v1alpha1.Finalizer)
	owner.remove().AwaitGone(minimalBackup(owner.Key))
	assert.True(t, owner.isDeleted(claim))
	var left batchv1.JobList
	require.NoError(t, owner.List(t.Context(), &left, client.InNamespace(claim.Namespace)))
	assert.Empty(t, left.Items, "their pods would keep the claim")
}

func TestDeleteLeavesWhatMayNotBeItsOwn(t *testing.T) {
	t.Parallel()
	s := newFixture(t)
	foreign := reconcileState{DatabaseBackup: minimalBackup(s.Key)}.claim()
	foreign.Labels, foreign.Annotations = nil, nil
	require.NoError(t, s.Create(t.Context(), foreign))
	for _, s := range []*fixture{s.apply(deleteBackups), newFixture(t).apply(deleteBackups, toBucket)} {
		s.awaitFinalizers(v1alpha1.Finalizer).remove().awaitReleased(corev1.EventTypeWarning, controller.LeftBehindReason)
		assert.Empty(t, s.Jobs(jobs.RolePurge))
	}
	assert.False(t, s.isDeleted(foreign))
}

func TestANamespaceThatIsBeingDeletedIsNotHeldUpOrWrittenTo(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply(toBucket, deleteBackups).ready()
	require.NoError(t, s.Delete(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Key.Namespace}}))
	s.Settle()
	before := s.writes()
	require.NoError(t, s.Delete(t.Context(), s.cronJob()))
	s.Settle()
	assert.Equal(t, before, s.writes())

	s.remove().AwaitGone(minimalBackup(s.Key))
	s.Key.Namespace = metav1.NamespaceDefault
	s.AwaitEvent(corev1.EventTypeWarning, controller.LeftBehindReason)
}
