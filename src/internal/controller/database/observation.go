package database

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/rollout"
	"github.com/holdfast-db/holdfast/src/internal/failover"
)

// doubtfulTimeouts is how many polls in a row may run out of time before the status tells of it.
const doubtfulTimeouts = 2

// observation is one round of a supervisor. Nothing changes it once it is made.
type observation struct {
	// record is nil if it is missing, or if unreadable says what is wrong with it.
	record     *failover.Record
	unreadable string
	// state is stored with the record, and plan follows from it and from that generation of the spec.
	state      rollout.State
	plan       rollout.Plan
	generation int64
	// pods are those that the plan was made for.
	pods map[string]types.UID
	// answers lacks the members that have no address.
	answers map[string]answer
	// steady is how long the summary has stayed the same.
	steady time.Duration
}

// reports leaves out the members whose data is not the record's.
func (o observation) reports() map[string]failover.Report {
	reports := map[string]failover.Report{}
	for member, a := range o.answers {
		if a.failure == "" && a.status.Data == o.state.Data() && (o.record == nil || !o.record.Predates(a.status.Report)) {
			reports[member] = a.status.Report
		}
	}
	return reports
}

func (o observation) leader() (failover.Report, bool) {
	if o.record == nil {
		return failover.Report{}, false
	}
	return o.record.Leader(o.reports())
}

func (o observation) serving() bool {
	_, led := o.leader()
	return led && o.record.Serving()
}

// doubtful says that a member may only have been slow to answer.
func (o observation) doubtful() bool {
	for _, a := range o.answers {
		if a.timeouts > 0 && a.timeouts <= doubtfulTimeouts {
			return true
		}
	}
	return false
}

// summary changes when the status should be written at once. It leaves out lag and space.
func (o observation) summary() string {
	leader, _ := o.leader()
	members := map[string]string{}
	for member, a := range o.answers {
		status := a.status
		members[member] = fmt.Sprintln(a.pod, a.failure, status.Epoch, status.Role, status.Ready, status.Version, status.Problem,
			status.Settings, status.Credentials, leader.Followers[member].CaughtUp)
	}
	return o.decisions() + o.unreadable + controller.Digest(members)
}

// decisions changes with all that the supervisor decides, and what it decides for.
func (o observation) decisions() string {
	return fmt.Sprint(controller.Digest(o.record), controller.Digest(o.state), controller.Digest(o.plan), o.generation, o.pods)
}
