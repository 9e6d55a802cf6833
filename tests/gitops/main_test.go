package gitops

import (
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/holdfast-db/holdfast/tests/kubeenv"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

var shared struct {
	sync.Once
	env    *envtest.Environment
	client client.Client
}

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	m.Run()
	if shared.env != nil {
		_ = shared.env.Stop()
	}
}

// apiServer returns a client of the one API server, which starts when a test first asks for it.
func apiServer(t *testing.T) client.Client {
	t.Helper()
	testenv.NeedsProgram(t)
	shared.Do(func() {
		shared.env = kubeenv.New(t)
		shared.client = kubeenv.Start(t, shared.env)
	})
	require.NotNil(t, shared.client, "the API server did not start")
	return shared.client
}
