package backup

import (
	"cmp"
	"context"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/holdfast-db/holdfast/src/internal/archive"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// verifyPhysical replays the archive to a backup that has no dump. The archive has just been read back.
func (s Service) verifyPhysical(ctx context.Context, id string, identities repository.Identities, how Verification) (Verified, error) {
	reader, err := s.Repository.Open(ctx, id, identities)
	if err != nil {
		return Verified{}, err
	}
	index, err := archive.Of(s.Repository).Index(ctx)
	if err != nil {
		return Verified{}, err
	}
	plan, missing := index.PlanFor(reader.Manifest)
	p := &prover{Service: s, history: plan.History, identities: identities, how: how}
	p.checked, p.reachable, p.fault = true, missing == nil, missing
	if p.untested = fault.Errorf(fault.ChecksumOnly, "no replay was tried"); missing != nil || how.Mode == ByChecksum {
		return s.judgePhysical(ctx, reader.Manifest, p.proof, how)
	}
	databases, err := reader.Describe(ctx)
	if err != nil {
		return Verified{}, err
	}
	p.untested = errNoPosition
	if snapshots := seq.Filter(databases, func(d engine.Database) bool { return d.Position > 0 }); len(snapshots) == len(databases) {
		p.untested = nil
		p.replayAll(ctx, []archive.Plan{plan}, snapshots)
		p.fault, p.reachable = errArchive(p.faults), len(p.faults) == 0
		if err := plan.History.SaveChecks(ctx); err != nil {
			return Verified{}, err
		}
	}
	return s.judgePhysical(ctx, reader.Manifest, p.proof, how)
}

// judgePhysical stores the verdict on a backup that is only as good as the archive.
func (s Service) judgePhysical(ctx context.Context, m repository.Manifest, found proof, how Verification) (Verified, error) {
	var failure error
	f := repository.Finding{Verdict: repository.Verdict{Method: repository.ByChecksum, Result: repository.Passed}}
	switch cause := fault.Of(found.untested); {
	case found.matched && !found.partial:
		f.Method, f.Reason, f.RestoreSeconds = repository.ByRestore, fault.RowsMatch, found.seconds
		f.Message = fmt.Sprintf("replayed from the archive, and all %s rows matched the source", humanize.Comma(m.Rows))
		f.Summary = f.Message
	case found.fault != nil && !found.reachable:
		// Not Mismatch: the sums are sound, and a base or a piece of the log may be put back.
		f.Result, f.Reason, f.Message = repository.Failed, fault.Damaged, found.fault.Error()
		f.Summary = "the archive does not replay to its rows; `holdfast verify` gives the cause"
		f.ChecksumsMatch = found.replayFailed
		failure = fmt.Errorf("backup %s failed verification: %w", m.ID, found.fault)
	case !found.checked || !found.reachable || how.Mode == ByRestore && cause != fault.ChecksumOnly:
		return Verified{}, fmt.Errorf("backup %s could not be verified: %w", m.ID, cmp.Or(found.untested, found.fault, context.Cause(ctx)))
	default:
		f.Reason, f.Summary = fault.ChecksumOnly, "its base and its log match their checksums, but no replay was tested"
		if f.Message = fmt.Sprintf("%s: %v", f.Summary, found.untested); cause == fault.TooLarge {
			f.Reason = fault.TooLarge
		}
	}
	return s.storeFinding(ctx, m, f, failure)
}
