package metrics_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	crmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/controllertest"
	"github.com/holdfast-db/holdfast/src/internal/controller/databasebackup"
	"github.com/holdfast-db/holdfast/src/internal/controller/databasecopy"
	"github.com/holdfast-db/holdfast/src/internal/controller/databaserestore"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/controller/metrics"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/tests/kubeenv"
)

// stuck starts the next operator without its controllers.
var stuck bool

func TestMain(m *testing.M) {
	controllertest.Main(m, func(mgr manager.Manager, runner *jobs.Runner) error {
		err := metrics.Setup(context.Background(), mgr, metrics.DatabaseBackups(databasebackup.OverdueTime),
			metrics.DatabaseRestores, metrics.DatabaseCopies, metrics.Databases, metrics.AppInstances)
		if stuck {
			return err
		}
		return errors.Join(err,
			databasebackup.Setup(mgr, runner, clock.RealClock{},
				databasebackup.Config{Pods: controllertest.Pods, ScratchLimit: 16 << 30}, controller.Everything()),
			databasecopy.Setup(mgr, runner, clock.RealClock{}, controllertest.Pods, controller.Everything()),
			databaserestore.Setup(mgr, runner, clock.RealClock{}, controllertest.Pods, controller.Everything()))
	})
}

var handler = promhttp.HandlerFor(crmetrics.Registry, promhttp.HandlerOpts{})

// scrape returns Holdfast's own lines.
func scrape() string {
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	lines := slices.Collect(strings.Lines(response.Body.String()))
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return !strings.Contains(line, "holdfast_") }), "")
}

type fixture struct {
	*controllertest.Fixture[*v1alpha1.DatabaseBackup]
}

func newFixture(t *testing.T) fixture {
	t.Helper()
	return fixture{controllertest.NewFixture(t, "databasebackups", &v1alpha1.DatabaseBackup{})}
}

var connection = &v1alpha1.Connection{Engine: "postgres", SecretName: "orders-app"}

func (s fixture) create(name string, spec v1alpha1.DatabaseBackupSpec) fixture {
	spec.Connection, spec.Schedule = connection, cmp.Or(spec.Schedule, "0 2 1 1 *")
	require.NoError(s.T, s.Create(s.T.Context(),
		&v1alpha1.DatabaseBackup{ObjectMeta: metav1.ObjectMeta{Namespace: s.Key.Namespace, Name: name}, Spec: spec}))
	return fixture{s.Sibling(name)}
}

// findBackups passes both checks, which find a good backup from that time and an unverified one after it.
func (s fixture) findBackups(at time.Time) fixture {
	for range 2 {
		s.Finish(s.NextJob(jobs.RoleCheck), report.Report{
			Started: time.Now(), Finished: time.Now(),
			Server: &report.Server{Flavor: "postgres", Version: "16.4", Major: "16"},
			Repository: &report.Repository{
				Backups: []report.Backup{
					{ID: "bad", Time: at.Add(time.Minute), Rows: 1, Bytes: 1, Seconds: 1, State: report.Unverified},
					{ID: "good", Time: at, Rows: 1200, Bytes: 34000, Seconds: 90, State: report.Verified},
				},
				LastGood: at, LastVerified: at.Add(-time.Hour),
				Space: &report.Space{Free: 9000, Total: 10000},
			},
			Warnings: []fault.Problem{{Reason: fault.Shrunk}},
		})
	}
	return s
}

// findIncomplete ends a check that finds an incomplete backup, and has that warning.
func (s fixture) findIncomplete(warning fault.Reason) fixture {
	s.Finish(s.NextJob(jobs.RoleCheck), report.Report{
		Started: time.Now(), Finished: time.Now(),
		Server:   &report.Server{Flavor: "postgres", Version: "16.4", Major: "16"},
		Warnings: []fault.Problem{{Reason: warning}},
		Repository: &report.Repository{
			Backups: []report.Backup{{ID: "b1", Time: time.Now(), Rows: 7, State: report.Incomplete}},
			Verdict: &report.Verdict{BackupID: "b1", Reason: fault.Incomplete},
		},
	})
	return s
}

func (s fixture) series(metric string) string {
	return fmt.Sprintf(`holdfast_backup_%s{kind="DatabaseBackup",name=%q,namespace=%q}`, metric, s.Key.Name, s.Key.Namespace)
}

// exports waits for those values, and then holds that the absent metrics have no series.
func (s fixture) exports(values map[string]int64, absent ...string) {
	s.T.Helper()
	kubeenv.EventuallyWithT(s.T, func(c *assert.CollectT) {
		text := scrape()
		for metric, value := range values {
			assert.Contains(c, text, fmt.Sprintf("%s %g\n", s.series(metric), float64(value)))
		}
	})
	for _, metric := range absent {
		assert.NotContains(s.T, scrape(), s.series(metric))
	}
}

func TestMetricsOutliveARestartAndNeedNoReconcile(t *testing.T) {
	const overdue, unverified = "overdue_timestamp_seconds", "unverified_since_timestamp_seconds"
	at := time.Now().Add(-time.Hour).Truncate(time.Second)
	s := newFixture(t).create("orders", v1alpha1.DatabaseBackupSpec{MaxAge: &metav1.Duration{Duration: time.Hour}}).findBackups(at)
	status := s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, "Scheduled").Status

	stuck = true
	s.StartOperator(t, controllertest.HighCheckLimit)
	defer func() {
		stuck = false
		s.StartOperator(t, controllertest.HighCheckLimit)
	}()
	s.exports(map[string]int64{
		"last_good_timestamp_seconds": at.Unix(), "last_verified_timestamp_seconds": at.Unix() - 3600,
		"last_good_duration_seconds": 90, "last_good_size_bytes": 34000, "last_good_rows": 1200,
		"volume_free_bytes": 9000, "volume_size_bytes": 10000, "suspended": 0, "incomplete": 0,
		overdue: status.ScheduledSince.Unix() + 3600, unverified: status.ScheduledSince.Unix(),
	})
	s.MergePatch(`{"spec":{"maxAge":null}}`)
	s.exports(map[string]int64{overdue: status.ScheduledSince.Unix() + (366+1)*24*3600}) // A leap year, and a day's slack.
	s.MergePatch(`{"spec":{"suspend":true}}`)
	s.exports(map[string]int64{"suspended": 1}, overdue, unverified)

	fresh := s.create("fresh", v1alpha1.DatabaseBackupSpec{})
	created := fresh.Resource().CreationTimestamp.Unix()
	fresh.exports(map[string]int64{overdue: created + 26*3600, unverified: created}, "last_good_timestamp_seconds", "volume_free_bytes")
	assert.Contains(t, scrape(), fmt.Sprintf(`name="fresh",namespace=%q,status="True",type="Ready"} 0`, s.Key.Namespace))
	fresh.MergePatch(`{"spec":{"maxAge":"1h","verify":{"mode":"Checksum"}}}`)
	fresh.exports(map[string]int64{overdue: created + 3600}, unverified)

	require.NoError(t, s.Delete(t.Context(), fresh.Resource()))
	kubeenv.Eventually(t, func() bool { return !strings.Contains(scrape(), `name="fresh"`) })
}

func TestAnIncompleteBackupIsGoodAndWarningsAreCounted(t *testing.T) {
	t.Parallel()
	s := newFixture(t).create("orders", v1alpha1.DatabaseBackupSpec{}).findIncomplete(fault.Waited)
	s.exports(map[string]int64{"incomplete": 1, "last_good_rows": 7}, "last_verified_timestamp_seconds")
	assert.Contains(t, scrape(), fmt.Sprintf(`namespace=%q,needs_attention="false",reason="Waited"} 1`, s.Key.Namespace))
}
