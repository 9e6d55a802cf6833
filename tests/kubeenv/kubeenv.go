// Package kubeenv runs a real API server and etcd with the chart installed. It has no kubelet and no
// controllers.
package kubeenv

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

// Where the chart is installed, and its service account.
const (
	Namespace    = "holdfast-system"
	OperatorUser = "system:serviceaccount:" + Namespace + ":holdfast"
)

// New returns servers that have not started, so that their flags can still be changed. They do not outlive
// the test process. Under -short it skips the test.
func New(t *testing.T) *envtest.Environment {
	t.Helper()
	bin := testenv.Bin(t, "kubernetes")
	require.NoError(t, os.Setenv("KUBEENV_BIN", bin)) //nolint:usetesting // The servers may outlive this test.
	guarded := filepath.Join(testenv.Root(t), "tests", "kubeenv", "guarded")
	env := &envtest.Environment{UseExistingCluster: new(false), ControlPlaneStartTimeout: 2 * time.Minute}
	env.ControlPlane.Etcd = &envtest.Etcd{Path: filepath.Join(guarded, "etcd")}
	env.ControlPlane.KubectlPath = filepath.Join(bin, "kubectl")
	server := env.ControlPlane.GetAPIServer()
	server.Path = filepath.Join(guarded, "kube-apiserver")
	// OpenShift has this plugin on.
	server.Configure().Append("enable-admission-plugins", "OwnerReferencesPermissionEnforcement")
	return env
}

// Start starts the servers, installs the chart and returns an administrator's client. The caller stops env.
func Start(t *testing.T, env *envtest.Environment) client.Client {
	t.Helper()
	config, err := env.Start()
	require.NoError(t, err)

	require.NoError(t, v1alpha1.AddToScheme(clientscheme.Scheme))
	c, err := client.New(config, client.Options{FieldValidation: metav1.FieldValidationStrict})
	require.NoError(t, err)
	CreateNamespace(t, c, Namespace)
	for _, obj := range RenderChart(t) {
		require.NoError(t, c.Create(t.Context(), obj))
	}
	Eventually(t, func() bool {
		return errors.Join(c.List(t.Context(), &v1alpha1.DatabaseList{}), c.List(t.Context(), &v1alpha1.AppInstanceList{}),
			c.List(t.Context(), &v1alpha1.BackupClassList{}), c.List(t.Context(), &v1alpha1.DatabaseCopyList{}),
			c.List(t.Context(), &v1alpha1.DatabaseBackupList{}), c.List(t.Context(), &v1alpha1.DatabaseRestoreList{})) == nil
	})
	return c
}

// CreateNamespace makes one that enforces restricted Pod Security.
func CreateNamespace(t *testing.T, c client.Writer, name string) {
	t.Helper()
	restricted := map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}
	require.NoError(t, c.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: restricted}}))
}

// RenderChart returns the objects of the chart with its default values.
func RenderChart(t *testing.T) []*unstructured.Unstructured {
	t.Helper()
	chart := filepath.Join(testenv.Root(t), "charts", "holdfast")
	args := []string{"template", "holdfast", chart, "--namespace", Namespace, "--skip-tests"}
	out, err := exec.CommandContext(t.Context(), filepath.Join(testenv.Bin(t, "helm"), "helm"), args...).Output()
	require.NoError(t, err)
	return DecodeAll(t, out)
}

// DecodeAll returns the objects in a YAML stream.
func DecodeAll(t *testing.T, documents []byte) []*unstructured.Unstructured {
	t.Helper()
	var objects []*unstructured.Unstructured
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(documents)); ; {
		obj := &unstructured.Unstructured{}
		err := decoder.Decode(obj)
		if errors.Is(err, io.EOF) {
			return objects
		}
		require.NoError(t, err)
		if obj.Object != nil {
			objects = append(objects, obj)
		}
	}
}
