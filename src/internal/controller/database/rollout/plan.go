package rollout

import (
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/failover"
)

// Plan is what to do about the pods now. It follows from the state, so nothing of it is stored.
type Plan struct {
	// Template is what a pod that is made now gets. It has the settings on trial only while that member's pod
	// is being replaced, so that any other which is lost comes back as it was.
	Template Settings
	// Replace lists the members whose pods are to be deleted, once the template is in place.
	Replace []string
	// Retire has the primary hand over.
	Retire bool
	// Outdated lists the members that do not run with the settings that the spec asks for.
	Outdated []string
	// Activity says what is under way, or is empty.
	Activity string
}

// PlanOf returns the plan for a state.
func PlanOf(s State, r failover.Record, v View) Plan {
	p := Plan{Template: s.Standing()}
	var stale []Member
	for _, m := range v.Members {
		if m.stale(s.settingsOf(m.Name)) {
			stale = append(stale, m)
		}
		if m.stale(v.Want) {
			p.Outdated = append(p.Outdated, m.Name)
		}
	}
	p.Replace, p.Retire = s.turn(stale, r, v)
	if t := s.Canary; t != nil && t.Member != "" && !s.at(Switching) {
		if m, _ := v.member(t.Member); m.PodDigest == "" || m.Leaving || slices.Contains(p.Replace, t.Member) {
			p.Template, p.Replace = t.Settings, slices.DeleteFunc(p.Replace, func(name string) bool { return name != t.Member })
		}
	}
	p.Activity = s.activity(stale, v)
	return p
}

// turn replaces at once the members that are of no use as they are, and the others one at a time.
func (s State) turn(stale []Member, r failover.Record, v View) (replace []string, retire bool) {
	for _, m := range stale {
		if m.down(r) || m.PodData != s.Data() || m.Leaving {
			replace = append(replace, m.Name)
		}
	}
	if len(replace) > 0 || !v.calm() {
		return replace, false
	}
	if t := s.Canary; t != nil && t.Stage != Gathering {
		stale = slices.DeleteFunc(slices.Clone(stale), func(m Member) bool { return m.Name != t.Member })
	}
	for _, m := range slices.Backward(stale) {
		if m.Name != r.Primary || len(v.Members) == 1 {
			return []string{m.Name}, false
		}
	}
	// The successor must be known to need no restart itself.
	settled := !slices.ContainsFunc(v.Members, func(m Member) bool { return !m.told(s.Settings) })
	return nil, len(stale) > 0 && settled && (s.Canary == nil || s.at(Gathering))
}

func (s State) activity(stale []Member, v View) string {
	t := s.Canary
	switch {
	case t != nil && t.Major:
		return fmt.Sprintf("upgrading from version %s to %s: %s", s.Settings.Version, t.Settings.Version, t.doing(v))
	case t != nil:
		return t.doing(v)
	case len(stale) > 0:
		var names []string
		for _, m := range stale {
			names = append(names, m.Name)
		}
		return "restarting " + strings.Join(names, ", ") + ", one at a time while the others are ready"
	case slices.ContainsFunc(v.Members, func(m Member) bool { return m.Ready && !m.told(s.Settings) }):
		return "the members are taking up new parameters"
	case s.Spare && !s.finished(v):
		return "waiting for all members to be ready"
	}
	return ""
}

func (t Canary) doing(v View) string {
	switch {
	case t.Stage == BackingUp && v.Backup.Waiting != "":
		return v.Backup.Waiting
	case t.Stage == Copying:
		return "writes are paused while " + t.Member + " copies and compares the rows"
	case t.Stage == Switching:
		return "writes are paused while replicas are cloned from " + t.Member
	case t.Member == "":
		return "waiting for the members to be ready"
	}
	return "trying the new settings on " + t.Member + ", once the others are ready"
}
