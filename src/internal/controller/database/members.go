package database

import (
	"context"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/src/internal/controller/database/cluster"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/rollout"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/supervisor"
)

// +kubebuilder:rbac:groups="",resources=pods,verbs=list;watch;patch;delete

// tend deletes the claims and pods that the StatefulSet would leave as they are.
func (r *reconciler) reconcileMembers(ctx context.Context, s reconcileState, objects cluster.Objects, observed *supervisor.Observation) error {
	for _, claim := range s.surplusClaims(objects) {
		if err := r.client.DeleteUnchanged(ctx, claim); err != nil {
			return err
		}
	}
	for _, pod := range s.stuckPods(objects) {
		if err := r.client.DeleteUnchanged(ctx, pod); err != nil {
			return err
		}
	}
	if pod := podToRelease(objects, observed); pod != nil {
		return r.client.DeleteUnchanged(ctx, pod)
	}
	return r.replacePods(ctx, s, objects, observed)
}

// surplusClaims are those of members that have left the record, and whose pods are gone.
func (s reconcileState) surplusClaims(objects cluster.Objects) (surplus []*corev1.PersistentVolumeClaim) {
	if objects.Record == nil {
		return nil
	}
	needed := slices.Concat(objects.Record.Members, s.Intent(s.state).Members)
	for member, claim := range objects.Claims {
		if !slices.Contains(needed, member) && objects.Pods[member] == nil {
			surplus = append(surplus, claim)
		}
	}
	return surplus
}

// stuckPods returns the pods that run no server and may never start: they have lost their claim, or the spec
// has changed while there is no record to roll it out with.
func (s reconcileState) stuckPods(objects cluster.Objects) (stuck []*corev1.Pod) {
	for _, member := range s.MemberNames(objects.Size) {
		pod, claim := objects.Pods[member], objects.Claims[member]
		if pod != nil && (claim == nil || pod.Status.Phase == corev1.PodPending && (cluster.Deleting(claim) || objects.Record == nil && s.outdated(pod))) {
			stuck = append(stuck, pod)
		}
	}
	return stuck
}

// podToRelease returns a pod that blocks the deletion of its claim, if the other members can do without it. Deleting
// all claims at once therefore replaces them one by one, and never removes the last copy of the data.
func podToRelease(objects cluster.Objects, observed *supervisor.Observation) *corev1.Pod {
	if observed == nil || !observed.Serving() {
		return nil
	}
	record, ready := observed.Record, readyMembers(objects, observed)
	for _, member := range slices.Sorted(maps.Keys(objects.Pods)) {
		if claim := objects.Claims[member]; claim == nil || !cluster.Deleting(claim) {
			continue
		}
		others := len(slices.DeleteFunc(slices.Clone(ready), func(m string) bool { return m == member || !record.Sync.Has(m) }))
		idle := member != record.Primary && !slices.Contains(ready, member)
		if slices.Contains(ready, record.Primary) && (others > record.Sync.W || idle) {
			return objects.Pods[member]
		}
	}
	return nil
}

func readyMembers(objects cluster.Objects, observed *supervisor.Observation) []string {
	return slices.DeleteFunc(slices.Clone(observed.Record.Members), func(member string) bool {
		pod := objects.Pods[member]
		return pod == nil || cluster.Deleting(pod) || !observed.Answers[member].Status.Ready || observed.Answers[member].Pod != pod.UID
	})
}

func (s reconcileState) outdated(pod *corev1.Pod) bool {
	return pod.Annotations[cluster.SettingsAnnotation] != s.plan.Template.PodDigest()
}

// planOf returns the supervisor's plan if that is for the stored state, and otherwise one that changes no pod.
func (s reconcileState) planOf(observed *supervisor.Observation) rollout.Plan {
	if observed != nil && observed.Record != nil && observed.State.Encode() == s.state.Encode() {
		return observed.Plan
	}
	return rollout.Plan{Template: s.state.StableSettings()}
}

// replacePods deletes the pods that the plan was made for, once the StatefulSet would make the right ones.
func (r *reconciler) replacePods(ctx context.Context, s reconcileState, objects cluster.Objects, observed *supervisor.Observation) error {
	if len(s.plan.Replace) == 0 {
		return nil
	}
	set := &appsv1.StatefulSet{}
	if _, err := r.client.GetOwned(ctx, s.Cluster, s.Name, set); err != nil || set.Status.ObservedGeneration < set.Generation {
		return err // its status wakes the reconciler
	}
	for _, member := range s.plan.Replace {
		if pod := objects.Pods[member]; pod != nil && pod.UID == observed.Pods[member] {
			if err := r.client.DeleteUnchanged(ctx, pod); err != nil {
				return err
			}
		}
	}
	return nil
}
