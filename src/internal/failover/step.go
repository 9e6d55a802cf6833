package failover

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// These say when to try. No value of them can lose a commit.
const (
	// downGrace is how long a primary may be out of reach, once its replicas have lost it too.
	downGrace = time.Second
	// stuckGrace is how long one whose agent answers may take to be promoted, or to answer itself.
	stuckGrace = time.Minute
	// voteGrace is how long an election that could end waits for members that are about to vote.
	voteGrace = 2 * time.Second
	// plannedGrace replaces it for an election that a person asked for.
	plannedGrace = 10 * time.Second
)

// Intent is what the Database's spec and annotations ask for.
type Intent struct {
	// Members are the wanted members, in the order of their ordinals. There is at least one. A record may have as
	// many with other ordinals; see Record.Wanted.
	Members []string
	// Promote is a member's name, and perhaps "@" and anything that makes the request a new one.
	Promote string
	// AcceptLoss is any value.
	AcceptLoss string
	// Switchover asks for a different primary, and Pause for none at all.
	Switchover, Pause bool
}

// Observation is what the operator has seen. It may be stale or partial.
type Observation struct {
	// Reports are those of the members that answered.
	Reports map[string]Report
	// Waited is how long the record has had its epoch and primary without the Database being led by them.
	// Observer keeps it.
	Waited time.Duration
}

// Leader returns the report of the record's primary, if that is leading the record's epoch.
func (r Record) Leader(reports map[string]Report) (Report, bool) {
	p := reports[r.Primary]
	return p, !r.Electing && p.Epoch == r.Epoch && p.Role == Primary
}

// Observer turns polls into Observations. Its zero value is that of an operator that has just started.
type Observer struct {
	epoch    int64
	electing bool
	since    time.Time
}

// Observe returns the Observation for one poll's reports.
func (w *Observer) Observe(r Record, reports map[string]Report, now time.Time) Observation {
	if _, led := r.Leader(reports); led || w.epoch != r.Epoch || w.electing != r.Electing {
		*w = Observer{r.Epoch, r.Electing, now}
	}
	return Observation{reports, now.Sub(w.since)}
}

// Step returns the record as it should be next. The operator stores it by compare-and-swap, if it
// differs, and acts only on what is stored.
func Step(r Record, want Intent, o Observation) Record { return safeRules.step(r, want, o) }

func (rules rules) step(r Record, want Intent, o Observation) Record {
	if want.Members = r.Wanted(want); len(want.Members) > len(r.Members) {
		r.Members = want.Members
	}
	r = r.applyRequests(want, o)
	if r.Paused = want.Pause; r.Paused && r.Electing {
		return r
	}
	if r.Electing {
		return rules.elect(r, want, o)
	}
	if leader, ok := r.Leader(o.Reports); ok {
		return r.maintain(want, leader)
	}
	if r.Forced || r.primaryIsLost(o) {
		r.Epoch, r.Electing, r.Established = r.Epoch+1, true, false
	}
	return r
}

// primaryIsLost is careful for the sake of availability: a new epoch stops the old primary, so it is
// of no use while replicas still follow it, or while too few members are there to elect another.
func (r Record) primaryIsLost(o Observation) bool {
	p, answers := o.Reports[r.Primary]
	if answers && p.Epoch == r.Epoch && p.CannotLead {
		return true
	}
	present := count(r.Quorum.Voters, func(m string) bool {
		report, ok := o.Reports[m]
		return ok && report.hasData()
	})
	if r.HasHadPrimary && present < r.Quorum.Needed() {
		return false
	}
	if answers && (p.Role != Unresponsive || r.Sync.W == 0) || !r.HasHadPrimary {
		return o.Waited >= stuckGrace
	}
	following := count(r.Sync.Voters, func(m string) bool { return o.Reports[m].Epoch == r.Epoch && o.Reports[m].Streaming })
	return o.Waited >= downGrace && following < max(r.Sync.W, 1) || answers && o.Waited >= stuckGrace
}

// applyRequests acts once on each new value of an annotation. Accepting a loss while there is a primary does
// nothing, so that a value left in Git cannot take effect at the next outage.
func (r Record) applyRequests(want Intent, o Observation) Record {
	leader, led := r.Leader(o.Reports)
	if want.AcceptLoss != "" && want.AcceptLoss != r.AcceptLoss {
		r.AcceptLoss, r.Forced = want.AcceptLoss, !led
	}
	if want.Promote == "" || want.Promote == r.Promote || led && !r.Established {
		return r
	}
	member, _, _ := strings.Cut(want.Promote, "@")
	r.Promote, r.PromoteFailure = want.Promote, ""
	candidate, answers := o.Reports[member]
	switch {
	case !slices.Contains(want.Members, member):
		r.PromoteFailure = fmt.Sprintf("%q is not a member; the members are %s", member, strings.Join(want.Members, ", "))
	case member == r.Primary && !r.Electing:
	case led && !leader.Followers[member].CaughtUp, !answers || !candidate.hasData():
		r.PromoteFailure = fmt.Sprintf("%s is not a replica that has caught up", member)
	default:
		// Of two members, the second has no vote: to promote it without the first is to accept a loss.
		r.Successor, r.Forced = member, r.Forced || !led && r.Quorum.W == 0 && len(r.Members) == 2
	}
	return r
}

// Settled says whether the record is as the intent wants it, with nothing under way.
func (r Record) Settled(want Intent) bool {
	return r.Serving() && len(r.Members) == len(want.Members) &&
		r.Confirmed == r.Revision && r.Sync.Equal(quorumOf(wantedVoters(r.Members, r.Primary)...))
}
