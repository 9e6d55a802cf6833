package database

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/cluster"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/health"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/rollout"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/supervisor"
	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// healthyCluster is a healthy Database with its objects and observation, which a test then changes.
type healthyCluster struct {
	reconcileState
	supervisor.Observation
}

func newHealthyCluster(size int32) *healthyCluster {
	w := &healthyCluster{reconcileState: newState()}
	w.Spec.Replicas = size
	record := failover.New(w.Intent(w.objects.State).Members)
	record.Initialized, record.HasHadPrimary, record.Established, record.Confirmed = true, true, true, record.Revision
	w.Observation = supervisor.Observation{Record: &record, State: w.InitialState(), Answers: map[string]supervisor.Answer{}}
	w.objects = cluster.Objects{Record: &record, Members: record.Members, Pods: map[string]*corev1.Pod{},
		Claims: map[string]*corev1.PersistentVolumeClaim{}}
	followers := map[string]failover.Follower{}
	for _, name := range record.Members {
		report := failover.Report{Epoch: 1, Role: failover.Primary, Followers: followers}
		if name != record.Primary {
			report, followers[name] = failover.Report{Epoch: 1, Role: failover.Replica}, failover.Follower{CaughtUp: true}
		}
		report.History = record.History
		w.Answers[name] = supervisor.Answer{Status: contract.Status{Report: report, Data: "postgres-17",
			Ready: true, Version: "17.2", FreeBytes: 900 * mebibyte, TotalBytes: 1000 * mebibyte}}
		w.objects.Pods[name], w.objects.Claims[name] = &corev1.Pod{ObjectMeta: w.builder(testConfig.Pods).PodTemplate().ObjectMeta}, &corev1.PersistentVolumeClaim{}
		w.objects.Pods[name].Name, w.objects.Pods[name].Status.Phase = name, corev1.PodRunning
	}
	w.observed = &w.Observation
	w.assess()
	return w
}

func (w *healthyCluster) assess() []metav1.Condition {
	return health.Assess(w.Cluster, w.objects, w.Observation, w.now)
}

func (w *healthyCluster) assessWith(findings ...health.Findings) []metav1.Condition {
	before := w.Status.Phase
	return health.AddFindings(&w.Status, before, w.assess(), findings...)
}

func (w *healthyCluster) edit(member string, change func(*contract.Status)) {
	a := w.Answers[member]
	change(&a.Status)
	w.Answers[member] = a
}

func (w *healthyCluster) kill(members ...string) {
	for _, member := range members {
		delete(w.Answers["orders-0"].Status.Followers, member)
		w.Answers[member] = supervisor.Answer{Failure: "connection refused"}
	}
}

func (w *healthyCluster) deleteClaims(members ...string) {
	for _, member := range members {
		w.objects.Claims[member].DeletionTimestamp = new(metav1.Now())
	}
}

func (w *healthyCluster) loseNode(member string) {
	w.kill(member)
	w.objects.Pods[member].DeletionTimestamp = new(metav1.NewTime(w.now.Add(-time.Minute)))
}

func TestTheStatusSaysWhatIsWrong(t *testing.T) {
	const wayOut = "to go on with one member, set replicas to 1 and give the annotation holdfast.dev/accept-data-loss"
	// want is the phase, Ready's status, Degraded's reason, and whether it is Reconciling.
	for name, c := range map[string]struct {
		change     func(*healthyCluster)
		want, says string
	}{
		"healthy": {func(*healthyCluster) {}, "Healthy True Healthy false", "3 of 3 members"},
		"replica down": {func(w *healthyCluster) { w.kill("orders-2") }, "Degraded True MemberDown false",
			"orders-2 is not ready: its agent cannot be reached: connection refused"},
		"commits wait": {func(w *healthyCluster) { w.kill("orders-1", "orders-2") },
			"Degraded True NoQuorum false", "each needs 1 of orders-1, orders-2, and 0 follow the primary; bring them back, or " + wayOut},
		"primary down": {func(w *healthyCluster) { w.kill("orders-0") },
			"FailingOver False MemberDown true", "primary orders-0 has stopped"},
		"no quorum": {func(w *healthyCluster) { w.kill("orders-0", "orders-1") }, "Unavailable False NoQuorum true",
			"votes of 2 of orders-0, orders-1, orders-2, and 1 can vote; bring the others back, or " + wayOut},
		"elected, and alone": {func(w *healthyCluster) { w.Record.Established = false; w.kill("orders-1", "orders-2") },
			"Unavailable False NoQuorum true", "until 1 of orders-1, orders-2 follow it; bring them back, or " + wayOut},
		"elected, and about to be followed": {func(w *healthyCluster) {
			w.Record.Established = false
			clear(w.Answers["orders-0"].Status.Followers)
		}, "FailingOver False Healthy true", "once enough replicas have caught up"},
		"dead node": {func(w *healthyCluster) { w.loseNode("orders-2") }, "Degraded True NodeLost false",
			"kubectl delete pvc data-orders-2"},
		"switchover": {func(w *healthyCluster) { w.Record.Successor = "orders-1" },
			"SwitchingOver False Healthy true", "handing over to orders-1"},
		"primary about to open": {func(w *healthyCluster) { w.edit("orders-0", func(s *contract.Status) { s.Ready = false }) },
			"Healthy True Healthy false", "2 of 3"},
		"scaling down": {func(w *healthyCluster) { w.Spec.Replicas = 1 }, "Scaling True Healthy true", "towards 1"},
		"scaling up": {func(w *healthyCluster) { w.Spec.Replicas, w.objects.Members = 4, w.MemberNames(4) },
			"Scaling True Healthy true", "3 of 4"},
		"new member never comes": {func(w *healthyCluster) {
			w.Spec.Replicas, w.objects.Members, w.UnchangedFor = 4, w.MemberNames(4), supervisor.StuckAfter
		}, "Degraded True MemberDown true", "it has no pod"},
		"applied again": {func(w *healthyCluster) { w.Status, w.Answers = v1alpha1.DatabaseStatus{}, nil },
			"Creating Unknown Healthy true", "starting"},
		"nearly full": {func(w *healthyCluster) { w.edit("orders-1", func(s *contract.Status) { s.FreeBytes = 0 }) },
			"Degraded True VolumeNearlyFull false", "volume of orders-1"},
		"claim deleted": {func(w *healthyCluster) { w.deleteClaims("orders-1") },
			"Degraded True ClaimDeleted false", "claim of orders-1"},
		"spec changed": {func(w *healthyCluster) { w.Plan.Activity = "restarting"; w.kill("orders-2") },
			"Updating True Healthy true", "restarting"},
		"writes paused": {func(w *healthyCluster) { w.Record.Paused, w.Plan.Activity = true, "copies" },
			"Upgrading False Healthy true", "copies"},
		"rollout failed": {func(w *healthyCluster) {
			w.State.Failure = &rollout.Failure{Problem: *controller.Problemf(rollout.RolloutFailed, "no such image")}
		}, "Degraded True RolloutFailed false", "Stalled True 0 0001-01-01 00:00:00 +0000 UTC RolloutFailed no such image"},
		"unreadable record": {func(w *healthyCluster) { w.Record, w.objects.Record, w.Unreadable = nil, nil, "junk" },
			"Stalled False RecordUnreadable false", "junk"},
		"crash loop": {func(w *healthyCluster) {
			w.kill("orders-1")
			w.objects.Pods["orders-1"].Status.ContainerStatuses = []corev1.ContainerStatus{{
				Name:  "holdfast",
				State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
				LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1,
					Message: "starting\nread-only volume\n"}},
			}}
		}, "Degraded True CrashLoopBackOff false", "code 1: read-only volume"},
	} {
		w := newHealthyCluster(3)
		c.change(w)
		list := w.assess()
		assert.Equal(t, c.want, fmt.Sprintf("%s %s %s %t", w.Status.Phase, meta.FindStatusCondition(list, v1alpha1.ReadyCondition).Status,
			meta.FindStatusCondition(list, v1alpha1.DegradedCondition).Reason, meta.IsStatusConditionTrue(list,
				v1alpha1.ReconcilingCondition)), name)
		assert.Contains(t, fmt.Sprint(list), c.says, name)
	}
}

func TestSmallChangesOfLagAndSpaceLeaveTheStatusAlone(t *testing.T) {
	w := newHealthyCluster(3)
	before := w.Status.DeepCopy()
	w.edit("orders-0", func(s *contract.Status) {
		s.LagBytes, s.FreeBytes, s.LagSeconds = map[string]int64{"orders-1": 5000}, s.FreeBytes-3*mebibyte, map[string]float64{"orders-1": 0.2}
	})
	w.assess()
	assert.Equal(t, *before, w.Status)

	w.edit("orders-0", func(s *contract.Status) {
		s.LagBytes, s.FreeBytes, s.LagSeconds = map[string]int64{"orders-1": 1234 * mebibyte}, 800*mebibyte, map[string]float64{"orders-1": 75.5}
	})
	w.assess()
	assert.Equal(t, v1alpha1.MemberStatus{
		Name: "orders-1", Role: "Replica", Ready: true, Voter: true, LagBytes: 1200 * mebibyte,
		LagSeconds: 75, FreeBytes: 900 * mebibyte, TotalBytes: 1000 * mebibyte,
	}, w.Status.Members[1])
	assert.EqualValues(t, 800*mebibyte, w.Status.Members[0].FreeBytes)
}

func TestADeletedClaimIsLetGoOnlyIfTheOthersCanDoWithoutIt(t *testing.T) {
	for name, c := range map[string]struct {
		size   int32
		change func(*healthyCluster)
		want   string
	}{
		"a replica":          {3, func(w *healthyCluster) { w.deleteClaims("orders-2") }, "orders-2"},
		"a broken replica":   {3, func(w *healthyCluster) { w.deleteClaims("orders-2"); w.kill("orders-2") }, "orders-2"},
		"another is down":    {3, func(w *healthyCluster) { w.deleteClaims("orders-2"); w.kill("orders-1") }, ""},
		"all":                {3, func(w *healthyCluster) { w.deleteClaims(w.Record.Members...) }, "orders-0"},
		"the only member":    {1, func(w *healthyCluster) { w.deleteClaims("orders-0") }, ""},
		"the primary of two": {2, func(w *healthyCluster) { w.deleteClaims("orders-0") }, ""},
		"the replica of two": {2, func(w *healthyCluster) { w.deleteClaims("orders-1") }, "orders-1"},
		"all, and one is on its way": {3, func(w *healthyCluster) {
			w.deleteClaims(w.Record.Members...)
			w.objects.Pods["orders-1"].DeletionTimestamp = new(metav1.Now())
		}, "orders-1"},
	} {
		w := newHealthyCluster(c.size)
		c.change(w)
		assert.Same(t, w.objects.Pods[c.want], w.podToRelease(), name)
	}
}

func TestAClaimGoesOnlyAfterItsMemberAndItsPod(t *testing.T) {
	w := newHealthyCluster(3)
	w.Spec.Replicas = 1
	delete(w.objects.Pods, "orders-2")
	assert.Empty(t, w.surplusClaims(), "it is still in the record")
	w.Record.Members = w.Record.Members[:1]
	if surplus := w.surplusClaims(); assert.Len(t, surplus, 1) {
		assert.Same(t, w.objects.Claims["orders-2"], surplus[0])
	}
	w.loseNode("orders-1")
	assert.Len(t, w.surplusClaims(), 2, "a pod on a dead node never goes by itself")
	w.Spec.Replicas = 3
	assert.Empty(t, w.surplusClaims(), "it is wanted again")
}

func TestAPodOnADeadNodeIsForcedOutOnlyOnceItsVolumeIsGivenUp(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*healthyCluster)
		want   int
	}{
		"its claim is deleted": {func(*healthyCluster) {}, 1},
		"its claim is kept":    {func(w *healthyCluster) { w.objects.Claims["orders-2"].DeletionTimestamp = nil }, 0},
		"it may yet stop":      {func(w *healthyCluster) { w.objects.Pods["orders-2"].DeletionTimestamp.Time = w.now }, 0},
		"it still follows":     {func(w *healthyCluster) { w.Answers["orders-0"].Status.Followers["orders-2"] = failover.Follower{} }, 0},
		"it still answers":     {func(w *healthyCluster) { w.Answers["orders-2"] = w.Answers["orders-1"] }, 0},
		"there is no primary":  {func(w *healthyCluster) { w.kill("orders-0") }, 0},
	} {
		w := newHealthyCluster(3)
		w.loseNode("orders-2")
		w.deleteClaims("orders-2")
		c.change(w)
		assert.Len(t, w.lostPods(), c.want, name)
	}
}
