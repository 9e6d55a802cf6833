package backup

import (
	"context"
	"slices"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// copyMark is on the database that a DatabaseCopy has put in place. It names no backup, so that marks do not pile up.
func copyMark(owner, database string) engine.Mark {
	return engine.Mark{Key: engine.CopyKeyPrefix + owner, BackupID: "-", Last: true, Database: database}
}

// displacedKey is that of the mark on an earlier copy that a DatabaseCopy has set aside from a target.
func displacedKey(owner, target string) string {
	return engine.CopyKeyPrefix + owner + ":displaced:" + engine.StagingName(target)
}

// dropEarlierDisplaced keeps only the copy that has just been displaced. One that a person has renamed stays too.
func (s Service) dropEarlierDisplaced(ctx context.Context, r *restoreState, opts RestoreOptions, restored engine.Restored) {
	key := displacedKey(opts.Copy, restored.Database)
	for _, name := range restored.Displaced {
		if err := r.server.AddMark(ctx, engine.Mark{Key: key, BackupID: "-", Last: true, Database: name}); err != nil {
			s.Work.Warn(fault.CleanupFailed, "the next copy will not drop database %q, so drop it by hand: %v", name, err)
		}
	}
	for _, m := range r.marks {
		if m.Key != key || !engine.IsDatedName(m.Database) || slices.Contains(restored.Displaced, m.Database) {
			continue
		}
		if err := r.server.Drop(ctx, m.Database, opts.Disconnect); err != nil {
			s.Work.Warn(fault.CleanupFailed, "database %q, an earlier copy, is left for the next one to drop: %v", m.Database, err)
		}
	}
}
