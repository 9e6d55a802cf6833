//go:build e2e && chaos

package harness

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

// FluxSystem is Flux's namespace, and the GitRepository and Kustomization that `flux bootstrap` makes in it.
const FluxSystem = "flux-system"

// Flux is source-controller and kustomize-controller, as processes on loopback, and their namespace.
// Its names are fixed, so a test that uses it must not be parallel.
type Flux struct {
	*Namespace
	// Delivered is the namespace that the repository makes.
	Delivered  *Namespace
	repository *GitRepository
}

// StartFlux starts the controllers, which deliver nothing until Bootstrap. It removes them, their CRDs and both
// namespaces when the test ends.
func StartFlux(t *testing.T, repository *GitRepository, delivered string) *Flux {
	t.Helper()
	cluster, err := connect()
	require.NoError(t, err)
	require.NoError(t, kustomizev1.AddToScheme(cluster.Scheme()))
	require.NoError(t, sourcev1.AddToScheme(cluster.Scheme()))
	named := func(name string) *Namespace {
		return &Namespace{Name: name, Client: client.NewNamespacedClient(cluster, name), t: t}
	}
	f := &Flux{Namespace: named(FluxSystem), Delivered: named(delivered), repository: repository}

	crds := filepath.Join(testenv.Bin(t, "flux"), "..", "crds")
	f.Kubectl("apply", "--server-side", "--filename", crds)
	f.Kubectl("wait", "--for=condition=Established", "--filename", crds)
	f.removeObjects() // of a test that was killed
	t.Cleanup(func() {
		if t.Failed() {
			f.show("get", "gitrepositories,ocirepositories,kustomizations", "--all-namespaces")
			f.Delivered.dump()
		}
		f.removeObjects()
		f.Kubectl("delete", "--filename", crds)
	})
	f.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: FluxSystem}})

	artifacts := freeAddress(t)
	f.startController("source-controller",
		"--storage-path="+t.TempDir(), "--storage-addr="+artifacts, "--storage-adv-addr="+artifacts)
	f.startController("kustomize-controller", "--requeue-dependency=2s")
	return f
}

func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}

func (f *Flux) startController(name string, flags ...string) {
	f.t.Helper()
	dir := f.t.TempDir()
	log, err := os.Create(filepath.Join(dir, "log"))
	require.NoError(f.t, err)
	defer log.Close()
	cmd := exec.CommandContext(f.t.Context(), filepath.Join(testenv.Bin(f.t, "flux"), name),
		append(flags, "--metrics-addr=0", "--health-addr=0")...)
	cmd.Env = []string{"KUBECONFIG=" + os.Getenv("KUBECONFIG"), "HOME=" + dir, "TMPDIR=" + dir}
	cmd.Stdout, cmd.Stderr = log, log
	require.NoError(f.t, cmd.Start())
	f.t.Cleanup(func() {
		_ = cmd.Wait() // it was killed with the test's context
		if f.t.Failed() {
			output, _ := os.ReadFile(log.Name())
			f.t.Logf("the end of %s's log:\n%s", name, output[max(0, len(output)-8000):])
		}
	})
}

// removeObjects does without the controllers, so it takes their finalizers off.
func (f *Flux) removeObjects() {
	f.t.Helper()
	for _, namespace := range []string{FluxSystem, OperatorNamespace} {
		names := f.Kubectl("get", "gitrepositories,ocirepositories,kustomizations", "--namespace", namespace, "--output=name")
		for name := range strings.FieldsSeq(names) {
			f.Kubectl("patch", name, "--namespace", namespace, "--type=merge", `--patch={"metadata":{"finalizers":null}}`)
		}
	}
	f.Kubectl("delete", "ocirepositories", "--all", "--namespace", OperatorNamespace)
	f.Kubectl("delete", "namespace", FluxSystem, f.Delivered.Name, "--ignore-not-found")
}

// Bootstrap makes the two objects that `flux bootstrap --path` would, but polls Git more often.
func (f *Flux) Bootstrap(path string) {
	f.t.Helper()
	name := metav1.ObjectMeta{Name: FluxSystem}
	f.Create(&sourcev1.GitRepository{ObjectMeta: name, Spec: sourcev1.GitRepositorySpec{
		URL: f.repository.url, Reference: &sourcev1.GitRepositoryRef{Branch: branch}, Interval: metav1.Duration{Duration: 2 * time.Second},
	}})
	f.Create(&kustomizev1.Kustomization{ObjectMeta: name, Spec: kustomizev1.KustomizationSpec{
		SourceRef: kustomizev1.CrossNamespaceSourceReference{Kind: sourcev1.GitRepositoryKind, Name: FluxSystem},
		Path:      path, Prune: true, Interval: metav1.Duration{Duration: 10 * time.Minute},
	}})
}

// AwaitDelivered waits until a Kustomization has applied the newest commit and found it healthy.
func (f *Flux) AwaitDelivered(name string) {
	f.t.Helper()
	revision := f.revision()
	f.awaitKustomization(name, "to deliver "+revision, func(c *assert.CollectT, k *kustomizev1.Kustomization, ready *metav1.Condition) {
		assert.Equal(c, metav1.ConditionTrue, ready.Status, ready.Message)
		assert.Equal(c, revision, k.Status.LastAppliedRevision)
	})
}

// AwaitNotReady waits until a Kustomization's Ready is False for that reason, and returns the message.
func (f *Flux) AwaitNotReady(name, reason string) (message string) {
	f.t.Helper()
	f.awaitKustomization(name, "to report "+reason, func(c *assert.CollectT, _ *kustomizev1.Kustomization, ready *metav1.Condition) {
		message = ready.Message
		assert.Equal(c, metav1.ConditionFalse, ready.Status, message)
		assert.Equal(c, reason, ready.Reason, message)
	})
	return message
}

func (f *Flux) awaitKustomization(name, what string, check func(*assert.CollectT, *kustomizev1.Kustomization, *metav1.Condition)) {
	f.t.Helper()
	k := &kustomizev1.Kustomization{ObjectMeta: metav1.ObjectMeta{Name: name}}
	f.Await(k, name+" "+what, func(c *assert.CollectT) {
		ready := meta.FindStatusCondition(k.Status.Conditions, fluxmeta.ReadyCondition)
		require.NotNil(c, ready)
		check(c, k, ready)
	})
}

func (f *Flux) revision() string { return branch + "@sha1:" + f.repository.Git("rev-parse", "HEAD") }

// Database follows a Database that Flux has delivered.
func (f *Flux) Database(name string) *DB {
	f.t.Helper()
	d := &v1alpha1.Database{}
	f.Delivered.Get(f.t, name, d)
	return f.Delivered.watch(d)
}

// Registry returns the address of the cluster's registry, which has the chart.
func Registry(t *testing.T) string {
	t.Helper()
	address, err := exec.CommandContext(t.Context(), filepath.Join(testenv.Root(t), "tests/cluster/cluster"), "registry").Output()
	require.NoError(t, err)
	return strings.TrimSpace(string(address))
}
