//go:build e2e

package e2e_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/e2e/harness"
	"github.com/holdfast-db/holdfast/tests/e2e/ledger"
)

const (
	archiveLag   = 2 * time.Second
	archiveSlots = "SELECT count(*) FROM pg_replication_slots WHERE slot_name LIKE 'archive%'"
)

// archivedDatabase is a Database and its DatabaseBackup, as one Git repository has them for a first install and a rebuild.
type archivedDatabase struct {
	*harness.DB
	t      *testing.T
	backup *v1alpha1.DatabaseBackup
}

func archivedBackup() *v1alpha1.DatabaseBackup {
	b := harness.NewBackup()
	b.Spec.Connection, b.Spec.ClusterRef = nil, harness.Orders
	b.Spec.PointInTime = &v1alpha1.PointInTime{Window: metav1.Duration{Duration: time.Hour}, MaxLag: &metav1.Duration{Duration: archiveLag}}
	return b
}

// startArchived returns once the operator has had the first base taken and proven, unasked.
func startArchived(t *testing.T, ns *harness.Namespace, d *v1alpha1.Database, b *v1alpha1.DatabaseBackup) archivedDatabase {
	began := time.Now()
	d.Spec.Bootstrap = &v1alpha1.Bootstrap{
		From:       v1alpha1.RestoreSource{BackupRef: v1alpha1.ObjectName(b.Name), IdentitySecretName: b.Spec.Verify.IdentitySecretName},
		IfNoBackup: v1alpha1.IfNoBackupEmpty,
	}
	ns.Create(b)
	a := archivedDatabase{ns.CreateDatabase(d), t, b}
	a.AwaitWhole()
	a.awaitWindow("a proof", began, func(w *v1alpha1.RecoveryWindow) *metav1.MicroTime { return w.ProvenTo })
	return a
}

func (a archivedDatabase) isPostgres() bool { return a.Resource.Spec.Engine == "postgres" }

func (a archivedDatabase) awaitSlots(count string) {
	a.t.Helper()
	if a.isPostgres() {
		a.AwaitOnAll(archiveSlots, count)
	}
}

func (a archivedDatabase) awaitWindow(what string, after time.Time, field func(*v1alpha1.RecoveryWindow) *metav1.MicroTime) {
	a.t.Helper()
	a.Await(a.backup, what, func(c *assert.CollectT) {
		status := a.backup.Status
		require.NotNil(c, status.RecoveryWindow, status.Summary)
		at := field(status.RecoveryWindow)
		require.NotNil(c, at, "%s %v %+v", status.Summary, status.Warnings, status.Streamer)
		assert.True(c, at.After(after), "it is %s: %s %v %+v", at, status.Summary, status.Warnings, status.Streamer)
	})
}

func (a archivedDatabase) awaitArchived(moment time.Time) {
	a.t.Helper()
	a.awaitWindow("the log to be archived", moment, func(w *v1alpha1.RecoveryWindow) *metav1.MicroTime { return w.To })
}

func (a archivedDatabase) prove() {
	a.t.Helper()
	asked := time.Now()
	a.RequestBackup(a.backup)
	a.awaitWindow("a proof", asked, func(w *v1alpha1.RecoveryWindow) *metav1.MicroTime { return w.ProvenTo })
	require.False(a.t, meta.IsStatusConditionTrue(a.backup.Status.Conditions, v1alpha1.DegradedCondition), a.backup.Status.Summary)
}

func (a archivedDatabase) restoreAt(name string, moment time.Time, edit func(*v1alpha1.DatabaseRestoreSpec)) {
	a.t.Helper()
	restore := &v1alpha1.DatabaseRestore{ObjectMeta: metav1.ObjectMeta{Name: name}}
	restore.Spec.From = v1alpha1.RestoreSource{
		BackupRef: v1alpha1.ObjectName(a.backup.Name), At: moment.UTC().Format(time.RFC3339Nano),
		IdentitySecretName: a.backup.Spec.Verify.IdentitySecretName,
	}
	edit(&restore.Spec)
	a.AwaitRestore(restore)
}

func parseLedger(t *testing.T, rows string) map[int64]bool {
	stored := map[int64]bool{}
	for row := range strings.FieldsSeq(rows) {
		id, err := strconv.ParseInt(row, 10, 64)
		require.NoError(t, err)
		stored[id] = true
	}
	return stored
}

// requireRebuilt checks a Database that the same manifests have brought back after its namespace was lost at that time.
func (a archivedDatabase) requireRebuilt(commits ledger.Commits, lost time.Time) {
	a.t.Helper()
	bootstrap := a.Resource.Status.Bootstrap
	require.Equal(a.t, a.isPostgres(), bootstrap.FromFiles, "%+v", bootstrap)
	stored := parseLedger(a.t, a.AppSQL(ledger.StoredIDs))
	missing, _ := commits.Around(lost.Add(-2*archiveLag), stored)
	require.Empty(a.t, missing)
	if lacking := commits.Lost(stored); len(lacking) > 0 {
		a.t.Logf("the rebuilt Database lacks the commits of the last %s", lost.Sub(lacking[0].Acknowledged).Round(time.Millisecond))
	}
	a.AwaitOnAll("SELECT count(*) FROM ledger", strconv.Itoa(len(stored)))
}

func TestADroppedTableAndThenALostNamespaceComeBackFromTheArchive(t *testing.T) {
	loseATableAndThenTheNamespace(t, "postgres")
}

func loseATableAndThenTheNamespace(t *testing.T, engine string) {
	ns := harness.New(t)
	store := ns.Another()
	store.StartS3()
	apply := func() archivedDatabase {
		b := archivedBackup()
		b.Spec.Destination = store.BucketFor(ns)
		return startArchived(t, ns, harness.NewDatabase(engine, 2), b)
	}
	a := apply()
	load := startLoad(t, nil, a.DB)
	a.AppSQL(createNotes + "; INSERT INTO notes SELECT max(n) + 1 FROM notes")
	time.Sleep(time.Second)
	dropped := time.Now()
	a.AppSQL("DROP TABLE notes")
	a.awaitArchived(dropped)
	restoreNotes := func() {
		a.restoreAt("notes", dropped.Add(-time.Second), func(spec *v1alpha1.DatabaseRestoreSpec) { spec.Tables = []string{"notes"} })
	}
	restoreNotes()
	assert.Equal(t, "2", a.AppSQL("SELECT count(*) FROM notes"))
	assert.Contains(t, pluginUser{ns, t}.run("status "+a.backup.Name), "Proven to:")
	identity, from := a.backup.Status.Server.Identity, a.backup.Status.RecoveryWindow.From
	a.AppSQL("DELETE FROM notes")
	a.awaitArchived(time.Now())

	lost := time.Now()
	ns.Recreate()
	load.stopClients()
	a = apply()
	a.requireRebuilt(load.ledger.Commits(), lost)
	assert.NotEqual(t, identity, a.backup.Status.Server.Identity)
	assert.Equal(t, from, a.backup.Status.RecoveryWindow.From, "the old history stays")
	restoreNotes()
	assert.Equal(t, "0", a.AppSQL("SELECT count(*) FROM notes"), "the finished restore in Git does not run again")

	a.awaitSlots("1")
	a.Edit(a.backup, func() { a.backup.Spec.PointInTime = nil })
	a.Await(a.backup, "the streamer to stop", func(c *assert.CollectT) { assert.Nil(c, a.backup.Status.Streamer) })
	a.awaitSlots("0")
}
