package backup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/mask"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/restorespec"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// RestoreOptions describe a restore.
type RestoreOptions struct {
	Choice
	Target endpoint.Endpoint
	restorespec.Options
	// Masker, if set, masks the rows. The target is then never the source.
	Masker *mask.Masker
}

// Restored is the outcome of a restore. After a failure it lists the databases that were put in place.
type Restored struct {
	// Server is the target, once it has been reached.
	Server     *engine.Info `json:"server,omitempty"`
	BackupID   string       `json:"backupID"`
	BackupTime time.Time    `json:"backupTime,omitzero"`
	// Replay is set if the rows come from a replay of the archive.
	Replay *Replay `json:"replay,omitempty"`
	// Already says that an earlier restore with the same key had done it all.
	Already   bool              `json:"already,omitempty"`
	Databases []engine.Restored `json:"databases"`
	// Masked says that the rows are masked, and were compared as such.
	Masked bool `json:"masked,omitempty"`
	// MarksLost is the ID of the backup that a database which is to be replaced was filled from, if that backup has no
	// record of finished restores. This restore may then have been done before.
	MarksLost string `json:"-"`
	// Omissions are what a restore that kept going left out.
	Omissions []engine.Omission `json:"omissions,omitempty"`
	Warnings  []fault.Problem   `json:"warnings,omitempty"`
}

// restoreState is a restore whose backup has been chosen and whose target has been reached.
type restoreState struct {
	Restored
	server engine.Server
	chosen chosen
	reader *repository.Reader
	// databases are all that the backup has.
	databases []engine.Database
	// databaseMoves are the databases that are still to do.
	databaseMoves []databaseMove
	// marked are the databases that this restore has put in place, in any try.
	marked []string
	// marks are all that the target had when the restore began. They are read only for a Key or a Copy.
	marks []engine.Mark
}

// Restore checks every database, then loads and compares each, and only then puts them in place.
func (s Service) Restore(ctx context.Context, opts RestoreOptions) (Restored, error) {
	s = s.begin()
	r, err := s.beginRestore(ctx, opts)
	if err == nil && !r.Already {
		s.Work.Log.Info("restoring", "backup", r.BackupID, "taken", r.BackupTime.Format(time.RFC3339))
		if r.chosen.plan == nil {
			err = s.restoreAll(ctx, &r, opts)
		} else {
			err = s.restoreReplayed(ctx, &r, opts)
		}
	}
	if err == nil {
		r.Omissions = append(r.Omissions, r.chosen.omissions...)
	}
	r.Warnings = s.Work.Warnings.List()
	return r.Restored, err
}

// PlanRestore goes as far as Restore can without the vendor's tools, and changes nothing.
func (s Service) PlanRestore(ctx context.Context, opts RestoreOptions) (Restored, engine.Plan, error) {
	var all engine.Plan
	r, err := s.beginRestore(ctx, opts)
	if err != nil {
		return r.Restored, all, err
	}
	for _, m := range r.databaseMoves {
		plan, err := r.server.PlanRestore(ctx, m.db, opts.of(m, s.Work))
		if err != nil {
			return r.Restored, all, err
		}
		all = engine.Plan{ToolsMajor: plan.ToolsMajor, Blocked: cmp.Or(all.Blocked, plan.Blocked)}
	}
	if r.Replay != nil {
		all.ToolsMajor = newerMajor(r.Replay.Major, r.Server.Major)
	}
	return r.Restored, all, nil
}

func (s Service) beginRestore(ctx context.Context, opts RestoreOptions) (r restoreState, err error) {
	if r.Masked = opts.Masker != nil; r.Masked && opts.KeepGoing {
		return r, fault.Errorf(fault.InvalidInput, "a masked restore cannot keep going, as it might then leave out a key that masking has broken")
	}
	e, err := s.Engines.Get(opts.Target.Engine)
	if err != nil {
		return r, err
	}
	if r.server, err = e.Connect(ctx, opts.Target); err != nil {
		return r, err
	}
	r.Server = new(r.server.Info())
	// Marks come before the store: the backup that a finished restore used may be long gone.
	if opts.Key != "" || opts.Copy != "" {
		if r.marks, err = r.server.Marks(ctx); err != nil {
			return r, err
		}
	}
	for _, m := range seq.Filter(r.marks, func(m engine.Mark) bool { return m.Key == opts.Key }) {
		if opts.ID = m.BackupID; m.Last {
			r.BackupID, r.Already = m.BackupID, true
			return r, nil
		}
		r.marked = append(r.marked, m.Database)
	}

	if r.chosen, err = s.choose(ctx, opts.Choice, opts.KeepGoing); err != nil {
		return r, s.explainNoBackup(ctx, opts, err)
	}
	if r.chosen.engine != opts.Target.Engine {
		return r, fault.Errorf(fault.InvalidInput, "backup %s is of %s, and the target is %s", r.chosen.id, r.chosen.engine, opts.Target.Engine)
	}
	if r.chosen.plan != nil {
		err = s.foreseeReplayed(ctx, &r, opts)
	} else if r.reader, r.databases, err = s.open(ctx, r.chosen.id, opts.Identities); err == nil {
		r.BackupID, r.BackupTime = r.chosen.id, r.chosen.time
		err = r.planMoves(opts)
	}
	r.noteLostMarks(opts)
	return r, err
}

func (r *restoreState) noteLostMarks(opts RestoreOptions) {
	for _, m := range r.marks {
		if m.Key == engine.MarksLost && opts.Replace && r.restoresInto(m.Database) {
			r.MarksLost = max(r.MarksLost, m.BackupID)
		}
	}
}

func (r *restoreState) planMoves(opts RestoreOptions) (err error) {
	r.databaseMoves, err = opts.databaseMoves(r.databases)
	r.databaseMoves = slices.DeleteFunc(r.databaseMoves, func(m databaseMove) bool { return slices.Contains(r.marked, m.target) })
	for i, m := range r.databaseMoves {
		r.databaseMoves[i].isOwnCopy = opts.Copy != "" && slices.Contains(r.marks, copyMark(opts.Copy, m.target))
	}
	return err
}

func (r *restoreState) restoresInto(database string) bool {
	return slices.ContainsFunc(r.databaseMoves, func(m databaseMove) bool { return m.target == database })
}

// explainNoBackup tells a repository that holds nothing from one that has nothing which fits, as a new
// server may start without data only after the first.
func (s Service) explainNoBackup(ctx context.Context, opts RestoreOptions, cause error) error {
	if fault.Of(cause) != fault.NoBackup || opts.NewOwner == "" || opts.ID != "" || !opts.Before.IsZero() || !opts.At.IsZero() {
		return cause
	}
	switch empty, err := s.Repository.Empty(ctx); {
	case err != nil:
		return err
	case empty:
		return fault.With(fault.RepositoryEmpty, cause)
	}
	return fmt.Errorf("%w, but has an archive without a base, or the folder of one that is unfinished", cause)
}

// databaseMove is one database and where it goes.
type databaseMove struct {
	db     engine.Database
	target string
	// isOwnCopy says that the target is an earlier copy of RestoreOptions.Copy.
	isOwnCopy bool
	mask      *mask.Plan
}

func (o RestoreOptions) databaseMoves(databases []engine.Database) ([]databaseMove, error) {
	wanted := o.Databases
	if len(wanted) == 0 {
		wanted = seq.Map(databases, func(d engine.Database) restorespec.Rename { return restorespec.Rename{Name: d.Name} })
	}
	if len(o.Tables) > 0 && len(wanted) > 1 {
		return nil, fault.Errorf(fault.InvalidInput, "to restore single tables, name the one database that they are in: the backup has %s", namesOf(databases))
	}
	var databaseMoves []databaseMove
	for _, w := range wanted {
		db, err := pick(databases, w.Name)
		if err != nil {
			return nil, err
		}
		target := cmp.Or(w.As, w.Name)
		if len(databases) == 1 && !o.KeepNames {
			target = cmp.Or(w.As, o.Target.Database, w.Name)
		}
		if slices.ContainsFunc(databaseMoves, func(m databaseMove) bool { return m.target == target }) {
			return nil, fault.Errorf(fault.InvalidInput, "two databases would both be restored as %q", target)
		}
		databaseMoves = append(databaseMoves, databaseMove{db: db, target: target})
	}
	return databaseMoves, nil
}

func (o RestoreOptions) of(m databaseMove, work engine.Work) engine.RestoreOptions {
	opts := engine.RestoreOptions{Work: work, Target: m.target, Options: o.Options, Mask: m.mask}
	if o.Copy != "" {
		opts.Key, opts.Replace = copyMark(o.Copy, m.target).Key, m.isOwnCopy
	}
	return opts
}
