package backup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/program"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/restorespec"
	"github.com/holdfast-db/holdfast/src/internal/seq"
	"github.com/holdfast-db/holdfast/src/internal/store"
	"github.com/holdfast-db/holdfast/src/internal/store/file"
)

// foreseeReplayed tries the key, and plans the moves by the last backup before the chosen moment. Only the replay will
// tell which databases there were, but it may be long, and a target that is taken or in use should not wait for it.
func (s Service) foreseeReplayed(ctx context.Context, r *restoreState, opts RestoreOptions) error {
	if _, err := s.openReplay(ctx, *r.chosen.plan, opts.Identities); err != nil {
		return err
	}
	r.BackupID, r.BackupTime, r.Replay = r.chosen.id, r.chosen.time, describeReplay(*r.chosen.plan)
	catalog, err := s.Repository.Catalog(ctx)
	if err != nil {
		return err
	}
	before, found := catalog.Newest(func(b repository.Backup) bool {
		return b.Good() && !b.Time.After(r.chosen.time) && b.Source.Identity == r.chosen.plan.History.Source.Identity
	})
	if found {
		r.reader, r.databases, err = s.open(ctx, before.ID, opts.Identities)
	}
	// What is wrong with that backup, or a table that came after it, says nothing about the replay.
	if !found || err != nil || r.planMoves(opts) != nil {
		r.databaseMoves = nil
	}
	r.databaseMoves = seq.Filter(r.databaseMoves, func(m databaseMove) bool {
		_, err := m.db.Select(opts.Tables)
		return err == nil
	})
	return nil
}

// restoreReplayed recovers in a scratch server, and then is an ordinary restore of that one's dump.
func (s Service) restoreReplayed(ctx context.Context, r *restoreState, opts RestoreOptions) error {
	quiet := s.Work
	quiet.Warnings = &engine.Warnings{}
	for _, m := range r.databaseMoves {
		restore, err := r.server.PrepareRestore(ctx, m.db, r.reader, opts.of(m, quiet))
		if err == nil {
			restore.Close()
		} else if reason := fault.Of(err); reason == fault.TargetExists || reason == fault.PermissionDenied {
			return opts.explainMasked(m.failed(err))
		}
	}
	wanted := selection{seq.Map(opts.Databases, func(d restorespec.Rename) string { return d.Name }), opts.Tables, opts.KeepGoing}
	return s.withReplayedDump(ctx, &r.chosen, opts.Identities, wanted, func(reader *repository.Reader, databases []engine.Database) error {
		r.reader, r.databases = reader, databases
		if err := r.planMoves(opts); err != nil {
			return err
		}
		return s.restoreAll(ctx, r, opts)
	})
}

// selection is a part of a server. No databases stands for those that a backup would hold.
type selection struct {
	databases, tables []string
	// keepGoing does without the tables that cannot be replayed.
	keepGoing bool
}

// withDump passes use the dump that was chosen, or one of the chosen moment.
func (s Service) withDump(ctx context.Context, c *chosen, identities repository.Identities, wanted selection,
	use func(*repository.Reader, []engine.Database) error,
) error {
	if c.plan != nil {
		return s.withReplayedDump(ctx, c, identities, wanted, use)
	}
	reader, databases, err := s.open(ctx, c.id, identities)
	if err != nil {
		return err
	}
	return use(reader, databases)
}

// withReplayedDump passes use a dump of the chosen moment, in a temporary directory. The databases that a backup would
// hold are all listed, but those that are not wanted have only their names. What the replay lacks is added to c.
func (s Service) withReplayedDump(ctx context.Context, c *chosen, identities repository.Identities, wanted selection,
	use func(*repository.Reader, []engine.Database) error,
) error {
	dir, err := program.NewTempDir("replayed")
	if err != nil {
		return err
	}
	defer dir.Remove()
	files, err := file.Open(ctx, store.Config{URL: dir.Path})
	if err != nil {
		return err
	}
	temporary := repository.New(store.WithRetry(files, store.RetryPolicy{}))
	w, err := temporary.Begin(ctx, "", repository.Recipients{})
	if err != nil {
		return err
	}
	databases, err := s.dumpReplayed(ctx, c, identities, wanted, w)
	if err != nil {
		return err
	}
	if _, err := w.Commit(ctx, repository.Manifest{Engine: c.engine, Source: c.plan.History.Source}, databases); err != nil {
		return err
	}
	reader, err := temporary.Open(ctx, w.ID, nil)
	if err != nil {
		return err
	}
	return use(reader, databases)
}

func (s Service) dumpReplayed(ctx context.Context, c *chosen, identities repository.Identities, wanted selection,
	w *repository.Writer,
) ([]engine.Database, error) {
	r, err := s.openReplay(ctx, *c.plan, identities)
	if err != nil {
		return nil, err
	}
	defer r.stop()
	server, err := r.recoverAll(ctx, s.Scratch, engine.RecoveryOptions{})
	if err != nil {
		return nil, err
	}
	lacking, err := unreplayedOn(ctx, server)
	if err := cmp.Or(err, lacking.checkDatabases(*c, wanted, s.Work)); err != nil {
		return nil, err
	}
	all, err := s.replayedDatabases(ctx, server, *c, wanted.databases)
	if err != nil {
		return nil, err
	}
	names := seq.Distinct(wanted.databases)
	if len(names) == 0 && (len(wanted.tables) == 0 || len(all) == 1) {
		names = all
	}
	lost, err := lacking.lostIn(names, wanted)
	if err != nil {
		return nil, err
	}
	c.omissions = append(c.omissions, lost...)
	if err := cmp.Or(server.RollBackPrepared(ctx, names), server.WarnOfRecovery(ctx, names, false, s.Work)); err != nil {
		return nil, err
	}
	databases := make([]engine.Database, len(all))
	for i, name := range all {
		if databases[i] = (engine.Database{Name: name, Time: c.time}); slices.Contains(names, name) {
			databases[i], err = server.Dump(ctx, name, w.Database(i+1), engine.DumpOptions{Work: s.Work, Tables: wanted.tables})
		}
		if err != nil {
			return nil, fmt.Errorf("read database %q from the scratch server: %w", name, err)
		}
		lacking.markExcluded(databases[i])
	}
	return databases, nil
}

// replayedDatabases returns those that a backup would have held at that moment, and any others that are named.
func (s Service) replayedDatabases(ctx context.Context, server engine.Server, c chosen, named []string) (all []string, err error) {
	if len(c.databases) == 0 {
		found, err := server.Databases(ctx, nil, s.Work)
		if err != nil {
			return nil, err
		}
		all = seq.Map(found, func(d engine.Size) string { return d.Name })
	}
	for _, name := range slices.Concat(c.databases, named) {
		switch _, err := server.Databases(ctx, []string{name}, s.Work); {
		case err == nil:
			all = append(all, name)
		case fault.Of(err) != fault.DatabaseMissing:
			return nil, err
		case slices.Contains(named, name):
			return nil, fault.Errorf(fault.InvalidInput, "the server had no database %q at that time", name)
		}
	}
	if len(all) == 0 {
		return nil, fault.Errorf(fault.InvalidInput, "the server had no database %s at that time; choose an earlier one", engine.Some(c.databases))
	}
	return seq.Distinct(all), nil
}

func newerMajor(a, b string) string {
	number := func(major string) int {
		n, _ := strconv.Atoi(major) // one that is no number loses
		return n
	}
	if number(b) > number(a) {
		return b
	}
	return a
}
