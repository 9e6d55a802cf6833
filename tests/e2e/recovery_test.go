//go:build e2e

package e2e_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/e2e/harness"
)

const selectLedger = "SELECT id FROM ledger ORDER BY id"

var useReports = map[string]string{"postgres": "\\connect reports\n", "mysql": "USE reports;\n"}

// recovery is one Database's namespace, and a bucket that outlives it.
type recovery struct {
	*harness.Namespace
	t        *testing.T
	store    *harness.Namespace
	engine   string
	replicas int32
}

func TestALostNamespaceIsRebuiltFromTheSameManifestsAndTheBucket(t *testing.T) {
	for engine, replicas := range map[string]int32{"postgres": 2, "mysql": 1} {
		t.Run(engine, func(t *testing.T) {
			r := recovery{Namespace: harness.New(t), t: t, engine: engine, replicas: replicas}
			r.store = r.Another()
			r.store.StartS3()
			db, backup := r.apply("s3://no-such-bucket")
			checkUnreadableStoreGivesNoDatabase(r, db, backup)
			r.Edit(backup, func() { backup.Spec.Destination.URL = harness.S3Bucket })
			db.Annotate(v1alpha1.RetryAnnotation, "once")
			db.AwaitWhole()
			assert.Equal(t, v1alpha1.BootstrapEmpty, db.Resource.Status.Bootstrap.State)

			c := startLoad(t, nil, db)
			checkStorageGrows(c)
			c.stopClients()
			db.SQLOn(db.Primary(), "CREATE DATABASE reports;\n"+useReports[engine]+createNotes)
			rows, taken := db.AppSQL(selectLedger), r.BackUpNow(backup)

			r.Recreate()
			db, backup = r.apply(harness.S3Bucket)
			db.AwaitWhole()
			assert.Equal(t, taken.ID, db.Resource.Status.Bootstrap.BackupID)
			assert.Equal(t, rows, db.AppSQL(selectLedger))
			db.AwaitOnAll(selectLedger, rows)
			assert.Equal(t, "1", db.AppSQL(useReports[engine]+selectNotes), "a further database, which a superuser made")
			db.AppSQL("ALTER TABLE ledger ADD COLUMN note text")
			r.AwaitCondition(backup, v1alpha1.ReadyCondition)
		})
	}
}

// apply is the one Git repo, which serves for the first install and for the rebuild.
func (r recovery) apply(bucket string) (*harness.DB, *v1alpha1.DatabaseBackup) {
	backup := harness.NewBackup()
	backup.Spec.Connection, backup.Spec.ClusterRef, backup.Spec.Destination = nil, harness.Orders, r.store.BucketFor(r.Namespace)
	backup.Spec.Destination.URL = bucket
	d := harness.NewDatabase(r.engine, r.replicas)
	d.Spec.Bootstrap = &v1alpha1.Bootstrap{From: v1alpha1.RestoreSource{BackupRef: v1alpha1.ObjectName(backup.Name)},
		IfNoBackup: v1alpha1.IfNoBackupEmpty}
	r.Create(backup)
	return r.CreateDatabase(d), backup
}

func checkUnreadableStoreGivesNoDatabase(r recovery, db *harness.DB, backup *v1alpha1.DatabaseBackup) {
	r.Await(db.Resource, "the bootstrap to fail", func(c *assert.CollectT) {
		ready := meta.FindStatusCondition(db.Resource.Status.Conditions, v1alpha1.ReadyCondition)
		require.NotNil(c, ready)
		assert.Equal(c, "StoreFailed", ready.Reason, ready.Message)
	})
	assert.True(r.t, db.Resource.Bootstrapping())
	assert.True(r.t, apierrors.IsNotFound(r.Client.Get(r.t.Context(), client.ObjectKey{Name: harness.Orders + "-app"},
		&corev1.Secret{})))
	assert.True(r.t, *r.CronJob(backup).Spec.Suspend)
}

// checkStorageGrows expects a refusal on a cluster whose class cannot expand, as kind's cannot.
func checkStorageGrows(c *dbUnderLoad) {
	replaced, size := c.replacedSince(), resource.MustParse("2Gi")
	claim, class := &corev1.PersistentVolumeClaim{}, &storagev1.StorageClass{}
	c.Get(c.t, "data-"+c.Member(0), claim)
	c.Get(c.t, *claim.Spec.StorageClassName, class)

	c.Edit(c.Resource, func() { c.Resource.Spec.Storage = size })
	if !ptr.Deref(class.AllowVolumeExpansion, false) {
		c.Await(c.Resource, "the refusal", func(t *assert.CollectT) { assert.Contains(t, c.Resource.Status.Summary, class.Name) })
		size = *c.Resource.Status.Storage
		c.Edit(c.Resource, func() { c.Resource.Spec.Storage = size })
	}
	c.awaitRolledOut()
	assert.Equal(c.t, size.String(), c.Resource.Status.Storage.String())
	for _, member := range c.Members() {
		c.Get(c.t, "data-"+member, claim)
		assert.Equal(c.t, size.String(), claim.Status.Capacity.Storage().String())
	}
	c.Soon("the StatefulSet to take its pods over", func(t *assert.CollectT) {
		assert.Contains(t, c.Kubectl("get", "statefulsets", "--output=jsonpath={..storage} {..availableReplicas}"),
			fmt.Sprint(&size, " ", len(c.Members())))
	})
	assert.Empty(c.t, replaced())
}
