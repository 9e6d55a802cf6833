package archive

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// Plan is a base, and the log that is replayed on it.
type Plan struct {
	History *History
	Base    Base
	// Time is what to restore. If it is zero, End is.
	Time time.Time
	// End is as far as the log may be needed.
	End engine.Position
	// PastMismatch says that a replay of this stretch has failed before.
	PastMismatch bool

	log stretch
}

func (p Plan) needs(piece Piece) bool { return piece.End > p.Base.Start && piece.Start < p.End }

// Bytes returns the room that the replay needs: the files, and as much again as the log could add to them.
func (p Plan) Bytes() int64 {
	const serversOwn = 512 << 20
	return p.Base.Bytes + min(2*int64(p.End-p.Base.End), p.Base.Bytes) + serversOwn
}

// ID names the moment of a plan in its history. It has the form of a backup's ID, with a fraction of a second.
func (p Plan) ID() string { return p.Time.UTC().Format(pieceTime) + "-" + suffixOf(p.History.ID) }

func suffixOf(id string) string { return id[strings.LastIndexByte(id, '-')+1:] }

// Moment is a time to restore.
type Moment struct {
	Time time.Time
	// History is the end of a history's ID, or empty for whichever has that time.
	History string
}

// ParseID reads what Plan.ID has written.
func ParseID(id string) (Moment, bool) {
	text, history, _ := strings.Cut(id, "-")
	at, err := time.Parse(pieceTime, text)
	return Moment{at, history}, err == nil && history != ""
}

// PlanAt returns the plan from the newest base before a moment. It refuses one that is outside the window, or in a gap.
func (index Index) PlanAt(at Moment, pastMismatch bool) (Plan, error) {
	at.Time = at.Time.UTC().Truncate(time.Microsecond)
	if at.History != "" {
		index = seq.Filter(index, func(h *History) bool { return suffixOf(h.ID) == at.History })
	}
	plans := index.plansAt(at.Time, false)
	if len(plans) == 0 && pastMismatch {
		plans = index.plansAt(at.Time, true)
	}
	switch len(plans) {
	case 0:
		return Plan{}, index.errOutside(at.Time)
	case 1:
		return plans[0], nil
	}
	return Plan{}, fault.Errorf(fault.Ambiguous, "more than one server was writing to this repository at %s; "+
		"name the one that you want as the backup: %s", formatTime(at.Time), engine.Some(seq.Map(plans, Plan.Describe)))
}

// Describe gives the plan's ID, and what tells its server from another.
func (p Plan) Describe() string {
	return fmt.Sprintf("%s (server %s, archived since %s)", p.ID(), p.History.Source.Identity, p.History.Began.Format(time.RFC3339))
}

// plansAt returns a plan for each history that has the time.
func (index Index) plansAt(t time.Time, pastMismatch bool) (plans []Plan) {
	for _, h := range index {
		for _, r := range slices.Backward(h.reaches(pastMismatch)) {
			if t.Before(r.From) || t.After(r.To) {
				continue
			}
			last := seq.Find(r.log.pieces, func(p Piece) bool { return !p.Time.Before(t) })
			end := max(cmp.Or(last.End, r.log.Position), r.base.End)
			plans = append(plans, Plan{History: h, Base: r.base, Time: t, End: end, PastMismatch: pastMismatch, log: r.log})
			break
		}
	}
	return plans
}

func (index Index) errOutside(t time.Time) error {
	var before, after time.Time
	for _, r := range index.reaches(false) {
		if r.To.Before(t) {
			before = later(before, r.To)
		} else if after.IsZero() {
			after = r.From
		}
	}
	var why string
	switch {
	case len(index) == 0:
		why = "the repository has no archive of the log; restore a backup from before that time"
	case before.IsZero() && after.IsZero():
		why = "the archive has no base that can be replayed; the next run takes one"
	case before.IsZero():
		why = "it is before the recovery window; the earliest time that can be is " + formatTime(after)
	case !after.IsZero():
		why = fmt.Sprintf("it is in a gap; the nearest times that can be are %s and %s", formatTime(before), formatTime(after))
	case t.After(index[0].end()):
		why = "it is after the recovery window; the latest time that can be is " + formatTime(before)
	default:
		why = "it is in a gap; the latest time that can be is " + formatTime(before)
	}
	if len(index.plansAt(t, true)) > 0 {
		why += "; the log is there, but a replay of it has failed or differed, and a restore that keeps going tries it all the same"
	}
	return fault.Errorf(fault.OutsideWindow, "%s cannot be restored: %s", formatTime(t), why)
}

// PlansTo returns a plan for each base that the log leads from to a point, the oldest first.
func (h *History) PlansTo(point repository.LogPoint) (plans []Plan) {
	stretches := h.stretches()
	for _, b := range h.Bases {
		s, usable := stretchOf(stretches, b)
		if usable && b.End <= point.Position && s.leadsTo(b, point.Position, point.Timeline) {
			failed := b.MismatchAfter != nil && b.MismatchAfter.Position < point.Position
			plans = append(plans, Plan{History: h, Base: b, End: point.Position, PastMismatch: failed, log: s})
		}
	}
	return plans
}

// PlanFor returns the plan for a backup that has no dump. It prefers a base whose replay has not failed.
func (index Index) PlanFor(m repository.Manifest) (Plan, error) {
	var plans []Plan
	if h := seq.Find(index, func(h *History) bool { return h.ID == m.Log.History }); h != nil {
		plans = h.PlansTo(*m.Log)
	}
	if sound := seq.Filter(plans, func(p Plan) bool { return !p.PastMismatch }); len(sound) > 0 {
		plans = sound
	}
	if len(plans) == 0 {
		return Plan{}, fault.Errorf(fault.Damaged, "backup %s has no dump, and archive/%s lacks its base or its log", m.ID, m.Log.History)
	}
	return plans[len(plans)-1], nil
}
