// Package gitops_test checks how Flux and Argo CD judge and deliver resources while the real controllers run.
// It is not in tests/gitops because it plays the Jobs, with reports and fixtures from packages that Go lets only
// code under src import.
package gitops_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/controllertest"
	"github.com/holdfast-db/holdfast/src/internal/controller/databasebackup"
	"github.com/holdfast-db/holdfast/src/internal/controller/databasecopy"
	"github.com/holdfast-db/holdfast/src/internal/controller/databaserestore"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
)

func TestMain(m *testing.M) {
	controllertest.Main(m, func(mgr manager.Manager, runner *jobs.Runner) error {
		return errors.Join(
			databasecopy.Setup(mgr, runner, clock.RealClock{}, controllertest.Pods, controller.Everything()),
			databaserestore.Setup(mgr, runner, clock.RealClock{}, controllertest.Pods, controller.Everything()),
			databasebackup.Setup(mgr, runner, clock.RealClock{},
				databasebackup.Config{Pods: controllertest.Pods, ScratchLimit: 1 << 30}, controller.Everything()))
	})
}

func unstructure(t *testing.T, obj controller.Object) *unstructured.Unstructured {
	t.Helper()
	u := &unstructured.Unstructured{}
	require.NoError(t, clientscheme.Scheme.Convert(obj, u, nil))
	return u
}

type backupFixture = controllertest.Fixture[*v1alpha1.DatabaseBackup]

// newBackup returns the fixture, and the resource as it was before the operator saw it.
func newBackup(t *testing.T) (*backupFixture, *v1alpha1.DatabaseBackup) {
	t.Helper()
	s := controllertest.NewFixture(t, "databasebackups", &v1alpha1.DatabaseBackup{})
	b := &v1alpha1.DatabaseBackup{Spec: v1alpha1.DatabaseBackupSpec{
		Connection: &v1alpha1.Connection{Engine: "postgres", SecretName: "orders-app"},
		Schedule:   "0 2 1 1 *",
	}}
	b.Namespace, b.Name = s.Key.Namespace, s.Key.Name
	require.NoError(t, s.Create(t.Context(), b))
	return s, b
}

// passChecks passes the check in Holdfast's image, and that in the stock one.
func passChecks(s *backupFixture) {
	for range 2 {
		s.Finish(s.NextJob(jobs.RoleCheck), passed())
	}
}

func passed() report.Report {
	return report.Report{
		Started:    time.Now(),
		Finished:   time.Now(),
		Server:     &report.Server{Flavor: "postgres", Version: "17.4", Major: "17", Identity: "server-1"},
		Repository: &report.Repository{},
	}
}
