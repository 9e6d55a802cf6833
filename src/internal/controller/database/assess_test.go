package database

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/rollout"
	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// world is a healthy Database, which a test then harms.
type world struct {
	subject
	observation
	held stock
}

func newWorld(size int32) *world {
	w := &world{subject: newSubject()}
	w.Spec.Replicas = size
	record := failover.New(w.intent().Members)
	record.Initialized, record.HasHadPrimary, record.Established, record.Confirmed = true, true, true, record.Revision
	w.observation = observation{record: &record, state: w.firstState(), answers: map[string]answer{}}
	w.held = stock{record: &record, size: int(size), pods: map[string]*corev1.Pod{}, claims: map[string]*corev1.PersistentVolumeClaim{}}
	followers := map[string]failover.Follower{}
	for _, name := range record.Members {
		report := failover.Report{Epoch: 1, Role: failover.Primary, Followers: followers}
		if name != record.Primary {
			report, followers[name] = failover.Report{Epoch: 1, Role: failover.Replica}, failover.Follower{CaughtUp: true}
		}
		report.Lineage = record.Lineage
		w.answers[name] = answer{status: contract.Status{Report: report, Data: "postgres-17", Ready: true, Version: "17.2", FreeBytes: 900 * mebibyte, TotalBytes: 1000 * mebibyte}}
		w.held.pods[name], w.held.claims[name] = &corev1.Pod{ObjectMeta: w.rolledOut().podTemplate().ObjectMeta}, &corev1.PersistentVolumeClaim{}
		w.held.pods[name].Name = name
	}
	w.judge()
	return w
}

func (w *world) judge() []metav1.Condition { return w.assess(w.held, w.observation) }

func (w *world) edit(member string, change func(*contract.Status)) {
	a := w.answers[member]
	change(&a.status)
	w.answers[member] = a
}

func (w *world) kill(members ...string) {
	for _, member := range members {
		delete(w.answers["orders-0"].status.Followers, member)
		w.answers[member] = answer{failure: "connection refused"}
	}
}

func (w *world) deleteClaims(members ...string) {
	for _, member := range members {
		w.held.claims[member].DeletionTimestamp = new(metav1.Now())
	}
}

func TestTheStatusSaysWhatIsWrong(t *testing.T) {
	// want is the phase, Ready's status, Degraded's reason, and whether it is Reconciling.
	for name, c := range map[string]struct {
		harm       func(*world)
		want, says string
	}{
		"healthy":      {func(*world) {}, "Healthy True Healthy false", "3 of 3 members"},
		"replica down": {func(w *world) { w.kill("orders-2") }, "Degraded True MemberDown false", "orders-2 is not ready: its agent cannot be reached: connection refused"},
		"commits wait": {func(w *world) { w.kill("orders-1", "orders-2") }, "Degraded True NoQuorum false", "each needs 1 of orders-1, orders-2"},
		"primary down": {func(w *world) { w.kill("orders-0") }, "FailingOver False MemberDown true", "primary orders-0 has stopped"},
		"no quorum": {func(w *world) { w.kill("orders-0", "orders-1") }, "Unavailable False NoQuorum true",
			"votes of 2 of orders-0, orders-1, orders-2, and 1 can vote; bring the others back, or give the annotation holdfast.dev/accept-data-loss"},
		"switchover":             {func(w *world) { w.record.Successor = "orders-1" }, "SwitchingOver False Healthy true", "handing over to orders-1"},
		"primary about to open":  {func(w *world) { w.edit("orders-0", func(s *contract.Status) { s.Ready = false }) }, "Healthy True Healthy false", "2 of 3"},
		"scaling down":           {func(w *world) { w.Spec.Replicas = 1 }, "Scaling True Healthy true", "towards 1"},
		"scaling up":             {func(w *world) { w.Spec.Replicas, w.held.size = 4, 4 }, "Scaling True Healthy true", "3 of 4"},
		"new member never comes": {func(w *world) { w.Spec.Replicas, w.held.size, w.steady = 4, 4, patience }, "Degraded True MemberDown true", "it has no pod"},
		"applied again":          {func(w *world) { w.Status, w.answers = v1alpha1.DatabaseStatus{}, nil }, "Creating Unknown Healthy true", "starting"},
		"nearly full":            {func(w *world) { w.edit("orders-1", func(s *contract.Status) { s.FreeBytes = 0 }) }, "Degraded True VolumeNearlyFull false", "volume of orders-1"},
		"claim deleted":          {func(w *world) { w.deleteClaims("orders-1") }, "Degraded True ClaimDeleted false", "claim of orders-1"},
		"spec changed":           {func(w *world) { w.observation.plan.Activity = "restarting"; w.kill("orders-2") }, "Updating True Healthy true", "restarting"},
		"writes paused":          {func(w *world) { w.record.Paused, w.observation.plan.Activity = true, "copies" }, "Upgrading False Healthy true", "copies"},
		"rollout failed": {func(w *world) {
			w.observation.state.Failure = &rollout.Failure{Problem: *controller.Problemf(rollout.RolloutFailed, "no such image")}
		}, "Degraded True RolloutFailed false", "Stalled True 0 0001-01-01 00:00:00 +0000 UTC RolloutFailed no such image"},
		"unreadable record": {func(w *world) { w.record, w.held.record, w.unreadable = nil, nil, "junk" }, "Stalled False RecordUnreadable false", "junk"},
		"crash loop": {func(w *world) {
			w.kill("orders-1")
			w.held.pods["orders-1"].Status.ContainerStatuses = []corev1.ContainerStatus{{
				Name:                 "holdfast",
				State:                corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
				LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1, Message: "starting\nread-only volume\n"}},
			}}
		}, "Degraded True CrashLoopBackOff false", "code 1: read-only volume"},
	} {
		w := newWorld(3)
		c.harm(w)
		list := w.judge()
		assert.Equal(t, c.want, fmt.Sprintf("%s %s %s %t", w.Status.Phase, meta.FindStatusCondition(list, v1alpha1.ReadyCondition).Status,
			meta.FindStatusCondition(list, v1alpha1.DegradedCondition).Reason, meta.IsStatusConditionTrue(list, v1alpha1.ReconcilingCondition)), name)
		assert.Contains(t, fmt.Sprint(list), c.says, name)
	}
}

func TestSmallChangesOfLagAndSpaceLeaveTheStatusAlone(t *testing.T) {
	w := newWorld(3)
	before, summary := w.Status.DeepCopy(), w.summary()
	w.edit("orders-0", func(s *contract.Status) {
		s.LagBytes, s.FreeBytes, s.LagSeconds = map[string]int64{"orders-1": 5000}, s.FreeBytes-3*mebibyte, map[string]float64{"orders-1": 0.2}
	})
	w.judge()
	assert.Equal(t, *before, w.Status)

	w.edit("orders-0", func(s *contract.Status) {
		s.LagBytes, s.FreeBytes, s.LagSeconds = map[string]int64{"orders-1": 1234 * mebibyte}, 800*mebibyte, map[string]float64{"orders-1": 75.5}
	})
	w.judge()
	assert.Equal(t, v1alpha1.MemberStatus{
		Name: "orders-1", Role: "Replica", Ready: true, Voter: true, LagBytes: 1200 * mebibyte, LagSeconds: 75, FreeBytes: 900 * mebibyte, TotalBytes: 1000 * mebibyte,
	}, w.Status.Members[1])
	assert.EqualValues(t, 800*mebibyte, w.Status.Members[0].FreeBytes)
	assert.Equal(t, summary, w.summary(), "lag and space wake nobody")
}

func TestLabelsFollowTheRecord(t *testing.T) {
	for name, c := range map[string]struct {
		harm func(*world)
		want [3]string
	}{
		"healthy":         {func(*world) {}, [3]string{"primary", "replica", "replica"}},
		"handing over":    {func(w *world) { w.record.Successor = "orders-1" }, [3]string{"", "replica", "replica"}},
		"out of reach":    {func(w *world) { w.kill("orders-0", "orders-1") }, [3]string{"primary", "replica", "replica"}},
		"not ready":       {func(w *world) { w.edit("orders-1", func(s *contract.Status) { s.Ready = false }) }, [3]string{"primary", "", "replica"}},
		"deposed unaware": {func(w *world) { w.record.Primary = "orders-1" }, [3]string{"", "primary", "replica"}},
		"left":            {func(w *world) { w.record.Members = w.record.Members[:2] }, [3]string{"primary", "replica", ""}},
	} {
		w := newWorld(3)
		c.harm(w)
		assert.Equal(t, c.want, [3]string{w.roleLabel("orders-0", "primary"), w.roleLabel("orders-1", "replica"), w.roleLabel("orders-2", "replica")}, name)
	}
}

func TestADeletedClaimIsLetGoOnlyIfTheOthersCanDoWithoutIt(t *testing.T) {
	for name, c := range map[string]struct {
		size int32
		harm func(*world)
		want string
	}{
		"a replica":          {3, func(w *world) { w.deleteClaims("orders-2") }, "orders-2"},
		"a broken replica":   {3, func(w *world) { w.deleteClaims("orders-2"); w.kill("orders-2") }, "orders-2"},
		"another is down":    {3, func(w *world) { w.deleteClaims("orders-2"); w.kill("orders-1") }, ""},
		"all":                {3, func(w *world) { w.deleteClaims(w.record.Members...) }, "orders-0"},
		"the only member":    {1, func(w *world) { w.deleteClaims("orders-0") }, ""},
		"the primary of two": {2, func(w *world) { w.deleteClaims("orders-0") }, ""},
		"the replica of two": {2, func(w *world) { w.deleteClaims("orders-1") }, "orders-1"},
		"all, and one is on its way": {3, func(w *world) {
			w.deleteClaims(w.record.Members...)
			w.held.pods["orders-1"].DeletionTimestamp = new(metav1.Now())
		}, "orders-1"},
	} {
		w := newWorld(c.size)
		c.harm(w)
		assert.Same(t, w.held.pods[c.want], podToRelease(w.held, &w.observation), name)
	}
}

func TestAClaimGoesOnlyAfterItsMemberAndItsPod(t *testing.T) {
	w := newWorld(3)
	w.Spec.Replicas = 1
	delete(w.held.pods, "orders-2")
	assert.Empty(t, w.surplusClaims(w.held), "it is still in the record")
	w.record.Members = w.record.Members[:1]
	if surplus := w.surplusClaims(w.held); assert.Len(t, surplus, 1) {
		assert.Same(t, w.held.claims["orders-2"], surplus[0])
	}
	w.Spec.Replicas = 3
	assert.Empty(t, w.surplusClaims(w.held), "it is wanted again")
}

func TestEachElectionAndItsWinnerAreAnnounced(t *testing.T) {
	led := *newWorld(3).record
	electing := led
	electing.Epoch, electing.Electing = 2, true
	won := electing
	won.Electing, won.Primary = false, "orders-1"
	assert.Empty(t, failoverEvents(led, led))
	assert.Equal(t, "[{true ElectionStarted epoch 2: primary orders-0 has stopped or is out of reach}]", fmt.Sprint(failoverEvents(led, electing)))
	assert.Equal(t, "[{false PrimaryElected epoch 2: orders-1 is the primary}]", fmt.Sprint(failoverEvents(electing, won)))
}
