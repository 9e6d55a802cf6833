package database

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-db/holdfast/src/internal/controller/database/cluster"
	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

func readStrictly[T any](t *testing.T, path string) (value T) {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, yaml.UnmarshalStrict(data, &value), path)
	return value
}

// Agents keep their version when the operator is upgraded, so what it writes back must also be the same.
func TestTheRecordsOfEveryReleaseAreReadWhole(t *testing.T) {
	t.Parallel()
	testenv.EachRelease(t, func(t *testing.T, release string) {
		for _, engine := range []string{"postgres", "mysql"} {
			stored := readStrictly[corev1.ConfigMap](t, filepath.Join(release, engine+"-record.yaml"))
			record, state, err := cluster.DecodeRecord(&stored)
			require.NoError(t, err)
			assert.True(t, record.Serving())
			assert.JSONEq(t, stored.Data[contract.RecordKey], record.Encode())
			assert.JSONEq(t, stored.Data[cluster.RolloutKey], state.Encode())

			var runtimeConfig contract.RuntimeConfig
			require.NoError(t, yaml.UnmarshalStrict([]byte(stored.Data[contract.RuntimeConfigKey]), &runtimeConfig))
			written := state.RuntimeConfig(runtimeConfig.StorageBytes)
			written.RequireTLS, written.Declarations = runtimeConfig.RequireTLS, runtimeConfig.Declarations // these are the spec's
			assert.JSONEq(t, stored.Data[contract.RuntimeConfigKey], written.Encode())

			memory := readStrictly[failover.PersistentState](t, filepath.Join(release, engine+"-member.json"))
			assert.Equal(t, record.Epoch, memory.Epoch)
		}
	})
}
