package failover

import "slices"

// maintain is the step while there is a primary: it takes its confirmation, and moves towards the
// wanted members by one change.
func (r Record) maintain(want Intent, leader Report) Record {
	r.Initialized = true
	confirmed := leader.Confirmed == r.Revision
	if confirmed {
		r.Established, r.HasHadPrimary, r.Quorum, r.Confirmed, r.Fallback = true, true, r.Sync, r.Revision, nil
	}
	if r.Successor != "" || r.Paused {
		return r
	}
	want.Members = r.keepingStrandedPrimary(want, leader)
	if want.Switchover || !slices.Contains(want.Members, r.Primary) {
		if i := slices.IndexFunc(want.Members, func(m string) bool { return leader.Followers[m].CaughtUp }); i >= 0 {
			r.Successor = want.Members[i]
		}
		return r
	}
	if next, ok := r.nextSync(want, leader, confirmed); ok {
		return r.withSync(next)
	}
	surplus := func(m string) bool { return !slices.Contains(want.Members, m) }
	if confirmed && !slices.ContainsFunc(r.Quorum.Voters, surplus) {
		r.Members = want.Members
	}
	return r
}

// nextSync adds or removes one voter, and never makes a primary that can commit wait. While a change is
// unconfirmed it makes another only to remove a voter from a primary that is waiting already.
func (r Record) nextSync(want Intent, leader Report, confirmed bool) (Quorum, bool) {
	wanted := wantedVoters(want.Members, r.Primary)
	works := func(q Quorum) bool { return leader.CaughtUp(q.Voters) >= q.W }
	stalled := !works(r.Sync)

	// Two voters need each other, so the way up from one begins only when a third is ready too.
	if confirmed && (len(r.Sync.Voters) > 1 || leader.CaughtUp(wanted) >= 2) {
		for _, m := range wanted {
			if next := quorumOf(append(slices.Clone(r.Sync.Voters), m)...); !r.Sync.Has(m) && leader.Followers[m].CaughtUp && works(next) {
				return next, true
			}
		}
	}
	for _, m := range slices.Backward(r.Sync.Voters) {
		next := quorumOf(without(r.Sync.Voters, m)...)
		staysSynchronous := len(want.Members) < 3 || next.W > 0
		if !slices.Contains(wanted, m) && staysSynchronous && (stalled || confirmed && works(next)) {
			return next, true
		}
	}
	return Quorum{}, false
}

func (r Record) withSync(next Quorum) Record {
	r.Sync, r.Quorum, r.Revision = next, r.Quorum.mergedWith(next), r.Revision+1
	return r
}
