package failover

import "slices"

// maxHistory bounds a record. A member that has missed more epochs than this is cloned again.
const maxHistory = 64

// EpochStart is the log position after which one epoch's primary wrote, up to the next EpochStart.
type EpochStart struct {
	Epoch int64  `json:"epoch"`
	Start uint64 `json:"start"`
}

// History lists the epochs of a log, oldest first, like a PostgreSQL timeline history. A member stores its
// primary's before it receives anything, so its position alone tells which epoch its last record is from.
type History []EpochStart

// Last returns the newest entry, or the zero EpochStart.
func (l History) Last() EpochStart {
	if len(l) == 0 {
		return EpochStart{}
	}
	return l[len(l)-1]
}

// upTo drops the epochs of which a log that ends at position holds nothing.
func (l History) upTo(position uint64) History {
	return slices.DeleteFunc(slices.Clone(l), func(e EpochStart) bool { return e.Start >= position })
}

// Log describes the log of a member that has stopped receiving.
type Log struct {
	History History `json:"lineage,omitempty"`
	// Position is the end of the last record, in a unit that grows along one history.
	Position uint64 `json:"position,omitempty"`
}

// lastEpoch is the epoch of the last record.
func (l Log) lastEpoch() int64 { return l.History.upTo(l.Position).Last().Epoch }

// historyAfterPromotion returns the history of a primary that takes over this log.
func (l Log) historyAfterPromotion(epoch int64) History {
	history := append(l.History.upTo(l.Position), EpochStart{epoch, l.Position})
	return history[max(0, len(history)-maxHistory):]
}

// prefixOf says whether a log of that history holds every record of this one.
func (l Log) prefixOf(history History) bool {
	epoch := l.lastEpoch()
	i := slices.IndexFunc(history, func(e EpochStart) bool { return e.Epoch == epoch })
	return i >= 0 && (i == len(history)-1 || l.Position <= history[i+1].Start)
}
