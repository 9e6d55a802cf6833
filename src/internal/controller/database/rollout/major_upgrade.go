package rollout

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// spaceForCopy is the free space that a copy needs: the data, and temporarily a compressed dump, sort files and WAL.
func spaceForCopy(dataBytes int64) int64 { return dataBytes*3/2 + 128<<20 }

// prepareCopy pauses writes once the new image is known to run, and every volume to have room.
func (s State) prepareCopy(copier Member, o Observation) (cause string) {
	need := spaceForCopy(copier.Copy.SourceBytes)
	for _, m := range o.Members {
		if m.TotalBytes > 0 && m.FreeBytes < need {
			return fmt.Sprintf("the copy needs %s on each volume, and that of %s has %s free, so raise storage",
				humanize.IBytes(uint64(need)), m.Name, humanize.IBytes(uint64(m.FreeBytes))) //nolint:gosec // Sizes are not negative.
		}
	}
	if o.Settled && !slices.ContainsFunc(o.Members, func(m Member) bool { return m.Name != copier.Name && !m.Ready }) {
		s.Canary.Stage = Copying
	}
	return ""
}

// stepCopy requests the copy once the old primary is fenced, as its log holds every acknowledged commit, and
// nothing is acknowledged after it. When the copy is whole, it gives the copier a new record.
func (s State) stepCopy(r failover.Record, o Observation) (next failover.Record, cause string) {
	canary := s.Canary
	copier, _ := o.member(canary.Member)
	source, _ := o.member(r.Primary)
	switch {
	case copier.Name == "" || copier.Name == r.Primary:
		return r, canary.Member + " is no longer a replica"
	case canary.Copy == nil && r.Paused && r.Electing && source.Role == failover.Fenced &&
		source.Epoch == r.Epoch && source.Data == s.Data():
		canary.Copy = &contract.Copy{Member: canary.Member, From: r.Primary, Epoch: r.Epoch}
		return r, ""
	case canary.Copy == nil:
		if cause := source.failure(s.Settings, o.UnchangedFor); cause != "" {
			return r, source.Name + ": " + cause
		}
		return r, ""
	case canary.Copy.Epoch != r.Epoch || !r.Paused || !r.Electing:
		return r, "the record was changed while writes were paused"
	case copier.Copy != nil && copier.Copy.FailedEpoch == r.Epoch:
		return r, copier.Copy.Failure
	case copier.has(canary.Settings) && copier.Role == failover.Fenced && slices.Equal(copier.History, failover.HistoryOfCopy(r.Epoch)):
		canary.Stage, canary.Copy = Switching, nil
		return r.AfterCopy(canary.Member), ""
	}
	if cause := copier.failure(canary.Settings, o.UnchangedFor); cause != "" {
		return r, copier.Name + ": " + cause
	}
	return r, ""
}

// switchingFailure says why the new record can never be established, if so.
func (s State) switchingFailure(r failover.Record, o Observation) string {
	var cause string
	working := len(r.Sync.Voters)
	for _, m := range o.Members {
		if why := m.failure(s.Canary.Settings, o.UnchangedFor); why != "" && r.Sync.Has(m.Name) {
			if cause, working = m.Name+": "+why, working-1; m.Name == r.Primary {
				return cause
			}
		}
	}
	if working > r.Sync.W {
		return ""
	}
	return cause
}

// compareFormats says whether going from one version to another takes the data to a later format, for
// good (1), keeps its format (0), or would need an earlier one (-1). running is the version that the
// servers report, which tells what a tag such as 9 has stood for.
func compareFormats(from, to Settings, running string) int {
	if from.Version == to.Version {
		return 0
	}
	digits := controller.EngineOf(to.Engine).FormatDigits
	if strings.HasPrefix(running+".", from.Version+".") {
		from.Version = running
	}
	return contract.CompareVersions(to.Version, from.Version, digits)
}
