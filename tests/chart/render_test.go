package chart_test

import (
	"crypto/sha256"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/releaseutil"
	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-db/holdfast/tests/testenv"
)

var monitoringAPIs = []string{"monitoring.coreos.com/v1", "monitoring.coreos.com/v1/ServiceMonitor",
	"monitoring.coreos.com/v1/PrometheusRule"}

func manifest(t *testing.T, values string, apis ...string) string {
	t.Helper()
	rendered, err := render(t, loadChart(t), parseValues(t, values), apis...)
	require.NoError(t, err)
	return rendered.Manifest
}

// objectsOf returns the objects of those kinds in a manifest.
func objectsOf[T any](t *testing.T, manifest string, kinds ...string) (objects []T) {
	t.Helper()
	for _, document := range releaseutil.SplitManifests(manifest) {
		if slices.ContainsFunc(kinds, func(kind string) bool { return strings.Contains(document, "\nkind: "+kind+"\n") }) {
			var object T
			require.NoError(t, yaml.UnmarshalStrict([]byte(document), &object))
			objects = append(objects, object)
		}
	}
	require.NotEmpty(t, objects)
	return objects
}

func TestEveryRenderHasTheSameBytes(t *testing.T) {
	t.Parallel()
	const values = "{commonLabels: {a: b, c: d}, proxy: {httpProxy: a, noProxy: b}, jobs: {pod: {labels: {a: b}, nodeSelector: {c: d}}}}"
	assert.Equal(t, manifest(t, values, monitoringAPIs...), manifest(t, values, monitoringAPIs...)) //nolint:testifylint // Two renders.
}

func TestBadValuesAreRefusedByName(t *testing.T) {
	t.Parallel()
	loaded := loadChart(t)
	for values, cause := range map[string]string{
		"watchNamespace: [a]":                   "watchNamespace",
		"jobs: {pod: {nodeSelecter: {a: b}}}":   "nodeSelecter",
		"image: {digest: latest}":               "digest",
		"postgres: {repository: 'postgres:16'}": "repository",
		"metrics: {port: 8081}":                 "port",
		"kinds: {appInstance: false, database: false, databaseBackup: false, databaseRestore: false}": "switch on at least one",
	} {
		_, err := render(t, loaded, parseValues(t, values))
		assert.ErrorContains(t, err, cause, values)
	}
	_, err := render(t, loaded, parseValues(t, "global: {team: storage}"))
	assert.NoError(t, err)
}

func TestNoRoleHasAWildcardOrListsSecrets(t *testing.T) {
	t.Parallel()
	aggregated := map[string][]string{}
	for _, role := range objectsOf[rbacv1.ClusterRole](t, manifest(t, ""), "ClusterRole", "Role") {
		for _, rule := range role.Rules {
			assert.NotContains(t, strings.Join(slices.Concat(rule.APIGroups, rule.Resources, rule.Verbs), " "), "*", role.Name)
			if slices.Contains(rule.Resources, "secrets") {
				assert.ElementsMatch(t, []string{"get", "create", "update", "delete"}, rule.Verbs, role.Name)
			}
		}
		for label := range role.Labels {
			if to, ok := strings.CutPrefix(label, "rbac.authorization.k8s.io/aggregate-to-"); ok {
				assert.Equal(t, to == "view", len(role.Rules) > 1, "only an administrator changes a class")
				assert.Equal(t, []string{"appinstances", "databasebackups", "databasecopies", "databaserestores", "databases", "appinstances/scale"},
					role.Rules[0].Resources)
				aggregated[to] = role.Rules[0].Verbs
			}
		}
	}
	assert.Equal(t, []string{"get", "list", "watch"}, aggregated["view"])
	assert.Subset(t, aggregated["edit"], []string{"create", "patch", "delete"})
}

func TestOpenShiftPicksTheUIDs(t *testing.T) {
	t.Parallel()
	pod := objectsOf[appsv1.Deployment](t, manifest(t, "", "security.openshift.io/v1"), "Deployment")[0].Spec.Template.Spec
	assert.Nil(t, pod.SecurityContext.RunAsUser)
	assert.Contains(t, pod.Containers[0].Args, "--pod-user=0")
}

// otherValues has a second value for those that accept only some.
const otherValues = `
image.digest: sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
image.pullPolicy: Never
openShift: true
scratchLimit: 1Gi
watchNamespaces: [other]
monitoring.serviceMonitor.create: never
monitoring.serviceMonitor.interval: 1s
monitoring.prometheusRule.create: never
monitoring.prometheusRule.disabled: [HoldfastDegraded]
`

func TestEveryValueChangesTheManifest(t *testing.T) {
	t.Parallel()
	loaded, others := loadChart(t), parseValues(t, otherValues)
	// The larger part of a render's time goes to these two.
	loaded.Schema = nil
	for _, file := range loaded.Templates {
		if before, _, isCRD := strings.Cut(string(file.Data), "\nspec:\n  group:"); isCRD {
			file.Data = []byte(before + "\n{{- end }}")
		}
	}
	base := func(more string) chartutil.Values {
		return parseValues(t, "{networkPolicy: {enabled: true}, "+more+"}")
	}
	onlyWith := map[string]string{"rbac.readClasses": "watchNamespaces: [a]"}
	before := map[string]string{}
	for _, more := range append(slices.Collect(maps.Values(onlyWith)), "") {
		release, err := render(t, loaded, base(more), monitoringAPIs...)
		require.NoError(t, err)
		before[more] = release.Manifest
	}

	for path, value := range leaves("", chartutil.CoalesceTables(base(""), loaded.Values)) {
		if other, ok := others[path]; ok {
			value = other
		} else {
			value = changed(value)
		}
		for _, key := range slices.Backward(strings.Split(path, ".")) {
			value = map[string]any{key: value}
		}
		after, err := render(t, loaded, chartutil.CoalesceTables(value.(map[string]any), base(onlyWith[path])), monitoringAPIs...)
		require.NoError(t, err, path)
		assert.NotEqual(t, sha256.Sum256([]byte(before[onlyWith[path]])), sha256.Sum256([]byte(after.Manifest)), "%s does nothing", path)
	}
}

func leaves(prefix string, values map[string]any) map[string]any {
	found := map[string]any{}
	for key, value := range values {
		inner, _ := value.(map[string]any)
		if len(inner) == 0 {
			found[prefix+key] = value
		}
		for path, leaf := range leaves(prefix+key+".", inner) {
			found[path] = leaf
		}
	}
	return found
}

func changed(value any) any {
	switch value := value.(type) {
	case bool:
		return !value
	case float64:
		return value + 2
	case string:
		return "other"
	case []any:
		return []any{map[string]any{"name": "other"}}
	}
	return map[string]any{"name": "other"}
}

func TestChartTestingLintsTheChart(t *testing.T) {
	t.Parallel()
	rules := filepath.Join(testenv.Bin(t, "chart-testing"), "..", "etc")
	output := runTool(t, "chart-testing", "ct", "lint", "--config", "ct.yaml",
		"--chart-yaml-schema", filepath.Join(rules, "chart_schema.yaml"), "--lint-conf", filepath.Join(rules, "lintconf.yaml"))
	assert.Contains(t, output, "ci/hardened-values.yaml")
}
