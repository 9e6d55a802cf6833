// Package gitops_test tries deploy/, kustomize/ and examples/ with the libraries of Flux, Argo CD and
// OLM, against a real API server and the real controllers.
package gitops_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/controllertest"
	"github.com/holdfast-db/holdfast/src/internal/controller/databasebackup"
	"github.com/holdfast-db/holdfast/src/internal/controller/databaserestore"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

func TestMain(m *testing.M) {
	controllertest.Main(m, func(mgr manager.Manager, runner *jobs.Runner) error {
		return errors.Join(
			databaserestore.Setup(mgr, runner, clock.RealClock{}, controllertest.Pods, controller.Everything()),
			databasebackup.Setup(mgr, runner, clock.RealClock{}, databasebackup.Config{Pods: controllertest.Pods, ScratchLimit: 1 << 30}, controller.Everything()))
	})
}

type objects = []*unstructured.Unstructured

// readFile takes a path from the repository's root, as do all these functions.
func readFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(testenv.Root(t), path))
	require.NoError(t, err)
	return data
}

func load(t *testing.T, path string) objects {
	t.Helper()
	return controllertest.DecodeAll(t, readFile(t, path))
}

func output(t *testing.T, input []byte, program string, args ...string) objects {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = testenv.Root(t), bytes.NewReader(input), &stderr
	out, err := cmd.Output()
	require.NoError(t, err, stderr.String())
	return controllertest.DecodeAll(t, out)
}

func kustomize(t *testing.T, dir string) objects {
	t.Helper()
	return output(t, nil, filepath.Join(testenv.Bin(t, "kubernetes"), "kubectl"), "kustomize", dir)
}

// renderChart fails if the values do not fit the chart's schema.
func renderChart(t *testing.T, values []byte, flags ...string) objects {
	t.Helper()
	args := []string{"template", "holdfast", "charts/holdfast", "--namespace=holdfast-system", "--no-hooks", "--skip-tests", "--values=-"}
	return output(t, values, filepath.Join(testenv.Bin(t, "helm"), "helm"), append(args, flags...)...)
}

// as converts an object, and fails on a field that the type lacks.
func as[T any](t *testing.T, obj *unstructured.Unstructured) *T {
	t.Helper()
	typed := new(T)
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(obj.Object, typed, true), idOf(obj))
	return typed
}

func idOf(obj *unstructured.Unstructured) string {
	return obj.GetKind() + " " + obj.GetNamespace() + "/" + obj.GetName()
}

func unstructure(t *testing.T, obj controller.Object) *unstructured.Unstructured {
	t.Helper()
	u := &unstructured.Unstructured{}
	require.NoError(t, clientscheme.Scheme.Convert(obj, u, nil))
	return u
}

// chartKinds returns the kinds that the chart has CRDs for.
func chartKinds(t *testing.T) []string {
	t.Helper()
	var kinds []string
	for _, obj := range renderChart(t, nil) {
		if obj.GetKind() == "CustomResourceDefinition" {
			kinds = append(kinds, as[apiextensionsv1.CustomResourceDefinition](t, obj).Spec.Names.Kind)
		}
	}
	require.NotEmpty(t, kinds)
	return kinds
}

type backupScene = controllertest.Fixture[*v1alpha1.DatabaseBackup]

// newBackup returns the scene, and the resource as it was before the operator saw it.
func newBackup(t *testing.T) (*backupScene, *v1alpha1.DatabaseBackup) {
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
func passChecks(s *backupScene) {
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
