//go:build e2e

package e2e_test

import (
	"bufio"
	"fmt"
	"os/exec"
	"regexp"
	"testing"

	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/e2e/harness"
	"github.com/holdfast-db/holdfast/tests/monitoring"
)

func TestPrometheusFiresDegradedUntilThePasswordIsFixed(t *testing.T) {
	ns := harness.New(t)
	chart := monitoring.Render(t, monitoring.WithCRDs)
	for _, alert := range chart.Alerts() {
		alert.For = new(monitoringv1.Duration("2s"))
	}
	replicas := awaitReplicas(ns)
	prometheus := monitoring.StartPrometheus(t, chart, []string{forwardMetrics(t, replicas[0]), forwardMetrics(t, replicas[1])})
	await := func(what, query string, count int) {
		t.Helper()
		ns.Eventually(what, func(c *assert.CollectT) { assert.Len(c, prometheus.Now(t.Context(), c, query), count) })
	}
	ours := fmt.Sprintf(`namespace=%q, name="shop"`, ns.Name)
	// The backup volume is a directory on this machine's disk, which may be nearly full.
	alerts := `ALERTS{alertname!="HoldfastBackupVolumeFilling", ` + ours + `}`

	ns.StartPostgres("postgres:16")
	b := harness.NewBackup()
	ns.Create(b)
	ns.AwaitCondition(b, v1alpha1.ReadyCondition)
	await("both replicas to export it", `holdfast_resource_condition{type="Ready", status="True", `+ours+`} == 1`, 2)
	await("one of them to lead", `holdfast_leader == 1`, 1)
	await("no alert", alerts+` or ALERTS{alertname=~"HoldfastOperator.*"}`, 0)

	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: harness.Server}}
	var right []byte
	ns.Edit(secret, func() { right, secret.Data["password"] = secret.Data["password"], []byte("rotated") })
	ns.RequestBackup(b)
	await("one alert", `ALERTS{alertname="HoldfastDegraded", alertstate="firing", `+ours+`}`, 1)
	active, err := prometheus.Alerts(t.Context())
	require.NoError(t, err)
	var texts []model.LabelValue
	for _, alert := range active.Alerts {
		texts = append(texts, alert.Annotations["summary"]+" "+alert.Annotations["description"])
	}
	assert.Contains(t, texts, model.LabelValue("DatabaseBackup "+ns.Name+"/shop is Degraded. The reason is AuthenticationFailed."))

	ns.Edit(secret, func() { secret.Data["password"] = right })
	ns.BackUpNow(b)
	await("the alert to clear", alerts, 0)
	await("both replicas to export the backup", fmt.Sprintf(`holdfast_backup_last_good_rows{%s} == %d`, ours, shopRows), 2)
}

// forwardMetrics returns an address on loopback for a pod of the operator, as kind's pods have no route from here.
func forwardMetrics(t *testing.T, pod string) string {
	t.Helper()
	forward := exec.CommandContext(t.Context(), "kubectl", "port-forward", "--namespace", harness.OperatorNamespace,
		"--address=127.0.0.1", pod, ":metrics")
	output, err := forward.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, forward.Start())
	t.Cleanup(func() { _ = forward.Wait() })
	line, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	return regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(line)
}
