package gitops_test

import (
	"testing"
	"time"

	kstatus "github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"github.com/fluxcd/pkg/runtime/conditions"
	"github.com/fluxcd/pkg/runtime/conditions/check"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/controllertest"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/tests/gitops"
	"github.com/holdfast-db/holdfast/tests/kubeenv"
)

// healthVerdict is what Flux and Argo CD make of a resource.
type healthVerdict struct {
	flux kstatus.Status
	argo string
}

var (
	healthy  = healthVerdict{kstatus.CurrentStatus, "Healthy"}
	working  = healthVerdict{kstatus.InProgressStatus, "Progressing"}
	retrying = healthVerdict{kstatus.InProgressStatus, "Degraded"}
	failed   = healthVerdict{kstatus.FailedStatus, "Degraded"}
)

const unseen = "has not seen this spec"

// assertHealth asserts the verdict, a part of Argo CD's message, and Flux's rules for conditions.
func assertHealth(t *testing.T, obj controller.Object, want healthVerdict, message string) {
	t.Helper()
	result, err := kstatus.Compute(unstructure(t, obj))
	require.NoError(t, err)
	argo := healthOf(t, obj)
	assert.Equal(t, want, healthVerdict{result.Status, argo.Status}, "%+v", obj.GetConditions())
	assert.Contains(t, argo.Message, message)
	if message == unseen {
		return // The rules are for what a controller leaves behind.
	}

	checker := check.NewChecker(nil,
		&check.Conditions{NegativePolarity: []string{v1alpha1.StalledCondition, v1alpha1.ReconcilingCondition}})
	if conditions.IsUnknown(obj, v1alpha1.ReadyCondition) {
		checker = check.NewInProgressChecker(nil)
	}
	checker.DisableFetch = true
	failure, warning := checker.Check(t.Context(), obj)
	assert.NoError(t, failure)
	assert.NoError(t, warning)
}

// edited changes the spec, and returns the resource as it was before the operator saw that.
func edited[R controller.Object](s *controllertest.Fixture[R], spec string) R {
	obj := s.Resource()
	require.NoError(s.T, s.Patch(s.T.Context(), obj, client.RawPatch(types.MergePatchType, []byte(`{"spec":`+spec+`}`))))
	return obj
}

func TestABackupIsHealthyOnceCheckedAndStaysSoThroughAFailedRun(t *testing.T) {
	t.Parallel()
	s, fresh := newBackup(t)
	assertHealth(t, fresh, working, unseen)
	assertHealth(t, s.Await(v1alpha1.ReadyCondition, metav1.ConditionUnknown, "Checking"), working, "Checking")
	passChecks(s)
	assertHealth(t, s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, "Scheduled"), healthy, "Scheduled")

	s.Annotate(v1alpha1.BackupNowAnnotation)
	run := s.NextJob(jobs.RoleRun)
	assertHealth(t, s.Await(v1alpha1.ProgressingCondition, metav1.ConditionTrue, "Running"), healthy, "is taking a backup")
	s.Finish(run, controllertest.Failed(fault.StoreFailed, "no space left"))
	assertHealth(t, s.Await(v1alpha1.DegradedCondition, metav1.ConditionTrue, "StoreFailed"), healthy, "no space left")
}

func TestABackupWhoseCheckFailsHoldsItsDependants(t *testing.T) {
	t.Parallel()
	for reason, cause := range map[fault.Reason]string{fault.AuthenticationFailed: "wrong password",
		fault.SecretMissing: `no Secret "orders-app"`} {
		t.Run(string(reason), func(t *testing.T) {
			t.Parallel()
			s, _ := newBackup(t)
			s.Finish(s.NextJob(jobs.RoleCheck), controllertest.Failed(reason, cause))
			assertHealth(t, s.Await(v1alpha1.ReadyCondition, metav1.ConditionFalse, string(reason)), retrying, cause)
		})
	}
}

func TestABackupThatArrivesBeforeItsDatabaseFailsNoSync(t *testing.T) {
	t.Parallel()
	s, _ := newBackup(t)
	s.MergePatch(`{"spec":{"clusterRef":"db","connection":null}}`)
	assertHealth(t, s.Await(v1alpha1.ReadyCondition, metav1.ConditionUnknown, jobs.DatabaseNotFound), working, "waiting for Database db")
}

func TestAnOldVerdictNeverCountsForANewSpec(t *testing.T) {
	t.Parallel()
	s, _ := newBackup(t)
	passChecks(s)
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, "Scheduled")

	assertHealth(t, edited(s, `{"schedule":"0 2 31 2 *"}`), working, unseen)
	assertHealth(t, s.Await(v1alpha1.StalledCondition, metav1.ConditionTrue, "InvalidSchedule"), failed, "InvalidSchedule")
	assertHealth(t, edited(s, `{"schedule":"0 3 1 1 *"}`), working, unseen)
	assertHealth(t, s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, "Scheduled"), healthy, "Scheduled")
}

func TestAnOverdueBackupIsUnhealthyAndASuspendedOneHoldsNothing(t *testing.T) {
	t.Parallel()
	s, _ := newBackup(t)
	passChecks(s)
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, "Scheduled")
	s.MergePatch(`{"spec":{"maxAge":"1s"}}`)
	assertHealth(t, s.Await(v1alpha1.ReadyCondition, metav1.ConditionFalse, "Overdue"), retrying, "no good backup since")
	s.MergePatch(`{"spec":{"suspend":true}}`)
	assertHealth(t, s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, "Suspended"), healthy, "Suspended")
}

// newRestore returns the fixture, and the resource as it was before the operator saw it.
func newRestore(t *testing.T, from string) (*controllertest.Fixture[*v1alpha1.DatabaseRestore], *v1alpha1.DatabaseRestore) {
	t.Helper()
	s := controllertest.NewFixture(t, "databaserestores", &v1alpha1.DatabaseRestore{})
	obj := kubeenv.DecodeAll(t, []byte("apiVersion: holdfast.dev/v1alpha1\nkind: DatabaseRestore\n"+
		"spec: {connection: {engine: postgres, secretName: target}, from: "+from+"}"))[0]
	obj.SetNamespace(s.Key.Namespace)
	obj.SetName(s.Key.Name)
	require.NoError(t, s.Create(t.Context(), obj))
	return s, gitops.As[v1alpha1.DatabaseRestore](t, obj)
}

const bucket = `{destination: {url: "s3://backups"}, name: nightly}`

func planned() report.Report {
	r := passed()
	r.BackupID, r.Restore = "b1", &report.Restore{BackupTime: time.Now(), ToolsMajor: "17"}
	return r
}

func TestARestoreHoldsItsDependantsUntilItIsDone(t *testing.T) {
	t.Parallel()
	s, fresh := newRestore(t, bucket)
	assertHealth(t, fresh, working, unseen)
	assertHealth(t, s.Await(v1alpha1.ReadyCondition, metav1.ConditionUnknown, "Planning"), working, "Planning")
	s.Finish(s.NextJob(jobs.RolePlan), planned())
	restore := s.NextJob(jobs.RoleRestore)
	assertHealth(t, s.Await(v1alpha1.ReadyCondition, metav1.ConditionUnknown, "Restoring"), working, "restoring backup b1")
	s.Finish(restore, planned())
	assertHealth(t, s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, "Restored"), healthy, "b1 was restored")

	assertHealth(t, edited(s, `{"pod":{"priorityClassName":"high"}}`), working, unseen)
	assertHealth(t, s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, "Restored"), healthy, "b1 was restored")
}

func TestARestoreWaitsForItsDatabaseBackup(t *testing.T) {
	t.Parallel()
	s, _ := newRestore(t, `{backupRef: nightly}`)
	assertHealth(t, s.Await(v1alpha1.ReadyCondition, metav1.ConditionFalse, "DatabaseBackupMissing"), retrying, "nightly")
}

func TestARestoreFailsAWaitOnlyIfItIsNotTriedAgain(t *testing.T) {
	t.Parallel()
	for reason, want := range map[fault.Reason]healthVerdict{fault.SecretMissing: retrying,
		fault.AuthenticationFailed: retrying, fault.TargetExists: failed} {
		t.Run(string(reason), func(t *testing.T) {
			t.Parallel()
			s, _ := newRestore(t, bucket)
			s.Finish(s.NextJob(jobs.RolePlan), controllertest.Failed(reason, "the cause"))
			assertHealth(t, s.Await(v1alpha1.ReadyCondition, metav1.ConditionFalse, string(reason)), want, "the cause")
		})
	}
}

func TestACopyIsHealthyUnlessTheLastOneFailed(t *testing.T) {
	t.Parallel()
	s := controllertest.NewFixture(t, "databasecopies", &v1alpha1.DatabaseCopy{})
	obj := kubeenv.DecodeAll(t, []byte("apiVersion: holdfast.dev/v1alpha1\nkind: DatabaseCopy\n"+
		`spec: {connection: {engine: postgres, secretName: target}, schedule: "0 5 1 1 *", from: `+bucket+"}"))[0]
	obj.SetNamespace(s.Key.Namespace)
	obj.SetName(s.Key.Name)
	require.NoError(t, s.Create(t.Context(), obj))
	assertHealth(t, gitops.As[v1alpha1.DatabaseCopy](t, obj), working, unseen)
	assertHealth(t, s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, "Scheduled"), healthy, "no copy yet")

	s.Annotate(v1alpha1.CopyNowAnnotation)
	s.Finish(s.NextJob(jobs.RolePlan), planned())
	restore := s.NextJob(jobs.RoleRestore)
	assertHealth(t, s.Await(v1alpha1.ProgressingCondition, metav1.ConditionTrue, "Copying"), healthy, "copying backup b1")
	s.Finish(restore, controllertest.Failed(fault.NotMasked, "no masking rule matches a.b"))
	assertHealth(t, s.Await(v1alpha1.ReadyCondition, metav1.ConditionFalse, "NotMasked"), failed, "a.b")
}
