// Package chart_test tests the chart with Helm's library, a real API server and a real registry.
package chart_test

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/kubeenv"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

const (
	backupsCRD  = "databasebackups.holdfast.dev"
	restoresCRD = "databaserestores.holdfast.dev"
)

var (
	server      *envtest.Environment
	startServer sync.Once
	errServer   error
	// binDir has the operator, once a test has needed it.
	binDir string
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	testenv.Main(m)
	if server != nil {
		_ = server.Stop()
	}
	_ = os.RemoveAll(binDir)
}

// cluster is the one API server, which has no kubelet and no controllers. Tests use it one at a time, and
// each begins with no CRDs.
type cluster struct {
	client.Client
	t          *testing.T
	kubeconfig string
}

func newCluster(t *testing.T) *cluster {
	t.Helper()
	env := kubeenv.New(t)
	startServer.Do(func() {
		server = env
		_, errServer = server.Start()
	})
	require.NoError(t, errServer)

	types := runtime.NewScheme()
	require.NoError(t, errors.Join(scheme.AddToScheme(types), apiextensionsv1.AddToScheme(types), v1alpha1.AddToScheme(types)))
	admin, err := client.New(server.Config, client.Options{Scheme: types})
	require.NoError(t, err)
	c := &cluster{Client: admin, t: t, kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	require.NoError(t, os.WriteFile(c.kubeconfig, server.KubeConfig, 0o600))
	t.Cleanup(c.deleteCRDs)
	return c
}

func (c *cluster) deleteCRDs() {
	ctx := context.WithoutCancel(c.t.Context())
	require.NoError(c.t, c.DeleteAllOf(ctx, &apiextensionsv1.CustomResourceDefinition{}))
	c.eventually(func(t *assert.CollectT) { assert.Empty(t, c.crds()) })
}

// crds returns the CRDs by name.
func (c *cluster) crds() map[string]apiextensionsv1.CustomResourceDefinitionNames {
	var list apiextensionsv1.CustomResourceDefinitionList
	assert.NoError(c.t, c.List(context.WithoutCancel(c.t.Context()), &list))
	names := map[string]apiextensionsv1.CustomResourceDefinitionNames{}
	for _, crd := range list.Items {
		names[crd.Name] = crd.Spec.Names
	}
	return names
}

func (c *cluster) eventually(check func(*assert.CollectT)) {
	c.t.Helper()
	kubeenv.EventuallyWithT(c.t, check)
}

// namespace makes one that enforces restricted Pod Security.
func (c *cluster) namespace() string {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "test-",
		Labels:       map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}
	require.NoError(c.t, c.Create(c.t.Context(), namespace))
	return namespace.Name
}

// create waits for a new CRD to be served.
func (c *cluster) create(obj client.Object) {
	c.t.Helper()
	c.eventually(func(t *assert.CollectT) { assert.NoError(t, c.Create(c.t.Context(), obj)) })
}

func (c *cluster) read(namespace, name string, obj client.Object) error {
	return c.Get(c.t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, obj)
}

// may asks the API server about the service account of the release in home.
func (c *cluster) may(home string, action authorizationv1.ResourceAttributes) bool {
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:               "system:serviceaccount:" + home + ":" + releaseName,
		ResourceAttributes: &action,
	}}
	require.NoError(c.t, c.Create(c.t.Context(), review))
	return review.Status.Allowed
}

// background runs a program until the test ends, and returns a reader of its output.
func background(t *testing.T, program string, args ...string) (output func() string) {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "output"))
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stdout, cmd.Stderr = file, file
	require.NoError(t, errors.Join(cmd.Start(), file.Close()))
	output = func() string {
		data, err := os.ReadFile(file.Name())
		assert.NoError(t, err)
		return string(data)
	}
	t.Cleanup(func() {
		_ = cmd.Wait() // It was killed.
		if t.Failed() {
			t.Logf("%s:\n%s", filepath.Base(program), output())
		}
	})
	return output
}

func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}
