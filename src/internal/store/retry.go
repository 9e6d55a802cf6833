package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// RetryPolicy says how often and how long a failing operation is tried. A zero field takes its default; together
// the defaults outlast about half a minute of errors.
type RetryPolicy struct {
	// Attempts is how often an operation is tried in all. A read counts anew after each advance.
	Attempts int
	// Backoff is the first pause between attempts. It doubles up to MaxBackoff.
	Backoff, MaxBackoff time.Duration
	// StallTimeout is how long the store may make no progress before the attempt's context is cancelled.
	// Time spent in Put's write function, or between Reads, is the caller's and does not count.
	StallTimeout time.Duration
}

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// Permanent marks a store's error as one that another attempt would meet again.
func Permanent(err error) error { return permanentError{err} }

// IsPermanent reports whether Permanent has marked err.
func IsPermanent(err error) bool {
	_, ok := errors.AsType[permanentError](err)
	return ok
}

// WithRetry keeps from s every key that could lead out of its root. It retries s's operations
// unless the error is ErrNotFound, Permanent or write's own.
// Errors of write come back as they are. Others name the operation and the key, and have the reason
// StoreFailed, except for ErrNotFound and the end of the caller's context.
func WithRetry(s Store, policy RetryPolicy) Store {
	return &retryingStore{store: s, policy: RetryPolicy{
		Attempts:     cmp.Or(policy.Attempts, 8),
		Backoff:      cmp.Or(policy.Backoff, 250*time.Millisecond),
		MaxBackoff:   cmp.Or(policy.MaxBackoff, 20*time.Second),
		StallTimeout: cmp.Or(policy.StallTimeout, time.Minute),
	}}
}

type retryingStore struct {
	store  Store
	policy RetryPolicy
}

// operation counts the failures of one call.
type operation struct {
	name     string
	policy   RetryPolicy
	failures int
	last     error
}

func (r *retryingStore) begin(verb, key string) *operation {
	return &operation{name: verb + " " + key, policy: r.policy}
}

// run calls try until it succeeds or is given up, and not at all for a request that is invalid.
func (o *operation) run(ctx context.Context, invalid error, try func(*attempt) error) error {
	if invalid != nil {
		return o.failed(ctx, invalid)
	}
	for ctx.Err() == nil {
		a := newAttempt(ctx, o.policy.StallTimeout)
		err := a.explain(try(a))
		a.end()
		if err == nil {
			return nil
		}
		if err := o.failed(ctx, err); err != nil {
			return err
		}
	}
	return o.interrupted(ctx)
}

// failed waits and returns nil if there is to be another attempt, and else the error for the caller.
func (o *operation) failed(ctx context.Context, err error) error {
	o.failures++
	switch {
	case ctx.Err() != nil:
		return o.interrupted(ctx)
	case errors.Is(err, ErrNotFound):
		return fmt.Errorf("%s: %w", o.name, err)
	case IsPermanent(err):
		return fault.Errorf(fault.StoreFailed, "%s: %w", o.name, err)
	case o.failures >= o.policy.Attempts:
		return fault.Errorf(fault.StoreFailed, "%s, attempt %d: %w", o.name, o.failures, err)
	}
	o.last = err
	select {
	case <-ctx.Done():
		return o.interrupted(ctx)
	case <-time.After(o.backoff()):
		return nil
	}
}

func (o *operation) backoff() time.Duration {
	const mostDoublings = 20
	pause := min(o.policy.Backoff<<min(o.failures-1, mostDoublings), o.policy.MaxBackoff)
	return pause + rand.N(pause/4+1)
}

func (o *operation) interrupted(ctx context.Context) error {
	if o.last != nil {
		return fmt.Errorf("%s: %w, after: %s", o.name, ctx.Err(), o.last.Error())
	}
	return fmt.Errorf("%s: %w", o.name, ctx.Err())
}

func (r *retryingStore) Put(ctx context.Context, key string, write func(io.Writer) error) error {
	var writeErr error
	err := r.begin("write", key).run(ctx, checkKey(key), func(a *attempt) error {
		err := r.store.Put(a.ctx, key, func(w io.Writer) error {
			watched := &watchedWriter{to: w, attempt: a}
			a.pause()
			defer a.resume()
			err := write(watched)
			// The store's error wins, whatever write made of it.
			if failure := watched.close(); failure != nil {
				return failure
			}
			writeErr = err
			return err
		})
		if writeErr != nil {
			return Permanent(writeErr)
		}
		return err
	})
	return cmp.Or(writeErr, err)
}

// watchedWriter runs the stall timer during each Write. It is locked, and refuses writes once closed, because
// a compressor writes from goroutines of its own, which may outlive a failed write function.
type watchedWriter struct {
	mu      sync.Mutex
	to      io.Writer
	attempt *attempt
	err     error
}

func (w *watchedWriter) Write(p []byte) (n int, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		w.attempt.resume()
		n, w.err = w.to.Write(p)
		w.attempt.pause()
	}
	return n, w.err
}

// close returns the error of the Write that failed, if one did.
func (w *watchedWriter) close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := w.err
	w.err = io.ErrClosedPipe
	return err
}

func (r *retryingStore) Get(ctx context.Context, key string, offset int64) (io.ReadCloser, error) {
	reader := &resumingReader{ctx: ctx, store: r.store, operation: r.begin("read", key), key: key, offset: offset}
	invalid := checkKey(key)
	if offset < 0 {
		invalid = Permanent(fmt.Errorf("offset %d is negative", offset))
	}
	if invalid != nil {
		return nil, reader.operation.failed(ctx, invalid)
	}
	if err := reader.open(); err != nil {
		return nil, err
	}
	return reader, nil
}

func (r *retryingStore) List(ctx context.Context, folder string) ([]string, error) {
	var names []string
	_, invalid := FolderPrefix(folder)
	err := r.begin("list", cmp.Or(folder, "the repository")).run(ctx, invalid, func(a *attempt) (err error) {
		names, err = r.store.List(a.ctx, folder)
		return err
	})
	if err != nil {
		return nil, err
	}
	return names, nil
}

func (r *retryingStore) Delete(ctx context.Context, key string) error {
	return r.begin("delete", key).run(ctx, checkKey(key), func(a *attempt) error { return r.store.Delete(a.ctx, key) })
}

func (r *retryingStore) Close() error { return r.store.Close() }
