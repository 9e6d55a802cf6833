package appinstance

import (
	"testing"

	"github.com/fluxcd/pkg/runtime/conditions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/controllertest"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

func (s *fixture) stalled(reason string) string {
	s.T.Helper()
	app := s.Await(v1alpha1.StalledCondition, metav1.ConditionTrue, reason)
	assert.True(s.T, conditions.IsTrue(app, v1alpha1.DegradedCondition))
	return conditions.GetMessage(app, v1alpha1.StalledCondition)
}

func TestAFailedMigrationLeavesTheOldVersionLookedAfter(t *testing.T) {
	t.Parallel()
	s := installed(t)
	s.setImage("shop:2")
	j := s.backUp("before-2")
	assert.Equal(t, []string{"migrate", "up"}, j.Spec.Template.Spec.Containers[0].Command)
	assert.Equal(t, "shop:2", controllertest.ImageOf(j))
	s.exit(j, 3)
	message := s.stalled(reasonMigrationFailed)
	for _, part := range []string{j.Name, "code 3", "restore backup before-2 of DatabaseBackup nightly", "shop:1 keeps running"} {
		assert.Contains(t, message, part)
	}

	require.NoError(t, s.Delete(t.Context(), s.runs("shop:1")))
	s.MergePatch(`{"spec":{"replicas":3}}`)
	s.playDatabase("db-0", "2")
	s.awaitDeployment(func(c *assert.CollectT, d *appsv1.Deployment) {
		assert.EqualValues(c, 3, *d.Spec.Replicas)
		assert.Equal(c, "2", d.Spec.Template.Annotations[credentialsAnnotation])
	})
	s.NoNewJob(roleMigrate)
	s.runs("shop:1")

	s.Annotate(v1alpha1.RetryAnnotation)
	s.exit(s.backUp("again"), 0)
	s.rollOut("shop:2")

	s.setImage("shop:1")
	s.rollOut("shop:1")
	assert.Empty(t, s.NewJobs(roleMigrate), "going back needs no migration")
}

func TestNothingIsMigratedWithoutABackup(t *testing.T) {
	t.Parallel()
	s := installed(t)
	s.setImage("shop:2")
	s.Finish(s.backupJob(jobs.RoleRun), controllertest.Failed(fault.Unreachable, "the disk is full"))
	assert.Contains(t, s.stalled(reasonBackupFailed), "the disk is full")
	assert.Empty(t, s.NewJobs(roleMigrate))

	s.setImage("shop:1")
	assert.False(t, conditions.Has(s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, reasonAvailable), v1alpha1.StalledCondition))
}

func TestAnotherImageWaitsForARunningMigrationAndReplacesAStuckOne(t *testing.T) {
	t.Parallel()
	s := installed(t)
	s.setImage("shop:typo")
	stuck := s.backUp("one")
	s.SetMain(stuck, controllertest.Unpullable)
	s.Await(v1alpha1.DegradedCondition, metav1.ConditionTrue, controller.ImagePullBackOff)
	s.setImage("shop:2")
	s.AwaitGone(stuck)

	running := s.backUp("two")
	s.SetMain(running, controllertest.Running)
	s.setImage("shop:3")
	assert.Equal(t, running.Name, s.Await(v1alpha1.ProgressingCondition, metav1.ConditionTrue, reasonMigrating).Status.Migration.Job)
	s.exit(running, 0)
	s.exit(s.backUp("three"), 0)
	s.rollOut("shop:3")
}

func TestAMigrationNeverRunsTwiceInOneDatabase(t *testing.T) {
	s := installed(t)
	s.recreate()
	s.rollOut("shop:1")
	assert.Empty(t, s.Jobs(roleMigrate))

	s.setImage("shop:2")
	j := s.backUp("before-2")
	require.NoError(t, s.Delete(t.Context(), j, controllertest.InBackground))
	assert.Contains(t, s.stalled(reasonMigrationFailed), "deleted before its outcome was seen")
	s.recreate()
	assert.Contains(t, s.stalled(reasonMigrationFailed), "before-2")
	s.runs("shop:1")
	assert.Empty(t, s.Jobs(roleMigrate))

	// An operator that saw the new Database before the new image would first ask for a backup for shop:2.
	require.NoError(t, s.StopOperator())
	require.NoError(t, s.Delete(t.Context(), &corev1.ConfigMap{ObjectMeta: s.meta("db-record")}))
	require.NoError(t, s.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: s.meta("db-record")}))
	s.setImage("shop:1")
	s.StartOperator(t, controllertest.HighCheckLimit)
	assert.Equal(t, "shop:1", controllertest.ImageOf(s.backUp("of-another-database")))
}
