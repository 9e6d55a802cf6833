//go:build e2e && chaos

package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/holdfast-db/holdfast/tests/testenv"
)

// OperatorCommand is the deployed operator, as a program that a test can run itself.
type OperatorCommand struct {
	program, user string
	args          []string
}

// TakeOverOperator scales the deployed operator to none until the test ends. No other test may run meanwhile.
func TakeOverOperator(t *testing.T) OperatorCommand {
	t.Helper()
	_, err := connect()
	require.NoError(t, err)
	run := func(args ...string) string {
		output, err := kubectl(OperatorNamespace, "", args...)
		require.NoError(t, err)
		return output
	}
	var deployed appsv1.Deployment
	require.NoError(t, json.Unmarshal([]byte(run("get", "deployment/holdfast", "--output=json")), &deployed))
	pod := deployed.Spec.Template.Spec
	command := OperatorCommand{
		program: filepath.Join(t.TempDir(), "holdfast-operator"), args: pod.Containers[0].Args,
		user: "system:serviceaccount:" + OperatorNamespace + ":" + pod.ServiceAccountName,
	}
	build := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", command.program, "./src/cmd/holdfast-operator")
	build.Dir = testenv.Root(t)
	said, err := build.CombinedOutput()
	require.NoError(t, err, "%s", said)

	t.Cleanup(func() {
		run("scale", "deployment/holdfast", "--replicas="+strconv.Itoa(int(*deployed.Spec.Replicas)))
		run("rollout", "status", "deployment/holdfast")
	})
	run("scale", "deployment/holdfast", "--replicas=0")
	run("wait", "--for=delete", "pods", "--timeout=2m", "--selector="+metav1.FormatLabelSelector(deployed.Spec.Selector))
	return command
}

// Operator is an operator for one namespace that runs as a child of the test, and is started again whenever it is
// killed. It reaches the API server through a proxy, with the rights of the deployed one.
type Operator struct {
	OperatorCommand
	api        *url.URL
	transport  http.RoundTripper
	kubeconfig string
	log        *os.File

	// mutex is held throughout each write, so that none is under way at a kill.
	mutex sync.Mutex
	// seen has what the writes have stored, and is nil while the operator is left alone.
	seen   map[string]bool
	onKill func(write string)
}

// StartOperator runs an operator for the namespace until the test ends.
func (n *Namespace) StartOperator(command OperatorCommand) *Operator {
	t := n.t
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	require.NoError(t, err)
	config.Impersonate.UserName = command.user
	o := &Operator{OperatorCommand: command, kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	o.args = slices.Concat(o.args, []string{"--namespaces=" + n.Name, "--leader-elect=false", "--probe-address=0", "--metrics-address=0"})
	o.api, err = url.Parse(config.Host)
	require.NoError(t, err)
	o.transport, err = rest.TransportFor(config)
	require.NoError(t, err)
	o.log, err = os.CreateTemp("", "holdfast-operator-*.log")
	require.NoError(t, err)

	var running sync.WaitGroup
	running.Go(func() {
		for t.Context().Err() == nil {
			if !assert.NoError(t, o.runUntilKilled(t.Context()), "the operator") {
				return
			}
		}
	})
	t.Cleanup(func() {
		running.Wait()
		assert.NoError(t, o.log.Close())
		if t.Failed() || *keepTimelines {
			t.Logf("the operator's log is in %s", o.log.Name())
		} else {
			assert.NoError(t, os.Remove(o.log.Name()))
		}
	})
	return o
}

// KillAtEveryStep kills the operator after each write that stores something new, before it learns that the write has
// worked. All that an operator knows after a start is stored, so these are all the states in which it can be
// interrupted. One that undoes its own work when it starts never finishes.
func (o *Operator) KillAtEveryStep(onKill func(write string)) (stop func()) {
	set := func(seen map[string]bool) {
		o.mutex.Lock()
		defer o.mutex.Unlock()
		o.seen, o.onKill = seen, onKill
	}
	set(map[string]bool{})
	return func() { set(nil) }
}

// runUntilKilled gives each process a proxy of its own, so that no request of a dead one gets through.
func (o *Operator) runUntilKilled(ctx context.Context) error {
	alive, kill := context.WithCancel(ctx)
	defer kill()
	exited := make(chan struct{})
	server := httptest.NewServer(o.proxy(alive, func() { kill(); <-exited }))
	defer server.Close()
	defer close(exited)

	config := clientcmdapi.Config{
		CurrentContext: "proxy",
		Contexts:       map[string]*clientcmdapi.Context{"proxy": {Cluster: "proxy"}},
		Clusters:       map[string]*clientcmdapi.Cluster{"proxy": {Server: server.URL}},
	}
	if err := clientcmd.WriteToFile(config, o.kubeconfig); err != nil {
		return err
	}
	cmd := exec.CommandContext(alive, o.program, o.args...)
	cmd.Env, cmd.Stderr = []string{"KUBECONFIG=" + o.kubeconfig}, o.log
	if err := cmd.Run(); alive.Err() == nil {
		return fmt.Errorf("it ended without being killed: %w", err)
	}
	return nil
}

func (o *Operator) proxy(alive context.Context, kill func()) http.Handler {
	reads := httputil.ReverseProxy{
		Transport: o.transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(o.api) },
	}
	writes := reads
	writes.ModifyResponse = func(response *http.Response) error {
		if o.seen == nil || response.StatusCode >= http.StatusMultipleChoices {
			return nil
		}
		stored, err := readStored(response)
		if err != nil || o.seen[stored] {
			return err
		}
		o.seen[stored] = true
		kill()
		o.onKill(response.Request.Method + " " + namespacePath.ReplaceAllString(response.Request.URL.Path, ""))
		return nil
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The operator never reads an event back.
		if r.Method == http.MethodGet || r.URL.Query().Has("dryRun") || strings.HasPrefix(r.URL.Path, "/apis/events.k8s.io/") {
			reads.ServeHTTP(w, r)
			return
		}
		o.mutex.Lock()
		defer o.mutex.Unlock()
		if alive.Err() == nil {
			r.Header.Set("Accept", "application/json")
			r.Header.Del("Accept-Encoding")
			writes.ServeHTTP(w, r)
		}
	})
}

var (
	namespacePath = regexp.MustCompile(`^.*/namespaces/[^/]+/`)
	// volatile matches what changes without any step: versions, times, lag and free space.
	volatile = regexp.MustCompile(`"resourceVersion":"\d+"|\d{4}-\d\d-\d\dT[\d:.]+Z|"(lag|free)\w+":\d+`)
)

// readStored returns the object that the API server has answered a write with, less what is volatile.
func readStored(response *http.Response) (string, error) {
	body, err := io.ReadAll(response.Body)
	if err = errors.Join(err, response.Body.Close()); err != nil {
		return "", err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return volatile.ReplaceAllString(string(body), ""), nil
}
