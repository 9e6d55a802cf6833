package repository

import (
	"context"
	"encoding/json"
	"path"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// pins says who keeps a backup. They share one file, which is all that release 0.1.0 looks for.
type pins struct {
	Time    time.Time `json:"time"`
	User    bool      `json:"user,omitempty"`
	Archive bool      `json:"neededByArchive,omitempty"`
}

func (r *Repository) readPins(ctx context.Context, id string) (p pins, err error) {
	data, found, err := r.get(ctx, path.Join(id, pinFile), maxRecordBytes)
	_ = json.Unmarshal(data, &p) // whatever else the file says, it is a user's pin
	p.User = p.User || found && !p.Archive
	return p, err
}

func (r *Repository) changePins(ctx context.Context, id string, change func(*pins)) error {
	p, err := r.readPins(ctx, id)
	if err != nil {
		return err
	}
	r.noteChange(ctx, id)
	if change(&p); !p.User && !p.Archive {
		return r.store.Delete(ctx, path.Join(id, pinFile))
	}
	p.Time = time.Now().UTC()
	return putRecord(ctx, r, id, pinFile, p)
}

// Pin keeps a backup until it is unpinned.
func (r *Repository) Pin(ctx context.Context, id string) error {
	return r.pin(ctx, id, func(p *pins) { p.User = true })
}

// PinBase keeps a dump until UnpinBase, whatever a user pins or unpins.
func (r *Repository) PinBase(ctx context.Context, id string) error {
	return r.pin(ctx, id, func(p *pins) { p.Archive = true })
}

func (r *Repository) pin(ctx context.Context, id string, change func(*pins)) error {
	if _, err := r.Find(ctx, id); err != nil {
		return err
	}
	if err := r.changePins(ctx, id, change); err != nil {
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
	if err := r.changePins(ctx, id, func(p *pins) { p.User = false }); err != nil {
		return err
	}
	return r.store.Delete(ctx, path.Join(id, holdFile))
}

// UnpinBase leaves a dump to the rules of retention. The dump need not exist.
func (r *Repository) UnpinBase(ctx context.Context, id string) error {
	return r.changePins(ctx, id, func(p *pins) { p.Archive = false })
}
