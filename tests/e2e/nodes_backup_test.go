//go:build e2e && chaos

package e2e_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/e2e/harness"
)

// sessionSQL has, for each engine, the statements that block a run and look at its sessions.
var sessionSQL = map[string]struct{ lock, locker, waiter, kill, from string }{
	"postgres": {
		lock:   "BEGIN; LOCK TABLE notes; SELECT pg_sleep(900)",
		locker: "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'",
		waiter: "SELECT pid FROM pg_stat_activity WHERE wait_event_type = 'Lock'",
		kill:   "SELECT pg_terminate_backend(@)",
		// One that the server is sending to lasts until the kernel stops retransmitting, which takes 15 minutes.
		from: "SELECT pid FROM pg_stat_activity JOIN pg_locks USING (pid) WHERE client_addr = '@' AND locktype = 'advisory'",
	},
	"mysql": {
		lock:   "LOCK TABLES notes WRITE; DO SLEEP(900)",
		locker: "SELECT id FROM information_schema.processlist WHERE state = 'User sleep'",
		waiter: "SELECT id FROM information_schema.processlist WHERE state LIKE 'Waiting for table%'",
		kill:   "KILL @",
		from:   "SELECT id FROM information_schema.processlist WHERE host LIKE '@:%'",
	},
}

// startBackedUpDatabase returns a Database of one member, with a row in notes, and a backup of it that is yet to be created.
func startBackedUpDatabase(ns *harness.Namespace, d *v1alpha1.Database) (*harness.DB, *v1alpha1.DatabaseBackup) {
	d.Spec.Replicas = 1
	db := ns.StartDatabase(d)
	db.AppSQL(createNotes)
	b := harness.NewBackup()
	b.Spec.Connection, b.Spec.ClusterRef = nil, harness.Orders
	return db, b
}

func TestADeadNodeUnderARunLetsTheNextOneRun(t *testing.T) {
	forEachEngine(t, func(t *testing.T, d *v1alpha1.Database) {
		node, ns, sql := harness.NativeNode(t), harness.Alone(t), sessionSQL[d.Spec.Engine]
		workers := node.Workers()
		var db *harness.DB
		var b *v1alpha1.DatabaseBackup
		node.ScheduleOn(workers[0], func() {
			store := ns.Another()
			store.StartS3()
			db, b = startBackedUpDatabase(ns, d)
			b.Spec.Destination = store.BucketFor(ns)
		})
		ns.Create(b)
		ns.AwaitCondition(b, v1alpha1.ReadyCondition)
		awaitSession := func(query string) (id string) {
			db.Soon(query, func(c *assert.CollectT) {
				id = db.SQLOn(db.Member(0), query)
				assert.NotEmpty(c, id)
			})
			return id
		}

		go func() { _, _ = db.TrySQL(db.Member(0), sql.lock) }() // It fails when its session is killed.
		locker := awaitSession(sql.locker)
		node.ScheduleOn(workers[1], func() {
			ns.RequestBackup(b)
			awaitSession(sql.waiter)
		})
		address := ns.Kubectl("get", "pods", "--field-selector=status.phase=Running,spec.nodeName="+workers[1], "--output=jsonpath={..podIP}")
		deadSessions := strings.Replace(sql.from, "@", address, 1)
		awaitSession(deadSessions)
		node.PowerOff(workers[1])
		db.SQLOn(db.Member(0), strings.Replace(sql.kill, "@", locker, 1))

		ns.AwaitShown(b, "NodeLost")
		ns.Eventually("the server to end the dead run's sessions, and its Job to end", func(c *assert.CollectT) {
			assert.Empty(c, db.SQLOn(db.Member(0), deadSessions))
			assert.Empty(c, ns.Kubectl("get", "jobs", "--output=jsonpath={.items[?(@.status.terminating>0)].metadata.name}"))
		})
		ns.Edit(b, func() { b.Spec.Schedule = "* * * * *" })
		assert.EqualValues(t, 1, ns.AwaitVerified(b).Rows)
	})
}

func TestABackupVolumeThatOnlyOneNodeCanMount(t *testing.T) {
	node, ns := harness.NativeNode(t), harness.Alone(t)
	workers := node.Workers()
	var db *harness.DB
	var b *v1alpha1.DatabaseBackup
	node.ScheduleOn(workers[0], func() { db, b = startBackedUpDatabase(ns, harness.NewDatabase("postgres", 1)) })
	node.ScheduleOn(workers[1], func() {
		ns.Create(b)
		ns.BackUpNow(b)
	})
	claim, volume := &corev1.PersistentVolumeClaim{}, &corev1.PersistentVolume{}
	ns.Get(t, b.Name+"-backups", claim)
	ns.Get(t, claim.Spec.VolumeName, volume)
	require.Equal(t, workers[1:2], volume.Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions[0].Values)

	node.ScheduleOn(workers[2], func() {
		ns.RequestBackup(b)
		ns.Await(b, "the status to name the claim", func(c *assert.CollectT) {
			assert.Contains(c, ns.Kubectl("get", "dbbackup", "--output=jsonpath={..message}"), "claim "+claim.Name+" is tied to a node")
		})
	})
	ns.AwaitVerified(b)
	db.AppSQL("DROP TABLE notes")
	ns.AwaitRestore(restoreOfNotes(b))
	assert.Equal(t, "1", db.AppSQL(selectNotes))

	second := harness.NewDatabase("postgres", 1)
	second.Name = "copy"
	second.Spec.Bootstrap = &v1alpha1.Bootstrap{From: v1alpha1.RestoreSource{BackupRef: v1alpha1.ObjectName(b.Name)}}
	assert.Equal(t, "1", ns.StartDatabase(second).AppSQL(selectNotes))
}
