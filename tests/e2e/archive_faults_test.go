//go:build e2e && chaos

package e2e_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/e2e/harness"
	"github.com/holdfast-db/holdfast/tests/e2e/ledger"
)

func (a archivedDatabase) streamer() *corev1.Pod {
	return a.Pod(strings.TrimSpace(a.Kubectl("get", "pods", "--selector=holdfast.dev/role=stream", "--output=jsonpath={.items[0].metadata.name}")))
}

// writeLog has the primary write that many times 16 MiB of log, and drop what nothing keeps.
func (a archivedDatabase) writeLog(times int) {
	script := strings.Repeat("SELECT pg_logical_emit_message(true, 'test', ''), pg_switch_wal();\n", times) + "CHECKPOINT;"
	if !a.isPostgres() {
		script = "CREATE TABLE IF NOT EXISTS filler (id int PRIMARY KEY, body longblob);" +
			strings.Repeat("INSERT INTO filler VALUES (1, repeat('x', 2 << 20)); DELETE FROM filler;\n", 4*times)
	}
	a.SQLOn(a.Primary(), script)
}

// logBytes returns the size of a member's log, once it has dropped what it can.
func (a archivedDatabase) logBytes(member string) (bytes int) {
	query := "CHECKPOINT; SELECT name, size FROM pg_ls_waldir()"
	if !a.isPostgres() {
		query = "SHOW BINARY LOGS"
	}
	for line := range strings.Lines(a.SQLOn(member, query)) {
		size, err := strconv.Atoi(strings.Fields(strings.ReplaceAll(line, "|", " "))[1])
		require.NoError(a.t, err)
		bytes += size
	}
	return bytes
}

func (a archivedDatabase) queryIn(database, query string) string {
	use := "USE " + database + ";\n"
	if a.isPostgres() {
		use = "\\connect " + database + "\n"
	}
	return a.SQLOn(a.Primary(), use+query)
}

func TestADroppedTableAndThenALostNamespaceComeBackFromMySQLsArchive(t *testing.T) {
	loseATableAndThenTheNamespace(t, "mysql")
}

func TestTheArchiveOfADatabaseHasNoGapAcrossFailovers(t *testing.T) {
	forEachEngine(t, archiveAcrossFailovers)
}

func archiveAcrossFailovers(t *testing.T, d *v1alpha1.Database) {
	node, ns := harness.NativeNode(t), harness.Alone(t)
	key, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	ns.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "proof-key"}, StringData: map[string]string{"key": key.String()}})
	b := archivedBackup()
	b.Spec.Encryption, b.Spec.Verify.IdentitySecretName = &v1alpha1.Encryption{Recipients: []string{key.Recipient().String()}}, "proof-key"
	if d.Spec.Engine == "postgres" {
		b.Spec.Method = v1alpha1.MethodPhysical
		// Only the slots keep log for the archive.
		d.Spec.Parameters = map[string]v1alpha1.ParameterValue{"wal_keep_size": "0", "max_wal_size": "32MB"}
	}
	a := startArchived(t, ns, d, b)
	// The password with which the streamer has connected will not work again.
	for request := range 2 {
		a.Annotate(v1alpha1.RotateCredentialsAnnotation, fmt.Sprint(request))
		a.Await(a.Resource, "a rotation", func(c *assert.CollectT) { assert.Equal(c, fmt.Sprint(request), a.Resource.Status.Credentials.Request) })
	}
	load := startLoad(t, node, a.DB)

	var moments []time.Time
	during := func(fault func() (heal func())) {
		before, from := a.Record(t), time.Now()
		heal := fault()
		a.AwaitFailover(before)
		load.awaitWrites()
		heal()
		moments = append(moments, from.Add(time.Duration(load.random.Int64N(int64(time.Since(from))))))
		a.AwaitWhole()
	}
	during(func() func() { return node.CutOff(a.Pod(a.Primary())) })
	thaw := node.Freeze(a.streamer())
	a.writeLog(5)
	for _, member := range a.Members() {
		a.AwaitReplicated()
		require.Greater(t, a.logBytes(member), 64<<20, "%s keeps the log that the archive lacks", member)
	}
	during(func() func() {
		a.Promote(a.Member((slices.Index(a.Members(), a.Primary()) + 1) % 3))
		return thaw
	})
	during(func() func() {
		node.KillContainers(a.Pod(a.Primary()), a.streamer())
		return func() {}
	})

	a.prove()
	require.Empty(t, a.backup.Status.RecoveryWindow.Gaps)
	load.stopClients()
	commits, final := load.ledger.Commits(), parseLedger(t, a.AppSQL(ledger.StoredIDs))
	for i, moment := range moments {
		name := fmt.Sprint("moment", i)
		a.restoreAt(name, moment, func(spec *v1alpha1.DatabaseRestoreSpec) {
			spec.Databases = []v1alpha1.RestoreDatabase{{Name: "app", As: name}}
		})
		stored := parseLedger(t, a.queryIn(name, ledger.StoredIDs))
		missing, early := commits.Around(moment, stored)
		assert.Empty(t, missing)
		assert.Empty(t, early)
		for id := range stored {
			require.True(t, final[id], "row %d, which a failover discarded, is in the window", id)
		}
	}

	a.Kubectl("delete", "dbbackup", a.backup.Name)
	a.awaitSlots("0")
}

func TestAStoreThatIsAwayFillsNoVolumeAndADisasterLosesAtMostTwiceTheLag(t *testing.T) {
	forEachEngine(t, loseTheStoreAndThenTheNamespace)
}

func loseTheStoreAndThenTheNamespace(t *testing.T, d *v1alpha1.Database) {
	if d.Spec.Engine == "postgres" {
		d.Spec.Parameters = map[string]v1alpha1.ParameterValue{"wal_keep_size": "48MB", "max_wal_size": "32MB", "max_slot_wal_keep_size": "64MB"}
	}
	node, ns := harness.NativeNode(t), harness.Alone(t)
	store := ns.Another()
	store.StartS3()
	apply := func() archivedDatabase {
		b := archivedBackup()
		b.Spec.Destination = store.BucketFor(ns)
		return startArchived(t, ns, d.DeepCopy(), b)
	}
	a := apply()
	load := startLoad(t, node, a.DB)

	a.awaitArchived(time.Now())
	heal := node.CutOff(store.Pod(harness.S3))
	for range 15 {
		a.writeLog(2)
		load.awaitWrites()
		a.AwaitReplicated()
	}
	// 480 MiB have been written. The limit applies to whole files, and PostgreSQL keeps some for reuse.
	limit := int(a.backup.Status.Streamer.HeldLimitBytes)
	require.Positive(t, limit)
	for _, member := range a.Members() {
		a.Soon("the log to shrink", func(c *assert.CollectT) {
			assert.LessOrEqual(c, a.logBytes(member), max(limit, 128<<20)+32<<20, member)
		})
	}
	heal()
	a.awaitWindow("the run that closes the gap, unasked", time.Now(), func(w *v1alpha1.RecoveryWindow) *metav1.MicroTime { return w.ProvenTo })
	require.Len(t, a.backup.Status.RecoveryWindow.Gaps, 1)
	require.Nil(t, a.backup.Status.RecoveryWindow.OpenGap())

	// The streamer gets no chance to store what it holds.
	node.CutOff(a.streamer())
	lost := time.Now()
	ns.Recreate()
	load.stopClients()
	apply().requireRebuilt(load.ledger.Commits(), lost)
}

func TestAnArchiveFillsNewDatabasesToAMomentAndOutlivesAMajorUpgrade(t *testing.T) {
	forEachEngine(t, bootstrapAndUpgradeWithAnArchive)
}

func bootstrapAndUpgradeWithAnArchive(t *testing.T, source *v1alpha1.Database) {
	ns, engine := harness.Alone(t), source.Spec.Engine
	a := startArchived(t, ns, harness.NewDatabase(engine, 1), archivedBackup())
	a.AppSQL(createNotes)
	moment := time.Now()
	a.AppSQL("INSERT INTO notes VALUES (2)")
	a.awaitArchived(time.Now())

	for name, owner := range map[string]v1alpha1.SQLName{"alike": "app", "unlike": "someone"} {
		d := harness.NewDatabase(engine, 1)
		d.Name, d.Spec.Owner, d.Spec.Bootstrap = name, owner, &v1alpha1.Bootstrap{
			From: v1alpha1.RestoreSource{BackupRef: v1alpha1.ObjectName(a.backup.Name), At: moment.UTC().Format(time.RFC3339Nano)},
		}
		db := ns.StartDatabase(d)
		assert.Equal(t, name == "alike" && engine == "postgres", db.Resource.Status.Bootstrap.FromFiles, name)
		assert.Equal(t, "1\n3", db.AppSQL("INSERT INTO notes VALUES (3); "+selectNotes), name)
	}

	next := map[string]string{"postgres": "17", "mysql": "9"}[engine]
	a.Edit(a.Resource, func() { a.Resource.Spec.Version = next })
	a.Await(a.Resource, "the upgrade", func(c *assert.CollectT) {
		assert.Regexp(c, "^"+next+`\.`, a.Resource.Status.Version)
		assert.Equal(c, v1alpha1.DatabaseHealthy, a.Resource.Status.Phase)
	})
	if a.isPostgres() { // MySQL's one member has moved to the next ordinal, where AwaitWhole does not look
		a.AwaitWhole()
	}
	a.Await(a.backup, "a proof of the new history, unasked", func(c *assert.CollectT) {
		w := a.backup.Status.RecoveryWindow
		require.Len(c, w.Gaps, 1)
		assert.True(c, w.ProvenTo.After(w.Gaps[0].From.Time), "%+v", w)
	})
	a.restoreAt("earlier", moment, func(spec *v1alpha1.DatabaseRestoreSpec) {
		spec.Databases = []v1alpha1.RestoreDatabase{{Name: "app", As: "earlier"}}
	})
	assert.Equal(t, "1", a.queryIn("earlier", selectNotes))
}
