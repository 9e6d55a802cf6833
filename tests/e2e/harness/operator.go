//go:build e2e

package harness

import (
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/tests/testenv"
)

const clusterScript = "tests/cluster/cluster"

// UpgradeOperator begins a Helm upgrade to an image of a new name, and returns that name.
func (n *Namespace) UpgradeOperator() (image string) {
	n.t.Helper()
	root := testenv.Root(n.t)
	said, err := exec.CommandContext(n.t.Context(), filepath.Join(root, clusterScript), "rename-image",
		strings.TrimSpace(n.Kubectl("get", "deployment", "holdfast", "--namespace", OperatorNamespace, "--output=jsonpath={..image}")), n.Name).CombinedOutput()
	require.NoError(n.t, err, "%s", said)
	image = strings.TrimSpace(string(said))
	said, err = exec.CommandContext(n.t.Context(), "helm", "upgrade", "holdfast", filepath.Join(root, "charts/holdfast"),
		"--namespace", OperatorNamespace, "--reuse-values", "--set-string", "image.tag="+n.Name).CombinedOutput()
	require.NoError(n.t, err, "%s", said)
	return image
}
