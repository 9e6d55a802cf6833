// Package contract holds what the operator writes and `kubectl holdfast` reads, beyond the API's types. It imports no
// controller code, which would more than double the size of the plugin's program.
package contract

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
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

// The reason and message of a DatabaseBackup's Progressing condition while a requested run has not begun. If the run
// waits for something, the message goes on to name it.
const (
	RunPendingReason  = "Pending"
	RunPendingMessage = "a run has been called for"
)

// MainState returns the state of a pod's main container, which is zero until the kubelet has told of it.
func MainState(pod *corev1.Pod) corev1.ContainerState {
	return seq.Find(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.Name == MainContainer }).State
}

// CannotPull reports whether the reason of a waiting container says that its image is wrong or out of reach.
func CannotPull(reason string) bool {
	return slices.Contains([]string{"ImagePullBackOff", "ErrImagePull", "ErrImageNeverPull", "InvalidImageName"}, reason)
}

// CannotStart reports whether the reason of a waiting container says that it has its image and fails to start.
func CannotStart(reason string) bool {
	return slices.Contains([]string{"CreateContainerConfigError", "CreateContainerError", "RunContainerError",
		"CrashLoopBackOff"}, reason)
}

// EncodeProblems packs one or more problems into a condition. The first gives the reason. Each later one with
// another reason adds the line "<reason>: <message>".
func EncodeProblems(problems []*v1alpha1.Problem) (reason, message string) {
	reason, message = problems[0].Reason, problems[0].Message
	for _, p := range problems[1:] {
		if p.Reason != reason {
			message += "\n" + p.Reason + ": " + p.Message
		}
	}
	return reason, message
}

// DecodeProblems reverses EncodeProblems.
func DecodeProblems(reason, message string) (problems []v1alpha1.Problem) {
	for i, line := range strings.Split(message, "\n") {
		if word, rest, ok := strings.Cut(line, ": "); i > 0 && ok && !strings.Contains(word, " ") {
			reason, line = word, rest
		}
		problems = append(problems, v1alpha1.Problem{Reason: reason, Message: line})
	}
	return problems
}
