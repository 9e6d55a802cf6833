package rollout

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/controller/freshbackup"
	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// pod is a member's pod. It starts in the round after it is made.
type pod struct {
	Settings
	started bool
}

// simulator is a Database whose members do at once what they are told. Of the parameters, "static" needs a
// restart and "fatal" fails it. The operator remembers nothing but what is stored.
type simulator struct {
	t        *testing.T
	stored   string
	record   failover.Record
	pods     map[string]*pod
	want     Settings
	replicas int
	retry    string
	backup   freshbackup.Outcome
	// fault changes what is seen of a member.
	fault func(*Member)
	// story is what happened, in order.
	story []string
}

func newSimulator(t *testing.T, engine, version string, replicas int) *simulator {
	w := &simulator{t: t, want: Settings{Engine: engine, Version: version},
		replicas: replicas, pods: map[string]*pod{}, fault: func(*Member) {}}
	w.stored, w.record = State{Settings: w.want}.Encode(), failover.New(membersOf(replicas))
	w.record.Initialized, w.record.HasHadPrimary, w.record.Established = true, true, true
	for _, name := range w.record.Members {
		w.pods[name] = &pod{w.want, true}
	}
	return w
}

func membersOf(n int) (members []string) {
	for i := range n {
		members = append(members, fmt.Sprint("db-", i))
	}
	return members
}

func (w *simulator) state() State {
	s, err := Decode(w.stored)
	require.NoError(w.t, err)
	return s
}

func (w *simulator) tell(format string, args ...any) {
	w.story = append(w.story, fmt.Sprintf(format, args...))
}

func (w *simulator) see(name string, runtimeConfig contract.RuntimeConfig) Member {
	p, m, r := w.pods[name], Member{Name: name}, w.record
	if p == nil {
		return m
	}
	if m.PodDigest, m.PodData = p.PodDigest(), p.Data(); !p.started {
		return m
	}
	parameters := runtimeConfig.For(name, contract.Config{}).Parameters
	m.Data, m.Version, m.Epoch, m.FreeBytes, m.TotalBytes = p.Data(), p.Version, r.Epoch, 1<<30, 2<<30
	m.Settings = contract.Settings{Parameters: contract.ParametersDigest(parameters), InForce: true}
	if parameters["static"] != p.Parameters["static"] || parameters["fatal"] != p.Parameters["fatal"] {
		m.Settings.RestartFor = []string{"static"}
	}
	switch {
	case p.Pod.Image == "absent":
		m.Status, m.PodProblem = contract.Status{}, "no such image"
	case p.Parameters["fatal"] != "" && parameters["fatal"] != "":
		m.Role, m.Settings = failover.Recovering, contract.Settings{Parameters: m.Settings.Parameters, Failure: "it does not start"}
	case p.Data() != runtimeConfig.Data && runtimeConfig.Copy != nil && runtimeConfig.Copy.Member == name:
		m.Role, m.Copy, m.History = failover.Fenced, &contract.CopyStatus{}, failover.HistoryOfCopy(runtimeConfig.Copy.Epoch)
	case p.Data() != runtimeConfig.Data:
		m.Role, m.Copy = failover.Empty, &contract.CopyStatus{SourceBytes: 1 << 20}
	case r.Electing:
		m.Role = failover.Fenced
	case name == r.Primary:
		m.Role, m.Ready, m.PodReady = failover.Primary, r.Established, r.Established
	default:
		m.Role, m.Ready, m.PodReady = failover.Replica, true, true
	}
	w.fault(&m)
	return m
}

func (w *simulator) view() Observation {
	s := w.state()
	v := Observation{Want: w.want, Retry: w.retry, Backup: w.backup,
		Settled: w.record.Serving() && len(w.record.Members) == s.Size(w.replicas)}
	for _, name := range w.record.Members {
		v.Members = append(v.Members, w.see(name, s.RuntimeConfig(0)))
	}
	return v
}

func (w *simulator) round() Plan {
	v, before := w.view(), w.record
	s, r := Step(w.state(), w.record, v)
	plan := PlanOf(s, r, v)
	if r.Origin != before.Origin {
		w.tell("record of %s", s.Data())
	}
	w.stored, w.record = s.Encode(), r
	w.failover(s, plan, v)
	for _, name := range w.record.Members {
		if p := w.pods[name]; p == nil {
			w.pods[name] = &pod{Settings: plan.Template}
			w.tell("%s starts on %s", name, plan.Template.Version)
		} else {
			p.started = true
		}
	}
	for _, name := range plan.Replace {
		delete(w.pods, name)
	}
	return plan
}

// failover stands in for that package, whose own tests cover how it comes to these ends.
func (w *simulator) failover(s State, plan Plan, v Observation) {
	r := &w.record
	members := membersOf(s.Size(w.replicas))
	switch {
	case s.Paused() && !r.Paused:
		r.Paused, r.Electing, r.Established, r.Epoch = true, true, false, r.Epoch+1
		w.tell("writes pause")
	case s.Paused():
	case r.Electing:
		r.Paused, r.Electing = false, false
	case !r.Established:
		if following := slices.DeleteFunc(slices.Clone(v.Members),
			func(m Member) bool { return m.Role != failover.Replica }); len(following) >= r.Sync.W {
			r.Established, r.Fallback = true, nil
			w.tell("%s serves", r.Primary)
		}
	case plan.Switchover || !slices.Contains(members, r.Primary):
		r.Primary = slices.DeleteFunc(members, func(m string) bool { return m == r.Primary })[0]
		w.tell("%s serves", r.Primary)
	case len(members) != len(r.Members):
		r.Members = members
		w.tell("%d members", len(members))
	}
}

// settle runs until nothing is under way, and returns what happened.
func (w *simulator) settle() []string {
	w.t.Helper()
	var plan Plan
	for range 60 {
		plan = w.round()
	}
	require.Empty(w.t, plan.Activity, w.story)
	story := w.story
	w.story = nil
	return story
}

func (w *simulator) runTo(stage Stage) {
	w.t.Helper()
	for range 60 {
		if w.round(); w.state().at(stage) {
			return
		}
	}
	require.Fail(w.t, "the canary never came to "+string(stage), w.story)
}

func (w *simulator) failure() string {
	if f := w.state().Failure; f != nil {
		return f.Reason + ": " + f.Message
	}
	return ""
}
