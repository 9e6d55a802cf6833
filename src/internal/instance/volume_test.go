package instance

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/failover"
)

func fillWith(content string, result error) func(string) error {
	return func(dir string) error {
		return errors.Join(os.MkdirAll(filepath.Join(dir, "base"), 0o700),
			os.WriteFile(filepath.Join(dir, "rows"), []byte(content), 0o600), result)
	}
}

func TestACloneThatFailsLeavesTheOldDataAndItsState(t *testing.T) {
	v := volume{filepath.Join(t.TempDir(), "db")}
	requireHolds := func(content string, epoch int64) {
		persisted, found, err := v.load()
		require.NoError(t, err)
		require.True(t, found)
		assert.Equal(t, epoch, persisted.Epoch)
		rows, err := os.ReadFile(filepath.Join(v.dir, "rows"))
		require.NoError(t, err)
		assert.Equal(t, content, string(rows))
		assert.NoDirExists(t, v.incoming())
		assert.NoDirExists(t, v.outgoing())
	}
	assert.False(t, v.hasData())
	require.NoError(t, v.replace(failover.PersistentState{Epoch: 1}, fillWith("first", nil)))
	require.Error(t, v.replace(failover.PersistentState{Epoch: 2}, fillWith("half", errors.New("the primary is gone"))))
	requireHolds("first", 1)
	require.NoError(t, v.replace(failover.PersistentState{Epoch: 3}, fillWith("third", nil)))
	requireHolds("third", 3)
}

func TestOneAgentAtATimeHasTheVolume(t *testing.T) {
	v, log := volume{filepath.Join(t.TempDir(), "db")}, slog.New(slog.DiscardHandler)
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	release, err := v.lock(impatient, log)
	require.NoError(t, err)
	_, err = v.lock(impatient, log)
	require.ErrorContains(t, err, "lock the volume")

	require.NoError(t, release())
	release, err = v.lock(impatient, log)
	require.NoError(t, err)
	assert.NoError(t, release())
}

func TestDataOfUnknownOriginIsNotTakenForAnEmptyVolume(t *testing.T) {
	v := volume{t.TempDir()}
	require.NoError(t, fillWith("somebody's", nil)(v.dir))
	_, _, err := v.load()
	assert.ErrorContains(t, err, "is left alone")

	require.NoError(t, os.WriteFile(filepath.Join(v.dir, stateFile), []byte("{"), 0o600))
	_, _, err = v.load()
	assert.ErrorContains(t, err, stateFile)
}
