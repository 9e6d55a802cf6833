package supervisor

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/cluster"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/rollout"
	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// toleratedTimeouts is how many polls in a row may run out of time before the status reports it.
const toleratedTimeouts = 2

// Observation is the result of one round of a supervisor. It is never modified once published.
type Observation struct {
	// Record is nil if it is missing, or if Unreadable says what is wrong with it.
	Record     *failover.Record
	Unreadable string
	// State is stored with the record, and Plan follows from it and from that generation of the spec.
	State      rollout.State
	Plan       rollout.Plan
	Generation int64
	// Pods are those that the plan was made for.
	Pods map[string]types.UID
	// Answers lacks the members that have no address.
	Answers map[string]Answer
	// UnchangedFor is how long the summary has stayed the same.
	UnchangedFor time.Duration
}

// Reports leaves out the members whose data is not the record's.
func (o Observation) Reports() map[string]failover.Report {
	reports := map[string]failover.Report{}
	for member, a := range o.Answers {
		if a.Failure == "" && a.Status.Data == o.State.Data() && (o.Record == nil || !o.Record.IsFromAbandonedCopy(a.Status.Report)) {
			reports[member] = a.Status.Report
		}
	}
	return reports
}

func (o Observation) Leader() (failover.Report, bool) {
	if o.Record == nil {
		return failover.Report{}, false
	}
	return o.Record.Leader(o.Reports())
}

func (o Observation) Serving() bool {
	_, led := o.Leader()
	return led && o.Record.Serving()
}

// Declared returns what the primary has made of the spec's declarations, or nil if it has not been through these.
func (o Observation) Declared(c cluster.Cluster) *contract.DeclaredStatus {
	if !o.Serving() {
		return nil
	}
	if declared := o.Answers[o.Record.Primary].Status.Declared; declared != nil && declared.Revision == c.Declarations().Revision {
		return declared
	}
	return nil
}

// lowSpace changes as a volume that is low on space loses another twentieth, or grows.
func (o Observation) lowSpace() string {
	shares := map[string]int64{}
	for member, a := range o.Answers {
		if a.Status.IsLowOnSpace() {
			shares[member] = a.Status.FreeBytes * 20 / a.Status.TotalBytes
		}
	}
	return fmt.Sprint(shares)
}

// mayBeSlow says that a member may only have been slow to answer.
func (o Observation) mayBeSlow() bool {
	for _, a := range o.Answers {
		if a.timeouts > 0 && a.timeouts <= toleratedTimeouts {
			return true
		}
	}
	return false
}

// summary changes when the status should be written at once. It leaves out lag and space.
func (o Observation) summary() string {
	leader, _ := o.Leader()
	members := map[string]string{}
	for member, a := range o.Answers {
		status := a.Status
		members[member] = fmt.Sprintln(a.Pod, a.Failure, status.Epoch, status.Role, status.Ready, status.Version, status.Problem,
			status.Settings, status.Credentials, controller.Digest(status.Declared), leader.Followers[member].CaughtUp)
	}
	return o.decisions() + o.Unreadable + controller.Digest(members)
}

// decisions changes with all that the supervisor decides, and what it decides for.
func (o Observation) decisions() string {
	return fmt.Sprint(controller.Digest(o.Record), controller.Digest(o.State), controller.Digest(o.Plan), o.Generation, o.Pods)
}
