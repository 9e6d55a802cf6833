package failover

import "github.com/holdfast-db/holdfast/src/internal/seq"

// Role is what a member's server is doing.
type Role string

// The roles.
const (
	// Empty has no data, and cannot vote. Cloning is getting new data, and can until it gives up the old.
	Empty   Role = "Empty"
	Cloning Role = "Cloning"
	// Recovering has data, and is on its way to being Fenced.
	Recovering Role = "Recovering"
	// Fenced receives nothing, has applied all that it holds, and is read-only. Its report is a vote.
	Fenced  Role = "Fenced"
	Replica Role = "Replica"
	Primary Role = "Primary"
	// Unresponsive is a primary or a replica whose server does not answer its own agent.
	Unresponsive Role = "Unresponsive"
)

// Report is what a member's agent tells the operator.
type Report struct {
	// Epoch is the highest that the member has seen. All else in the report speaks of that epoch.
	Epoch int64 `json:"epoch"`
	Role  Role  `json:"role"`
	// Log is exact for a Fenced member. For others Position is only the latest seen. Without data, it is empty.
	Log
	// CannotLead says that the record names this member primary, and that it will not be in this epoch.
	CannotLead bool `json:"resigned,omitempty"`
	// Terminating says that its pod is being stopped.
	Terminating bool `json:"leaving,omitempty"`
	// Streaming says that a Replica is connected to the primary.
	Streaming bool `json:"streaming,omitempty"`

	// Confirmed is the last Revision for which a Primary has seen W voters hold all that it had
	// written when it began to wait for them.
	Confirmed int64 `json:"confirmed,omitempty"`
	// Followers are the replicas that are connected to a Primary.
	Followers map[string]Follower `json:"followers,omitempty"`
}

// Follower is a replica as its primary sees it.
type Follower struct {
	// Position is how much it holds durably.
	Position uint64 `json:"position"`
	// CaughtUp says that it receives what is written as it is written.
	CaughtUp bool `json:"caughtUp,omitempty"`
}

func (r Report) hasData() bool { return len(r.History) > 0 }

// CaughtUp counts those of the members that have caught up with a primary.
func (r Report) CaughtUp(members []string) int {
	return count(members, func(m string) bool { return r.Followers[m].CaughtUp })
}

// Holding counts those of the members that hold a primary's log up to position.
func (r Report) Holding(members []string, position uint64) int {
	return count(members, func(m string) bool {
		f, connected := r.Followers[m]
		return connected && f.Position >= position
	})
}

func count(members []string, test func(string) bool) int { return len(seq.Filter(members, test)) }
