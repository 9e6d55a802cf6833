package backup_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/archive"
	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

func TestAConcurrentStreamerLeavesTheLastOfAVolumeToTheNextBackup(t *testing.T) {
	t.Parallel()
	pg := testenv.StartPostgres(t, usualMajor, testenv.WithSetting("wal_level", "logical"),
		testenv.WithSetting("max_slot_wal_keep_size", "1GB"))
	f := fixtureOn(t, pg, pg.CreateDatabase(t), smallShop)
	var free atomic.Int64
	free.Store(1 << 30)
	f.FreeBytes = free.Load
	var status atomic.Pointer[archive.StreamStatus]
	await := func(done func(archive.StreamStatus) bool) {
		t.Helper()
		f.exec("UPDATE customers SET name = name")
		require.Eventually(t, func() bool { return status.Load() != nil && done(*status.Load()) }, time.Minute, 10*time.Millisecond)
	}
	ctx, stop := context.WithCancel(t.Context())
	var streaming sync.WaitGroup
	defer streaming.Wait()
	defer stop()
	source := f.opts.Source
	streaming.Go(func() {
		assert.NoError(t, f.Stream(ctx, backup.StreamOptions{
			Source: func() (endpoint.Endpoint, error) { return source, nil },
			Slot:   archive.SlotFor("test"), MaxLag: 100 * time.Millisecond, Report: func(s archive.StreamStatus) { status.Store(&s) },
		}))
	})
	await(func(s archive.StreamStatus) bool { return s.Stretch != "" })
	stretch := status.Load().Stretch

	free.Store(10 << 20)
	await(func(s archive.StreamStatus) bool { return fault.Of(s.Failure) == fault.StoreFull })
	assert.ErrorContains(t, status.Load().Failure, "enlarge the volume")
	f.backUp()

	enlarged := time.Now()
	free.Store(1 << 30)
	await(func(s archive.StreamStatus) bool { return s.Failure == nil && s.To.After(enlarged) })
	assert.Equal(t, stretch, status.Load().Stretch, "the server still had the log")
}
