package jobs

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
)

// +kubebuilder:rbac:groups="",resources=pods,verbs=delete

// forceDeleteDelay gives a Job's owner time to see that the pod is lost, and so to report the true cause.
const forceDeleteDelay = 10 * time.Second

// setupLostPods adds a controller that deletes by force the pods of backups, restores and copies that a dead node leaves
// Terminating. Until such a pod is gone, Kubernetes neither ends its Job, which holds up the CronJob, nor detaches its
// volume. Should the pod still run, its lock on the server keeps a second one from working beside it.
func (r *Runner) setupLostPods(mgr manager.Manager) error {
	terminating := predicate.NewPredicateFuncs(isTerminatingJobPod)
	return builder.ControllerManagedBy(mgr).Named("lost-pods").
		For(&corev1.Pod{}, builder.WithPredicates(terminating)).
		Complete(reconcile.AsReconciler(r.client, lostPods{r}))
}

func isTerminatingJobPod(pod client.Object) bool {
	kind := pod.GetLabels()[controller.KindLabel]
	return pod.GetDeletionTimestamp() != nil &&
		slices.Contains([]string{v1alpha1.DatabaseBackupKind, v1alpha1.DatabaseRestoreKind, v1alpha1.DatabaseCopyKind}, kind)
}

type lostPods struct{ *Runner }

func (r lostPods) Reconcile(ctx context.Context, pod *corev1.Pod) (reconcile.Result, error) {
	switch {
	case !isTerminatingJobPod(pod):
		return reconcile.Result{}, nil
	case !controller.IsLost(pod, r.clock.Now().Add(-forceDeleteDelay)):
		return reconcile.Result{RequeueAfter: pollInterval}, nil
	}
	return reconcile.Result{}, controller.ForceDelete(ctx, r.client, pod)
}
