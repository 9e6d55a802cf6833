package contract

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
)

// RuntimeConfigKey is the key of the encoded RuntimeConfig, beside the record and written together with it.
const RuntimeConfigKey = "orders.json"

// RuntimeConfig holds the settings that agents apply without a restart. It overrides their Config.
type RuntimeConfig struct {
	// Data is that of the Config which the record speaks of. To an agent with another, there is no record.
	Data         string            `json:"data"`
	StorageBytes int64             `json:"storageBytes"`
	Parameters   map[string]string `json:"parameters,omitempty"`
	Canary       *Canary           `json:"trial,omitempty"`
	Copy         *Copy             `json:"copy,omitempty"`
	// Version is the one that may open a member's data. It is set from the first major upgrade on.
	Version      string       `json:"version,omitempty"`
	RequireTLS   bool         `json:"requireTLS,omitempty"`
	Declarations Declarations `json:"declarations,omitzero"`
}

// Protocol returns the least that an agent needs to apply these settings.
func (o RuntimeConfig) Protocol() int {
	if o.RequireTLS || o.Declarations.Revision != "" {
		return 1
	}
	return 0
}

// Canary gives one member other settings than the rest, and also those that are Upgraded before it.
type Canary struct {
	Member     string            `json:"member"`
	Upgraded   []string          `json:"upgraded,omitempty"`
	Version    string            `json:"version,omitempty"`
	Parameters map[string]string `json:"parameters,omitempty"`
}

func (c *Canary) includes(member string) bool {
	return c != nil && (c.Member == member || slices.Contains(c.Upgraded, member))
}

// Copy has a member fill new data from another, which holds every commit and is fenced in Epoch.
type Copy struct {
	Member string `json:"member"`
	From   string `json:"from"`
	Epoch  int64  `json:"epoch"`
}

// For returns a member's Config with these settings applied.
func (o RuntimeConfig) For(member string, c Config) Config {
	c.StorageBytes, c.Parameters, c.RequireTLS = o.StorageBytes, o.Parameters, o.RequireTLS
	if o.Canary.includes(member) {
		c.Parameters = o.Canary.Parameters
	}
	return c
}

// VersionFor returns the version that may open a member's data, or "" if any may.
func (o RuntimeConfig) VersionFor(member string) string {
	if o.Canary.includes(member) {
		return o.Canary.Version
	}
	return o.Version
}

// Encode returns the settings as they are stored.
func (o RuntimeConfig) Encode() string {
	data, _ := json.MarshalIndent(o, "", " ") // it holds nothing that JSON cannot
	return string(data)
}

// Settings is what became of the parameters that an agent was last given.
type Settings struct {
	// Parameters is their ParametersDigest.
	Parameters string `json:"parameters"`
	// InForce says that the server runs with them, but for those in RestartFor.
	InForce    bool     `json:"inForce,omitempty"`
	RestartFor []string `json:"restartFor,omitempty"`
	// RequireTLS is as the agent was last told.
	RequireTLS bool `json:"requireTLS,omitempty"`
	// Failure says why the server refuses them, or does not start.
	Failure string `json:"failure,omitempty"`
}

// ParametersDigest names a set of parameters.
func ParametersDigest(parameters map[string]string) string {
	if len(parameters) == 0 {
		return "none"
	}
	return digest(parameters)
}

func digest[T []string | map[string]string](texts T) string {
	data, _ := json.Marshal(texts) // it sorts a map, and takes any text
	sum := sha256.Sum256(data)
	return fmt.Sprintf("%x", sum[:8])
}

// CopyStatus is set by an agent that has no record, as its data is to succeed that of the record.
type CopyStatus struct {
	// SourceBytes is the size of the record's data on this member's volume.
	SourceBytes int64 `json:"sourceBytes"`
	// Failure says why the Copy of FailedEpoch failed. It is not tried again.
	FailedEpoch int64  `json:"failedEpoch,omitempty"`
	Failure     string `json:"failure,omitempty"`
}
