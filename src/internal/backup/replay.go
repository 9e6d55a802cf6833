package backup

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/holdfast-db/holdfast/src/internal/archive"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
)

// Replay describes the replay from which a restore gets its rows.
type Replay struct {
	// Base is the ID of the base, and Major the version of the server that can replay it.
	Base  string `json:"base"`
	Major string `json:"major"`
	// Bytes is the room that it needs.
	Bytes int64 `json:"bytes"`
	// Origin is as in PointInTime.
	Origin string `json:"-"`
}

func describeReplay(p archive.Plan) *Replay {
	return &Replay{Base: p.Base.ID, Major: p.History.Source.Major, Bytes: p.Bytes(), Origin: p.Base.Origin}
}

// replay is a scratch server that a plan is replayed in.
type replay struct {
	Service
	*archive.Replay
	recovery engine.Recovery
	// reached is how far it has come.
	reached engine.Position
}

func (s Service) openReplay(ctx context.Context, plan archive.Plan, identities repository.Identities) (*replay, error) {
	recoverer, err := s.Engines.Recoverer(plan.History.Engine)
	if err != nil {
		return nil, err
	}
	source, err := plan.Open(ctx, recoverer, identities, s.Work)
	return &replay{Service: s, Replay: source, reached: plan.Base.End}, err
}

func errNoPointInTime(engine string) error {
	return fault.Errorf(fault.Unsupported, "this version of Holdfast has no point-in-time recovery for %s", engine)
}

// unpack is given the Directory, if any, in opts. The caller must call stop, also after an error.
func (r *replay) unpack(ctx context.Context, scratch ScratchStarter, opts engine.RecoveryOptions) (err error) {
	source := r.History.Source
	opts.Flavor, opts.Major, opts.Dump = source.Flavor, source.Major, r.Base.Dump
	r.Work.Log.Info("replaying the archive", "base", r.Base.ID, "log", humanize.IBytes(uint64(r.End-r.Base.End)),
		"room", humanize.IBytes(uint64(r.Bytes())))
	if opts.Dump != nil {
		return r.loadDump(ctx, scratch, opts)
	}
	opts.Detail = r.Contents[0].Detail
	r.Work.Meter.Stage("unpack the base", r.Base.Bytes)
	r.recovery, err = scratch.Recover(ctx, r.History.Engine, opts, r.Replay)
	return r.Explain(err)
}

func (r *replay) loadDump(ctx context.Context, scratch ScratchStarter, opts engine.RecoveryOptions) (err error) {
	r.Work.Meter.Stage("start a scratch server", 0)
	if r.recovery, err = scratch.Recover(ctx, r.History.Engine, opts, r.Replay); err != nil {
		return err
	}
	server, err := r.connect(ctx)
	if err != nil {
		return err
	}
	if err := server.(engine.DumpLoader).LoadBase(ctx, r.Contents, r.Objects, r.Work); err != nil {
		return r.BaseError(fmt.Errorf("restore backup %s on the scratch server: %w", r.Base.ID, suggestMemoryLimit(r.damageOr(ctx, r.Objects, err))))
	}
	return nil
}

func (r *replay) replayTo(ctx context.Context, target engine.RecoveryTarget) error {
	r.Work.Meter.Stage("replay the log", int64(max(target.End, r.reached)-r.reached))
	r.reached = target.End
	return r.Explain(r.recovery.ReplayTo(ctx, target))
}

// recoverAll replays the whole plan and promotes the server.
func (r *replay) recoverAll(ctx context.Context, scratch ScratchStarter, opts engine.RecoveryOptions) (recoveredServer, error) {
	target, err := r.Target(ctx)
	if err == nil {
		err = r.unpack(ctx, scratch, opts)
	}
	if err == nil {
		err = r.replayTo(ctx, target)
	}
	if err == nil {
		err = r.recovery.Promote(ctx)
	}
	if at, known := r.LastSoundTime(err); known {
		err = fmt.Errorf("%w; the log before it can be restored, up to %s", err, at.Format(time.RFC3339Nano))
	}
	if err != nil {
		return nil, err
	}
	return r.connect(ctx)
}

type recoveredServer interface {
	engine.Server
	engine.RecoveredServer
}

func (r *replay) connect(ctx context.Context) (recoveredServer, error) {
	server, err := r.Engines[r.History.Engine].Connect(ctx, r.recovery.Endpoint())
	if err != nil {
		return nil, fault.Errorf(fault.Failed, "scratch server: %w", err)
	}
	recovered, ok := server.(recoveredServer)
	if !ok {
		return nil, errNoPointInTime(r.History.Engine)
	}
	return recovered, nil
}

func (r *replay) stop() {
	if r.recovery != nil {
		r.recovery.Stop()
		r.recovery = nil
	}
}
