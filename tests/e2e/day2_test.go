//go:build e2e

package e2e_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/e2e/harness"
)

type parameters = map[string]v1alpha1.ParameterValue

// day2 is what differs between the engines on the way through one Database's life.
type day2 struct {
	next, older string
	// reloaded needs no restart, and restarted does. show gives their values.
	reloaded, restarted parameters
	show, shown         string
	// refused is refused by a running server, and fatal keeps it from starting.
	refused, fatal parameters
}

var day2Of = map[string]day2{
	"postgres": {
		next: "17", older: "16",
		reloaded:  parameters{"work_mem": "7MB"},
		restarted: parameters{"work_mem": "7MB", "shared_buffers": "40MB", "max_connections": "60"},
		show:      "SELECT current_setting('work_mem'), current_setting('shared_buffers'), current_setting('max_connections')",
		shown:     "7MB|40MB|60",
		refused:   parameters{"work_mem": "lots"}, fatal: parameters{"shared_preload_libraries": "absent"},
	},
	"mysql": {
		next: "9", older: "8.4",
		reloaded: parameters{"tmp_table_size": "7M"}, restarted: parameters{"tmp_table_size": "7M", "innodb_purge_threads": "2"},
		show: "SELECT @@global.tmp_table_size, @@innodb_purge_threads", shown: "7340032\t2",
		refused: parameters{"tmp_table_size": "lots"}, fatal: parameters{"absent": "1"},
	},
}

// As subtests of one that is not parallel, these have the operator to themselves, and may restart it.
func TestDay2(t *testing.T) {
	t.Run("postgres", func(t *testing.T) {
		c := startDay2(t, "postgres", 3)
		checkOperatorUpgradeRestartsNothing(c)
		checkParametersReloadOrRoll(c)
		checkBadSettingsStopAtOneReplica(c)
		b := c.addBackup()
		checkRotation(c, b)
		checkPostgresUpgradeGoesBackOrThrough(c, b)
		checkDowngradeIsRefused(c)
		c.checkEveryMember()
	})
	t.Run("mysql", func(t *testing.T) {
		c := startDay2(t, "mysql", 3)
		checkParametersReloadOrRoll(c)
		checkBadSettingsStopAtOneReplica(c)
		b := c.addBackup()
		checkRotation(c, b)
		checkMySQLUpgradesReplicasFirst(c, b)
		checkDowngradeIsRefused(c)
		c.checkEveryMember()
	})
	t.Run("one member", func(t *testing.T) {
		c := startDay2(t, "postgres", 1)
		c.change(func(spec *v1alpha1.DatabaseSpec) { spec.Version = "17" })
		c.AwaitWhole()
		assert.Regexp(t, `^17\.`, c.Resource.Status.Version)
		c.checkEveryMember()
	})
}

func startDay2(t *testing.T, engine string, replicas int32) *dbUnderLoad {
	return startLoad(t, nil, harness.New(t).StartDatabase(harness.NewDatabase(engine, replicas)))
}

func (c *dbUnderLoad) day2() day2 { return day2Of[c.Resource.Spec.Engine] }

func (c *dbUnderLoad) change(edit func(*v1alpha1.DatabaseSpec)) {
	c.t.Helper()
	c.Edit(c.Resource, func() { edit(&c.Resource.Spec) })
	c.Note("changed the spec: version %s, parameters %v, image %q", c.Resource.Spec.Version, c.Resource.Spec.Parameters,
		c.Resource.Spec.Pod.Image)
}

// awaitRolledOut waits longer than AwaitWhole, and then checks that no commit is lost.
func (c *dbUnderLoad) awaitRolledOut() {
	c.t.Helper()
	c.Await(c.Resource, "the rollout", func(t *assert.CollectT) {
		require.Equal(t, c.Resource.Generation, c.Resource.Status.ObservedGeneration)
		require.Equal(t, v1alpha1.DatabaseHealthy, c.Resource.Status.Phase, c.Resource.Status.Summary)
	})
	c.AwaitWhole()
	c.awaitWrites()
	c.checkNoCommitLost(c.ledger.Commits(), c.Primary())
}

// awaitRolledBack returns once all members serve again with the earlier settings.
func (c *dbUnderLoad) awaitRolledBack(reason, cause string) {
	c.t.Helper()
	c.Await(c.Resource, "a failure with "+cause, func(t *assert.CollectT) {
		status := c.Resource.Status
		stalled := meta.FindStatusCondition(status.Conditions, v1alpha1.StalledCondition)
		require.Equal(t, c.Resource.Generation, status.ObservedGeneration)
		require.NotNil(t, stalled, status.Summary)
		assert.Equal(t, reason, stalled.Reason)
		assert.Contains(t, stalled.Message, cause)
		assert.True(t, meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ReadyCondition), status.Summary)
		assert.True(t, meta.IsStatusConditionFalse(status.Conditions, v1alpha1.ProgressingCondition), status.Summary)
		assert.Equal(t, c.Resource.Spec.Replicas, status.ReadyReplicas)
	})
	c.t.Log(c.Resource.Status.Summary)
	c.awaitWrites()
}

// replacedSince returns a function that lists the members whose pods have been replaced since now.
func (c *dbUnderLoad) replacedSince() func() []string {
	before := map[string]*corev1.Pod{}
	for _, member := range c.Members() {
		before[member] = c.Pod(member)
	}
	return func() (replaced []string) {
		for _, member := range c.Members() {
			if c.Pod(member).UID != before[member].UID {
				replaced = append(replaced, member)
			}
		}
		return replaced
	}
}

func checkOperatorUpgradeRestartsNothing(c *dbUnderLoad) {
	replaced, epoch := c.replacedSince(), c.Record(c.t).Epoch
	image, set := c.UpgradeOperator(), &appsv1.StatefulSet{}
	c.Eventually("the new operator to take over", func(t *assert.CollectT) {
		c.Get(t, c.Resource.Name, set)
		assert.Equal(t, image, set.Spec.Template.Spec.InitContainers[0].Image)
	})
	// A parameter that reloads shows that the new operator has judged every member.
	c.change(func(spec *v1alpha1.DatabaseSpec) { spec.Parameters = parameters{"lock_timeout": "1h"} })
	c.awaitRolledOut()
	assert.Empty(c.t, replaced())
	assert.Equal(c.t, epoch, c.Record(c.t).Epoch)
}

func checkParametersReloadOrRoll(c *dbUnderLoad) {
	replaced, before := c.replacedSince(), c.SQLOn(c.Primary(), c.day2().show)
	c.change(func(spec *v1alpha1.DatabaseSpec) { spec.Parameters = c.day2().reloaded })
	c.awaitRolledOut()
	assert.Empty(c.t, replaced())
	assert.NotEqual(c.t, before, c.SQLOn(c.Primary(), c.day2().show))

	first := c.Record(c.t)
	c.change(func(spec *v1alpha1.DatabaseSpec) { spec.Parameters = c.day2().restarted })
	c.awaitRolledOut()
	c.AwaitOnAll(c.day2().show, c.day2().shown)
	assert.GreaterOrEqual(c.t, len(replaced()), 2, "the primary's server restarts as it hands over, which may be enough")
	assert.Equal(c.t, first.Epoch+1, c.Record(c.t).Epoch, "one switchover")
	assert.NotEqual(c.t, first.Primary, c.Primary())
}

func checkBadSettingsStopAtOneReplica(c *dbUnderLoad) {
	replaced, epoch := c.replacedSince(), c.Record(c.t).Epoch
	c.change(func(spec *v1alpha1.DatabaseSpec) { spec.Parameters = c.day2().refused })
	c.awaitRolledBack("RolloutFailed", "refuses the parameters")
	assert.Regexp(c.t, "work_mem|tmp_table_size",
		meta.FindStatusCondition(c.Resource.Status.Conditions, v1alpha1.StalledCondition).Message)
	assert.Empty(c.t, replaced())

	c.change(func(spec *v1alpha1.DatabaseSpec) { spec.Parameters = c.day2().fatal })
	c.awaitRolledBack("RolloutFailed", "absent")
	c.change(func(spec *v1alpha1.DatabaseSpec) { spec.Parameters = c.day2().restarted })
	if c.Resource.Spec.Engine == "postgres" {
		c.change(func(spec *v1alpha1.DatabaseSpec) { spec.Pod.Image = "postgres:17" })
		c.awaitRolledBack("RolloutFailed", "make pod.image and version agree")
		c.change(func(spec *v1alpha1.DatabaseSpec) { spec.Pod.Image = "" })
	}
	c.awaitRolledOut()
	c.AwaitOnAll(c.day2().show, c.day2().shown)
	assert.Len(c.t, replaced(), 1)
	assert.Equal(c.t, epoch, c.Record(c.t).Epoch)
}

func (c *dbUnderLoad) addBackup() *v1alpha1.DatabaseBackup {
	b := harness.NewBackup()
	b.Spec.Connection, b.Spec.ClusterRef, b.Spec.Verify.Mode = nil, harness.Orders, "Checksum"
	c.Create(b)
	return b
}

const (
	postgresExtras = `CREATE ROLE analyst LOGIN PASSWORD 'analyst-password' CONNECTION LIMIT 5; ALTER ROLE analyst SET work_mem = '3MB';
		CREATE DATABASE reports OWNER analyst; CREATE TABLE kinds AS SELECT n, md5(n::text), n / 7.0 AS part FROM generate_series(1, 5000) n;
		GRANT SELECT ON kinds TO analyst;
		\c postgres
		CREATE TABLE admin AS SELECT 3 AS n;
		\c template1
		CREATE TABLE inherited AS SELECT 4 AS n;
		\c reports analyst
		CREATE TABLE totals (n serial); INSERT INTO totals DEFAULT VALUES;`
	postgresContents = `SELECT md5(string_agg(k::text, '' ORDER BY n)) FROM kinds k; SELECT has_table_privilege('analyst', 'kinds', 'SELECT');
		SELECT rolname, rolconnlimit, rolsuper FROM pg_roles WHERE rolname !~ '^pg_' ORDER BY 1;
		SELECT rolpassword FROM pg_authid WHERE rolname = 'analyst';
		SELECT datname, datdba::regrole, datistemplate FROM pg_database ORDER BY 1;
		\c postgres
		TABLE admin;
		\c template1
		TABLE inherited;
		\c reports analyst
		SHOW work_mem; TABLE totals;`
)

func checkPostgresUpgradeGoesBackOrThrough(c *dbUnderLoad, b *v1alpha1.DatabaseBackup) {
	c.SQLOn(c.Primary(), postgresExtras)
	contents, epoch := c.SQLOn(c.Primary(), postgresContents), c.Record(c.t).Epoch

	// Room is measured on the last replica. The file takes none.
	replicas := c.Replicas()
	last, ballast := replicas[len(replicas)-1], "/holdfast/data/postgres-16/ballast"
	_, err := c.Exec(last, "", "truncate", "--size=4T", ballast)
	require.NoError(c.t, err)
	c.change(func(spec *v1alpha1.DatabaseSpec) { spec.Version = "17" })
	c.awaitRolledBack("UpgradeFailed", "raise storage")
	assert.Equal(c.t, epoch, c.Record(c.t).Epoch, "writes were never paused")
	_, err = c.Exec(last, "", "rm", ballast)
	require.NoError(c.t, err)

	// PostgreSQL 17 no longer has this extension.
	c.SQLOn(c.Primary(), "CREATE EXTENSION adminpack")
	c.Annotate(v1alpha1.RetryAnnotation, "with room")
	c.awaitRolledBack("UpgradeFailed", "adminpack")
	c.AwaitOnAll("SELECT current_setting('server_version_num')::int / 10000", "16")
	c.checkNoCommitLost(c.ledger.Commits(), c.Primary())

	c.SQLOn(c.Primary(), "DROP EXTENSION adminpack")
	c.Annotate(v1alpha1.RetryAnnotation, "without the extension")
	c.Await(c.Resource, "writes to be paused", func(t *assert.CollectT) { require.True(t, c.Record(t).Paused) })
	c.Kubectl("delete", "pod", awaitLeader(c.Namespace), "--namespace", harness.OperatorNamespace, "--wait=false")
	defer awaitReplicas(c.Namespace)
	c.awaitRolledOut()

	c.requireBackupBeforeUpgrade(b)
	c.AwaitOnAll("SELECT current_setting('server_version_num')::int / 10000", "17")
	c.AwaitOnAll(postgresContents, contents)
	assert.Equal(c.t, "analyst", c.AppSQL("SELECT current_user", "PGUSER=analyst", "PGPASSWORD=analyst-password"))
	for _, member := range c.Members() {
		c.Soon("the old data to go", func(t *assert.CollectT) {
			dirs, _ := c.Exec(member, "", "find", "/holdfast/data", "-mindepth", "1", "-maxdepth", "1", "-type", "d",
				"-name", "postgres-*")
			assert.Equal(t, "/holdfast/data/postgres-17", dirs)
		})
	}
}

func checkMySQLUpgradesReplicasFirst(c *dbUnderLoad, b *v1alpha1.DatabaseBackup) {
	const contents = "SELECT sha2(group_concat(n, ':', j, ':', d ORDER BY n), 256), count(*) FROM kinds"
	c.AppSQL(`CREATE TABLE kinds (n int PRIMARY KEY, j json, d decimal(12, 4));
		INSERT INTO kinds VALUES (1, '{"a": [1, "é"]}', 1 / 7), (2, 'null', -2.5)`)
	before, first := c.AppSQL(contents), c.Record(c.t)
	c.change(func(spec *v1alpha1.DatabaseSpec) { spec.Version = c.day2().next })
	c.Await(c.Resource, "the switchover", func(t *assert.CollectT) { require.Greater(t, c.Record(t).Epoch, first.Epoch) })
	for _, member := range c.Members() {
		if member != first.Primary {
			assert.Regexp(c.t, `^9\.`, c.SQLOn(member, "SELECT version()"))
		}
	}
	c.awaitRolledOut()
	c.requireBackupBeforeUpgrade(b)
	c.AwaitOnAll("SELECT substring_index(version(), '.', 1)", "9")
	c.AwaitOnAll(contents, before)
}

func checkDowngradeIsRefused(c *dbUnderLoad) {
	replaced := c.replacedSince()
	c.change(func(spec *v1alpha1.DatabaseSpec) { spec.Version = c.day2().older })
	c.awaitRolledBack("UpgradeRefused", fmt.Sprintf("version %s cannot read the data of version %s", c.day2().older, c.day2().next))
	c.change(func(spec *v1alpha1.DatabaseSpec) { spec.Version = c.day2().next })
	c.awaitRolledOut()
	assert.Empty(c.t, replaced())
}

func (c *dbUnderLoad) requireBackupBeforeUpgrade(b *v1alpha1.DatabaseBackup) {
	c.Get(c.t, b.Name, b)
	assert.Contains(c.t, c.Kubectl("get", "events", "--field-selector=reason=BackupTaken", "--output=jsonpath={..message}"),
		b.Status.Backups[0].ID)
}
