package archive

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// CheckAll reads every piece and base back, which needs no key, and returns all the damage that there is.
func (h *History) CheckAll(ctx context.Context, work engine.Work) (damage []error, err error) {
	h.Damaged, h.Missing = nil, nil
	for i := range h.Bases {
		h.Bases[i].Read, h.Bases[i].Damaged = false, false
	}
	return h.Check(ctx, 0, work)
}

// Check reads back the pieces from a position on, and the bases that have not been read, and looks for holes in the
// whole log. It notes the damage in h.Checks, and returns what was not known before.
func (h *History) Check(ctx context.Context, from engine.Position, work engine.Work) (damage []error, err error) {
	holes := h.holes()
	for _, hole := range holes {
		if !slices.Contains(h.Missing, hole.Start) {
			damage = append(damage, errMissing(h.ID, hole.Start, hole.End))
		}
	}
	h.Missing = seq.Map(holes, func(hole Piece) engine.Position { return hole.Start })
	more, err := h.checkPieces(ctx, from, work)
	if damage = append(damage, more...); err != nil {
		return nil, err
	}
	for _, b := range seq.Filter(h.Bases, func(b Base) bool { return (!b.Read || b.gone) && !b.Damaged }) {
		reader, err := h.openBase(ctx, b, nil)
		if err == nil {
			err = reader.CheckObjects(ctx, work.Jobs, work.Meter)
		}
		if err = (Plan{History: h, Base: b}).BaseError(err); errors.Is(err, errBaseDamaged) {
			h.base(b.ID).Damaged, damage = true, append(damage, err)
		} else if err != nil {
			return nil, err
		}
		h.base(b.ID).Read = true
	}
	return damage, nil
}

func (h *History) checkPieces(ctx context.Context, from engine.Position, work engine.Work) (damage []error, err error) {
	pieces := withoutCovered(seq.Filter(h.Pieces, func(p Piece) bool { return p.End > from && !slices.Contains(h.Damaged, p.Name) }))
	if len(pieces) == 0 {
		return nil, nil
	}
	work.Meter.Stage("read back the log", int64(len(pieces)))
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(work.Jobs, 1))
	for _, p := range pieces {
		group.Go(func() error {
			defer work.Meter.Advance(1)
			_, err := h.archive.readStored(ctx, h.ID, p)
			if isGone(err) { // it has been merged, or the next listing has a hole
				return nil
			} else if fault.Of(err) != fault.Damaged {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			h.Damaged, damage = append(h.Damaged, p.Name), append(damage, err)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	h.ReadTo = max(h.ReadTo, pieces[len(pieces)-1].End)
	return damage, nil
}

// PlansToProve returns the replays that leave no base and no log up to a point unproven: from the last base before
// what is proven, and from each that has never been replayed.
func (h *History) PlansToProve(point repository.LogPoint) []Plan {
	plans := seq.Filter(h.PlansTo(point), func(p Plan) bool { return p.Base.MismatchAfter == nil && p.Base.End >= h.PrunedTo })
	first := 0
	for i, p := range plans {
		if p.Base.Replayed {
			first = i
		}
	}
	return plans[first:]
}

// PlansToBreaks returns the replays of log that no snapshot follows, as it ends in a gap. They can only show that it applies.
func (h *History) PlansToBreaks() (plans []Plan) {
	for _, b := range h.Breaks {
		s := seq.Find(h.stretches(), func(s stretch) bool { return s.Position == b.From.Position })
		if s.Position > max(h.ReadTo, h.Proven.Position) {
			all := h.PlansToProve(repository.LogPoint{Position: s.Position, Timeline: s.timelineBefore(s.Position)})
			plans = append(plans, all[:min(len(all), 1)]...)
		}
	}
	return plans
}

// NoteMatch records a replay that had the source's rows.
func (h *History) NoteMatch(p Plan, at Point) {
	b := h.base(p.Base.ID)
	b.Read, b.Replayed = true, true
	// The snapshots of an idle MySQL server all have the same position.
	if cmp.Or(cmp.Compare(at.Position, h.Proven.Position), at.Time.Compare(h.Proven.Time)) > 0 {
		h.Proven = at
	}
}

// NoteFailure records a replay that failed for a fault of the archive. provenBefore is h.Proven from before any replay
// to the same snapshot.
func (h *History) NoteFailure(p Plan, cause error, provenBefore Point) {
	if damage, ok := errors.AsType[DamageError](cause); ok {
		if damage.Piece.Name != "" && !slices.Contains(h.Damaged, damage.Piece.Name) {
			h.Damaged = append(h.Damaged, damage.Piece.Name)
		}
		return
	}
	if errors.Is(cause, errBaseDamaged) {
		h.base(p.Base.ID).Damaged = true
		return
	}
	// A replay from an older base passes through the same log.
	for i := range h.Bases {
		b := &h.Bases[i]
		if b.ID == p.Base.ID || b.compare(p.Base) < 0 && p.Base.Replayed {
			limit := Point{}
			if b.Replayed {
				limit = provenBefore
			}
			b.MismatchAfter = cmp.Or(b.MismatchAfter, &limit)
		}
	}
}
