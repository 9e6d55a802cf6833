package failover

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// running returns a whole Database that has acknowledged a commit.
func running(t *testing.T, members int) *simulator {
	t.Helper()
	w := newSimulator(safeRules, members)
	require.True(t, w.heal())
	w.write(w.nodes["db-0"])
	w.run(membersOf(members)...)
	require.Len(t, w.acked, 1)
	return w
}

func (w *simulator) run(side ...string) {
	for range 30 {
		w.round(side, true, 5*time.Second)
	}
}

func TestHowManyReplicasACommitWaitsFor(t *testing.T) {
	for members, want := range map[int]int{1: 0, 2: 0, 3: 1, 4: 2, 5: 2} {
		assert.Equal(t, want, running(t, members).record.Sync.W, "%d members", members)
	}
}

func TestAPrimaryThatOnlyTheOperatorHasLostIsLeftAlone(t *testing.T) {
	w := running(t, 3)
	delete(w.reports, "db-0")
	w.operate(time.Hour)
	assert.EqualValues(t, 1, w.record.Epoch)
}

func TestWithoutAQuorumTheDatabaseWaitsUntilTheLossIsAccepted(t *testing.T) {
	w := running(t, 3)
	w.want.AcceptLoss = "left in Git"
	w.run(membersOf(3)...)
	w.run("db-2")
	assert.Equal(t, "db-0", w.record.Primary)
	assert.EqualValues(t, 1, w.record.Epoch)

	w.want.AcceptLoss = "now"
	w.run("db-2")
	assert.Equal(t, "db-2", w.record.Primary)
	assert.False(t, w.record.Serving(), "it does not fall back to asynchronous commits")
	assert.True(t, w.heal())
}

func TestOneSurvivorServesOnceScaledToOne(t *testing.T) {
	w := running(t, 3)
	w.want.Members = membersOf(1)
	w.run("db-0")
	assert.True(t, w.record.Settled(w.want))
}

func TestAnySurvivorServesAloneAndCanBeScaledUpAgain(t *testing.T) {
	accept := func(w *simulator) { w.want.AcceptLoss = "now" }
	scale := func(w *simulator) { w.want.Members = membersOf(1) }
	both := func(w *simulator) { accept(w); scale(w) }
	for size := 2; size <= maxMembers; size++ {
		for _, survivor := range membersOf(size) {
			for order, requests := range [][]func(*simulator){{accept, scale}, {scale, accept}, {both}} {
				w, name := running(t, size), fmt.Sprintf("%s of %d, order %d", survivor, size, order)
				for _, request := range requests {
					request(w)
					w.run(survivor)
				}
				require.Equal(t, []string{survivor}, w.record.Members, name)
				w.write(w.nodes[survivor])
				require.Len(t, w.acked, 2, name)

				for _, grown := range []int{2, size} {
					w.want.Members = membersOf(grown)
					require.True(t, w.heal(), name)
					assert.Equal(t, survivor, w.record.Primary, name)
				}
				assert.Equal(t, membersOf(size), w.record.Members, name)
				assert.NoError(t, w.violation, name)
			}
		}
	}
}

func TestASurvivorGoesOnWhenTheOtherVolumesAreGone(t *testing.T) {
	for _, replicas := range []int{1, 3} {
		w := running(t, 3)
		w.wipe("db-0")
		w.wipe("db-1")
		w.run(membersOf(3)...)
		require.False(t, w.record.Serving())
		w.want.AcceptLoss, w.want.Members = "now", membersOf(replicas)
		require.True(t, w.heal())
		assert.Equal(t, "db-2", w.record.Primary)
		assert.NoError(t, w.violation)
	}
}

func TestASurvivorThatMayLackCommitsWaitsForTheLossToBeAccepted(t *testing.T) {
	w := running(t, 3)
	w.want.Members = membersOf(1)
	w.run("db-2")
	assert.Equal(t, "db-0", w.record.Primary)
	assert.Equal(t, membersOf(3), w.record.Members)
}

func TestScalingDownHandsOverWhileThePrimaryHasItsReplicas(t *testing.T) {
	w := running(t, 3)
	w.run("db-1", "db-2")
	w.want.Members = membersOf(1)
	w.run("db-1", "db-2")
	require.True(t, w.heal())
	assert.Equal(t, membersOf(1), w.record.Members)
}

func TestTwoMembersFailOverOnlyWhenTold(t *testing.T) {
	w := running(t, 2)
	w.run("db-1")
	assert.Equal(t, "db-0", w.record.Primary)
	w.want.Promote = "db-1"
	w.run("db-1")
	assert.Equal(t, "db-1", w.record.Primary)
	assert.True(t, w.record.Serving())
}

func TestASwitchoverClonesNobody(t *testing.T) {
	for _, members := range []int{2, 3, 5} {
		for _, ask := range []func(*simulator){
			func(w *simulator) { w.want.Promote = "db-1@now" },
			func(w *simulator) { w.nodes["db-0"].Terminating = true },
		} {
			w := running(t, members)
			w.write(w.nodes["db-0"])
			w.run(membersOf(members)...)
			ask(w)
			w.run(membersOf(members)...)
			assert.Equal(t, "db-1", w.record.Primary)
			assert.True(t, w.record.Serving())
			assert.True(t, Log{History{{Epoch: 1}}, 4}.prefixOf(w.record.History))
		}
	}
}

func TestAPromoteThatCannotBeDoneSaysWhy(t *testing.T) {
	w := running(t, 3)
	w.wipe("db-2")
	for member, words := range map[string]string{"db-2": "not a replica that has caught up", "db-7": "is not a member"} {
		w.want.Promote = member
		w.run("db-0", "db-1")
		assert.Contains(t, w.record.PromoteFailure, words)
		assert.EqualValues(t, 1, w.record.Epoch)
	}
}

func TestVolumesOutliveTheirRecord(t *testing.T) {
	w := running(t, 3)
	w.run("db-1", "db-2")
	for _, n := range w.nodes {
		assert.NotContains(t, []Action{Clone, Initialize, Follow, Lead}, Next(new(New(membersOf(3))), Member{
			Name: n.Name, PersistentState: w.nodes["db-1"].PersistentState, Role: Fenced, Broken: true,
		}), "a volume from a later epoch is never touched")
	}
	w.record = Rebuild(membersOf(3), w.reports)
	w.run("db-0", "db-2")
	assert.True(t, w.record.Electing)
	assert.True(t, w.heal())
	assert.NoError(t, w.violation)
}

func TestARecordThatCannotBeReliedOnIsRefused(t *testing.T) {
	edited := New(membersOf(3))
	edited.Quorum.W = 3
	for data, words := range map[string]string{"": "malformed", `{"format": 2}`: "format 2",
		`{"format": 1}`: "lacks", edited.Encode(): "quorum"} {
		_, err := Decode(data)
		assert.ErrorContains(t, err, words)
	}
}
