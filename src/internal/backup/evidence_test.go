package backup_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/seq"
	"github.com/holdfast-db/holdfast/src/internal/store"
)

func (f *fixture) entries(action repository.Action) []repository.Entry {
	f.t.Helper()
	recorded, err := f.Repository.Evidence(f.t.Context(), time.Time{})
	require.NoError(f.t, err)
	return seq.Filter(recorded.Entries, func(e repository.Entry) bool { return e.Action == action })
}

func (f *fixture) rechecked() []string {
	return seq.Map(f.entries(repository.Recheck), func(e repository.Entry) string { return e.Backup.ID + " " + string(e.Result) })
}

func TestEachRunReadsBackTheBackupThatWasCheckedLongestAgo(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop)
	f.opts.SkipRecheck = true
	first, second := f.backUp(), f.backUp()
	require.Empty(t, f.rechecked())
	chunk := f.chunks(second, "orders")[0]
	sound := readFile(t, chunk)
	require.NoError(t, os.WriteFile(chunk, sound[1:], 0o600))

	f.opts.SkipRecheck = false
	f.backUp()
	outcome, err := f.run()
	require.NoError(t, err, "the run's own backup is good")
	assert.Equal(t, []string{first + " passed", second + " failed"}, f.rechecked())
	require.Len(t, outcome.Warnings, 1)
	assert.Equal(t, fault.DamagedBackup, outcome.Warnings[0].Reason)
	assert.Contains(t, outcome.Warnings[0].Message, second)

	require.NoError(t, os.WriteFile(chunk, sound, 0o600))
	for !slices.Contains(f.rechecked(), second+" passed") {
		outcome, err = f.run()
		require.NoError(t, err)
		require.Less(t, len(f.rechecked()), 8)
	}
	assert.Empty(t, outcome.Warnings)
}

// coldStore has the chunks of one backup in an archive tier.
type coldStore struct {
	store.Store
	id string
}

func (s coldStore) Get(ctx context.Context, key string, offset int64) (io.ReadCloser, error) {
	if strings.HasPrefix(key, s.id) && strings.Contains(key, ".copy") {
		return nil, fmt.Errorf("InvalidObjectState: %w", store.ErrCold)
	}
	return s.Store.Get(ctx, key, offset)
}

func TestARunSkipsWhatIsInColdStorage(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallShop)
	f.opts.SkipRecheck = true
	cold, warm := f.backUp(), f.backUp()
	f.useStore(coldStore{f.openStore(), cold})
	f.opts.SkipRecheck = false
	outcome, err := f.run()
	require.NoError(t, err)
	assert.Empty(t, outcome.Warnings)
	assert.Equal(t, []string{cold + " passed", warm + " passed"}, f.rechecked())
	assert.Contains(t, f.entries(repository.Recheck)[0].Message, "in cold storage")
}
