package database

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/cluster"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/tests/kubeenv"
)

// startOnClass returns the first member's claim, which is bound.
func (s fixture) startOnClass(expands bool) *corev1.PersistentVolumeClaim {
	s.T.Helper()
	class := &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: s.Key.Namespace},
		Provisioner: "holdfast.test/disk", AllowVolumeExpansion: &expands}
	require.NoError(s.T, s.Create(s.T.Context(), class))
	db := s.manifest()
	db.Spec.StorageClassName = v1alpha1.ObjectName(class.Name)
	s.startWith(db)
	_, claim := s.addMember("orders-0")
	s.fulfil(claim)
	return claim
}

// fulfil gives a claim what it asks for.
func (s fixture) fulfil(claim *corev1.PersistentVolumeClaim) {
	s.T.Helper()
	size := read(s, claim.Name, claim).Spec.Resources.Requests
	claim.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, Capacity: size}
	require.NoError(s.T, s.Status().Update(s.T.Context(), claim))
	s.awaitSize(size.Storage().Value())
}

func (s fixture) awaitSize(bytes int64) {
	s.T.Helper()
	kubeenv.EventuallyWithT(s.T, func(c *assert.CollectT) {
		size := s.Resource().Status.Storage
		require.NotNil(c, size)
		assert.Equal(c, bytes, size.Value())
		assert.Contains(c, read(s, "orders-record", &corev1.ConfigMap{}).Data[contract.RuntimeConfigKey], fmt.Sprint(bytes))
	})
}

func TestRaisingStorageGrowsTheClaimsAndThoseOfNewMembers(t *testing.T) {
	s := newFixture(t)
	claim := s.startOnClass(true)
	pod := read(s, "orders-0", &corev1.Pod{})

	s.MergePatch(`{"spec":{"storage":"2Gi"}}`)
	s.collect("orders", &appsv1.StatefulSet{}, metav1.FinalizerOrphanDependents)
	s.awaitSize(1 << 30)
	s.fulfil(claim)

	s.awaitSize(2 << 30)
	_, added := s.addMember("orders-1")
	assert.Equal(t, "2Gi", added.Spec.Resources.Requests.Storage().String())
	assert.Equal(t, pod.UID, read(s, "orders-0", &corev1.Pod{}).UID)
	s.AssertValidation(map[string]string{"storage: 1Gi": "cannot shrink", "storage: 2147483648": "", "storage: 3Gi": ""})
}

func TestAClassThatCannotExpandIsNamedAndStorageCanGoBack(t *testing.T) {
	s := newFixture(t)
	claim := s.startOnClass(false)
	s.MergePatch(`{"spec":{"storage":"2Gi"}}`)
	s.collect("orders", &appsv1.StatefulSet{}, metav1.FinalizerOrphanDependents)
	s.AssertValidation(map[string]string{"storage: 1Gi": "", "storage: 1023Mi": "cannot shrink"})

	// No member serves here, so the refusal is shown on one that does.
	w := newHealthyCluster(1)
	w.Spec.Storage, w.objects.Claims["orders-0"] = s.Resource().Spec.Storage, claim
	g, err := (&reconciler{client: cluster.Client{Client: s}}).growVolumes(t.Context(), w.reconcileState)
	require.NoError(t, err)
	list := w.withGrowth(w.assess(), g)
	assert.True(t, meta.IsStatusConditionTrue(list, v1alpha1.ReadyCondition))
	assert.Regexp(t, fmt.Sprintf(`storage class %q cannot grow to 2Gi: .*must support resize.*back to 1Gi`, s.Key.Namespace),
		meta.FindStatusCondition(list, v1alpha1.DegradedCondition).Message)
}

func TestGrowingIsProgressing(t *testing.T) {
	w := newHealthyCluster(3)
	list := w.withGrowth(w.assess(), growth{growing: []string{"orders-1"}})
	assert.Equal(t, v1alpha1.DatabaseUpdating, w.Status.Phase)
	assert.True(t, meta.IsStatusConditionTrue(list, v1alpha1.ProgressingCondition) &&
		meta.IsStatusConditionTrue(list, v1alpha1.ReadyCondition))
}

func TestAPodIsRestartedForItsFileSystemOnlyIfThatIsNeededAndSafe(t *testing.T) {
	for name, c := range map[string]struct {
		size    int32
		pending []string
		change  func(*healthyCluster)
		want    string
	}{
		"replicas first":       {3, []string{"orders-0", "orders-2"}, func(*healthyCluster) {}, "orders-2"},
		"then the primary":     {3, []string{"orders-0"}, func(*healthyCluster) {}, "orders-0"},
		"the only member":      {1, []string{"orders-0"}, func(*healthyCluster) {}, ""},
		"the primary of two":   {2, []string{"orders-0"}, func(*healthyCluster) {}, ""},
		"another is down":      {3, []string{"orders-2"}, func(w *healthyCluster) { w.kill("orders-1") }, ""},
		"the kubelet may grow": {3, []string{"orders-2"}, func(w *healthyCluster) { w.now = w.now.Add(-time.Second) }, ""},
		"restarted already": {3, []string{"orders-2"},
			func(w *healthyCluster) { w.objects.Pods["orders-2"].CreationTimestamp.Time = w.now }, ""},
	} {
		w := newHealthyCluster(c.size)
		for _, member := range c.pending {
			w.objects.Claims[member].Status.Conditions = []corev1.PersistentVolumeClaimCondition{{
				Type: corev1.PersistentVolumeClaimFileSystemResizePending, Status: corev1.ConditionTrue,
				LastTransitionTime: metav1.NewTime(w.now.Add(-resizeTimeout)),
			}}
		}
		c.change(w)
		var got string
		if pod := w.podToRemount(w.Record.Members); pod != nil {
			got = pod.Name
		}
		assert.Equal(t, c.want, got, name)
	}
}
