package engine

import (
	"context"
	"iter"
	"sync"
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

// FetchAhead yields the results of count fetches in their order, with that many under way at once. It ends after an error.
func FetchAhead(ctx context.Context, count, ahead int, fetch func(context.Context, int) ([]byte, error)) iter.Seq2[[]byte, error] {
	type result struct {
		data []byte
		err  error
	}
	return func(yield func([]byte, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		var running sync.WaitGroup
		defer running.Wait()
		defer cancel()
		var queue []chan result
		for next := 0; next < count || len(queue) > 0; queue = queue[1:] {
			for ; next < count && len(queue) < ahead; next++ {
				i, done := next, make(chan result, 1)
				queue = append(queue, done)
				running.Go(func() {
					data, err := fetch(ctx, i)
					done <- result{data, err}
				})
			}
			if r := <-queue[0]; !yield(r.data, r.err) || r.err != nil {
				return
			}
		}
	}
}
