package database

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/bootstrap"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/cluster"
	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=get;list;watch;create;delete

const dataMismatch fault.Reason = "DataMismatch"

// gatherObjects reads the record, claims and pods. It creates the record of a Database without volumes, and refuses
// volumes that belong to something else.
func (r *reconciler) gatherObjects(ctx context.Context, s reconcileState) (objects cluster.Objects, err error) {
	objects.State = s.InitialState()
	stored := &corev1.ConfigMap{}
	recorded, err := r.client.GetOwned(ctx, s.Cluster, s.Names().Record(), stored)
	if err != nil {
		return objects, err
	}
	// Without a record, a claim that the cache lacks would pass for a Database without data.
	reader := r.client.Live
	if recorded {
		reader = r.client
		if err := r.checkRecord(ctx, s, stored); err != nil {
			return objects, err
		}
		s.LoadBootstrap(stored)
	}
	if objects.Claims, err = s.ListClaims(ctx, reader); err != nil {
		return objects, err
	}
	// A pod that the cache lacks may have stopped, and still be Terminating on a dead node.
	if objects.Pods, err = s.ListPods(ctx, r.client); err == nil && len(objects.Pods) < len(objects.Claims) {
		objects.Pods, err = s.ListPods(ctx, r.client.Live)
	}
	if err != nil {
		return objects, err
	}
	objects.Members = s.MembersOf(objects.Claims)
	if record, state, unreadable := cluster.DecodeRecord(stored); unreadable == nil {
		objects.Record, objects.State, objects.Members = &record, state, record.Members
	}
	if err := r.findUnlabelledClaims(ctx, s, objects); err != nil {
		return objects, err
	}
	if !recorded && len(objects.Claims) == 0 {
		bootstrap.Begin(s.Cluster)
		objects.Record = new(failover.New(objects.Members))
		err = r.client.Create(ctx, s.NewRecord(*objects.Record))
	}
	return objects, err
}

// findUnlabelledClaims looks for claims without the labels, as a StatefulSet mounts whichever has the right name.
func (r *reconciler) findUnlabelledClaims(ctx context.Context, s reconcileState, objects cluster.Objects) error {
	for _, member := range objects.Members {
		if objects.Claims[member] != nil {
			continue
		}
		claim := &corev1.PersistentVolumeClaim{}
		exists, err := r.client.GetOwned(ctx, s.Cluster, cluster.ClaimName(member), claim)
		if err != nil {
			return err
		}
		if exists {
			objects.Claims[member] = claim
		}
	}
	return nil
}

// checkRecord refuses a spec that the volumes do not fit, and keeps the record where the cache sees it.
func (r *reconciler) checkRecord(ctx context.Context, s reconcileState, stored *corev1.ConfigMap) error {
	if identity, known := stored.Data[cluster.DataIdentityKey]; known && identity != s.DataIdentity() {
		s.Status.Phase = v1alpha1.DatabaseStalled
		return controller.Stall(fault.Errorf(dataMismatch, "an earlier Database of this name left %s, but the spec asks for %s; "+
			"make the Database again with the earlier values, or under another name", identity, s.DataIdentity()))
	}
	if labelled := labels.Merge(stored.Labels, s.Selector()); !labels.Equals(labelled, stored.Labels) {
		stored.Labels = labelled
		return r.client.Update(ctx, stored)
	}
	return nil
}
