package chart_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
)

var buildOperator = sync.OnceValues(func() (output []byte, err error) {
	if binDir, err = os.MkdirTemp("", "holdfast-operator"); err != nil {
		return nil, err
	}
	return exec.Command("go", "build", "-ldflags=-s -w", "-o", binDir, "../../src/cmd/holdfast-operator").CombinedOutput()
})

// operator is the real program, with the arguments of a release's Deployment and its account's token.
type operator struct {
	t       *testing.T
	program string
	args    []string
	metrics string
}

func (c *cluster) operator(home string) operator {
	c.t.Helper()
	output, err := buildOperator()
	require.NoError(c.t, err, "%s", output)
	var deployment appsv1.Deployment
	require.NoError(c.t, c.read(home, releaseName, &deployment))
	pod := deployment.Spec.Template.Spec
	admitted := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: "replica"}, Spec: *pod.DeepCopy()}
	require.NoError(c.t, c.Create(c.t.Context(), admitted, client.DryRunAll))
	c.awaitOwnerKinds(home, pod.ServiceAccountName)

	metrics := freeAddress(c.t)
	return operator{t: c.t, program: filepath.Join(binDir, "holdfast-operator"), metrics: metrics,
		args: slices.Concat(pod.Containers[0].Args, []string{
			"--kubeconfig=" + c.kubeconfigOf(home, pod.ServiceAccountName), "--lease-namespace=" + home, "--probe-address=0",
			"--metrics-address=" + metrics,
		})}
}

// awaitOwnerKinds waits for the admission plugin that checks owner references, which learns of new kinds
// only every 30 seconds and until then refuses their children. It does not check an administrator.
func (c *cluster) awaitOwnerKinds(home, account string) {
	c.t.Helper()
	config := rest.CopyConfig(server.Config)
	config.Impersonate.UserName = "system:serviceaccount:" + home + ":" + account
	asOperator, err := client.New(config, client.Options{Scheme: c.Scheme()})
	require.NoError(c.t, err)
	for _, names := range c.crds() {
		owner := metav1.NewControllerRef(&metav1.ObjectMeta{Name: "owner", UID: "owner"}, v1alpha1.GroupVersion.WithKind(names.Kind))
		child := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: "child",
			OwnerReferences: []metav1.OwnerReference{*owner}}}
		c.eventually(func(t *assert.CollectT) {
			assert.NotContains(t, fmt.Sprint(asOperator.Create(c.t.Context(), child.DeepCopy(), client.DryRunAll)), "cannot find RESTMapping")
		})
	}
}

func (c *cluster) kubeconfigOf(namespace, account string) string {
	request := &authenticationv1.TokenRequest{}
	owner := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: account}}
	require.NoError(c.t, c.SubResource("token").Create(c.t.Context(), owner, request))
	config, err := clientcmd.Load(server.KubeConfig)
	require.NoError(c.t, err)
	config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo] = &clientcmdapi.AuthInfo{Token: request.Status.Token}
	path := filepath.Join(c.t.TempDir(), "kubeconfig")
	require.NoError(c.t, clientcmd.WriteToFile(*config, path))
	return path
}

// start runs it until the test ends, and fails the test if it was ever refused.
func (o operator) start() operator {
	output := background(o.t, o.program, o.args...)
	o.t.Cleanup(func() { assert.NotContains(o.t, output(), "forbidden") })
	return o
}

// selfTest does what the pod of `helm test` does.
func (o operator) selfTest() (string, error) {
	args := slices.Concat(o.args, []string{"--self-test=http://" + o.metrics + "/metrics"})
	output, err := exec.CommandContext(o.t.Context(), o.program, args...).CombinedOutput()
	return string(output), err
}

func (o operator) passesSelfTest() {
	o.t.Helper()
	output, err := o.selfTest()
	assert.NoError(o.t, err, output)
}

func newBackup(namespace string) *v1alpha1.DatabaseBackup {
	return &v1alpha1.DatabaseBackup{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "orders"},
		Spec: v1alpha1.DatabaseBackupSpec{
			Connection: &v1alpha1.Connection{Engine: "postgres", SecretName: "orders-db"},
			Schedule:   "0 2 * * *",
			Retention:  7,
		},
	}
}

// newRestore refers to newBackup.
func newRestore(namespace string) *v1alpha1.DatabaseRestore {
	restore := &v1alpha1.DatabaseRestore{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "undo"}}
	restore.Spec.From.BackupRef = "orders"
	return restore
}

// awaitJob returns the pod of the first Job of that role.
func (c *cluster) awaitJob(namespace, role string) corev1.PodTemplateSpec {
	c.t.Helper()
	var list batchv1.JobList
	c.eventually(func(t *assert.CollectT) {
		require.NoError(t, c.List(c.t.Context(), &list, client.InNamespace(namespace), client.MatchingLabels{"holdfast.dev/role": role}))
		assert.NotEmpty(t, list.Items)
	})
	return list.Items[0].Spec.Template
}

// serve creates a DatabaseBackup, and waits for its children and its status.
func (c *cluster) serve(b *v1alpha1.DatabaseBackup) {
	c.t.Helper()
	c.create(b)
	c.awaitJob(b.Namespace, "check")
	c.eventually(func(t *assert.CollectT) {
		require.NoError(t, c.read(b.Namespace, b.Name, b))
		assert.NotNil(t, b.Status.NextBackupTime)
	})
}

// startUntilUninstalled is start for a test that takes the operator's rights away under it.
func (o operator) startUntilUninstalled() { background(o.t, o.program, o.args...) }
