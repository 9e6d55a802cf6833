//go:build e2e && chaos

package e2e_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/e2e/harness"
	"github.com/holdfast-db/holdfast/tests/e2e/ledger"
	"github.com/holdfast-db/holdfast/tests/monitoring"
)

func TestPrometheusScrapesTheMembersAndFiresTheirAlerts(t *testing.T) {
	forEachEngine(t, func(t *testing.T, d *v1alpha1.Database) {
		engine := d.Spec.Engine
		d.Spec.Replicas, d.Spec.Storage, d.Spec.StorageClassName = 2, resource.MustParse("400Mi"), "sized"
		d.Spec.AutoGrow, d.Spec.Parameters = &v1alpha1.AutoGrow{Limit: d.Spec.Storage}, map[string]v1alpha1.ParameterValue{"max_connections": "50"}
		c := startLoad(t, harness.NativeNode(t), harness.New(t).StartDatabase(d))
		chart := monitoring.Render(t, monitoring.WithCRDs, "--set=monitoring.prometheusRule.maxLockWaitSeconds=2",
			"--set=monitoring.prometheusRule.maxTransactionSeconds=3,monitoring.prometheusRule.maxConnectionsPercent=60",
			"--set=monitoring.prometheusRule.maxTransactionIDAge=10")
		for _, alert := range chart.Alerts() {
			alert.For = new(monitoringv1.Duration("2s"))
		}
		targets := c.discoverMembers(chart.MembersMonitor())
		prometheus := monitoring.StartPrometheus(t, chart, []string{forwardMetrics(t, awaitReplicas(c.Namespace)[0])}, targets...)
		firing := func(alert string, want bool) {
			t.Helper()
			query := fmt.Sprintf(`ALERTS{alertname="HoldfastDatabase%s", alertstate="firing", kind="Database", namespace=%q, name="orders"}`, alert, c.Name)
			c.Eventually(alert, func(ct *assert.CollectT) { assert.Equal(ct, want, len(prometheus.Now(t.Context(), ct, query)) > 0) })
		}
		c.checkEveryPanelHasData(chart, prometheus)

		c.AppSQL("CREATE TABLE things (n int); INSERT INTO things VALUES (1)")
		holder, waiter, updated := c.logIn("app", "rw"), c.logIn("app", "rw"), make(chan error, 1)
		require.NoError(t, errors.Join(holder.Exec(t.Context(), "BEGIN"), holder.Exec(t.Context(), "UPDATE things SET n = 2")))
		go func() { updated <- waiter.Exec(t.Context(), "UPDATE things SET n = 3") }()
		var idle []*ledger.Session
		for range 30 {
			idle = append(idle, c.logIn("app", "rw"))
		}
		transient := []string{"LongLockWait", "LongTransaction", "ConnectionsNearLimit"}
		for _, alert := range transient {
			firing(alert, true)
		}
		require.NoError(t, errors.Join(holder.Exec(t.Context(), "COMMIT"), <-updated))
		for _, session := range idle {
			session.Close()
		}
		for _, alert := range transient {
			firing(alert, false)
		}
		if engine == "postgres" {
			c.SQLOn(c.Primary(), "SELECT pg_create_physical_replication_slot('forgotten')")
			firing("SlotInactive", true)
			firing("TransactionIDsOld", true)
			c.SQLOn(c.Primary(), "SELECT pg_drop_replication_slot('forgotten')")
			firing("SlotInactive", false)
		}
		firing("NearGrowthLimit", false)
		_, err := c.Exec(c.Replicas()[0], "", "sh", "-c",
			`cd /holdfast/data; head -c $((300 - $(df --output=used -BM . | tr -dc 0-9)))M /dev/zero >ballast`)
		require.NoError(t, err)
		firing("NearGrowthLimit", true)

		c.checkAHungServerIsReportedAndGetsOneSession(c.Replicas()[0])
	})
}

// discoverMembers finds the targets by the ServiceMonitor's selector and port, as Prometheus would.
func (c *dbUnderLoad) discoverMembers(monitor monitoringv1.ServiceMonitor) (targets []monitoring.Target) {
	var endpoints discoveryv1.EndpointSliceList
	require.NoError(c.t, c.Client.List(c.t.Context(), &endpoints, client.MatchingLabels(monitor.Spec.Selector.MatchLabels)))
	for _, slice := range endpoints.Items {
		for _, port := range slice.Ports {
			for _, e := range slice.Endpoints {
				if *port.Name == monitor.Spec.Endpoints[0].Port {
					address := net.JoinHostPort(e.Addresses[0], fmt.Sprint(*port.Port))
					targets = append(targets, monitoring.MemberTarget(c.service("members"), e.TargetRef.Name, address))
				}
			}
		}
	}
	require.Len(c.t, targets, len(c.Members()))
	return targets
}

func (c *dbUnderLoad) checkEveryPanelHasData(chart monitoring.Chart, prometheus monitoring.Prometheus) {
	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}
	require.NoError(c.t, json.Unmarshal([]byte(chart.ConfigMaps[0].Data["database-servers.json"]), &dashboard))
	require.NotEmpty(c.t, dashboard.Panels)
	blanks := strings.NewReplacer("$namespace", c.Name, "$name", c.Resource.Name, "$__rate_interval", "1m")
	for _, panel := range dashboard.Panels {
		c.Eventually("data for "+panel.Title, func(t *assert.CollectT) {
			series := 0
			for _, target := range panel.Targets {
				series += len(prometheus.Now(c.t.Context(), t, blanks.Replace(target.Expr)))
			}
			assert.Equal(t, c.Resource.Spec.Engine == "postgres" || !strings.Contains(panel.Title, "PostgreSQL"), series > 0)
		})
	}
}

// checkAHungServerIsReportedAndGetsOneSession counts the connections that wait at the socket of a server that is stopped.
func (c *dbUnderLoad) checkAHungServerIsReportedAndGetsOneSession(member string) {
	url := "http://" + c.Pod(member).Status.PodIP + ":9432/metrics"
	scrape := func(t require.TestingT) string {
		response, err := (&http.Client{Timeout: 10 * time.Second}).Get(url) // Prometheus's default
		require.NoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return string(body)
	}
	waiting := func() int {
		sockets, err := c.Exec(member, "", "cat", "/proc/net/unix")
		require.NoError(c.t, err)
		return len(regexp.MustCompile(`(?m) 0 /tmp/(\.s\.PGSQL|mysql\.sock)`).FindAllString(sockets, -1))
	}
	thaw := c.node.FreezeServer(c.DB, member)
	var scrapes sync.WaitGroup
	for range 100 {
		scrapes.Go(func() {
			for range 2 {
				assert.Regexp(c.t, `(?m)^(pg|mysql)_up 0$`, scrape(c.t))
			}
		})
	}
	scrapes.Wait()
	// MySQL's agent also tries a session of its own every few seconds.
	assert.InDelta(c.t, 4, waiting(), 3, "connections after 200 scrapes")
	thaw()
	c.Eventually("the server to be up", func(t *assert.CollectT) { assert.Regexp(t, `(?m)^(pg|mysql)_up 1$`, scrape(t)) })
}
