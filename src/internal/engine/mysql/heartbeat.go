package mysql

import (
	"context"
	"database/sql/driver"
	"time"

	"golang.org/x/sync/semaphore"
)

// A client whose machine dies closes no connection, and MySQL has no keepalive that a session can set. Its locks would
// hold up every later run, and the application's DDL, for the two hours that the server's kernel takes to notice. So each
// session asks to be ended when it falls silent, and is pinged while it has nothing to say.
const (
	idleTimeout = time.Minute
	// readerIdleTimeout is for a session that streams rows. The server counts from when it has sent the last, and a slow
	// store may keep the reader from getting that far.
	readerIdleTimeout = 15 * time.Minute
	heartbeatInterval = 10 * time.Second
)

// heartbeat pings a connection between its uses.
type heartbeat struct {
	inUse    *semaphore.Weighted
	lastUsed time.Time
	cancel   context.CancelFunc
	stopped  chan struct{}
}

func startHeartbeat(conn driver.ExecerContext) *heartbeat {
	ctx, cancel := context.WithCancel(context.Background())
	h := &heartbeat{inUse: semaphore.NewWeighted(1), lastUsed: time.Now(), cancel: cancel, stopped: make(chan struct{})}
	go func() {
		defer close(h.stopped)
		for ticks := time.Tick(heartbeatInterval); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
				h.pingIfIdle(ctx, conn)
			}
		}
	}()
	return h
}

// pingIfIdle leaves a connection that was just used alone, as the next statement may ask how the last one went.
func (h *heartbeat) pingIfIdle(ctx context.Context, conn driver.ExecerContext) {
	if !h.inUse.TryAcquire(1) {
		return
	}
	defer h.inUse.Release(1)
	if time.Since(h.lastUsed) >= heartbeatInterval {
		// A proxy would answer the protocol's own ping by itself. The next statement reports a broken connection.
		_, _ = conn.ExecContext(ctx, "DO 0", nil)
	}
}

// use runs do while no ping is under way.
func (h *heartbeat) use(ctx context.Context, do func() error) error {
	if err := h.inUse.Acquire(ctx, 1); err != nil {
		return err
	}
	defer h.inUse.Release(1)
	defer func() { h.lastUsed = time.Now() }()
	return do()
}

func (h *heartbeat) stop() {
	h.cancel()
	<-h.stopped
}
