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
	case member == o.Record.Primary && o.Record.Established && ready && report.Role == failover.Primary:
		// It takes a moment to learn that it must hand over, and takes new clients until then.
		return has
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
func (s *supervisor) moveLabels(ctx context.Context, pods map[string]*corev1.Pod, observed Observation) error {
	for member, pod := range pods {
		if member != observed.Record.Primary {
			if err := s.label(ctx, pod, observed); err != nil {
				return err
			}
		}
	}
	if pod := pods[observed.Record.Primary]; pod != nil {
		return s.label(ctx, pod, observed)
	}
	return nil
}

func (s *supervisor) label(ctx context.Context, pod *corev1.Pod, observed Observation) error {
	has := pod.Labels[v1alpha1.RoleLabel]
	want := observed.roleLabel(pod.Name, has)
	if want == has {
		return nil
	}
	next := pod.DeepCopy()
	next.Labels[v1alpha1.RoleLabel] = want
	if want == "" {
		delete(next.Labels, v1alpha1.RoleLabel)
	}
	if err := s.manager.client.Patch(ctx, next, client.MergeFrom(pod)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("label pod %s: %w", pod.Name, err)
	}
	return nil
}
