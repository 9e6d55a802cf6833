package databasebackup

import (
	"testing"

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
	"github.com/holdfast-db/holdfast/src/internal/job"
	"github.com/holdfast-db/holdfast/tests/kubeenv"
)

// createClass names the class after the test's namespace.
func (s *fixture) createClass() *v1alpha1.BackupClass {
	class := &v1alpha1.BackupClass{ObjectMeta: metav1.ObjectMeta{Name: s.Key.Namespace}, Spec: v1alpha1.BackupSettings{
		Destination: v1alpha1.Destination{URL: "s3://shared", SecretName: "bucket-keys"}, TimeZone: "Asia/Tokyo",
		Keep: &v1alpha1.Keep{Daily: 7, Monthly: 12}, Verify: v1alpha1.Verify{Recheck: new(false)},
	}}
	require.NoError(s.T, s.Create(s.T.Context(), class))
	return class
}

func ofClass(b *v1alpha1.DatabaseBackup) { b.Spec.ClassName = v1alpha1.ObjectName(b.Namespace) }

func (s *fixture) runSpec() job.Spec {
	return controllertest.SpecOf(s.T, s.cronJob().Spec.JobTemplate.Spec.Template.Spec)
}

func TestAClassGivesWhatTheSpecLeavesOpenAndAChangeOfPolicyChecksNothing(t *testing.T) {
	t.Parallel()
	s := newFixture(t)
	class := s.createClass()
	s.apply(ofClass).ready()
	own := s.beside("own").apply(ofClass, func(b *v1alpha1.DatabaseBackup) { b.Spec.Keep = &v1alpha1.Keep{Yearly: 1} }).ready()

	spec, b := s.runSpec(), s.Resource()
	assert.Equal(t, []string{"s3://shared/" + s.Key.String(), "bucket-keys", "Asia/Tokyo"},
		[]string{spec.Repository.URL, spec.Repository.Secret.Name, *s.cronJob().Spec.TimeZone})
	assert.True(t, spec.Backup.SkipRecheck)
	assert.Equal(t, job.Keep{Yearly: 1}, own.runSpec().Backup.Keep, "a field wins whole")
	assert.Equal(t, &class.Spec, b.Status.Settings)
	assert.Empty(t, b.Spec.Destination.URL)

	class.Spec.Keep.Daily, class.Spec.TimeZone, class.Spec.Verify.Recheck = 30, "UTC", nil
	require.NoError(t, s.Update(t.Context(), class))
	kubeenv.Eventually(t, func() bool { return s.runSpec().Backup.Keep.Daily == 30 && *own.cronJob().Spec.TimeZone == "UTC" })
	s.NoNewJob(jobs.RoleCheck)
	own.NoNewJob(jobs.RoleCheck)

	class.Spec.Destination.URL = "s3://moved"
	require.NoError(t, s.Update(t.Context(), class))
	assert.Equal(t, "s3://moved/"+s.Key.String(), s.ready().Resource().Status.Repository)
}

func TestWithoutItsClassABackupMakesAndChangesNothing(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply(ofClass, func(b *v1alpha1.DatabaseBackup) { b.Spec.DeletionPolicy = v1alpha1.DeletionDelete })
	assert.Empty(t, s.Await(v1alpha1.ReadyCondition, metav1.ConditionUnknown, controller.BackupClassMissing).Status.Repository)
	s.NoNewJob(jobs.RoleCheck)
	var claims corev1.PersistentVolumeClaimList
	var cronJobs batchv1.CronJobList
	require.NoError(t, s.List(t.Context(), &claims, client.InNamespace(s.Key.Namespace)))
	require.NoError(t, s.List(t.Context(), &cronJobs, client.InNamespace(s.Key.Namespace)))
	assert.Empty(t, claims.Items)
	assert.Empty(t, cronJobs.Items)

	class := s.createClass()
	s.ready()
	kubeenv.Eventually(t, func() bool { return !*s.cronJob().Spec.Suspend })
	before := s.cronJob()
	require.NoError(t, s.Delete(t.Context(), class))
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionUnknown, controller.BackupClassMissing)
	s.MergePatch(`{"spec": {"retention": 1}}`)
	taken := backedUp("b1")
	taken.Repository.RestoreTestSeconds = 61.5
	s.Finish(s.fire(), taken)
	b := s.Await(v1alpha1.VerifiedCondition, metav1.ConditionTrue, "RowsMatch")
	assert.Equal(t, "1m1.5s", b.Status.RestoreTestDuration.Duration.String())
	assert.Equal(t, before.Spec, s.cronJob().Spec)

	require.NoError(t, s.Delete(t.Context(), b))
	assert.Contains(t, s.Await(v1alpha1.ReadyCondition, metav1.ConditionUnknown, controller.DeletingReason).Status.Summary, "BackupClass")
	s.NoNewJob(jobs.RolePurge)
	s.createClass()
	assert.Equal(t, "s3://shared/"+s.Key.String(), controllertest.SpecOf(t, s.NextJob(jobs.RolePurge).Spec.Template.Spec).Repository.URL)
}

func TestThePhysicalMethodNeedsAnArchiveFromTheSpecOrTheClass(t *testing.T) {
	t.Parallel()
	s := newFixture(t)
	s.createClass()
	s.apply(ofClass, func(b *v1alpha1.DatabaseBackup) { b.Spec.Method = v1alpha1.MethodPhysical })
	assert.Contains(t, s.Await(v1alpha1.StalledCondition, metav1.ConditionTrue, string(controller.InvalidSpec)).Status.Summary, "pointInTime")
}
