package repository

import (
	"context"
	"path"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// Pin keeps a backup until it is unpinned.
func (r *Repository) Pin(ctx context.Context, id string) error {
	if _, err := r.Find(ctx, id); err != nil {
		return err
	}
	if err := putRecord(ctx, r, id, pinFile, pin{time.Now().UTC()}); err != nil {
		return err
	}
	// A prune that had already looked for a pin may have taken it meanwhile.
	if whole, err := r.hasAny(ctx, id, manifestFile); whole || err != nil {
		return err
	}
	return fault.Errorf(fault.NoBackup, "backup %s has no manifest; it was removed, or has lost it", id)
}

// Unpin releases a backup's pin and its hold.
func (r *Repository) Unpin(ctx context.Context, id string) error {
	if _, err := r.Find(ctx, id); err != nil {
		return err
	}
	for _, name := range []string{pinFile, holdFile} {
		if err := r.store.Delete(ctx, path.Join(id, name)); err != nil {
			return err
		}
	}
	return nil
}
