//go:build e2e

package e2e_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/tests/e2e/harness"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

// Each release uses the image and the CRDs of the cluster's own, and watches only an empty namespace.
func TestChartTestingInstallsAndTestsEachCIRelease(t *testing.T) {
	ns := harness.New(t)
	image := ns.Kubectl("get", "deployment/holdfast", "--namespace", harness.OperatorNamespace,
		"--output=jsonpath={.spec.template.spec.containers[0].image}")
	colon := strings.LastIndex(image, ":")
	values := fmt.Sprintf("--set-string=image.repository=%s,image.tag=%s --set=crds.install=false,watchNamespaces={%s}",
		image[:colon], image[colon+1:], ns.Name)

	cmd := exec.CommandContext(t.Context(), filepath.Join(testenv.Bin(t, "chart-testing"), "ct"), "install", "--config", "ct.yaml",
		"--namespace", ns.Name, "--release-label", "app.kubernetes.io/instance", "--helm-extra-set-args", values)
	cmd.Dir = testenv.Root(t)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)

	files, err := filepath.Glob(filepath.Join(cmd.Dir, "charts", "holdfast", "ci", "*-values.yaml"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	assert.Equal(t, len(files), strings.Count(string(output), "Phase:          Succeeded"),
		"helm test must pass once for each file:\n%s", output)
}
