package repository

import (
	"fmt"
	"slices"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// Choose returns the newest good backup, or the newest from no later than before if that is not
// zero. Where that one may not be what the caller means, it fails and asks for an ID.
func (c Catalog) Choose(before time.Time) (Backup, error) {
	if !before.IsZero() {
		c = slices.DeleteFunc(slices.Clone(c), func(b Backup) bool { return b.Time.After(before) })
	}
	newest, ok := c.Newest(func(b Backup) bool { return b.Good() || b.Refused != nil })
	switch {
	case !ok:
		return Backup{}, c.errNoneGood(before)
	case newest.Refused != nil:
		return Backup{}, fmt.Errorf("%w; name an older backup to use that instead", newest.Refusal())
	}
	if held, ok := c.Newest(func(b Backup) bool { return b.heldForLoss(newest) && b.ID != newest.ID && !b.Time.After(newest.Time) }); ok {
		return Backup{}, fault.Errorf(fault.Ambiguous, "%s, so name the backup that you want: %s from before, or %s, the newest",
			held.Hold, held.ID, newest.ID)
	}
	if otherWriters := c.OtherWriters(); len(otherWriters) > 0 {
		return Backup{}, fault.Errorf(fault.Ambiguous, "%s; name the backup that you want", otherWriters)
	}
	return newest, nil
}

func (c Catalog) errNoneGood(before time.Time) error {
	var when string
	if !before.IsZero() {
		when = " from before " + before.UTC().Format(time.RFC3339)
	}
	if len(c) == 0 {
		return fault.Errorf(fault.NoBackup, "the repository has no backup%s", when)
	}
	// Not NoBackup: there is data here, and nobody may conclude that there is none.
	return fault.Errorf(fault.Ambiguous, "the repository has no good backup%s: %d failed verification or had none; "+
		"verify %s, the newest, or name it to try it anyway", when, len(c), c[0].ID)
}

// Refusal is Refused with the backup's ID and a reason.
func (b Backup) Refusal() error {
	err := fmt.Errorf("backup %s cannot be read: %w", b.ID, b.Refused)
	if fault.Of(err) == fault.Failed {
		return fault.With(fault.Damaged, err)
	}
	return err
}
