//go:build e2e && chaos

package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/e2e/harness"
)

// nativePasswords turns on a plugin that MySQL 9 no longer has. That server finds out only after it has upgraded the data.
var nativePasswords = parameters{"mysql_native_password": "ON"}

// One Database goes through all failures. Each can also be run alone.
func TestAFailedUpgradeOfMySQLLeavesItServing(t *testing.T) {
	d := harness.NewDatabase("mysql", 1)
	d.Spec.Parameters = nativePasswords
	db := harness.Alone(t).StartDatabase(d)
	for _, failure := range []struct {
		name     string
		replicas int32
		run      func(*dbUnderLoad)
	}{
		{"one member", 1, failToStart},
		{"the first replica does not start", 3, failToStart},
		{"the primary loses its pod", 3, failWhileThePrimaryLosesItsPod},
		{"the replicas cannot follow", 3, failToFollow},
	} {
		passed := t.Run(failure.name, func(t *testing.T) {
			db := db.In(t)
			db.Scale(failure.replicas)
			db.AwaitWhole()
			db.AppSQL("DROP TABLE IF EXISTS ledger")
			c := startLoad(t, nil, db)
			failure.run(c)
			c.AwaitOnAll("SELECT substring_index(version(), '.', 2)", "8.4")

			c.change(func(spec *v1alpha1.DatabaseSpec) { spec.Version, spec.Parameters = "8.4", nativePasswords })
			c.awaitRolledOut()
			c.checkEveryMember()
		})
		if !passed {
			return
		}
	}
}

// awaitFailedUpgrade waits in two parts, as both an upgrade and a clone take minutes on a slow machine.
func (c *dbUnderLoad) awaitFailedUpgrade(cause string) {
	c.t.Helper()
	c.Await(c.Resource, "the upgrade to fail", func(t *assert.CollectT) {
		assert.True(t, meta.IsStatusConditionTrue(c.Resource.Status.Conditions, v1alpha1.StalledCondition), c.Resource.Status.Summary)
	})
	c.awaitRolledBack("UpgradeFailed", cause)
}

// failToStart disturbs neither the primary nor its clients.
func failToStart(c *dbUnderLoad) {
	before := c.Record(c.t)
	primary := c.Pod(before.Primary).UID
	c.change(func(spec *v1alpha1.DatabaseSpec) { spec.Version = "9" })
	c.awaitFailedUpgrade("mysql_native_password")
	assert.Equal(c.t, before.Epoch, c.Record(c.t).Epoch)
	assert.Equal(c.t, primary, c.Pod(before.Primary).UID)
}

// failWhileThePrimaryLosesItsPod has the primary come back with the image that was meant for the first replica. If both
// upgraded their data, too few members would be left to elect a primary of the old version.
func failWhileThePrimaryLosesItsPod(c *dbUnderLoad) {
	primary, first := c.Pod(c.Primary()), c.Pod(c.Replicas()[1])
	c.Edit(first, func() { first.Finalizers = []string{"example.com/slow-to-stop"} })
	release := func() {
		c.Kubectl("patch", "pod", first.Name, "--type=merge", `--patch={"metadata": {"finalizers": null}}`)
	}
	func() {
		defer release()
		c.change(func(spec *v1alpha1.DatabaseSpec) { spec.Version = "9" })
		c.Await(first, "the first replica to be replaced", func(t *assert.CollectT) { assert.NotNil(t, first.DeletionTimestamp) })
		require.NoError(c.t, c.Client.Delete(c.t.Context(), primary))
		c.Await(c.Resource, "the primary to keep its data as it is", func(t *assert.CollectT) {
			assert.Contains(t, memberStatus(c.DB, primary.Name).Problem, "this pod has version 9")
		})
	}()
	c.awaitFailedUpgrade("mysql_native_password")
}

// failToFollow runs a statement that MySQL 9 rejects, once the first replica has passed and the second has the new image.
func failToFollow(c *dbUnderLoad) {
	primary, second := c.Primary(), c.Pod(c.Replicas()[0])
	c.change(func(spec *v1alpha1.DatabaseSpec) { spec.Version, spec.Parameters = "9", nil })
	c.Await(c.Resource, "the first replica to pass", func(t *assert.CollectT) {
		assert.Contains(t, c.Resource.Status.Summary, "on "+second.Name)
	})
	c.Soon("the second replica's new pod", func(t *assert.CollectT) {
		pod := &corev1.Pod{}
		c.Get(t, second.Name, pod)
		assert.Regexp(t, `\bmysql:9$`, pod.Spec.Containers[0].Image)
	})
	c.SQLOn(primary, "CREATE USER legacy IDENTIFIED WITH mysql_native_password BY 'legacy-password'")
	c.awaitFailedUpgrade("cloned")
	c.AwaitOnAll("SELECT plugin FROM mysql.user WHERE user = 'legacy'", "mysql_native_password")
}
