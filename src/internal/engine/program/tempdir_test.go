package program

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASweepTakesOnlyWhatThisUsersKilledProcessesLeft(t *testing.T) {
	parent, elsewhere := t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", parent)
	filled := func() *TempDir {
		dir, err := NewTempDir("test")
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir.Path, "rows"), []byte("plain"), 0o600))
		return dir
	}
	live, killed := filled(), filled()
	require.NoError(t, killed.lock.Close())
	foreign := []string{"holdfast-scratch-123", "holdfast-notes", fmt.Sprintf("holdfast-test-u%d-1", os.Geteuid()+1)}
	for _, name := range foreign {
		require.NoError(t, os.Mkdir(filepath.Join(parent, name), 0o700))
	}
	require.NoError(t, os.WriteFile(filepath.Join(elsewhere, "mine"), nil, 0o600))
	require.NoError(t, os.Symlink(elsewhere, filepath.Join(parent, fmt.Sprintf("holdfast-test-u%d-2", os.Geteuid()))))

	require.NoError(t, sweep(parent))

	assert.NoDirExists(t, killed.Path)
	assert.FileExists(t, filepath.Join(live.Path, "rows"))
	assert.FileExists(t, filepath.Join(elsewhere, "mine"))
	for _, name := range foreign {
		assert.DirExists(t, filepath.Join(parent, name))
	}
	live.Remove()
	assert.NoDirExists(t, live.Path)
}
