package rollout

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// roomFor is what a copy of so much data takes: itself, and on its way a compressed dump, sort files and WAL.
func roomFor(dataBytes int64) int64 { return dataBytes*3/2 + 128<<20 }

// prepareCopy pauses writes once the new image is known to run, and every volume to have room.
func (s State) prepareCopy(copier Member, v View) (fault string) {
	need := roomFor(copier.Copy.SourceBytes)
	for _, m := range v.Members {
		if m.TotalBytes > 0 && m.FreeBytes < need {
			return fmt.Sprintf("the copy needs %s on each volume, and that of %s has %s free, so raise storage",
				humanize.IBytes(uint64(need)), m.Name, humanize.IBytes(uint64(m.FreeBytes))) //nolint:gosec // Sizes are not negative.
		}
	}
	if v.Settled && !slices.ContainsFunc(v.Members, func(m Member) bool { return m.Name != copier.Name && !m.Ready }) {
		s.Canary.Stage = Copying
	}
	return ""
}

// copy orders the copy once the old primary is fenced, as its log holds every acknowledged commit, and
// nothing is acknowledged after it. When the copy is whole, it gives the copier a new record.
func (s State) copy(r failover.Record, v View) (next failover.Record, fault string) {
	t := s.Canary
	copier, _ := v.member(t.Member)
	source, _ := v.member(r.Primary)
	switch {
	case copier.Name == "" || copier.Name == r.Primary:
		return r, t.Member + " is no longer a replica"
	case t.Copy == nil && r.Paused && r.Electing && source.Role == failover.Fenced && source.Epoch == r.Epoch && source.Data == s.Data():
		t.Copy = &contract.Copy{Member: t.Member, From: r.Primary, Epoch: r.Epoch}
		return r, ""
	case t.Copy == nil:
		if fault := source.fault(s.Settings, v.Steady); fault != "" {
			return r, source.Name + ": " + fault
		}
		return r, ""
	case t.Copy.Epoch != r.Epoch || !r.Paused || !r.Electing:
		return r, "the record was changed while writes were paused"
	case copier.Copy != nil && copier.Copy.FailedEpoch == r.Epoch:
		return r, copier.Copy.Failure
	case copier.has(t.Settings) && copier.Role == failover.Fenced && slices.Equal(copier.Lineage, failover.CopiedIn(r.Epoch)):
		t.Stage, t.Copy = Switching, nil
		return r.SucceededBy(t.Member), ""
	}
	if fault := copier.fault(t.Settings, v.Steady); fault != "" {
		return r, copier.Name + ": " + fault
	}
	return r, ""
}

// switchingFault says why the new record can never be established, if so.
func (s State) switchingFault(r failover.Record, v View) string {
	var fault string
	sound := len(r.Sync.Voters)
	for _, m := range v.Members {
		if why := m.fault(s.Canary.Settings, v.Steady); why != "" && r.Sync.Has(m.Name) {
			if fault, sound = m.Name+": "+why, sound-1; m.Name == r.Primary {
				return fault
			}
		}
	}
	if sound > r.Sync.W {
		return ""
	}
	return fault
}
