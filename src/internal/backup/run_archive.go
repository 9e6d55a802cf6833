package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/archive"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

const (
	streamerPoll = 500 * time.Millisecond
	// standInLag is that of a run's own streamer, which the run waits for.
	standInLag = time.Second
)

// PointInTime says what a run does for the archive.
type PointInTime struct {
	// Window is how far back the archive must reach.
	Window time.Duration
	// Physical takes row sums, and no dump.
	Physical bool
	// Slot is the streamer's.
	Slot string
	// Login may stream the log. It is nil if Options.Source may.
	Login *endpoint.Endpoint
	// Identities open what the streamer and earlier runs have encrypted. KeyRemedy tells the user how to give some.
	Identities repository.Identities
	KeyRemedy  string
	// Origin is the same for servers that can run on each other's files with no change to roles or databases.
	Origin string
	// DumpRegardless takes the dump even from a server that refuses to stream, and warns.
	DumpRegardless bool
}

// ArchiveSummary is the archive as a run or a check left it.
type ArchiveSummary struct {
	archive.Window
	// Stretch is that of the furthest history if a base can be replayed to its end, and otherwise empty.
	Stretch string
}

// archiving is what a run does for the archive.
type archiving struct {
	*run
	source  archive.Source
	status  engine.LogStatus
	history *archive.History
	lock    string
	// unprovable names the setting that keeps runs from replaying, with the remedy.
	unprovable string
	// baseKeys open the bases of this run.
	baseKeys repository.Identities
	// snapshots are the dumped databases, and end is a point after them all.
	snapshots []engine.Database
	end       repository.LogPoint
	// snapshot is that of a dump which can be a base, and before is a cursor of the history from before it.
	snapshot *engine.Snapshot
	before   engine.Cursor
}

func (r *run) logLogin() endpoint.Endpoint { return *cmp.Or(r.PointInTime.Login, &r.Source) }

// checkLog finds all that would keep the log from being archived or proven.
func (r *run) checkLog(ctx context.Context) (*archiving, error) {
	a := &archiving{run: r}
	var err error
	if a.source, err = r.connectToLog(ctx, r.logLogin()); err != nil {
		return nil, err
	}
	if a.status, err = a.source.CheckLog(ctx, r.PointInTime.Slot); err != nil {
		return nil, err
	}
	if err := r.checkSnapshot(ctx); err != nil {
		return nil, err
	}
	encrypted := len(r.Recipients.Names()) > 0
	switch {
	case a.status.Inexact != "":
		a.unprovable = a.status.Inexact
	case r.Verification.Mode == ByChecksum:
		a.unprovable = "backups are verified by checksum"
	case encrypted && len(r.PointInTime.Identities) == 0:
		a.unprovable = "it is encrypted; " + r.PointInTime.KeyRemedy
	}
	if a.unprovable != "" {
		r.Work.Warn(fault.ReplayImpossible, "the archive is checked by checksum and never replayed, as %s", a.unprovable)
	}
	if len(r.Options.Databases) > 0 || len(r.ExcludeTableData) > 0 {
		r.Work.Warn(fault.ArchiveHoldsAll, "the archive holds the whole server, also the databases and rows that the backups leave out")
	}
	if !encrypted {
		r.Work.Warn(fault.ArchiveHoldsAll, "the archive is not encrypted, and holds the hashes of the server's passwords")
	}
	return a, nil
}

// beginArchiving finds the server's history, and takes a base if one is due. Unless the run has no other way to back up,
// only a refusal fails it. The caller must call stop, also after an error.
func (r *run) beginArchiving(ctx context.Context, lock engine.Lock) (stop func(), err error) {
	stop = func() {}
	if r.PointInTime.Window == 0 {
		return stop, nil
	}
	a, err := r.checkLog(ctx)
	if err != nil && !r.PointInTime.DumpRegardless {
		return stop, err
	}
	if err == nil {
		a.lock, stop = lock.Scope, a.standInForStreamer(ctx)
		r.Work.Meter.Stage("wait for the streamer", 0)
		a.history, err = archive.Of(r.Repository).AwaitStreamer(ctx, a.source, a.status)
	}
	if err != nil {
		if r.PointInTime.Physical || ctx.Err() != nil {
			return stop, fmt.Errorf("a physical backup needs the archive: %w", err)
		}
		r.Work.Warn(fault.NotStreaming, "this run does nothing for point-in-time recovery: %v", err)
		return stop, nil
	}
	r.archiving = a
	if err := a.history.SweepBases(ctx, a.lock); err != nil {
		r.warnNotRemoved(err)
	}
	return stop, a.takeBase(ctx, a.history.BaseDue())
}

// standInForStreamer streams until stop is called, unless a streamer is at work or comes at once.
func (a *archiving) standInForStreamer(ctx context.Context) (stop func()) {
	grace, cancel := context.WithTimeout(ctx, engine.LockGrace)
	defer cancel()
	for streaming := a.status.Streaming; !streaming; {
		if !engine.Pause(grace, streamerPoll) {
			return a.stream(ctx)
		}
		status, _ := a.source.CheckLog(ctx, a.PointInTime.Slot) // the run's own streamer would meet the same failure, and log it
		streaming = status.Streaming
	}
	return func() {}
}

func (a *archiving) stream(ctx context.Context) (stop func()) {
	a.Work.Warn(fault.NotStreaming, "no streamer is at work, so the log was archived only while this run lasted; "+
		"%s", a.describeHeldLog())
	ctx, cancel := context.WithCancel(ctx)
	var streaming sync.WaitGroup
	streaming.Go(func() {
		_ = a.streamLog(ctx, StreamOptions{ // with KeepTrying it only logs
			Source: func() (endpoint.Endpoint, error) { return a.logLogin(), nil },
			Slot:   a.PointInTime.Slot, Recipients: a.Recipients, MaxLag: standInLag, KeepTrying: true,
		})
	})
	return func() {
		cancel()
		streaming.Wait()
	}
}

func (a *archiving) describeHeldLog() string {
	if _, logical := a.source.LogServer.(engine.LogicalLog); logical {
		return "the next run archives the rest, unless the server has purged it by then"
	}
	return fmt.Sprintf("the server keeps the rest in the slot %s, up to its limit", a.PointInTime.Slot)
}

// takeBase copies the server's files, unless why is empty or the bases are dumps. It fails only where the run cannot do without the base.
func (a *archiving) takeBase(ctx context.Context, why string) error {
	files, physical := a.source.LogServer.(engine.PhysicalLog)
	if why == "" || !physical {
		return nil
	}
	a.Work.Log.Info("taking a base", "why", why)
	opts := archive.BaseOptions{Work: a.Work, Recipients: a.Recipients, Lock: a.lock, Origin: a.PointInTime.Origin}
	_, key, err := a.history.TakeBase(ctx, files, opts)
	a.baseKeys = append(a.baseKeys, key...)
	if _, hasOlder := a.history.CurrentBase(); err != nil && (ctx.Err() != nil || a.PointInTime.Physical && !hasOlder) {
		return err
	} else if err != nil {
		a.Work.Warn(fault.BaseFailed, "a base is due, as %s, and the run could not %v", why, err)
	} else {
		a.Work.Log.Info("took a base")
	}
	return nil
}

// noteSnapshots finds the point after a dump, and for a backup that has none, puts it in the manifest.
func (a *archiving) noteSnapshots(ctx context.Context, databases []engine.Database, m *repository.Manifest) error {
	a.end = repository.LogPoint{History: a.history.ID, Timeline: a.status.Timeline}
	if a.snapshot != nil {
		a.snapshots, m.Transactions = databases, a.snapshot.Transactions
		return nil
	}
	for _, db := range databases {
		if db.Position > 0 {
			a.snapshots, a.end.Position = append(a.snapshots, db), max(a.end.Position, db.Position)
		}
	}
	if len(a.snapshots) < len(databases) {
		status, err := a.source.CheckLog(ctx, a.PointInTime.Slot)
		if err != nil && a.PointInTime.Physical {
			return err
		}
		a.end.Position = max(a.end.Position, status.End)
	}
	if a.PointInTime.Physical {
		m.Log = new(a.end)
	}
	return nil
}

// finish checks and proves the archive up to the snapshots, and takes a base after any fault. good says that the
// dump has passed its verification.
func (a *archiving) finish(ctx context.Context, good bool) proof {
	var found proof
	before := a.history.Checks
	a.Work.Meter.Stage("wait for the log", 0)
	switch found.untested = a.reload(ctx); {
	case found.untested != nil:
	case a.snapshot != nil:
		found = a.proveDump(ctx, good)
	default:
		found = a.prove(ctx)
	}
	if found.untested != nil && a.unprovable == "" && ctx.Err() == nil {
		a.Work.Warn(fault.ReplayNotTested, "the archive was not proven: %v", found.untested)
	}
	if _, current := a.history.CurrentBase(); !current && found.checked && len(a.history.Bases) > 0 {
		a.replaceBase(ctx)
	}
	a.history.Server, a.history.Databases, a.history.Unprovable = a.Server.Identity, a.wantedDatabases(), a.unprovable != ""
	if err := a.history.SaveChecks(ctx); err != nil {
		a.Work.Warn(fault.ReplayNotTested, "what this run found out about the archive could not be stored: %v", err)
	}
	for _, b := range a.history.Breaks {
		if b.To >= before.ReadTo && b.To >= before.Proven.Position && found.fault == nil {
			a.Work.Warn(fault.ArchiveGap, "the archive has a gap from %s until this run, as the server had removed log that "+
				"was not stored", b.From.Time.Format(time.RFC3339))
		}
	}
	return found
}

// reload reads the history again once the log has passed the snapshots and the bases.
func (a *archiving) reload(ctx context.Context) error {
	if a.snapshot != nil {
		return a.awaitSnapshot(ctx)
	}
	end := archive.Point{Position: a.end.Position}
	for _, b := range a.history.Bases {
		if b.Dump == nil && b.Timeline == a.status.Timeline {
			end = archive.Point{Position: max(end.Position, b.End), Time: b.Time}
		}
	}
	return a.reloadAt(ctx, func(h archive.Head) bool { return h.Position >= end.Position && !h.Time.Before(end.Time) })
}

// reloadAt keeps what this run has found out.
func (a *archiving) reloadAt(ctx context.Context, reached func(archive.Head) bool) error {
	h, err := archive.Of(a.Repository).Await(ctx, a.history.ID, reached)
	if err == nil {
		h.Checks, a.history = a.history.Checks, h
	}
	return err
}

// replaceBase closes a gap that has opened since the run began. The next run proves that base.
func (a *archiving) replaceBase(ctx context.Context) {
	err := a.takeBase(ctx, "none can be replayed to the end of the log")
	if err == nil {
		err = a.reload(ctx)
	}
	if err != nil {
		a.Work.Warn(fault.BaseFailed, "the gap in the archive stays open: %v", err)
	}
}

func (a *archiving) prove(ctx context.Context) proof {
	p := &prover{
		Service: a.Service, history: a.history, how: a.Verification, snapshots: a.snapshots,
		identities: slices.Concat(a.PointInTime.Identities, a.baseKeys),
	}
	if p.partial = len(a.snapshots) < len(a.Outcome.Databases); a.unprovable != "" {
		p.untested = fault.Errorf(fault.ChecksumOnly, "%s", a.unprovable)
	} else if len(a.snapshots) == 0 {
		p.untested = errNoPosition
	}
	// A dump is no base for a database that has been put on the list since.
	if listed := a.history.Databases; a.snapshot != nil && len(listed) > 0 {
		known := seq.Filter(p.snapshots, func(db engine.Database) bool { return slices.Contains(listed, db.Name) })
		if p.snapshots = known; len(known) == 0 {
			p.untested = cmp.Or(p.untested, errors.New("the earlier backups hold none of these databases"))
		}
	}
	found := p.prove(ctx, a.end)
	if found.partial {
		found.untested = cmp.Or(found.untested, errNoPosition)
	}
	if fault.Of(found.untested) == fault.KeyMissing {
		a.unprovable = found.untested.Error()
		a.Work.Warn(fault.ReplayImpossible, "the archive was checked by checksum and not replayed, as %s; %s",
			a.unprovable, a.PointInTime.KeyRemedy)
	}
	return found
}

// summariseArchive reads the archive as the work leaves it. If it cannot, the result stands.
func (r *run) summariseArchive(ctx context.Context) {
	if r.PointInTime.Window == 0 {
		if exists, _ := archive.Of(r.Repository).Exists(ctx); exists {
			r.Work.Warn(fault.ArchiveLeftAlone, "the repository has an archive of the log, which runs without point-in-time recovery "+
				"neither prove nor prune; `holdfast prune --point-in-time 0` removes it")
		}
		return
	}
	index, err := archive.Of(r.Repository).Index(ctx)
	if err != nil {
		r.Work.Log.Warn("the recovery window is not reported", "cause", err.Error())
		return
	}
	r.Archive = &ArchiveSummary{Window: index.Window()}
	if len(index) > 0 {
		if _, current := index[0].CurrentBase(); current {
			r.Archive.Stretch = index[0].Stretch()
		}
	}
}
