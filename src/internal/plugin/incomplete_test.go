package plugin

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
)

func TestAnIncompleteRunEndsTheWaitWithItsBackup(t *testing.T) {
	for state, want := range map[report.State]fault.Reason{report.Verified: "", report.Incomplete: fault.Incomplete} {
		b := &v1alpha1.DatabaseBackup{}
		asks("ours")(b)
		runTracker := newRunTracker(b, now)
		var last waitState
		for _, next := range []change{handles("ours", "a"), starts("a", nil), func(b *v1alpha1.DatabaseBackup) {
			takes("new")(b)
			b.Status.Backups[0].State, b.Status.Warnings = string(state), []v1alpha1.Problem{{Reason: "Waited"}}
		}} {
			b = b.DeepCopy()
			next(b)
			var err error
			last, err = runTracker.observe(b, now)
			require.NoError(t, err)
		}
		assert.True(t, last.done)
		assert.Equal(t, want, fault.Of(runTracker.run.Incomplete()))
		assert.Len(t, runTracker.run.Warnings, 1)
	}
}

func TestARestoreThatLeftObjectsOutIsAProblemUntilThatIsAccepted(t *testing.T) {
	var r v1alpha1.DatabaseRestore
	r.Status.CompletionTime, r.Status.Warnings = new(metav1.NewTime(now)), []v1alpha1.Problem{{Reason: "Incomplete", Message: "view v"}}
	_, err := restoreStep(&r, 0)
	assert.Equal(t, fault.Incomplete, fault.Of(err))

	r.Status.Conditions = []metav1.Condition{controller.Degraded(&r.Status.Warnings[0])}
	o := overview(nil, nil, []v1alpha1.DatabaseRestore{r}, nil, nil, now)
	require.Len(t, o.Restores, 1)
	assert.True(t, o.Restores[0].Incomplete)
	assert.False(t, o.Healthy)

	r.Status.Conditions = []metav1.Condition{controller.Healthy()}
	assert.Empty(t, overview(nil, nil, []v1alpha1.DatabaseRestore{r}, nil, nil, now).Restores)
}

func TestAWarningThatNeedsNobodyIsShownAndIsNoProblem(t *testing.T) {
	var b v1alpha1.DatabaseBackup
	b.Status.Conditions = []metav1.Condition{controller.Healthy()}
	b.Status.Warnings = []v1alpha1.Problem{{Reason: "ScratchDiffers", Message: "no pgaudit"}}
	o := overview(nil, []v1alpha1.DatabaseBackup{b}, nil, nil, nil, now)
	assert.True(t, o.Healthy)
	assert.Equal(t, b.Status.Warnings, o.Backups[0].Warnings)
}
