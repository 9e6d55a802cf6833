package archive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/store"
)

// DefaultMaxLag is how often the log goes to the store unless the user says otherwise.
const DefaultMaxLag = 10 * time.Second

const (
	// idleInterval is how often the head of an idle server's history is written.
	idleInterval = 30 * time.Second
	// queuedChunks is how many chunks, of at most 128 KiB, may wait while a piece is being stored.
	queuedChunks = 16
	// lastWriteTimeout is for what has been received when a stream ends. It fits a pod's grace period.
	lastWriteTimeout = 10 * time.Second
	firstPause       = 100 * time.Millisecond
	// reconnectPause is the longest pause while the server is away, as in a failover, and retryPause after any other failure.
	reconnectPause = time.Second
	retryPause     = 15 * time.Second
)

// SlotFor names the slot of an archive. Agents of release 0.1.0 drop any slot whose name begins with holdfast_.
func SlotFor(name string) string { return fmt.Sprintf("archive_holdfast_%016x", xxh3.HashString(name)) }

// StreamOptions describe a streamer.
type StreamOptions struct {
	// Connect is called for each connection, and so can follow a change of password.
	Connect    func(context.Context) (Source, error)
	Slot       string
	Recipients repository.Recipients
	MaxLag     time.Duration
	// CheckRoom, if set, fails when the log must leave the store's room to the backups.
	CheckRoom func(context.Context) error
	// KeepTrying goes on after a refusal of the first connection. Any later one is always tried again.
	KeepTrying bool
	Log        *slog.Logger
	// Report, if set, is called whenever the status may have changed.
	Report func(StreamStatus)
}

// Source is the server that a streamer has reached.
type Source struct {
	engine.LogServer
	Engine string
	Info   engine.Info
}

// StreamStatus is how a streamer is doing.
type StreamStatus struct {
	// To is as in Window, or zero until the store has been read.
	To time.Time
	// Stretch is as Head.Stretch returns it. The log before that stretch ends at BrokeAt.
	Stretch string
	BrokeAt time.Time
	// Slot is empty for a server that has no slots. HeldBytes and MostHeldBytes are as in engine.LogStatus.
	Slot                     string
	HeldBytes, MostHeldBytes int64
	// Failure is why it is not streaming.
	Failure error
}

type streamer struct {
	StreamOptions
	archive *Archive
	status  StreamStatus
	// streamed says that a connection has got as far as the store.
	streamed bool
	// diverged are the histories that have turned out not to be this server's, and removedAt is a position that it no longer has.
	diverged  []string
	removedAt engine.Position
	// cursor is that of the last head that was written.
	cursor *engine.Cursor
	// buffer and encoded serve each connection's logWriter in turn.
	buffer  []byte
	encoded *bytes.Buffer
}

// Stream archives a server's log until ctx ends. When the server or the store fails, it disconnects and tries again.
func (a *Archive) Stream(ctx context.Context, opts StreamOptions) error {
	s := &streamer{StreamOptions: opts, archive: a}
	began, pause := time.Now(), firstPause
	for {
		before := s.status.To
		err := s.streamOnce(ctx)
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // being stopped is how a streamer ends
		case errors.Is(err, engine.ErrLogDiverged) || errors.Is(err, engine.ErrLogRemoved):
			s.Log.Warn("the archive has a gap until the next run takes a base", "cause", err.Error())
		case !s.streamed && !s.KeepTrying && isRefusal(err, time.Since(began)):
			return err
		default:
			if s.status.Failure == nil || s.status.Failure.Error() != err.Error() {
				s.Log.Warn("not streaming; trying again", "cause", err.Error(), "reason", string(fault.Of(err)))
			}
			s.status.Failure = err
			s.report()
		}
		longest := min(max(s.MaxLag, reconnectPause), retryPause)
		if reason := fault.Of(err); reason == fault.Unreachable || reason == fault.Locked || reason == fault.Unsupported {
			longest = reconnectPause
		}
		if pause = min(2*pause, longest); s.status.To.After(before) {
			pause = firstPause
		}
		if !engine.Pause(ctx, pause) {
			return nil
		}
	}
}

// isRefusal tells a failure that needs a person from one of a server or a store that may come back.
func isRefusal(err error, since time.Duration) bool {
	switch fault.Of(err) {
	case fault.Unreachable, fault.TimedOut, fault.Failed:
		return false
	case fault.StoreFailed:
		return store.IsPermanent(err)
	case fault.Locked:
		return since > engine.LockGrace
	}
	return true
}

func (s *streamer) report() {
	if s.Report != nil {
		s.Report(s.status)
	}
}

// streamOnce reads the store before it opens the stream, so that it holds no connection while the store is away.
func (s *streamer) streamOnce(ctx context.Context) error {
	source, err := s.Connect(ctx)
	if err != nil {
		return err
	}
	log, err := source.CheckLog(ctx, s.Slot)
	if err != nil {
		return err
	}
	s.status.HeldBytes, s.status.MostHeldBytes = log.HeldBytes, log.MostHeldBytes
	if logical, ok := source.LogServer.(engine.LogicalLog); !ok {
		s.status.Slot = s.Slot
	} else if s.cursor != nil {
		s.status.HeldBytes = logical.HeldBytes(ctx, *s.cursor)
	}
	heads, err := within(ctx, s.archive.Heads)
	if err != nil {
		return err
	}
	if len(heads) > 0 {
		s.status.To = heads[0].Time
	}
	if s.CheckRoom != nil {
		if err := s.CheckRoom(ctx); err != nil {
			return err
		}
	}
	stream, err := source.OpenLog(ctx, s.Slot)
	if err != nil {
		return err
	}
	defer stream.Close()
	w, err := within(ctx, func(ctx context.Context) (*logWriter, error) { return s.resume(ctx, source, stream, heads) })
	if err != nil {
		return err
	}
	switch err = s.copyLog(ctx, stream, w); {
	case errors.Is(err, engine.ErrLogDiverged):
		s.diverged = append(s.diverged, w.head.ID)
	case errors.Is(err, engine.ErrLogRemoved):
		s.removedAt = w.storedTo
	}
	return err
}

// copyLog returns when the stream or the store fails. In the first case it stores what it has received.
func (s *streamer) copyLog(ctx context.Context, stream engine.LogStream, w *logWriter) error {
	streaming, disconnect := context.WithCancel(ctx)
	defer disconnect()
	chunks := make(chan engine.LogChunk, queuedChunks)
	var stored atomic.Uint64
	stored.Store(uint64(w.storedTo))
	opts := engine.StreamOptions{
		From: w.start, Timeline: w.head.Timeline, After: w.cursor, Poll: min(s.MaxLag/4, time.Second), Chunks: chunks,
		Stored: func() engine.Position { return engine.Position(stored.Load()) },
	}
	var streamErr error
	go func() {
		defer close(chunks)
		streamErr = stream.Run(streaming, opts)
		stream.Close()
	}()
	// A write is not cut short by ctx, so that a streamer which is told to stop loses nothing.
	writing, stopWriting := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWriting()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastWriteTimeout, stopWriting) })()
	err := s.writeChunks(writing, w, chunks, &stored)
	disconnect()
	for range chunks { //nolint:revive // this waits for the stream to end
	}
	if err != nil {
		return err
	}
	return streamErr
}

func (s *streamer) writeChunks(ctx context.Context, w *logWriter, chunks <-chan engine.LogChunk, stored *atomic.Uint64) error {
	flush, idle := time.NewTicker(s.MaxLag), time.NewTicker(min(s.MaxLag, idleInterval))
	defer flush.Stop()
	defer idle.Stop()
	for open := true; open; {
		var err error
		var chunk engine.LogChunk
		before := w.head.Point
		select {
		case chunk, open = <-chunks:
			if open {
				s.status.HeldBytes, err = chunk.HeldBytes, w.add(ctx, chunk)
			}
			// The first time is stored at once, as a run may be waiting for it.
			if err == nil && (!open || !w.claimed && len(chunk.Data) == 0) {
				err = w.flush(ctx)
			}
		case <-flush.C:
			err = w.flush(ctx)
		case <-idle.C:
			err = w.noteIdle(ctx)
		}
		if err != nil {
			return err
		}
		stored.Store(uint64(w.storedTo))
		if w.head.Point != before {
			s.noteStored(w)
		}
	}
	return nil
}

func (s *streamer) noteStored(w *logWriter) {
	if !s.streamed || s.status.Failure != nil || s.status.Stretch != w.head.Stretch() {
		s.Log.Info("streaming", "history", w.head.ID, "slot", s.status.Slot, "position", w.head.Position.String())
	}
	s.streamed, s.removedAt, s.cursor = true, 0, w.head.Cursor
	s.status.To, s.status.Stretch, s.status.BrokeAt, s.status.Failure = w.head.Time, w.head.Stretch(), w.brokeAt, nil
	s.report()
}

// storeTimeout ends a request that the store's own retries would go on with, so that the streamer disconnects.
const storeTimeout = time.Minute

func within[T any](ctx context.Context, request func(context.Context) (T, error)) (T, error) {
	limited, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	answer, err := request(limited)
	if err != nil && ctx.Err() == nil && limited.Err() != nil {
		err = fault.Errorf(fault.StoreFailed, "the store has not answered for %s: %w", storeTimeout, err)
	}
	return answer, err
}
