package archive

import (
	"context"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// streamerGrace is how long a streamer may take over a write, on top of twice its lag.
const streamerGrace = 30 * time.Second

// AwaitStreamer returns the history to which a server is being streamed, once it has the log up to the status's end.
func (a *Archive) AwaitStreamer(ctx context.Context, source Source, log engine.LogStatus) (*History, error) {
	_, logical := source.LogServer.(engine.LogicalLog)
	reached := func(h Head) bool { return h.Position >= log.End && (!logical || source.Passed(h, log.Transactions)) }
	return a.await(ctx, reached, func(ctx context.Context) (Head, error) {
		heads, err := a.Heads(ctx)
		// The identity of a server with a logical log may depend on who asks, and at which address.
		own := func(h Head) bool {
			return h.Instance == log.Instance && (logical || h.Source.Identity == source.Info.Identity)
		}
		return seq.Find(heads, own), err
	})
}

// Await returns a history once its head has reached a goal.
func (a *Archive) Await(ctx context.Context, id string, reached func(Head) bool) (*History, error) {
	return a.await(ctx, reached, func(ctx context.Context) (Head, error) { return a.Head(ctx, id) })
}

// Passed says whether a history of the source's logical log has those transactions.
func (s Source) Passed(h Head, transactions string) bool {
	return h.Cursor != nil && s.LogServer.(engine.LogicalLog).Includes(h.Cursor.Transactions, transactions)
}

// await goes on for as long as the streamer makes progress.
func (a *Archive) await(ctx context.Context, reached func(Head) bool, read func(context.Context) (Head, error)) (*History, error) {
	var last engine.Position
	progressed := time.Now()
	for pause := firstPause; ; pause *= 2 {
		head, err := read(ctx)
		switch {
		case err != nil:
			return nil, err
		case head.ID != "" && reached(head):
			return a.History(ctx, head.ID)
		case head.Position > last:
			last, progressed = head.Position, time.Now()
		}
		lag := time.Duration(head.MaxLagSeconds * float64(time.Second))
		if limit := 2*lag + streamerGrace; time.Since(progressed) > limit {
			return nil, fault.Errorf(fault.NotStreaming, "no log has reached the store for %s; the streamer's own log says why", limit)
		}
		if pause = min(pause, max(lag/4, 2*firstPause)); !engine.Pause(ctx, pause) {
			return nil, context.Cause(ctx)
		}
	}
}
