//go:build e2e && chaos

package e2e_test

import (
	"context"
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/e2e/harness"
)

// addMebibyte writes rows that do not compress.
var addMebibyte = map[string]string{
	"postgres": "INSERT INTO filler SELECT string_agg(md5(random()::text), '') FROM generate_series(0, 32 * 1024 - 1) n GROUP BY n / 32",
	"mysql": "INSERT INTO filler WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 512) " +
		"SELECT hex(random_bytes(1024)) FROM s",
}

func TestVolumesGrowUnderASteadyWriterAndRecoverFromBeingFull(t *testing.T) {
	forEachEngine(t, func(t *testing.T, d *v1alpha1.Database) {
		engine := d.Spec.Engine
		first, limit := resource.MustParse("400Mi"), resource.MustParse("800Mi")
		d.Spec.Storage, d.Spec.StorageClassName, d.Spec.AutoGrow = first, "sized", &v1alpha1.AutoGrow{Limit: limit}
		c := startLoad(t, harness.NativeNode(t), harness.New(t).StartDatabase(d))
		c.AppSQL("CREATE TABLE filler (content text)")
		replaced, epoch, writer, written := c.replacedSince(), c.Record(t).Epoch, c.logIn("app", "rw"), 0
		write := func() error {
			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
			defer cancel()
			return writer.Exec(ctx, addMebibyte[engine])
		}

		for pace := time.Tick(200 * time.Millisecond); !c.Resource.Status.Storage.Equal(limit); <-pace {
			require.NoError(t, write(), "after %d MiB", written)
			written++
			c.Get(t, c.Resource.Name, c.Resource)
		}
		t.Logf("the volumes reached their limit after %d MiB of rows", written)
		assert.Equal(t, first.String(), c.Resource.Spec.Storage.String())
		assert.Equal(t, epoch, c.Record(t).Epoch)
		c.Eventually("the events", func(t *assert.CollectT) {
			events := c.Kubectl("get", "events", "--field-selector=involvedObject.kind=Database")
			assert.Contains(t, events, "AutoGrowing")
			assert.Contains(t, events, "GrowthLimitReached")
		})

		clones := c.clones()
		err := write()
		for ; err == nil; err = write() {
			written++
		}
		t.Logf("they were full after %d MiB: %v", written, err)
		c.Await(c.Resource, "the status to say so", func(t *assert.CollectT) {
			assert.Contains(t, fmt.Sprint(c.Resource.Status.Problems), "autoGrow.limit")
		})
		time.Sleep(20 * time.Second) // Long enough for a member to give up on its data, if it were to.
		t.Log(c.Kubectl("get", "database", c.Resource.Name))

		c.change(func(spec *v1alpha1.DatabaseSpec) { spec.AutoGrow.Limit = resource.MustParse("1400Mi") })
		c.awaitRolledOut()
		assert.Empty(t, replaced())
		assert.Equal(t, clones, c.clones(), "every member has kept its data")
		writer = c.logIn("app", "rw")
		require.NoError(t, write())
		rows := map[string]int{"postgres": 1024, "mysql": 512}[engine] * (written + 1)
		c.AwaitReplicated()
		assert.Regexp(t, "^(t|1)$", c.SQLOn(c.Replicas()[0], fmt.Sprint("SELECT count(*) >= ", rows, " FROM filler")))

		c.change(func(spec *v1alpha1.DatabaseSpec) { spec.AutoGrow = nil })
		c.awaitRolledOut()
		replica, claim := c.Replicas()[0], &corev1.PersistentVolumeClaim{}
		c.checkAFullReplicaKeepsItsData(replica, write)

		// A member that is made again gets the size that the others have grown to.
		c.WipeVolume(replica)
		c.awaitRolledOut()
		c.Get(t, "data-"+replica, claim)
		assert.Positive(t, claim.Status.Capacity.Storage().Cmp(limit))
		c.checkEveryMember()
	})
}

// checkAFullReplicaKeepsItsData fills a volume to its last byte, so that its server fails.
func (c *dbUnderLoad) checkAFullReplicaKeepsItsData(replica string, write func() error) {
	const ballast = "/holdfast/data/ballast"
	clones := c.clones()
	_, err := c.Exec(replica, "", "sh", "-c", "cat /dev/zero >"+ballast)
	require.ErrorContains(c.t, err, "No space left")
	for range 40 {
		require.NoError(c.t, write())
	}
	c.Await(c.Resource, "the replica to fail", func(t *assert.CollectT) {
		assert.Contains(t, c.Resource.Status.Summary, replica+" is not ready: the volume is full")
	})
	time.Sleep(10 * time.Second) // Long enough for it to give up on its data, if it were to.
	c.t.Log(c.Kubectl("get", "database", c.Resource.Name))
	_, err = c.Exec(replica, "", "rm", ballast)
	require.NoError(c.t, err)
	c.awaitRolledOut()
	assert.Equal(c.t, clones, c.clones())
}

// clones counts how often a member has begun to copy the primary's data.
func (c *dbUnderLoad) clones() (count int) {
	for _, member := range c.Members() {
		count += len(regexp.MustCompile(`\bClone\b.*role`).FindAllString(c.Kubectl("logs", member, "--container", harness.Agent), -1))
	}
	require.Positive(c.t, count, "the replicas began as clones")
	return count
}
