// Package interfaces_test holds the chart, its CRDs and the Go types to what each release offered. Flags, exit codes, JSON keys
// and metrics are held to it beside their code, each in an interfaces_test.go.
package interfaces_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-db/holdfast/tests/gitops"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

func chartCRDs(t *testing.T) (crds []*apiextensionsv1.CustomResourceDefinition) {
	for _, obj := range gitops.RenderChart(t, nil) {
		if obj.GetKind() == "CustomResourceDefinition" {
			crds = append(crds, gitops.As[apiextensionsv1.CustomResourceDefinition](t, obj))
		}
	}
	return crds
}

func TestNoSchemaOfAnyReleaseIsTightened(t *testing.T) {
	t.Parallel()
	var values schema
	require.NoError(t, json.Unmarshal(gitops.ReadFile(t, "charts/holdfast/values.schema.json"), &values))
	schemas := map[string]schema{"values": values}
	for _, crd := range chartCRDs(t) {
		for _, version := range crd.Spec.Versions {
			encoded, err := json.Marshal(version.Schema.OpenAPIV3Schema)
			require.NoError(t, err)
			var s schema
			require.NoError(t, json.Unmarshal(encoded, &s))
			schemas[version.Name+"."+crd.Spec.Names.Kind] = s
		}
	}
	for name, s := range schemas {
		encoded, err := yaml.Marshal(s)
		require.NoError(t, err)
		testenv.Freeze(t, filepath.Join("interfaces", "schemas", name+".yaml"), encoded)
	}
	testenv.EachRelease(t, func(t *testing.T, release string) {
		files, err := filepath.Glob(filepath.Join(release, "interfaces", "schemas", "*"))
		require.NoError(t, err)
		require.NotEmpty(t, files)
		for _, file := range files {
			frozen, err := os.ReadFile(file)
			require.NoError(t, err)
			var old schema
			require.NoError(t, yaml.Unmarshal(frozen, &old))
			name := strings.TrimSuffix(filepath.Base(file), ".yaml")
			require.Contains(t, schemas, name)
			assert.Empty(t, testenv.Harmful(t, tightenings(name, old, schemas[name])))
		}
	})
}

func TestTheNamesAndColumnsOfEveryReleaseAreKept(t *testing.T) {
	t.Parallel()
	var lines []string
	for _, crd := range chartCRDs(t) {
		names := crd.Spec.Names
		lines = append(lines, fmt.Sprint(names.Kind, " is ", crd.Spec.Scope, " ", crd.Name))
		for _, name := range append(names.ShortNames, names.Categories...) {
			lines = append(lines, names.Kind+" is listed by "+name)
		}
		for _, version := range crd.Spec.Versions {
			kind := version.Name + "." + names.Kind
			lines = append(lines, fmt.Sprint(kind, " is served: ", version.Served))
			for _, column := range version.AdditionalPrinterColumns {
				lines = append(lines, kind+" shows "+column.Name)
			}
			if sub := version.Subresources; sub != nil && sub.Scale != nil {
				lines = append(lines, kind+" scales "+sub.Scale.SpecReplicasPath)
			}
		}
	}
	testenv.KeepsInterface(t, "kinds", lines)
}

// Alertmanager's routes and silences go by an alert's name.
func TestTheAlertsOfEveryReleaseAreKept(t *testing.T) {
	t.Parallel()
	rendered, err := json.Marshal(gitops.RenderChart(t, nil, "--api-versions=monitoring.coreos.com/v1"))
	require.NoError(t, err)
	var names []string
	for _, match := range regexp.MustCompile(`"alert":"(\w+)"`).FindAllSubmatch(rendered, -1) {
		names = append(names, string(match[1]))
	}
	testenv.KeepsInterface(t, "alerts", names)
}
