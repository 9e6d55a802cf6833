// Package metrics exports the state of Holdfast's resources to Prometheus. It is read from the cache at
// each scrape, so every replica gives the same answer, also after a restart.
//
// Names and labels are promises to users' alerts and dashboards.
package metrics

import (
	"context"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

// cacheWait is shorter than Prometheus's default scrape timeout.
const cacheWait = 5 * time.Second

var leader = prometheus.NewDesc("holdfast_leader",
	"1 on the replica that runs the controllers, and 0 on those that stand by.", nil, nil)

// Setup exports the resources of those kinds on the manager's metrics server, until the manager stops.
// A process can have one such manager at a time.
func Setup(ctx context.Context, mgr manager.Manager, kinds ...Kind) error {
	// A replica that stands by starts no controller, and so would cache nothing.
	for _, kind := range kinds {
		if _, err := mgr.GetCache().GetInformer(ctx, kind.empty); err != nil {
			return fmt.Errorf("cache %s: %w", kind.name, err)
		}
	}
	c := &collector{cache: mgr.GetCache(), elected: mgr.Elected(), kinds: kinds}
	if err := metrics.Registry.Register(c); err != nil {
		return fmt.Errorf("register metrics: %w", err)
	}
	return mgr.Add(c)
}

type collector struct {
	cache   client.Reader
	elected <-chan struct{}
	kinds   []Kind
}

func (c *collector) NeedLeaderElection() bool { return false }

func (c *collector) Start(ctx context.Context) error {
	<-ctx.Done()
	metrics.Registry.Unregister(c)
	return nil
}

func (c *collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{leader, condition.Desc, conditionReason.Desc} {
		out <- desc
	}
	for _, kind := range c.kinds {
		for _, desc := range kind.descs {
			out <- desc
		}
	}
}

// Collect fails the scrape if the cache cannot be read: an empty answer would pass for good health.
func (c *collector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), cacheWait)
	defer cancel()
	out <- prometheus.MustNewConstMetric(leader, prometheus.GaugeValue, oneIf(c.leads()))
	for _, kind := range c.kinds {
		if err := kind.collect(ctx, c.cache, out); err != nil {
			out <- prometheus.NewInvalidMetric(condition.Desc, fmt.Errorf("list %s: %w", kind.name, err))
		}
	}
}

// leads need not notice a lost lease, as that ends the process.
func (c *collector) leads() bool {
	select {
	case <-c.elected:
		return true
	default:
		return false
	}
}
