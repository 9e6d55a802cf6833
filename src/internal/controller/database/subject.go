package database

import (
	"strconv"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/rollout"
	"github.com/holdfast-db/holdfast/src/internal/failover"
)

const dataVolume = "data"

// subject is a Database at one moment. Its methods do no I/O.
type subject struct {
	*v1alpha1.Database
	config Config
	now    time.Time
	// state is the stored one, and plan what is to be done about the pods.
	state rollout.State
	plan  rollout.Plan
}

func (s subject) owner() controller.Owner {
	return controller.Owner{Kind: v1alpha1.DatabaseKind, Object: s.Database}
}

func (s subject) names() controller.DatabaseNames { return controller.DatabaseNames(s.Name) }

func (s subject) engine() controller.Engine { return controller.EngineOf(s.Spec.Engine) }

func (s subject) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: s.Namespace, Name: name}
}

// selector matches the pods and the claims.
func (s subject) selector() map[string]string { return s.owner().RetainedMeta("").Labels }

// host leaves the cluster's domain to the resolver's search path.
func (s subject) host(service string) string { return service + "." + s.Namespace + ".svc" }

func (s subject) domain() string { return s.host(s.names().Members()) }

func (s subject) members(size int) []string {
	members := make([]string, size)
	for i := range members {
		members[i] = s.names().Member(i)
	}
	return members
}

// ordinal returns that of a member, and false for any other name.
func (s subject) ordinal(member string) (int, bool) {
	i, err := strconv.Atoi(strings.TrimPrefix(member, s.Name+"-"))
	return i, err == nil && i >= 0 && s.names().Member(i) == member
}

func claimOf(member string) string { return dataVolume + "-" + member }

func (s subject) intent() failover.Intent {
	return failover.Intent{
		Members:    s.members(s.state.Size(int(s.Spec.Replicas))),
		Promote:    s.Annotations[v1alpha1.PromoteAnnotation],
		AcceptLoss: s.Annotations[v1alpha1.AcceptDataLossAnnotation],
		Retire:     s.plan.Retire,
		Pause:      s.state.Paused(),
	}
}
