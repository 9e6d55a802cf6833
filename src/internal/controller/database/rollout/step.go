package rollout

import (
	"fmt"
	"slices"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/failover"
)

// Step returns the state and the record as they should be next. They must be stored in one write.
func Step(s State, r failover.Record, o Observation) (State, failover.Record) {
	if s.Canary != nil {
		s.Canary = new(*s.Canary)
		return s.stepCanary(r, o)
	}
	if f := s.Failure; f != nil && (f.Settings != o.Want.digest() || f.Retry != o.Retry) {
		s.Failure = nil
	}
	if s.Failure == nil && s.Settings.digest() != o.Want.digest() {
		return s.begin(r, o), r
	}
	s.ExtraMember = s.ExtraMember && !s.finished(o)
	return s, r
}

// finished says that all members are ready, and run as they should.
func (s State) finished(o Observation) bool {
	return o.allReady() && !slices.ContainsFunc(o.Members,
		func(m Member) bool { return m.needsRestart(s.Settings) || !m.knowsParameters(s.Settings) })
}

func (s State) begin(r failover.Record, o Observation) State {
	// Without data there is nothing to protect.
	if !r.Initialized && !r.HasHadPrimary {
		s.Settings = o.Want
		return s
	}
	primary, _ := o.member(r.Primary)
	switch compareFormats(s.Settings, o.Want, primary.Version) {
	case -1:
		s.Failure = o.failure(UpgradeRefused, fmt.Sprintf("version %s cannot read the data of version %s; "+
			"set version back, or restore a backup into a new Database", o.Want.Version, s.Settings.Version))
	case 0:
		s.Canary = &Canary{Settings: o.Want, Stage: Trying}
	default:
		s.Canary, s.Upgrades, s.ExtraMember = &Canary{Settings: o.Want, Stage: AwaitingMembers, Major: true}, s.Upgrades+1, true
	}
	return s
}

func (s State) stepCanary(r failover.Record, o Observation) (State, failover.Record) {
	canary := s.Canary
	switch {
	// A member that has passed may be leading by now, so that comes before a change of mind.
	case s.passed(r, o):
		s.Settings, s.Canary = canary.Settings, nil
		return s, r
	case s.awaitsElection(r, o):
		return s, r
	case canary.Settings.digest() != o.Want.digest():
		return s.rollBack(r, o, "")
	}
	var cause string
	switch canary.Stage {
	case AwaitingMembers:
		if s.finished(o) && len(o.Members) > 1 {
			canary.Stage = BackingUp
		}
	case BackingUp:
		if cause = o.Backup.Failure; o.Backup.Waiting == "" {
			canary.Stage = Trying
		}
	case Trying:
		if s.inPlace() {
			cause = s.upgradeReplicas(r, o)
		} else {
			cause = s.tryOnCanary(r, o)
		}
	case Copying:
		r, cause = s.stepCopy(r, o)
	case Switching:
		cause = s.switchingFailure(r, o)
	}
	if cause != "" {
		return s.rollBack(r, o, cause)
	}
	return s, r
}

// needsCopy says that the canary needs data of its own.
func (s State) needsCopy() bool { return s.Canary.Settings.Data() != s.Settings.Data() }

// passed says whether the canary works. While there is no primary to follow, it is enough that its server has started.
func (s State) passed(r failover.Record, o Observation) bool {
	if s.needsCopy() {
		return s.at(Switching) && r.Fallback == nil
	}
	if s.inPlace() {
		return r.Established && s.upgraded(r.Primary, o)
	}
	m, chosen := o.member(s.Canary.Member)
	waits := m.Role == failover.Fenced && r.Electing || m.Role == failover.Primary
	return chosen && m.has(s.Canary.Settings) && (m.Ready || waits)
}

func (s State) tryOnCanary(r failover.Record, o Observation) (cause string) {
	canary := s.Canary
	m, chosen := o.member(canary.Member)
	// One that has become the primary meanwhile is spared.
	if !chosen || m.Name == r.Primary && len(o.Members) > 1 && !m.down(r) && m.needsRestart(canary.Settings) ||
		m.Name == r.Primary && s.needsCopy() {
		canary.Member = s.chooseCanary(r, o)
		return ""
	}
	// A member that is to copy stands idle while it waits for the others.
	if s.needsCopy() && m.Copy != nil && m.PodDigest == canary.Settings.PodDigest() && m.Settings.Failure == "" {
		return s.prepareCopy(m, o)
	}
	if cause := m.failure(canary.Settings, o.UnchangedFor); cause != "" {
		return m.Name + ": " + cause
	}
	return ""
}

// chooseCanary prefers a member that is down and that the new settings may fix, and then the last replica.
func (s State) chooseCanary(r failover.Record, o Observation) string {
	canary := s.Canary
	for _, m := range slices.Backward(o.Members) {
		if !canary.Major && m.down(r) && (m.needsRestart(canary.Settings) || m.Settings.Failure != "") {
			return m.Name
		}
	}
	for _, m := range slices.Backward(o.Members) {
		if m.Ready && !slices.Contains(canary.Upgraded, m.Name) && (m.Name != r.Primary || len(o.Members) == 1 && !canary.Major) {
			return m.Name
		}
	}
	return ""
}

// rollBack returns to the settings that work. An empty cause means that the spec has changed meanwhile.
func (s State) rollBack(r failover.Record, o Observation, cause string) (State, failover.Record) {
	const remedy = "; change the spec, or set " + v1alpha1.RetryAnnotation
	switch canary := s.Canary; {
	case cause != "" && canary.Major:
		s.Failure = o.failure(UpgradeFailed, cause+"; version "+s.Settings.Version+" stays"+remedy)
	case cause != "":
		s.Failure = o.failure(RolloutFailed, cause+"; the earlier settings stay"+remedy)
	}
	s.Canary = nil
	return s, r.RolledBack()
}
