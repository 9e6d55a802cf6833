package supervisor

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-db/holdfast/src/internal/controller/database/rollout"
	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

var (
	state   = rollout.State{Settings: rollout.Settings{Engine: "postgres", Version: "17"}}
	refused = Answer{Failure: "connection refused"}
)

func answerOf(role failover.Role, ready bool) Answer {
	return Answer{Status: contract.Status{Report: failover.Report{Epoch: 1, Role: role}, Data: state.Data(), Ready: ready}}
}

// healthy returns the observation of three members that serve.
func healthy() *Observation {
	record := failover.New([]string{"orders-0", "orders-1", "orders-2"})
	record.Established = true
	replica := answerOf(failover.Replica, true)
	return &Observation{Record: &record, State: state, Answers: map[string]Answer{
		"orders-0": answerOf(failover.Primary, true), "orders-1": replica, "orders-2": replica,
	}}
}

func TestLagAndSpaceDoNotWakeTheReconciler(t *testing.T) {
	o := healthy()
	before, primary := o.summary(), o.Answers["orders-0"]
	primary.Status.FreeBytes, primary.Status.LagBytes = 1<<30, map[string]int64{"orders-1": 1 << 30}
	primary.Status.LagSeconds = map[string]float64{"orders-1": 75.5}
	o.Answers["orders-0"] = primary
	assert.Equal(t, before, o.summary())

	o.Answers["orders-1"] = refused
	assert.NotEqual(t, before, o.summary())
}

func TestLabelsFollowTheRecord(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Observation)
		want   [3]string
	}{
		"healthy":            {func(*Observation) {}, [3]string{"primary", "replica", "replica"}},
		"asked to hand over": {func(o *Observation) { o.Record.Successor = "orders-1" }, [3]string{"primary", "replica", "replica"}},
		"stepped down": {func(o *Observation) {
			o.Record.Successor, o.Answers["orders-0"] = "orders-1", answerOf(failover.Fenced, false)
		}, [3]string{"", "replica", "replica"}},
		"out of reach": {func(o *Observation) { o.Answers["orders-0"], o.Answers["orders-1"] = refused, refused },
			[3]string{"primary", "replica", "replica"}},
		"not ready": {func(o *Observation) { o.Answers["orders-1"] = answerOf(failover.Replica, false) },
			[3]string{"primary", "", "replica"}},
		"deposed unaware": {func(o *Observation) { o.Record.Primary = "orders-1" }, [3]string{"", "primary", "replica"}},
		"left":            {func(o *Observation) { o.Record.Members = o.Record.Members[:2] }, [3]string{"primary", "replica", ""}},
	} {
		o := healthy()
		c.change(o)
		assert.Equal(t, c.want, [3]string{o.roleLabel("orders-0", "primary"),
			o.roleLabel("orders-1", "replica"), o.roleLabel("orders-2", "replica")}, name)
	}
}

func TestEachElectionAndItsWinnerAreAnnounced(t *testing.T) {
	led := *healthy().Record
	electing := led
	electing.Epoch, electing.Electing = 2, true
	won := electing
	won.Electing, won.Primary = false, "orders-1"
	assert.Empty(t, failoverEvents(led, led))
	assert.Equal(t, "[{true ElectionStarted epoch 2: primary orders-0 has stopped or is out of reach}]",
		fmt.Sprint(failoverEvents(led, electing)))
	assert.Equal(t, "[{false PrimaryElected epoch 2: orders-1 is the primary}]", fmt.Sprint(failoverEvents(electing, won)))
}
