//go:build e2e

// Package harness gives an end-to-end test a namespace on the local cluster, and servers in it.
package harness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

const (
	waitTimeout = 6 * time.Minute
	interval    = 500 * time.Millisecond
)

// Namespace belongs to one test, which fails if a method does. It enforces restricted Pod Security.
type Namespace struct {
	Name string
	// Client is confined to the namespace.
	Client client.Client
	t      *testing.T
}

// connect refuses to guess: the tests must never meet the cluster in someone's own kubeconfig.
var connect = sync.OnceValues(func() (client.Client, error) {
	if os.Getenv("HOLDFAST_CLUSTER_EXEC") == "" {
		return nil, errors.New(`these tests need the local cluster; run them with "make e2e"`)
	}
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	log.SetLogger(logr.Discard())
	types := runtime.NewScheme()
	if err := errors.Join(scheme.AddToScheme(types), v1alpha1.AddToScheme(types)); err != nil {
		return nil, err
	}
	return client.New(config, client.Options{Scheme: types})
})

// New makes the test parallel and gives it a namespace, which is shown if the test fails and then deleted.
func New(t *testing.T) *Namespace {
	t.Helper()
	t.Parallel()
	return create(t)
}

// Alone is New for a test that disturbs the operator, and so must run beside no other.
func Alone(t *testing.T) *Namespace {
	t.Helper()
	return create(t)
}

// Another gives the same test a further namespace.
func (n *Namespace) Another() *Namespace {
	n.t.Helper()
	return create(n.t)
}

// Delete deletes the namespace, and waits until it is gone.
func (n *Namespace) Delete() {
	n.t.Helper()
	n.Kubectl("delete", "namespace", n.Name)
}

// Recreate deletes the namespace with all that is in it, and makes it again.
func (n *Namespace) Recreate() {
	n.t.Helper()
	old := &corev1.Namespace{}
	n.Get(n.t, n.Name, old)
	n.Delete()
	n.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: old.Labels}})
	n.Kubectl("wait", "--for=create", "serviceaccount/default")
}

func create(t *testing.T) *Namespace {
	t.Helper()
	cluster, err := connect()
	require.NoError(t, err)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "e2e-",
		Labels:       map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}
	require.NoError(t, cluster.Create(t.Context(), namespace))
	n := &Namespace{Name: namespace.Name, Client: client.NewNamespacedClient(cluster, namespace.Name), t: t}
	t.Cleanup(func() {
		if t.Failed() {
			n.dump()
		}
		assert.NoError(t, client.IgnoreNotFound(cluster.Delete(context.Background(), namespace)))
	})
	n.Kubectl("wait", "--for=create", "serviceaccount/default")
	return n
}

// Create creates an object in the namespace.
func (n *Namespace) Create(object client.Object) {
	n.t.Helper()
	require.NoError(n.t, n.Client.Create(n.t.Context(), object))
}

// Edit patches an object with what change does to it.
func (n *Namespace) Edit(object client.Object, change func()) {
	n.t.Helper()
	require.NoError(n.t, n.Client.Get(n.t.Context(), client.ObjectKeyFromObject(object), object))
	before := client.MergeFrom(object.DeepCopyObject().(client.Object))
	change()
	require.NoError(n.t, n.Client.Patch(n.t.Context(), object, before))
}

// Eventually repeats check until its assertions hold.
func (n *Namespace) Eventually(what string, check func(*assert.CollectT)) {
	n.t.Helper()
	require.EventuallyWithT(n.t, check, waitTimeout, interval, "waiting for %s", what)
}

// Await reads object again and again until check's assertions hold.
func (n *Namespace) Await(object client.Object, what string, check func(*assert.CollectT)) {
	n.t.Helper()
	n.Eventually(what, func(c *assert.CollectT) {
		require.NoError(c, n.Client.Get(n.t.Context(), client.ObjectKeyFromObject(object), object))
		check(c)
	})
}

// Kubectl runs kubectl in the namespace and returns what it prints.
func (n *Namespace) Kubectl(args ...string) string {
	n.t.Helper()
	return n.pipe("", args...)
}

func (n *Namespace) pipe(input string, args ...string) string {
	n.t.Helper()
	output, err := kubectl(n.Name, input, args...)
	require.NoError(n.t, err)
	return output
}

// read returns a file of the repository, with each of the pairs' old strings replaced by the new.
func (n *Namespace) read(path string, pairs ...string) string {
	n.t.Helper()
	content, err := os.ReadFile(filepath.Join(testenv.Root(n.t), path))
	require.NoError(n.t, err)
	return strings.NewReplacer(pairs...).Replace(string(content))
}

func kubectl(namespace, input string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), waitTimeout)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "kubectl", append([]string{"--namespace", namespace}, args...)...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return string(output), err
}
