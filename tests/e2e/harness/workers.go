//go:build e2e

package harness

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/tests/testenv"
)

// HasWorkers is false for a cluster of one node.
func (n *Node) HasWorkers() bool { return len(n.workers()) > 0 }

func (n *Node) workers() []string {
	names := strings.Fields(n.kubectl("get", "nodes", "--output=jsonpath={.items[*].metadata.name}"))
	return slices.DeleteFunc(names, func(name string) bool { return name == controlPlane() })
}

// Workers returns the nodes that take pods, once all are ready. There must be three.
func (n *Node) Workers() []string {
	n.t.Helper()
	names := n.workers()
	require.Len(n.t, names, 3, `this test needs three workers; run it with "make chaos"`)
	require.EventuallyWithT(n.t, func(c *assert.CollectT) {
		assert.Empty(c, n.kubectl(slices.Concat([]string{"get", "nodes", "--output=jsonpath={..taints}"}, names)...))
	}, waitTimeout, interval, "waiting for the workers to take pods")
	return names
}

// ScheduleOn runs do while new pods can go only to one worker.
func (n *Node) ScheduleOn(worker string, do func()) {
	n.t.Helper()
	others := slices.DeleteFunc(n.Workers(), func(name string) bool { return name == worker })
	defer n.lasting(func() { n.kubectl(append([]string{"uncordon"}, others...)...) })()
	n.kubectl(append([]string{"cordon"}, others...)...)
	do()
}

// Drain evicts a worker's pods as an administrator would, and keeps new ones off it.
func (n *Node) Drain(worker string) (uncordon func()) {
	n.t.Helper()
	uncordon = n.lasting(func() { n.kubectl("uncordon", worker) })
	n.kubectl("drain", worker, "--delete-emptydir-data")
	return uncordon
}

// PowerOff ends all that runs on a worker. From then on nothing answers at its addresses.
func (n *Node) PowerOff(worker string) (powerOn func()) {
	n.t.Helper()
	script := filepath.Join(testenv.Root(n.t), clusterScript)
	power := func(verb string) {
		said, err := exec.Command(script, verb, worker).CombinedOutput()
		assert.NoError(n.t, err, "%s", said)
	}
	power("power-off")
	return n.lasting(func() { power("power-on") })
}

// Direction says which of a worker's packets a partition drops.
type Direction int

// The directions.
const (
	Outbound Direction = 1 << iota
	Inbound
	BothWays = Outbound | Inbound
)

// Partition drops packets between a worker and the other workers, whose links all meet at the control plane.
func (n *Node) Partition(worker string, d Direction) (heal func()) {
	n.t.Helper()
	return n.drop(controlPlane(), d.rules("FORWARD -i "+linkOf(worker), "FORWARD -o "+linkOf(worker))...)
}

// Isolate is Partition that also parts the worker from the API server, DNS and the test.
func (n *Node) Isolate(worker string, d Direction) (heal func()) {
	n.t.Helper()
	fromWorkers := n.Partition(worker, d)
	fromControlPlane := n.drop(controlPlane(), d.rules("INPUT -i "+linkOf(worker), "OUTPUT -o "+linkOf(worker))...)
	return sync.OnceFunc(func() {
		fromWorkers()
		fromControlPlane()
	})
}

func (d Direction) rules(outbound, inbound string) []string {
	return map[Direction][]string{Outbound: {outbound}, Inbound: {inbound}, BothWays: {outbound, inbound}}[d]
}

func linkOf(worker string) string {
	return "worker" + strings.TrimPrefix(worker, controlPlane()+"-")
}

func (n *Node) kubectl(args ...string) string {
	n.t.Helper()
	output, err := kubectl("default", "", args...)
	require.NoError(n.t, err)
	return output
}
