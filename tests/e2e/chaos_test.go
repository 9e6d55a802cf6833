//go:build e2e

package e2e_test

import (
	"cmp"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/e2e/harness"
)

var (
	chaosEngines = flag.String("engines", "postgres", "the engines that the chaos test runs for, each as NAME or NAME:VERSION")
	faultCount   = flag.Int("faults", 5, "how many faults the chaos test injects")
	faultNames   = flag.String("only", "", "a regular expression for the names of the faults that the chaos test injects")
	faultSeed    = flag.Uint64("seed", 1, "picks the chaos test's faults and victims")
)

func TestChaosLosesNoAcknowledgedCommit(t *testing.T) { forEachEngine(t, runChaos) }

// forEachEngine runs a subtest with a Database of three members for each of -engines.
func forEachEngine(t *testing.T, test func(*testing.T, *v1alpha1.Database)) {
	require.NotEmpty(t, strings.Fields(*chaosEngines), "name an engine")
	for name := range strings.FieldsSeq(*chaosEngines) {
		engine, version, _ := strings.Cut(name, ":")
		d := harness.NewDatabase(engine, 3)
		d.Spec.Version = cmp.Or(version, d.Spec.Version)
		t.Run(name, func(t *testing.T) { test(t, d) })
	}
}

func runChaos(t *testing.T, d *v1alpha1.Database) {
	node := harness.NativeNode(t)
	var summary string
	t.Cleanup(func() { t.Log(summary) }) // registered first, so that it is printed last
	c := startLoad(t, node, harness.Alone(t).StartDatabase(d))
	stops := map[string][]time.Duration{}
	defer func() { summary = c.summarize(stops) }()

	kinds, wanted := slices.Clone(faults), regexp.MustCompile(*faultNames)
	if node.HasWorkers() {
		kinds = append(kinds, nodeFaults...)
	}
	kinds = slices.DeleteFunc(kinds, func(f chaosFault) bool { return !wanted.MatchString(f.name) })
	require.NotEmpty(t, kinds, "-only matches no fault")
	for _, f := range planFaults(kinds, *faultCount, c.random) {
		stops[f.name] = append(stops[f.name], c.survive(f))
	}
	c.checkEveryMember()
}

// survive injects a fault, waits until the Database is whole, and looks for every commit. It returns how long writes stopped.
func (c *dbUnderLoad) survive(f chaosFault) time.Duration {
	c.faults++
	c.Note("FAULT %d: %s", c.faults, f.name)
	began := time.Now()
	f.inject(c)
	c.AwaitWhole()
	c.awaitWrites()
	stop := c.ledger.Commits().LongestStop(began, time.Now())
	c.checkNoCommitLost(c.ledger.Commits(), c.Primary())
	c.t.Logf("fault %d, %s: writes stopped for %.1f s, whole after %.1f s", c.faults, f.name, stop.Seconds(), time.Since(began).Seconds())
	return stop
}

func (c *dbUnderLoad) summarize(stops map[string][]time.Duration) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	row := func(name string, stops []time.Duration) {
		if n := len(stops); n > 0 {
			slices.Sort(stops)
			median := (stops[(n-1)/2] + stops[n/2]) / 2
			fmt.Fprintf(table, "%s\t%d\t%.1f s\t%.1f s\n", name, n, median.Seconds(), stops[n-1].Seconds())
		}
	}
	fmt.Fprintln(table, "Writes stopped when\tTimes\tMedian\tLongest")
	groups := map[faultGroup][]time.Duration{}
	for _, f := range slices.Concat(faults, nodeFaults) {
		row(f.name, stops[f.name])
		groups[f.group] = append(groups[f.group], stops[f.name]...)
	}
	row("All crashes (aim: under 10 s)", groups[crash])
	row("Crashes together with the operator's leader (aim: under 15 s)", groups[doubleCrash])
	row("All switchovers (aim: under 3 s)", groups[switchover])
	assert.NoError(c.t, table.Flush())
	commits := c.ledger.Commits()
	return fmt.Sprintf("%s %s, seed %d\n%s\nAcknowledged commits: %d\nAcknowledged commits lost: %d\nTimes that two "+
		"members acknowledged at once: %d",
		c.Resource.Spec.Engine, c.Resource.Spec.Version, *faultSeed, &text, len(commits), len(c.lost), len(commits.Stale()))
}
