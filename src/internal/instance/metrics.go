package instance

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// scrapeTimeout is half of Prometheus's default.
const scrapeTimeout = 5 * time.Second

// Names of the metrics that both engines have, and their exporters do not.
const (
	ConnectionsMetric       = "holdfast_server_connections"
	ConnectionLimitMetric   = "holdfast_server_connection_limit"
	LockWaitsMetric         = "holdfast_server_lock_waits"
	LongestLockWaitMetric   = "holdfast_server_longest_lock_wait_seconds"
	OldestTransactionMetric = "holdfast_server_oldest_transaction_seconds"
)

var upMetrics = map[string]string{endpoint.Postgres: "pg_up", endpoint.MySQL: "mysql_up"}

// Metrics are the samples of one scrape.
type Metrics []prometheus.Metric

// Add adds a sample.
func (m *Metrics) Add(name string, kind prometheus.ValueType, value float64, labels prometheus.Labels) {
	valid := prometheus.Labels{}
	for label, text := range labels {
		valid[label] = strings.ToValidUTF8(text, "?") // a name is in the encoding of its client
	}
	if metric, err := prometheus.NewConstMetric(prometheus.NewDesc(name, "", nil, valid), kind, value); err == nil {
		*m = append(*m, metric)
	}
}

// Describe implements prometheus.Collector. Which metrics there are is for the server to say.
func (Metrics) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (m Metrics) Collect(out chan<- prometheus.Metric) {
	for _, metric := range m {
		out <- metric
	}
}

// scraper has at most one measurement under way, which scrapes share. It never gives one up: a session that hangs on a
// disk stays on the server when its client leaves, and each further one would take another connection.
type scraper struct {
	measure func() (Metrics, error)
	up      string
	timeout time.Duration
	log     *slog.Logger

	mu      sync.Mutex
	pending *measurement
}

type measurement struct {
	done    chan struct{}
	metrics Metrics
	err     error
}

func (s *scraper) join() *measurement {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pending == nil {
		m := &measurement{done: make(chan struct{})}
		s.pending = m
		go func() {
			defer close(m.done)
			if m.metrics, m.err = s.measure(); m.err != nil {
				s.log.Warn("could not read the server's metrics", "cause", m.err.Error())
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			s.pending = nil
		}()
	}
	return s.pending
}

func (s *scraper) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	var metrics Metrics
	var up float64
	m := s.join()
	select {
	case <-time.After(s.timeout):
	case <-m.done:
		if metrics = append(metrics, m.metrics...); m.err == nil && len(metrics) > 0 {
			up = 1
		}
	}
	metrics.Add(s.up, prometheus.GaugeValue, up, nil)
	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics)
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}).ServeHTTP(w, request)
}

// serveMetrics only logs a failure, as a member can do without metrics.
func (a *agent) serveMetrics(ctx context.Context, admin Admin, engine string) {
	mux := http.NewServeMux()
	mux.Handle("GET "+contract.MetricsPath, &scraper{up: upMetrics[engine], timeout: scrapeTimeout, log: a.log,
		measure: func() (Metrics, error) {
			if !a.snapshot().runsServer() {
				return nil, nil
			}
			return admin.Measure(ctx)
		}})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 5 * time.Second, IdleTimeout: 5 * time.Minute}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprintf(":%d", contract.MetricsPort))
	if err == nil {
		err = server.Serve(listener)
	}
	if ctx.Err() == nil {
		a.log.Error("the server's metrics are not served", "cause", err.Error())
	}
}
