package repository

import (
	"context"
	"errors"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/store"
	"github.com/holdfast-db/holdfast/src/internal/store/backends"
)

var errRetained = errors.New("the object is under retention")

// writeOnce is a bucket with a retention policy.
type writeOnce struct {
	store.Store
	full bool
}

func (s *writeOnce) Put(ctx context.Context, key string, write func(io.Writer) error) error {
	if s.full {
		return io.ErrShortWrite
	}
	if object, err := s.Get(ctx, key, 0); err == nil {
		return errors.Join(errRetained, object.Close())
	}
	return s.Store.Put(ctx, key, write)
}

func (*writeOnce) Delete(context.Context, string) error { return errRetained }

func TestAStoreThatReplacesNothingPassesEveryProbeWhileItTakesWrites(t *testing.T) {
	directory, err := backends.Open(t.Context(), store.Config{URL: t.TempDir()})
	require.NoError(t, err)
	s := &writeOnce{Store: directory}
	for range 3 {
		deleteErr, err := New(s).Probe(t.Context())
		require.NoError(t, err)
		assert.ErrorIs(t, deleteErr, errRetained)
	}
	s.full = true
	_, err = New(s).Probe(t.Context())
	assert.ErrorIs(t, err, io.ErrShortWrite)
}
