package store_test

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/store"
	"github.com/holdfast-db/holdfast/src/internal/store/backends"
)

func TestOnlyAPutCreatesTheDirectory(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "not yet")
	config := store.Config{URL: "file://" + strings.ReplaceAll(dir, " ", "%20") + "/orders/"}
	s := open(t, config)
	assert.Empty(t, list(t, s, ""))
	_, err := s.Get(t.Context(), "key", 0)
	assert.ErrorIs(t, err, store.ErrNotFound)
	space, ok := backends.SpaceOf(config.URL)
	assert.True(t, ok)
	assert.Positive(t, space.Free)
	assert.GreaterOrEqual(t, space.Total, space.Free)
	assert.NoDirExists(t, dir)

	put(t, s, "key", nil)
	assert.FileExists(t, filepath.Join(dir, "orders", "key"))
}

func TestABucketHasNoSpace(t *testing.T) {
	t.Parallel()
	_, ok := backends.SpaceOf("s3://bucket/prefix")
	assert.False(t, ok)
}

func TestTheGroupHasFullAccessAndTheWorldNoneWhateverTheUmask(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Chmod(dir, fs.ModeSetgid|0o770))
	defer syscall.Umask(syscall.Umask(0o077))
	put(t, open(t, store.Config{URL: dir + "/shop/orders"}), "run/data/chunk", nil)

	require.NoError(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		require.NoError(t, err)
		want := fs.FileMode(0o660)
		if info.IsDir() {
			want = fs.ModeDir | fs.ModeSetgid | 0o770
		}
		assert.Equal(t, want, info.Mode(), path)
		return nil
	}))
}

func TestAPartialFileIsListedAndSweptWithItsFolders(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := open(t, store.Config{URL: dir})
	var partial string
	require.NoError(t, s.Put(t.Context(), "run/data/chunk", func(io.Writer) error {
		partial = "run/data/" + list(t, s, "run/data")[0]
		return nil
	}))
	assert.True(t, strings.HasSuffix(partial, store.PartialSuffix), partial)
	require.NoError(t, os.WriteFile(filepath.Join(dir, partial), nil, 0o600))

	require.NoError(t, s.Delete(t.Context(), "run/data/chunk"))
	assert.Len(t, list(t, s, "run/data"), 1)
	require.NoError(t, s.Delete(t.Context(), partial))
	assert.Empty(t, list(t, s, ""))
	assert.DirExists(t, dir)
}

func TestALinkDoesNotLeadOutOfTheDirectory(t *testing.T) {
	t.Parallel()
	dir, outside := t.TempDir(), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(outside, "file"), []byte("mine"), 0o600))
	require.NoError(t, os.Symlink(outside, filepath.Join(dir, "link")))
	for _, err := range everyOperation(t, open(t, store.Config{URL: dir}), "link", "file") {
		assert.ErrorContains(t, err, "escapes")
	}
	assert.Equal(t, "mine", string(get(t, open(t, store.Config{URL: outside}), "file", 0)))
}

func TestADirectoryThatCannotBeReadIsNotEmpty(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	for _, err := range everyOperation(t, open(t, store.Config{URL: file}), "run", "key") {
		assert.Equal(t, fault.StoreFailed, fault.Of(err))
		assert.ErrorContains(t, err, file+": ")
		assert.ErrorContains(t, err, "not a directory")
	}
}

func everyOperation(t *testing.T, s store.Store, folder, name string) []error {
	key := folder + "/" + name
	_, getErr := s.Get(t.Context(), key, 0)
	_, listErr := s.List(t.Context(), folder)
	return []error{getErr, listErr, s.Put(t.Context(), key, writing([]byte("x"))), s.Delete(t.Context(), key)}
}
