package databasebackup

import (
	"testing"
	"time"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/runtime/conditions"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/controllertest"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job"
	"github.com/holdfast-db/holdfast/tests/kubeenv"
)

func TestChecksFindTheImageAndThenTryIt(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply()

	first := s.NextJob(jobs.RoleCheck)
	assert.Equal(t, []string{job.ImageProgram}, first.Spec.Template.Spec.Containers[0].Command)
	assert.True(t, *s.cronJob().Spec.Suspend, "no run before the image is known")
	s.Finish(first, passed("16"))

	second := s.NextJob(jobs.RoleCheck)
	assert.Equal(t, "postgres:16", controllertest.ImageOf(second))
	assert.True(t, conditions.IsReconciling(s.Await(v1alpha1.ReadyCondition, metav1.ConditionUnknown, reasonChecking)))
	s.Finish(second, passed("16"))

	b := s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, reasonScheduled)
	assert.False(t, conditions.Has(b, v1alpha1.ReconcilingCondition))
	assert.Equal(t, b.Generation, b.Status.ObservedGeneration)
	assert.Equal(t, "16.4", b.Status.Server.Version)
	assert.Equal(t, []string{"orders"}, b.Status.Databases)
	assert.Equal(t, "volume://orders-backups/"+b.Namespace+"/orders", b.Status.Repository)
	assert.Equal(t, "01-01 02:00", b.Status.NextBackupTime.UTC().Format("01-02 15:04"))
	assert.False(t, *s.cronJob().Spec.Suspend)
	assert.Equal(t, "postgres:16", s.cronJob().Spec.JobTemplate.Spec.Template.Spec.Containers[0].Image)
	s.AwaitEvent(corev1.EventTypeNormal, reasonScheduled)
	s.AwaitGone(first)
	s.NoNewJob(jobs.RoleCheck)
}

func TestKubectlShowsWhyACheckOrARunFailed(t *testing.T) {
	t.Parallel()
	for reason, c := range map[string]struct {
		state corev1.ContainerState
		cause string
	}{
		"AuthenticationFailed": {controllertest.Reported(t,
			controllertest.Failed(fault.AuthenticationFailed, "wrong\npassword")), "wrong password"},
		"SecretMissing": {controllertest.Reported(t,
			controllertest.Failed(fault.SecretMissing, `no Secret "orders-app"`)), "orders-app"},
		"Unreachable":      {controllertest.Reported(t, controllertest.Failed(fault.Unreachable, "no such host")), "no such host"},
		"ImagePullBackOff": {controllertest.Unpullable, "manifest unknown"},
		"OOMKilled":        {controllertest.Killed, "memory limit"},
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			check := newFixture(t).apply()
			check.SetMain(check.NextJob(jobs.RoleCheck), c.state)
			assert.False(t, conditions.IsStalled(check.Await(v1alpha1.ReadyCondition, metav1.ConditionFalse, reason)))
			assert.Regexp(t, `orders .* False .*`+reason+": .*"+c.cause, check.Table("dbbackup"))
			check.AwaitEvent(corev1.EventTypeWarning, reason)

			run := newFixture(t).apply().ready()
			run.SetMain(run.fire(), c.state)
			run.Await(v1alpha1.DegradedCondition, metav1.ConditionTrue, reason)
			assert.Regexp(t, `orders .* True .*`+reason+": .*"+c.cause, run.Table("dbbackup"))
		})
	}
}

func TestAFailedCheckIsRetriedWithoutFlapping(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply()
	missing := controllertest.Failed(fault.SecretMissing, "no Secret")
	missing.Finished = time.Now().Add(time.Second - jobs.Backoff(1))
	s.Finish(s.NextJob(jobs.RoleCheck), missing)

	retry := s.NextJob(jobs.RoleCheck)
	before := s.Await(v1alpha1.ReadyCondition, metav1.ConditionFalse, "SecretMissing")
	s.SetMain(retry, controllertest.Running)
	s.Settle()
	missing.Finished = time.Now().Add(time.Hour)
	s.Finish(retry, missing)
	kubeenv.Eventually(t, func() bool { return s.Resource().Status.LastCheck.Failures == 2 })
	s.NoNewJob(jobs.RoleCheck)
	assert.Equal(t, before.Status.Conditions, s.Resource().Status.Conditions)

	s.Annotate(fluxmeta.ReconcileRequestAnnotation)
	b := s.ready().Resource()
	assert.True(t, conditions.IsFalse(b, v1alpha1.DegradedCondition))
	assert.Equal(t, b.Annotations[fluxmeta.ReconcileRequestAnnotation], b.Status.LastHandledReconcileAt)
}

func TestFixingTheSpecReplacesAStuckCheck(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply(func(b *v1alpha1.DatabaseBackup) { b.Spec.Pod.Image = "postgis:typo" })
	stuck := s.NextJob(jobs.RoleCheck)
	assert.Equal(t, "postgis:typo", controllertest.ImageOf(stuck))
	s.SetMain(stuck, controllertest.Unpullable)
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionFalse, controller.ImagePullBackOff)

	s.MergePatch(`{"spec":{"pod":{"image":"postgis:16"}}}`)
	s.AwaitGone(stuck)
	s.ready()
}

func TestOnlyAChangeThatACheckVouchesForIsChecked(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply().ready()
	s.Finish(s.fire(), backedUp("b1"))
	s.Await(v1alpha1.VerifiedCondition, metav1.ConditionTrue, "RowsMatch")

	s.MergePatch(`{"spec":{"retention":3,"schedule":"0 4 1 1 *"}}`)
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, reasonScheduled)
	s.NoNewJob(jobs.RoleCheck)
	assert.Equal(t, 3, controllertest.SpecOf(t, s.cronJob().Spec.JobTemplate.Spec.Template.Spec).Backup.Retention)

	s.MergePatch(`{"spec":{"destination":{"url":"s3://backups"}}}`)
	b := s.Await(v1alpha1.ReadyCondition, metav1.ConditionUnknown, reasonChecking)
	assert.Equal(t, v1alpha1.Catalog{}, b.Status.Catalog, "the volume's backups are not in the bucket")
	s.ready()
}
