package rollout

import (
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/failover"
)

// Plan is what to do about the pods now. It follows from the state, so nothing of it is stored.
type Plan struct {
	// Template is what a pod that is made now gets. It has the canary's settings only while that member's pod
	// is being replaced, so that any other which is lost comes back as it was.
	Template Settings
	// Replace lists the members whose pods are to be deleted, once the template is in place.
	Replace []string
	// Switchover has the primary hand over.
	Switchover bool
	// Outdated lists the members that do not run with the settings that the spec asks for.
	Outdated []string
	// Activity says what is under way, or is empty.
	Activity string
}

// PlanOf returns the plan for a state.
func PlanOf(s State, r failover.Record, o Observation) Plan {
	p := Plan{Template: s.StableSettings(), Outdated: o.names(func(m Member) bool { return m.needsRestart(o.Want) })}
	outdated := o.names(func(m Member) bool { return m.needsRestart(s.settingsOf(m.Name)) })
	p.Replace, p.Switchover = s.nextRestarts(outdated, r, o)
	replaced := func(m Member) bool {
		return s.Canary.includes(m.Name) && (m.PodDigest == "" || m.Terminating || slices.Contains(p.Replace, m.Name))
	}
	if !s.at(Switching) && slices.ContainsFunc(o.Members, replaced) {
		p.Template, p.Replace = s.Canary.Settings, slices.DeleteFunc(p.Replace, func(name string) bool { return !s.Canary.includes(name) })
	}
	p.Activity = s.activity(outdated, o)
	return p
}

// nextRestarts picks the pods to replace: at once those that are of no use as they are, and the others one at a time.
func (s State) nextRestarts(outdated []string, r failover.Record, o Observation) (replace []string, switchover bool) {
	replace = o.names(func(m Member) bool {
		return slices.Contains(outdated, m.Name) && (m.down(r) || m.PodData != s.Data() || m.Terminating)
	})
	if len(replace) > 0 || !o.allReady() {
		return replace, false
	}
	if canary := s.Canary; canary != nil && canary.Stage != AwaitingMembers {
		outdated = slices.DeleteFunc(slices.Clone(outdated), func(name string) bool { return !canary.includes(name) })
	}
	for _, name := range slices.Backward(outdated) {
		if name != r.Primary || len(o.Members) == 1 {
			return []string{name}, false
		}
	}
	if s.inPlace() && s.at(Trying) {
		return nil, len(outdated) == 0 && s.replicasUpgraded(r, o)
	}
	// The successor must be known to need no restart itself.
	settled := !slices.ContainsFunc(o.Members, func(m Member) bool { return !m.knowsParameters(s.Settings) })
	return nil, len(outdated) > 0 && settled && (s.Canary == nil || s.at(AwaitingMembers))
}

func (s State) activity(outdated []string, o Observation) string {
	canary := s.Canary
	switch {
	case canary != nil && canary.Major:
		return fmt.Sprintf("upgrading from version %s to %s: %s", s.Settings.Version, canary.Settings.Version, canary.activity(o))
	case canary != nil:
		return canary.activity(o)
	case len(outdated) > 0:
		return "restarting " + strings.Join(outdated, ", ") + ", one at a time while the others are ready"
	case slices.ContainsFunc(o.Members, func(m Member) bool { return m.Ready && !m.knowsParameters(s.Settings) }):
		return "the members are taking up new parameters"
	case s.ExtraMember && !s.finished(o):
		return "waiting for all members to be ready"
	}
	return ""
}

func (canary Canary) activity(o Observation) string {
	switch {
	case canary.Stage == BackingUp && o.Backup.Waiting != "":
		return o.Backup.Waiting
	case canary.Stage == Copying:
		return "writes are paused while " + canary.Member + " copies and compares the rows"
	case canary.Stage == Switching:
		return "writes are paused while replicas are cloned from " + canary.Member
	case canary.Member == "":
		return "waiting for the members to be ready"
	}
	return "trying the new settings on " + canary.Member + ", once the others are ready"
}
