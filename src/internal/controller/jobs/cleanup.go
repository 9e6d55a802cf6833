package jobs

import (
	"context"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// BelongsTo reports whether a Job or a template is of this very resource, even if it has been orphaned.
func BelongsTo(j metav1.Object, owner controller.Owner) bool {
	return j.GetAnnotations()[ownerUIDAnnotation] == string(owner.GetUID())
}

// HasActiveRun reports whether a run of owner may still write to its repository. A pod outlives its Job
// by its grace period, so this goes by pods, as the API server has them now.
func (r *Runner) HasActiveRun(ctx context.Context, owner controller.Owner) (bool, error) {
	own := owner.RetainedMeta("").Labels
	own[RoleLabel] = RoleRun
	var pods corev1.PodList
	if err := r.live.List(ctx, &pods, client.InNamespace(owner.GetNamespace()), client.MatchingLabels(own)); err != nil {
		return false, fmt.Errorf("list pods: %w", err)
	}
	return slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return podOutcome(&pod, r.clock.Now()) == nil }), nil
}

// ReleaseClaim deletes the Jobs of any owner that have mounted a claim, as even a finished pod keeps a
// deleted claim from going. While one is still at work, it deletes none and says so.
func (r *Runner) ReleaseClaim(ctx context.Context, claim client.ObjectKey) (waitingFor string, err error) {
	r.mu.Lock()
	r.forgetSeen(ctx)
	waitingFor, err = r.waitingForClaim(ctx, claim, &batchv1.Job{})
	r.mu.Unlock()
	if waitingFor != "" || err != nil {
		return waitingFor, err
	}
	var list batchv1.JobList
	if err := r.client.List(ctx, &list, client.InNamespace(claim.Namespace)); err != nil {
		return "", fmt.Errorf("list Jobs: %w", err)
	}
	users := seq.Filter(list.Items, func(j batchv1.Job) bool { return slices.Contains(claimsOf(&j), claim.Name) })
	return "", r.Delete(ctx, seq.Map(users, ptr.To)...)
}
