package gitops

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/tests/testenv"
)

func TestTheManifestsAndValuesOfEveryReleaseAreAccepted(t *testing.T) {
	t.Parallel()
	testenv.EachRelease(t, func(t *testing.T, dir string) {
		release, err := filepath.Rel(testenv.Root(t), dir)
		require.NoError(t, err)
		for _, file := range YAMLFilesUnder(t, release+"/examples") {
			accept(t, Load(t, file))
		}
		assert.NotEmpty(t, RenderChart(t, ReadFile(t, release+"/values.yaml")))

		// The operator writes a status whole, so it would drop a field that its types lack.
		stored, cluster := Load(t, release+"/resources.yaml"), apiServer(t)
		require.NotEmpty(t, stored)
		for _, obj := range stored {
			typed, err := cluster.Scheme().New(obj.GroupVersionKind())
			require.NoError(t, err)
			assert.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(obj.Object, typed, true), IDOf(obj))
			obj.SetNamespace("default")
			assert.NoError(t, cluster.Create(t.Context(), obj, client.DryRunAll), IDOf(obj))
		}
	})
}
