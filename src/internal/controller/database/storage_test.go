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
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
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
	w.storage, w.objects.Claims["orders-0"] = s.Resource().Spec.Storage, claim
	g, err := (&reconciler{client: cluster.Client{Client: s}}).growVolumes(t.Context(), w.reconcileState)
	require.NoError(t, err)
	list := w.assessWith(g)
	assert.True(t, meta.IsStatusConditionTrue(list, v1alpha1.ReadyCondition))
	assert.Regexp(t, fmt.Sprintf(`storage class %q cannot grow to 2Gi: .*must support resize.*back to 1Gi`, s.Key.Namespace),
		meta.FindStatusCondition(list, v1alpha1.DegradedCondition).Message)
}

func TestGrowingIsProgressing(t *testing.T) {
	s, w := newFixture(t), newHealthyCluster(1)
	w.storage, w.objects.Claims["orders-0"] = resource.MustParse("2Gi"), s.startOnClass(true)
	g, err := (&reconciler{client: cluster.Client{Client: s}}).growVolumes(t.Context(), w.reconcileState)
	require.NoError(t, err)
	list := w.assessWith(g)
	assert.Contains(t, meta.FindStatusCondition(list, v1alpha1.ProgressingCondition).Message, "orders-0 to grow to 2Gi")
	assert.Equal(t, v1alpha1.DatabaseUpdating, w.Status.Phase)
	assert.True(t, meta.IsStatusConditionTrue(list, v1alpha1.ProgressingCondition) &&
		meta.IsStatusConditionTrue(list, v1alpha1.ReadyCondition))
}

func TestAutoGrowAddsHalfOnceAndStopsAtItsLimit(t *testing.T) {
	size := func(text string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(text)}
	}
	for name, c := range map[string]struct {
		limit, request      string
		totalMiB, freeMiB   int64
		want, reasonOfEvent string
	}{
		"enough room":                   {"100Gi", "10Gi", 10000, 2500, "10Gi", ""},
		"low on space":                  {"100Gi", "10Gi", 10000, 2499, "15Gi", "AutoGrowing"},
		"the file system is to follow":  {"100Gi", "15Gi", 10000, 100, "15Gi", ""},
		"the last step":                 {"12Gi", "10Gi", 10000, 0, "12Gi", "GrowthLimitReached"},
		"at the limit":                  {"12Gi", "12Gi", 12000, 0, "12Gi", ""},
		"a limit that was lowered":      {"12Gi", "15Gi", 15000, 0, "12Gi", ""},
		"a directory on a node's disk":  {"100Gi", "10Gi", 500000, 1000, "10Gi", ""},
		"a member that does not answer": {"100Gi", "10Gi", 0, 0, "10Gi", ""},
	} {
		w := newHealthyCluster(3)
		w.Spec.Storage, w.Spec.AutoGrow = resource.MustParse("10Gi"), &v1alpha1.AutoGrow{Limit: resource.MustParse(c.limit)}
		claim := w.objects.Claims["orders-2"]
		claim.Spec.Resources.Requests, claim.Status = size(c.request), corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, Capacity: size("10Gi")}
		w.edit("orders-2", func(s *contract.Status) { s.TotalBytes, s.FreeBytes = c.totalMiB*mebibyte, c.freeMiB*mebibyte })
		got, events := w.wantedStorage()
		assert.Equal(t, c.want, got.String(), name)
		assert.Equal(t, c.reasonOfEvent, append(events, controller.Event{})[0].Reason, name)
	}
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
