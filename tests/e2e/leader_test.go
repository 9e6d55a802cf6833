//go:build e2e

package e2e_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/e2e/harness"
)

// The harness makes a test parallel. As the only subtest of one that is not, this has the operator to itself.
func TestLeaderKilledMidBackupIsReplacedAndTheResultRecorded(t *testing.T) {
	t.Run("alone", func(t *testing.T) {
		ns := harness.New(t)
		ns.StartPostgres("postgres:16")
		b := harness.NewBackup()
		ns.Create(b)
		ns.AwaitCondition(b, v1alpha1.ReadyCondition)

		release := beginBlockedBackup(ns, b)
		ns.AwaitShown(b, "is taking a backup")
		running := meta.FindStatusCondition(b.Status.Conditions, v1alpha1.ProgressingCondition).Message
		killed := awaitLeader(ns)
		ns.Kubectl("delete", "pod", killed, "--namespace", harness.OperatorNamespace, "--force", "--grace-period=0")
		defer awaitReplicas(ns)
		require.NotEqual(t, killed, awaitLeader(ns))
		release()

		assert.EqualValues(t, shopRows, ns.AwaitVerified(b).Rows)
		assert.Len(t, b.Status.Backups, 1, "the new leader took no second backup")
		assert.Contains(t, running, b.Status.LastRun.Job)
		assert.True(t, meta.IsStatusConditionFalse(b.Status.Conditions, v1alpha1.DegradedCondition), b.Status.Summary)
	})
}

// beginBlockedBackup returns once a run is waiting for a table, which stays locked until release.
func beginBlockedBackup(ns *harness.Namespace, b *v1alpha1.DatabaseBackup) (release func()) {
	const locks = " FROM pg_locks WHERE relation = 'events'::regclass AND "
	const held = locks + "mode = 'AccessExclusiveLock' AND granted"
	await := func(what, rows string) {
		ns.Eventually(what, func(c *assert.CollectT) { assert.NotEmpty(c, ns.SQL(harness.Database, "SELECT pid"+rows)) })
	}
	// The server is process 1 and adopts this one. It would take any other exit status for a crash.
	ns.SQL(harness.Database, `\! (psql -c 'LOCK TABLE events; SELECT pg_sleep(600)' shop; exit 0) </dev/null >/dev/null 2>&1 &`)
	await("the table to be locked", held)
	ns.RequestBackup(b)
	await("the run to reach the table", locks+"NOT granted")
	return func() { ns.SQL(harness.Database, "SELECT pg_terminate_backend(pid)"+held) }
}

// awaitLeader returns the pod that holds the lease, once that is one which exists.
func awaitLeader(ns *harness.Namespace) (leader string) {
	ns.Eventually("a replica to hold the lease", func(c *assert.CollectT) {
		leader, _, _ = strings.Cut(operatorField(ns, "leases", "{.items[*].spec.holderIdentity}"), "_")
		assert.Contains(c, strings.Fields(operatorField(ns, "pods", "{.items[*].metadata.name}")), leader)
	})
	return leader
}

// leaderPod returns the leader's pod, once another replica stands by.
func leaderPod(t *testing.T, ns *harness.Namespace) *corev1.Pod {
	awaitReplicas(ns)
	leader := &corev1.Pod{}
	manifest := ns.Kubectl("get", "pod", awaitLeader(ns), "--namespace", harness.OperatorNamespace, "--output=json")
	require.NoError(t, yaml.Unmarshal([]byte(manifest), leader))
	return leader
}

// awaitReplicas returns the operator's pods, once there are two and both are ready.
func awaitReplicas(ns *harness.Namespace) (pods []string) {
	ns.Eventually("two ready replicas", func(c *assert.CollectT) {
		pods = strings.Fields(operatorField(ns, "endpointslices",
			"{.items[*].endpoints[?(@.conditions.ready==true)].targetRef.name}"))
		assert.Len(c, pods, 2)
	})
	return pods
}

func operatorField(ns *harness.Namespace, kind, path string) string {
	return ns.Kubectl("get", kind, "--namespace", harness.OperatorNamespace, "--output=jsonpath="+path)
}
