package rollout

import (
	"cmp"
	"slices"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/failover"
)

// inPlace says that a major upgrade is under way which changes each member's own data.
func (s State) inPlace() bool { return s.Canary != nil && s.Canary.Major && !s.needsCopy() }

// upgraded says that a member has run with the new version.
func (s State) upgraded(name string, o Observation) bool {
	m, _ := o.member(name)
	return slices.Contains(s.Canary.Upgraded, name) || name == s.Canary.Member && m.has(s.Canary.Settings)
}

// awaitsElection keeps an upgrade from being rolled back while a member on which it has worked may be about to
// serve, as no member of the old version could be cloned from that one.
func (s State) awaitsElection(r failover.Record, o Observation) bool {
	return s.inPlace() && (len(s.Canary.Upgraded) > 0 || s.upgraded(s.Canary.Member, o)) && o.UnchangedFor < progressTimeout &&
		(r.Electing || r.Successor != "" || s.upgraded(r.Primary, o))
}

// upgradeReplicas moves on to the next replica once the present one works, and watches those before it.
func (s State) upgradeReplicas(r failover.Record, o Observation) (cause string) {
	canary := s.Canary
	for _, m := range o.Members {
		if cause := m.upgradeFailure(canary.Settings, o.UnchangedFor); cause != "" && canary.includes(m.Name) {
			return m.Name + ": " + cause
		}
	}
	if m, _ := o.member(canary.Member); m.has(canary.Settings) && m.Ready && !s.replicasUpgraded(r, o) {
		canary.Upgraded, canary.Member = append(slices.Clone(canary.Upgraded), m.Name), ""
	}
	return s.tryOnCanary(r, o)
}

// replicasUpgraded says that only the primary is left with the old version.
func (s State) replicasUpgraded(r failover.Record, o Observation) bool {
	return len(o.names(func(m Member) bool { return m.Name != r.Primary && !s.upgraded(m.Name, o) })) == 0
}

// upgradeFailure is failure for a replica that is of a later version than its primary.
func (m Member) upgradeFailure(s Settings, unchangedFor time.Duration) string {
	switch cause := m.failure(s, unchangedFor); {
	case cause != "" || m.PodDigest != s.PodDigest():
		return cause
	case m.Role == failover.Cloning:
		return "it must be cloned, which MySQL cannot do from another version: " + cmp.Or(m.Problem, "its data is gone or differs")
	case m.Role == failover.Replica && !m.Streaming && unchangedFor >= progressTimeout:
		return "it has not reached the primary for five minutes"
	}
	return ""
}
