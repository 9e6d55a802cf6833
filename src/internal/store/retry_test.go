package store_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/store"
)

// These tests run on synctest's clock, where the default RetryPolicy costs no time.

var errReset = errors.New("connection reset")

// faulty holds one object. It calls fault before each Write, Read and Delete, and serves a byte a Read.
type faulty struct {
	store.Store
	object string
	calls  int
	fault  func(ctx context.Context, call int) error
}

func (f *faulty) step(ctx context.Context) error {
	f.calls++
	return f.fault(ctx, f.calls)
}

type ioFunc func([]byte) (int, error)

func (f ioFunc) Read(p []byte) (int, error)  { return f(p) }
func (f ioFunc) Write(p []byte) (int, error) { return f(p) }

func (f *faulty) Put(ctx context.Context, _ string, write func(io.Writer) error) error {
	var object bytes.Buffer
	if err := write(ioFunc(func(p []byte) (int, error) {
		if err := f.step(ctx); err != nil {
			return 0, err
		}
		return object.Write(p)
	})); err != nil {
		return err
	}
	f.object = object.String()
	return ctx.Err()
}

func (f *faulty) Get(ctx context.Context, _ string, offset int64) (io.ReadCloser, error) {
	rest := iotest.OneByteReader(strings.NewReader(f.object[offset:]))
	return io.NopCloser(ioFunc(func(p []byte) (int, error) {
		if err := f.step(ctx); err != nil {
			return 0, err
		}
		return rest.Read(p)
	})), nil
}

func (f *faulty) Delete(ctx context.Context, _ string) error { return f.step(ctx) }

func always(err error) func(context.Context, int) error {
	return func(context.Context, int) error { return err }
}

func stall(ctx context.Context, _ int) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestOnlyTransientFaultsAreRetried(t *testing.T) {
	t.Parallel()
	for message, c := range map[string]struct {
		fault  func(context.Context, int) error
		calls  int
		reason fault.Reason
	}{
		"delete key, attempt 8: connection reset":           {always(errReset), 8, fault.StoreFailed},
		"delete key, attempt 8: the store made no progress": {stall, 8, fault.StoreFailed},
		"delete key: denied":                                {always(store.Permanent(errors.New("denied"))), 1, fault.StoreFailed},
		"delete key: no such object":                        {always(store.ErrNotFound), 1, fault.Failed},
	} {
		synctest.Test(t, func(t *testing.T) {
			backend := &faulty{fault: c.fault}
			err := store.WithRetry(backend, store.RetryPolicy{}).Delete(t.Context(), "key")
			assert.ErrorContains(t, err, message)
			assert.NotErrorIs(t, err, context.Canceled)
			assert.Equal(t, c.reason, fault.Of(err), message)
			assert.Equal(t, c.calls, backend.calls, message)
		})
	}
}

func TestAnOutageOfHalfAMinuteIsSurvived(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		end := time.Now().Add(30 * time.Second)
		backend := &faulty{fault: func(context.Context, int) error {
			if time.Now().Before(end) {
				return errReset
			}
			return nil
		}}
		assert.NoError(t, store.WithRetry(backend, store.RetryPolicy{}).Delete(t.Context(), "key"))
	})
}

func TestTheCallersDeadlineEndsRetriesAndKeepsTheCause(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		err := store.WithRetry(&faulty{fault: always(errReset)}, store.RetryPolicy{}).Delete(ctx, "key")
		assert.Equal(t, fault.TimedOut, fault.Of(err))
		assert.ErrorContains(t, err, "connection reset")
	})
}

func TestAPutStartsOverWhateverWriteMakesOfTheFault(t *testing.T) {
	t.Parallel()
	for _, first := range []func(context.Context, int) error{always(errReset), stall} {
		for _, handle := range []func(error) error{
			func(err error) error { return err },
			func(error) error { return nil },
			func(err error) error { return fmt.Errorf("copy failed: %s", err.Error()) },
		} {
			synctest.Test(t, func(t *testing.T) {
				backend := &faulty{fault: func(ctx context.Context, call int) error {
					if call == 2 {
						return first(ctx, call)
					}
					return nil
				}}
				require.NoError(t, store.WithRetry(backend, store.RetryPolicy{}).Put(t.Context(), "key", func(w io.Writer) error {
					for _, piece := range []string{"a", "b", "c"} {
						if _, err := io.WriteString(w, piece); err != nil {
							return handle(err)
						}
					}
					return nil
				}))
				assert.Equal(t, "abc", backend.object)
			})
		}
	}
}

func TestAReadSurvivesAnyNumberOfFaultsWhileItAdvances(t *testing.T) {
	t.Parallel()
	for _, failure := range []func(context.Context, int) error{always(io.ErrUnexpectedEOF), stall} {
		synctest.Test(t, func(t *testing.T) {
			backend := &faulty{object: "more bytes than attempts", fault: func(ctx context.Context, call int) error {
				if call%2 == 0 {
					return failure(ctx, call)
				}
				return nil
			}}
			assert.Equal(t, "bytes than attempts", string(get(t, store.WithRetry(backend, store.RetryPolicy{}), "key", 5)))
		})
	}
}

func TestAReadThatKeepsBreakingIsNotTakenForAShortObject(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		object, err := store.WithRetry(&faulty{fault: always(io.ErrUnexpectedEOF)}, store.RetryPolicy{}).Get(t.Context(), "key", 0)
		require.NoError(t, err)
		defer object.Close()
		_, err = io.ReadAll(object)
		assert.Equal(t, fault.StoreFailed, fault.Of(err))
		assert.NotErrorIs(t, err, io.ErrUnexpectedEOF)
	})
}

func TestASlowCallerIsNoStall(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := store.WithRetry(&faulty{fault: func(ctx context.Context, _ int) error { return ctx.Err() }},
			store.RetryPolicy{Attempts: 1})
		require.NoError(t, s.Put(t.Context(), "key", func(w io.Writer) error {
			time.Sleep(time.Hour)
			defer time.Sleep(time.Hour)
			return writing([]byte("ab"))(w)
		}))
		object, err := s.Get(t.Context(), "key", 0)
		require.NoError(t, err)
		defer object.Close()
		data, err := io.ReadAll(ioFunc(func(p []byte) (int, error) {
			time.Sleep(time.Hour)
			return object.Read(p)
		}))
		require.NoError(t, err)
		assert.Equal(t, "ab", string(data))
	})
}
