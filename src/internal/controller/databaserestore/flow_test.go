package databaserestore

import (
	"slices"
	"strings"
	"testing"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/runtime/conditions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller/controllertest"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/controller/restoring"
	"github.com/holdfast-db/holdfast/src/internal/job"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/src/internal/restorespec"
)

func TestAPlanChoosesTheBackupAndTheImageOfTheRestore(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply(target + `, databases: [{name: shop, as: copy}], tables: [public.orders], ifExists: Replace, ownership: Target,
		from: {destination: {url: "gs://b/p/"}, name: nightly, namespace: lost, before: "2026-03-01T03:00:00+01:00", identitySecretName: keys}`)
	plan := s.NextJob(jobs.RolePlan)
	assert.Equal(t, controllertest.Pods.Image, controllertest.ImageOf(plan))
	assert.True(t, conditions.IsReconciling(s.Await(v1alpha1.ReadyCondition, metav1.ConditionUnknown, reasonPlanning)))
	s.Finish(plan, planned())

	restore := s.NextJob(jobs.RoleRestore)
	assert.Equal(t, "postgres:17", controllertest.ImageOf(restore))
	spec := s.specOf(restore)
	assert.Equal(t, []string{"b1", "gs://b/p/lost/nightly", "target"},
		[]string{spec.BackupID, spec.Repository.URL, spec.Connection.Secret.Name})
	assert.Equal(t, job.Restore{
		Before:     backupTime,
		Identities: jobs.Identities("keys"),
		Options: restorespec.Options{
			Key:         s.specOf(plan).Restore.Key,
			Databases:   []restorespec.Rename{{Name: "shop", As: "copy"}},
			Tables:      []string{"public.orders"},
			Replace:     true,
			SessionWait: restoring.SessionWait,
			OwnAll:      true,
		},
	}, spec.Restore)
	assert.Contains(t, restore.Spec.Template.Spec.Containers[0].VolumeMounts,
		corev1.VolumeMount{Name: "identities", MountPath: spec.Restore.Identities.Dir, ReadOnly: true})

	s.Finish(restore, restored(report.Restored{Name: "copy", Rows: 1200, Displaced: []string{"before_0301"}}))
	r := s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, reasonRestored)
	assert.Equal(t, []v1alpha1.RestoredDatabase{{Name: "copy", Rows: 1200, Displaced: []string{"before_0301"}}}, r.Status.Databases)
	assert.True(t, backupTime.Equal(r.Status.BackupTime.Time))
	assert.False(t, conditions.IsReconciling(r))
	assert.Regexp(t, `orders +True +b1 +1200 .*before_0301`, s.Table("dbrestore"))
	s.AwaitEvent(corev1.EventTypeNormal, reasonRestored)
}

func TestARestoreThatIsAppliedAgainFindsItsMarkAndStopsAtThePlan(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply(fromBucket)
	first := s.NextJob(jobs.RolePlan)
	require.NoError(t, s.Delete(t.Context(), s.Resource()))

	again := s.apply(fromBucket + `, pod: {priorityClassName: ""}`).NextJob(jobs.RolePlan)
	assert.Equal(t, s.specOf(first).Restore.Key, s.specOf(again).Restore.Key)
	already := planned()
	already.Restore = &report.Restore{Already: true}
	s.Finish(again, already)
	assert.Equal(t, "b1", s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, reasonAlreadyRestored).Status.BackupID)
	s.NoNewJob(jobs.RoleRestore)
}

func TestAFinishedRestoreNeverRunsAgainAndNeedsNothing(t *testing.T) {
	s := newFixture(t)
	referencedBackup := s.createBackup(`destination: {url: "s3://b"}`)
	restore := s.apply(fromBackupRef).restoring()
	require.NoError(t, s.StopOperator())
	s.Finish(restore, restored(report.Restored{Name: "shop", Rows: 5}))
	require.NoError(t, s.Delete(t.Context(), referencedBackup))
	s.StartOperator(t, controllertest.HighCheckLimit)
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, reasonRestored)

	require.NoError(t, s.Delete(t.Context(), restore, controllertest.InBackground))
	s.Annotate(v1alpha1.RetryAnnotation)
	s.Annotate(fluxmeta.ReconcileRequestAnnotation)
	s.MergePatch(`{"spec":{"pod":{"image":"other:1"}}}`)
	assert.EqualValues(t, 5, s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, reasonRestored).Status.Rows)
	assert.Empty(t, slices.Concat(s.NewJobs(jobs.RolePlan), s.NewJobs(jobs.RoleRestore)))
}

func TestADatabaseBackupThatArrivesLateSuppliesItsSettings(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply(fromBackupRef + `, pod: {nodeSelector: {disk: fast}}`)
	assert.False(t, conditions.IsStalled(s.Await(v1alpha1.ReadyCondition, metav1.ConditionFalse, restoring.BackupMissing)))

	s.createBackup(`pod: {image: "postgis:16", nodeSelector: {zone: a}}`)
	restore := s.restoring()
	pod, spec := restore.Spec.Template.Spec, s.specOf(restore)
	assert.Equal(t, "postgis:16", controllertest.ImageOf(restore))
	assert.Equal(t, map[string]string{"disk": "fast"}, pod.NodeSelector)
	assert.Equal(t, "source", spec.Connection.Secret.Name)
	assert.True(t, spec.Restore.KeepNames)
	assert.Contains(t, pod.Containers[0].VolumeMounts,
		corev1.VolumeMount{Name: "repository", MountPath: "/holdfast/repository", ReadOnly: true})
}

func TestBothKindsRunOneAtATimeOnTheDefaultClaimWhichIsFoundByName(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply(`from: {destination: {volume: {}}, name: nightly}, ` + target)
	r := s.Await(v1alpha1.ReadyCondition, metav1.ConditionFalse, restoring.ClaimMissing)
	assert.Equal(t, "volume://nightly-backups/"+s.Key.Namespace+"/nightly", r.Status.Repository)
	referencedBackup := s.createBackup("")
	plan := s.NextJob(jobs.RolePlan)

	backup := controllertest.NewFixture(t, "databasebackups", &v1alpha1.DatabaseBackup{})
	backup.Key.Namespace, backup.Key.Name = referencedBackup.Namespace, referencedBackup.Name
	backup.MergePatch(`{"spec":{"suspend":false}}`)
	backup.NoNewJob(jobs.RoleCheck)
	s.Finish(plan, controllertest.Failed("TargetExists", "it has tables"))
	s.Await(v1alpha1.StalledCondition, metav1.ConditionTrue, "TargetExists")

	check := backup.NextJob(jobs.RoleCheck)
	s.Annotate(v1alpha1.RetryAnnotation)
	s.NoNewJob(jobs.RolePlan)
	assert.Contains(t, s.Resource().Status.Summary, "claim nightly-backups")
	backup.MergePatch(`{"spec":{"suspend":true}}`)
	backup.Finish(check, planned())
	s.NextJob(jobs.RolePlan)
}

func TestJobsOfALongNameAreValidUnlabelledAndJudgedByTheirOwnContainer(t *testing.T) {
	t.Parallel()
	s := fixture{newFixture(t).Sibling(strings.Repeat("a.b-c", 50) + "end")}
	restore := s.apply(fromBucket + `, pod: {securityContext: {runAsUser: 1000680000}}`).restoring()
	assert.NotContains(t, restore.Labels, "app.kubernetes.io/instance")
	assert.NotContains(t, restore.Spec.Template.Labels, "app.kubernetes.io/instance")

	r := restored()
	r.Finished = backupTime
	s.SetMain(restore, controllertest.Reported(t, r)) // A mesh's sidecar keeps the Job from ending.
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, reasonRestored)
	s.AwaitGone(restore)
}
