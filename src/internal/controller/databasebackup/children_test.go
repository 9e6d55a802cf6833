package databasebackup

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/runtime/conditions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/controllertest"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/tests/kubeenv"
)

func (s *fixture) claim() *corev1.PersistentVolumeClaim {
	claim := &corev1.PersistentVolumeClaim{}
	key := client.ObjectKey{Namespace: s.Key.Namespace, Name: reconcileState{DatabaseBackup: s.Resource()}.claimName()}
	kubeenv.Eventually(s.T, func() bool { return s.Get(s.T.Context(), key, claim) == nil })
	return claim
}

// writes leaves out events, which are sent some time after the reconcile that caused them.
func (s *fixture) writes() []controllertest.Request {
	return slices.DeleteFunc(s.RequestsIn(s.Key.Namespace), func(r controllertest.Request) bool {
		return r.Method == http.MethodGet || strings.Contains(r.Path, "/events")
	})
}

func TestDriftInTheCronJobIsUndone(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply().ready()
	want := s.cronJob()
	for name, drift := range map[string]func(*batchv1.CronJob){
		"schedule":       func(c *batchv1.CronJob) { c.Spec.Schedule = "1 1 1 1 1" },
		"suspend":        func(c *batchv1.CronJob) { c.Spec.Suspend = new(true) },
		"an added field": func(c *batchv1.CronJob) { c.Spec.JobTemplate.Spec.Template.Spec.NodeName = "elsewhere" },
		"labels":         func(c *batchv1.CronJob) { c.Labels = nil },
	} {
		c := s.cronJob()
		drift(c)
		require.NoError(t, s.Update(t.Context(), c))
		kubeenv.EventuallyWithT(t, func(c *assert.CollectT) {
			assert.Equal(c, want.Spec, s.cronJob().Spec)
			assert.Equal(c, want.Labels, s.cronJob().Labels)
		}, name)
	}
	require.NoError(t, s.Delete(t.Context(), want))
	assert.Equal(t, want.Spec, s.cronJob().Spec)
}

func TestNothingIsWrittenWhenNothingChangedEvenAfterARestart(t *testing.T) {
	healthy := newFixture(t).apply(withEverySetting).ready()
	run := healthy.fire()
	healthy.Finish(run, backedUp("b1"))
	healthy.AwaitGone(run)
	stalled := newFixture(t).apply(func(b *v1alpha1.DatabaseBackup) { b.Spec.Schedule = "0 0 31 2 *" })
	stalled.Await(v1alpha1.StalledCondition, metav1.ConditionTrue, "InvalidSchedule")
	healthy.Settle()
	before := slices.Concat(healthy.writes(), stalled.writes())

	healthy.Settle()
	healthy.StartOperator(t, controllertest.HighCheckLimit)
	healthy.Settle()
	stalled.Settle()
	assert.Equal(t, before, slices.Concat(healthy.writes(), stalled.writes()))
	assert.EqualValues(t, 1, healthy.Resource().Generation, "the spec is never written")
}

func TestARunThatEndsWhileTheOperatorIsAwayIsRecorded(t *testing.T) {
	s := newFixture(t).apply().ready()
	require.NoError(t, s.StopOperator())
	s.Finish(s.fire(), backedUp("b1"))
	s.StartOperator(t, controllertest.HighCheckLimit)
	s.Await(v1alpha1.VerifiedCondition, metav1.ConditionTrue, "RowsMatch")
}

func TestChildrenOfALongNameAreValidAndHaveNoneOfItsLabels(t *testing.T) {
	t.Parallel()
	s := newFixture(t).beside(strings.Repeat("a.b-c", 50) + "end").apply(func(b *v1alpha1.DatabaseBackup) {
		b.Labels = map[string]string{"app.kubernetes.io/instance": "shop"}
		b.Annotations = map[string]string{"argocd.argoproj.io/tracking-id": "shop"}
	}).ready()
	s.Annotate(v1alpha1.BackupNowAnnotation)
	run := s.NextJob(jobs.RoleRun)
	for _, child := range []metav1.Object{s.cronJob(), s.claim(), run, &run.Spec.Template, s.fire()} {
		assert.NotContains(t, child.GetLabels(), "app.kubernetes.io/instance")
		assert.NotContains(t, child.GetAnnotations(), "argocd.argoproj.io/tracking-id")
	}
}

func TestTheClaimOutlivesTheResourceAndIsFoundAgain(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply().ready()
	claim := s.claim()
	assert.Empty(t, claim.OwnerReferences)
	assert.Empty(t, s.Resource().Finalizers, "nothing can hold up the deletion of a namespace")

	require.NoError(t, s.Delete(t.Context(), s.Resource()))
	s.apply().Await(v1alpha1.ReadyCondition, metav1.ConditionFalse, "NameTaken")
	require.NoError(t, s.Delete(t.Context(), s.cronJob()), "as the garbage collector would")
	for range 2 {
		s.Finish(s.NextJob(jobs.RoleCheck), backedUp("earlier"))
	}
	assert.Equal(t, "earlier", s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, reasonScheduled).Status.Backups[0].ID)
	assert.Equal(t, claim, s.claim())
}

func TestAForeignClaimIsUsedOnlyWhenNamed(t *testing.T) {
	t.Parallel()
	s := newFixture(t)
	foreign := reconcileState{DatabaseBackup: minimalBackup(s.Key)}.claim()
	foreign.Labels, foreign.Annotations = nil, nil
	require.NoError(t, s.Create(t.Context(), foreign))

	b := s.apply().Await(v1alpha1.ReadyCondition, metav1.ConditionFalse, string(controller.NameTaken))
	assert.Contains(t, b.Status.Summary, "claimName")
	s.NoNewJob(jobs.RoleCheck)

	s.MergePatch(`{"spec":{"destination":{"volume":{"claimName":"orders-backups"}}}}`)
	assert.Equal(t, foreign.ResourceVersion, s.ready().claim().ResourceVersion)
}

func TestTheClaimGrowsIfItsClassAllows(t *testing.T) {
	t.Parallel()
	s := newFixture(t)
	class := &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: s.Key.Namespace}, Provisioner: "holdfast.test/none"}
	require.NoError(t, s.Create(t.Context(), class))
	claim := s.apply(func(b *v1alpha1.DatabaseBackup) {
		b.Spec.Destination.Volume = &v1alpha1.Volume{Size: new(resource.MustParse("1Gi")),
			StorageClassName: v1alpha1.ObjectName(class.Name)}
	}).ready().claim()
	claim.Status.Phase = corev1.ClaimBound
	require.NoError(t, s.Status().Update(t.Context(), claim))

	s.MergePatch(`{"spec":{"destination":{"volume":{"size":"2Gi"}}}}`)
	assert.True(t, conditions.IsReady(s.Await(v1alpha1.DegradedCondition, metav1.ConditionTrue, claimMismatch)))

	class.AllowVolumeExpansion = new(true)
	require.NoError(t, s.Update(t.Context(), class))
	kubeenv.Eventually(t, func() bool {
		s.Settle()
		return s.claim().Spec.Resources.Requests.Storage().String() == "2Gi"
	})
	s.Await(v1alpha1.DegradedCondition, metav1.ConditionFalse, controller.HealthyReason)
}

func TestJobsRunOneAtATimeOnASharedClaim(t *testing.T) {
	t.Parallel()
	shareClaim := func(b *v1alpha1.DatabaseBackup) { b.Spec.Destination.Volume = &v1alpha1.Volume{ClaimName: "shared"} }
	first := newFixture(t).apply(shareClaim).ready()
	run := first.fire()
	first.Await(v1alpha1.ProgressingCondition, metav1.ConditionTrue, reasonRunning)

	second := first.beside("orders-2").apply(shareClaim)
	second.NoNewJob(jobs.RoleCheck)
	assert.Contains(t, second.Resource().Status.Summary, "claim shared")
	first.Finish(run, backedUp("b1"))
	second.NextJob(jobs.RoleCheck)
}

func TestAMistakeThatOnlyTheOperatorSeesStallsUntilItIsFixed(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply().ready()
	for _, c := range []struct{ mistake, remedy, reason, cause string }{
		{`{"schedule":"0 0 31 2 *"}`, `{"schedule":"0 0 * 1 7"}`, "InvalidSchedule", "never fires"},
		{`{"timeZone":"Mars/Olympus"}`, `{"timeZone":"Asia/Tokyo"}`, "InvalidTimeZone", "Mars/Olympus"},
		{`{"pod":{"labels":{"a":"not valid"}}}`, `{"pod":null}`, "InvalidSpec", "not valid"},
	} {
		before := s.cronJob().Spec
		s.MergePatch(`{"spec":` + c.mistake + `}`)
		b := s.Await(v1alpha1.StalledCondition, metav1.ConditionTrue, c.reason)
		assert.Contains(t, conditions.GetMessage(b, v1alpha1.ReadyCondition), c.cause)
		assert.False(t, conditions.Has(b, v1alpha1.ReconcilingCondition))
		assert.Equal(t, before, s.cronJob().Spec, "backups go on as before")

		s.MergePatch(`{"spec":` + c.remedy + `}`)
		assert.False(t, conditions.Has(s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, reasonScheduled), v1alpha1.StalledCondition))
	}
	assert.Equal(t, "0 0 * 1 0", s.cronJob().Spec.Schedule)
}
