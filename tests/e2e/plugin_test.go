//go:build e2e

package e2e_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/e2e/harness"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

// pluginUser runs the real kubectl, with the links that `make build` made on its PATH.
type pluginUser struct {
	*harness.Namespace
	t *testing.T
}

type pluginCall struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

func newPluginUser(t *testing.T) pluginUser { return pluginUser{harness.New(t), t} }

func (u pluginUser) start(args ...string) *pluginCall {
	u.t.Helper()
	c := &pluginCall{Cmd: exec.CommandContext(u.t.Context(), "kubectl", args...)}
	c.Env = append(os.Environ(), "PATH="+os.Getenv("PATH")+string(os.PathListSeparator)+filepath.Join(testenv.Root(u.t), "bin"))
	c.Stdout, c.Stderr = &c.stdout, &c.stderr
	require.NoError(u.t, c.Start())
	return c
}

func (u pluginUser) finish(c *pluginCall, code int) (stdout, stderr string) {
	u.t.Helper()
	_ = c.Wait() // the exit code says it all
	u.t.Logf("$ %s\n%s%s", strings.Join(c.Args, " "), &c.stdout, &c.stderr)
	require.Equal(u.t, code, c.ProcessState.ExitCode())
	return c.stdout.String(), c.stderr.String()
}

// exits runs a command line of `kubectl holdfast` in the namespace, which must end with that code.
func (u pluginUser) exits(code int, line string) (stdout, stderr string) {
	u.t.Helper()
	return u.finish(u.start(strings.Fields("holdfast "+line+" -n "+u.Name)...), code)
}

func (u pluginUser) run(line string) string {
	u.t.Helper()
	stdout, _ := u.exits(0, line)
	return stdout
}

func (u pluginUser) fails(code int, line, cause string) {
	u.t.Helper()
	_, stderr := u.exits(code, line)
	assert.Contains(u.t, stderr, cause)
}

func (u pluginUser) completes(words ...string) string {
	u.t.Helper()
	stdout, _ := u.finish(u.start(append([]string{"__complete", "holdfast"}, words...)...), 0)
	return stdout
}

// kubeconfig writes a changed copy of the test's own.
func (u pluginUser) kubeconfig(change func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo)) string {
	u.t.Helper()
	config, err := clientcmd.NewDefaultClientConfigLoadingRules().Load()
	require.NoError(u.t, err)
	current := config.Contexts[config.CurrentContext]
	change(config.Clusters[current.Cluster], config.AuthInfos[current.AuthInfo])
	path := filepath.Join(u.t.TempDir(), "kubeconfig")
	require.NoError(u.t, clientcmd.WriteToFile(*config, path))
	return path
}

// viewer returns the kubeconfig of someone who may only read.
func (u pluginUser) viewer() string {
	u.t.Helper()
	u.Kubectl("create", "serviceaccount", "viewer")
	u.Kubectl("create", "role", "viewer", "--verb=get,list,watch", "--resource=databasebackups,cronjobs")
	u.Kubectl("create", "rolebinding", "viewer", "--role=viewer", "--serviceaccount="+u.Name+":viewer")
	token := strings.TrimSpace(u.Kubectl("create", "token", "viewer"))
	return u.kubeconfig(func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) {
		*user = clientcmdapi.AuthInfo{Token: token}
	})
}

func (u pluginUser) awaitShortJobs(count int) {
	u.t.Helper()
	u.Eventually("the plugin's Jobs and pods", func(c *assert.CollectT) {
		found := u.Kubectl("get", "jobs,pods", "--output=name", "--selector=holdfast.dev/role in (list, pin, unpin)")
		assert.Len(c, strings.Fields(found), 2*count)
	})
}

func pluginJSON[T any](u pluginUser, line string) (value T) {
	u.t.Helper()
	require.NoError(u.t, json.Unmarshal([]byte(u.run(line+" -o json")), &value))
	return value
}

func TestPluginBacksUpListsAndPins(t *testing.T) {
	type listed struct {
		ID     string
		Pinned bool
	}
	type result struct {
		Job     string
		Backup  *v1alpha1.Backup
		Verdict v1alpha1.Verdict
	}
	type overview struct {
		DatabaseBackups []struct{ LastVerified metav1.Time }
	}
	u := newPluginUser(t)
	u.StartPostgres("postgres:16")
	b := harness.NewBackup()
	u.Create(b)

	run := pluginJSON[result](u, "backup shop --wait --timeout 3m")
	require.NotNil(t, run.Backup)
	id := run.Backup.ID
	assert.EqualValues(t, shopRows, run.Backup.Rows)
	assert.Equal(t, "RowsMatch", run.Verdict.Reason)
	assert.Regexp(t, `shop: healthy\n +Databases: +shop\n.*\n +Last good: +20.*\n +Last verified: +20.*\n +Next run: +20`,
		u.run("status"))
	assert.Equal(t, run.Backup.Time.UTC(), pluginJSON[overview](u, "status shop").DatabaseBackups[0].LastVerified.UTC())

	assert.Contains(t, u.completes("re"), "restore\t")
	assert.Equal(t, "shop\n:4\n", u.completes("list", "-n", u.Name, ""))
	assert.Contains(t, u.completes("pin", "-n", u.Name, "shop", ""), id+"\tVerified")
	assert.Contains(t, u.completes("restore", "-n", u.Name, "shop", "--backup", ""), id)

	assert.Equal(t, "Pinned "+id+".\n", u.run("pin shop "+id))
	assert.Equal(t, []listed{{id, true}}, pluginJSON[[]listed](u, "list shop"))
	u.Await(b, "the status to show the pin", func(c *assert.CollectT) { assert.True(c, b.Status.Backups[0].Pinned) })

	viewer := " --kubeconfig " + u.viewer()
	stdout, stderr := u.exits(0, "list shop"+viewer)
	assert.Regexp(t, id+".*pinned", stdout)
	assert.Contains(t, stderr, "showing only the status")
	u.fails(13, "unpin shop "+id+viewer, "forbidden")

	assert.Equal(t, listed{id, false}, pluginJSON[listed](u, "unpin shop "+id))
	u.fails(6, "pin shop 20200101T000000Z-aaaaaa", "20200101T000000Z-aaaaaa")
	u.Await(b, "the status to show no pin", func(c *assert.CollectT) { assert.False(c, b.Status.Backups[0].Pinned) })
	assert.Equal(t, run.Job, b.Status.LastRun.Job, "no Job of the plugin counts as a run")
	u.awaitShortJobs(0)
}

func TestPluginRestoresAndNamesWhatFails(t *testing.T) {
	u := newPluginUser(t)
	u.StartPostgres("postgres:16")
	b := harness.NewBackup()
	u.Create(b)
	taken := u.run("backup shop --wait --timeout 3m")
	require.Regexp(t, `^Backup \S+: 8,400 rows in .*\nVerified: `, taken)
	id := strings.TrimSuffix(strings.Fields(taken)[1], ":")

	manifest := filepath.Join(t.TempDir(), "restore.yaml")
	require.NoError(t, os.WriteFile(manifest, []byte(u.run("restore shop --replace --disconnect --table public.orders "+
		"--before 2026-01-02T15:04:05Z --ownership target --target-secret other --identity-secret keys --dry-run")), 0o600))
	u.Kubectl("apply", "--dry-run=server", "--filename", manifest)
	assert.Empty(t, u.Kubectl("get", "dbrestore", "--output=name"))

	restored := u.run("restore shop --database shop=" + harness.Restored + " --replace --wait --timeout 3m")
	assert.Contains(t, restored, "It uses backup "+id)
	assert.Contains(t, restored, `Restored "restored": all 8,400 rows match`)
	assert.Equal(t, u.ShopSums(harness.Database), u.ShopSums(harness.Restored))

	u.fails(9, "restore shop --name over --wait --timeout 3m", "TargetExists")
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: harness.Server}}
	u.Edit(secret, func() { secret.Data["password"] = []byte("last-years-password") })
	u.fails(3, "backup shop --wait --timeout 3m", "password authentication failed")

	stdout, _ := u.exits(15, "status")
	assert.Regexp(t, `(?s)shop: needs attention.*Problem: .*password authentication failed.*over: failed.*TargetExists`, stdout)
	assert.Equal(t, 1, strings.Count(stdout, "DatabaseRestore "+u.Name), "a finished restore is not shown")
}

func TestPluginSaysWhatBlocksIt(t *testing.T) {
	u := newPluginUser(t)
	u.fails(14, "status shop", `has no DatabaseBackup "shop"`)
	u.fails(2, "backup", "name one DatabaseBackup")
	u.fails(2, "status --context absent", "absent")
	stranger := httptest.NewTLSServer(http.NotFoundHandler())
	defer stranger.Close()
	u.fails(13, "status --kubeconfig "+u.kubeconfig(func(cluster *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) {
		cluster.Server, cluster.InsecureSkipTLSVerify = stranger.URL, false
	}), "cannot be reached")

	b := harness.NewBackup()
	b.Spec.Pod.NodeSelector = map[string]string{"no-node": "has-this"}
	u.Create(b)
	u.Kubectl("wait", "--for=create", "cronjob/shop")
	u.fails(12, "backup shop --wait --timeout 2s", "the request stands")
	u.fails(12, "list shop --timeout 8s", "held up: pod shop-list-")
	u.awaitShortJobs(0)

	interrupted := u.start("holdfast", "list", "shop", "-n", u.Name)
	u.awaitShortJobs(1)
	require.NoError(t, interrupted.Process.Signal(os.Interrupt))
	u.finish(interrupted, 130)
	var left batchv1.JobList
	require.NoError(t, u.Client.List(t.Context(), &left, client.MatchingLabels{"holdfast.dev/role": "list"}))
	assert.Empty(t, left.Items)

	u.Edit(b, func() { b.Spec.Pod = v1alpha1.Pod{ServiceAccountName: "absent"} })
	u.Await(b, "the change to be seen", func(c *assert.CollectT) { assert.Equal(c, b.Generation, b.Status.ObservedGeneration) })
	u.fails(1, "list shop", `serviceaccount "absent" not found`)
}
