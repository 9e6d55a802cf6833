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
func (r *reconciler) tend(ctx context.Context, s subject, held cluster.Objects, seen *supervisor.Observation) error {
	for _, claim := range s.surplusClaims(held) {
		if err := r.client.DeleteUnchanged(ctx, claim); err != nil {
			return err
		}
	}
	for _, pod := range s.stuckPods(held) {
		if err := r.client.DeleteUnchanged(ctx, pod); err != nil {
			return err
		}
	}
	if pod := podToRelease(held, seen); pod != nil {
		return r.client.DeleteUnchanged(ctx, pod)
	}
	return r.replacePods(ctx, s, held, seen)
}

// surplusClaims are those of members that have left the record, and whose pods are gone.
func (s subject) surplusClaims(held cluster.Objects) (surplus []*corev1.PersistentVolumeClaim) {
	if held.Record == nil {
		return nil
	}
	needed := slices.Concat(held.Record.Members, s.Intent(s.state).Members)
	for member, claim := range held.Claims {
		if !slices.Contains(needed, member) && held.Pods[member] == nil {
			surplus = append(surplus, claim)
		}
	}
	return surplus
}

// stuckPods have no server to disturb, and may never start as they are: they have lost their claim, or
// the spec has changed while there is no record to roll it out by.
func (s subject) stuckPods(held cluster.Objects) (stuck []*corev1.Pod) {
	for _, member := range s.MemberNames(held.Size) {
		pod, claim := held.Pods[member], held.Claims[member]
		if pod != nil && (claim == nil || pod.Status.Phase == corev1.PodPending && (cluster.Deleting(claim) || held.Record == nil && s.outdated(pod))) {
			stuck = append(stuck, pod)
		}
	}
	return stuck
}

// podToRelease returns a pod that keeps its deleted claim from going, if the others can do without it.
// So to delete all claims at once replaces them one by one, and never takes the last copy.
func podToRelease(held cluster.Objects, seen *supervisor.Observation) *corev1.Pod {
	if seen == nil || !seen.Serving() {
		return nil
	}
	record, ready := seen.Record, readyMembers(held, seen)
	for _, member := range slices.Sorted(maps.Keys(held.Pods)) {
		if claim := held.Claims[member]; claim == nil || !cluster.Deleting(claim) {
			continue
		}
		others := len(slices.DeleteFunc(slices.Clone(ready), func(m string) bool { return m == member || !record.Sync.Has(m) }))
		idle := member != record.Primary && !slices.Contains(ready, member)
		if slices.Contains(ready, record.Primary) && (others > record.Sync.W || idle) {
			return held.Pods[member]
		}
	}
	return nil
}

func readyMembers(held cluster.Objects, seen *supervisor.Observation) []string {
	return slices.DeleteFunc(slices.Clone(seen.Record.Members), func(member string) bool {
		pod := held.Pods[member]
		return pod == nil || cluster.Deleting(pod) || !seen.Answers[member].Status.Ready || seen.Answers[member].Pod != pod.UID
	})
}

func (s subject) outdated(pod *corev1.Pod) bool {
	return pod.Annotations[cluster.SettingsAnnotation] != s.plan.Template.PodDigest()
}

// planOf returns the supervisor's plan if that is for the stored state, and otherwise one that changes no pod.
func (s subject) planOf(seen *supervisor.Observation) rollout.Plan {
	if seen != nil && seen.Record != nil && seen.State.Encode() == s.state.Encode() {
		return seen.Plan
	}
	return rollout.Plan{Template: s.state.Standing()}
}

// replacePods deletes the pods that the plan was made for, once the StatefulSet would make the right ones.
func (r *reconciler) replacePods(ctx context.Context, s subject, held cluster.Objects, seen *supervisor.Observation) error {
	if len(s.plan.Replace) == 0 {
		return nil
	}
	set := &appsv1.StatefulSet{}
	if _, err := r.client.GetOwned(ctx, s.Cluster, s.Name, set); err != nil || set.Status.ObservedGeneration < set.Generation {
		return err // its status wakes the reconciler
	}
	for _, member := range s.plan.Replace {
		if pod := held.Pods[member]; pod != nil && pod.UID == seen.Pods[member] {
			if err := r.client.DeleteUnchanged(ctx, pod); err != nil {
				return err
			}
		}
	}
	return nil
}
