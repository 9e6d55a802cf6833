package archive

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/seq"
	"github.com/holdfast-db/holdfast/src/internal/store"
)

// History is the index of one server's log, from its creation, restore or major upgrade on.
type History struct {
	Head
	Checks
	// Pieces are by their start, the longest first.
	Pieces []Piece

	archive *Archive
	// partial are the keys of uploads that a streamer has not finished.
	partial []string
	// unfinished says that a folder of the bases has no manifest.
	unfinished bool
}

// Checks is what runs have found out about a history. If it is lost, the next run checks and proves all again.
type Checks struct {
	// Server is the identity that the server has in the repository's catalog, which a streamer does not read.
	Server string `json:"server,omitempty"`
	// Databases are those that the runs back up, or empty for all.
	Databases []string `json:"databases,omitempty"`
	// Bases are the oldest first. Their manifests are read only for those that this list lacks.
	Bases []Base `json:"bases"`
	// ReadTo is how far the pieces have been read back.
	ReadTo engine.Position `json:"readTo"`
	// Proven is the last snapshot whose rows a replay had. Unprovable says that runs have ceased to be able to replay.
	Proven     Point `json:"proven,omitzero"`
	Unprovable bool  `json:"unprovable,omitempty"`
	// PrunedTo is the End of the oldest base of the window. What is left before it serves single backups.
	PrunedTo engine.Position `json:"prunedTo,omitempty"`
	// Damaged are the names of pieces, and Missing the starts of holes, that have been reported.
	Damaged []string          `json:"damaged,omitempty"`
	Missing []engine.Position `json:"missing,omitempty"`
}

// Base is a copy of the server's files or a dump, and what is known of it. A dump's ID is that of its backup.
type Base struct {
	ID string `json:"id"`
	engine.Base
	// StoredBytes is its size in the store.
	StoredBytes int64 `json:"storedBytes"`
	// Origin is as in repository.Manifest.
	Origin string `json:"origin,omitempty"`
	// Read says that its objects have been read back, and Replayed that a replay of it had the source's rows.
	Read     bool `json:"read,omitempty"`
	Replayed bool `json:"replayed,omitempty"`
	Damaged  bool `json:"damaged,omitempty"`
	// MismatchAfter is set once a replay from it has failed. It is the last point that is known to be right, or zero.
	MismatchAfter *Point `json:"mismatchAfter,omitempty"`

	// gone says that the repository no longer has the dump.
	gone bool
}

// compare orders bases by their age. The dumps of an idle server all have the same position.
func (b Base) compare(other Base) int {
	return cmp.Or(cmp.Compare(b.End, other.End), b.Time.Compare(other.Time))
}

// Index is all histories, the one that reaches furthest first.
type Index []*History

// Index reads the index. If any part of the store cannot be read it fails, and never gives less.
func (a *Archive) Index(ctx context.Context) (Index, error) {
	ids, err := a.historyIDs(ctx)
	if err != nil {
		return nil, err
	}
	var index Index
	for _, id := range ids {
		h, err := a.History(ctx, id)
		if err != nil {
			return nil, err
		}
		index = append(index, h)
	}
	slices.SortStableFunc(index, func(a, b *History) int { return b.end().Compare(a.end()) })
	return index, nil
}

// History reads one history's index.
func (a *Archive) History(ctx context.Context, id string) (h *History, err error) {
	h = &History{archive: a}
	// The head is read before the pieces, so it claims none that came later.
	if h.Head, err = a.Head(ctx, id); err != nil {
		return nil, err
	}
	h.ID = id
	if h.Checks, err = getRecord[Checks](ctx, a, path.Join(id, checksFile)); err != nil {
		return nil, err
	}
	known := seq.ToMap(h.Bases, func(b Base) (string, Base) { return b.ID, b })
	h.Bases = nil
	if err := cmp.Or(h.listBases(ctx, known), h.listDumps(ctx, known)); err != nil {
		return nil, err
	}
	h.Source.Identity = cmp.Or(h.Server, h.Source.Identity)
	// A listing that a merge ran through can have a hole.
	for range 2 {
		if err = h.listLog(ctx); err != nil || len(h.holes()) == 0 {
			break
		}
	}
	return h, err
}

func (h *History) listLog(ctx context.Context) error {
	folders, err := h.archive.logFolders(ctx, h.ID)
	if err == nil {
		h.Pieces, h.partial, err = h.archive.listPieces(ctx, folders...)
	}
	return err
}

// bases returns the folder of the bases that are files. Each is stored like a backup.
func (h *History) bases() *repository.Repository {
	return repository.New(store.Folder(h.archive.store, path.Join(h.ID, baseFolder)))
}

func (h *History) listBases(ctx context.Context, known map[string]Base) error {
	ids, err := h.bases().Folders(ctx)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if b, ok := known[id]; ok && h.Format != 0 {
			h.Bases = append(h.Bases, b)
			continue
		}
		switch reader, err := h.bases().Open(ctx, id, nil); {
		case fault.Of(err) == fault.NoBackup || fault.Of(err) == fault.Damaged:
			h.unfinished = true
		case err != nil:
			return fmt.Errorf("read a base of archive/%s: %w", h.ID, err)
		case reader.Base != nil && isBlockSize(reader.Base.BlockBytes):
			h.addBase(reader.Manifest, known[id])
		}
	}
	return nil
}

// addBase also fills in what a lost head would have said.
func (h *History) addBase(m repository.Manifest, known Base) Base {
	b := known
	b.ID, b.Base, b.StoredBytes, b.Origin = m.ID, *m.Base, m.Bytes, m.Origin
	h.Bases = append(h.Bases, b)
	slices.SortFunc(h.Bases, Base.compare)
	if h.Format == 0 {
		h.Engine, h.Source, h.BlockBytes = m.Engine, m.Source, b.BlockBytes
	}
	return b
}

// SaveChecks stores h.Checks.
func (h *History) SaveChecks(ctx context.Context) error {
	return putRecord(ctx, h.archive, path.Join(h.ID, checksFile), h.Checks)
}

// end returns the time up to which the history's streamer has archived.
func (h *History) end() time.Time {
	end := h.Time
	if len(h.Pieces) > 0 {
		end = later(end, h.Pieces[len(h.Pieces)-1].Time)
	}
	for _, p := range h.dumpPoints() {
		end = later(end, p.Time)
	}
	return end
}

// stretch is log without a hole.
type stretch struct {
	pieces []Piece
	start  engine.Position
	Point
}

func (h *History) stretches() (all []stretch) {
	sound := seq.Filter(h.Pieces, func(p Piece) bool { return !slices.Contains(h.Damaged, p.Name) })
	for _, p := range withoutCovered(sound) {
		if len(all) == 0 || p.Start > all[len(all)-1].Position {
			all = append(all, stretch{start: p.Start})
		}
		s := &all[len(all)-1]
		s.pieces, s.Position, s.Time = append(s.pieces, p), p.End, later(s.Time, p.Time)
	}
	for _, end := range append(seq.Map(h.Breaks, func(b Break) Point { return b.From }), h.Point) {
		i := slices.IndexFunc(all, func(s stretch) bool { return s.has(end.Position) })
		switch {
		case i < 0 && h.Cursor != nil:
			// A dump needs no log before it, so it is a base also where the piece before it is pruned or lost.
			all = append(all, stretch{start: end.Position, Point: end})
		case i >= 0 && all[i].Position == end.Position:
			// The time goes on while an idle server writes no log.
			all[i].Time = later(all[i].Time, end.Time)
		}
	}
	slices.SortStableFunc(all, func(a, b stretch) int { return cmp.Compare(a.start, b.start) })
	for _, p := range h.dumpPoints() {
		if i := slices.IndexFunc(all, func(s stretch) bool { return s.has(p.Position) }); i >= 0 {
			all[i].Time = later(all[i].Time, p.Time)
		}
	}
	return all
}

func (s stretch) has(p engine.Position) bool { return s.start <= p && p <= s.Position }

// leadsTo says whether the stretch continues a base as far as a point.
func (s stretch) leadsTo(b Base, p engine.Position, timeline uint32) bool {
	if b.Dump != nil {
		return s.has(b.Start) && s.has(b.Dump.Reached) && s.has(p)
	}
	return s.start <= b.Start && s.timelineBefore(p) == timeline
}

// timelineBefore returns the timeline of the byte before a position, or zero if the stretch lacks it.
func (s stretch) timelineBefore(p engine.Position) uint32 {
	i, _ := slices.BinarySearchFunc(s.pieces, p, func(piece Piece, p engine.Position) int { return cmp.Compare(piece.End, p) })
	if i == len(s.pieces) || p <= s.start {
		return 0
	}
	return s.pieces[i].Timeline
}

// stretchOf returns the log that continues a base. One that was taken of commits which a failover discarded has none.
func stretchOf(all []stretch, b Base) (stretch, bool) {
	s := seq.Find(all, func(s stretch) bool { return s.leadsTo(b, b.End, b.Timeline) })
	return s, s.Position > 0 && !b.Damaged && !b.gone
}

// oldestBase returns that of the window, or the zero value.
func (h *History) oldestBase() Base {
	return seq.Find(h.Bases, func(b Base) bool { return b.End >= h.PrunedTo })
}

// holes returns the log that has been stored and is gone, from the oldest base of the window on.
func (h *History) holes() (holes []Piece) {
	at := h.oldestBase().Start
	if at == 0 {
		return nil
	}
	present := slices.Concat(withoutCovered(h.Pieces), seq.Map(h.Breaks, func(b Break) Piece { return Piece{Start: b.From.Position, End: b.To} }))
	slices.SortFunc(present, func(a, b Piece) int { return cmp.Compare(a.Start, b.Start) })
	for _, p := range append(present, Piece{Start: h.Position}) {
		if p.Start > at {
			holes = append(holes, Piece{Start: at, End: p.Start})
		}
		at = max(at, p.End)
	}
	return holes
}
