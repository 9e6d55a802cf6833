package gitops

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-db/holdfast/tests/kubeenv"
)

func pages(t *testing.T) []string {
	t.Helper()
	docs, err := fs.Glob(sourceTree(t), "docs/*.md")
	require.NoError(t, err)
	parts, err := fs.Glob(sourceTree(t), "docs/*/*.md")
	require.NoError(t, err)
	return append(slices.Concat(docs, parts), "README.md", "CONTRIBUTING.md", "SECURITY.md", "charts/holdfast/README.md")
}

var yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?)```")

// hosts are the least resources, with the places in them that a part of a manifest may be for.
var hosts = []struct {
	kind, spec string
	places     []string
}{
	{"DatabaseBackup", `{schedule: "0 2 * * *", connection: {engine: postgres, secretName: a}}`,
		[]string{"", "spec.connection", "spec.pod"}},
	{"Database", `{engine: postgres, version: "17", replicas: 3, storage: 1Gi}`, []string{""}},
	{"DatabaseCopy", `{from: {backupRef: a}, clusterRef: b, mask: {keySecretName: c}}`, []string{"spec.mask"}},
	{"DatabaseRestore", `{from: {backupRef: a}}`, []string{"", "spec"}},
}

func TestEveryYAMLBlockInTheDocsIsAccepted(t *testing.T) {
	t.Parallel()
	var values map[string]any
	require.NoError(t, yaml.Unmarshal(ReadFile(t, "charts/holdfast/values.yaml"), &values))
	for _, page := range pages(t) {
		for i, block := range yamlBlock.FindAllSubmatch(ReadFile(t, page), -1) {
			t.Run(fmt.Sprintf("%s/%d", page, i+1), func(t *testing.T) {
				var part map[string]any
				require.NoError(t, yaml.UnmarshalStrict(block[1], &part))
				require.NotEmpty(t, part)
				switch {
				case part["kind"] != nil:
					accept(t, kubeenv.DecodeAll(t, block[1]))
				case values[slices.Sorted(maps.Keys(part))[0]] != nil:
					assert.NotEmpty(t, RenderChart(t, block[1]))
				default:
					assert.NoError(t, fitsSomewhere(t, part))
				}
			})
		}
	}
}

func fitsSomewhere(t *testing.T, part map[string]any) (refusals error) {
	for _, host := range hosts {
		for _, place := range host.places {
			obj := &unstructured.Unstructured{}
			require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil,
				"{apiVersion: holdfast.dev/v1alpha1, kind: %s, metadata: {name: part, namespace: default}, "+
					"spec: %s}", host.kind, host.spec), obj))
			graft(obj.Object, strings.FieldsFunc(place, func(r rune) bool { return r == '.' }), part)
			err := apiServer(t).Create(t.Context(), obj, client.DryRunAll, client.FieldValidation("Strict"))
			if err == nil {
				return nil
			}
			refusals = errors.Join(refusals, err)
		}
	}
	return refusals
}

// graft merges part into the map at a path below into. A part's spec is merged too, and what is below it replaced.
func graft(into map[string]any, at []string, part map[string]any) {
	if spec, ok := part["spec"].(map[string]any); ok && len(part) == 1 && len(at) == 0 {
		at, part = []string{"spec"}, spec
	}
	for _, name := range at {
		if into[name] == nil {
			into[name] = map[string]any{}
		}
		into = into[name].(map[string]any)
	}
	maps.Copy(into, part)
}
