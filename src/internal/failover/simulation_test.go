package failover

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// TestMain seeds the simulation; -rapid.seed and -rapid.checks on the command line run it further.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "1500"),
		flag.Set("rapid.nofailfile", "true"), flag.Set("rapid.shrinktime", "3s")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// event is something that happens to a simulator. Its fields are read as its kind needs.
type event struct {
	Kind   string
	Member int
	// Side has a bit for each member on one side of a partition.
	Side  int
	Times int
}

func (e event) side() []string {
	i := -1
	return slices.DeleteFunc(membersOf(maxMembers), func(string) bool { i++; return e.Side&(1<<i) == 0 })
}

// happenings are listed as often as they should be drawn.
var happenings = []string{
	"run", "run", "run", "run", "run without one", "run without one", "run without the primary", "run without the primary",
	"run alone", "run without the API server", "write", "write", "write", "write", "trickle", "read", "act", "poll", "operate",
	"restart", "restart all", "evict", "wipe", "strand", "isolate", "restart the operator", "scale", "promote", "pause", "retire",
}

func (w *simulator) apply(e event) {
	members := w.record.Members
	n := w.nodes[members[e.Member%len(members)]]
	run := func(side []string, withAPI bool) {
		for range 3 * e.Times {
			w.round(side, withAPI, time.Duration(e.Times)*time.Second)
		}
	}
	switch e.Kind {
	case "run":
		run(e.side(), true)
	case "run without one":
		run(without(members, n.Name), true)
	case "run without the primary":
		run(without(members, w.record.Primary), true)
	case "run alone":
		run([]string{n.Name}, true)
	case "run without the API server":
		run(e.side(), false)
	case "write":
		for _, name := range members {
			for range e.Times {
				w.write(w.nodes[name])
			}
		}
	case "trickle":
		w.replicate(n, members, e.Times)
	case "read":
		n.record = new(w.record)
	case "act":
		w.act(n, w.existing(e.side()))
	case "poll":
		w.reports[n.Name] = w.report(n, w.existing(e.side()))
	case "operate":
		w.operate(time.Duration(e.Times) * time.Minute)
	default:
		w.applyToNode(e, n)
	}
}

func (w *simulator) applyToNode(e event, n *node) {
	switch e.Kind {
	case "restart":
		w.restart(n.Name)
	case "restart all":
		for name := range w.nodes {
			w.restart(name)
		}
	case "evict":
		n.Terminating = true
	case "wipe":
		w.wipe(n.Name)
	case "strand":
		n.Broken = n.Role == Replica
	case "isolate":
		n.Isolated = n.Role == Primary
	case "restart the operator":
		w.watch = Observer{}
		clear(w.reports)
	case "pause":
		w.want.Pause = e.Times == 1
	case "retire":
		w.want.Switchover = e.Times == 1
	case "scale":
		w.want.Members = membersOf(1 + e.Side%maxMembers)
	case "promote":
		// Promoting the second of two while the first is away accepts a loss, so it is not simulated.
		if len(w.record.Members) > 2 && w.record.Quorum.W > 0 {
			w.want.Promote = fmt.Sprintf("%s@%d", n.Name, w.lastID)
			w.operate(0)
		}
	}
}

// heal ends every fault, and says whether the Database then becomes whole.
func (w *simulator) heal() bool {
	w.want.Pause, w.want.Switchover = false, false
	for name, n := range w.nodes {
		if n.Terminating {
			w.restart(name)
		}
	}
	for range 100 {
		w.round(membersOf(maxMembers), true, 5*time.Second)
		leader, led := w.record.Leader(w.reports)
		if led && w.record.Settled(w.want) && w.nodes[w.record.Primary].open && leader.CaughtUp(w.record.Members) == len(w.want.Members)-1 {
			return true
		}
	}
	return false
}

type scenario struct {
	Members int
	Events  []event
}

func scenarios(kinds []string) *rapid.Generator[scenario] {
	anyEvent := rapid.Custom(func(t *rapid.T) event {
		// rapid favours small numbers, and a multiplication spreads them out again.
		spread := func(label string, n int) int { return int(rapid.Uint32().Draw(t, label) * 2654435761 >> 8 % uint32(n)) }
		return event{kinds[spread("kind", len(kinds))], spread("member", maxMembers),
			spread("side", 1<<maxMembers), 1 + spread("times", 4)}
	})
	return rapid.Custom(func(t *rapid.T) scenario {
		return scenario{rapid.SampledFrom([]int{3, 3, 5, 4, 2, 1}).Draw(t, "members"), rapid.SliceOfN(anyEvent, 40, 80).Draw(t, "events")}
	})
}

func play(rules rules, h scenario) *simulator {
	w := newSimulator(rules, h.Members)
	w.quiet = h.Events[0].Side%2 == 1
	if h.Events[0].Times > 1 { // most histories begin with a Database that has come up
		w.heal()
	}
	for _, e := range h.Events {
		w.apply(e)
	}
	return w
}

// Even if every volume is lost, the Database waits rather than go on without a commit.
func TestNoAcknowledgedCommitIsLostAndNoTwoMembersAcknowledge(t *testing.T) {
	t.Parallel()
	var commits, elections int
	rapid.Check(t, func(t *rapid.T) {
		w := play(safeRules, scenarios(happenings).Draw(t, "history"))
		w.heal()
		require.NoError(t, w.violation)
		commits, elections = commits+len(w.acked), elections+int(w.record.Epoch-1)
	})
	t.Logf("%d commits were acknowledged, across %d elections", commits, elections)
	require.Greater(t, min(commits, elections), 1000, "the histories are not idle")
}

func TestTheDatabaseRecoversOnceFaultsEnd(t *testing.T) {
	t.Parallel()
	keepsVolumes := slices.DeleteFunc(slices.Clone(happenings), func(kind string) bool { return kind == "wipe" })
	rapid.Check(t, func(t *rapid.T) {
		w := play(safeRules, scenarios(keepsVolumes).Draw(t, "history"))
		require.True(t, w.heal(), "%s\n%+v", w.record.Encode(), w.reports)

		// From there it outlives the loss of any minority, volumes and all.
		members := w.record.Members
		w.write(w.nodes[w.record.Primary])
		for _, name := range rapid.Permutation(members).Draw(t, "lost")[:(len(members)-1)/2] {
			w.wipe(name)
		}
		require.True(t, w.heal(), "%s\n%+v", w.record.Encode(), w.reports)
		require.NoError(t, w.violation)
	})
}

func TestTheSimulationCatchesUnsafeRules(t *testing.T) {
	t.Parallel()
	for name, unsound := range map[string]rules{
		"a quorum that is one short": {func(q Quorum) int { return q.Needed() - 1 }, safeRules.compare},
		"a ranking without epochs":   {safeRules.needed, func(a, b Log) int { return cmp.Compare(a.Position, b.Position) }},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range 1500 {
				h := scenarios(happenings).Example(seed)
				if violation := play(unsound, h).violation; violation != nil {
					t.Logf("history %d: %v", seed, violation)
					require.NoError(t, play(safeRules, h).violation)
					return
				}
			}
			t.Fatal("no history loses a commit")
		})
	}
}
