package metrics_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/tests/kubeenv"
)

// createArchived makes a DatabaseBackup whose window begins at that time, and has a gap in its second minute.
func (s fixture) createArchived(name string, at time.Time, warnings ...fault.Problem) {
	b := s.create(name, v1alpha1.DatabaseBackupSpec{PointInTime: &v1alpha1.PointInTime{Window: metav1.Duration{Duration: time.Hour}}})
	for range 2 {
		b.Finish(b.NextJob(jobs.RoleCheck), report.Report{
			Started: time.Now(), Finished: time.Now(), Warnings: warnings,
			Server: &report.Server{Flavor: "postgres", Version: "16.4", Major: "16"},
			Repository: &report.Repository{Window: &report.Window{
				From: at, To: time.Now(), ProvenTo: at, Gaps: []report.Gap{{From: at.Add(time.Minute), To: at.Add(2 * time.Minute)}},
			}},
		})
	}
	// These come from the streamer's log, which takes a kubelet.
	kubeenv.EventuallyWithT(s.T, func(c *assert.CollectT) {
		resource := b.Resource()
		require.NotNil(c, resource.Status.Streamer)
		resource.Status.Streamer.HeldBytes, resource.Status.Streamer.HeldLimitBytes = 100, 900
		require.NoError(c, b.Status().Update(s.T.Context(), resource))
	})
}

func TestTheRecoveryWindowIsExportedAndAProofThatIsImpossibleIsNotAwaited(t *testing.T) {
	at := time.Now().Add(-time.Hour).Truncate(time.Second)
	s := newFixture(t)
	s.createArchived("provable", at)
	s.createArchived("keyless", at, fault.Problem{Reason: fault.ReplayImpossible})
	series := func(name, metric string) string {
		return fmt.Sprintf(`holdfast_archive_%s{kind="DatabaseBackup",name=%q,namespace=%q}`, metric, name, s.Key.Namespace)
	}
	kubeenv.EventuallyWithT(t, func(c *assert.CollectT) {
		text := scrape()
		for metric, value := range map[string]int64{
			"start_timestamp_seconds": at.Unix(), "gaps": 1, "last_gap_timestamp_seconds": at.Unix() + 120, "max_lag_seconds": 10,
			"held_bytes": 100, "held_limit_bytes": 900,
		} {
			assert.Contains(c, text, fmt.Sprintf("%s %g\n", series("keyless", metric), float64(value)))
		}
	})
	assert.Contains(t, scrape(), series("provable", "unproven_since_timestamp_seconds"))
	assert.NotContains(t, scrape(), series("keyless", "unproven_since_timestamp_seconds"))
}
