package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

var errStalled = errors.New("the store made no progress")

// attempt is one try of an operation. Its context is cancelled when it makes no progress for stallTimeout.
type attempt struct {
	ctx          context.Context
	cancel       context.CancelCauseFunc
	stallTimeout time.Duration

	mu         sync.Mutex
	stallTimer *time.Timer
	paused     bool
}

type attemptKey struct{}

func newAttempt(ctx context.Context, stallTimeout time.Duration) *attempt {
	a := &attempt{stallTimeout: stallTimeout}
	a.ctx, a.cancel = context.WithCancelCause(context.WithValue(ctx, attemptKey{}, a))
	a.stallTimer = time.AfterFunc(stallTimeout, func() { a.cancel(errStalled) })
	return a
}

// NoteProgress restarts the stall timer of the attempt that ctx belongs to. It lets a back end show
// that one long call, such as the upload of a part over a slow link, is moving.
func NoteProgress(ctx context.Context) {
	a, ok := ctx.Value(attemptKey{}).(*attempt)
	if !ok {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.paused {
		a.stallTimer.Reset(a.stallTimeout)
	}
}

// pause stops the timer while the caller, and not the store, is working.
func (a *attempt) pause() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.paused = true
	a.stallTimer.Stop()
}

func (a *attempt) resume() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.paused = false
	a.stallTimer.Reset(a.stallTimeout)
}

func (a *attempt) end() {
	a.pause()
	a.cancel(nil)
}

// explain names a stall in place of the cancellation that it caused.
func (a *attempt) explain(err error) error {
	if err != nil && !IsPermanent(err) && errors.Is(context.Cause(a.ctx), errStalled) {
		return fmt.Errorf("%w for %s; check it and the network to it", errStalled, a.stallTimeout)
	}
	return err
}
