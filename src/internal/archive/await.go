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
func (a *Archive) AwaitStreamer(ctx context.Context, server string, log engine.LogStatus) (*History, error) {
	return a.await(ctx, Point{Position: log.End}, func(ctx context.Context) (Head, error) {
		heads, err := a.Heads(ctx)
		return seq.Find(heads, func(h Head) bool { return h.Source.Identity == server && h.Instance == log.Instance }), err
	})
}

// Await returns a history once it has the log up to a point.
func (a *Archive) Await(ctx context.Context, id string, end Point) (*History, error) {
	return a.await(ctx, end, func(ctx context.Context) (Head, error) { return a.Head(ctx, id) })
}

// await goes on for as long as the streamer makes progress.
func (a *Archive) await(ctx context.Context, end Point, read func(context.Context) (Head, error)) (*History, error) {
	var last engine.Position
	progressed := time.Now()
	for pause := firstPause; ; pause *= 2 {
		head, err := read(ctx)
		switch {
		case err != nil:
			return nil, err
		case head.Position >= end.Position && !head.Time.Before(end.Time):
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
