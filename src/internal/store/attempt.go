package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

var errStalled = errors.New("the store made no progress")

// attempt is one try of an operation. Its context is cancelled when its stall clock runs out.
type attempt struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	stall  time.Duration

	mu     sync.Mutex
	clock  *time.Timer
	paused bool
}

type attemptKey struct{}

func newAttempt(ctx context.Context, stall time.Duration) *attempt {
	a := &attempt{stall: stall}
	a.ctx, a.cancel = context.WithCancelCause(context.WithValue(ctx, attemptKey{}, a))
	a.clock = time.AfterFunc(stall, func() { a.cancel(errStalled) })
	return a
}

// NoteProgress restarts the stall clock of the attempt that ctx belongs to. It lets a back end show
// that one long call, such as the upload of a part over a slow link, is moving.
func NoteProgress(ctx context.Context) {
	a, ok := ctx.Value(attemptKey{}).(*attempt)
	if !ok {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.paused {
		a.clock.Reset(a.stall)
	}
}

// pause stops the clock while the caller has the turn.
func (a *attempt) pause() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.paused = true
	a.clock.Stop()
}

func (a *attempt) resume() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.paused = false
	a.clock.Reset(a.stall)
}

func (a *attempt) end() {
	a.pause()
	a.cancel(nil)
}

// explain names a stall in place of the cancellation that it caused.
func (a *attempt) explain(err error) error {
	if err != nil && !IsPermanent(err) && errors.Is(context.Cause(a.ctx), errStalled) {
		return fmt.Errorf("%w for %s; check it and the network to it", errStalled, a.stall)
	}
	return err
}
