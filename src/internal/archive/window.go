package archive

import (
	"slices"
	"time"
)

// Window says what an archive can restore. Its JSON is a promise to scripts.
type Window struct {
	// From is nil until there is a base.
	From *time.Time `json:"from"`
	// To is how far the store has the log. It is nil if nothing has been archived.
	To *time.Time `json:"to"`
	// ProvenTo is the last snapshot that a replay reached with the source's rows.
	ProvenTo *time.Time `json:"provenTo"`
	// Gaps cannot be restored, but their ends can, unless the last one ends at To.
	Gaps []Span `json:"gaps"`
}

// Span is a span of time.
type Span struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

func (s Span) String() string { return formatTime(s.From) + " to " + formatTime(s.To) }

// reach is the times that one base can be replayed to.
type reach struct {
	Span
	base Base
	log  stretch
}

// reaches returns those of the window's bases. With pastMismatch they go on where a replay has failed.
func (h *History) reaches(pastMismatch bool) (all []reach) {
	stretches := h.stretches()
	for _, b := range h.Bases {
		s, usable := stretchOf(stretches, b)
		to := s.Time
		if b.MismatchAfter != nil && !pastMismatch && b.MismatchAfter.Time.Before(to) {
			to = b.MismatchAfter.Time
		}
		if usable && b.End >= h.PrunedTo && !to.Before(b.Time) {
			all = append(all, reach{Span{b.Time, to}, b, s})
		}
	}
	return all
}

// reaches returns those of all histories, by their start.
func (index Index) reaches(pastMismatch bool) (all []reach) {
	for _, h := range index {
		all = append(all, h.reaches(pastMismatch)...)
	}
	slices.SortStableFunc(all, func(a, b reach) int { return a.From.Compare(b.From) })
	return all
}

// Window returns what can be restored without keeping going.
func (index Index) Window() Window {
	w := Window{Gaps: []Span{}}
	if len(index) == 0 || index[0].end().IsZero() {
		return w
	}
	w.To = new(index[0].end())
	reaches := index.reaches(false)
	if len(reaches) == 0 {
		return w
	}
	w.From = new(reaches[0].From)
	reached := *w.From
	for _, r := range append(reaches, reach{Span: Span{From: *w.To}}) {
		if r.From.After(reached) {
			w.Gaps = append(w.Gaps, Span{reached, r.From})
		}
		reached = later(reached, r.To)
	}
	proven := slices.MaxFunc(index, func(a, b *History) int { return a.Proven.Time.Compare(b.Proven.Time) }).Proven.Time
	if !proven.IsZero() && !index[0].Unprovable {
		w.ProvenTo = new(slices.MinFunc([]time.Time{proven, *w.To}, time.Time.Compare))
	}
	return w
}

// Latest returns the last time that can be restored, or the zero time if there is none.
func (index Index) Latest(pastMismatch bool) (latest time.Time) {
	for _, r := range index.reaches(pastMismatch) {
		latest = later(latest, r.To)
	}
	return latest
}

const (
	// overlapSlack allows for the clocks of two servers.
	overlapSlack = 5 * time.Second
	// retirement is how long after its last log another writer is forgotten.
	retirement = 72 * time.Hour
)

// OtherWriter returns a history that has recently been written at the same time as the furthest one, or nil.
func (index Index) OtherWriter() *History {
	for _, h := range index[min(1, len(index)):] {
		overlap := h.end().Sub(later(h.Began, index[0].Began))
		if overlap > overlapSlack && index[0].end().Sub(h.end()) < retirement && h.Format != 0 && index[0].Format != 0 {
			return h
		}
	}
	return nil
}
