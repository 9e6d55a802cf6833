package repository

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/progress"
	"github.com/holdfast-db/holdfast/src/internal/seq"
	"github.com/holdfast-db/holdfast/src/internal/store"
)

// recheckedKind is a file of the cache. Losing it only changes which backup is read back next.
const recheckedKind = "rechecked"

// Rechecks has, by their IDs, when backups last had their turn to be read back.
type Rechecks map[string]time.Time

// Rechecks returns those that are stored.
func (r *Repository) Rechecks(ctx context.Context) (Rechecks, error) {
	listed, err := r.listCache(ctx)
	stored := Rechecks{}
	maps.Copy(stored, readCache[Rechecks](ctx, r, listed.newest(recheckedKind)))
	return stored, err
}

// StoreRechecks stores those of the catalog's backups.
func (r *Repository) StoreRechecks(ctx context.Context, all Rechecks, c Catalog) error {
	kept := seq.ToMap(c, func(b Backup) (string, bool) { return b.ID, true })
	maps.DeleteFunc(all, func(id string, _ time.Time) bool { return !kept[id] })
	listed, err := r.listCache(ctx)
	if err == nil {
		_, err = writeCache(ctx, r, listed, recheckedKind, all)
	}
	return err
}

// Due returns the dumps that are good, or were until an object was found damaged. The one checked longest ago is first.
func (rechecks Rechecks) Due(c Catalog) Catalog {
	due := seq.Filter(c, func(b Backup) bool { return (b.Good() || b.Decayed()) && !b.Physical() })
	checked := func(b Backup) time.Time {
		return slices.MaxFunc([]time.Time{b.Verdict.Time, rechecks[b.ID]}, time.Time.Compare)
	}
	slices.SortFunc(due, func(a, b Backup) int { return checked(a).Compare(checked(b)) })
	return due
}

// Decayed says that a backup was good until an object no longer matched its checksum.
func (b Backup) Decayed() bool {
	return b.Refused == nil && b.Verdict != nil && b.Verdict.failedChecksum() && b.Verdict.PassedBefore
}

// CheckReadableObjects is CheckObjects that skips those in cold storage, and counts them.
func (r *Reader) CheckReadableObjects(ctx context.Context, jobs int, meter progress.Meter) (skipped int, err error) {
	var cold atomic.Int64
	err = r.eachObject(ctx, r.Objects, jobs, meter, func(ctx context.Context, i int) error {
		err := r.readStored(ctx, r.Objects[i].Name, readNothing)
		if errors.Is(err, store.ErrCold) {
			cold.Add(1)
			return nil
		}
		return err
	})
	return int(cold.Load()), err
}
