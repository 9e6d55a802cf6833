package databaserestore

import (
	"testing"
	"time"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/runtime/conditions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/controllertest"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/tests/kubeenv"
)

func TestWhatMayYetArriveIsRetriedAfterABackoff(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply(fromBucket)
	for _, reason := range []fault.Reason{fault.SecretMissing, fault.Unreachable, fault.StoreFailed} {
		s.Finish(s.NextJob(jobs.RolePlan), failedLongAgo(reason))
		r := s.Await(v1alpha1.ReadyCondition, metav1.ConditionFalse, string(reason))
		assert.True(t, conditions.IsReconciling(r))
		assert.False(t, conditions.IsStalled(r))
	}
	s.Finish(s.NextJob(jobs.RolePlan), controllertest.Failed(fault.Unreachable, "refused"))
	assert.EqualValues(t, 4, s.Await(v1alpha1.ReadyCondition, metav1.ConditionFalse, "Unreachable").Status.LastJob.Failures)
	s.NoNewJob(jobs.RolePlan)
	s.Annotate(fluxmeta.ReconcileRequestAnnotation)
	s.restoring()
}

func TestAStalledRestoreWaitsForRetryAndKeepsItsBackupAndWhatItDid(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply(fromBucket)
	half := restored(report.Restored{Name: "a", Rows: 1})
	half.Failure, half.Finished = &fault.Problem{Reason: fault.PermissionDenied, Message: "must be owner"}, backupTime
	s.Finish(s.restoring(), half)
	r := s.Await(v1alpha1.StalledCondition, metav1.ConditionTrue, "PermissionDenied")
	assert.Regexp(t, "must be owner.*"+v1alpha1.RetryAnnotation, r.Status.Summary)
	assert.False(t, conditions.IsReconciling(r))
	s.Annotate(fluxmeta.ReconcileRequestAnnotation)
	s.NoNewJob(jobs.RolePlan)

	s.Annotate(v1alpha1.RetryAnnotation)
	plan := s.NextJob(jobs.RolePlan)
	assert.Equal(t, "b1", s.specOf(plan).BackupID)
	s.Finish(plan, failedLongAgo(fault.KeyMissing))
	s.Await(v1alpha1.StalledCondition, metav1.ConditionTrue, "KeyMissing")
	s.NoNewJob(jobs.RolePlan)

	s.Annotate(v1alpha1.RetryAnnotation)
	s.Finish(s.restoring(), restored(report.Restored{Name: "b", Rows: 2}))
	r = s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, reasonRestored)
	assert.Equal(t, []v1alpha1.RestoredDatabase{{Name: "a", Rows: 1}, {Name: "b", Rows: 2}}, r.Status.Databases)
	assert.EqualValues(t, 3, r.Status.Rows)
	assert.False(t, conditions.IsStalled(r))
}

func TestReplaceNamesTheSessionsThatItWaitsForUntilDisconnectIsSet(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply(fromBucket + ", ifExists: Replace")
	s.Finish(s.restoring(), failedLongAgo(fault.TargetInUse))
	blocked := planned()
	blocked.Restore.Blocked = `database "shop" is in use by web (pid 7)`
	s.Finish(s.NextJob(jobs.RolePlan), blocked)
	kubeenv.Eventually(t, func() bool { return s.Resource().Status.LastJob.Failures == 2 })
	r := s.Await(v1alpha1.ReadyCondition, metav1.ConditionFalse, "TargetInUse")
	assert.Regexp(t, `web \(pid 7\).*spec.disconnect`, r.Status.Summary)
	assert.False(t, conditions.IsStalled(r))
	s.NoNewJob(jobs.RoleRestore)

	s.MergePatch(`{"spec":{"disconnect":true}}`)
	assert.True(t, s.specOf(s.restoring()).Restore.Disconnect)
}

func TestFixingPodReplacesAStuckOrFailedJobButNotAWorkingOne(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply(fromBucket + `, pod: {image: "typo:1"}`)
	stuck := s.restoring()
	s.SetMain(stuck, controllertest.Unpullable)
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionFalse, controller.ImagePullBackOff)
	s.MergePatch(`{"spec":{"pod":{"image":"mirror:17"}}}`)
	working := s.NextJob(jobs.RoleRestore)
	assert.Equal(t, "mirror:17", controllertest.ImageOf(working))
	assert.Len(t, s.Jobs(jobs.RoleRestore), 1)

	s.SetMain(working, controllertest.Running)
	s.MergePatch(`{"spec":{"pod":{"labels":{"a":"b"}}}}`)
	s.NoNewJob(jobs.RoleRestore)
	s.MergePatch(`{"spec":{"pod":{"labels":null}}}`)
	s.SetMain(working, controllertest.Killed)
	s.Await(v1alpha1.StalledCondition, metav1.ConditionTrue, controller.OOMKilled)
	s.MergePatch(`{"spec":{"pod":{"resources":{"limits":{"memory":"1Gi"}}}}}`)
	s.restoring()
}

func TestAJobThatVanishesOrTellsOfNoRestoreIsNoSuccessAndRunsAgain(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply(fromBucket)
	first := s.restoring()
	require.NoError(t, s.Delete(t.Context(), first, controllertest.InBackground))
	assert.False(t, conditions.IsStalled(s.Await(v1alpha1.ReadyCondition, metav1.ConditionFalse, jobs.JobVanished)))

	s.Annotate(fluxmeta.ReconcileRequestAnnotation)
	again := s.NextJob(jobs.RoleRestore)
	assert.Equal(t, s.specOf(first), s.specOf(again))
	silent := planned()
	silent.Restore = nil
	s.Finish(again, silent)
	assert.Nil(t, s.Await(v1alpha1.ReadyCondition, metav1.ConditionFalse, jobs.ReportMissing).Status.CompletionTime)
}

func TestAReplaceThatMayHaveRunBeforeTheBootstrapWaitsForAPerson(t *testing.T) {
	t.Parallel()
	plan := func(backupID string, taken time.Time) report.Report {
		r := planned()
		r.BackupID, r.Restore.BackupTime, r.Restore.MarksLost = backupID, taken, "b2"
		return r
	}
	s := newFixture(t).apply(fromBucket + ", ifExists: Replace")
	s.Finish(s.NextJob(jobs.RolePlan), plan("b1", backupTime))
	r := s.Await(v1alpha1.StalledCondition, metav1.ConditionTrue, reasonMayHaveRun)
	assert.Contains(t, r.Status.Summary, v1alpha1.ConfirmReplaceAnnotation+"=b2")

	s.Annotate(v1alpha1.RetryAnnotation)
	s.Finish(s.NextJob(jobs.RolePlan), plan("b1", backupTime))
	kubeenv.Eventually(t, func() bool { return s.Resource().Status.LastJob.Failures == 2 })
	assert.Empty(t, s.Jobs(jobs.RoleRestore), "a retry is no consent")

	s.MergePatch(`{"metadata":{"annotations":{"` + v1alpha1.ConfirmReplaceAnnotation + `":"b2"}}}`)
	s.Finish(s.NextJob(jobs.RolePlan), plan("b1", backupTime))
	s.NextJob(jobs.RoleRestore)

	waited := fixture{s.Sibling("waited")}.apply(fromBucket + ", ifExists: Replace")
	waited.Finish(waited.NextJob(jobs.RolePlan), plan("b3", time.Now().Add(time.Minute)))
	waited.Await(v1alpha1.StalledCondition, metav1.ConditionTrue, reasonMayHaveRun)

	later := fixture{s.Sibling("later")}.apply(fromBucket + ", ifExists: Replace")
	later.Finish(later.NextJob(jobs.RolePlan), plan("b3", time.Now().Add(-time.Hour)))
	later.NextJob(jobs.RoleRestore)
}
