package plugin

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

func TestAnOverviewTellsEachProblemOnce(t *testing.T) {
	ready := controller.True(v1alpha1.ReadyCondition, "Scheduled", "fine")
	for name, c := range map[string]struct {
		conditions []metav1.Condition
		problems   []v1alpha1.Problem
		late       time.Duration
		reasons    []string
		notes      []string
	}{
		"healthy": {conditions: []metav1.Condition{ready}},
		"checking": {
			conditions: []metav1.Condition{controller.Unknown(v1alpha1.ReadyCondition, "Checking", "checking")}, notes: []string{"checking"}},
		"only checksummed": {
			conditions: []metav1.Condition{ready, controller.False(v1alpha1.VerifiedCondition, "TooLarge", "too large")},
			notes:      []string{"too large"}},
		"several problems": {
			conditions: []metav1.Condition{
				controller.False(v1alpha1.ReadyCondition, "Unreachable", "db: no route"),
				controller.True(v1alpha1.DegradedCondition, "Unreachable", "db: no route\nMismatch: rows differ\nShrunk: half is gone"),
				controller.False(v1alpha1.VerifiedCondition, "Mismatch", "rows differ"),
			},
			problems: []v1alpha1.Problem{{Reason: "Unreachable", Message: "db: no route"}, {Reason: "Mismatch", Message: "rows differ"},
				{Reason: "Shrunk", Message: "half is gone"}},
			reasons: []string{"Unreachable", "Mismatch", "Shrunk"}},
		"a server's words on several lines, from an older operator": {
			conditions: []metav1.Condition{ready, controller.True(v1alpha1.DegradedCondition, "Failed", "ERROR: no\nDETAIL: none")},
			reasons:    []string{"Failed"}},
		"never seen":               {reasons: []string{OperatorSilent}},
		"ready, but long outdated": {conditions: []metav1.Condition{ready}, late: time.Hour, reasons: []string{OperatorSilent}},
	} {
		t.Run(name, func(t *testing.T) {
			var b v1alpha1.DatabaseBackup
			b.Status.Conditions, b.Status.NextBackupTime = c.conditions, new(metav1.NewTime(now.Add(-c.late)))
			b.Status.Problems = c.problems

			o := overview(nil, []v1alpha1.DatabaseBackup{b}, nil, nil, nil, now)

			var reasons []string
			for _, p := range o.Backups[0].Problems {
				reasons = append(reasons, p.Reason)
			}
			assert.Equal(t, c.reasons, reasons)
			assert.ElementsMatch(t, c.notes, o.Backups[0].Notes)
			assert.Equal(t, c.reasons == nil, o.Healthy)
			assert.Equal(t, c.reasons != nil, fault.Of(o.Err()) == Unhealthy)
		})
	}
}
