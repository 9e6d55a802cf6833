package backup_test

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/store"
)

// counted counts requests as S3 would, where a listing takes one for each 1,000 names.
type counted struct {
	store.Store
	requests *atomic.Int64
}

func (c counted) Put(ctx context.Context, key string, write func(io.Writer) error) error {
	c.requests.Add(1)
	return c.Store.Put(ctx, key, write)
}

func (c counted) Get(ctx context.Context, key string, offset int64) (io.ReadCloser, error) {
	c.requests.Add(1)
	return c.Store.Get(ctx, key, offset)
}

func (c counted) List(ctx context.Context, folder string) ([]string, error) {
	names, err := c.Store.List(ctx, folder)
	c.requests.Add(1 + int64(len(names))/1000)
	return names, err
}

func (c counted) Delete(ctx context.Context, key string) error {
	c.requests.Add(1)
	return c.Store.Delete(ctx, key)
}

// addHourlyBackups gives a backup that many older twins, and returns their IDs, oldest first.
func (f *fixture) addHourlyBackups(count int) (ids []string) {
	f.t.Helper()
	model := f.backUp()
	files, err := os.ReadDir(filepath.Join(f.dir, model))
	require.NoError(f.t, err)
	for hours := count; hours > 0; hours-- {
		age := time.Duration(hours) * time.Hour
		id := repository.NewID(time.Now().Add(-age))
		require.NoError(f.t, os.Mkdir(filepath.Join(f.dir, id), 0o700))
		for _, file := range files {
			from, to := filepath.Join(f.dir, model, file.Name()), filepath.Join(f.dir, id, file.Name())
			if filepath.Ext(from) == ".json" {
				require.NoError(f.t, os.WriteFile(to, bytes.ReplaceAll(readFile(f.t, from), []byte(model), []byte(id)), 0o600))
			} else {
				require.NoError(f.t, os.Link(from, to))
			}
		}
		f.age(id, age)
		ids = append(ids, id)
	}
	return ids
}

func TestARunAmongTwoThousandBackupsMakesFewRequests(t *testing.T) {
	t.Parallel()
	f := newFixture(t, onPostgres.loneTable)
	f.addHourlyBackups(2000)
	f.opts.Policy.Count = 2002
	f.backUp()

	var requests atomic.Int64
	f.useStore(counted{f.openStore(), &requests})
	outcome, err := f.run()
	require.NoError(t, err)
	t.Log(requests.Load(), "requests")
	assert.Less(t, requests.Load(), int64(200))
	assert.Len(t, outcome.Pruned, 1)
	assert.Equal(t, f.catalog(), *outcome.Catalog)
}

func TestACachedCatalogFollowsEveryChangeAndIsSafeToLose(t *testing.T) {
	t.Parallel()
	f := newFixture(t, onPostgres.loneTable)
	ids := f.addHourlyBackups(40)
	f.opts.SkipRecheck = true
	requireCurrent := func() {
		t.Helper()
		outcome, err := f.run()
		require.NoError(t, err)
		require.Equal(t, f.catalog(), *outcome.Catalog)
	}
	requireCurrent()

	require.NoError(t, f.Repository.Pin(t.Context(), ids[20]))
	require.NoError(t, os.Remove(filepath.Join(f.dir, ids[21], "1-schema.dump.zst")))
	_, err := f.Verify(t.Context(), ids[21], nil, f.opts.Verification)
	require.Equal(t, fault.Damaged, fault.Of(err))
	require.NoError(t, os.RemoveAll(filepath.Join(f.dir, ids[22])))
	requireCurrent()

	cached, err := filepath.Glob(filepath.Join(f.dir, "cache", "catalog-*"))
	require.NoError(t, err)
	require.Len(t, cached, 1)
	require.NoError(t, os.Truncate(cached[0], 100))
	requireCurrent()
	require.NoError(t, os.RemoveAll(filepath.Join(f.dir, "cache")))
	requireCurrent()

	// Release 0.1.0 leaves no note of a change.
	require.NoError(t, os.Remove(filepath.Join(f.dir, ids[25], "manifest.json")))
	for range 9 {
		f.backUp()
	}
	requireCurrent()
	require.NoError(t, os.WriteFile(filepath.Join(f.dir, ids[15], "pin.json"), []byte("{}"), 0o600))
	f.opts.Policy.Count = 25
	requireCurrent()
	assert.Contains(t, f.ids(), ids[15])
	assert.NotContains(t, f.ids(), ids[14])
}
