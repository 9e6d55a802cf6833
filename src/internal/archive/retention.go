package archive

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/seq"
	"github.com/holdfast-db/holdfast/src/internal/store"
)

// Removal is what pruning takes from one history.
type Removal struct {
	History *History
	Bases   []Base
	Pieces  []Piece
	// prunedTo is the new value in Checks.
	prunedTo engine.Position
}

// Whole says that nothing of the history stays.
func (r Removal) Whole() bool {
	return r.prunedTo > r.History.Position && len(r.Bases) == len(r.History.Bases) && len(r.Pieces) == len(r.History.Pieces)
}

// Retain decides what a server removes from the archive. The window is measured back from the end of that server's log, so
// a streamer that stops costs none of it, and it is widened to any backup that is held. A backup that has no dump keeps its base
// and its log. With a window of zero, nothing else stays.
func (index Index) Retain(window time.Duration, c repository.Catalog, server string) (removals []Removal) {
	own := seq.Find(index, func(h *History) bool { return h.Source.Identity == server })
	if window > 0 && (own == nil || len(own.reaches(false)) == 0) {
		return nil
	}
	var start time.Time
	if window > 0 {
		start = own.end().Add(-window)
		for _, b := range c {
			if b.Hold != nil && b.Time.Before(start) {
				start = b.Time
			}
		}
	}
	for _, h := range index {
		if window > 0 && (h.Source.Identity == "" || c.Protects(h.Source.Identity, server) || h != own && h.end().After(own.end())) {
			continue
		}
		if r := h.retain(start, index, c); len(r.Bases)+len(r.Pieces) > 0 || r.Whole() {
			removals = append(removals, r)
		}
	}
	return removals
}

// retain keeps the last base before start and all that follows it. With the zero time it keeps no window.
func (h *History) retain(start time.Time, index Index, c repository.Catalog) Removal {
	first := Base{Base: engine.Base{Start: lastPosition, End: lastPosition}}
	if !start.IsZero() && !h.end().Before(start) {
		first = Base{}
		for _, r := range h.reaches(false) {
			if first.ID == "" || !r.From.After(start) {
				first = r.base
			}
		}
		if first.Time.After(start) {
			first = h.oldestBase() // one whose replay has failed still serves a restore that keeps going
		}
	}
	var kept []Plan
	for _, b := range c {
		if b.Physical() && b.Log.History == h.ID {
			plan, err := index.PlanFor(b.Manifest)
			if err != nil { // what it lacks may be put back
				plan = Plan{Base: h.lastBaseBefore(b.Log.Position), End: b.Log.Position}
			}
			kept = append(kept, plan)
		}
	}
	return Removal{
		History: h, prunedTo: max(h.PrunedTo, first.End),
		Bases: seq.Filter(h.Bases, func(b Base) bool {
			return b.compare(first) < 0 && !slices.ContainsFunc(kept, func(p Plan) bool { return p.Base.ID == b.ID })
		}),
		Pieces: seq.Filter(h.Pieces, func(piece Piece) bool {
			return piece.End <= first.Start && !slices.ContainsFunc(kept, func(p Plan) bool { return p.needs(piece) })
		}),
	}
}

func (h *History) lastBaseBefore(p engine.Position) (last Base) {
	for _, b := range h.Bases {
		if b.End <= p {
			last = b
		}
	}
	return last
}

// Remove shortens the window first, so that what an interrupted removal leaves is not taken for damage.
func (r Removal) Remove(ctx context.Context) error {
	h, whole := r.History, r.Whole()
	if h.PrunedTo = r.prunedTo; !whole && h.PrunedTo > h.Position {
		h.PrunedTo = h.Position + 1 // a streamer may take the history up again
	}
	if err := h.SaveChecks(ctx); err != nil {
		return err
	}
	for _, b := range r.Bases {
		if err := h.removeBase(ctx, b); err != nil {
			return fmt.Errorf("remove base %s: %w", b.ID, err)
		}
	}
	if err := h.archive.deleteAll(ctx, seq.Map(r.Pieces, func(p Piece) string { return p.key(h.ID) })); err != nil || !whole {
		return err
	}
	return h.removeRest(ctx)
}

// removeRest deletes the files that Holdfast could have written, and the head last.
func (h *History) removeRest(ctx context.Context) error {
	unfinished, err := h.bases().Folders(ctx)
	for _, id := range unfinished {
		err = errors.Join(err, h.bases().Remove(ctx, id))
	}
	names, listErr := h.archive.store.List(ctx, h.ID)
	files := seq.Filter(names, func(name string) bool {
		return name == checksFile || strings.HasSuffix(name, ".history") || strings.HasSuffix(name, store.PartialSuffix)
	})
	keys := slices.Concat(h.partial, seq.Map(files, func(name string) string { return path.Join(h.ID, name) }))
	if err := errors.Join(err, listErr, h.archive.deleteAll(ctx, keys)); err != nil {
		return err
	}
	return h.archive.store.Delete(ctx, path.Join(h.ID, headFile))
}

func (a *Archive) deleteAll(ctx context.Context, keys []string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	for _, key := range keys {
		group.Go(func() error { return a.store.Delete(ctx, key) })
	}
	return group.Wait()
}
