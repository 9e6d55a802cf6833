package databasebackup

import (
	"regexp"
	"testing"

	"github.com/fluxcd/pkg/runtime/conditions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
)

func TestADeletedClaimsMessageFirstSaysHowToKeepTheBackups(t *testing.T) {
	t.Parallel()
	own := newFixture(t).apply().ready()
	borrower := own.beside("borrower").apply(func(b *v1alpha1.DatabaseBackup) {
		b.Spec.Destination.Volume = &v1alpha1.Volume{ClaimName: "orders-backups"}
	})
	claim := &corev1.PersistentVolumeClaim{}
	require.NoError(t, own.Get(t.Context(), client.ObjectKey{Namespace: own.Key.Namespace, Name: "orders-backups"}, claim))
	claim.Spec.VolumeName = "pv-" + own.Key.Namespace
	claim.Finalizers = []string{"kubernetes.io/pvc-protection"}
	require.NoError(t, own.Update(t.Context(), claim))
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: claim.Spec.VolumeName}, Spec: corev1.PersistentVolumeSpec{
		AccessModes: claim.Spec.AccessModes, Capacity: claim.Spec.Resources.Requests,
		PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimDelete,
		PersistentVolumeSource:        corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/tmp/backups"}},
	}}
	require.NoError(t, own.Create(t.Context(), volume))
	require.NoError(t, own.Delete(t.Context(), claim))

	firstRemedy := regexp.MustCompile("^to keep the backups, first run `kubectl patch pv " + volume.Name + " -p '(.*?)'`")
	for _, s := range []*fixture{own, borrower} {
		s.Settle()
		b := s.Await(v1alpha1.ReadyCondition, metav1.ConditionFalse, claimDeleted)
		assert.Regexp(t, "to keep the backups, first run.*Retain first", b.Status.Summary)
		patch := firstRemedy.FindStringSubmatch(conditions.GetMessage(b, v1alpha1.ReadyCondition))
		require.NotNil(t, patch)
		require.NoError(t, s.Patch(t.Context(), volume, client.RawPatch(types.StrategicMergePatchType, []byte(patch[1])), client.DryRunAll))
		assert.Equal(t, corev1.PersistentVolumeReclaimRetain, volume.Spec.PersistentVolumeReclaimPolicy)
	}
}
