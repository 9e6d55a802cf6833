package databaserestore

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/controllertest"
	"github.com/holdfast-db/holdfast/src/internal/controller/databasebackup"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/tests/kubeenv"
)

// Fragments of a spec.
const (
	target        = `connection: {engine: postgres, secretName: target}`
	fromBucket    = `from: {destination: {url: "s3://backups"}, name: nightly}, ` + target
	fromBackupRef = `from: {backupRef: nightly}`
)

var backupTime = time.Date(2026, time.March, 1, 2, 0, 0, 0, time.UTC)

func TestMain(m *testing.M) {
	controllertest.Main(m, func(mgr manager.Manager, runner *jobs.Runner) error {
		return errors.Join(
			Setup(mgr, runner, clock.RealClock{}, controllertest.Pods, controller.Everything()),
			databasebackup.Setup(mgr, runner, clock.RealClock{},
				databasebackup.Config{Pods: controllertest.Pods, ScratchLimit: 1 << 30}, controller.Everything()))
	})
}

type fixture struct {
	*controllertest.Fixture[*v1alpha1.DatabaseRestore]
}

func newFixture(t *testing.T) fixture {
	t.Helper()
	return fixture{controllertest.NewFixture(t, "databaserestores", &v1alpha1.DatabaseRestore{})}
}

// create sends the YAML as a user would, with nothing added or dropped by the Go types.
func (s fixture) create(spec string, options ...client.CreateOption) error {
	obj := kubeenv.DecodeAll(s.T, []byte("apiVersion: holdfast.dev/v1alpha1\nkind: DatabaseRestore\nspec: {"+spec+"}"))[0]
	obj.SetNamespace(s.Key.Namespace)
	obj.SetName(s.Key.Name)
	obj.SetLabels(map[string]string{"app.kubernetes.io/instance": "shop"})
	return s.Create(s.T.Context(), obj, options...)
}

func (s fixture) apply(spec string) fixture {
	require.NoError(s.T, s.create(spec))
	return s
}

// createBackup makes the DatabaseBackup "nightly", suspended so that it starts no Job unasked.
func (s fixture) createBackup(spec string) *v1alpha1.DatabaseBackup {
	b := &v1alpha1.DatabaseBackup{ObjectMeta: metav1.ObjectMeta{Namespace: s.Key.Namespace, Name: "nightly"}}
	require.NoError(s.T, yaml.UnmarshalStrict([]byte(`{schedule: "@daily", suspend: true, connection: {engine: postgres, secretName: source}, `+spec+"}"), &b.Spec))
	require.NoError(s.T, s.Create(s.T.Context(), b))
	return b
}

// restoring passes a plan, and returns the restore Job once the status knows of it.
func (s fixture) restoring() *batchv1.Job {
	s.T.Helper()
	s.Finish(s.NextJob(jobs.RolePlan), planned())
	j := s.NextJob(jobs.RoleRestore)
	s.Await(v1alpha1.ProgressingCondition, metav1.ConditionTrue, reasonRestoring)
	return j
}

func (s fixture) specOf(j *batchv1.Job) job.Spec {
	return controllertest.SpecOf(s.T, j.Spec.Template.Spec)
}

func planned() report.Report {
	return report.Report{
		Started:  time.Now(),
		Finished: time.Now(),
		Server:   &report.Server{Flavor: "postgres", Version: "16.4", Major: "16"},
		BackupID: "b1",
		Restore:  &report.Restore{BackupTime: backupTime, ToolsMajor: "17"},
	}
}

func restored(databases ...report.Restored) report.Report {
	r := planned()
	r.Restore.Databases = databases
	for _, d := range databases {
		r.Restore.Rows += d.Rows
	}
	return r
}

// failedLongAgo is a failure whose backoff has passed.
func failedLongAgo(reason fault.Reason) report.Report {
	r := controllertest.Failed(reason, "the cause")
	r.Finished = r.Finished.Add(-time.Hour)
	return r
}
