package contract

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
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
}

// Canary gives one member other parameters than the rest.
type Canary struct {
	Member     string            `json:"member"`
	Parameters map[string]string `json:"parameters,omitempty"`
}

// Copy has a member fill new data from another, which holds every commit and is fenced in Epoch.
type Copy struct {
	Member string `json:"member"`
	From   string `json:"from"`
	Epoch  int64  `json:"epoch"`
}

// For returns a member's Config with these settings applied.
func (o RuntimeConfig) For(member string, c Config) Config {
	c.StorageBytes, c.Parameters = o.StorageBytes, o.Parameters
	if o.Canary != nil && o.Canary.Member == member {
		c.Parameters = o.Canary.Parameters
	}
	return c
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
