package store_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/store"
	"github.com/holdfast-db/holdfast/src/internal/store/backends"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// newStore gives, for each kind of store, the Config of a new and empty one. A line here puts a store
// through the conformance suite.
var newStore = map[string]func(*testing.T) store.Config{
	"file":  func(t *testing.T) store.Config { return store.Config{URL: filepath.Join(t.TempDir(), "backups")} },
	"s3":    newS3Bucket,
	"gcs":   newGCSBucket,
	"azure": newAzureContainer,
}

// contract is what every back end must do.
var contract = map[string]func(*testing.T, store.Config){
	"gives back what was put, from any offset": givesBackWhatWasPut,
	"replaces an object whole":                 replacesWhole,
	"keeps nothing of a failed write":          keepsNothingOfAFailedWrite,
	"lists one level, sorted":                  listsOneLevel,
	"reports a missing object":                 reportsAMissingObject,
	"keeps roots with a shared prefix apart":   keepsRootsApart,
	"refuses keys that leave the root":         refusesKeysOutsideTheRoot,
	"takes concurrent writes and deletes":      takesConcurrentUse,
	"lets one of two racing writers win whole": letsOneWriterWin,
}

func TestEveryStoreKeepsTheContract(t *testing.T) {
	t.Parallel()
	for backend, create := range newStore {
		for behaviour, check := range contract {
			t.Run(backend+"/"+behaviour, func(t *testing.T) {
				t.Parallel()
				check(t, create(t))
			})
		}
	}
}

// large needs more than one request in every object store.
var large = randomBytes(17<<20 + 5)

func givesBackWhatWasPut(t *testing.T, config store.Config) {
	s := open(t, config)
	for key, data := range map[string][]byte{
		"empty": {}, "a/b/small": []byte("some rows"), "ü +%20&?#=": []byte("odd"), "one part": large[:16<<20], "large": large,
	} {
		put(t, s, key, data)
		for _, offset := range []int{0, len(data) / 2, len(data), len(data) + 1} {
			assert.True(t, bytes.Equal(data[min(offset, len(data)):], get(t, s, key, offset)), "%s from %d", key, offset)
		}
	}
	assert.Equal(t, []string{"a/", "empty", "large", "one part", "ü +%20&?#="}, list(t, s, ""))
}

func replacesWhole(t *testing.T, config store.Config) {
	s := open(t, config)
	put(t, s, "key", []byte("the first, longer one"))
	require.NoError(t, s.Put(t.Context(), "key", func(w io.Writer) error {
		_, err := w.Write(large)
		assert.Equal(t, "the first, longer one", string(get(t, s, "key", 0)))
		return err
	}))
	put(t, s, "key", []byte("third"))
	assert.Equal(t, "third", string(get(t, s, "key", 0)))
	assert.Equal(t, []string{"key"}, list(t, s, ""))
}

func keepsNothingOfAFailedWrite(t *testing.T, config store.Config) {
	s := open(t, config)
	put(t, s, "old", []byte("good"))
	own := errors.New("the dump died")
	for key, data := range map[string][]byte{"old": large, "folder/new": []byte("half")} {
		assert.Same(t, own, s.Put(t.Context(), key, func(w io.Writer) error {
			assert.NoError(t, writing(data)(w))
			return own
		}))
		ctx, cancel := context.WithCancel(t.Context())
		assert.Equal(t, fault.Interrupted, fault.Of(s.Put(ctx, key, func(w io.Writer) error {
			defer cancel()
			return writing(data)(w)
		})))
	}
	assert.Equal(t, "good", string(get(t, s, "old", 0)))
	assert.Equal(t, []string{"old"}, list(t, s, ""))
}

func listsOneLevel(t *testing.T, config store.Config) {
	s := open(t, config)
	assert.Empty(t, list(t, s, ""))
	for _, key := range []string{"b", "a/y/deep", "a/x", "a-2/z", "a.json"} {
		put(t, s, key, []byte(key))
	}
	assert.Equal(t, []string{"a-2/", "a.json", "a/", "b"}, list(t, s, ""))
	assert.Equal(t, []string{"x", "y/"}, list(t, s, "a"))
	assert.Equal(t, []string{"x", "y/"}, list(t, s, "a/"))
	assert.Empty(t, list(t, s, "none"))
	assert.Empty(t, list(t, s, "b"))
}

func reportsAMissingObject(t *testing.T, config store.Config) {
	s := open(t, config)
	require.NoError(t, s.Delete(t.Context(), "never"))
	put(t, s, "a/gone", []byte("x"))
	put(t, s, "a/stays", []byte("x"))
	for _, key := range []string{"a/gone", "a/gone", "never/there", "a/stays/below"} {
		require.NoError(t, s.Delete(t.Context(), key))
		_, err := s.Get(t.Context(), key, 0)
		assert.ErrorIs(t, err, store.ErrNotFound, key)
	}
	assert.Equal(t, []string{"stays"}, list(t, s, "a"))
}

func keepsRootsApart(t *testing.T, config store.Config) {
	at := func(root string) store.Store {
		below := config
		below.URL += root
		return open(t, below)
	}
	orders, other := at("/orders"), at("/orders-2")
	put(t, orders, "key", []byte("orders"))
	put(t, other, "key", []byte("other"))
	put(t, other, "more", nil)
	require.NoError(t, other.Delete(t.Context(), "key"))
	assert.Equal(t, []string{"key"}, list(t, orders, ""))
	assert.Equal(t, "orders", string(get(t, at("/orders/\n"), "key", 0)))
}

func refusesKeysOutsideTheRoot(t *testing.T, config store.Config) {
	s := open(t, config)
	for _, key := range []string{"../x", "a/../../x", "/x", ".", "a//b", "a\x00"} {
		_, getErr := s.Get(t.Context(), key, 0)
		_, listErr := s.List(t.Context(), key)
		for _, err := range []error{getErr, listErr, s.Put(t.Context(), key, writing(nil)), s.Delete(t.Context(), key)} {
			assert.ErrorContains(t, err, "not a path inside the store", "%q", key)
		}
	}
}

func takesConcurrentUse(t *testing.T, config store.Config) {
	s := open(t, config)
	var group errgroup.Group
	var want []string
	for i := range 8 {
		want = append(want, fmt.Sprint(i))
		group.Go(func() error {
			passing := fmt.Sprint("shared/passing/", i)
			return errors.Join(s.Put(t.Context(), passing, writing(large[:100])), s.Delete(t.Context(), passing),
				s.Put(t.Context(), fmt.Sprint("shared/kept/", i), writing(large[:100])))
		})
	}
	require.NoError(t, group.Wait())
	assert.Equal(t, want, list(t, s, "shared/kept"))
	assert.Empty(t, list(t, s, "shared/passing"))
}

func letsOneWriterWin(t *testing.T, config store.Config) {
	s, otherWriter := open(t, config), large[1:]
	raced := false
	require.NoError(t, s.Put(t.Context(), "key", func(w io.Writer) error {
		err := writing(large)(w)
		if !raced {
			raced = true
			put(t, s, "key", otherWriter)
			assert.True(t, bytes.Equal(otherWriter, get(t, s, "key", 0)))
		}
		return err
	}))
	assert.True(t, bytes.Equal(large, get(t, s, "key", 0)))
}

var fastRetries = store.RetryPolicy{Attempts: 3, Backoff: time.Millisecond}

func open(t *testing.T, config store.Config) store.Store {
	t.Helper()
	return openWith(t, config, fastRetries)
}

func openWith(t *testing.T, config store.Config, policy store.RetryPolicy) store.Store {
	t.Helper()
	s, err := backends.OpenWith(t.Context(), config, policy)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func randomBytes(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func writing(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

func put(t *testing.T, s store.Store, key string, data []byte) {
	t.Helper()
	require.NoError(t, s.Put(t.Context(), key, writing(data)))
}

func get(t *testing.T, s store.Store, key string, offset int) []byte {
	t.Helper()
	object, err := s.Get(t.Context(), key, int64(offset))
	require.NoError(t, err)
	defer object.Close()
	data, err := io.ReadAll(object)
	require.NoError(t, err)
	return data
}

func list(t *testing.T, s store.Store, folder string) []string {
	t.Helper()
	names, err := s.List(t.Context(), folder)
	require.NoError(t, err)
	return names
}
