package fault

import (
	"context"
	"errors"
	"time"
)

// Within runs work under a time limit, unless that is zero.
func Within(ctx context.Context, limit time.Duration, work func(context.Context) error) error {
	if limit == 0 {
		return work(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := work(ctx)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return Errorf(TimedOut, "timed out after %s: %w", limit, err)
	}
	return err
}
