package databasecopy

import (
	"fmt"
	"testing"
	"time"

	"github.com/fluxcd/pkg/runtime/conditions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/controllertest"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs/jobstest"
	"github.com/holdfast-db/holdfast/src/internal/controller/restoring"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/src/internal/mask"
	"github.com/holdfast-db/holdfast/tests/kubeenv"
)

func TestMain(m *testing.M) {
	controllertest.Main(m, func(mgr manager.Manager, runner *jobs.Runner) error {
		return Setup(mgr, runner, clock.RealClock{}, controllertest.Pods, controller.Everything())
	})
}

const (
	target     = `connection: {engine: postgres, secretName: staging}`
	fromBucket = `from: {destination: {url: "s3://backups"}, name: nightly}, `
	rules      = `, mask: {keySecretName: mask-key, columns: [{match: email, with: email}]}`
)

type fixture struct {
	*controllertest.Fixture[*v1alpha1.DatabaseCopy]
}

func apply(t *testing.T, spec string) fixture {
	t.Helper()
	s := fixture{controllertest.NewFixture(t, "databasecopies", &v1alpha1.DatabaseCopy{})}
	s.create("DatabaseCopy", s.Key.Name, spec)
	return s
}

func (s fixture) create(kind, name, spec string) {
	obj := kubeenv.DecodeAll(s.T, []byte("apiVersion: holdfast.dev/v1alpha1\nkind: "+kind+"\nspec: {"+spec+"}"))[0]
	obj.SetNamespace(s.Key.Namespace)
	obj.SetName(name)
	require.NoError(s.T, s.Create(s.T.Context(), obj))
}

func reportOf(id string) report.Report {
	return report.Report{
		Started: time.Now(), Finished: time.Now(), Server: &report.Server{Flavor: "postgres", Major: "16"}, BackupID: id,
		Restore: &report.Restore{BackupTime: time.Now(), ToolsMajor: "17", Rows: 12, Databases: []report.Restored{{Name: "staging", Rows: 12}}},
	}
}

// copies plays both Jobs of a copy.
func (s fixture) copies(id string) *v1alpha1.DatabaseCopy {
	s.T.Helper()
	plan := s.NextJob(jobs.RolePlan)
	assert.Empty(s.T, controllertest.SpecOf(s.T, plan.Spec.Template.Spec).BackupID, "each copy takes the newest")
	s.Finish(plan, reportOf(id))
	s.Finish(s.NextJob(jobs.RoleRestore), reportOf(id))
	kubeenv.Eventually(s.T, func() bool { return s.Resource().Status.BackupID == id })
	return s.Resource()
}

func TestEachRequestMakesOneMaskedCopy(t *testing.T) {
	t.Parallel()
	s := apply(t, fromBucket+target+rules+`, disconnect: true`)
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, reasonOnDemand)
	s.NoNewJob(jobs.RolePlan)

	s.Annotate(v1alpha1.CopyNowAnnotation)
	s.Finish(s.NextJob(jobs.RolePlan), reportOf("b1"))
	restore := s.NextJob(jobs.RoleRestore)
	spec := controllertest.SpecOf(t, restore.Spec.Template.Spec)
	assert.Equal(t, []string{"postgres:17", "b1", s.Key.String()}, []string{controllertest.ImageOf(restore), spec.BackupID, spec.Restore.Copy})
	assert.Equal(t, []mask.Rule{{Match: "email", With: mask.Email}}, spec.Restore.Mask.Rules)
	assert.Contains(t, fmt.Sprint(restore.Spec.Template.Spec.Containers[0].VolumeMounts), spec.Restore.Mask.Key.Dir)
	assert.False(t, spec.Restore.Replace)

	s.Await(v1alpha1.ProgressingCondition, metav1.ConditionTrue, reasonCopying)
	s.Annotate(v1alpha1.CopyNowAnnotation) // this one may be for a newer backup
	s.Finish(restore, reportOf("b1"))
	c := s.copies("b2")
	assert.Nil(t, c.Status.Pending)
	assert.EqualValues(t, 12, c.Status.Rows)
	s.NoNewJob(jobs.RolePlan)
}

func TestMissedSlotsMakeOneCopyAndSuspendNone(t *testing.T) {
	t.Parallel()
	s := apply(t, fromBucket+target+`, schedule: "0 5 1 1 *", timeZone: Asia/Tokyo`)
	c := s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, reasonScheduled)
	assert.Equal(t, 20, c.Status.NextCopyTime.UTC().Hour())
	miss := func() {
		c := s.Resource()
		c.Status.NextCopyTime = new(metav1.NewTime(time.Now().AddDate(-3, 0, 0)))
		require.NoError(t, s.Status().Update(t.Context(), c))
	}
	miss()
	s.Annotate("example.com/wake")
	assert.True(t, s.copies("b1").Status.NextCopyTime.After(time.Now()))
	s.NoNewJob(jobs.RolePlan)

	s.MergePatch(`{"spec": {"suspend": true}}`)
	assert.Nil(t, s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, reasonSuspended).Status.NextCopyTime)
	s.MergePatch(`{"spec": {"suspend": false}}`)
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, reasonScheduled)
	s.NoNewJob(jobs.RolePlan)
}

func TestANewColumnStopsTheCopyUntilItIsClassified(t *testing.T) {
	t.Parallel()
	s := apply(t, fromBucket+target+rules)
	s.Annotate(v1alpha1.CopyNowAnnotation)
	s.copies("b1")
	s.Annotate(v1alpha1.CopyNowAnnotation)
	s.Finish(s.NextJob(jobs.RolePlan), reportOf("b2"))
	s.Finish(s.NextJob(jobs.RoleRestore), controllertest.Failed(fault.NotMasked, "no masking rule matches public.people.passport"))
	c := s.Await(v1alpha1.StalledCondition, metav1.ConditionTrue, string(fault.NotMasked))
	assert.Contains(t, c.Status.Summary, "passport")
	assert.Equal(t, "b1", c.Status.BackupID)
	s.NoNewJob(jobs.RolePlan)

	s.MergePatch(`{"spec": {"mask": {"columns": [{"match": "*", "with": "hash"}]}}}`)
	assert.True(t, conditions.IsReady(s.copies("b3")))
}

func TestACopyWaitsForItsBackupItsClassItsTargetAndAFirstRun(t *testing.T) {
	t.Parallel()
	s := apply(t, `from: {backupRef: nightly}, clusterRef: staging`)
	s.Annotate(v1alpha1.CopyNowAnnotation)
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionUnknown, restoring.BackupMissing)
	s.create("DatabaseBackup", "nightly", `schedule: "@daily", clusterRef: production, className: `+s.Key.Namespace)
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionUnknown, controller.BackupClassMissing)
	s.create("BackupClass", s.Key.Namespace, `destination: {url: "gs://shared"}`)
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionUnknown, jobs.DatabaseNotFound)
	db := jobstest.PlayDatabase(t, s, s.Key.Namespace, "staging", v1alpha1.DatabaseStatus{Primary: "staging-0"})

	plan := s.NextJob(jobs.RolePlan)
	spec := controllertest.SpecOf(t, plan.Spec.Template.Spec)
	assert.Equal(t, []string{"gs://shared/" + s.Key.Namespace + "/nightly", string(db.Spec.Owner)}, []string{spec.Repository.URL, spec.Restore.NewOwner})
	assert.Contains(t, spec.Connection.Host, "staging-rw")
	none := controllertest.Failed(fault.RepositoryEmpty, "the repository has no backup")
	none.Finished = none.Finished.Add(-time.Hour)
	s.Finish(plan, none)
	s.copies("b1")
}

func TestTheSchemaRefusesRulesThatWouldLeak(t *testing.T) {
	t.Parallel()
	s := apply(t, fromBucket+target)
	s.AssertValidation(map[string]string{
		`mask: {columns: [{match: "public.*.title", with: keep}, {match: a, with: "null"}, {match: b, with: constant, value: ""}]}`: "",
		`mask: {columns: [{match: "public.products.*", with: keep}]}`:                                                               "no wildcard",
		`mask: {columns: [{match: a, with: hash}]}`:                                                                                 "need keySecretName",
		`mask: {columns: [{match: a, with: constant}]}`:                                                                             "constant needs value",
		`mask: {columns: [{match: a, with: shuffle}]}`:                                                                              "Unsupported value",
		`clusterRef: staging`: "exactly one",
		`timeZone: UTC`:       "needs schedule",
	})
	s.MergePatch(`{"spec": {"mask": {"columns": [{"match": "a..b", "with": "keep"}]}}}`)
	assert.Contains(t, s.Await(v1alpha1.StalledCondition, metav1.ConditionTrue, string(controller.InvalidSpec)).Status.Summary, "rule 1")
}
