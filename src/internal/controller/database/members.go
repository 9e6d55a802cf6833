package database

import (
	"context"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/cluster"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/rollout"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// +kubebuilder:rbac:groups="",resources=pods,verbs=list;watch;patch;delete

// reconcileMembers deletes the claims and pods that must go, which a StatefulSet with the OnDelete strategy leaves alone.
func (r *reconciler) reconcileMembers(ctx context.Context, s reconcileState) error {
	for _, obj := range slices.Concat(s.surplusClaims(), s.stuckPods()) {
		if err := r.client.DeleteUnchanged(ctx, obj); err != nil {
			return err
		}
	}
	for _, pod := range s.lostPods() {
		if err := controller.ForceDelete(ctx, r.client, pod); err != nil {
			return err
		}
	}
	if pod := s.podToRelease(); pod != nil {
		return r.client.DeleteUnchanged(ctx, pod)
	}
	return r.replacePods(ctx, s)
}

// surplusClaims are those of members that have left the record, and whose pods are gone or going. A claim stays until
// its pod has gone.
func (s reconcileState) surplusClaims() (surplus []client.Object) {
	if s.objects.Record == nil {
		return nil
	}
	needed := slices.Concat(s.objects.Record.Members, s.objects.Record.Wanted(s.Intent(s.objects.State)))
	for member, claim := range s.objects.Claims {
		if pod := s.objects.Pods[member]; !slices.Contains(needed, member) && (pod == nil || cluster.Deleting(pod)) {
			surplus = append(surplus, claim)
		}
	}
	return surplus
}

// stuckPods returns the pods that run no server and may never start: they have lost their claim, their image has a name
// that no longer applies, or the spec has changed while there is no record to roll it out with.
func (s reconcileState) stuckPods() (stuck []client.Object) {
	for _, member := range s.objects.Members {
		pod, claim := s.objects.Pods[member], s.objects.Claims[member]
		if pod != nil && (claim == nil || pod.Status.Phase == corev1.PodPending &&
			(cluster.Deleting(claim) || s.needsAnotherImageName(pod) || s.objects.Record == nil && s.outdated(pod))) {
			stuck = append(stuck, pod)
		}
	}
	return stuck
}

// lostPods returns the pods on dead nodes whose volumes have been given up. Until such a pod is deleted by force, it
// holds both its claim and its name, and the member cannot be made again. One that anybody still hears from may yet
// acknowledge a commit, so it is left to its kubelet.
func (s reconcileState) lostPods() []*corev1.Pod {
	if s.observed == nil {
		return nil
	}
	leader, led := s.observed.Leader()
	return seq.Filter(slices.Collect(maps.Values(s.objects.Pods)), func(pod *corev1.Pod) bool {
		claim := s.objects.Claims[pod.Name]
		_, follows := leader.Followers[pod.Name]
		answers := s.observed.Answers[pod.Name].Status.Role != ""
		return led && controller.IsLost(pod, s.now) && (claim == nil || cluster.Deleting(claim)) && !follows && !answers
	})
}

// podToRelease returns a pod that blocks the deletion of its claim, if the other members can do without it. Deleting
// all claims at once therefore replaces them one by one, and never removes the last copy of the data.
func (s reconcileState) podToRelease() *corev1.Pod {
	if s.observed == nil || !s.observed.Serving() {
		return nil
	}
	record, ready := s.observed.Record, s.readyMembers()
	for _, member := range slices.Sorted(maps.Keys(s.objects.Pods)) {
		if claim := s.objects.Claims[member]; claim == nil || !cluster.Deleting(claim) {
			continue
		}
		others := len(seq.Filter(ready, func(m string) bool { return m != member && record.Sync.Has(m) }))
		idle := member != record.Primary && !slices.Contains(ready, member)
		if slices.Contains(ready, record.Primary) && (others > record.Sync.W || idle) {
			return s.objects.Pods[member]
		}
	}
	return nil
}

func (s reconcileState) readyMembers() []string {
	return slices.DeleteFunc(slices.Clone(s.observed.Record.Members), func(member string) bool {
		pod, answer := s.objects.Pods[member], s.observed.Answers[member]
		return pod == nil || cluster.Deleting(pod) || !answer.Status.Ready || answer.Pod != pod.UID
	})
}

func (s reconcileState) outdated(pod *corev1.Pod) bool {
	return pod.Annotations[cluster.SettingsAnnotation] != s.plan.Template.PodDigest()
}

// hasPlan says that the supervisor has made a plan for the stored state. Just after a start, it has not.
func (s reconcileState) hasPlan() bool {
	return s.observed != nil && s.observed.Record != nil && s.observed.State.Encode() == s.objects.State.Encode()
}

// currentPlan returns the supervisor's plan if there is one, and otherwise one that changes no pod.
func (s reconcileState) currentPlan() rollout.Plan {
	if s.hasPlan() {
		return s.observed.Plan
	}
	return rollout.Plan{Template: s.objects.State.StableSettings()}
}

// replacePods deletes the pods that the plan was made for, once the StatefulSet would make the right ones.
func (r *reconciler) replacePods(ctx context.Context, s reconcileState) error {
	if len(s.plan.Replace) == 0 {
		return nil
	}
	set := &appsv1.StatefulSet{}
	if _, err := r.client.GetOwned(ctx, s.Cluster, s.Name, set); err != nil || set.Status.ObservedGeneration < set.Generation {
		return err // its status wakes the reconciler
	}
	for _, member := range s.plan.Replace {
		if pod := s.objects.Pods[member]; pod != nil && pod.UID == s.observed.Pods[member] {
			if err := r.client.DeleteUnchanged(ctx, pod); err != nil {
				return err
			}
		}
	}
	return nil
}
