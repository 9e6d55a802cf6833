package database

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/src/internal/controller/database/rollout"
	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// Keys of the record's ConfigMap, besides those that the agents read.
const (
	// birthKey says what the volumes hold. It outlives the spec that said so.
	birthKey   = "birth"
	rolloutKey = "rollout.json"
)

func (s subject) birth() string {
	return fmt.Sprintf("%s with database %s and owner %s", s.Spec.Engine, s.Spec.Database, s.Spec.Owner)
}

// firstState takes the spec on trust.
func (s subject) firstState() rollout.State {
	return rollout.State{Settings: rollout.SettingsOf(s.Spec)}
}

// firstRecord counts the annotations as handled: they were not written with this record in mind.
func (s subject) firstRecord(record failover.Record) *corev1.ConfigMap {
	want := s.intent()
	record.Promote, record.AcceptLoss = want.Promote, want.AcceptLoss
	stored := &corev1.ConfigMap{ObjectMeta: s.owner().RetainedMeta(s.names().Record()), Data: map[string]string{birthKey: s.birth()}}
	storeBootstrap(stored, s.Status.Bootstrap)
	s.encode(stored, record, s.firstState())
	return stored
}

func (s subject) encode(into *corev1.ConfigMap, record failover.Record, state rollout.State) {
	into.Data[contract.RecordKey], into.Data[rolloutKey] = record.Encode(), state.Encode()
	into.Data[contract.OrdersKey] = state.Orders(s.storageBytes(into)).Encode()
}

func decode(stored *corev1.ConfigMap) (failover.Record, rollout.State, error) {
	record, unreadable := failover.Decode(stored.Data[contract.RecordKey])
	state, err := rollout.Decode(stored.Data[rolloutKey])
	return record, state, cmp.Or(unreadable, err)
}
