// Package monitoring gives tests the chart's alerts, and a real Prometheus that evaluates them.
package monitoring

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-db/holdfast/tests/testenv"
)

// WithCRDs tells Helm that the cluster has the Prometheus operator.
const WithCRDs = "--api-versions=monitoring.coreos.com/v1"

// Chart is what the chart renders for monitoring.
type Chart struct {
	Monitors   []monitoringv1.ServiceMonitor
	Rules      []monitoringv1.PrometheusRule
	Services   []corev1.Service
	ConfigMaps []corev1.ConfigMap
}

// Render runs `helm template` with those flags. A field that an object's type lacks fails the test.
func Render(t *testing.T, flags ...string) Chart {
	t.Helper()
	args := append([]string{"template", "holdfast", filepath.Join(testenv.Root(t), "charts", "holdfast"), "--skip-tests",
		"--namespace=holdfast-system"}, flags...)
	var stderr bytes.Buffer
	helm := exec.CommandContext(t.Context(), filepath.Join(testenv.Bin(t, "helm"), "helm"), args...)
	helm.Stderr = &stderr
	output, err := helm.Output()
	require.NoError(t, err, stderr.String())

	var chart Chart
	for document := range strings.SplitSeq(string(output), "\n---\n") {
		var header metav1.TypeMeta
		require.NoError(t, yaml.Unmarshal([]byte(document), &header))
		switch header.Kind {
		case monitoringv1.ServiceMonitorsKind:
			chart.Monitors = appendDecoded(t, chart.Monitors, document)
		case monitoringv1.PrometheusRuleKind:
			chart.Rules = appendDecoded(t, chart.Rules, document)
		case "Service":
			chart.Services = appendDecoded(t, chart.Services, document)
		case "ConfigMap":
			chart.ConfigMaps = appendDecoded(t, chart.ConfigMaps, document)
		}
	}
	return chart
}

func appendDecoded[T any](t *testing.T, list []T, document string) []T {
	t.Helper()
	data, err := yaml.YAMLToJSONStrict([]byte(document))
	require.NoError(t, err)
	var object T
	unknown, err := json.UnmarshalStrict(data, &object)
	require.NoError(t, err)
	require.Empty(t, unknown)
	return append(list, object)
}

// OperatorMonitor returns the ServiceMonitor of the operator.
func (c Chart) OperatorMonitor() monitoringv1.ServiceMonitor { return c.monitor("holdfast") }

// MembersMonitor returns the ServiceMonitor of the members of Databases.
func (c Chart) MembersMonitor() monitoringv1.ServiceMonitor { return c.monitor("holdfast-members") }

func (c Chart) monitor(name string) monitoringv1.ServiceMonitor {
	return c.Monitors[slices.IndexFunc(c.Monitors, func(m monitoringv1.ServiceMonitor) bool { return m.Name == name })]
}

// Alerts returns the rules of all groups. A change to one is a change to the Chart.
func (c Chart) Alerts() []*monitoringv1.Rule {
	var alerts []*monitoringv1.Rule
	for _, group := range c.groups() {
		for i := range group.Rules {
			alerts = append(alerts, &group.Rules[i])
		}
	}
	return alerts
}

func (c Chart) groups() []monitoringv1.RuleGroup {
	var groups []monitoringv1.RuleGroup
	for _, rule := range c.Rules {
		groups = append(groups, rule.Spec.Groups...)
	}
	return groups
}

// WriteRules writes rules.yaml in dir, as Prometheus reads it.
func (c Chart) WriteRules(t *testing.T, dir string) {
	t.Helper()
	data, err := yaml.Marshal(monitoringv1.PrometheusRuleSpec{Groups: c.groups()})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "rules.yaml"), data, 0o600))
}
