package monitoring_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-db/holdfast/tests/monitoring"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

// withRecoveryTime adds the one alert that has no default.
const withRecoveryTime = "--set=monitoring.prometheusRule.maxRestoreSeconds=600"

func TestAlertsFireAndClearInPromtool(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata")))
	files, err := filepath.Glob(filepath.Join(dir, "*.yaml"))
	require.NoError(t, err)
	monitoring.Render(t, monitoring.WithCRDs, withRecoveryTime).WriteRules(t, dir)

	promtool := filepath.Join(testenv.Bin(t, "prometheus"), "promtool")
	output, err := exec.CommandContext(t.Context(), promtool, append([]string{"test", "rules"}, files...)...).CombinedOutput()
	require.NoError(t, err, string(output))
}

func TestEveryAlertHasATestAndARunbook(t *testing.T) {
	t.Parallel()
	runbooks, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "runbooks.md"))
	require.NoError(t, err)
	var alerts []string
	for _, alert := range monitoring.Render(t, monitoring.WithCRDs, withRecoveryTime).Alerts() {
		alerts = append(alerts, alert.Alert)
		assert.Contains(t, string(runbooks), "\n## "+alert.Alert+"\n")
		_, anchor, _ := strings.Cut(alert.Annotations["runbook_url"], "/docs/runbooks.md#")
		assert.Equal(t, strings.ToLower(alert.Alert), anchor)
	}
	require.NotEmpty(t, alerts)
	assert.ElementsMatch(t, alerts, firedThenCleared(t), "each needs a case in testdata in which it fires and then clears")
	assert.Equal(t, len(alerts), strings.Count(string(runbooks), "\n## Holdfast"), "a runbook has no alert")
}

// firedThenCleared returns the alerts that one case of promtool's expects, and further down expects no more.
func firedThenCleared(t *testing.T) []string {
	t.Helper()
	files, err := filepath.Glob("testdata/*.yaml")
	require.NoError(t, err)
	var names []string
	cleared := map[string]bool{}
	for _, path := range files {
		var file struct {
			Tests []struct {
				Checks []struct {
					Name     string     `json:"alertname"`
					Expected []struct{} `json:"exp_alerts"`
				} `json:"alert_rule_test"`
			}
		}
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, yaml.Unmarshal(data, &file))
		for _, test := range file.Tests {
			fired := map[string]bool{}
			for _, check := range test.Checks {
				if len(check.Expected) > 0 {
					fired[check.Name] = true
				} else if fired[check.Name] && !cleared[check.Name] {
					cleared[check.Name], names = true, append(names, check.Name)
				}
			}
		}
	}
	return names
}
