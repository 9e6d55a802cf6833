package roots

import (
	"crypto/x509"
	"encoding/pem"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

func TestALoneCertificateDoesNotDisplaceTheBuiltInRoots(t *testing.T) {
	// A process loads its roots once, so the test needs one of its own.
	const childVariable = "HOLDFAST_TEST_CHILD"
	if os.Getenv(childVariable) == "" {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = []string{childVariable + "=1", "TMPDIR=" + t.TempDir()}
		said, err := child.CombinedOutput()
		require.NoError(t, err, string(said))
		return
	}
	first := &pem.Block{Type: "CERTIFICATE", Bytes: slices.Collect(bundle.Roots())[0].Certificate}
	dir, lone := t.TempDir(), x509.NewCertPool()
	path := filepath.Join(dir, "lone.pem")
	require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(first), 0o600))
	require.True(t, lone.AppendCertsFromPEM(pem.EncodeToMemory(first)))
	trusts := func(want *x509.CertPool) bool {
		pool, err := x509.SystemCertPool()
		require.NoError(t, err)
		return pool.Equal(want)
	}

	// This has Go find what it finds in the stock postgres image: no bundle, and one certificate.
	bundles = nil
	t.Setenv("SSL_CERT_FILE", filepath.Join(dir, "missing"))
	t.Setenv("SSL_CERT_DIR", dir)
	Install()
	require.True(t, trusts(lone), "a directory that the user names is obeyed")

	t.Setenv("SSL_CERT_DIR", "")
	bundles = []string{path}
	Install()
	require.True(t, trusts(lone), "so is the system's bundle")

	bundles = nil
	Install()
	assert.True(t, trusts(builtIn()))
}
