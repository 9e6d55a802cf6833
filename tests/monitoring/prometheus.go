package monitoring

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/tests/testenv"
)

// scrapeConfig is what the Prometheus operator would make of a ServiceMonitor, with static targets for those that it discovers.
type scrapeConfig struct {
	Name        string          `json:"job_name"`
	HonorLabels bool            `json:"honor_labels"`
	Targets     []Target        `json:"static_configs"`
	Relabelings []relabelConfig `json:"relabel_configs"`
}

type relabelConfig struct {
	Sources     []monitoringv1.LabelName `json:"source_labels,omitempty"`
	Target      string                   `json:"target_label"`
	Replacement *string                  `json:"replacement,omitempty"`
}

// Target is an address, with the labels that discovery gives it.
type Target struct {
	Addresses []string          `json:"targets"`
	Labels    map[string]string `json:"labels"`
}

// MemberTarget returns that of a pod behind a Service.
func MemberTarget(service *corev1.Service, pod, address string) Target {
	labels := map[string]string{"namespace": service.Namespace, "__meta_kubernetes_pod_name": pod}
	for name, value := range service.Labels {
		labels["__meta_kubernetes_service_label_"+strings.NewReplacer(".", "_", "/", "_", "-", "_").Replace(name)] = value
	}
	return Target{[]string{address}, labels}
}

func scrapeConfigOf(monitor monitoringv1.ServiceMonitor, targets ...Target) scrapeConfig {
	endpoint := monitor.Spec.Endpoints[0]
	config := scrapeConfig{Name: monitor.Name, HonorLabels: endpoint.HonorLabels, Targets: targets}
	for _, r := range endpoint.RelabelConfigs {
		config.Relabelings = append(config.Relabelings, relabelConfig{r.SourceLabels, r.TargetLabel, r.Replacement})
	}
	return config
}

var listening = regexp.MustCompile(`msg="Listening on" .*address=(127\.0\.0\.1:\d+)`)

// Prometheus is a server on loopback.
type Prometheus struct{ promv1.API }

// StartPrometheus scrapes the operator's replicas and the members, and evaluates the chart's rules, until the test ends.
func StartPrometheus(t *testing.T, chart Chart, operators []string, members ...Target) Prometheus {
	t.Helper()
	dir := t.TempDir()
	chart.WriteRules(t, dir)
	operator := chart.OperatorMonitor()
	scrapes, err := json.Marshal([]scrapeConfig{
		scrapeConfigOf(operator, Target{operators, map[string]string{"namespace": operator.Namespace}}),
		scrapeConfigOf(chart.MembersMonitor(), members...),
	})
	require.NoError(t, err)
	config := fmt.Appendf(nil, "global: {scrape_interval: 1s, evaluation_interval: 1s}\nrule_files: [rules.yaml]\nscrape_configs: %s\n", scrapes)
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
