package monitoring

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/tests/testenv"
)

// configuration is what the Prometheus operator would make of the ServiceMonitor, but quicker.
const configuration = `global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [rules.yaml]
scrape_configs:
  - job_name: %q
    honor_labels: %t
    static_configs: [{targets: %s, labels: {namespace: %q}}]
`

var listening = regexp.MustCompile(`msg="Listening on" .*address=(127\.0\.0\.1:\d+)`)

// Prometheus is a server on loopback.
type Prometheus struct{ promv1.API }

// StartPrometheus scrapes the targets and evaluates the chart's rules, until the test ends.
func StartPrometheus(t *testing.T, chart Chart, targets ...string) Prometheus {
	t.Helper()
	dir := t.TempDir()
	chart.WriteRules(t, dir)
	require.Len(t, chart.Monitors, 1)
	endpoint := chart.Monitors[0].Spec.Endpoints[0]
	list, err := json.Marshal(targets)
	require.NoError(t, err)
	config := fmt.Appendf(nil, configuration, *endpoint.RelabelConfigs[0].Replacement, endpoint.HonorLabels, list,
		chart.Monitors[0].Namespace)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "prometheus.yaml"), config, 0o600))

	log, err := os.Create(filepath.Join(dir, "log"))
	require.NoError(t, err)
	defer log.Close()
	server := exec.CommandContext(t.Context(), filepath.Join(testenv.Bin(t, "prometheus"), "prometheus"),
		"--config.file=prometheus.yaml", "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0")
	server.Dir, server.Stdout, server.Stderr = dir, log, log
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })

	var address string
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		output, err := os.ReadFile(log.Name())
		require.NoError(c, err)
		require.Contains(c, string(output), "Server is ready")
		match := listening.FindSubmatch(output)
		require.NotNil(c, match, string(output))
		address = string(match[1])
	}, time.Minute, 50*time.Millisecond)
	client, err := api.NewClient(api.Config{Address: "http://" + address})
	require.NoError(t, err)
	return Prometheus{promv1.NewAPI(client)}
}

// Now returns the series that a query has at present.
func (p Prometheus) Now(ctx context.Context, t require.TestingT, query string) model.Vector {
	value, _, err := p.Query(ctx, query, time.Time{})
	require.NoError(t, err, query)
	vector, ok := value.(model.Vector)
	require.True(t, ok, query)
	return vector
}
