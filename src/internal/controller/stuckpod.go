package controller

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller/contract"
)

// Reasons why a pod does not run.
const (
	OOMKilled        = "OOMKilled"
	ImagePullBackOff = "ImagePullBackOff"
	Unschedulable    = "Unschedulable"
	PodNotCreated    = "PodNotCreated"
	PodNotStarted    = "PodNotStarted"
	ConfigError      = "CreateContainerConfigError"
	NodeLost         = "NodeLost"
)

// PodEnded says whether all of a pod's containers have stopped for good.
func PodEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

const (
	// ScheduleGracePeriod covers the provisioning of a new claim, during which its pod is unschedulable.
	ScheduleGracePeriod = time.Minute
	// startGracePeriod covers attaching a volume and pulling an image.
	startGracePeriod = 5 * time.Minute
	// stopMargin is how long a kubelet may take to report a pod that it has killed at the end of its grace period.
	stopMargin = 15 * time.Second
)

// PodCheck holds what differs between the callers of DiagnosePod.
type PodCheck struct {
	// ImageFields names the fields that choose the pod's image, for the message.
	ImageFields string
	// Age is how long the pod has had to start. If it is zero, slow scheduling and a slow start are not reported.
	Age time.Duration
	// ExplainRestarts adds how a container that keeps restarting last ended.
	ExplainRestarts bool
}

// DiagnosePod returns what keeps a pod from running, or nil if Kubernetes knows of nothing.
func DiagnosePod(pod *corev1.Pod, check PodCheck) *v1alpha1.Problem {
	for _, c := range ContainerStatuses(pod) {
		if p := check.containerProblem(c); p != nil {
			return p
		}
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse && check.Age >= ScheduleGracePeriod {
			return Problemf(Unschedulable, "the pod cannot be scheduled: %s", c.Message)
		}
	}
	if cmp.Or(pod.Status.Phase, corev1.PodPending) == corev1.PodPending && check.Age >= startGracePeriod {
		return Problemf(PodNotStarted,
			"pod %s has not started; `kubectl describe pod` shows whether a volume or an image is the cause", pod.Name)
	}
	return nil
}

func (check PodCheck) containerProblem(c corev1.ContainerStatus) *v1alpha1.Problem {
	waiting, last := c.State.Waiting, c.LastTerminationState.Terminated
	if waiting == nil {
		return nil
	}
	if waiting.Reason == "ImageInspectError" {
		return Problemf(ImagePullBackOff, "image %s cannot be used: %s; if its name is short, begin it with its registry, "+
			"such as docker.io/library/, in %s or the chart's repository", c.Image, waiting.Message, check.ImageFields)
	}
	// The kubelet alternates between several reasons for one failed pull, so they are reported as one.
	if contract.CannotPull(waiting.Reason) || waiting.Reason == "RegistryUnavailable" {
		return Problemf(ImagePullBackOff, "image %s cannot be pulled: %s; check %s and spec.pod.imagePullSecrets",
			c.Image, cmp.Or(waiting.Message, waiting.Reason), check.ImageFields)
	}
	if !contract.CannotStart(waiting.Reason) {
		return nil
	}
	if check.ExplainRestarts && last != nil {
		if last.Reason == OOMKilled {
			return OutOfMemory(c.Name)
		}
		if c.Name == MainContainer { // Other containers may print credentials.
			lines := strings.Split(strings.TrimSpace(last.Message), "\n")
			return Problemf(waiting.Reason, "container %s cannot start: it exited with code %d: %s",
				c.Name, last.ExitCode, cmp.Or(lines[len(lines)-1], last.Reason))
		}
	}
	return Problemf(waiting.Reason, "container %s cannot start: %s", c.Name, waiting.Message)
}

// IsLost reports whether a deleted pod has outlasted its grace period. Only its kubelet can confirm that it has stopped,
// so on a node that is down or cut off it stays Terminating for ever.
func IsLost(pod *corev1.Pod, now time.Time) bool {
	return pod.DeletionTimestamp != nil && now.Sub(pod.DeletionTimestamp.Time) >= stopMargin
}

// OutOfMemory returns the problem of a container that was killed at its memory limit.
func OutOfMemory(container string) *v1alpha1.Problem {
	return Problemf(OOMKilled, "container %s was killed for lack of memory; raise its memory limit in spec.pod", container)
}

// ContainerStatuses returns the statuses of a pod's init containers, and then of the others.
func ContainerStatuses(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}
