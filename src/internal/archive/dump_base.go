package archive

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// The bases of a logical log are the ordinary dumps. Each stays where it is, pinned, and has a record in its history.

// dumpRecord is the file dumps/<ID>.json.
type dumpRecord struct {
	Engine string      `json:"engine"`
	Source engine.Info `json:"source"`
	Base   engine.Base `json:"base"`
}

func (h *History) dumpKey(id string) string { return path.Join(h.ID, dumpFolder, id+".json") }

// Path is the base's place in its history's folder.
func (b Base) Path() string {
	if b.Dump != nil {
		return path.Join(dumpFolder, b.ID+".json")
	}
	return path.Join(baseFolder, b.ID)
}

func (h *History) listDumps(ctx context.Context, known map[string]Base) error {
	names, err := h.archive.store.List(ctx, path.Join(h.ID, dumpFolder))
	if err != nil || len(names) == 0 {
		return err
	}
	backups, err := h.archive.backups.Folders(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		id := strings.TrimSuffix(name, ".json")
		if !repository.IsID(id) {
			continue
		}
		b, isKnown := known[id]
		record := dumpRecord{Base: b.Base}
		if !isKnown || h.Format == 0 {
			if record, err = getRecord[dumpRecord](ctx, h.archive, h.dumpKey(id)); err != nil {
				return fmt.Errorf("read a base of archive/%s: %w", h.ID, err)
			}
		}
		if base := record.Base; base.Dump != nil && isBlockSize(base.BlockBytes) {
			b.gone = !slices.Contains(backups, id)
			h.addBase(repository.Manifest{ID: id, Engine: record.Engine, Source: record.Source, Base: &base}, b)
		}
	}
	return nil
}

// AddDump makes a base of a good backup. before is a cursor of this history from before the snapshot, and the log must
// have passed the snapshot by now. proven says that no replay of an earlier base is owed for the log up to it.
func (h *History) AddDump(ctx context.Context, m repository.Manifest, at engine.Snapshot, before engine.Cursor, proven bool) error {
	base := engine.Base{
		Start: before.Boundary, End: before.Boundary, Time: at.Time, BlockBytes: h.BlockBytes,
		Bytes: seq.Sum(m.Databases, func(d repository.Total) int64 { return d.SourceBytes }),
		Dump:  &engine.DumpBase{Snapshot: at, Header: before.Header, Reached: h.Position},
	}
	if err := h.archive.backups.PinBase(ctx, m.ID); err != nil {
		return err
	}
	if err := putRecord(ctx, h.archive, h.dumpKey(m.ID), dumpRecord{m.Engine, m.Source, base}); err != nil {
		return err
	}
	h.addBase(repository.Manifest{ID: m.ID, Base: &base}, Base{Read: true, Replayed: proven})
	return nil
}

// KeepDumps pins each base again whose pin has been lost, as it is when release 0.1.0 pins or unpins it. It unpins the
// server's dumps that a killed run has pinned and not recorded, so the caller must hold the run's lock.
func (index Index) KeepDumps(ctx context.Context, c repository.Catalog, server string) (err error) {
	if len(index) == 0 {
		return nil
	}
	backups := index[0].archive.backups
	for _, b := range c {
		needed := slices.ContainsFunc(index, func(h *History) bool {
			return slices.ContainsFunc(h.Bases, func(base Base) bool { return base.Dump != nil && base.ID == b.ID })
		})
		if needed && !b.IsBase {
			err = backups.PinBase(ctx, b.ID)
		} else if !needed && b.IsBase && b.Source.Identity == server {
			err = backups.UnpinBase(ctx, b.ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// dumpPoints are what the dumps have shown: that the log had every commit up to their snapshots.
func (h *History) dumpPoints() (points []Point) {
	for _, b := range h.Bases {
		if b.Dump != nil {
			points = append(points, Point{b.Dump.Reached, b.Time})
		}
	}
	return points
}

func (h *History) openBase(ctx context.Context, b Base, identities repository.Identities) (*repository.Reader, error) {
	if b.Dump != nil {
		return h.archive.backups.Open(ctx, b.ID, identities)
	}
	return h.bases().Open(ctx, b.ID, identities)
}

func (h *History) removeBase(ctx context.Context, b Base) error {
	if b.Dump == nil {
		return h.bases().Remove(ctx, b.ID)
	}
	// In this order, an interruption leaves no pin that nothing would release.
	if err := h.archive.backups.UnpinBase(ctx, b.ID); err != nil {
		return err
	}
	return h.archive.store.Delete(ctx, h.dumpKey(b.ID))
}

// logicalTarget has all the log of the plan, by its timelines.
func (p Plan) logicalTarget() engine.RecoveryTarget {
	target := engine.RecoveryTarget{End: p.End, Time: p.Time}
	var timeline uint32
	for _, piece := range seq.Filter(p.log.pieces, p.needs) {
		if piece.Timeline != timeline {
			timeline, target.Spans = piece.Timeline, append(target.Spans, engine.LogSpan{From: max(piece.Start, p.Base.Start)})
		}
		target.Spans[len(target.Spans)-1].To = min(piece.End, p.End)
	}
	return target
}
