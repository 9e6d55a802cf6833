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
	// Members are the wanted members, in the order of their ordinals. There is at least one.
	Members []string
	// Promote is a member's name, and perhaps "@" and anything that makes the request a new one.
	Promote string
	// AcceptLoss is any value.
	AcceptLoss string
	// Retire asks for another primary than the present, and Pause for none.
	Retire, Pause bool
}

// View is what the operator has seen. It may be stale or partial.
type View struct {
	// Reports are those of the members that answered.
	Reports map[string]Report
	// Waited is how long the record has had its epoch and primary without the Database being led by them.
	// Watch keeps it.
	Waited time.Duration
}

// Leader returns the report of the record's primary, if that is leading the record's epoch.
func (r Record) Leader(reports map[string]Report) (Report, bool) {
	p := reports[r.Primary]
	return p, !r.Electing && p.Epoch == r.Epoch && p.Role == Primary
}

// Watch turns polls into Views. Its zero value is that of an operator that has just started.
type Watch struct {
	epoch    int64
	electing bool
	since    time.Time
}

// View takes one poll's reports.
func (w *Watch) View(r Record, reports map[string]Report, now time.Time) View {
	if _, led := r.Leader(reports); led || w.epoch != r.Epoch || w.electing != r.Electing {
		*w = Watch{r.Epoch, r.Electing, now}
	}
	return View{reports, now.Sub(w.since)}
}

// Step returns the record as it should be next. The operator stores it by compare-and-swap, if it
// differs, and acts only on what is stored.
func Step(r Record, want Intent, v View) Record { return soundRules.step(r, want, v) }

func (rules rules) step(r Record, want Intent, v View) Record {
	if len(want.Members) > len(r.Members) {
		r.Members = want.Members
	}
	r = r.takeRequests(want, v)
	if r.Paused = want.Pause; r.Paused && r.Electing {
		return r
	}
	if r.Electing {
		return rules.elect(r, want, v)
	}
	if leader, ok := r.Leader(v.Reports); ok {
		return r.maintain(want, leader)
	}
	if r.Forced || r.primaryIsLost(v) {
		r.Epoch, r.Electing, r.Established = r.Epoch+1, true, false
	}
	return r
}

// primaryIsLost is careful for the sake of availability: a new epoch stops the old primary, so it is
// of no use while replicas still follow it, or while too few members are there to elect another.
func (r Record) primaryIsLost(v View) bool {
	p, answers := v.Reports[r.Primary]
	if answers && p.Epoch == r.Epoch && p.Resigned {
		return true
	}
	present := count(r.Quorum.Voters, func(m string) bool {
		report, ok := v.Reports[m]
		return ok && report.hasData()
	})
	if r.HasHadPrimary && present < r.Quorum.Needed() {
		return false
	}
	if answers && (p.Role != Unresponsive || r.Sync.W == 0) || !r.HasHadPrimary {
		return v.Waited >= stuckGrace
	}
	following := count(r.Sync.Voters, func(m string) bool { return v.Reports[m].Epoch == r.Epoch && v.Reports[m].Streaming })
	return v.Waited >= downGrace && following < max(r.Sync.W, 1) || answers && v.Waited >= stuckGrace
}

// takeRequests acts once on each new value of an annotation. Accepting a loss while there is a
// primary does nothing, so that a value left in Git cannot lie in wait for the next outage.
func (r Record) takeRequests(want Intent, v View) Record {
	leader, led := r.Leader(v.Reports)
	if want.AcceptLoss != "" && want.AcceptLoss != r.AcceptLoss {
		r.AcceptLoss, r.Forced = want.AcceptLoss, !led
	}
	if want.Promote == "" || want.Promote == r.Promote || led && !r.Established {
		return r
	}
	member, _, _ := strings.Cut(want.Promote, "@")
	r.Promote, r.PromoteFailure = want.Promote, ""
	candidate, answers := v.Reports[member]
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
	return r.Serving() && slices.Equal(r.Members, want.Members) &&
		r.Confirmed == r.Revision && r.Sync.Equal(quorumOf(wantedVoters(want.Members, r.Primary)...))
}
