package metrics_test

import (
	"encoding/json"
	"maps"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/tests/kubeenv"
	"github.com/holdfast-db/holdfast/tests/monitoring"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

var (
	selector = regexp.MustCompile(`\b(?:up\b|holdfast_\w+)(?:\{[^}]*\})?`)
	matcher  = regexp.MustCompile(`(\w+)(?:=|!=|!~)`)
	grouping = regexp.MustCompile(`by \(([^)]+)\) \((?:\w+\()*(` + selector.String() + `)`)
	legend   = regexp.MustCompile(`\{\{(\w+)\}\}`)
	listing  = regexp.MustCompile(`^label_values\((.+), (\w+)\)$`)
	blanks   = strings.NewReplacer("$job", ".+", "$namespace", ".+", "$__rate_interval", "1m", "='%s'", "=~'.+'")
)

// needs maps each query to the labels that its series must have.
type needs map[string][]string

// addSelectors takes each selector of a text, with the labels that it matches on or is grouped by.
func (n needs) addSelectors(text string) {
	text = blanks.Replace(text)
	for _, query := range selector.FindAllString(text, -1) {
		n[query] = append(n[query], "job")
		for _, match := range matcher.FindAllStringSubmatch(query, -1) {
			n[query] = append(n[query], match[1])
		}
	}
	for _, match := range grouping.FindAllStringSubmatch(text, -1) {
		n[match[2]] = append(n[match[2]], strings.Split(match[1], ", ")...)
	}
}

func (n needs) addDashboard(t *testing.T, file string) {
	t.Helper()
	var dashboard struct {
		Templating struct{ List []struct{ Query string } }
		Panels     []struct {
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	require.NoError(t, json.Unmarshal([]byte(file), &dashboard))
	require.NotEmpty(t, dashboard.Panels)
	for _, variable := range dashboard.Templating.List {
		if match := listing.FindStringSubmatch(blanks.Replace(variable.Query)); match != nil {
			n[match[1]] = append(n[match[1]], match[2])
		}
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			n.addSelectors(target.Expr)
			var labels []string
			for _, match := range legend.FindAllStringSubmatch(target.LegendFormat, -1) {
				labels = append(labels, match[1])
			}
			n[blanks.Replace(target.Expr)] = labels
		}
	}
}

// populate makes resources in every state that a rule or a panel selects.
func populate(t *testing.T) {
	t.Helper()
	s := newFixture(t)
	s.create("late", v1alpha1.DatabaseBackupSpec{MaxAge: &metav1.Duration{Duration: time.Second}}).
		findBackups(time.Now().Add(-time.Hour)).Await(v1alpha1.ReadyCondition, metav1.ConditionFalse, "Overdue")
	s.create("incomplete", v1alpha1.DatabaseBackupSpec{}).findIncomplete(fault.Waited)
	s.create("warned", v1alpha1.DatabaseBackupSpec{}).findIncomplete(fault.NotBackedUp)
	s.create("never", v1alpha1.DatabaseBackupSpec{Schedule: "0 0 31 2 *"}).Await(v1alpha1.StalledCondition,
		metav1.ConditionTrue, "InvalidSchedule")
	restore := &v1alpha1.DatabaseRestore{ObjectMeta: metav1.ObjectMeta{Namespace: s.Key.Namespace, Name: "undo"}}
	require.NoError(t, json.Unmarshal([]byte(`{"from": {"backupRef": "absent"}}`), &restore.Spec))
	require.NoError(t, s.Create(t.Context(), restore))
	staging := &v1alpha1.DatabaseCopy{ObjectMeta: metav1.ObjectMeta{
		Namespace: s.Key.Namespace, Name: "staging", Annotations: map[string]string{v1alpha1.CopyNowAnnotation: "1"},
	}}
	require.NoError(t, json.Unmarshal([]byte(`{"from": {"backupRef": "absent"}, "connection": {"engine": "postgres", "secretName": "a"}}`), &staging.Spec))
	require.NoError(t, s.Create(t.Context(), staging))
	app := &v1alpha1.AppInstance{ObjectMeta: metav1.ObjectMeta{Namespace: s.Key.Namespace, Name: "shop"},
		Spec: v1alpha1.AppInstanceSpec{Image: "shop:1"}}
	require.NoError(t, s.Create(t.Context(), app))
	s.createArchived("archived", time.Now().Add(-time.Hour))
	s.runDatabase()
}

func TestAllThatRulesAndPanelsAskForIsExported(t *testing.T) {
	chart := monitoring.Render(t, monitoring.WithCRDs)
	wanted := needs{
		`holdfast_reconcile_errors_total{kind="DatabaseBackup", reason="InvalidSchedule"} > 0`:    nil,
		`time() - holdfast_reconcile_last_success_timestamp_seconds{kind="DatabaseBackup"} < 600`: nil,
	}
	for _, alert := range chart.Alerts() {
		wanted.addSelectors(alert.Expr.String() + "\n" + alert.Annotations["description"])
	}
	for _, file := range chart.ConfigMaps[0].Data {
		wanted.addDashboard(t, file)
	}
	// What members serve is checked on a cluster.
	maps.DeleteFunc(wanted, func(query string, _ []string) bool { return strings.Contains(query, `/members"`) })
	operator := httptest.NewServer(handler)
	defer operator.Close()
	prometheus := monitoring.StartPrometheus(t, chart, []string{operator.Listener.Addr().String()})
	populate(t)

	kubeenv.EventuallyWithT(t, func(c *assert.CollectT) {
		for query, labels := range wanted {
			found := prometheus.Now(t.Context(), c, query)
			require.NotEmpty(c, found, query)
			for _, label := range labels {
				assert.Contains(c, found[0].Metric, model.LabelName(label), query)
			}
		}
	})

	problems, err := promlint.New(strings.NewReader(scrape())).Lint()
	require.NoError(t, err)
	assert.Empty(t, problems)
	manual, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "reference", "monitoring.md"))
	require.NoError(t, err)
	for _, match := range regexp.MustCompile(`# TYPE (\w+)`).FindAllStringSubmatch(scrape(), -1) {
		assert.Contains(t, string(manual), "`"+match[1]+"`")
	}
}
