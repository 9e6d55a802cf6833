// Package contract holds what the operator writes and `kubectl holdfast` reads, beyond the API's types. It imports no
// controller code, which would more than double the size of the plugin's program.
package contract

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// Labels of a resource's children, and the names of Holdfast's containers.
const (
	KindLabel = "holdfast.dev/kind"
	NameLabel = "holdfast.dev/name"
	// RoleRun is the value of v1alpha1.RoleLabel on a Job that takes a backup.
	RoleRun = "run"

	MainContainer    = "holdfast"
	InstallContainer = "install"
	ScratchContainer = "scratch"
)

// MainState returns the state of a pod's main container, which is zero until the kubelet has told of it.
func MainState(pod *corev1.Pod) corev1.ContainerState {
	return seq.Find(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.Name == MainContainer }).State
}

// CannotPull reports whether the reason of a waiting container says that its image is wrong or out of reach.
func CannotPull(reason string) bool {
	return slices.Contains([]string{"ImagePullBackOff", "ErrImagePull", "ErrImageNeverPull", "InvalidImageName",
		"ImageInspectError"}, reason)
}

// CannotStart reports whether the reason of a waiting container says that it has its image and fails to start.
func CannotStart(reason string) bool {
	return slices.Contains([]string{"CreateContainerConfigError", "CreateContainerError", "RunContainerError",
		"CrashLoopBackOff"}, reason)
}
