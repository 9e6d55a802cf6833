//go:build e2e

package e2e_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/e2e/harness"
)

func TestCutOffPrimaryAcknowledgesNothingAndNoQuorumWaits(t *testing.T) {
	c := startLoad(t, harness.NativeNode(t), harness.New(t).StartDatabase(harness.NewDatabase("postgres", 3)))
	c.cutOffPrimary()
	c.AwaitWhole()
	c.awaitWrites()
	c.checkEveryMember()
	checkNoQuorumWaitsUntilTheLossIsAccepted(t, c.node, c.DB)
}

func checkNoQuorumWaitsUntilTheLossIsAccepted(t *testing.T, node *harness.Node, db *harness.DB) {
	primary, survivor, other := db.Primary(), db.Replicas()[0], db.Replicas()[1]
	db.AppSQL(createNotes)
	db.AwaitOnAll(selectNotes, "1")
	db.Note("cutting off %s, and then %s and %s", survivor, primary, other)
	healSurvivor := node.CutOff(db.Pod(survivor))
	db.SQLOn(primary, "INSERT INTO notes VALUES (2)")
	healPrimary, healOther := node.CutOff(db.Pod(primary)), node.CutOff(db.Pod(other))
	healSurvivor()

	db.Soon("the status to say that there is no quorum", func(c *assert.CollectT) {
		db.Get(c, harness.Orders, db.Resource)
		require.Equal(c, v1alpha1.DatabaseUnavailable, db.Resource.Status.Phase)
		require.NotEqual(c, v1alpha1.MemberUnreachable, memberStatus(db, survivor).Role)
		require.True(c, meta.IsStatusConditionFalse(db.Resource.Status.Conditions, v1alpha1.ReadyCondition))
		assert.Contains(c, meta.FindStatusCondition(db.Resource.Status.Conditions, v1alpha1.ReadyCondition).Message,
			v1alpha1.AcceptDataLossAnnotation)
	})
	// By the time that the primary stops itself, an election would have ended.
	db.Soon("the lonely primary to stop", func(c *assert.CollectT) {
		recovering, _ := db.TrySQL(primary, "SELECT pg_is_in_recovery()")
		assert.NotEqual(c, "f", recovering)
	})
	require.Equal(t, primary, db.Primary(), "a member that lacks a commit was elected")

	db.Annotate(v1alpha1.AcceptDataLossAnnotation, "yes")
	db.Soon("the survivor to be elected", func(c *assert.CollectT) { assert.Equal(c, survivor, db.Record(c).Primary) })
	healPrimary()
	healOther()
	db.AwaitWhole()
	db.AppSQL("INSERT INTO notes VALUES (3)")
	db.AwaitOnAll(selectNotes, "1\n3")
}

func TestCutOffOrWipedReplicaIsRebuilt(t *testing.T) {
	node := harness.NativeNode(t)
	db := harness.New(t).StartDatabase(harness.NewDatabase("postgres", 3))
	db.AppSQL(createNotes)
	checkDeadReplicaHoldsNoMoreThanTheCap(t, node, db)
	checkWipedReplicaIsNotPromotedUntilCloned(t, node, db)
}

func checkDeadReplicaHoldsNoMoreThanTheCap(t *testing.T, node *harness.Node, db *harness.DB) {
	const segment, segments = 16 << 20, 20
	limit := db.Resource.Spec.Storage.Value() / 5
	require.Greater(t, int64(segment*segments), limit+4*segment, "the test must write well past the cap")
	primary, dead := db.Primary(), db.Replicas()[0]
	db.Note("cutting off %s", dead)
	heal := node.CutOff(db.Pod(dead))

	db.SQLOn(primary, strings.Repeat("UPDATE notes SET n = n + 1; SELECT pg_switch_wal();\n", segments)+"CHECKPOINT")
	// Files beyond the current one are recycled, and kept for max_wal_size's sake.
	kept, err := strconv.ParseInt(db.SQLOn(primary,
		"SELECT sum(size) FROM pg_ls_waldir() WHERE name ~ '^[0-9A-F]{24}$' AND name < "+
			"pg_walfile_name(pg_current_wal_lsn())"), 10, 64)
	require.NoError(t, err)
	assert.LessOrEqual(t, kept, limit+segment)

	db.Note("healing %s", dead)
	heal()
	db.AwaitOnAll(selectNotes, strconv.Itoa(1+segments))
	db.AwaitWhole()
}

func checkWipedReplicaIsNotPromotedUntilCloned(t *testing.T, node *harness.Node, db *harness.DB) {
	before, intact, wiped := db.Record(t), db.Replicas()[0], db.Replicas()[1]
	notes := db.AppSQL(selectNotes)
	allowCloning := node.AdmitOnly(db.Pod(intact), db.Pod(before.Primary), harness.PostgresPort)
	db.WipeVolume(wiped)
	db.Soon("its agent to answer", func(c *assert.CollectT) {
		db.Get(c, harness.Orders, db.Resource)
		assert.Contains(c, []string{"Empty", "Cloning"}, memberStatus(db, wiped).Role)
	})

	db.Annotate(v1alpha1.PromoteAnnotation, wiped)
	db.Await(db.Resource, "the refusal", func(c *assert.CollectT) {
		require.NotNil(c, db.Resource.Status.Promote)
		assert.Contains(c, db.Resource.Status.Promote.Failure, wiped+" is not a replica that has caught up")
	})
	assert.False(t, harness.IsReady(db.Pod(wiped)))
	assert.EqualValues(t, 2, db.Resource.Status.ReadyReplicas)

	allowCloning()
	db.AwaitWhole()
	assert.Equal(t, before.Epoch, db.Record(t).Epoch, "the refused request must not be acted on later")
	db.Promote(wiped)
	db.AwaitWhole()
	assert.Equal(t, notes, db.AppSQL(selectNotes))
}

func memberStatus(db *harness.DB, name string) v1alpha1.MemberStatus {
	members := db.Resource.Status.Members
	if i := slices.IndexFunc(members, func(m v1alpha1.MemberStatus) bool { return m.Name == name }); i >= 0 {
		return members[i]
	}
	return v1alpha1.MemberStatus{}
}
