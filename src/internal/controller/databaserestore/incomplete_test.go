package databaserestore

import (
	"strings"
	"testing"

	"github.com/fluxcd/pkg/runtime/conditions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/controllertest"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
)

func withWarning(r report.Report, reason fault.Reason, message string) report.Report {
	r.Warnings = append(r.Warnings, fault.Problem{Reason: reason, Message: message})
	return r
}

func TestContinueRestartsAStalledRestoreAndListsWhatItLeftOut(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply(fromBucket)
	plain := s.restoring()
	assert.False(t, s.specOf(plain).Restore.KeepGoing)
	s.Finish(plain, withWarning(failedLongAgo(fault.Failed), "FewerConnections", "of the first try"))
	s.Await(v1alpha1.StalledCondition, metav1.ConditionTrue, "Failed")
	s.MergePatch(`{"spec":{"onError":"Fail"}}`)
	s.NoNewJob(jobs.RolePlan)

	s.MergePatch(`{"spec":{"onError":"Continue"}}`)
	again := s.restoring()
	spec := s.specOf(again)
	assert.True(t, spec.Restore.KeepGoing)
	assert.Equal(t, "b1", spec.BackupID)
	assert.False(t, spec.Restore.AcceptLoss, "the plan chose the backup, not the user")
	assert.Equal(t, s.specOf(plain).Restore.Key, spec.Restore.Key)

	s.Finish(again, withWarning(restored(report.Restored{Name: "shop", Rows: 3}), fault.Incomplete, "view public.v"))
	r := s.Await(v1alpha1.DegradedCondition, metav1.ConditionTrue, "Incomplete")
	assert.True(t, conditions.IsReady(r))
	assert.NotContains(t, conditions.GetMessage(r, v1alpha1.ReadyCondition), "matched")
	assert.Regexp(t, "view public.v.*job/"+again.Name+".*accept-incomplete=b1", conditions.GetMessage(r, v1alpha1.DegradedCondition))
	assert.Len(t, r.Status.Warnings, 1)
	s.AwaitEvent(corev1.EventTypeWarning, "Incomplete")

	s.MergePatch(`{"metadata":{"annotations":{"holdfast.dev/accept-incomplete":"b1"}},"spec":{"onError":null}}`)
	assert.Len(t, s.Await(v1alpha1.DegradedCondition, metav1.ConditionFalse, controller.HealthyReason).Status.Warnings, 1)
	s.NoNewJob(jobs.RolePlan)
}

func TestWarningsAboutADatabaseThatIsInPlaceOutliveARetry(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply(fromBucket)
	half := withWarning(restored(report.Restored{Name: "a", Rows: 1}), "NotRestored", "a setting of a")
	half.Failure = &fault.Problem{Reason: fault.PermissionDenied}
	s.Finish(s.restoring(), half)
	s.Await(v1alpha1.StalledCondition, metav1.ConditionTrue, "PermissionDenied")

	s.Annotate(v1alpha1.RetryAnnotation)
	s.Finish(s.restoring(), withWarning(restored(report.Restored{Name: "b", Rows: 2}), "RestoredDifferently", "the locale of b"))
	r := s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, reasonRestored)
	assert.Equal(t, []v1alpha1.Problem{
		{Reason: "NotRestored", Message: "a setting of a"}, {Reason: "RestoredDifferently", Message: "the locale of b"},
	}, r.Status.Warnings)
	assert.True(t, conditions.IsFalse(r, v1alpha1.DegradedCondition))
	assert.Contains(t, r.Status.Summary, "status.warnings")
}

func TestLossIsAcceptedOnlyForAWrittenContinueAndANamedBackup(t *testing.T) {
	for _, c := range []struct {
		bootstrap             bool
		onError               v1alpha1.OnError
		backupID              string
		keepGoing, acceptLoss bool
	}{
		{backupID: "b1"},
		{onError: v1alpha1.OnErrorContinue, keepGoing: true},
		{onError: v1alpha1.OnErrorContinue, backupID: "b1", keepGoing: true, acceptLoss: true},
		{bootstrap: true, backupID: "b1", keepGoing: true},
		{bootstrap: true, onError: v1alpha1.OnErrorFail, backupID: "b1"},
		{bootstrap: true, onError: v1alpha1.OnErrorContinue, backupID: "b1", keepGoing: true, acceptLoss: true},
	} {
		s := reconcileState{DatabaseRestore: &v1alpha1.DatabaseRestore{}}
		s.Spec.OnError, s.Spec.From.BackupID, s.Status.BackupID = c.onError, c.backupID, "b1"
		if c.bootstrap {
			s.ObjectMeta = controller.Owner{Kind: v1alpha1.DatabaseKind, Object: &v1alpha1.Database{}}.ChildMeta("db-bootstrap")
		}
		restore, err := s.restore()
		require.NoError(t, err)
		assert.Equal(t, []bool{c.keepGoing, c.acceptLoss}, []bool{restore.KeepGoing, restore.AcceptLoss}, "%+v", c)
	}
}

func TestARemedyAsksForNoEditThatIsRefused(t *testing.T) {
	s := reconcileState{DatabaseRestore: &v1alpha1.DatabaseRestore{}}
	missing := &v1alpha1.Problem{Reason: string(fault.KeyMissing)}
	assert.Contains(t, s.remedy(missing, true), "make a new DatabaseRestore")
	s.Spec.From.IdentitySecretName = "keys"
	assert.Contains(t, s.remedy(missing, true), "add that key to Secret keys")
}

func TestAFailureWhoseCureIsAnImmutableFieldAsksForANewRestore(t *testing.T) {
	t.Parallel()
	s := newFixture(t)
	for _, reason := range []fault.Reason{
		fault.KeyMissing, fault.SecretInvalid, fault.Unreachable, fault.StoreFailed, fault.InvalidInput, fault.NoBackup,
		fault.RepositoryEmpty, fault.PermissionDenied, fault.TargetExists, fault.Ambiguous, fault.Damaged,
	} {
		r := fixture{s.Sibling(strings.ToLower(string(reason)))}.apply(fromBucket)
		r.Finish(r.NextJob(jobs.RolePlan), controllertest.Failed(reason, "the cause"))
		assert.Regexp(t, "the cause.* make a (new )?DatabaseRestore",
			r.Await(v1alpha1.ReadyCondition, metav1.ConditionFalse, string(reason)).Status.Summary)
	}
}
