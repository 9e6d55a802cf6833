//go:build bench

package bench

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/holdfast-db/holdfast/tests/kubeenv"
)

const (
	fleetPatience = 15 * time.Minute
	fleetTick     = 200 * time.Millisecond
	// fleetCap is the chart's default cap on checks.
	fleetCap = 10
	// fleetWorkers is how many resources the operator works on at a time.
	fleetWorkers = 4
)

// fleetAuditPolicy records the operator's writes but for those of leader election, and how it lists pods and Jobs.
const fleetAuditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: None, namespaces: [%[2]q]}
- {level: Metadata, users: [%[1]q], verbs: [create, update, patch, delete, deletecollection]}
- {level: Metadata, users: [%[1]q], verbs: [list, watch], resources: [{resources: [pods]}, {group: batch, resources: [jobs]}]}
`

// fleetCluster is an API server with the chart installed, and an account with the operator's rights.
type fleetCluster struct {
	client.Client
	admin   *rest.Config
	account *envtest.AuthenticatedUser
	audit   *fleetAudit
}

func startFleetCluster(t *testing.T) fleetCluster {
	t.Helper()
	dir := t.TempDir()
	policy, log := filepath.Join(dir, "policy.yaml"), filepath.Join(dir, "audit.log")
	require.NoError(t, os.WriteFile(policy, fmt.Appendf(nil, fleetAuditPolicy, kubeenv.OperatorUser, kubeenv.Namespace), 0o600))
	ctrllog.SetLogger(logr.Discard())
	env := kubeenv.New(t)
	env.ControlPlane.Etcd.Configure().Set("unsafe-no-fsync", "false")
	env.ControlPlane.GetAPIServer().Configure().Set("audit-policy-file", policy).Set("audit-log-path",
		log).Set("audit-log-maxsize", "10000")
	t.Cleanup(func() { _ = env.Stop() })
	cluster := kubeenv.Start(t, env)
	account, err := env.AddUser(envtest.User{Name: kubeenv.OperatorUser, Groups: []string{"system:serviceaccounts"}}, nil)
	require.NoError(t, err)
	file, err := os.Open(log)
	require.NoError(t, err)
	t.Cleanup(func() { _ = file.Close() })
	return fleetCluster{cluster, env.Config, account, &fleetAudit{log: bufio.NewReader(file)}}
}

// serverCPU returns the seconds that the API server has used.
func (c fleetCluster) serverCPU(t *testing.T) float64 {
	t.Helper()
	httpClient, err := rest.HTTPClientFor(c.admin)
	require.NoError(t, err)
	return fleetCPU(t, fleetMetrics(t, httpClient, strings.TrimSuffix(c.admin.Host, "/")))
}

func fleetMetrics(t *testing.T, httpClient *http.Client, origin string) []byte {
	t.Helper()
	response, err := httpClient.Get(origin + "/metrics")
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode)
	return body
}

func fleetCPU(t *testing.T, metrics []byte) (seconds float64) {
	t.Helper()
	_, value, _ := bytes.Cut(metrics, []byte("\nprocess_cpu_seconds_total "))
	_, err := fmt.Fscan(bytes.NewReader(value), &seconds)
	require.NoError(t, err)
	return seconds
}

// fleetAudit follows the API server's own record of what the account did.
type fleetAudit struct {
	log     *bufio.Reader
	partial []byte
	fleetTally
}

type fleetTally struct {
	// writes counts refused ones and dry runs too.
	writes int
	// written has the objects that were written, by resource, and latest when the last of them first was.
	written map[string]map[string]bool
	latest  map[string]time.Time
	// reads are lists and watches of pods and Jobs, and unfiltered those that take in others' objects.
	reads, unfiltered int
}

// reset forgets what has happened so far.
func (a *fleetAudit) reset(t *testing.T) {
	t.Helper()
	a.catchUp(t)
	a.fleetTally = fleetTally{}
}

func (a *fleetAudit) catchUp(t *testing.T) {
	t.Helper()
	if a.written == nil {
		a.written, a.latest = map[string]map[string]bool{}, map[string]time.Time{}
	}
	for {
		part, err := a.log.ReadBytes('\n')
		if a.partial = append(a.partial, part...); err != nil {
			require.ErrorIs(t, err, io.EOF)
			return
		}
		a.count(t, a.partial)
		a.partial = nil
	}
}

func (a *fleetAudit) count(t *testing.T, line []byte) {
	t.Helper()
	var e struct {
		Verb, RequestURI string
		ObjectRef        struct{ Resource, Namespace, Name string }
		ResponseStatus   struct{ Code int }
		StageTimestamp   time.Time
	}
	require.NoError(t, json.Unmarshal(line, &e))
	if e.Verb == "list" || e.Verb == "watch" {
		a.reads++
		if !strings.Contains(e.RequestURI, "managed-by%3Dholdfast") && !strings.Contains(e.RequestURI, "controller-uid%3D") {
			a.unfiltered++
		}
		return
	}
	a.writes++
	resource, name := e.ObjectRef.Resource, e.ObjectRef.Namespace+"/"+e.ObjectRef.Name
	if e.ResponseStatus.Code >= http.StatusMultipleChoices || a.written[resource][name] {
		return
	}
	if a.written[resource] == nil {
		a.written[resource] = map[string]bool{}
	}
	a.written[resource][name], a.latest[resource] = true, e.StageTimestamp
}

// await returns when the last of that many objects of each resource was written.
func (a *fleetAudit) await(t *testing.T, objects int, resources ...string) (last time.Time) {
	t.Helper()
	for _, resource := range resources {
		fleetAwait(t, resource, func() bool {
			a.catchUp(t)
			return len(a.written[resource]) >= objects
		})
		if a.latest[resource].After(last) {
			last = a.latest[resource]
		}
	}
	return last
}

// fleetAwait asks in the test's own goroutine, so that done may fail the test.
func fleetAwait(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(fleetPatience); !done(); time.Sleep(fleetTick) {
		require.False(t, t.Failed() || time.Now().After(deadline), "gave up waiting for %s", what)
	}
}

// operatorProcess is the built program, with all kinds and leader election on.
type operatorProcess struct {
	cmd     *exec.Cmd
	metrics string
}

func (c fleetCluster) startOperator(t *testing.T) operatorProcess {
	t.Helper()
	kubeconfig, err := c.account.KubeConfig()
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "kubeconfig"), kubeconfig, 0o600))
	log, err := os.Create(filepath.Join(dir, "log"))
	require.NoError(t, err)
	defer log.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())

	p := operatorProcess{metrics: listener.Addr().String()}
	p.cmd = exec.Command(builtProgram(t, "holdfast-operator"), "--kubeconfig", filepath.Join(dir, "kubeconfig"),
		"--image", "holdfast.test/holdfast:1", "--lease-namespace", kubeenv.Namespace,
		"--max-checks", strconv.Itoa(fleetCap), "--probe-address", "0", "--metrics-address", p.metrics)
	p.cmd.Stderr = log
	require.NoError(t, p.cmd.Start())
	t.Cleanup(func() {
		p.stop()
		if out, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("the operator's log ends:\n%s", out[max(len(out)-4096, 0):])
		}
	})
	return p
}

func (p operatorProcess) stop() {
	if p.cmd.Process.Signal(syscall.SIGTERM) == nil {
		_ = p.cmd.Wait()
	}
}

// scrape does what Prometheus would, which takes memory too.
func (p operatorProcess) scrape(t *testing.T) []byte {
	t.Helper()
	return fleetMetrics(t, http.DefaultClient, "http://"+p.metrics)
}

// peakMiB is the most memory that the process has had resident. Its rusage would include the parent's.
func (p operatorProcess) peakMiB(t *testing.T) int {
	t.Helper()
	kiB, err := strconv.Atoi(procValue(fmt.Sprint(p.cmd.Process.Pid, "/status"), `VmHWM:\s*(\d+)`))
	require.NoError(t, err)
	return kiB >> 10
}
