//go:build e2e && chaos

package e2e_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/e2e/harness"
)

func TestNodeFaultsLoseNoAcknowledgedCommit(t *testing.T) {
	forEachEngine(t, func(t *testing.T, d *v1alpha1.Database) {
		node := harness.NativeNode(t)
		node.Workers()
		c := startLoad(t, node, harness.Alone(t).StartDatabase(d))
		c.requireSpread()
		for _, f := range slices.Concat(drains, partitions, deaths) {
			c.survive(f)
		}
		c.checkEveryMember()
	})
}

var drains = []chaosFault{
	{name: "the first node is drained", inject: func(c *dbUnderLoad) { c.drain(c.node.Workers()[0]) }},
	{name: "the second node is drained", inject: func(c *dbUnderLoad) { c.drain(c.node.Workers()[1]) }},
	{name: "the third node is drained", inject: func(c *dbUnderLoad) { c.drain(c.node.Workers()[2]) }},
}

var partitions = []chaosFault{
	{name: "the primary's node reaches no other worker", inject: func(c *dbUnderLoad) { c.partitionPrimary(harness.Outbound) }},
	{name: "no other worker reaches the primary's node", inject: func(c *dbUnderLoad) { c.partitionPrimary(harness.Inbound) }},
	{name: "the node of the primary and the leader is isolated", inject: (*dbUnderLoad).isolatePrimaryAndLeader},
	{name: "the node of the primary and the leader reaches only the API server", inject: (*dbUnderLoad).partitionPrimaryAndLeader},
	{name: "a replica's node is isolated", inject: (*dbUnderLoad).isolateReplica},
}

var deaths = []chaosFault{
	{name: "the node of the primary and the leader dies for good", inject: (*dbUnderLoad).loseNodeOfPrimaryAndLeader},
}

func (c *dbUnderLoad) requireSpread() {
	zones := map[string]bool{}
	for _, member := range c.Members() {
		node := &corev1.Node{}
		c.Get(c.t, c.nodeOf(member), node)
		zones[node.Labels[corev1.LabelTopologyZone]] = true
	}
	require.Len(c.t, zones, len(c.Members()), "the members' zones")
}

// drain finds that the member, whose volume is on that node, waits for it, and that no second member can be evicted meanwhile.
func (c *dbUnderLoad) drain(worker string) {
	uncordon := c.node.Drain(worker)
	c.awaitWrites()
	require.NotEqual(c.t, worker, c.nodeOf(c.Primary()))
	require.Equal(c.t, "0", c.Kubectl("get", "poddisruptionbudgets", "--output=jsonpath={..disruptionsAllowed}"))
	uncordon()
}

func (c *dbUnderLoad) isolateReplica() {
	before := c.Record(c.t)
	replica := c.anyReplica()
	heal := c.node.Isolate(c.nodeOf(replica), harness.BothWays)
	c.Await(c.Resource, "the status to name the replica", func(t *assert.CollectT) {
		assert.Equal(t, v1alpha1.MemberUnreachable, memberStatus(c.DB, replica).Role)
	})
	c.awaitWrites()
	heal()
	c.AwaitWhole()
	require.Equal(c.t, before.Epoch, c.Record(c.t).Epoch, "the loss of a replica must cause no failover")
}

// partitionPrimaryAndLeader is the one that needs a person: the leader keeps its lease, and reaches no voter.
func (c *dbUnderLoad) partitionPrimaryAndLeader() {
	c.movePrimaryBesideLeader()
	before := c.Record(c.t)
	session := c.openSession(before.Primary)
	heal := c.node.Partition(c.nodeOf(before.Primary), harness.BothWays)
	require.Error(c.t, c.commitOn(session), "the primary acknowledged a commit that no replica can have")
	c.Await(c.Resource, "the status to say that commits wait", func(t *assert.CollectT) {
		assert.Contains(t, c.Resource.Status.Summary, "commits wait")
	})
	c.Kubectl("delete", "pod", awaitLeader(c.Namespace), "--namespace", harness.OperatorNamespace)
	c.AwaitFailover(before)
	c.awaitWrites()
	heal()
}

// loseNodeOfPrimaryAndLeader does what the status says to replace the member, and only then brings the node back.
func (c *dbUnderLoad) loseNodeOfPrimaryAndLeader() {
	c.movePrimaryBesideLeader()
	before, began := c.Record(c.t), time.Now()
	lost, worker := before.Primary, c.nodeOf(before.Primary)
	powerOn := c.node.PowerOff(worker)
	c.AwaitFailover(before)
	c.awaitWrites()
	c.t.Logf("writes were back after %.1f s", time.Since(began).Seconds())

	c.Await(c.Resource, "the status to say how to replace the member", func(t *assert.CollectT) {
		assert.Contains(t, memberStatus(c.DB, lost).Problem, "node "+worker)
		assert.Contains(t, memberStatus(c.DB, lost).Problem, "kubectl delete pvc data-"+lost)
	})
	c.Kubectl("delete", "pvc", "data-"+lost)
	c.AwaitWhole()
	require.NotEqual(c.t, worker, c.nodeOf(lost))
	c.checkNoCommitLost(c.ledger.Commits(), c.Primary())
	c.Promote(lost)
	c.AwaitWhole()
	c.checkNoCommitLost(c.ledger.Commits(), lost)

	powerOn()
	c.node.Workers()
	c.WipeVolume(lost)
	c.AwaitWhole()
	c.requireSpread()
}
