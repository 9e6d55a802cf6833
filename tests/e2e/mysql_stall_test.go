//go:build e2e && chaos

package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/tests/e2e/harness"
)

func TestACommitThatReplicasReceivedWithoutAcknowledgingItStillReturns(t *testing.T) {
	db := harness.New(t).StartDatabase(harness.NewDatabase("mysql", 3))
	db.AppSQL(createNotes)
	db.AwaitReplicated()
	replicas := db.Members()[1:]
	require.NotContains(t, replicas, db.Primary())
	for _, replica := range replicas {
		db.Soon("a receiver that acknowledges nothing", func(c *assert.CollectT) {
			status, err := db.TrySQL(replica, `STOP REPLICA IO_THREAD; SET GLOBAL rpl_semi_sync_replica_enabled = OFF;
				START REPLICA IO_THREAD; DO SLEEP(1); SHOW STATUS LIKE 'Rpl_semi_sync_replica_status'`)
			require.NoError(c, err)
			assert.Contains(c, status, "OFF")
		})
	}
	inserted := make(chan error, 1)
	go func() {
		_, err := db.AsApp("INSERT INTO notes VALUES (2)")
		inserted <- err
	}()
	for _, replica := range replicas {
		db.Soon("the row on "+replica, func(c *assert.CollectT) { assert.Equal(c, "1\n2", db.SQLOn(replica, selectNotes)) })
	}
	require.Empty(t, inserted, "the commit waits")

	// The agent starts the receiver again, as one that acknowledges.
	db.SQLOn(replicas[0], "STOP REPLICA IO_THREAD")
	require.NoError(t, <-inserted)
}
