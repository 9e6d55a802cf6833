package cluster

import (
	"cmp"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/rollout"
	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// Keys of the record's ConfigMap, besides those that the agents read.
const (
	// DataIdentityKey holds the engine, database and owner that the volumes were created with. It outlives the Database.
	DataIdentityKey = "birth"
	RolloutKey      = "rollout.json"
	// BootstrapKey holds status.bootstrap in the record's ConfigMap. It becomes Pending only where there
	// are no volumes yet, so nothing that happens later leads to a restore over data.
	BootstrapKey = "bootstrap.json"
)

func (c Cluster) DataIdentity() string {
	return fmt.Sprintf("%s with database %s and owner %s", c.Spec.Engine, c.Spec.Database, c.Spec.Owner)
}

// InitialState accepts the settings of the spec without a canary, as there is no data to protect yet.
func (c Cluster) InitialState() rollout.State {
	return rollout.State{Settings: rollout.SettingsOf(c.Spec)}
}

// NewRecord returns the ConfigMap for a new record. It marks existing annotations as handled, as they were not meant for it.
func (c Cluster) NewRecord(record failover.Record) *corev1.ConfigMap {
	want := c.Intent(rollout.State{})
	record.Promote, record.AcceptLoss = want.Promote, want.AcceptLoss
	stored := &corev1.ConfigMap{ObjectMeta: c.Owner().RetainedMeta(c.Names().Record()),
		Data: map[string]string{DataIdentityKey: c.DataIdentity()}}
	StoreBootstrap(stored, c.Status.Bootstrap)
	c.EncodeRecord(stored, record, c.InitialState())
	return stored
}

func (c Cluster) EncodeRecord(into *corev1.ConfigMap, record failover.Record, state rollout.State) {
	into.Data[contract.RecordKey], into.Data[RolloutKey] = record.Encode(), state.Encode()
	into.Data[contract.RuntimeConfigKey] = c.RuntimeConfig(into, state).Encode()
}

// RuntimeConfig returns what the agents are told, beside the record that is stored.
func (c Cluster) RuntimeConfig(stored *corev1.ConfigMap, state rollout.State) contract.RuntimeConfig {
	config := state.RuntimeConfig(c.storageBytes(stored))
	config.RequireTLS, config.Declarations = c.Spec.TLS.Required, c.Declarations()
	return config
}

func DecodeRecord(stored *corev1.ConfigMap) (failover.Record, rollout.State, error) {
	record, unreadable := failover.Decode(stored.Data[contract.RecordKey])
	state, err := rollout.Decode(stored.Data[RolloutKey])
	return record, state, cmp.Or(unreadable, err)
}

// storageBytes is what the agents size their logs by. Until the claims are measured it stays as it was.
func (c Cluster) storageBytes(stored *corev1.ConfigMap) int64 {
	if c.Status.Storage != nil {
		return c.Status.Storage.Value()
	}
	var last contract.RuntimeConfig
	_ = json.Unmarshal([]byte(stored.Data[contract.RuntimeConfigKey]), &last) // a new record has none
	return cmp.Or(last.StorageBytes, c.Spec.Storage.Value())
}

// LoadBootstrap copies the bootstrap's state from the record to the status. If it is malformed, the status stays as it is.
func (c Cluster) LoadBootstrap(stored *corev1.ConfigMap) {
	var status *v1alpha1.BootstrapStatus
	if json.Unmarshal([]byte(cmp.Or(stored.Data[BootstrapKey], "null")), &status) == nil {
		c.Status.Bootstrap = status
	}
}

func StoreBootstrap(into *corev1.ConfigMap, status *v1alpha1.BootstrapStatus) {
	if status != nil {
		data, _ := json.Marshal(status) // it holds nothing that JSON cannot
		into.Data[BootstrapKey] = string(data)
	}
}
