package kubeenv_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/tests/kubeenv"
)

func TestNoServerOutlivesATestThatPanics(t *testing.T) {
	const isChild = "KUBEENV_TEST_CHILD"
	env := kubeenv.New(t)
	if os.Getenv(isChild) != "" {
		_, err := env.Start()
		require.NoError(t, err)
		api, etcd := env.ControlPlane.GetAPIServer(), env.ControlPlane.Etcd
		panic(fmt.Sprintf("started %s and %s", api.HostPort(), etcd.URL.Host))
	}
	dir := t.TempDir()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), isChild+"=1", "TMPDIR="+dir)
	output, err := child.CombinedOutput()
	require.Error(t, err)
	started := regexp.MustCompile(`panic: started (\S+) and (\S+)`).FindStringSubmatch(string(output))
	require.NotNil(t, started, string(output))

	kubeenv.EventuallyWithT(t, func(c *assert.CollectT) {
		for _, address := range started[1:] {
			if conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address); err == nil {
				_ = conn.Close()
				c.Errorf("a server still listens at %s", address)
			}
		}
		left, err := filepath.Glob(filepath.Join(dir, "k8s_test_framework_*")) // The servers' directories.
		require.NoError(c, err)
		assert.Empty(c, left)
	})
}
