// Package cluster names and finds the Kubernetes objects of one Database, and reads and writes its record. The
// reconciler and the packages beside it all build on it.
package cluster

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/contract"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/rollout"
	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// DataVolume names the claim template of the StatefulSet.
const DataVolume = controller.DataVolume

// A pod's annotations have the PodDigest and the Data of the settings that it was made with.
const (
	SettingsAnnotation = "holdfast.dev/settings"
	DataAnnotation     = "holdfast.dev/data"
)

// PinnedAnnotation is on a pod whose image has the tag of status.imageTag in place of its version.
const PinnedAnnotation = "holdfast.dev/pinned-tag"

// Cluster is a Database, with the names and values that follow from its spec.
type Cluster struct{ *v1alpha1.Database }

// Objects holds what exists of a Database in Kubernetes. Its maps are keyed by member name.
type Objects struct {
	// Record is nil if it is missing or cannot be read.
	Record *failover.Record
	// State is that of a new Database while Record is nil.
	State  rollout.State
	Claims map[string]*corev1.PersistentVolumeClaim
	Pods   map[string]*corev1.Pod
	// Members are those that must have a pod, in the order of their ordinals.
	Members []string
}

func (c Cluster) Owner() controller.Owner {
	return controller.Owner{Kind: v1alpha1.DatabaseKind, Object: c.Database}
}

func (c Cluster) Names() controller.DatabaseNames { return controller.DatabaseNames(c.Name) }

func (c Cluster) Engine() controller.Engine { return controller.EngineOf(c.Spec.Engine) }

func (c Cluster) Key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: c.Namespace, Name: name}
}

// Selector matches the pods and the claims.
func (c Cluster) Selector() map[string]string { return c.Owner().RetainedMeta("").Labels }

// Host returns a Service's host name without the cluster domain, which the resolver's search path supplies.
func (c Cluster) Host(service string) string { return service + "." + c.Namespace + ".svc" }

func (c Cluster) Domain() string { return c.Host(c.Names().Members()) }

func (c Cluster) MemberNames(size int) []string {
	members := make([]string, size)
	for i := range members {
		members[i] = c.Names().Member(i)
	}
	return members
}

func (c Cluster) isMember(name string) bool { return c.Names().Member(failover.Ordinal(name)) == name }

func ClaimName(member string) string { return DataVolume + "-" + member }

// Intent returns what the spec and the annotations ask of failover during a rollout in that state.
func (c Cluster) Intent(state rollout.State) failover.Intent {
	return failover.Intent{
		Members:    c.MemberNames(state.Size(int(c.Spec.Replicas))),
		Promote:    c.Annotations[v1alpha1.PromoteAnnotation],
		AcceptLoss: c.Annotations[v1alpha1.AcceptDataLossAnnotation],
		Pause:      state.Paused(),
	}
}

// Paused says that no member is to run. A bootstrap and a major upgrade are finished first.
func (c Cluster) Paused(state rollout.State) bool {
	return c.Spec.Paused && !c.Bootstrapping() && (state.Canary == nil || !state.Canary.Major)
}

// MembersOf returns the members while there is no record: any volume may hold the latest commits.
func (c Cluster) MembersOf(claims map[string]*corev1.PersistentVolumeClaim) []string {
	replicas, ordinals := int(c.Spec.Replicas), seq.Map(slices.Collect(maps.Keys(claims)), failover.Ordinal)
	if len(ordinals) == 0 {
		return c.MemberNames(replicas)
	}
	end := max(slices.Max(ordinals)+1, replicas)
	return c.MemberNames(end)[min(slices.Min(ordinals), end-replicas):]
}

// PodProblem returns what keeps a member's agent from running, if Kubernetes knows.
func PodProblem(pod *corev1.Pod, now time.Time) *v1alpha1.Problem {
	return controller.DiagnosePod(pod, controller.PodCheck{
		ImageFields: "spec.version, spec.pod.image", Age: now.Sub(pod.CreationTimestamp.Time), ExplainRestarts: true,
	})
}

// CannotPull reports whether the image of a member's server is wrong or out of reach.
func CannotPull(pod *corev1.Pod) bool {
	waiting := contract.MainState(pod).Waiting
	return waiting != nil && contract.CannotPull(waiting.Reason)
}

// LacksPinnedImage reports whether a pod is to be made again with the tag that the spec names.
func LacksPinnedImage(pod *corev1.Pod) bool {
	return pod.Annotations[PinnedAnnotation] != "" && CannotPull(pod)
}
