package archive

import (
	"context"
	"slices"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// mostBreaks is how many a head remembers.
const mostBreaks = 1000

// resume returns the writer for the history that the server's log continues, or for a new one.
func (s *streamer) resume(ctx context.Context, source Source, stream engine.LogStream, heads []Head) (*logWriter, error) {
	log := stream.Status()
	w := s.newLogWriter(stream)
	w.head.Engine, w.head.Source = source.Engine, source.Info
	for _, head := range heads {
		if !source.mayContinue(head, log) || head.BlockBytes != log.BlockBytes || slices.Contains(s.diverged, head.ID) {
			continue
		}
		tail, err := s.archive.lastBlock(ctx, head)
		if err != nil {
			return nil, err
		}
		if head.Cursor != nil {
			w.continueLogical(head, tail, s.removedAt == head.Position)
			break
		}
		if len(tail) == 0 {
			continue
		}
		// Where the server's log is shorter, or has taken another turn, a failover or a restore has discarded part of this one.
		last := tail[len(tail)-1]
		if last.End > log.End || stream.(engine.PhysicalStream).TimelineAt(last.End-1) != last.Timeline {
			continue
		}
		w.continuePhysical(head, tail, s.removedAt == last.End)
		break
	}
	if breaks := w.head.Breaks; len(breaks) > 0 {
		w.brokeAt = breaks[len(breaks)-1].From.Time
	}
	for _, head := range heads {
		if w.brokeAt.IsZero() && head.ID != w.head.ID {
			w.brokeAt = head.Time
		}
	}
	return w, nil
}

// mayContinue is false for another server's history. A logical log is continued by any server that has all its transactions.
func (s Source) mayContinue(head Head, log engine.LogStatus) bool {
	logical, ok := s.LogServer.(engine.LogicalLog)
	switch {
	case !ok:
		return head.Source.Identity == s.Info.Identity
	case head.Cursor == nil || head.Source.Major != s.Info.Major:
		return false
	case head.Cursor.Transactions == "":
		return head.Source.Identity == s.Info.Identity
	}
	return logical.Includes(log.Transactions, head.Cursor.Transactions)
}

func (w *logWriter) takeUp(head Head, end Point) {
	w.found, w.time = head, end.Time
	w.head.ID, w.head.Began, w.head.Point = head.ID, head.Began, end
	w.head.Breaks = seq.Filter(head.Breaks, func(b Break) bool { return b.To < end.Position })
}

func (w *logWriter) addBreak() {
	w.head.Breaks = append(w.head.Breaks[max(len(w.head.Breaks)-mostBreaks, 0):], Break{w.head.Point, w.start})
}

// continuePhysical has the server send the last block again, to see that it is the same. If the server has removed
// that, the history goes on after a break.
func (w *logWriter) continuePhysical(head Head, tail []Piece, removed bool) {
	last := tail[len(tail)-1]
	end := Point{last.End, last.Time}
	if head.Position == end.Position {
		end.Time = later(end.Time, head.Time)
	}
	w.takeUp(head, end)
	switch {
	case removed && w.start > end.Position:
		w.addBreak()
	case removed && w.start == end.Position:
	default:
		w.start, w.storedTo, w.unchecked = last.Start.Floor(head.BlockBytes), last.End, tail
	}
}

// continueLogical begins a timeline at the head, as only that says what the log holds. If the server has removed what
// follows it, the history goes on after a break.
func (w *logWriter) continueLogical(head Head, tail []Piece, removed bool) {
	w.takeUp(head, head.Point)
	w.head.Timeline, w.head.Cursor = head.Timeline+1, head.Cursor
	w.start, w.cursor = head.Position, head.Cursor
	if removed {
		for _, p := range tail {
			w.start = max(w.start, p.End)
		}
		w.start, w.cursor = w.start.Floor(head.BlockBytes)+engine.Position(head.BlockBytes), nil
		w.addBreak()
	}
	w.storedTo = w.start
}

// lastBlock returns the pieces of the last block. It removes what a killed streamer had begun to write.
func (a *Archive) lastBlock(ctx context.Context, head Head) ([]Piece, error) {
	folders, err := a.logFolders(ctx, head.ID)
	for _, folder := range slices.Backward(folders) {
		pieces, partial, err := a.listPieces(ctx, folder)
		if err != nil {
			return nil, err
		}
		_ = a.deleteAll(ctx, partial) // they take room, and do no other harm
		if pieces = withoutCovered(pieces); len(pieces) > 0 {
			start := pieces[len(pieces)-1].Start.Floor(head.BlockBytes)
			return slices.DeleteFunc(pieces, func(p Piece) bool { return p.Start < start }), nil
		}
	}
	return nil, err
}
