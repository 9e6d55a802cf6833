package monitoring_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/tests/monitoring"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

func TestObjectsFollowTheirCRDsUnlessForced(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		flags          []string
		monitor, rules bool
	}{
		"no CRDs":           {},
		"group and version": {[]string{monitoring.WithCRDs}, true, true},
		"one kind":          {[]string{monitoring.WithCRDs + "/ServiceMonitor"}, true, false},
		"forced on":         {[]string{"--set=monitoring.serviceMonitor.create=always,monitoring.prometheusRule.create=always"}, true, true},
		"forced off": {[]string{monitoring.WithCRDs,
			"--set=monitoring.serviceMonitor.create=never,monitoring.prometheusRule.create=never"}, false, false},
	} {
		chart := monitoring.Render(t, test.flags...)
		assert.Equal(t, test.monitor, len(chart.Monitors) > 0, name)
		assert.Equal(t, test.rules, len(chart.Rules) > 0, name)
	}
}

func TestServiceMonitorFindsTheService(t *testing.T) {
	t.Parallel()
	chart := monitoring.Render(t, monitoring.WithCRDs)
	require.Len(t, chart.Monitors, 1)
	require.Len(t, chart.Services, 1)
	monitor, service := chart.Monitors[0], chart.Services[0]
	assert.Equal(t, service.Namespace, monitor.Namespace)
	assert.Subset(t, service.Labels, monitor.Spec.Selector.MatchLabels)
	assert.Equal(t, service.Spec.Ports[0].Name, monitor.Spec.Endpoints[0].Port)
}

func TestValuesReachTheObjects(t *testing.T) {
	t.Parallel()
	values := filepath.Join(t.TempDir(), "values.yaml")
	require.NoError(t, os.WriteFile(values, []byte(`
kinds: {databaseRestore: false}
monitoring:
  job: backups
  serviceMonitor: {labels: {release: stack}, interval: 1m}
  prometheusRule:
    labels: {release: stack}
    alertLabels: {team: data}
    disabled: [HoldfastNotReady, HoldfastDegraded]
    runbookURL: https://wiki.test/holdfast
    maxUnverifiedHours: 200
    minFreePercent: 33
    maxLagSeconds: 77
  dashboard: {annotations: {grafana_folder: Data}}
`), 0o600))
	chart := monitoring.Render(t, monitoring.WithCRDs, "--values", values)

	monitor := chart.Monitors[0]
	assert.Equal(t, "stack", monitor.Labels["release"])
	assert.EqualValues(t, "1m", monitor.Spec.Endpoints[0].Interval)
	assert.Equal(t, new("backups"), monitor.Spec.Endpoints[0].RelabelConfigs[0].Replacement)
	assert.Equal(t, "Data", chart.ConfigMaps[0].Annotations["grafana_folder"])
	for _, rule := range chart.Rules {
		assert.Equal(t, "stack", rule.Labels["release"])
		assert.NotEmpty(t, rule.Spec.Groups[0].Rules)
	}
	expressions := map[string]string{}
	for _, alert := range chart.Alerts() {
		expressions[alert.Alert] = alert.Expr.String()
		assert.Contains(t, alert.Expr.String(), `job="backups"`)
		assert.Equal(t, "data", alert.Labels["team"])
		assert.NotEmpty(t, alert.Labels["severity"])
		assert.Contains(t, alert.Annotations["runbook_url"], "https://wiki.test/holdfast#holdfast")
	}
	assert.Contains(t, expressions["HoldfastBackupNotVerified"], "> 200 * 3600")
	assert.Contains(t, expressions["HoldfastBackupVolumeFilling"], "* 33 / 100")
	assert.Contains(t, expressions["HoldfastDatabaseVolumeFilling"], "* 33 / 100")
	assert.Contains(t, expressions["HoldfastDatabaseReplicaLagging"], "> 77")
	assert.NotContains(t, expressions, "HoldfastDegraded")
	assert.NotContains(t, expressions, "HoldfastRestoreFailed")
}

func TestDashboardIsInAConfigMapForTheSidecar(t *testing.T) {
	t.Parallel()
	file, err := os.ReadFile(filepath.Join(testenv.Root(t), "charts", "holdfast", "dashboards", "holdfast.json"))
	require.NoError(t, err)
	maps := monitoring.Render(t).ConfigMaps
	require.Len(t, maps, 1)
	assert.Equal(t, "1", maps[0].Labels["grafana_dashboard"])
	assert.JSONEq(t, string(file), maps[0].Data["holdfast.json"])
	assert.Len(t, maps[0].Data, 3)
	assert.Len(t, monitoring.Render(t, "--set=kinds.database=false,kinds.appInstance=false").ConfigMaps[0].Data, 1)
	assert.Empty(t, monitoring.Render(t, "--set=monitoring.dashboard.enabled=false").ConfigMaps)
}
