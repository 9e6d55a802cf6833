package databasebackup

import (
	"testing"
	"time"

	"github.com/fluxcd/pkg/runtime/conditions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/controllertest"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/controller/schedule"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

func TestStatusFollowsAScheduledRun(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply().ready()
	run := s.fire()
	s.SetMain(run, controllertest.Running)
	b := s.Await(v1alpha1.ProgressingCondition, metav1.ConditionTrue, reasonRunning)
	assert.True(t, conditions.IsReady(b))
	assert.False(t, conditions.IsReconciling(b))

	r := backedUp("b1")
	s.Finish(run, r)
	b = s.Await(v1alpha1.VerifiedCondition, metav1.ConditionTrue, "RowsMatch")
	assert.True(t, conditions.IsFalse(b, v1alpha1.ProgressingCondition))
	assert.True(t, r.Repository.LastGood.Equal(b.Status.LastBackupTime.Time))
	assert.Equal(t, []v1alpha1.Backup{{
		ID: "b1", Time: *b.Status.LastVerifiedTime, Rows: 1200, Bytes: 34000,
		Duration: metav1.Duration{Duration: 90 * time.Second}, State: "Verified",
	}}, b.Status.Backups)
	assert.Equal(t, &v1alpha1.Space{FreeBytes: 9 << 30, TotalBytes: 10 << 30}, b.Status.Space)
	s.AwaitEvent(corev1.EventTypeNormal, "RunSucceeded")

	s.Finish(s.fire(), controllertest.Failed(fault.StoreFailed, "disk full"))
	after := s.Await(v1alpha1.DegradedCondition, metav1.ConditionTrue, "StoreFailed")
	assert.True(t, conditions.IsReady(after), "one bad night blocks no dependant")
	assert.Equal(t, b.Status.Catalog, after.Status.Catalog, "an unread repository is not an empty one")
	s.AwaitEvent(corev1.EventTypeWarning, "RunFailed")

	s.Finish(s.fire(), backedUp("b2"))
	s.Await(v1alpha1.DegradedCondition, metav1.ConditionFalse, controller.HealthyReason)
}

func TestBackupNowRunsOnceForEachValueEvenWhileSuspended(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply(func(b *v1alpha1.DatabaseBackup) { b.Spec.Suspend = true })
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, reasonSuspended)
	s.NoNewJob(jobs.RoleCheck)

	s.Annotate(v1alpha1.BackupNowAnnotation)
	s.Finish(s.NextJob(jobs.RoleCheck), passed("16"))
	s.Finish(s.NextJob(jobs.RoleCheck), passed("16"))
	first := s.NextJob(jobs.RoleRun)
	assert.True(t, controllertest.SpecOf(t, first.Spec.Template.Spec).Backup.OnDemand)
	assert.True(t, *s.cronJob().Spec.Suspend)

	s.Annotate(v1alpha1.BackupNowAnnotation)
	s.NoNewJob(jobs.RoleRun)
	s.Finish(first, backedUp("b1"))
	s.Finish(s.NextJob(jobs.RoleRun), backedUp("b2"))
	s.AwaitGone(first)
	s.NoNewJob(jobs.RoleRun)
}

func TestARunThatVanishesHasFailedAndLeadsToACheck(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply().ready()
	run := s.fire()
	s.SetMain(run, controllertest.Running)
	s.Await(v1alpha1.ProgressingCondition, metav1.ConditionTrue, reasonRunning)

	require.NoError(t, s.Delete(t.Context(), run, controllertest.InBackground))
	assert.True(t, conditions.IsReady(s.Await(v1alpha1.DegradedCondition, metav1.ConditionTrue, jobs.JobVanished)))
	s.NextJob(jobs.RoleCheck)
}

func TestAPodThatAMeshKeepsAliveCountsAndIsRemoved(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply().ready()
	run, r := s.fire(), backedUp("b1")
	r.Finished = r.Finished.Add(-time.Minute)
	s.SetMain(run, controllertest.Reported(t, r))

	s.AwaitGone(run)
	assert.True(t, conditions.IsFalse(s.Await(v1alpha1.VerifiedCondition, metav1.ConditionTrue, "RowsMatch"),
		v1alpha1.DegradedCondition))
}

func TestARunFollowsTheServerToANewVersion(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply().ready()
	tooOld := controllertest.Failed(fault.ToolTooOld, "pg_dump 16 cannot read server 17")
	tooOld.Server = passed("17").Server
	s.Finish(s.fire(), tooOld)

	s.Finish(s.NextJob(jobs.RoleCheck), passed("17"))
	again := s.NextJob(jobs.RoleRun)
	assert.Equal(t, "postgres:17", controllertest.ImageOf(again))
	assert.False(t, controllertest.SpecOf(t, again.Spec.Template.Spec).Backup.OnDemand)
	assert.True(t, conditions.IsFalse(s.Resource(), v1alpha1.DegradedCondition))

	s.Finish(again, tooOld)
	s.Await(v1alpha1.DegradedCondition, metav1.ConditionTrue, "ToolTooOld")
	s.NoNewJob(jobs.RoleRun)
}

func TestAChosenImageThatIsTooOldIsNamed(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply(func(b *v1alpha1.DatabaseBackup) { b.Spec.Pod.Image = "postgis:16" }).ready()
	tooOld := controllertest.Failed(fault.ToolTooOld, "pg_dump 16 cannot read server 17")
	tooOld.Server = passed("17").Server
	s.Finish(s.fire(), tooOld)

	assert.Contains(t, s.Await(v1alpha1.DegradedCondition, metav1.ConditionTrue, "ToolTooOld").Status.Summary, "spec.pod.image")
	s.NoNewJob(jobs.RoleRun)
}

func TestALockedRunIsNoFailureAndARequestedOneIsRepeated(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply().ready()
	locked := controllertest.Failed(fault.Locked, "another run is under way")
	locked.Finished = locked.Finished.Add(-lockedDelay)
	s.Finish(s.fire(), locked)
	s.AwaitEvent(corev1.EventTypeNormal, "RunSkipped")
	s.NoNewJob(jobs.RoleRun)

	s.Annotate(v1alpha1.BackupNowAnnotation)
	s.Finish(s.NextJob(jobs.RoleRun), locked)
	s.NextJob(jobs.RoleRun)
	assert.True(t, conditions.IsFalse(s.Resource(), v1alpha1.DegradedCondition))
}

func TestFixingTheSpecReplacesAStuckRunButNotAWorkingOne(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply(toBucket).ready()
	working, stuck := s.fire(), s.fire()
	s.SetMain(working, controllertest.Running)
	s.SetMain(stuck, controllertest.Unpullable)
	s.Await(v1alpha1.DegradedCondition, metav1.ConditionTrue, controller.ImagePullBackOff)

	s.MergePatch(`{"spec":{"pod":{"image":"mirror/postgres:16"}}}`)
	s.AwaitGone(stuck)
	s.ready()
	s.Finish(working, backedUp("b1"))
	s.Finish(s.NextJob(jobs.RoleCheck), backedUp("b1"))
	assert.Equal(t, "mirror/postgres:16", controllertest.ImageOf(s.NextJob(jobs.RoleRun)))
}

func TestAFailedPruneStandsUntilARunPrunes(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply().ready()
	r := backedUp("b1")
	r.Warnings = []fault.Problem{{Reason: fault.PruneFailed, Message: "access denied"}}
	s.Finish(s.fire(), r)
	s.Await(v1alpha1.DegradedCondition, metav1.ConditionTrue, "PruneFailed")

	s.MergePatch(`{"spec":{"databases":["orders"]}}`)
	assert.Equal(t, "PruneFailed: access denied", s.ready().Resource().Status.Summary)

	s.Finish(s.fire(), backedUp("b2"))
	s.Await(v1alpha1.DegradedCondition, metav1.ConditionFalse, controller.HealthyReason)
}

func TestABackupBecomesOverdueByTimeAlone(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply().ready()
	s.MergePatch(`{"spec":{"maxAge":"3s"}}`)
	s.AwaitEvent(corev1.EventTypeWarning, reasonOverdue)
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionFalse, reasonOverdue)
}

func TestASlotThatComesTwiceGivesTwoRunsThatCannotOverlap(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply(func(b *v1alpha1.DatabaseBackup) {
		b.Spec.Schedule, b.Spec.TimeZone = "30 2 * * *",
			"Europe/Berlin"
	}).ready()
	assert.Equal(t, batchv1.ForbidConcurrent, s.cronJob().Spec.ConcurrencyPolicy)
	parsed, err := schedule.Parse("30 2 * * *", "Europe/Berlin")
	require.NoError(t, err)
	first := parsed.Next(time.Date(2026, time.October, 25, 0, 0, 0, 0, time.UTC))
	assert.Equal(t, time.Hour, parsed.Next(first).Sub(first), "02:30 in summer time, and again in winter time")

	for _, id := range []string{"summer", "winter"} {
		run := s.fire()
		s.Await(v1alpha1.ProgressingCondition, metav1.ConditionTrue, reasonRunning)
		s.Finish(run, backedUp(id))
		b := s.Await(v1alpha1.ProgressingCondition, metav1.ConditionFalse, reasonIdle)
		assert.Equal(t, []string{run.Name, id}, []string{b.Status.LastRun.Job, b.Status.Backups[0].ID})
	}
}
