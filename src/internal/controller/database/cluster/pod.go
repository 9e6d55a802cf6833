package cluster

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
)

// startPatience covers attaching a volume and pulling an image.
const startPatience = 5 * time.Minute

// PodProblem returns what keeps a pod's agent from running, if Kubernetes knows.
func PodProblem(pod *corev1.Pod, now time.Time) *v1alpha1.Problem {
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if obstacle := containerObstacle(c); obstacle != nil {
			return obstacle
		}
	}
	age := now.Sub(pod.CreationTimestamp.Time)
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse && age >= time.Minute {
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
