package health

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/cluster"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/supervisor"
	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

const mebibyte = 1 << 20

// member is a member's status, with the problem that needs attention, if there is one.
type member struct {
	v1alpha1.MemberStatus
	problem *v1alpha1.Problem
}

func (a assessment) member(name string) member {
	before := cmp.Or(seq.Find(a.Status.Members, func(m v1alpha1.MemberStatus) bool { return m.Name == name }),
		v1alpha1.MemberStatus{Joining: true})
	pod, status := a.objects.Pods[name], a.Answers[name].Status
	m := member{MemberStatus: v1alpha1.MemberStatus{
		Name:       name,
		Role:       cmp.Or(string(status.Role), v1alpha1.MemberUnreachable),
		Ready:      status.Ready,
		Voter:      a.Record != nil && a.Record.Sync.Has(name),
		Joining:    (before.Joining || a.Plan.Activity != "") && !status.Ready || slices.Contains(a.Plan.Replace, name),
		Outdated:   slices.Contains(a.Plan.Outdated, name),
		Problem:    cmp.Or(status.Problem, status.Settings.Failure),
		TotalBytes: status.TotalBytes / mebibyte * mebibyte,
	}}
	m.FreeBytes = stableFreeBytes(before, status.FreeBytes, m.TotalBytes)
	if _, led := a.Leader(); led && status.Role == failover.Replica {
		primary := a.Answers[a.Record.Primary].Status
		m.LagBytes = twoDigits(primary.LagBytes[name]/mebibyte) * mebibyte
		m.LagSeconds = twoDigits(int64(primary.LagSeconds[name]))
	}
	if !m.Ready {
		m.diagnose(pod, a.Observation, a.now)
	}
	return m
}

// diagnose gives a member that is joining time to do so, unless its pod cannot run.
func (m *member) diagnose(pod *corev1.Pod, observed supervisor.Observation, now time.Time) {
	failure := observed.Answers[m.Name].Failure
	switch {
	case pod == nil:
		m.Problem = "it has no pod; if that lasts, `kubectl describe statefulset` shows whether a quota or a policy is the cause"
	case failure != "":
		m.Problem = "its agent cannot be reached: " + failure
	}
	if pod != nil && m.Role == v1alpha1.MemberUnreachable {
		if obstacle := cmp.Or(lostNode(pod, now), cluster.PodProblem(pod, now)); obstacle != nil {
			m.Problem = obstacle.Message
			m.problem = controller.Problemf(obstacle.Reason, "%s: %s", m.Name, obstacle.Message)
			return
		}
	}
	// A primary is ready only a moment after the record lets it admit clients.
	expected := m.Joining || m.Role == v1alpha1.MemberPrimary
	if !expected || m.Problem != "" && observed.UnchangedFor >= supervisor.StuckAfter {
		m.problem = controller.Problemf(memberDown, "%s is not ready: %s", m.Name, cmp.Or(m.Problem, activityOf(m.Role)))
	}
}

func lostNode(pod *corev1.Pod, now time.Time) *v1alpha1.Problem {
	if !controller.IsLost(pod, now) {
		return nil
	}
	return controller.Problemf(controller.NodeLost, "its pod stays Terminating, as node %s does not answer; if that is gone for good, "+
		"`kubectl delete pvc %s --wait=false` has the member cloned again on another", pod.Spec.NodeName, cluster.ClaimName(pod.Name))
}

func activityOf(role string) string {
	switch role {
	case v1alpha1.MemberUnreachable:
		return "its pod is starting or stopping"
	case v1alpha1.MemberReplica:
		return "it is catching up"
	}
	return "it is " + strings.ToLower(role)
}

// stableFreeBytes keeps the last figure until the true one differs by 1% of the volume, to avoid needless status writes.
func stableFreeBytes(before v1alpha1.MemberStatus, free, total int64) int64 {
	if before.TotalBytes == total && max(free-before.FreeBytes, before.FreeBytes-free) < total/100 {
		return before.FreeBytes
	}
	return free / mebibyte * mebibyte
}

// twoDigits rounds down to two significant digits.
func twoDigits(n int64) int64 {
	if n < 100 {
		return n
	}
	return twoDigits(n/10) * 10
}
