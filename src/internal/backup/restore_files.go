package backup

import (
	"context"
	"log/slog"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/archive"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// FilesOptions describe a restore into a data directory. Of the RestoreOptions it uses the Choice and KeepGoing, and
// NewOwner to tell that a repository is empty.
type FilesOptions struct {
	RestoreOptions
	// Directory and Overwrite are as in engine.RecoveryOptions.
	Directory string
	Overwrite bool
}

// PlanFiles chooses as RestoreFiles would, and changes nothing. The result has no Replay if that is a dump.
func (s Service) PlanFiles(ctx context.Context, opts FilesOptions) (Restored, error) {
	_, restored, err := s.begin().planFiles(ctx, opts)
	return restored, err
}

func (s Service) planFiles(ctx context.Context, opts FilesOptions) (*replay, Restored, error) {
	c, err := s.choose(ctx, opts.Choice, opts.KeepGoing)
	if err != nil {
		return nil, Restored{}, s.explainNoBackup(ctx, opts.RestoreOptions, err)
	}
	if c.plan != nil && c.plan.Base.Dump != nil {
		return nil, Restored{}, fault.Errorf(fault.Unsupported, "this archive is replayed on dumps, and gives no data directory; "+
			"restore it into a server that runs")
	}
	restored := Restored{BackupID: c.id, BackupTime: c.time, Omissions: c.omissions, Databases: []engine.Restored{}}
	if c.plan == nil {
		return nil, restored, nil
	}
	restored.Replay = describeReplay(*c.plan)
	r, err := s.openReplay(ctx, *c.plan, opts.Identities)
	return r, restored, err
}

// RestoreFiles leaves a directory on which a server can be started. That server has an identity of its own, so it never
// prunes the source's backups, or adds to its history.
func (s Service) RestoreFiles(ctx context.Context, opts FilesOptions) (Restored, error) {
	s = s.begin()
	r, restored, err := s.planFiles(ctx, opts)
	if err == nil && r == nil {
		r, restored, err = s.planFilesDespite(ctx, restored, opts)
	}
	if err == nil {
		s.Work.Log.Info("restoring", "backup", restored.BackupID, "taken", restored.BackupTime.Format(time.RFC3339))
		err = r.detach(ctx, engine.RecoveryOptions{Directory: opts.Directory, Overwrite: opts.Overwrite})
	}
	restored.Warnings = s.Work.Warnings.List()
	return restored, err
}

// planFilesDespite takes the archive's end where the latest is a dump, which has no files.
func (s Service) planFilesDespite(ctx context.Context, dump Restored, opts FilesOptions) (*replay, Restored, error) {
	index, err := archive.Of(s.Repository).Index(ctx)
	if err != nil {
		return nil, Restored{}, err
	}
	latest := index.Latest(opts.KeepGoing)
	if latest.IsZero() || opts.ID != "" || !opts.Latest {
		return nil, Restored{}, fault.Errorf(fault.OutsideWindow, "backup %s is a dump, and a data directory takes a base and its log; "+
			"restore it into a server that runs", dump.BackupID)
	}
	s.Work.Warn(fault.NotRestored, "backup %s, from %s, is later than the archive's end; as a dump, it restores only into a server that runs",
		dump.BackupID, dump.BackupTime.Format(time.RFC3339))
	opts.At = latest
	return s.planFiles(ctx, opts)
}

func (r *replay) detach(ctx context.Context, opts engine.RecoveryOptions) error {
	defer r.stop()
	server, err := r.recoverAll(ctx, r.Scratch, opts)
	if err != nil {
		return err
	}
	// The files have every database, so none is warned of as left out.
	databases, err := server.Databases(ctx, nil, engine.Work{Log: slog.New(slog.DiscardHandler)})
	if err == nil {
		err = server.WarnOfRecovery(ctx, seq.Map(databases, func(d engine.Size) string { return d.Name }), true, r.Work)
	}
	if err != nil {
		return err
	}
	r.Work.Meter.Stage("write the files to disk", 0)
	return r.recovery.Detach(ctx)
}
