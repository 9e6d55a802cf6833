package jobs

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
)

// Use package controller's instead.
const (
	OOMKilled        = controller.OOMKilled
	ImagePullBackOff = controller.ImagePullBackOff
	Unschedulable    = controller.Unschedulable
	PodNotStarted    = controller.PodNotStarted
)

// Waiting gives way to controller.DiagnosePod.
func Waiting(c corev1.ContainerStatus, imageFields string) *v1alpha1.Problem {
	pod := &corev1.Pod{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{c}}}
	return controller.DiagnosePod(pod, controller.PodCheck{ImageFields: imageFields})
}
