package rollout

import (
	"fmt"
	"slices"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/failover"
)

// Step returns the state and the record as they should be next. They must be stored in one write.
func Step(s State, r failover.Record, v View) (State, failover.Record) {
	if s.Canary != nil {
		s.Canary = new(*s.Canary)
		return s.try(r, v)
	}
	if f := s.Failure; f != nil && (f.Settings != v.Want.digest() || f.Retry != v.Retry) {
		s.Failure = nil
	}
	if s.Failure == nil && s.Settings.digest() != v.Want.digest() {
		return s.begin(r, v), r
	}
	s.Spare = s.Spare && !s.finished(v)
	return s, r
}

// finished says that all members are ready, and run as they should.
func (s State) finished(v View) bool {
	return v.calm() && !slices.ContainsFunc(v.Members, func(m Member) bool { return m.stale(s.Settings) || !m.told(s.Settings) })
}

func (s State) begin(r failover.Record, v View) State {
	// Without data there is nothing to protect.
	if !r.Initialized && !r.HasHadPrimary {
		s.Settings = v.Want
		return s
	}
	primary, _ := v.member(r.Primary)
	switch compareFormats(s.Settings, v.Want, primary.Version) {
	case -1:
		s.Failure = v.failure(UpgradeRefused, fmt.Sprintf(
			"version %s cannot read the data of version %s; set version back, or restore a backup into a new Database", v.Want.Version, s.Settings.Version))
	case 0:
		s.Canary = &Canary{Settings: v.Want, Stage: Trying}
	default:
		s.Canary, s.Upgrades, s.Spare = &Canary{Settings: v.Want, Stage: Gathering, Major: true}, s.Upgrades+1, true
	}
	return s
}

func (s State) try(r failover.Record, v View) (State, failover.Record) {
	t := s.Canary
	switch {
	// A member that has passed may be leading by now, so that comes before a change of mind.
	case s.passed(r, v):
		s.Settings, s.Canary = t.Settings, nil
		return s, r
	case t.Settings.digest() != v.Want.digest():
		return s.giveUp(r, v, "")
	}
	var fault string
	switch t.Stage {
	case Gathering:
		if s.finished(v) && len(v.Members) > 1 {
			t.Stage = BackingUp
		}
	case BackingUp:
		if fault = v.Backup.Failure; v.Backup.Waiting == "" {
			t.Stage = Trying
		}
	case Trying:
		fault = s.tryOnOne(r, v)
	case Copying:
		r, fault = s.copy(r, v)
	case Switching:
		fault = s.switchingFault(r, v)
	}
	if fault != "" {
		return s.giveUp(r, v, fault)
	}
	return s, r
}

// copies says that the trial needs data of its own.
func (s State) copies() bool { return s.Canary.Settings.Data() != s.Settings.Data() }

// passed takes a server that has started for good enough, if there is no primary for it to follow.
func (s State) passed(r failover.Record, v View) bool {
	if s.copies() {
		return s.at(Switching) && r.Fallback == nil
	}
	m, chosen := v.member(s.Canary.Member)
	waits := m.Role == failover.Fenced && r.Electing || m.Role == failover.Primary
	return chosen && m.has(s.Canary.Settings) && (m.Ready || waits && !s.Canary.Major)
}

func (s State) tryOnOne(r failover.Record, v View) (fault string) {
	t := s.Canary
	m, chosen := v.member(t.Member)
	// One that has become the primary meanwhile is spared.
	if !chosen || m.Name == r.Primary && len(v.Members) > 1 && !m.down(r) && m.stale(t.Settings) || m.Name == r.Primary && s.copies() {
		t.Member = s.choose(r, v)
		return ""
	}
	// A member that is to copy stands idle while it waits for the others.
	if s.copies() && m.Copy != nil && m.PodDigest == t.Settings.PodDigest() && m.Settings.Failure == "" {
		return s.prepareCopy(m, v)
	}
	if fault := m.fault(t.Settings, v.Steady); fault != "" {
		return m.Name + ": " + fault
	}
	return ""
}

// choose prefers a member that is down and that the new settings may mend, and then the last replica.
func (s State) choose(r failover.Record, v View) string {
	t := s.Canary
	for _, m := range slices.Backward(v.Members) {
		if !t.Major && m.down(r) && (m.stale(t.Settings) || m.Settings.Failure != "") {
			return m.Name
		}
	}
	for _, m := range slices.Backward(v.Members) {
		if m.Ready && (m.Name != r.Primary || len(v.Members) == 1 && !t.Major) {
			return m.Name
		}
	}
	return ""
}

// giveUp goes back to the settings that work. Without a fault, the spec has asked for others.
func (s State) giveUp(r failover.Record, v View, fault string) (State, failover.Record) {
	const remedy = "; change the spec, or set " + v1alpha1.RetryAnnotation
	switch t := s.Canary; {
	case fault != "" && t.Major:
		s.Failure = v.failure(UpgradeFailed, fault+"; version "+s.Settings.Version+" stays"+remedy)
	case fault != "":
		s.Failure = v.failure(RolloutFailed, fault+"; the earlier settings stay"+remedy)
	}
	s.Canary = nil
	return s, r.FallenBack()
}
