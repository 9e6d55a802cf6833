package gitops

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	olmv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

const kustomizationFile = "kustomization.yaml"

func TestEveryManifestIsAccepted(t *testing.T) {
	t.Parallel()
	files := slices.Concat(YAMLFilesUnder(t, "deploy"), YAMLFilesUnder(t, "examples"), YAMLFilesUnder(t, "kustomize"))
	for _, file := range files {
		t.Run(file, func(t *testing.T) {
			switch dir, built := kustomizationOf(files, file); {
			case path.Base(file) == kustomizationFile:
				accept(t, Kustomize(t, dir))
			case path.Base(file) == "values.yaml":
				assert.NotEmpty(t, RenderChart(t, ReadFile(t, file)))
			case built:
				assert.Contains(t, string(ReadFile(t, path.Join(dir, kustomizationFile))), " "+strings.TrimPrefix(file, dir+"/")+"\n")
			case file == "deploy/olm/bundle/metadata/annotations.yaml":
				assert.Equal(t, "holdfast", bundleAnnotations(t).PackageName)
			default:
				accept(t, Load(t, file))
			}
		})
	}
}

// kustomizationOf finds the nearest directory around a file that kustomize builds.
func kustomizationOf(files []string, file string) (string, bool) {
	for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
		if slices.Contains(files, path.Join(dir, kustomizationFile)) {
			return dir, true
		}
	}
	return "", false
}

// accept gives each object to the API server, or to the types of the project that defines its kind.
func accept(t *testing.T, list Objects) {
	t.Helper()
	require.NotEmpty(t, list)
	for _, obj := range list {
		switch obj.GroupVersionKind() {
		case sourcev1.GroupVersion.WithKind(sourcev1.OCIRepositoryKind):
			assert.Equal(t, chartVersion(t), As[sourcev1.OCIRepository](t, obj).Spec.Reference.Tag)
		case helmv2.GroupVersion.WithKind(helmv2.HelmReleaseKind):
			RenderChart(t, As[helmv2.HelmRelease](t, obj).Spec.Values.Raw)
		case kustomizev1.GroupVersion.WithKind(kustomizev1.KustomizationKind):
			As[kustomizev1.Kustomization](t, obj)
		case ApplicationKind:
			if source := As[Application](t, obj).Spec.Source; source.Chart != "" {
				assert.Equal(t, chartVersion(t), source.TargetRevision)
				RenderChart(t, source.Helm.ValuesObject)
			}
		case monitoringv1.SchemeGroupVersion.WithKind(monitoringv1.ServiceMonitorsKind):
			As[monitoringv1.ServiceMonitor](t, obj)
		case monitoringv1.SchemeGroupVersion.WithKind(monitoringv1.PrometheusRuleKind):
			As[monitoringv1.PrometheusRule](t, obj)
		case olmv1alpha1.SchemeGroupVersion.WithKind(olmv1alpha1.ClusterServiceVersionKind):
			As[olmv1alpha1.ClusterServiceVersion](t, obj)
		default:
			dryRun(t, obj)
		}
	}
}

// dryRun may ignore a name that is taken, as the API server validates first.
func dryRun(t *testing.T, obj *unstructured.Unstructured) {
	t.Helper()
	cluster := apiServer(t)
	if obj.GetNamespace() == "" {
		obj.SetNamespace(metav1.NamespaceDefault)
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: obj.GetNamespace()}}
	require.NoError(t, client.IgnoreAlreadyExists(cluster.Create(t.Context(), namespace)))
	assert.NoError(t, client.IgnoreAlreadyExists(cluster.Create(t.Context(), obj, client.DryRunAll)), IDOf(obj))
}

func chartVersion(t *testing.T) string {
	t.Helper()
	var chart struct{ Version string }
	require.NoError(t, yaml.Unmarshal(ReadFile(t, "charts/holdfast/Chart.yaml"), &chart))
	return chart.Version
}

func TestEachKustomizationBuildsWhatTheChartRenders(t *testing.T) {
	t.Parallel()
	overlays, err := fs.Glob(sourceTree(t), "kustomize/overlays/*")
	require.NoError(t, err)
	base := bodies(RenderChart(t, nil))
	for _, dir := range append(overlays, "kustomize/base") {
		t.Run(dir, func(t *testing.T) {
			var flags []string
			for version := range strings.FieldsSeq(string(readIfThere(t, dir+"/api-versions"))) {
				flags = append(flags, "--api-versions="+version)
			}
			want := bodies(RenderChart(t, readIfThere(t, dir+"/values.yaml"), flags...))
			assert.Equal(t, dir == "kustomize/base", assert.ObjectsAreEqual(base, want), "an overlay must change something")

			built := Kustomize(t, dir)
			text, err := yaml.Marshal(built)
			require.NoError(t, err)
			assert.NotRegexp(t, `helm\.sh/|managed-by: Helm`, string(text))
			assert.Equal(t, want, bodies(built), "run make generate")
		})
	}
}

func readIfThere(t *testing.T, file string) []byte {
	t.Helper()
	data, err := fs.ReadFile(sourceTree(t), file)
	if !errors.Is(err, fs.ErrNotExist) {
		require.NoError(t, err)
	}
	return data
}

// bodies returns the objects by name, less their metadata, Helm's labels, and the Namespace.
func bodies(list Objects) map[string]*unstructured.Unstructured {
	byName := map[string]*unstructured.Unstructured{}
	for _, obj := range list {
		if obj.GetKind() == "Namespace" {
			continue
		}
		byName[IDOf(obj)] = obj
		delete(obj.Object, "metadata")
		for _, label := range []string{"helm.sh/chart", "app.kubernetes.io/managed-by"} {
			unstructured.RemoveNestedField(obj.Object, "spec", "template", "metadata", "labels", label)
		}
	}
	return byName
}
