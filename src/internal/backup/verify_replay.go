package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/holdfast-db/holdfast/src/internal/archive"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// proof is what became of checking and replaying a history up to some snapshots.
type proof struct {
	// checked says that the log was read back or replayed, and reachable that a base then still led to the snapshots.
	checked, reachable bool
	// matched says that a replay had their rows, and partial that some databases had no snapshot with a position.
	matched, partial bool
	// seconds is how long that replay took.
	seconds float64
	// replayFailed says that a replay failed or differed, although all that it read matched its checksum.
	replayFailed bool
	// fault is a fault.ReplayMismatch if anything was wrong with the archive.
	fault error
	// untested is why a replay could not tell. It says nothing about the archive.
	untested error
}

var errNoPosition = fault.Errorf(fault.Unsupported, "a snapshot has no exact position in the log")

// prover replays a history, and notes in its Checks how that went.
type prover struct {
	Service
	proof
	history    *archive.History
	identities repository.Identities
	how        Verification
	snapshots  []engine.Database
	faults     []error
}

// prove replays unless p.untested is set, and checks by checksum whatever no replay has read.
func (p *prover) prove(ctx context.Context, end repository.LogPoint) proof {
	h := p.history
	readFrom := h.ReadTo
	if p.untested == nil {
		p.replayAll(ctx, h.PlansToBreaks(), nil)
		p.replayAll(ctx, h.PlansToProve(end), p.snapshots)
	}
	if plans := h.PlansTo(end); !p.matched && len(plans) > 0 {
		readFrom = min(readFrom, plans[len(plans)-1].Base.Start)
	} else if p.matched && len(p.faults) == 0 && len(h.Breaks) == 0 {
		readFrom = max(readFrom, h.Proven.Position)
	}
	damage, err := h.Check(ctx, readFrom, p.Work)
	if p.checked = err == nil; !p.matched && p.untested == nil && len(damage)+len(p.faults) == 0 {
		err = cmp.Or(err, errors.New("no base can be replayed to the snapshot"))
	}
	p.untested = cmp.Or(err, p.untested)
	p.reachable = slices.ContainsFunc(h.PlansTo(end), func(plan archive.Plan) bool { return !plan.PastMismatch })
	p.fault = errArchive(append(p.faults, damage...))
	return p.proof
}

func errArchive(faults []error) error {
	if len(faults) == 0 {
		return nil
	}
	return fault.Errorf(fault.ReplayMismatch, "the archive cannot restore all of its window: %s; `holdfast window` shows the gap",
		engine.UpTo(3, seq.Distinct(seq.Map(faults, error.Error))))
}

// replayAll compares each replay with the snapshots. With none, a replay shows only that its log applies.
func (p *prover) replayAll(ctx context.Context, plans []archive.Plan, snapshots []engine.Database) {
	provenBefore := p.history.Proven
	for _, plan := range plans {
		started := time.Now()
		switch err := p.replayOne(ctx, plan, snapshots); {
		case ctx.Err() != nil:
			p.untested = context.Cause(ctx)
		case slices.Contains([]fault.Reason{fault.Damaged, fault.Mismatch, fault.ReplayMismatch}, fault.Of(err)):
			p.history.NoteFailure(plan, err, provenBefore)
			p.replayFailed = p.replayFailed || fault.Of(err) != fault.Damaged
			p.faults = append(p.faults, fmt.Errorf("in the replay of base %s, %w", plan.Base.ID, err))
		case err != nil:
			p.untested = cmp.Or(p.untested, err)
		case len(snapshots) > 0:
			last := snapshots[len(snapshots)-1]
			p.history.NoteMatch(plan, archive.Point{Position: last.Position, Time: last.Time})
			p.matched, p.seconds = true, secondsSince(started)
		}
	}
}

func (p *prover) replayOne(ctx context.Context, plan archive.Plan, snapshots []engine.Database) error {
	if need, room := plan.Bytes(), p.how.Room; p.how.lacksRoomFor(need) {
		return fault.Errorf(fault.TooLarge, "a replay needs about %s of scratch space, and there is %s; %s",
			humanize.IBytes(uint64(need)), humanize.IBytes(uint64(room)), p.how.RoomRemedy)
	}
	r, err := p.openReplay(ctx, plan, p.identities)
	if err != nil {
		return err
	}
	defer r.stop()
	if len(snapshots) == 0 {
		_, err := r.recoverAll(ctx, p.how.Scratch, engine.RecoveryOptions{})
		return err
	}
	if err := r.compare(ctx, p.how.Scratch, snapshots); err != nil || plan.Base.Replayed || plan.Base.Dump != nil {
		return err
	}
	// Files copy the corruption that a dump would not, so the indexes of each base are checked once.
	if err := r.checkIndexes(ctx, snapshots); err != nil && ctx.Err() == nil {
		p.Work.Warn(fault.ScratchDiffers, "the indexes of base %s were not checked: %v", plan.Base.ID, err)
	}
	return nil
}

// compare stops the replay at each snapshot in turn.
func (r *replay) compare(ctx context.Context, scratch ScratchStarter, snapshots []engine.Database) error {
	for _, db := range snapshots {
		target, err := r.TargetOf(ctx, db)
		if err == nil && r.recovery == nil {
			err = r.unpack(ctx, scratch, engine.RecoveryOptions{})
		}
		if err == nil {
			err = r.replayTo(ctx, target)
		}
		if err != nil {
			return err
		}
		server, err := r.connect(ctx)
		if err == nil {
			err = server.CompareRows(ctx, db, r.Work)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *replay) checkIndexes(ctx context.Context, databases []engine.Database) error {
	if err := r.recovery.Promote(ctx); err != nil {
		return err
	}
	server, err := r.connect(ctx)
	if err != nil {
		return err
	}
	names := seq.Map(databases, func(d engine.Database) string { return d.Name })
	if err := server.RollBackPrepared(ctx, names); err != nil {
		return err
	}
	return cmp.Or(server.(engine.IndexChecker).CheckIndexes(ctx, names, r.Work), server.WarnOfRecovery(ctx, names, false, r.Work))
}

// checkArchive reads the whole archive back.
func (s Service) checkArchive(ctx context.Context) error {
	index, err := archive.Of(s.Repository).Index(ctx)
	var faults []error
	for _, h := range index {
		damage, err := h.CheckAll(ctx, s.Work)
		if err == nil {
			err = h.SaveChecks(ctx)
		}
		if err != nil {
			return err
		}
		faults = append(faults, damage...)
	}
	return cmp.Or(err, errArchive(faults))
}
