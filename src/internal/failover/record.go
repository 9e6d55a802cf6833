// Package failover decides who is primary, in pure functions: Step for the operator, and Next for a
// member's agent. It knows no engine, no clock and nothing of Kubernetes.
//
// Safety rests on three things, and never on a timer:
//
//   - A commit is acknowledged only once the primary and W of its voters hold it.
//   - A member that has seen an epoch never again receives from, or acknowledges for, an earlier one.
//   - The record changes only by compare-and-swap, so an epoch has at most one primary.
//
// An election therefore hears from so many members that one of them holds every acknowledged commit,
// and that too few are left for the old primary to acknowledge another. Times only say when to try.
package failover

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// Format is the version of the record that this program writes, and the newest that it reads.
const Format = 1

// Record is the only authority on which member of a Database is primary. Only the operator writes it.
type Record struct {
	Format int   `json:"format"`
	Epoch  int64 `json:"epoch"`
	// Electing says that Epoch has no primary yet. Primary is then the last one that was chosen.
	Electing bool   `json:"electing,omitempty"`
	Primary  string `json:"primary"`
	// History is the history of Primary's log.
	History History `json:"lineage"`
	// Established says that W voters have caught up with this epoch's primary, so it may admit clients.
	Established bool `json:"established,omitempty"`
	// Initialized says that History's first database has been made. Until then nobody clones it, and from
	// then on nobody makes it again, so all copies are of one.
	Initialized bool `json:"initialized,omitempty"`
	// HasHadPrimary says that some epoch was established. From then on, no election starts from an empty database.
	HasHadPrimary bool `json:"born,omitempty"`

	// Origin is the first epoch of a log that began as a copy, and Fallback the record that it succeeds,
	// until it is established.
	Origin   int64   `json:"origin,omitempty"`
	Fallback *Record `json:"fallback,omitempty"`

	// Members are those that must have a pod. After scaling down, the list shrinks once that is safe.
	Members []string `json:"members"`
	// Sync is whom the primary must wait for. Revision counts its changes, and Confirmed is the last
	// that a primary has confirmed.
	Sync      Quorum `json:"sync"`
	Revision  int64  `json:"revision"`
	Confirmed int64  `json:"confirmed,omitempty"`
	// Quorum is what an election relies on. It is Sync, once the primary has confirmed that; until
	// then it has the voters of both the old and the new, and the smaller W.
	Quorum Quorum `json:"quorum"`

	// Successor asks the primary to step down, and wins the election if no member is ahead of it.
	Successor string `json:"successor,omitempty"`
	// Paused asks the primary to step down, and keeps the election from ending.
	Paused bool `json:"paused,omitempty"`
	// Forced lets this election end without a quorum, as a person has accepted the loss.
	Forced bool `json:"forced,omitempty"`
	// Promote and AcceptLoss are the last requests that were acted on.
	Promote    string `json:"promote,omitempty"`
	AcceptLoss string `json:"acceptLoss,omitempty"`
	// PromoteFailure says why the request in Promote came to nothing.
	PromoteFailure string `json:"promoteFailure,omitempty"`
}

// Quorum is a set of voters, the primary among them, of which W replicas must acknowledge a commit.
type Quorum struct {
	Voters []string `json:"voters"`
	W      int      `json:"w"`
}

func quorumOf(voters ...string) Quorum {
	voters = slices.Compact(slices.Sorted(slices.Values(voters)))
	return Quorum{voters, len(voters) / 2}
}

// Has says whether a member is a voter.
func (q Quorum) Has(member string) bool { return slices.Contains(q.Voters, member) }

// Equal says whether two quorums are the same.
func (q Quorum) Equal(other Quorum) bool {
	return q.W == other.W && slices.Equal(q.Voters, other.Voters)
}

// Replicas returns the voters besides the primary.
func (q Quorum) Replicas(primary string) []string { return without(q.Voters, primary) }

// Needed is how many voters an election must hear from to meet any W+1 of them. With the old primary
// out of reach, that is R + W > N for R of its N voting replicas.
func (q Quorum) Needed() int { return len(q.Voters) - q.W }

// mergedWith returns a quorum that is safe for elections whichever of the two the primary waits for.
func (q Quorum) mergedWith(other Quorum) Quorum {
	return Quorum{quorumOf(slices.Concat(q.Voters, other.Voters)...).Voters, min(q.W, other.W)}
}

func without(members []string, member string) []string {
	return slices.DeleteFunc(slices.Clone(members), func(m string) bool { return m == member })
}

// New returns the record of a Database that has no volumes yet. members must not be empty.
func New(members []string) Record {
	sync := quorumOf(wantedVoters(members, members[0])...)
	return Record{
		Format: Format, Epoch: 1, Primary: members[0], History: History{{Epoch: 1}},
		Members: members, Sync: sync, Quorum: sync, Revision: 1,
	}
}

// Rebuild returns a record for volumes that have lost theirs. As nobody knows who had to acknowledge,
// its election waits for every member, unless the loss is accepted.
func Rebuild(members []string, reports map[string]Report) Record {
	r := New(members)
	for _, report := range reports {
		r.Epoch = max(r.Epoch, report.Epoch+1)
	}
	r.Electing, r.Initialized, r.HasHadPrimary, r.Primary, r.History = true, true, true, "", nil
	r.Quorum = Quorum{Voters: quorumOf(members...).Voters}
	return r
}

// wantedVoters leaves a second member without a vote: waiting for it would make either one's failure
// stop all writes.
func wantedVoters(members []string, primary string) []string {
	if len(members) < 3 {
		return []string{primary}
	}
	return members
}

// Serving says whether clients should be sent to Primary.
func (r Record) Serving() bool { return !r.Electing && r.Established && r.Successor == "" && !r.Paused }

// Encode returns the record as it is stored.
func (r Record) Encode() string {
	data, _ := json.MarshalIndent(r, "", " ") // it holds nothing that JSON cannot
	return string(data)
}

// Decode reads a stored record.
func Decode(data string) (Record, error) {
	var r Record
	if err := json.Unmarshal([]byte(data), &r); err != nil {
		return Record{}, fmt.Errorf("the record is malformed: %w", err)
	}
	return r, r.validate()
}

func (r Record) validate() error {
	valid := func(q Quorum) bool { return q.W >= 0 && q.W < len(q.Voters) }
	switch {
	case r.Format > Format:
		return fmt.Errorf("the record has format %d, and this version of Holdfast reads up to %d", r.Format, Format)
	case r.Format < 1 || r.Epoch < 1 || len(r.Members) == 0 || !valid(r.Sync) || !valid(r.Quorum):
		return errors.New("the record is malformed: it lacks its epoch, its members or its quorum")
	case !r.Electing && (r.Primary == "" || len(r.History) == 0 || r.History.Last().Epoch != r.Epoch):
		return errors.New("the record is malformed: its primary has no lineage")
	}
	return nil
}
