package databasebackup

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/controllertest"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/tests/kubeenv"
)

const day = 24 * time.Hour

var testConfig = Config{Pods: controllertest.Pods, ScratchLimit: 16 << 30}

func TestMain(m *testing.M) {
	controllertest.Main(m, func(mgr manager.Manager, runner *jobs.Runner) error {
		return Setup(mgr, runner, clock.RealClock{}, testConfig, controller.Everything())
	})
}

type fixture struct {
	*controllertest.Fixture[*v1alpha1.DatabaseBackup]
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	return &fixture{controllertest.NewFixture(t, "databasebackups", &v1alpha1.DatabaseBackup{})}
}

func (s *fixture) beside(name string) *fixture { return &fixture{s.Sibling(name)} }

func minimalBackup(key client.ObjectKey) *v1alpha1.DatabaseBackup {
	return &v1alpha1.DatabaseBackup{
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name},
		Spec: v1alpha1.DatabaseBackupSpec{
			Connection: &v1alpha1.Connection{Engine: "postgres", SecretName: "orders-app"},
			Schedule:   "0 2 1 1 *",
		},
	}
}

func (s *fixture) apply(edits ...func(*v1alpha1.DatabaseBackup)) *fixture {
	b := minimalBackup(s.Key)
	for _, edit := range edits {
		edit(b)
	}
	require.NoError(s.T, s.Create(s.T.Context(), b))
	return s
}

func (s *fixture) ready() *fixture { return s.readyFor(passed("16")) }

// readyFor ends checks with that report until one has run in a stock image.
func (s *fixture) readyFor(r report.Report) *fixture {
	for done := false; !done; {
		check := s.NextJob(jobs.RoleCheck)
		r.Finished = time.Now()
		s.Finish(check, r)
		done = controllertest.ImageOf(check) != testConfig.Pods.Image
	}
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, reasonScheduled)
	return s
}

func (s *fixture) cronJob() *batchv1.CronJob {
	s.T.Helper()
	c := &batchv1.CronJob{}
	key := client.ObjectKey{Namespace: s.Key.Namespace, Name: controller.ChildName(s.Key.Name, "", maxCronJobName)}
	kubeenv.Eventually(s.T, func() bool { return s.Get(s.T.Context(), key, c) == nil })
	return c
}

// fire does what the CronJob's controller does at a slot.
func (s *fixture) fire() *batchv1.Job {
	c := s.cronJob()
	j := &batchv1.Job{ObjectMeta: c.Spec.JobTemplate.ObjectMeta, Spec: c.Spec.JobTemplate.Spec}
	j.Namespace, j.Name = c.Namespace, fmt.Sprintf("%s-%010d", c.Name, controllertest.Serial())
	j.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(c, batchv1.SchemeGroupVersion.WithKind("CronJob"))}
	require.NoError(s.T, s.Create(s.T.Context(), j))
	s.MarkSeen(j)
	return j
}

func passed(major string) report.Report {
	return report.Report{
		Started:       time.Now(),
		Finished:      time.Now(),
		Server:        &report.Server{Flavor: "postgres", Version: major + ".4", Major: major, Identity: "server-1", Bytes: 8 << 20},
		Databases:     []string{"orders"},
		DatabaseCount: 1,
		Repository:    &report.Repository{},
	}
}

func backedUp(id string) report.Report {
	r := passed("16")
	at := r.Started.Truncate(time.Second)
	r.BackupID = id
	r.Repository = &report.Repository{
		Backups:      []report.Backup{{ID: id, Time: at, Rows: 1200, Bytes: 34000, Seconds: 90, State: report.Verified}},
		LastGood:     at,
		LastVerified: at,
		Verdict:      &report.Verdict{BackupID: id, Reason: fault.RowsMatch},
		Space:        &report.Space{Free: 9 << 30, Total: 10 << 30},
	}
	return r
}

func toBucket(b *v1alpha1.DatabaseBackup) { b.Spec.Destination.URL = "s3://backups/prod/" }

// clearJobs removes every test's resources and Jobs, for a test that runs alone and counts Jobs.
func (s *fixture) clearJobs() {
	var namespaces corev1.NamespaceList
	require.NoError(s.T, s.List(s.T.Context(), &namespaces))
	require.NoError(s.T, s.StopOperator())
	for _, namespace := range namespaces.Items {
		for _, kind := range []client.Object{&v1alpha1.DatabaseBackup{}, &batchv1.Job{}} {
			require.NoError(s.T, s.DeleteAllOf(s.T.Context(), kind, client.InNamespace(namespace.Name), controllertest.InBackground))
		}
	}
}
