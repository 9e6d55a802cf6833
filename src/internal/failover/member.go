package failover

// PersistentState is what a member keeps on its volume, with its data.
type PersistentState struct {
	// Epoch is the highest that it has been fenced in.
	Epoch int64 `json:"epoch"`
	// PromotedIn is the last epoch in which it began to be promoted. Nobody leads one epoch twice, so a primary
	// that restarts goes through an election like any other member.
	PromotedIn int64 `json:"led,omitempty"`
	// History is that of the last primary that it followed, or was.
	History History `json:"lineage"`
}

// Member is all that an agent decides on, besides the record.
type Member struct {
	Name string
	PersistentState
	// Role is Empty, Recovering, Fenced, Replica or Primary.
	Role Role
	// Position is that of a Fenced member.
	Position    uint64
	Terminating bool
	// Broken says that its server cannot start, or cannot follow the primary from where it is.
	Broken bool
	// Isolated says that a primary has reached neither the record nor W replicas for some time.
	Isolated bool
}

// Action is what an agent must do next.
type Action string

// The actions.
const (
	// Stay keeps the role, and for a primary, applies the record's Sync and Established.
	Stay Action = "Stay"
	// Initialize makes an empty database.
	Initialize Action = "Initialize"
	// Clone replaces the data with a copy from the record's primary, which must be leading its epoch.
	Clone Action = "Clone"
	// Fence stops receiving, applies all that is there, and then stores the record's epoch.
	Fence Action = "Fence"
	// Follow stores the record's history, and then receives from its primary, in that epoch alone.
	Follow Action = "Follow"
	// Lead stores PromotedIn and the record's history, and then promotes, with clients kept out.
	Lead Action = "Lead"
	// StepDown ends a primary's writes, and sends its replicas all that it wrote. Halt stops it at once.
	StepDown Action = "StepDown"
	Halt     Action = "Halt"
)

// Next decides for a member. r is the last record that this process has read, or nil.
func Next(r *Record, m Member) Action {
	if m.Role == Primary {
		return m.nextAsPrimary(r)
	}
	// A volume that is ahead of the record belongs to a history that the record knows nothing of.
	if r == nil || r.Epoch < m.Epoch {
		if m.Role == Recovering {
			return Fence
		}
		return Stay
	}
	if m.Role == Empty {
		return m.nextWhenEmpty(*r)
	}
	return m.nextWithData(*r)
}

func (m Member) nextWithData(r Record) Action {
	hasPrimary := !r.Electing && r.Primary != m.Name && r.Initialized
	switch {
	case m.Broken && hasPrimary && !m.Terminating:
		return Clone
	case m.Role == Recovering || m.Epoch < r.Epoch:
		return Fence
	case m.Role == Replica || r.Electing || m.Terminating:
		return Stay
	case hasPrimary && m.log().prefixOf(r.History):
		return Follow
	case hasPrimary:
		return Clone
	case r.Primary != m.Name || m.CannotLead(&r):
		return Stay
	}
	return Lead
}

func (m Member) nextAsPrimary(r *Record) Action {
	switch {
	case m.Isolated || r != nil && r.Epoch > m.Epoch:
		return Halt
	case m.Terminating || r != nil && r.Epoch == m.Epoch && (r.Successor != "" || r.Paused):
		return StepDown
	}
	return Stay
}

func (m Member) nextWhenEmpty(r Record) Action {
	switch {
	case r.Electing || m.Terminating:
		return Stay
	case r.Primary != m.Name && r.Initialized:
		return Clone
	case r.Primary != m.Name || m.CannotLead(&r):
		return Stay
	}
	return Initialize
}

func (m Member) log() Log { return Log{m.History, m.Position} }

// CannotLead says whether the record names this member primary although it cannot become that: it has
// led this epoch before, or no longer has the log that it was chosen for.
func (m Member) CannotLead(r *Record) bool {
	if r == nil || r.Electing || r.Primary != m.Name || r.Epoch < m.Epoch || m.Role == Primary {
		return false
	}
	start := r.History.Last().Start
	switch {
	case m.PromotedIn >= r.Epoch || m.Terminating || m.Broken:
		return true
	case m.Role == Empty:
		return r.Initialized || start > 0
	}
	return m.Role == Fenced && start > 0 && m.Position != start
}

// Report returns the member's report, but for what only its server knows.
func (m Member) Report(r *Record) Report {
	report := Report{Epoch: m.Epoch, Role: m.Role, Log: m.log(), CannotLead: m.CannotLead(r), Terminating: m.Terminating}
	if m.Role == Empty {
		report.Log = Log{}
	}
	// One that is not running has nothing to fence, and speaks for the epoch that it has read.
	if r != nil && (m.Role == Empty || m.Role == Recovering) {
		report.Epoch = max(m.Epoch, r.Epoch)
	}
	return report
}
