package metrics_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/tests/kubeenv"
)

func TestTheRecoveryWindowIsExportedAndAProofThatIsImpossibleIsNotAwaited(t *testing.T) {
	at := time.Now().Add(-time.Hour).Truncate(time.Second)
	s := newFixture(t)
	for name, warnings := range map[string][]fault.Problem{"provable": nil, "keyless": {{Reason: fault.ReplayImpossible}}} {
		b := s.create(name, v1alpha1.DatabaseBackupSpec{PointInTime: &v1alpha1.PointInTime{Window: metav1.Duration{Duration: time.Hour}}})
		for range 2 {
			b.Finish(b.NextJob(jobs.RoleCheck), report.Report{
				Started: time.Now(), Finished: time.Now(), Warnings: warnings,
				Server: &report.Server{Flavor: "postgres", Version: "16.4", Major: "16"},
				Repository: &report.Repository{Window: &report.Window{
					From: at, To: at.Add(time.Hour), Gaps: []report.Gap{{From: at.Add(time.Minute), To: at.Add(2 * time.Minute)}},
				}},
			})
		}
		series := func(metric string) string {
			return fmt.Sprintf(`holdfast_archive_%s{kind="DatabaseBackup",name=%q,namespace=%q}`, metric, name, s.Key.Namespace)
		}
		kubeenv.EventuallyWithT(t, func(c *assert.CollectT) {
			for metric, value := range map[string]int64{
				"start_timestamp_seconds": at.Unix(), "gaps": 1, "last_gap_timestamp_seconds": at.Unix() + 120, "max_lag_seconds": 10,
			} {
				assert.Contains(c, scrape(), fmt.Sprintf("%s %g\n", series(metric), float64(value)))
			}
		})
		if awaited := series("unproven_since_timestamp_seconds"); warnings == nil {
			assert.Contains(t, scrape(), awaited)
		} else {
			assert.NotContains(t, scrape(), awaited)
		}
	}
}
