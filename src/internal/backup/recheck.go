package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// mostColdRechecks is how many backups a run tries while it finds each to be partly in cold storage.
const mostColdRechecks = 3

// recheck reads back the earlier backup that was checked longest ago. What it finds is no failure of the run.
func (r *run) recheck(ctx context.Context) error {
	kept := seq.Filter(*r.Catalog, func(b repository.Backup) bool { return !slices.Contains(r.Pruned, b.ID) })
	if len(repository.Rechecks{}.Due(kept)) == 0 {
		return nil
	}
	rechecks, err := r.Repository.Rechecks(ctx)
	if err != nil {
		return err
	}
	due := rechecks.Due(kept)
	for _, b := range due[:min(len(due), mostColdRechecks)] {
		// One that cannot be read must not keep the others from their turn.
		rechecks[b.ID] = time.Now().UTC()
		var cold bool
		if cold, err = r.readBack(ctx, b); !cold || err != nil {
			break
		}
	}
	return cmp.Or(err, r.Repository.StoreRechecks(ctx, rechecks, kept))
}

func (r *run) readBack(ctx context.Context, b repository.Backup) (cold bool, err error) {
	reader, err := r.Repository.Open(ctx, b.ID, nil)
	var skipped int
	if err == nil {
		skipped, err = reader.CheckReadableObjects(ctx, r.Work.Jobs, r.Work.Meter)
	}
	f := checksumFinding()
	f.Result = repository.Passed
	switch _, damaged := errors.AsType[repository.DamageError](err); {
	case damaged:
		f = r.failedFinding(ctx, reader, repository.ByChecksum, err)
	case fault.Of(err) == fault.NoBackup:
		return false, nil
	case err != nil:
		return false, fmt.Errorf("backup %s: %w", b.ID, err)
	case skipped > 0:
		f.Message = "skipped " + english.Plural(skipped, "object", "") + " in cold storage; the others matched their checksums"
		f.Summary = f.Message
	}
	f.ID, f.Time = b.ID, time.Now().UTC()
	r.recordFinding(ctx, repository.Recheck, b.Manifest, f)
	if f.Result == repository.Failed || b.Decayed() && skipped == 0 {
		return false, r.Repository.StoreVerdict(ctx, f)
	}
	return skipped > 0, nil
}
