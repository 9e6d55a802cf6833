package engine

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
)

// Bounds on how much of a table goes into one chunk. A chunk is the unit of parallel work and of a
// retry, and stays far below what any store takes in one object.
const (
	minChunkBytes = 8 << 20
	maxChunkBytes = 128 << 20
)

// ChunkSize gives each connection several chunks, so that they finish together.
func ChunkSize(totalBytes int64, jobs int) int64 {
	return min(max(totalBytes/int64(4*max(jobs, 1)), minChunkBytes), maxChunkBytes)
}

// Each calls work for every item, in their order, on as many sessions at once as there are.
func Each[S, T any](ctx context.Context, sessions []S, items []T, work func(context.Context, S, T) error) error {
	queue := make(chan T, len(items))
	for _, item := range items {
		queue <- item
	}
	close(queue)
	group, ctx := errgroup.WithContext(ctx)
	for _, c := range sessions {
		group.Go(func() error {
			for item := range queue {
				if err := work(ctx, c, item); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// Pause reports whether the time passed before ctx ended.
func Pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
