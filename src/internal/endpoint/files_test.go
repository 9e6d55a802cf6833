package endpoint

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/fault"
)

func TestAFileOverTheLimitIsRefused(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "password")
	require.NoError(t, os.WriteFile(path, make([]byte, MaxFileBytes), 0o600))
	_, err := ReadMount(Mount{Dir: dir})
	require.NoError(t, err)

	require.NoError(t, os.Truncate(path, MaxFileBytes+1))
	_, err = ReadMount(Mount{Dir: dir})
	assert.Equal(t, fault.SecretInvalid, fault.Of(err))
	require.ErrorContains(t, err, "limit of 1.0 MiB")
	for _, endless := range []string{path, "/dev/zero"} {
		assert.Equal(t, fault.InvalidInput, fault.Of(Endpoint{TLS: TLS{CAFile: endless}}.CheckFiles()))
	}
}

func TestTextReadsTheSameHoweverItWasSaved(t *testing.T) {
	for saved, want := range map[string]string{
		"pw": "pw", "\ufeffpw": "pw", "\xff\xfep\x00w\x00": "pw", "\xfe\xff\x00p\x00w": "pw", "p\xe4ss": "p\xe4ss", "": "",
	} {
		assert.Equal(t, want, PlainText(saved))
	}
}
