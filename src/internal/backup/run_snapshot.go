package backup

import (
	"context"
	"errors"
	"fmt"

	"github.com/holdfast-db/holdfast/src/internal/archive"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// This file is what a run does for a logical log, whose bases are the dumps themselves.

// checkSnapshot finds all that would keep the run's dump from being a base.
func (r *run) checkSnapshot(ctx context.Context) error {
	server, ok := r.server.(engine.SnapshotServer)
	if !ok {
		return nil
	} else if r.PointInTime.Physical {
		return fault.Errorf(fault.Unsupported, "only PostgreSQL has physical backups, and this server's log is replayed on its dumps; "+
			"use the logical method")
	}
	return server.CheckSnapshot(ctx, r.databaseNames())
}

func (r *run) databaseNames() []string {
	return seq.Map(r.Outcome.Databases, func(d engine.Size) string { return d.Name })
}

// dumpTogether returns nothing if each database has to be dumped alone.
func (r *run) dumpTogether(ctx context.Context, sinks []repository.Sink) (databases []engine.Database, err error) {
	server, ok := r.server.(engine.SnapshotServer)
	if !ok || r.archiving == nil {
		return nil, nil
	}
	var at engine.Snapshot
	to := seq.Map(sinks, func(sink repository.Sink) engine.Sink { return sink })
	err = r.retryingDump(ctx, sinks, func() (err error) {
		databases, at, err = server.DumpTogether(ctx, r.databaseNames(), to, r.dumpOptions())
		return err
	})
	switch {
	case errors.Is(err, engine.ErrNoSnapshot) && ctx.Err() == nil:
		r.Work.Warn(fault.BaseFailed, "the backup is no base for point-in-time recovery, as %v", err)
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("backup failed: %w", err)
	}
	r.archiving.snapshot, r.archiving.before = &at, *r.archiving.history.Cursor
	return databases, nil
}

// awaitSnapshot waits until the log has the dump's transactions, which gives the dump a position.
func (a *archiving) awaitSnapshot(ctx context.Context) error {
	err := a.reloadAt(ctx, func(h archive.Head) bool { return a.source.Passed(h, a.snapshot.Transactions) })
	if err != nil {
		return err
	}
	a.end.Position = a.history.Position
	for i := range a.snapshots {
		a.snapshots[i].Position = a.end.Position
	}
	return nil
}

// proveDump replays the last base to this dump, and makes that the next base. A dump that has no base before it is
// replayed itself, which at least shows that a replay can start from it.
func (a *archiving) proveDump(ctx context.Context, good bool) proof {
	_, hasBase := a.history.CurrentBase()
	if good && !hasBase {
		a.addDump(ctx, false)
	}
	found := a.prove(ctx)
	_, stillHasBase := a.history.CurrentBase()
	switch {
	case !good || !hasBase:
	case a.snapshot.Unfit != "" && stillHasBase:
		a.Work.Log.Info("the backup is no base, and an earlier one goes on serving", "why", a.snapshot.Unfit)
	default:
		a.addDump(ctx, found.matched && found.fault == nil)
	}
	return found
}

func (a *archiving) addDump(ctx context.Context, proven bool) {
	if err := a.history.AddDump(ctx, *a.Manifest, *a.snapshot, a.before, proven); err != nil {
		a.Work.Warn(fault.BaseFailed, "the backup could not be made a base for point-in-time recovery: %v", err)
	}
}

// keepDumps mends the pins of the bases before anything is pruned.
func (r *run) keepDumps(ctx context.Context) error {
	if _, ok := r.server.(engine.SnapshotServer); !ok {
		return nil
	}
	index, err := archive.Of(r.Repository).Index(ctx)
	if err != nil {
		return err
	}
	return index.KeepDumps(ctx, *r.Catalog, r.Server.Identity)
}
