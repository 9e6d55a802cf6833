//go:build e2e

package e2e_test

import (
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/e2e/harness"
)

func TestAnEncryptedBackupOutlivesItsNamespaceAndIsRestoredOnce(t *testing.T) {
	key, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	ns := harness.New(t)
	ns.StartS3()
	lost := ns.Another()
	lost.StartPostgres("postgres:16")
	lost.SQL(harness.Database, "DELETE FROM events WHERE id % 7 = 0")
	want := lost.ShopSums(harness.Database)
	b := harness.NewBackup()
	b.Spec.Destination = ns.BucketFor(lost)
	b.Spec.Encryption = &v1alpha1.Encryption{Recipients: []string{key.Recipient().String()}}
	lost.Create(b)
	taken := lost.BackUpNow(b)
	lost.Delete()

	ns.StartPostgres("postgres:17")
	ns.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "keys"}, StringData: map[string]string{"key.txt": key.String()}})
	manifest := &v1alpha1.DatabaseRestore{
		ObjectMeta: metav1.ObjectMeta{Name: "recover"},
		Spec: v1alpha1.DatabaseRestoreSpec{
			From: v1alpha1.RestoreSource{
				Destination: &b.Spec.Destination, Name: v1alpha1.ObjectName(b.Name), Namespace: lost.Name,
				IdentitySecretName: "keys",
			},
			Connection: b.Spec.Connection,
			IfExists:   v1alpha1.IfExistsReplace,
		},
	}
	before := ns.ShopSums(harness.Database)
	first := ns.AwaitRestore(manifest)
	assert.Equal(t, want, ns.ShopSums(harness.Database))
	assert.Equal(t, taken.ID, first.Status.BackupID)
	assert.Equal(t, taken.Rows, first.Status.Rows)
	require.Len(t, first.Status.Databases, 1)
	require.Len(t, first.Status.Databases[0].Displaced, 1)
	assert.Equal(t, before, ns.ShopSums(first.Status.Databases[0].Displaced[0]))

	ns.SQL(harness.Database, "DELETE FROM events WHERE id <= 100")
	const databases = "SELECT oid, datname FROM pg_database ORDER BY 1"
	since := ns.ShopSums(harness.Database) + ns.SQL("postgres", databases)
	ns.Kubectl("delete", "dbrestore", first.Name)
	assert.True(t, ns.AwaitRestore(manifest).Status.AlreadyRestored)
	assert.Equal(t, since, ns.ShopSums(harness.Database)+ns.SQL("postgres", databases))
}

func TestADroppedTableComesBackFromTheDefaultVolumeWhichDeleteThenRemoves(t *testing.T) {
	ns := harness.New(t)
	ns.StartPostgres("postgres:16")
	b := harness.NewBackup()
	b.Spec.DeletionPolicy = v1alpha1.DeletionDelete
	ns.Create(b)
	ns.BackUpNow(b)

	ns.SQL(harness.Database, "UPDATE customers SET name = 'since the backup' WHERE id = 1")
	want := ns.ShopSums(harness.Database)
	ns.SQL(harness.Database, "DROP TABLE events")
	r := ns.AwaitRestore(&v1alpha1.DatabaseRestore{
		ObjectMeta: metav1.ObjectMeta{Name: "events"},
		Spec: v1alpha1.DatabaseRestoreSpec{
			From:   v1alpha1.RestoreSource{BackupRef: v1alpha1.ObjectName(b.Name)},
			Tables: []string{"public.events"},
		},
	})
	assert.Equal(t, want, ns.ShopSums(harness.Database))
	assert.EqualValues(t, 6000, r.Status.Rows)

	ns.Kubectl("delete", "dbbackup", b.Name)
	ns.Kubectl("wait", "--for=delete", "--timeout=2m", "persistentvolumeclaim/shop-backups")
	assert.Regexp(t, `True .* 6000 .*Restored`, ns.Kubectl("get", "dbrestore"))
}

func TestDeleteEmptiesTheBucketAndHoldsUpNoNamespace(t *testing.T) {
	ns := harness.New(t)
	ns.StartS3()
	doomed := ns.Another()
	doomed.StartPostgres("postgres:16")
	manifest := harness.NewBackup()
	manifest.Spec.Destination, manifest.Spec.DeletionPolicy = ns.BucketFor(doomed), v1alpha1.DeletionDelete
	b := manifest.DeepCopy()
	doomed.Create(b)
	doomed.BackUpNow(b)
	require.NotZero(t, ns.CountObjects())

	doomed.Kubectl("delete", "dbbackup", b.Name, "--cascade=foreground")
	assert.Zero(t, ns.CountObjects())

	b = manifest.DeepCopy()
	doomed.Create(b)
	doomed.BackUpNow(b)
	require.Contains(t, b.Finalizers, v1alpha1.Finalizer)
	doomed.Kubectl("delete", "secret", harness.S3)
	doomed.Delete()
	assert.NotZero(t, ns.CountObjects())
	assert.Contains(t, ns.Kubectl("events", "--namespace=default", "--for=namespace/"+doomed.Name), b.Status.Repository)

	var said []string
	for line := range strings.Lines(doomed.OperatorLog()) {
		assert.NotContains(t, line, `"level":"ERROR"`)
		if strings.Contains(line, "LeftBehind") {
			said = append(said, line)
		}
	}
	assert.Len(t, said, 1)
}
