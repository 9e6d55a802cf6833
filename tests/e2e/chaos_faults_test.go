//go:build e2e

package e2e_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
)

type faultGroup int

const (
	compound faultGroup = iota
	crash
	doubleCrash
	switchover
)

type chaosFault struct {
	name  string
	group faultGroup
	// inject returns once the fault has had its effect, and is undone.
	inject func(*dbUnderLoad)
}

// faults begins with the five of the short form.
var faults = []chaosFault{
	{"the primary's container is killed", crash, (*dbUnderLoad).killPrimary},
	{"the primary is frozen", crash, (*dbUnderLoad).freezePrimary},
	{"a replica is promoted", switchover, func(c *dbUnderLoad) { c.Promote(c.anyReplica()) }},
	{"the primary's pod is evicted", switchover, (*dbUnderLoad).evictPrimary},
	{"the operator is killed mid-failover", compound, (*dbUnderLoad).killOperatorMidFailover},
	{"the primary is cut off", crash, (*dbUnderLoad).cutOffPrimary},
	{"the primary's server is killed", crash, (*dbUnderLoad).killServer},
	{"the primary's pod is deleted", switchover, (*dbUnderLoad).deletePrimary},
	{"two primaries are killed in a row", compound, func(c *dbUnderLoad) { c.killPrimary(); c.awaitWrites(); c.killPrimary() }},
	{"the primary is lost while a replica lags", compound, (*dbUnderLoad).losePrimaryWhileAReplicaLags},
	{"a replica's volume is wiped", compound, func(c *dbUnderLoad) { c.WipeVolume(c.anyReplica()) }},
	{"the API server is away", compound, (*dbUnderLoad).freezeAPIServer},
	{"every pod is killed at once", compound, (*dbUnderLoad).killEveryPod},
	{"the operator's leader and the primary are killed", doubleCrash, (*dbUnderLoad).killLeaderAndPrimary},
	{"it is scaled to 5 and back during crashes", compound, (*dbUnderLoad).scaleDuringCrashes},
}

// planFaults has each kind once, as far as count allows. The rest are crashes and switchovers, whose medians are
// reported, and from the 31st on, faults of any kind.
func planFaults(kinds []chaosFault, count int, random *rand.Rand) []chaosFault {
	plan := slices.Clone(kinds[:min(count, len(kinds))])
	allCompound := !slices.ContainsFunc(kinds, func(f chaosFault) bool { return f.group != compound })
	for len(plan) < count {
		if f := kinds[random.IntN(len(kinds))]; f.group != compound || len(plan) >= 30 || allCompound {
			plan = append(plan, f)
		}
	}
	random.Shuffle(len(plan), func(i, j int) { plan[i], plan[j] = plan[j], plan[i] })
	return plan
}

func (c *dbUnderLoad) anyReplica() string {
	replicas := c.Replicas()
	return replicas[c.random.IntN(len(replicas))]
}

// kill deletes a pod too if its container has been restarted before, as the kubelet would then back off.
func (c *dbUnderLoad) kill(members ...string) {
	var pods []*corev1.Pod
	for _, member := range members {
		pod := &corev1.Pod{}
		c.Soon("the container of "+member+" to be known", func(t *assert.CollectT) {
			c.Get(t, member, pod)
			assert.True(t, len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].State.Running != nil)
		})
		pods = append(pods, pod)
	}
	c.Note("killing %v", members)
	c.node.KillContainers(pods...)
	for _, pod := range pods {
		if pod.Status.ContainerStatuses[0].RestartCount > 0 {
			require.NoError(c.t, c.Client.Delete(c.t.Context(), pod))
		}
	}
}

func (c *dbUnderLoad) killPrimary() {
	before := c.Record(c.t)
	c.kill(before.Primary)
	c.AwaitFailover(before)
}

func (c *dbUnderLoad) killEveryPod() {
	before := c.Record(c.t)
	c.kill(c.Members()...)
	c.AwaitFailover(before)
}

func (c *dbUnderLoad) killServer() {
	before := c.Record(c.t)
	c.node.KillServer(c.DB, before.Primary)
	c.AwaitFailover(before)
}

func (c *dbUnderLoad) deletePrimary() {
	before := c.Record(c.t)
	require.NoError(c.t, c.Client.Delete(c.t.Context(), c.Pod(before.Primary)))
	c.AwaitFailover(before)
}

func (c *dbUnderLoad) evictPrimary() {
	before := c.Record(c.t)
	pod := c.Pod(before.Primary)
	c.Soon("the disruption budget to allow an eviction", func(t *assert.CollectT) {
		assert.NoError(t, c.Client.SubResource("eviction").Create(c.t.Context(), pod, &policyv1.Eviction{}))
	})
	c.AwaitFailover(before)
}

// freezePrimary has a commit waiting in the old primary's socket when that wakes.
func (c *dbUnderLoad) freezePrimary() {
	before := c.Record(c.t)
	session := c.openSession(before.Primary)
	thaw := c.node.Freeze(c.Pod(before.Primary))
	c.AwaitFailover(before)
	c.awaitWrites()
	ctx, cancel := context.WithTimeout(c.t.Context(), 5*time.Second)
	defer cancel()
	answer := make(chan error)
	go func() { answer <- c.ledger.Commit(ctx, session, true) }()
	c.Note("thawing %s", before.Primary)
	thaw()
	require.Error(c.t, <-answer, "the thawed primary acknowledged a commit")
}

func (c *dbUnderLoad) cutOffPrimary() {
	before := c.Record(c.t)
	early, late := c.openSession(before.Primary), c.openSession(before.Primary)
	require.NoError(c.t, c.commitOn(early))
	heal := c.node.CutOff(c.Pod(before.Primary))
	require.Error(c.t, c.commitOn(early), "the primary acknowledged a commit that no replica can have")
	c.AwaitFailover(before)
	c.awaitWrites()
	require.Error(c.t, c.commitOn(late), "the deposed primary acknowledged a commit")
	c.Note("healing %s", before.Primary)
	heal()
}

// losePrimaryWhileAReplicaLags leaves acknowledged commits with only one of the two that can be elected.
func (c *dbUnderLoad) losePrimaryWhileAReplicaLags() {
	before, lagging := c.Record(c.t), c.anyReplica()
	c.Note("cutting off %s", lagging)
	healReplica := c.node.CutOff(c.Pod(lagging))
	c.awaitWrites()
	healPrimary := c.node.CutOff(c.Pod(before.Primary))
	healReplica()
	require.NotEqual(c.t, lagging, c.AwaitFailover(before).Primary)
	healPrimary()
}

// killOperatorMidFailover cuts the leader off before deleting it, so that it can neither finish the
// failover nor give up its lease while it stops.
func (c *dbUnderLoad) killOperatorMidFailover() {
	leader, before := leaderPod(c.t, c.Namespace), c.Record(c.t)
	c.kill(before.Primary)
	require.EventuallyWithT(c.t, func(t *assert.CollectT) {
		assert.Greater(t, c.Record(t).Epoch, before.Epoch)
	}, 10*time.Minute, 10*time.Millisecond, "waiting for the failover to begin")
	heal := c.node.CutOff(leader)
	c.Note("killing the operator %s at %+v", leader.Name, c.Record(c.t))
	c.Kubectl("delete", "pod", leader.Name, "--namespace", leader.Namespace, "--force", "--grace-period=0")
	c.AwaitFailover(before)
	heal()
	awaitReplicas(c.Namespace)
}

// killLeaderAndPrimary leaves the operator's leader no time to give up its lease.
func (c *dbUnderLoad) killLeaderAndPrimary() {
	leader, before := leaderPod(c.t, c.Namespace), c.Record(c.t)
	c.Note("killing the operator %s", leader.Name)
	c.node.KillContainers(leader)
	c.kill(before.Primary)
	c.AwaitFailover(before)
	// A new pod has no restart for the kubelet to back off from.
	c.Kubectl("delete", "pod", leader.Name, "--namespace", leader.Namespace)
}

// apiOutage outlasts the operator's lease, and the time after which an isolated primary stops itself.
const apiOutage = 15 * time.Second

func (c *dbUnderLoad) freezeAPIServer() {
	before := c.Record(c.t)
	thaw := c.node.FreezeAPIServer()
	time.Sleep(apiOutage)
	c.awaitWrites()
	c.Note("thawing the API server")
	thaw()
	renewal := func() string { return operatorField(c.Namespace, "leases", "{.items[*].spec.renewTime}") }
	last := renewal()
	c.Eventually("the operator to lead again", func(t *assert.CollectT) { assert.NotEqual(t, last, renewal()) })
	c.AwaitWhole()
	require.Equal(c.t, before.Epoch, c.Record(c.t).Epoch, "an outage of the API server must cause no failover")
}

// scaleDuringCrashes kills the primary while the voters are changing, on the way up and on the way down.
func (c *dbUnderLoad) scaleDuringCrashes() {
	for _, replicas := range []int32{5, 3} {
		c.AwaitWhole()
		before := c.Record(c.t)
		c.Scale(replicas)
		require.EventuallyWithT(c.t, func(t *assert.CollectT) {
			now := c.Record(t)
			assert.True(t, now.Revision > before.Revision && now.Serving())
		}, 10*time.Minute, 20*time.Millisecond, "waiting for the voters to change")
		c.killPrimary()
	}
}
