package failover

import "slices"

// maxLineage bounds a record. A member that has missed more epochs than this is cloned anew.
const maxLineage = 64

// Era is the part of a log that one epoch's primary wrote: all after Start, up to the next era.
type Era struct {
	Epoch int64  `json:"epoch"`
	Start uint64 `json:"start"`
}

// Lineage is the eras of a log, oldest first. A member stores its primary's before it receives
// anything, so its position alone tells which epoch its last record is from.
type Lineage []Era

// Last returns the newest era, or the zero Era.
func (l Lineage) Last() Era {
	if len(l) == 0 {
		return Era{}
	}
	return l[len(l)-1]
}

// upTo drops the eras of which a log that ends at position holds nothing.
func (l Lineage) upTo(position uint64) Lineage {
	return slices.DeleteFunc(slices.Clone(l), func(e Era) bool { return e.Start >= position })
}

// Log describes the log of a member that has stopped receiving.
type Log struct {
	Lineage Lineage `json:"lineage,omitempty"`
	// Position is the end of the last record, in a unit that grows along one lineage.
	Position uint64 `json:"position,omitempty"`
}

// lastEpoch is the epoch of the last record.
func (l Log) lastEpoch() int64 { return l.Lineage.upTo(l.Position).Last().Epoch }

// continued returns the lineage of a primary that takes over this log.
func (l Log) continued(epoch int64) Lineage {
	lineage := append(l.Lineage.upTo(l.Position), Era{epoch, l.Position})
	return lineage[max(0, len(lineage)-maxLineage):]
}

// prefixOf says whether a log of that lineage holds every record of this one.
func (l Log) prefixOf(lineage Lineage) bool {
	epoch := l.lastEpoch()
	i := slices.IndexFunc(lineage, func(e Era) bool { return e.Epoch == epoch })
	return i >= 0 && (i == len(lineage)-1 || l.Position <= lineage[i+1].Start)
}
