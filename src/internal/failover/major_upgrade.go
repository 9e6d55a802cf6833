package failover

// A major upgrade copies the rows into a log that has nothing in common with the old one. The copy is
// made in an epoch that is paused, and gets a record of its own from the next.

// HistoryOfCopy returns the history of a copy that was made in an epoch.
func HistoryOfCopy(epoch int64) History { return History{{Epoch: epoch + 1}} }

// AfterCopy returns the record of the copy that a member has made in this record's epoch.
func (r Record) AfterCopy(copier string) Record {
	next, sync := New(r.Members), quorumOf(wantedVoters(r.Members, copier)...)
	next.Epoch, next.Origin, next.History = r.Epoch+1, r.Epoch+1, HistoryOfCopy(r.Epoch)
	next.Primary, next.Sync, next.Quorum = copier, sync, sync
	next.Initialized, next.HasHadPrimary, next.Fallback = true, true, &r
	next.Promote, next.AcceptLoss = r.Promote, r.AcceptLoss
	return next
}

// RolledBack returns the record that this one succeeded, in a new epoch, or itself if there is no way back.
func (r Record) RolledBack() Record {
	if r.Fallback == nil {
		return r
	}
	back := *r.Fallback
	back.Epoch, back.Paused, back.Promote, back.AcceptLoss = r.Epoch+1, false, r.Promote, r.AcceptLoss
	return back
}

// IsFromAbandonedCopy says that a member's data is from a copy that was given up. Its report must not count.
func (r Record) IsFromAbandonedCopy(report Report) bool {
	return report.hasData() && report.History.Last().Epoch < r.Origin
}
