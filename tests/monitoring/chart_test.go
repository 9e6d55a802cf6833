package monitoring_test

import (
	"os"
	"path/filepath"
	"testing"

	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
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
	require.Len(t, chart.Services, 1)
	monitor, service := chart.OperatorMonitor(), chart.Services[0]
	assert.Equal(t, service.Namespace, monitor.Namespace)
	assert.Subset(t, service.Labels, monitor.Spec.Selector.MatchLabels)
	assert.Equal(t, service.Spec.Ports[0].Name, monitor.Spec.Endpoints[0].Port)
}

func TestMembersAreScrapedInTheNamespacesThatAreWatched(t *testing.T) {
	t.Parallel()
	assert.True(t, monitoring.Render(t, monitoring.WithCRDs).MembersMonitor().Spec.NamespaceSelector.Any)
	some := monitoring.Render(t, monitoring.WithCRDs, "--set=watchNamespaces={shop,blog}").MembersMonitor().Spec.NamespaceSelector
	assert.Equal(t, monitoringv1.NamespaceSelector{MatchNames: []string{"shop", "blog"}}, some)
	assert.Len(t, monitoring.Render(t, monitoring.WithCRDs, "--set=kinds.database=false").Monitors, 1)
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
    maxConnectionsPercent: 44
    maxLockWaitSeconds: 55
    maxTransactionSeconds: 66
    maxTransactionIDAge: 1500000000
  dashboard: {annotations: {grafana_folder: Data}}
`), 0o600))
	chart := monitoring.Render(t, monitoring.WithCRDs, "--values", values)

	for job, monitor := range map[string]monitoringv1.ServiceMonitor{"backups": chart.OperatorMonitor(), "backups/members": chart.MembersMonitor()} {
		assert.Equal(t, "stack", monitor.Labels["release"])
		assert.EqualValues(t, "1m", monitor.Spec.Endpoints[0].Interval)
		assert.Equal(t, &job, monitor.Spec.Endpoints[0].RelabelConfigs[0].Replacement)
	}
	assert.Equal(t, "Data", chart.ConfigMaps[0].Annotations["grafana_folder"])
	for _, rule := range chart.Rules {
		assert.Equal(t, "stack", rule.Labels["release"])
		assert.NotEmpty(t, rule.Spec.Groups[0].Rules)
	}
	expressions := map[string]string{}
	for _, alert := range chart.Alerts() {
		expressions[alert.Alert] = alert.Expr.String()
		assert.Regexp(t, `job="backups(/members)?"`, alert.Expr.String())
		assert.Equal(t, "data", alert.Labels["team"])
		assert.NotEmpty(t, alert.Labels["severity"])
		assert.Contains(t, alert.Annotations["runbook_url"], "https://wiki.test/holdfast#holdfast")
	}
	assert.Contains(t, expressions["HoldfastBackupNotVerified"], "> 200 * 3600")
	assert.Contains(t, expressions["HoldfastBackupVolumeFilling"], "* 33 / 100")
	assert.Contains(t, expressions["HoldfastDatabaseVolumeFilling"], "* 33 / 100")
	assert.Contains(t, expressions["HoldfastDatabaseReplicaLagging"], "> 77")
	assert.Contains(t, expressions["HoldfastDatabaseConnectionsNearLimit"], "> 44 / 100")
	assert.Contains(t, expressions["HoldfastDatabaseLongLockWait"], "> 55")
	assert.Contains(t, expressions["HoldfastDatabaseLongTransaction"], "> 66")
	assert.Contains(t, expressions["HoldfastDatabaseTransactionIDsOld"], "> 1500000000")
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
	assert.Len(t, maps[0].Data, 4)
	assert.Len(t, monitoring.Render(t, "--set=kinds.database=false,kinds.appInstance=false").ConfigMaps[0].Data, 1)
	assert.Empty(t, monitoring.Render(t, "--set=monitoring.dashboard.enabled=false").ConfigMaps)
}
