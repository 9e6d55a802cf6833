package databasebackup

import (
	"testing"
	"time"

	"github.com/fluxcd/pkg/runtime/conditions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/controllertest"
	"github.com/holdfast-db/holdfast/src/internal/controller/freshbackup"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
)

func incompleteBackup(id, message string) report.Report {
	r := backedUp(id)
	r.Repository.Backups[0].State, r.Repository.LastVerified = report.Incomplete, time.Time{}
	r.Repository.Verdict = &report.Verdict{BackupID: id, Reason: fault.Incomplete, Message: message}
	return r
}

// asCheck returns what a later check reports of the same repository.
func asCheck(r report.Report) report.Report {
	r.BackupID, r.Warnings, r.Started = "", nil, time.Now().Add(time.Second)
	return r
}

func reasonsOf(warnings []v1alpha1.Problem) (reasons []string) {
	for _, w := range warnings {
		reasons = append(reasons, w.Reason)
	}
	return reasons
}

func TestAnIncompleteBackupIsNamedUntilItsObjectsAreIgnored(t *testing.T) {
	t.Parallel()
	const object = "public.orders.orders_customer_fkey"
	s := newFixture(t).apply().ready()
	s.Finish(s.fire(), incompleteBackup("b1", "constraint "+object+" cannot be restored"))
	b := s.Await(v1alpha1.VerifiedCondition, metav1.ConditionFalse, "Incomplete")
	assert.True(t, conditions.IsReady(b))
	assert.Nil(t, b.Status.LastRun.Failure)
	assert.Equal(t, "Incomplete", b.Status.Backups[0].State)
	assert.Equal(t, "Incomplete", conditions.GetReason(b, v1alpha1.DegradedCondition))
	assert.Regexp(t, object+".*spec.verify.ignoreObjects", conditions.GetMessage(b, v1alpha1.DegradedCondition))
	s.AwaitEvent(corev1.EventTypeWarning, "Incomplete")

	s.MergePatch(`{"spec":{"verify":{"ignoreObjects":["` + object + `"]}}}`)
	b = s.readyFor(asCheck(incompleteBackup("b1", "1 object cannot be restored"))).Resource()
	assert.Contains(t, conditions.GetMessage(b, v1alpha1.DegradedCondition), object, "a check cannot read the names")

	run := s.fire()
	assert.Equal(t, []string{object}, controllertest.SpecOf(t, run.Spec.Template.Spec).Backup.IgnoreObjects)
	s.Finish(run, backedUp("b2"))
	s.Await(v1alpha1.DegradedCondition, metav1.ConditionFalse, controller.HealthyReason)
	s.AssertValidation(map[string]string{`verify: {mode: Checksum}`: "drop ignoreObjects"})
}

func TestAnIncompleteBackupAnswersARequest(t *testing.T) {
	t.Parallel()
	s := newFixture(t)
	s.primary("db-0")
	s.apply(ofDatabase).ready().ask("one")
	s.Finish(s.NextJob(jobs.RoleRun), incompleteBackup("b1", "view v cannot be restored"))
	assert.Equal(t, freshbackup.Outcome{Backups: "backup b1 of DatabaseBackup orders"}, s.answerTo("one"))
}

func TestAdoptReachesScheduledAndRequestedRuns(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply().ready()
	s.MergePatch(`{"metadata":{"annotations":{"holdfast.dev/adopt":"old-1, old-2,"}}}`)
	s.NoNewJob(jobs.RoleCheck)
	s.Annotate(v1alpha1.BackupNowAnnotation)
	for _, template := range []corev1.PodTemplateSpec{s.NextJob(jobs.RoleRun).Spec.Template,
		s.cronJob().Spec.JobTemplate.Spec.Template} {
		assert.Equal(t, []string{"old-1", "old-2"}, controllertest.SpecOf(t, template.Spec).Backup.Adopt)
	}
}

func TestOnlyAWarningThatNeedsAPersonDegrades(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply().ready()
	r := backedUp("b1")
	r.Warnings = []fault.Problem{{Reason: "ScratchDiffers", Message: "no pgaudit"}, {Reason: fault.Waited, Message: "pid 7"}}
	s.Finish(s.fire(), r)
	b := s.Await(v1alpha1.VerifiedCondition, metav1.ConditionTrue, "RowsMatch")
	assert.Equal(t, []string{"ScratchDiffers", "Waited"}, reasonsOf(b.Status.Warnings))
	assert.True(t, conditions.IsReady(b) && conditions.IsFalse(b, v1alpha1.DegradedCondition))
	s.AwaitEvent(corev1.EventTypeWarning, "ScratchDiffers")

	r = backedUp("b2")
	r.Warnings = []fault.Problem{{Reason: "NotBackedUp", Message: "database a"}, {Reason: "NotBackedUp", Message: "database b"}}
	s.Finish(s.fire(), r)
	b = s.Await(v1alpha1.DegradedCondition, metav1.ConditionTrue, "NotBackedUp")
	assert.Equal(t, "database a; database b", conditions.GetMessage(b, v1alpha1.DegradedCondition))
	assert.True(t, conditions.IsReady(b))
	s.Settle()
	assert.Equal(t, b.Status, s.Resource().Status)
}

func TestARunThatTimesOutSaysWhomItWaitedFor(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply().ready()
	r := controllertest.Failed(fault.TimedOut, "timed out after 6h0m0s")
	r.Warnings = []fault.Problem{{Reason: fault.Waited, Message: "waited for migrate (pid 7)"}}
	s.Finish(s.fire(), r)
	b := s.Await(v1alpha1.DegradedCondition, metav1.ConditionTrue, "TimedOut")
	assert.Contains(t, b.Status.Summary, "migrate (pid 7)")
	assert.Equal(t, []string{"Waited"}, reasonsOf(b.Status.Warnings))
	s.AwaitEvent(corev1.EventTypeWarning, "Waited")
}

func TestAWarningStandsUntilAJobCanTellThatItIsOver(t *testing.T) {
	for name, c := range map[string]struct {
		role   string
		report report.Report
		want   []string
	}{
		"a run":               {jobs.RoleRun, backedUp("b2"), nil},
		"a check":             {jobs.RoleCheck, passed("16"), []string{"NotBackedUp", "Waited"}},
		"a check that failed": {jobs.RoleCheck, controllertest.Failed(fault.StoreFailed, ""), []string{"Shrunk", "NotBackedUp", "Waited"}},
		"a run that failed":   {jobs.RoleRun, controllertest.Failed(fault.Unreachable, ""), []string{"Shrunk", "NotBackedUp"}},
		"a locked run":        {jobs.RoleRun, controllertest.Failed(fault.Locked, ""), []string{"Shrunk", "NotBackedUp", "Waited"}},
	} {
		s := healthy(t)
		s.Status.Warnings = []v1alpha1.Problem{{Reason: "Shrunk"}, {Reason: "NotBackedUp"}, {Reason: "Waited"}}
		e := jobs.EndedJob{JobStatus: v1alpha1.JobStatus{Role: c.role, Inputs: s.inputsDigest()}, Outcome: jobs.Outcome{Report: &c.report}}
		if c.report.Failure != nil {
			e.Failure = new(jobs.ProblemOf(*c.report.Failure))
		}
		s.recordReport(e)
		assert.Equal(t, c.want, reasonsOf(s.Status.Warnings), name)
	}
}

// HoldfastDegraded may be silent while Degraded has the reason of a warning or of an incomplete backup.
func TestNoWarningOrIncompleteBackupHidesAnotherProblem(t *testing.T) {
	s := healthy(t)
	s.Status.Verdict.Reason, s.Status.Warnings = "Incomplete", []v1alpha1.Problem{{Reason: "Shrunk"}}
	degraded := s.degraded(findings{claim: &v1alpha1.Problem{Reason: "ClaimDeleted"}})
	assert.Equal(t, "ClaimDeleted", degraded.Reason)
	assert.Regexp(t, "\nShrunk: \nIncomplete: ", degraded.Message)
}

func TestTheStatusKeepsWhatNeedsAPersonOfManyWarnings(t *testing.T) {
	var many []v1alpha1.Problem
	for i := range 100 {
		many = append(many, *controller.Problemf("Waited", "pid %d", i))
	}
	kept := controller.LimitWarnings(append(many, v1alpha1.Problem{Reason: "Shrunk"}))
	require.Less(t, len(kept), len(many))
	assert.Contains(t, reasonsOf(kept), "Shrunk")
}
