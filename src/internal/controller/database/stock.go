package database

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/rollout"
	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=get;list;watch;delete

const dataMismatch fault.Reason = "DataMismatch"

// stock is what there is of a Database. Its maps are by member.
type stock struct {
	// record is nil if it is missing or cannot be read.
	record *failover.Record
	// state is then that of a new Database.
	state  rollout.State
	claims map[string]*corev1.PersistentVolumeClaim
	pods   map[string]*corev1.Pod
	// size is the number of members that must have a pod.
	size int
}

// takeStock makes the record of a Database that has no volumes, and refuses volumes that are not its own.
func (r *reconciler) takeStock(ctx context.Context, s subject) (held stock, err error) {
	held.state = s.firstState()
	stored := &corev1.ConfigMap{}
	recorded, err := r.getOwn(ctx, s, s.names().Record(), stored)
	if err != nil {
		return held, err
	}
	// Without a record, a claim that the cache lacks would pass for a Database without data.
	reader := r.live
	if recorded {
		reader = r.client
		if err := r.checkRecord(ctx, s, stored); err != nil {
			return held, err
		}
		s.recallBootstrap(stored)
	}
	if held.claims, err = s.listClaims(ctx, reader); err != nil {
		return held, err
	}
	if held.pods, err = s.listPods(ctx, r.client); err != nil {
		return held, err
	}
	held.size = s.sizeOf(held.claims)
	if record, state, unreadable := decode(stored); unreadable == nil {
		held.record, held.state, held.size = &record, state, len(record.Members)
	}
	if err := r.findUnlisted(ctx, s, held); err != nil {
		return held, err
	}
	if !recorded && len(held.claims) == 0 {
		s.askBootstrap()
		held.record = new(failover.New(s.intent().Members))
		err = r.client.Create(ctx, s.firstRecord(*held.record))
	}
	return held, err
}

// findUnlisted looks for claims without the labels, as a StatefulSet mounts whichever has the right name.
func (r *reconciler) findUnlisted(ctx context.Context, s subject, held stock) error {
	for _, member := range s.members(held.size) {
		if held.claims[member] != nil {
			continue
		}
		claim := &corev1.PersistentVolumeClaim{}
		exists, err := r.getOwn(ctx, s, claimOf(member), claim)
		if err != nil {
			return err
		}
		if exists {
			held.claims[member] = claim
		}
	}
	return nil
}

// checkRecord refuses a spec that the volumes do not fit, and keeps the record where the cache sees it.
func (r *reconciler) checkRecord(ctx context.Context, s subject, stored *corev1.ConfigMap) error {
	if birth, known := stored.Data[birthKey]; known && birth != s.birth() {
		s.Status.Phase = v1alpha1.DatabaseStalled
		return controller.Stall(fault.Errorf(dataMismatch,
			"an earlier Database of this name left %s, but the spec asks for %s; make the Database again with the earlier values, or under another name",
			birth, s.birth()))
	}
	if labelled := labels.Merge(stored.Labels, s.selector()); !labels.Equals(labelled, stored.Labels) {
		stored.Labels = labelled
		return r.client.Update(ctx, stored)
	}
	return nil
}

// sizeOf is the number of members while there is no record: any volume may hold the latest commits.
func (s subject) sizeOf(claims map[string]*corev1.PersistentVolumeClaim) int {
	size := int(s.Spec.Replicas)
	for member := range claims {
		ordinal, _ := s.ordinal(member)
		size = max(size, ordinal+1)
	}
	return size
}

func (s subject) listClaims(ctx context.Context, reader client.Reader) (map[string]*corev1.PersistentVolumeClaim, error) {
	var list corev1.PersistentVolumeClaimList
	if err := reader.List(ctx, &list, client.InNamespace(s.Namespace), client.MatchingLabels(s.selector())); err != nil {
		return nil, fmt.Errorf("list claims: %w", err)
	}
	claims := map[string]*corev1.PersistentVolumeClaim{}
	for _, claim := range list.Items {
		member, named := strings.CutPrefix(claim.Name, claimOf(""))
		if _, ok := s.ordinal(member); ok && named && s.owner().Made(&claim) {
			claims[member] = &claim
		}
	}
	return claims, nil
}

func (s subject) listPods(ctx context.Context, reader client.Reader) (map[string]*corev1.Pod, error) {
	var list corev1.PodList
	if err := reader.List(ctx, &list, client.InNamespace(s.Namespace), client.MatchingLabels(s.selector())); err != nil {
		return nil, fmt.Errorf("list pods: %w", err)
	}
	pods := map[string]*corev1.Pod{}
	for _, pod := range list.Items {
		if _, ok := s.ordinal(pod.Name); ok {
			pods[pod.Name] = &pod
		}
	}
	return pods, nil
}
