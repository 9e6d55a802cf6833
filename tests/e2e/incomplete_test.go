//go:build e2e

package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/e2e/harness"
)

const (
	brokenKey = "public.invoices.invoices_customer_fkey"
	// orphanValue is in the server's DETAIL when it rejects brokenKey.
	orphanValue = "nobody@example.com"

	createOrphan = `SET ROLE app;
CREATE TABLE customers (email text PRIMARY KEY);
CREATE TABLE invoices (id int PRIMARY KEY, customer text REFERENCES customers);
INSERT INTO customers VALUES ('ann@example.com');
RESET ROLE;
SET session_replication_role = replica;
INSERT INTO invoices VALUES (1, 'ann@example.com'), (2, '` + orphanValue + `');`
	countInvoices = "SELECT count(*) FROM invoices"
)

func TestEveryRowOfADatabaseWithAnOrphanComesBack(t *testing.T) {
	u := newPluginUser(t)
	db := u.StartDatabase(harness.NewDatabase("postgres", 1))
	db.SQLOn(db.Primary(), createOrphan)
	backup := harness.NewBackup()
	backup.Spec.Connection, backup.Spec.ClusterRef = nil, harness.Orders
	u.Create(backup)
	u.AwaitCondition(backup, v1alpha1.ReadyCondition)

	checkIncompleteUntilIgnored(u, backup)
	checkRestoreNeedsContinue(u, db)
	checkBootstrapIsDegraded(u, backup)
	checkUpgradeLeavesNothingOut(u, db, backup)
	assert.NotContains(t, u.Kubectl("get", "holdfast,events", "--output=yaml"), orphanValue)
}

func checkIncompleteUntilIgnored(u pluginUser, backup *v1alpha1.DatabaseBackup) {
	stdout, _ := u.exits(17, "backup shop --wait")
	assert.Contains(u.t, stdout, brokenKey)
	u.Get(u.t, backup.Name, backup)
	assert.True(u.t, meta.IsStatusConditionTrue(backup.Status.Conditions, v1alpha1.ReadyCondition))
	assert.Equal(u.t, "Incomplete", meta.FindStatusCondition(backup.Status.Conditions, v1alpha1.VerifiedCondition).Reason)
	requireDegradedByBrokenKey(u.t, backup.Status.Conditions)
	assert.Contains(u.t, u.run("list shop"), "Incomplete")
	stdout, _ = u.exits(15, "status shop")
	assert.Contains(u.t, stdout, "shop: incomplete")

	u.Edit(backup, func() { backup.Spec.Verify.IgnoreObjects = []string{brokenKey} })
	u.BackUpNow(backup)
	assert.True(u.t, meta.IsStatusConditionFalse(backup.Status.Conditions, v1alpha1.DegradedCondition), backup.Status.Summary)
}

func checkRestoreNeedsContinue(u pluginUser, db *harness.DB) {
	const restore = "restore shop --database app=copy --wait --name "
	_, stderr := u.exits(1, restore+"plain")
	assert.Contains(u.t, stderr, "onError")
	assert.Equal(u.t, "0", db.SQLOn(db.Primary(), "SELECT count(*) FROM pg_database WHERE datname = 'copy'"))

	_, stderr = u.exits(17, restore+"continued --keep-going")
	assert.Contains(u.t, stderr, brokenKey)
	assert.Equal(u.t, "2", db.SQLOn(db.Primary(), "\\connect copy\n"+countInvoices))
	r := &v1alpha1.DatabaseRestore{}
	u.Get(u.t, "continued", r)
	requireDegradedByBrokenKey(u.t, r.Status.Conditions)
	assert.Contains(u.t, u.Kubectl("logs", "job/"+r.Status.LastJob.Job), "FOREIGN KEY")
}

func checkBootstrapIsDegraded(u pluginUser, backup *v1alpha1.DatabaseBackup) {
	d := harness.NewDatabase("postgres", 1)
	d.Name, d.Spec.Bootstrap = "rebuilt", &v1alpha1.Bootstrap{From: v1alpha1.RestoreSource{BackupRef: v1alpha1.ObjectName(backup.Name)}}
	rebuilt := u.CreateDatabase(d)
	u.Await(d, "the bootstrap", func(c *assert.CollectT) {
		require.True(c, meta.IsStatusConditionTrue(d.Status.Conditions, v1alpha1.ReadyCondition), d.Status.Summary)
		requireDegradedByBrokenKey(c, d.Status.Conditions)
	})
	assert.Equal(u.t, "2", rebuilt.AppSQL(countInvoices))

	rebuilt.Annotate(v1alpha1.AcceptIncompleteAnnotation, d.Status.Bootstrap.BackupID)
	rebuilt.AwaitWhole()
}

// checkUpgradeLeavesNothingOut also shows that an incomplete backup answers the request that comes before an upgrade.
func checkUpgradeLeavesNothingOut(u pluginUser, db *harness.DB, backup *v1alpha1.DatabaseBackup) {
	u.Edit(backup, func() { backup.Spec.Verify.IgnoreObjects = nil })
	u.Edit(db.Resource, func() { db.Resource.Spec.Version = "17" })
	u.Await(db.Resource, "the upgrade to fail", func(c *assert.CollectT) {
		assert.Regexp(c, "^UpgradeFailed", db.Resource.Status.Summary)
	})
	assert.Contains(u.t, meta.FindStatusCondition(db.Resource.Status.Conditions, v1alpha1.StalledCondition).Message,
		"invoices_customer_fkey")
	assert.Regexp(u.t, `^16\.`, db.AppSQL("SHOW server_version"))
	u.Get(u.t, backup.Name, backup)
	assert.Equal(u.t, "Incomplete", backup.Status.Backups[0].State)
}

func requireDegradedByBrokenKey(t require.TestingT, conditions []metav1.Condition) {
	degraded := meta.FindStatusCondition(conditions, v1alpha1.DegradedCondition)
	require.NotNil(t, degraded)
	require.Equal(t, "Incomplete", degraded.Reason, degraded.Message)
	require.Contains(t, degraded.Message, brokenKey)
}
