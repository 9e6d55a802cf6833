package database

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/cluster"
)

func (r *reconciler) finalizer() *controller.Finalizer[*v1alpha1.Database] {
	return &controller.Finalizer[*v1alpha1.Database]{
		Clock:  r.clock,
		Wanted: func(db *v1alpha1.Database) bool { return db.Spec.DeletionPolicy == v1alpha1.DeletionDelete },
		Data: func(db *v1alpha1.Database) string {
			return "the volumes, passwords and record of Database " + db.Name
		},
		Remove: r.remove,
	}
}

// remove deletes the record and the passwords last, so that any volumes that remain can still be used.
func (r *reconciler) remove(ctx context.Context, db *v1alpha1.Database) (controller.Result, bool, error) {
	s := cluster.Cluster{Database: db}
	db.Status.Phase, db.Status.Primary, db.Status.ReadyReplicas, db.Status.Members = v1alpha1.DatabaseDeleting, "", 0, nil
	if err := r.client.DeleteOwned(ctx, s, s.Name, &appsv1.StatefulSet{}); err != nil {
		return controller.Result{}, false, err
	}
	claims, err := s.ListClaims(ctx, r.client.Live)
	if err != nil {
		return controller.Result{}, false, err
	}
	for _, claim := range claims {
		if err := r.client.DeleteUnchanged(ctx, claim); err != nil {
			return controller.Result{}, false, err
		}
	}
	if len(claims) > 0 {
		message := fmt.Sprintf("waiting for the volumes of %s to go", strings.Join(slices.Sorted(maps.Keys(claims)), ", "))
		return controller.Result{Conditions: []metav1.Condition{
			controller.False(v1alpha1.ReadyCondition, controller.DeletingReason, message),
			controller.True(v1alpha1.ReconcilingCondition, controller.DeletingReason, message),
		}}, false, nil
	}
	for name, retained := range map[string]client.Object{
		s.Names().Record(): &corev1.ConfigMap{}, s.Names().Credentials(): &corev1.Secret{}, s.Names().CA(): &corev1.Secret{},
	} {
		if err := r.client.DeleteOwned(ctx, s, name, retained); err != nil {
			return controller.Result{}, false, err
		}
	}
	deleted := controller.Event{Reason: controller.DeletedReason, Message: "deleted the volumes, passwords and record"}
	return controller.Result{Events: []controller.Event{deleted}}, true, nil
}
