// Package controllertest runs the operator against a real API server, for the tests of every kind.
package controllertest

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	crcontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/tests/kubeenv"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

// How long and how often a test looks for what it awaits, and how the operator runs.
const (
	WaitTimeout  = 2 * time.Minute
	PollInterval = 25 * time.Millisecond
	// HighCheckLimit is a cap on checks that only the test of the cap is to feel.
	HighCheckLimit = 1000
)

// Pods are the defaults that the operator under test has.
var Pods = controller.PodDefaults{
	Image:        "holdfast.test/holdfast:1",
	PullPolicy:   corev1.PullIfNotPresent,
	Repositories: map[string]string{"postgres": "postgres", "mysql": "mysql", "mariadb": "mariadb"},
	User:         999,
}

// Setup adds the controllers under test.
type Setup func(manager.Manager, *jobs.Runner) error

// Cluster is a test binary's one API server, with the chart installed and the operator running under
// the chart's service account. It has no kubelet and no controllers of its own.
type Cluster struct {
	client.Client
	env          *envtest.Environment
	setup        Setup
	StopOperator func() error
	// Cache is that of the running operator.
	Cache client.Reader

	clock    skewedClock
	mu       sync.Mutex
	requests []Request
}

var (
	shared     Cluster
	sharedOnce sync.Once
)

// Main is the body of TestMain. The cluster starts when a test first needs it.
func Main(m *testing.M, setup Setup) {
	shared.setup = setup
	log.SetLogger(logr.Discard())
	m.Run()
	if shared.StopOperator != nil {
		_ = shared.StopOperator()
	}
	if shared.env != nil {
		_ = shared.env.Stop()
	}
}

// Shared returns the cluster, which it starts if need be. Under -short it skips the test.
func Shared(t *testing.T) *Cluster {
	t.Helper()
	testenv.NeedsProgram(t)
	sharedOnce.Do(func() { shared.start(t) })
	require.NotNil(t, shared.StopOperator, "the cluster did not start")
	return &shared
}

func (c *Cluster) start(t *testing.T) {
	t.Helper()
	c.env = kubeenv.New(t)
	c.Client = kubeenv.Start(t, c.env)
	c.StartOperator(t, HighCheckLimit)
}

// StartOperator replaces the running operator with one that remembers nothing.
func (c *Cluster) StartOperator(t *testing.T, maxChecks int) {
	t.Helper()
	if c.StopOperator != nil {
		require.NoError(t, c.StopOperator())
	}
	config := rest.CopyConfig(c.env.Config)
	config.Impersonate.UserName = kubeenv.OperatorUser
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return requestLog{c, next} })
	options, err := controller.ManagerOptions(controller.Everything())
	require.NoError(t, err)
	options.Metrics.BindAddress = "0"
	options.Controller.SkipNameValidation = new(true)
	mgr, err := manager.New(config, options)
	require.NoError(t, err)
	runner, err := jobs.NewRunner(context.WithoutCancel(t.Context()), mgr, &c.clock, maxChecks)
	require.NoError(t, err)
	require.NoError(t, c.setup(mgr, runner))
	c.Cache = mgr.GetCache()

	ctx, cancel := context.WithCancel(context.WithoutCancel(t.Context()))
	stopped := make(chan error, 1)
	go func() { stopped <- mgr.Start(ctx) }()
	c.StopOperator = sync.OnceValue(func() error {
		cancel()
		return <-stopped
	})
}

// SkipAhead makes Jobs and their pods look older until the test ends. The test must not be parallel.
func (c *Cluster) SkipAhead(t *testing.T, by time.Duration) {
	c.clock.ahead.Store(int64(by))
	t.Cleanup(func() { c.clock.ahead.Store(0) })
}

type skewedClock struct{ ahead atomic.Int64 }

func (c *skewedClock) Now() time.Time                  { return time.Now().Add(time.Duration(c.ahead.Load())) }
func (c *skewedClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

// Request is one that the operator made.
type Request struct {
	Method, Path string
	reconcileID  types.UID
}

type requestLog struct {
	cluster *Cluster
	next    http.RoundTripper
}

func (l requestLog) RoundTrip(r *http.Request) (*http.Response, error) {
	if !r.URL.Query().Has("dryRun") {
		l.cluster.mu.Lock()
		l.cluster.requests = append(l.cluster.requests, Request{r.Method, r.URL.Path, crcontroller.ReconcileIDFromContext(r.Context())})
		l.cluster.mu.Unlock()
	}
	return l.next.RoundTrip(r)
}

// RequestsIn returns what the operator has asked for in a namespace, dry runs aside.
func (c *Cluster) RequestsIn(namespace string) []Request {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.requests),
		func(r Request) bool { return !strings.Contains(r.Path, "/namespaces/"+namespace+"/") })
}
