package supervisor

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/failover"
)

// roleLabel returns the label that a member's pod should have in place of has, or "" for none.
func (o Observation) roleLabel(member, has string) string {
	report, answers := o.Reports()[member]
	ready := o.Answers[member].Status.Ready
	switch {
	case member == o.Record.Primary && o.Record.Serving():
		return v1alpha1.RolePrimary
	case !slices.Contains(o.Record.Members, member):
		return ""
	case ready && report.Role == failover.Replica:
		return v1alpha1.RoleReplica
	case has == v1alpha1.RoleReplica && (!answers || ready && report.Role != failover.Primary):
		// Reads go on through an election, and while only the operator cannot reach the member.
		return has
	}
	return ""
}

// moveLabels gives a pod the primary's label only after every other has lost it.
func (v *supervisor) moveLabels(ctx context.Context, pods map[string]*corev1.Pod, seen Observation) error {
	for member, pod := range pods {
		if member != seen.Record.Primary {
			if err := v.label(ctx, pod, seen); err != nil {
				return err
			}
		}
	}
	if pod := pods[seen.Record.Primary]; pod != nil {
		return v.label(ctx, pod, seen)
	}
	return nil
}

func (v *supervisor) label(ctx context.Context, pod *corev1.Pod, seen Observation) error {
	has := pod.Labels[v1alpha1.RoleLabel]
	want := seen.roleLabel(pod.Name, has)
	if want == has {
		return nil
	}
	next := pod.DeepCopy()
	next.Labels[v1alpha1.RoleLabel] = want
	if want == "" {
		delete(next.Labels, v1alpha1.RoleLabel)
	}
	if err := v.all.client.Patch(ctx, next, client.MergeFrom(pod)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("label pod %s: %w", pod.Name, err)
	}
	return nil
}
