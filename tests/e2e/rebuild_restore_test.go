//go:build e2e && chaos

package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/e2e/harness"
)

func TestAFinishedRestoreInGitChangesNothingAfterARebuild(t *testing.T) {
	for _, engine := range []string{"postgres", "mysql"} {
		t.Run(engine, func(t *testing.T) {
			r := recovery{Namespace: harness.New(t), t: t, engine: engine, replicas: 1}
			r.store = r.Another()
			r.store.StartS3()
			db, backup := r.apply(harness.S3Bucket)
			db.AwaitWhole()
			db.AppSQL(createNotes)
			rollback := &v1alpha1.DatabaseRestore{
				ObjectMeta: metav1.ObjectMeta{Name: "rollback"},
				Spec: v1alpha1.DatabaseRestoreSpec{
					From:     v1alpha1.RestoreSource{BackupRef: v1alpha1.ObjectName(backup.Name), BackupID: r.BackUpNow(backup).ID},
					IfExists: v1alpha1.IfExistsReplace, Disconnect: true,
				},
			}
			displaced := r.AwaitRestore(rollback).Status.Databases[0].Displaced[0]
			db.SQLOn(db.Primary(), "DROP DATABASE "+displaced)
			db.AppSQL("INSERT INTO notes VALUES (2)")
			later := r.BackUpNow(backup)

			r.Recreate()
			r.Create(rollback)
			// The bootstrap cannot start before the bucket's Secret is there, which leaves time to open a session.
			db = r.applyAgain(db.Resource, backup)
			openSession(db)
			r.store.BucketFor(r.Namespace)
			db.AwaitWhole()
			r.Await(rollback, "the restore to end", func(c *assert.CollectT) {
				require.NotNil(c, rollback.Status.CompletionTime, rollback.Status.Summary)
			})
			assert.Equal(t, later.ID, db.Resource.Status.Bootstrap.BackupID)
			assert.Equal(t, "AlreadyRestored", meta.FindStatusCondition(rollback.Status.Conditions, v1alpha1.ReadyCondition).Reason)
			assert.Equal(t, "1\n2", db.AppSQL(selectNotes))
		})
	}
}

func (r recovery) applyAgain(d *v1alpha1.Database, backup *v1alpha1.DatabaseBackup) *harness.DB {
	r.Create(&v1alpha1.DatabaseBackup{ObjectMeta: metav1.ObjectMeta{Name: backup.Name}, Spec: backup.Spec})
	return r.CreateDatabase(&v1alpha1.Database{ObjectMeta: metav1.ObjectMeta{Name: d.Name}, Spec: d.Spec})
}

// openSession keeps a session in the application's database until the namespace goes.
func openSession(db *harness.DB) {
	sleep, sleeping := "SELECT pg_sleep(3600)", "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
	if db.Resource.Spec.Engine == "mysql" {
		sleep, sleeping = "DO SLEEP(3600)", "SELECT count(*) FROM information_schema.PROCESSLIST WHERE state = 'User sleep'"
	}
	db.Await(db.Resource, "a primary", func(c *assert.CollectT) {
		assert.Equal(c, v1alpha1.DatabaseBootstrapping, db.Resource.Status.Phase)
	})
	primary := db.Primary()
	go func() { _, _ = db.TrySQL(primary, sleep) }()
	db.AwaitOnAll(sleeping, "1")
}

func TestABootstrapGoesOnOnceItsSidecarCanDoWithoutTheAppSecret(t *testing.T) {
	ns := harness.New(t)
	backup := harness.NewBackup()
	backup.Spec.Connection, backup.Spec.ClusterRef = nil, harness.Orders
	ns.Create(backup)
	d := harness.NewDatabase("postgres", 1)
	d.Spec.Bootstrap = &v1alpha1.Bootstrap{
		From: v1alpha1.RestoreSource{BackupRef: v1alpha1.ObjectName(backup.Name)}, IfNoBackup: v1alpha1.IfNoBackupEmpty,
	}
	password := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: d.Name + "-app"}, Key: "password"}
	d.Spec.Pod.Sidecars = []v1alpha1.Sidecar{{
		Name: "exporter", Image: "postgres:17", Args: []string{"sh", "-c", "trap exit TERM; sleep 3600 & wait"},
		Env: []corev1.EnvVar{{Name: "PASSWORD", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: password}}},
	}}
	db := ns.CreateDatabase(d)
	ns.Await(d, "the cause", func(c *assert.CollectT) {
		assert.Contains(c, d.Status.Summary, "sidecar exporter in spec.pod reads Secret")
	})
	ns.Eventually("the pod to be stuck", func(c *assert.CollectT) {
		assert.Contains(c, ns.Kubectl("get", "pods"), "CreateContainerConfigError")
	})

	ns.Edit(d, func() { d.Spec.Pod.Sidecars[0].Env[0].ValueFrom.SecretKeyRef.Optional = new(true) })
	db.AwaitWhole()
}
