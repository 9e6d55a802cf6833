package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

const (
	// dumpTries is how often a database is dumped while other work on the server disturbs it.
	dumpTries = 4
	// dumpPause is the wait before the second try; it doubles.
	dumpPause = 500 * time.Millisecond
	// cleanupTimeout bounds the work that follows a failure, and fits a pod's grace period.
	cleanupTimeout = 15 * time.Second
)

// Options describe a run.
type Options struct {
	Source endpoint.Endpoint
	// Databases default to the source's database, else to all but the system's.
	Databases        []string
	ExcludeTableData []string
	// ChunkBytes is as in engine.DumpOptions.
	ChunkBytes int64
	Recipients repository.Recipients
	OnDemand   bool
	// MaxAge is the longest expected time between backups, if known.
	MaxAge time.Duration
	// LockName is the same for all runs into this repository.
	LockName     string
	Verification Verification
	Policy       repository.Policy
	// SkipRecheck keeps the run from reading an older backup back.
	SkipRecheck bool
	// Adopt lists the identities of retired servers whose backups this one may prune.
	Adopt []string
	// PointInTime is the zero value for a run that leaves the archive alone.
	PointInTime PointInTime
}

// Outcome is what a run or a check learned, also if it failed.
type Outcome struct {
	Server    *engine.Info
	Databases []engine.Size
	// Manifest is set once the backup is committed, and Verdict once it has been verified.
	Manifest *repository.Manifest
	Verdict  *repository.Verdict
	// Omissions are as in Verified.
	Omissions []engine.Omission
	Pruned    []string
	// Catalog is nil if it was not read; else it is the catalog as the work left it.
	Catalog *repository.Catalog
	// Archive is set by work with PointInTime that has read the archive.
	Archive  *ArchiveSummary
	Warnings []fault.Problem
}

// Good says whether the run has left a good backup.
func (o Outcome) Good() bool { return o.Verdict != nil && o.Verdict.Result == repository.Passed }

// run is the state of one run or check.
type run struct {
	Service
	Options
	Outcome
	server engine.Server
	// archiving is nil unless the run has a history to add to.
	archiving *archiving
}

func (s Service) newRun(opts Options) *run {
	s.Repository = s.Repository.Cached()
	return &run{Service: s.begin(), Options: opts}
}

// Run takes a backup, verifies it, proves the archive, prunes, and reads an older backup back. A failure before pruning is the run's.
// With fault.ReplayMismatch, a dump is good all the same.
func (s Service) Run(ctx context.Context, opts Options) (Outcome, error) {
	r, started := s.newRun(opts), time.Now()
	err := r.backUp(ctx)
	if r.Catalog != nil {
		r.refreshCatalog(ctx)
		r.summariseArchive(ctx)
	}
	r.recordRun(ctx, started, err)
	r.Warnings = r.Work.Warnings.List()
	return r.Outcome, err
}

// Check tests that a run could work: the login, the privileges, the store, and with tools, the vendor's tools.
func (s Service) Check(ctx context.Context, opts Options, tools bool) (Outcome, error) {
	r := s.newRun(opts)
	// The catalog is worth reporting even when the server is down.
	storeErr := r.checkStore(ctx)
	if r.Catalog != nil {
		r.warnOfCatalog()
		r.summariseArchive(ctx)
	}
	err := r.inspect(ctx, tools)
	if err == nil && r.PointInTime.Window > 0 {
		_, err = r.checkLog(ctx)
	}
	err = cmp.Or(err, storeErr)
	r.identify()
	r.Warnings = r.Work.Warnings.List()
	return r.Outcome, err
}

func (r *run) checkStore(ctx context.Context) error {
	if err := r.readCatalog(ctx); err != nil {
		return err
	}
	deleteErr, err := r.Repository.Probe(ctx)
	if deleteErr != nil && r.Policy.Count > 0 {
		r.warnNotRemoved(deleteErr)
	}
	return err
}

func (r *run) backUp(ctx context.Context) error {
	if err := r.inspect(ctx, true); err != nil {
		return err
	}
	lock, err := r.server.Lock(ctx, r.LockName, r.Work)
	if err != nil {
		return err
	}
	defer lock.Release()
	if err := r.readCatalog(ctx); err != nil {
		return err
	}
	r.identify()
	if err := r.Repository.Sweep(ctx, lock.Scope, time.Now()); err != nil {
		r.warnNotRemoved(err)
	}
	stopStreaming, err := r.beginArchiving(ctx, lock)
	defer stopStreaming()
	if err != nil {
		return err
	}
	runKey, err := r.write(ctx, lock)
	if err != nil {
		return err
	}
	archiveErr, err := r.verifyAndProve(ctx, runKey)
	if err != nil {
		return err
	}
	if err := r.pruneAll(ctx, archiveErr == nil && r.archiving != nil); err != nil {
		r.warnNotRemoved(err)
	}
	if !r.SkipRecheck {
		if err := r.recheck(ctx); err != nil {
			r.Work.Warn(fault.NotRechecked, "no older backup was read back: %v", err)
		}
	}
	return archiveErr
}

// verifyAndProve keeps a fault of the archive apart, as that leaves a dump as good as it is.
func (r *run) verifyAndProve(ctx context.Context, runKey repository.Identities) (archiveErr, err error) {
	var verified Verified
	if !r.PointInTime.Physical {
		verified, err = r.verify(ctx, r.Manifest.ID, runKey, r.Verification)
	}
	var found proof
	if r.archiving != nil && ctx.Err() == nil {
		found = r.archiving.finish(ctx, err == nil)
	}
	if r.PointInTime.Physical {
		verified, err = r.judgePhysical(ctx, *r.Manifest, found, r.Verification)
	}
	r.Verdict, r.Omissions = verified.Verdict, verified.Omissions
	return found.fault, cmp.Or(err, context.Cause(ctx))
}

// inspect connects, and finds all that would fail the dump without reading a row.
func (r *run) inspect(ctx context.Context, tools bool) error {
	e, err := r.Engines.Get(r.Source.Engine)
	if err != nil {
		return err
	}
	if r.server, err = e.Connect(ctx, r.Source); err != nil {
		return err
	}
	r.Server = new(r.server.Info())
	if r.Outcome.Databases, err = r.server.Databases(ctx, r.wantedDatabases(), r.Work); err != nil {
		return err
	}
	if len(r.Outcome.Databases) == 0 {
		return errors.New("the server has no database that this user can back up")
	}
	if tools {
		if err := r.server.CheckTools(ctx); err != nil {
			return err
		}
	}
	for _, d := range r.Outcome.Databases {
		if err := r.server.CheckDump(ctx, d.Name, r.dumpOptions()); err != nil {
			return fmt.Errorf("cannot back up %q: %w", d.Name, err)
		}
	}
	return nil
}

// identify gives the server the identity that it has in this repository, once both have been reached.
func (r *run) identify() {
	if successor, ok := r.server.(engine.Successor); ok && r.Server != nil && r.Catalog != nil {
		r.Server.Identity = r.Catalog.IdentityOf(*r.Server, successor.Succeeds)
	}
}

func (r *run) wantedDatabases() []string {
	if len(r.Options.Databases) == 0 && r.Source.Database != "" {
		return []string{r.Source.Database}
	}
	return seq.Distinct(r.Options.Databases)
}

func (r *run) dumpOptions() engine.DumpOptions {
	opts := engine.DumpOptions{Work: r.Work, ExcludeTableData: r.ExcludeTableData, ChunkBytes: r.ChunkBytes}
	if a := r.archiving; a != nil && a.status.Inexact == "" && (a.unprovable == "" || r.PointInTime.Physical) {
		opts.LogLogin = new(r.logLogin())
	}
	opts.SumsOnly = r.PointInTime.Physical
	return opts
}

// write dumps and commits, or leaves nothing. It returns the key that opens what it wrote.
func (r *run) write(ctx context.Context, lock engine.Lock) (repository.Identities, error) {
	w, err := r.Repository.Begin(ctx, lock.Scope, r.Recipients)
	if w == nil {
		return nil, err
	}
	if err == nil {
		err = r.dumpAndCommit(ctx, w, lock)
	}
	if err != nil {
		cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
		defer cancel()
		if err := w.Abandon(cleanup); err != nil {
			r.Work.Warn(fault.CleanupFailed, "the next run will sweep what this one wrote in %s: %v", w.ID, err)
		}
	}
	return w.RunKey, err
}

func (r *run) dumpAndCommit(ctx context.Context, w *repository.Writer, lock engine.Lock) error {
	databases, err := r.dump(ctx, w)
	if err != nil {
		return err
	}
	r.warnOfUnmatchedPatterns(databases)
	r.warnOfOmittedRows(databases)
	// Without the lock, another run may have taken ours for dead and swept it.
	if err := lock.Ping(ctx); err != nil {
		return fmt.Errorf("lost the session that held the lock: %w", err)
	}
	m := repository.Manifest{Engine: r.Source.Engine, Source: *r.Server, OnDemand: r.OnDemand, MaxAgeSeconds: int64(r.MaxAge.Seconds())}
	if r.archiving != nil {
		if err := r.archiving.noteSnapshots(ctx, databases, &m); err != nil {
			return err
		}
	}
	m, err = w.Commit(ctx, r.Catalog.WithOtherWriters(m), databases)
	if err != nil {
		return fmt.Errorf("commit the backup: %w", err)
	}
	r.Manifest = &m
	r.Work.Log.Info("committed", "backup", m.ID, "rows", m.Rows, "bytes", m.Bytes)
	return nil
}

func (r *run) dump(ctx context.Context, w *repository.Writer) ([]engine.Database, error) {
	sinks := make([]repository.Sink, len(r.Outcome.Databases))
	for i := range sinks {
		sinks[i] = w.Database(i + 1)
	}
	if databases, err := r.dumpTogether(ctx, sinks); databases != nil || err != nil {
		return databases, err
	}
	databases := make([]engine.Database, len(sinks))
	for i, name := range r.databaseNames() {
		err := r.retryingDump(ctx, sinks[i:i+1], func() (err error) {
			databases[i], err = r.server.Dump(ctx, name, sinks[i], r.dumpOptions())
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("backup of %q failed: %w", name, err)
		}
	}
	return databases, nil
}

func (r *run) retryingDump(ctx context.Context, sinks []repository.Sink, dump func() error) error {
	for try := 1; ; try++ {
		err := dump()
		if !errors.Is(err, engine.ErrRetry) || try == dumpTries {
			return err
		}
		r.Work.Log.Warn("starting over", "cause", err.Error())
		for _, sink := range sinks {
			sink.Discard(ctx)
		}
		if !engine.Pause(ctx, dumpPause<<(try-1)) {
			return fmt.Errorf("%w, after: %v", context.Cause(ctx), err) //nolint:errorlint // the reason is the first
		}
	}
}

func (r *run) readCatalog(ctx context.Context) error {
	catalog, err := r.Repository.Catalog(ctx)
	if err != nil {
		r.Catalog = nil
		return fmt.Errorf("list the backups: %w", err)
	}
	r.Catalog = &catalog
	return nil
}

// refreshCatalog reads the catalog as the run leaves it. If it cannot, the run's result stands.
func (r *run) refreshCatalog(ctx context.Context) {
	if err := r.readCatalog(ctx); err != nil {
		r.Work.Log.Warn("the catalog is not reported", "cause", err.Error())
		return
	}
	r.warnOfCatalog()
}
