package rollout

import (
	"cmp"
	"slices"
	"time"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller/freshbackup"
	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// progressTimeout is how long everything may stay unchanged before an idle member counts as failed.
const progressTimeout = 5 * time.Minute

// Observation is what the spec asks for, and what the operator has seen.
type Observation struct {
	Want Settings
	// Retry is the annotation's value.
	Retry string
	// Members are those of the record, in its order.
	Members []Member
	// Settled says that a primary serves, with the wanted voters.
	Settled bool
	// Backup is the outcome of the request of a canary that is BackingUp.
	Backup freshbackup.Outcome
	// UnchangedFor is how long the record and the members have been as they are.
	UnchangedFor time.Duration
}

// Member is a member's pod, and what its agent says.
type Member struct {
	Name string
	// PodDigest and PodData are those of the Settings that its pod was made with, and empty without a pod.
	PodDigest, PodData string
	// PodReady says that the kubelet calls the pod ready, and that it is not being deleted.
	PodReady bool
	// PodProblem is what keeps its pod from running, if Kubernetes knows.
	PodProblem string
	// AgentTooOld says that its agent is of a release which cannot do what the spec asks.
	AgentTooOld bool
	// Status is zero if the agent did not answer.
	contract.Status
}

func (o Observation) member(name string) (Member, bool) {
	i := slices.IndexFunc(o.Members, func(m Member) bool { return m.Name == name })
	if i < 0 {
		return Member{}, false
	}
	return o.Members[i], true
}

// names lists the members that pass a test.
func (o Observation) names(test func(Member) bool) (names []string) {
	for _, m := range o.Members {
		if test(m) {
			names = append(names, m.Name)
		}
	}
	return names
}

// allReady says that the Database can do without any one member.
func (o Observation) allReady() bool {
	return o.Settled && !slices.ContainsFunc(o.Members, func(m Member) bool { return !m.Ready || !m.PodReady })
}

// knowsParameters says that the agent has heard of the parameters of these settings.
func (m Member) knowsParameters(s Settings) bool {
	return m.Settings.Parameters == contract.ParametersDigest(s.Parameters)
}

// needsRestart says that only a new pod can give the member these settings.
func (m Member) needsRestart(s Settings) bool {
	return m.AgentTooOld || m.PodDigest != "" && m.PodDigest != s.PodDigest() || m.knowsParameters(s) && len(m.Settings.RestartFor) > 0
}

func (m Member) has(s Settings) bool {
	return m.PodDigest == s.PodDigest() && m.knowsParameters(s) && m.Settings.InForce && !m.needsRestart(s)
}

// down says that nothing is lost by replacing its pod. While there is no primary, a member that is only
// starting may be needed for its vote.
func (m Member) down(r failover.Record) bool {
	switch {
	case m.Ready || m.PodReady:
		return false
	case m.PodProblem != "" || m.Settings.Failure != "" || !r.HasHadPrimary:
		return true
	}
	return r.Serving() && m.Name != r.Primary
}

// failure returns why a member that was given these settings does not work, or "".
func (m Member) failure(s Settings, unchangedFor time.Duration) string {
	busy := slices.Contains([]failover.Role{failover.Cloning, failover.Recovering, failover.Replica, failover.Primary}, m.Role)
	switch {
	case m.PodDigest != "" && m.PodDigest != s.PodDigest():
		return ""
	case m.PodProblem != "":
		return m.PodProblem
	case m.knowsParameters(s) && m.Settings.Failure != "":
		return m.Settings.Failure
	case unchangedFor < progressTimeout || busy:
		return ""
	case m.PodDigest == "":
		return "it has no pod; `kubectl describe statefulset` shows whether a quota or a policy is the cause"
	}
	return cmp.Or(m.Problem, "it has made no progress for five minutes")
}

// Reasons of a Failure.
const (
	RolloutFailed  = "RolloutFailed"
	UpgradeFailed  = "UpgradeFailed"
	UpgradeRefused = "UpgradeRefused"
)

func (o Observation) failure(reason, message string) *Failure {
	return &Failure{Settings: o.Want.digest(), Retry: o.Retry, Problem: v1alpha1.Problem{Reason: reason, Message: message}}
}
