package database

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/failover"
)

const (
	mebibyte = 1 << 20
	// startPatience covers attaching a volume and pulling an image.
	startPatience = 5 * time.Minute
)

// member is a member's status, and why it needs a person, if it does.
type member struct {
	v1alpha1.MemberStatus
	trouble *v1alpha1.Problem
}

func (s subject) member(name string, held stock, seen observation) member {
	before := v1alpha1.MemberStatus{Joining: true}
	if i := slices.IndexFunc(s.Status.Members, func(m v1alpha1.MemberStatus) bool { return m.Name == name }); i >= 0 {
		before = s.Status.Members[i]
	}
	pod, status := held.pods[name], seen.answers[name].status
	m := member{MemberStatus: v1alpha1.MemberStatus{
		Name:       name,
		Role:       cmp.Or(string(status.Role), v1alpha1.MemberUnreachable),
		Ready:      status.Ready,
		Voter:      seen.record != nil && seen.record.Sync.Has(name),
		Joining:    (before.Joining || seen.plan.Activity != "") && !status.Ready || slices.Contains(seen.plan.Replace, name),
		Outdated:   slices.Contains(seen.plan.Outdated, name),
		Problem:    cmp.Or(status.Problem, status.Settings.Failure),
		TotalBytes: status.TotalBytes / mebibyte * mebibyte,
	}}
	m.FreeBytes = steadyFree(before, status.FreeBytes, m.TotalBytes)
	if _, led := seen.leader(); led && status.Role == failover.Replica {
		primary := seen.answers[seen.record.Primary].status
		m.LagBytes = twoDigits(primary.LagBytes[name]/mebibyte) * mebibyte
		m.LagSeconds = twoDigits(int64(primary.LagSeconds[name]))
	}
	if !m.Ready {
		m.diagnose(pod, seen, s.now)
	}
	return m
}

// diagnose gives a member that is joining time to do so, unless its pod cannot run.
func (m *member) diagnose(pod *corev1.Pod, seen observation, now time.Time) {
	failure := seen.answers[m.Name].failure
	switch {
	case pod == nil:
		m.Problem = "it has no pod; if that lasts, `kubectl describe statefulset` shows whether a quota or a policy is the cause"
	case failure != "":
		m.Problem = "its agent cannot be reached: " + failure
	}
	if pod != nil && m.Role == v1alpha1.MemberUnreachable {
		if obstacle := obstacleOf(pod, now); obstacle != nil {
			m.Problem = obstacle.Message
			m.trouble = controller.Problemf(obstacle.Reason, "%s: %s", m.Name, obstacle.Message)
			return
		}
	}
	// A primary is ready only a moment after the record lets it admit clients.
	expected := m.Joining || m.Role == v1alpha1.MemberPrimary
	if !expected || m.Problem != "" && seen.steady >= patience {
		m.trouble = controller.Problemf(memberDown, "%s is not ready: %s", m.Name, cmp.Or(m.Problem, activityOf(m.Role)))
	}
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

// obstacleOf returns what keeps a pod's agent from running, if Kubernetes knows.
func obstacleOf(pod *corev1.Pod, now time.Time) *v1alpha1.Problem {
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if obstacle := containerObstacle(c); obstacle != nil {
			return obstacle
		}
	}
	age := now.Sub(pod.CreationTimestamp.Time)
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse && age >= patience {
			return controller.Problemf(jobs.Unschedulable, "its pod cannot be scheduled: %s", c.Message)
		}
	}
	if pod.Status.Phase == corev1.PodPending && age >= startPatience {
		return controller.Problemf(jobs.PodNotStarted, "its pod has not started; `kubectl describe pod` shows whether a volume or an image is the cause")
	}
	return nil
}

// containerObstacle adds how a container that keeps restarting last ended.
func containerObstacle(c corev1.ContainerStatus) *v1alpha1.Problem {
	obstacle, last := jobs.Waiting(c, "spec.version, spec.pod.image"), c.LastTerminationState.Terminated
	switch {
	case obstacle == nil || obstacle.Reason == jobs.ImagePullBackOff || last == nil:
	case last.Reason == jobs.OOMKilled:
		return controller.Problemf(jobs.OOMKilled, "container %s was killed for lack of memory; raise its limit in spec.pod", c.Name)
	case c.Name == controller.MainContainer: // Other containers may print credentials.
		lines := strings.Split(strings.TrimSpace(last.Message), "\n")
		return controller.Problemf(obstacle.Reason, "container %s cannot start: it exited with code %d: %s",
			c.Name, last.ExitCode, cmp.Or(lines[len(lines)-1], last.Reason))
	}
	return obstacle
}

// steadyFree keeps the last figure until the true one is a hundredth of the volume away from it.
func steadyFree(before v1alpha1.MemberStatus, free, total int64) int64 {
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
