package failover

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// rules holds the two election rules that safety depends on. The simulation swaps in wrong ones to show that it notices.
type rules struct {
	needed  func(Quorum) int
	compare func(a, b Log) int
}

var safeRules = rules{
	needed: Quorum.Needed,
	// A longer log from an older epoch is longer only by what nobody acknowledged.
	compare: func(a, b Log) int {
		return cmp.Or(cmp.Compare(a.lastEpoch(), b.lastEpoch()), cmp.Compare(a.Position, b.Position))
	},
}

// Votes returns the reports of the members that are fenced in the record's epoch.
func (r Record) Votes(reports map[string]Report) map[string]Report {
	votes := maps.Clone(reports)
	maps.DeleteFunc(votes, func(m string, report Report) bool {
		return report.Epoch != r.Epoch || report.Role != Fenced || !slices.Contains(r.Members, m)
	})
	return votes
}

func (rules rules) elect(r Record, want Intent, o Observation) Record {
	votes := r.Votes(o.Reports)
	if r.shouldAwaitVotes(votes, o) {
		return r
	}
	winner, ok := rules.winner(r, want, votes)
	if ok && votes[winner].Terminating {
		maps.DeleteFunc(votes, func(_ string, vote Report) bool { return vote.Terminating })
		winner, ok = rules.winner(r, want, votes)
	}
	if ok {
		return r.ledBy(winner, votes[winner].Log)
	}
	// Nothing was ever acknowledged, so any member that is there may start again from nothing.
	if i := slices.IndexFunc(r.Members, func(m string) bool { return o.Reports[m].Role == Empty }); !r.HasHadPrimary && i >= 0 {
		r.Initialized = false
		return r.ledBy(r.Members[i], Log{})
	}
	return r
}

// shouldAwaitVotes delays an election briefly, so that a slightly late member is neither passed over nor cloned again.
func (r Record) shouldAwaitVotes(votes map[string]Report, o Observation) bool {
	grace := voteGrace
	if r.Successor != "" || r.Forced {
		grace = plannedGrace
	}
	if _, ok := votes[r.Successor]; ok && !r.Forced {
		return false
	}
	return o.Waited < grace && slices.ContainsFunc(r.Members, func(m string) bool {
		report, answers := o.Reports[m]
		_, voted := votes[m]
		return answers && report.hasData() && !voted
	})
}

// winner picks the most advanced log, if the votes are enough. The last primary's vote is enough by
// itself: it was chosen for holding every acknowledged commit, and any later one is its own.
func (rules rules) winner(r Record, want Intent, votes map[string]Report) (string, bool) {
	voted := func(m string) bool { _, ok := votes[m]; return ok }
	enough := !r.HasHadPrimary || r.Forced || voted(r.Primary) || count(r.Quorum.Voters, voted) >= rules.needed(r.Quorum)
	if !enough || len(votes) == 0 {
		return "", false
	}
	preference := func(m string) []int {
		var marks []int
		stays, wanted := !votes[m].Terminating, slices.Contains(want.Members, m)
		for _, good := range []bool{stays, m == r.Successor, wanted, m == r.Primary, r.Sync.Has(m)} {
			marks = append(marks, map[bool]int{true: 1}[good])
		}
		return marks
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(votes)), func(a, b string) int {
		return cmp.Or(rules.compare(votes[a].Log, votes[b].Log), slices.Compare(preference(a), preference(b)))
	}), true
}

func (r Record) ledBy(winner string, log Log) Record {
	if r.Successor != "" && r.Successor != winner {
		r.PromoteFailure = fmt.Sprintf("%s was behind or out of reach when the election ended, so %s was chosen", r.Successor, winner)
	}
	r.Electing, r.Primary, r.History, r.Successor, r.Forced = false, winner, log.historyAfterPromotion(r.Epoch), "", false
	switch {
	case r.Sync.Has(winner):
		return r
	case r.Sync.W == 0:
		return r.withSync(quorumOf(winner))
	}
	return r.withSync(quorumOf(append(slices.Clone(r.Sync.Voters), winner)...))
}
