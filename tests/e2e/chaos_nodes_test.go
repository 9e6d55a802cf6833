//go:build e2e

package e2e_test

import (
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/tests/e2e/harness"
)

// nodeFaults are those that need three workers.
var nodeFaults = []chaosFault{
	{"the primary's node loses power", compound, (*dbUnderLoad).powerOffPrimary},
	{"the primary's node is partitioned", crash, func(c *dbUnderLoad) {
		c.partitionPrimary([]harness.Direction{harness.Inbound, harness.Outbound, harness.BothWays}[c.random.IntN(3)])
	}},
	{"the node of the primary and the leader is isolated", doubleCrash, (*dbUnderLoad).isolatePrimaryAndLeader},
}

func (c *dbUnderLoad) nodeOf(member string) string { return c.Pod(member).Spec.NodeName }

// movePrimary promotes a member whose node is wanted, unless the primary's is.
func (c *dbUnderLoad) movePrimary(wanted func(node string) bool) {
	if wanted(c.nodeOf(c.Primary())) {
		return
	}
	replicas := c.Replicas()
	i := slices.IndexFunc(replicas, func(member string) bool { return wanted(c.nodeOf(member)) })
	require.GreaterOrEqual(c.t, i, 0, "no member is on such a node")
	c.Promote(replicas[i])
	c.AwaitWhole()
	c.awaitWrites()
}

func (c *dbUnderLoad) movePrimaryBesideLeader() {
	leader := leaderPod(c.t, c.Namespace)
	c.movePrimary(func(node string) bool { return node == leader.Spec.NodeName })
}

func (c *dbUnderLoad) powerOffPrimary() {
	awaitReplicas(c.Namespace)
	before := c.Record(c.t)
	c.Note("powering off the node of %s", before.Primary)
	powerOn := c.node.PowerOff(c.nodeOf(before.Primary))
	c.AwaitFailover(before)
	c.awaitWrites()
	powerOn()
}

// partitionPrimary leaves the old primary the API server and the test's clients, and puts the operator's leader on the other side.
func (c *dbUnderLoad) partitionPrimary(direction harness.Direction) {
	leader := leaderPod(c.t, c.Namespace)
	c.movePrimary(func(node string) bool { return node != leader.Spec.NodeName })
	before := c.Record(c.t)
	session := c.openSession(before.Primary)
	c.Note("partitioning the node of %s", before.Primary)
	heal := c.node.Partition(c.nodeOf(before.Primary), direction)
	require.Error(c.t, c.commitOn(session), "the primary acknowledged a commit that no replica can have")
	c.AwaitFailover(before)
	c.awaitWrites()
	heal()
}

func (c *dbUnderLoad) isolatePrimaryAndLeader() {
	c.movePrimaryBesideLeader()
	before := c.Record(c.t)
	c.Note("isolating the node of %s", before.Primary)
	heal := c.node.Isolate(c.nodeOf(before.Primary), harness.BothWays)
	c.AwaitFailover(before)
	c.awaitWrites()
	heal()
}
