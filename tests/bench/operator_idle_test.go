//go:build bench

package bench

import (
	"bytes"
	"flag"
	"fmt"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
)

const (
	fleetStuck          = "orders-0000"
	fleetScrapeInterval = 30 * time.Second
	// fleetQuiet is how long the operator must have written nothing before it counts as idle.
	fleetQuiet = 3 * time.Second
)

var fleetIdle = flag.Duration("fleet-idle", 5*time.Minute, "how long TestOperatorIdle leaves the fleet alone")

// TestOperatorIdle takes a fleet through its checks, one of which never starts, and three runs. It then leaves it alone.
// It times nothing, so light work may run beside it.
func TestOperatorIdle(t *testing.T) {
	size := max(scaled(5000), 2)
	c := startFleetCluster(t)
	// With the image given, one check is enough.
	c.createFleet(t, "own", size, func(b *v1alpha1.DatabaseBackup) { b.Spec.Pod.Image = "postgres:16" })
	node := c.startNode(t, size)
	operator := c.startOperator(t)
	fleetAwait(t, "the checks", func() bool { return int(node.passed.Load()) >= size-1 })
	c.awaitQuiet(t)
	operator.scrape(t)
	peak := operator.peakMiB(t)

	// One that starts beside all those Jobs must list them at once.
	operator.stop()
	for slot := range fleetKeptRuns {
		c.startRuns(t, slot)
		fleetAwait(t, "the runs", func() bool { return int(node.passed.Load()) >= (slot+2)*(size-1) })
	}
	c.audit.reset(t)
	operator = c.startOperator(t)
	c.audit.await(t, size-1, "databasebackups")
	c.awaitQuiet(t)
	metrics := operator.scrape(t)
	ready := bytes.Count(metrics, []byte(`status="True",type="Ready"} 1`))
	t.Logf("idle for %s from now, with %s", *fleetIdle, regexp.MustCompile(`(?m)^go_gc_heap_live_bytes .*`).Find(metrics))

	busy := c.audit.writes
	for left := *fleetIdle; left > 0; left -= fleetScrapeInterval {
		time.Sleep(min(left, fleetScrapeInterval))
		operator.scrape(t)
	}
	c.audit.catchUp(t)
	writes, peak, inFlight := c.audit.writes-busy, max(peak, operator.peakMiB(t)), int(node.mostInFlight.Load())
	require.Positive(t, c.audit.reads)
	publish(t, fmt.Sprintf("The operator with %d DatabaseBackups and their kept Jobs", size), []string{"What", "Measured", "Target", ""},
		[]string{"Peak memory", fmt.Sprintf("%d MiB", peak), "under 200 MiB", verdict(peak < operatorMaxMiB)},
		[]string{fmt.Sprintf("Writes in %s idle, but for the lease", *fleetIdle), strconv.Itoa(writes), "0", verdict(writes == 0)},
		[]string{"Lists and watches of others' pods or Jobs", strconv.Itoa(c.audit.unfiltered), "0",
			verdict(c.audit.unfiltered == 0)},
		[]string{"Most checks in flight", strconv.Itoa(inFlight), fmt.Sprint("at most ", fleetCap), verdict(inFlight <= fleetCap)},
		[]string{"Ready, beside one whose check is stuck", strconv.Itoa(ready), strconv.Itoa(size - 1), verdict(ready == size-1)},
	)
}

func (c fleetCluster) awaitQuiet(t *testing.T) {
	for seen := -1; seen != c.audit.writes; c.audit.catchUp(t) {
		seen = c.audit.writes
		time.Sleep(fleetQuiet)
	}
}
