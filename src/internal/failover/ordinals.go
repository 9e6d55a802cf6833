package failover

import (
	"slices"
	"strconv"
	"strings"
)

// A Database's members are the pods of a StatefulSet, so their ordinals have no gap. They begin at 0, unless the
// Database was once scaled down to a primary that had nobody to hand over to.

// Ordinal returns the number that ends a member's name.
func Ordinal(member string) int {
	ordinal, _ := strconv.Atoi(member[strings.LastIndex(member, "-")+1:]) // A name without one is the first.
	return ordinal
}

// Wanted returns the members that the record should come to have: as many as the intent lists, and as many of the
// present ones as there is room for. The lowest ordinals are kept first, and added first.
func (r Record) Wanted(want Intent) []string {
	first := Ordinal(r.Members[0])
	return want.from(min(first, max(first+len(r.Members)-len(want.Members), 0)))
}

// keepingStrandedPrimary returns the wanted members, or as many that end with the primary if that is not among them,
// has none of them to hand over to, and lacks the replicas that it needs. Waiting for a successor would then never end,
// and nothing is lost by not waiting, as the primary holds every acknowledged commit.
func (r Record) keepingStrandedPrimary(want Intent, leader Report) []string {
	stranded := !slices.Contains(want.Members, r.Primary) && leader.Holding(want.Members, 0) == 0 &&
		leader.Holding(r.Sync.Voters, 0) < max(r.Sync.W, 1)
	if !stranded {
		return want.Members
	}
	return want.from(max(Ordinal(r.Primary)+1-len(want.Members), 0))
}

// from returns as many members as the intent lists, beginning at an ordinal.
func (want Intent) from(first int) []string {
	prefix := want.Members[0][:strings.LastIndex(want.Members[0], "-")+1]
	members := make([]string, len(want.Members))
	for i := range members {
		members[i] = prefix + strconv.Itoa(first+i)
	}
	return members
}
