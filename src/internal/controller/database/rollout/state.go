// Package rollout decides how a Database takes on a new version, parameters or pod, in pure functions.
//
// New settings are first tried on one member. If it fails, that member goes back, and the rest never
// change. If it passes, they become the Database's settings, and the other members follow one at a time,
// the primary after it has handed over.
//
// A new major version of PostgreSQL cannot follow an old primary. The canary copies the rows
// while the record is paused, and then leads a new record, which falls back to the old until it is
// established.
//
// A new major version of MySQL upgrades each member's data in place. One replica after another is the canary, and the
// settings pass only once one of them serves as the primary. Until then all can be cloned again from the old primary.
package rollout

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// Settings are the part of a spec that is rolled out.
type Settings struct {
	Engine     string            `json:"engine"`
	Version    string            `json:"version"`
	Parameters map[string]string `json:"parameters,omitempty"`
	Pod        v1alpha1.Pod      `json:"pod,omitzero"`
}

// SettingsOf returns those that a spec asks for.
func SettingsOf(spec v1alpha1.DatabaseSpec) Settings {
	s := Settings{Engine: spec.Engine, Version: spec.Version, Parameters: map[string]string{}, Pod: spec.Pod}
	for name, value := range spec.Parameters {
		s.Parameters[name] = string(value)
	}
	return s
}

func (s Settings) digest() string { return controller.Digest(s) }

// PodDigest changes with what only a new pod can take on. It has nothing of the operator's own, so that
// upgrading that restarts no database.
func (s Settings) PodDigest() string {
	s.Parameters = nil
	return s.digest()
}

// Series is the major version.
func (s Settings) Series() string { return controller.EngineOf(s.Engine).Series(s.Version) }

// Data names the files that a server with these settings runs on.
func (s Settings) Data() string { return contract.Config{Engine: s.Engine, Series: s.Series()}.Data() }

// State is stored beside the record, and written together with it.
type State struct {
	// Settings are those that are known to work.
	Settings Settings `json:"settings"`
	Canary   *Canary  `json:"trial,omitempty"`
	// Failure keeps settings that failed from being tried again unasked.
	Failure *Failure `json:"failure,omitempty"`
	// Upgrades counts the major upgrades that were begun.
	Upgrades int `json:"upgrades,omitempty"`
	// ExtraMember gives a Database of one member a second, as a major upgrade cannot be undone in place.
	ExtraMember bool `json:"spare,omitempty"`
}

// Stage is how far a canary has come.
type Stage string

// The stages. Settings that are no major upgrade have only Trying.
const (
	// AwaitingMembers waits for all members to be ready.
	AwaitingMembers Stage = "Gathering"
	BackingUp       Stage = "BackingUp"
	Trying          Stage = "Trying"
	// Copying has writes paused, and Switching has a new record that is not yet established.
	Copying   Stage = "Copying"
	Switching Stage = "Switching"
)

// Canary is new settings that are being tried.
type Canary struct {
	Settings Settings `json:"settings"`
	Major    bool     `json:"major,omitempty"`
	Stage    Stage    `json:"stage"`
	// Member is the one that tries them, once it is chosen.
	Member string `json:"member,omitempty"`
	// Upgraded lists the replicas that an upgrade in place has worked on before Member.
	Upgraded []string `json:"upgraded,omitempty"`
	// Copy is set once the old primary is fenced.
	Copy *contract.Copy `json:"copy,omitempty"`
}

// includes says whether a member is to have the canary's settings. canary may be nil.
func (canary *Canary) includes(member string) bool {
	return canary != nil && member != "" && (canary.Member == member || slices.Contains(canary.Upgraded, member))
}

// Failure is why some settings were refused or given up.
type Failure struct {
	// Settings is their digest, and Retry the annotation's value at the time.
	Settings string `json:"settings"`
	Retry    string `json:"retry,omitempty"`
	v1alpha1.Problem
}

// Encode returns the state as it is stored.
func (s State) Encode() string {
	data, _ := json.MarshalIndent(s, "", " ") // it holds nothing that JSON cannot
	return string(data)
}

// Decode reads a stored state.
func Decode(data string) (s State, err error) {
	if err := json.Unmarshal([]byte(data), &s); err != nil {
		return State{}, fmt.Errorf("its settings are malformed: %w", err)
	}
	if s.Settings.Version == "" {
		return State{}, errors.New("its settings lack a version")
	}
	return s, nil
}

func (s State) at(stage Stage) bool { return s.Canary != nil && s.Canary.Stage == stage }

// Paused says that no primary may be elected, as rows are being copied.
func (s State) Paused() bool { return s.at(Copying) }

// Data is that of the record.
func (s State) Data() string {
	if s.at(Switching) {
		return s.Canary.Settings.Data()
	}
	return s.Settings.Data()
}

// Size is the number of members that a Database with so many replicas needs.
func (s State) Size(replicas int) int {
	if s.ExtraMember {
		return max(replicas, 2)
	}
	return replicas
}

// RuntimeConfig returns what the agents are told.
func (s State) RuntimeConfig(storageBytes int64) contract.RuntimeConfig {
	o := contract.RuntimeConfig{Data: s.Data(), StorageBytes: storageBytes, Parameters: s.StableSettings().Parameters}
	if canary := s.Canary; canary != nil && (canary.Member != "" || len(canary.Upgraded) > 0) {
		o.Copy, o.Canary = canary.Copy, &contract.Canary{
			Member: canary.Member, Upgraded: canary.Upgraded, Version: canary.Settings.Version, Parameters: canary.Settings.Parameters,
		}
	}
	if s.Upgrades > 0 {
		o.Version = s.StableSettings().Version
	}
	return o
}

// settingsOf returns those that a member should have now.
func (s State) settingsOf(member string) Settings {
	if s.at(Switching) || s.Canary.includes(member) {
		return s.Canary.Settings
	}
	return s.Settings
}

// StableSettings returns the settings of all members that are not the canary.
func (s State) StableSettings() Settings { return s.settingsOf("") }
