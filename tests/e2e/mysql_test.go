//go:build e2e

package e2e_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/e2e/harness"
	"github.com/holdfast-db/holdfast/tests/e2e/ledger"
)

// A member of MySQL takes seconds of CPU to start, so these tests have many steps on few Databases.

func TestMySQLExampleRunsBesideThePostgreSQLOne(t *testing.T) {
	ns := harness.New(t)
	db, backup := ns.ApplyExample("database-mysql.yaml")
	other, otherBackup := ns.ApplyExample("database.yaml")
	other.AwaitWhole()
	other.AppSQL(createNotes)
	assert.EqualValues(t, 1, ns.BackUpNow(otherBackup).Rows)
	db.AwaitWhole()
	db.AppSQL(createNotes)
	otherEpoch := other.Record(t).Epoch

	checkStatusDescribesEachMember(t, db)
	checkMySQLLoginOverVerifiedTLS(t, db)
	checkReadOnlyServiceReachesReplicas(t, db, "connect;\nSELECT concat(@@hostname, '|', @@super_read_only);\n", "--host=",
		func(replica string) string { return replica + "|1" })
	checkCertificateIsReplacedWithoutARestart(t, db)
	checkWipedReplicaIsClonedAndCanBePromoted(t, db)
	checkScalingRemovesThePrimaryAndAddsAMember(db)
	checkDroppedTableComesBackOnEveryMember(t, db, backup)

	other.AwaitWhole()
	assert.Equal(t, otherEpoch, other.Record(t).Epoch)
	assert.Equal(t, "1", other.AppSQL(selectNotes))
}

func checkStatusDescribesEachMember(t *testing.T, db *harness.DB) {
	status := db.Resource.Status
	assert.True(t, meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ReadyCondition))
	assert.Equal(t, db.SQLOn(status.Primary, "SELECT version()"), status.Version)
	assert.Len(t, status.Members, 3)
	assert.Equal(t, "Primary", memberStatus(db, status.Primary).Role)
	for _, replica := range db.Replicas() {
		assert.Equal(t, "Replica", memberStatus(db, replica).Role)
	}
}

func checkMySQLLoginOverVerifiedTLS(t *testing.T, db *harness.DB) {
	assert.Equal(t, "app@%\tapp\t"+db.Primary()+"\t0", db.AppSQL("SELECT current_user(), database(), @@hostname, @@read_only"))
	assert.Contains(t, db.AppSQL("SHOW SESSION STATUS LIKE 'Ssl_version'"), "TLSv1.")
	_, err := db.AsApp("SELECT 1", "--password=wrong")
	assert.ErrorContains(t, err, "Access denied")
	_, err = db.AsApp("SELECT 1", "--user=root", "--skip-password")
	// MySQL 8.4 gives an unknown user either error, at random.
	assert.Regexp(t, `ERROR (1045|1524) `, err, "the superuser has no password, and so must be out of the network's reach")
	_, err = db.AsApp("SET GLOBAL rpl_semi_sync_source_enabled = OFF")
	assert.ErrorContains(t, err, "Access denied")
}

// checkWipedReplicaIsClonedAndCanBePromoted leaves the last member as the primary.
func checkWipedReplicaIsClonedAndCanBePromoted(t *testing.T, db *harness.DB) {
	before, last := db.Record(t), db.Member(2)
	require.NotEqual(t, last, before.Primary)
	db.WipeVolume(last)
	db.AppSQL("INSERT INTO notes VALUES (2)")
	db.AwaitWhole()
	assert.Equal(t, before.Epoch, db.Record(t).Epoch)

	db.Promote(last)
	db.AwaitWhole()
	db.AppSQL("INSERT INTO notes VALUES (3)")
	db.AwaitOnAll(selectNotes, "1\n2\n3")
}

func checkScalingRemovesThePrimaryAndAddsAMember(db *harness.DB) {
	db.Scale(2)
	db.AwaitWhole()
	db.AppSQL("INSERT INTO notes VALUES (4)")
	db.Scale(3)
	db.AwaitWhole()
	db.AppSQL("INSERT INTO notes VALUES (5)")
	db.AwaitOnAll(selectNotes, "1\n2\n3\n4\n5")
}

func checkDroppedTableComesBackOnEveryMember(t *testing.T, db *harness.DB, b *v1alpha1.DatabaseBackup) {
	db.AppSQL("CREATE TABLE visits (n int PRIMARY KEY); INSERT INTO visits VALUES (1)")
	assert.EqualValues(t, 6, db.BackUpNow(b).Rows)
	assert.Regexp(t, `\bmysql:8\.4$`, db.RunImage(b))

	db.AppSQL("DROP TABLE notes; UPDATE visits SET n = 2")
	assert.EqualValues(t, 5, db.AwaitRestore(restoreOfNotes(b)).Status.Rows)
	db.AwaitOnAll(selectNotes+"; SELECT n FROM visits", "1\n2\n3\n4\n5\n2")
}

func restoreOfNotes(b *v1alpha1.DatabaseBackup) *v1alpha1.DatabaseRestore {
	return &v1alpha1.DatabaseRestore{
		ObjectMeta: metav1.ObjectMeta{Name: "table"},
		Spec: v1alpha1.DatabaseRestoreSpec{From: v1alpha1.RestoreSource{BackupRef: v1alpha1.ObjectName(b.Name)},
			Tables: []string{"notes"}},
	}
}

func TestMariaDBIsBackedUpWithItsOwnImage(t *testing.T) {
	ns := harness.New(t)
	ns.StartMariaDB(createNotes)
	b := harness.NewBackup()
	b.Spec.Connection.Engine = "mysql"
	ns.Create(b)

	assert.EqualValues(t, 1, ns.BackUpNow(b).Rows)
	assert.Regexp(t, `\bmariadb:10\.11$`, ns.RunImage(b))

	ns.MariaDBSQL("DROP TABLE notes")
	ns.AwaitRestore(restoreOfNotes(b))
	assert.Equal(t, "1", ns.MariaDBSQL(selectNotes))
}

func TestCutOffOrCrashedMySQLPrimaryKeepsNothingUnacknowledged(t *testing.T) {
	d := harness.NewDatabase("mysql", 3)
	uid := int64(1000680000)
	d.Spec.Version, d.Spec.Pod.SecurityContext = "9", &corev1.PodSecurityContext{RunAsUser: &uid, FSGroup: &uid}
	c := startLoad(t, harness.NativeNode(t), harness.New(t).StartDatabase(d))

	c.cutOffPrimary()
	c.AwaitWhole()
	c.awaitWrites()
	c.checkEveryMember()
	c.checkCrashedPrimaryRejoinsWithoutItsLastTransaction()
	checkConnectionGetsTheImageOfMySQL9(t, c.DB)
}

// MySQL commits at its next start whatever is in its binary log, whether a replica has it or not.
func (c *dbUnderLoad) checkCrashedPrimaryRejoinsWithoutItsLastTransaction() {
	t, before := c.t, c.Record(c.t)
	c.AppSQL(createNotes)
	pod, writer, watcher := c.Pod(before.Primary), c.openSession(before.Primary), c.openSession(before.Primary)
	c.Note("cutting off %s", before.Primary)
	heal := c.node.CutOff(pod)
	answer := make(chan error, 1)
	go func() { answer <- c.ledger.Commit(t.Context(), writer, true) }()
	c.Soon("the commit to be in the binary log", func(collect *assert.CollectT) {
		waiting, err := watcher.Value(t.Context(),
			"SELECT count(*) FROM information_schema.processlist WHERE state LIKE '%semi-sync ACK%'")
		require.NoError(collect, err)
		assert.NotEqual(collect, "0", waiting)
	})
	unacknowledged := c.ledger.LastID()
	c.Note("killing %s", before.Primary)
	c.node.KillContainers(pod)
	require.Error(t, <-answer)
	c.AwaitFailover(before)
	heal()
	c.AwaitWhole()

	c.AppSQL("INSERT INTO notes VALUES (2)")
	c.AwaitOnAll(selectNotes, "1\n2")
	const executed = "SELECT @@gtid_executed"
	c.AwaitOnAll(executed, c.SQLOn(c.Primary(), executed))
	for _, member := range c.Members() {
		assert.Empty(t, c.SQLOn(member, fmt.Sprintf("%s WHERE id = %d", ledger.StoredIDs, unacknowledged)), member)
		c.checkNoCommitLost(c.ledger.Commits(), member)
	}
}

func checkConnectionGetsTheImageOfMySQL9(t *testing.T, db *harness.DB) {
	b := harness.NewBackup()
	b.Spec.Connection = &v1alpha1.Connection{Engine: "mysql", SecretName: harness.Orders + "-app"}
	db.Create(b)
	db.AwaitCondition(b, v1alpha1.ReadyCondition)
	assert.Regexp(t, `\bmysql:9$`, db.RunImage(b))
}
