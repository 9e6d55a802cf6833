package metrics_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs/jobstest"
	"github.com/holdfast-db/holdfast/tests/kubeenv"
)

func (s fixture) runDatabase() {
	db := jobstest.PlayDatabase(s.T, s, s.Key.Namespace, "db", v1alpha1.DatabaseStatus{Phase: v1alpha1.DatabaseDegraded,
		Primary: "db-0", ReadyReplicas: 2, Members: []v1alpha1.MemberStatus{
			{Name: "db-0", Role: v1alpha1.MemberPrimary, Ready: true, FreeBytes: 0, TotalBytes: 900},
			{Name: "db-1", Role: v1alpha1.MemberReplica, Ready: true, LagBytes: 4096, LagSeconds: 7, FreeBytes: 300, TotalBytes: 900},
			{Name: "db-2", Role: v1alpha1.MemberUnreachable},
		}})
	require.NoError(s.T, s.Patch(s.T.Context(), db, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"autoGrow": {"limit": "2Gi"}}}`))))
}

func TestADatabaseExportsWhatIsKnownOfEachMember(t *testing.T) {
	t.Parallel()
	s := newFixture(t)
	jobstest.PlayDatabase(s.T, s, s.Key.Namespace, "new", v1alpha1.DatabaseStatus{Phase: v1alpha1.DatabaseCreating})
	jobstest.PlayDatabase(s.T, s, s.Key.Namespace, "down", v1alpha1.DatabaseStatus{Phase: v1alpha1.DatabaseCreating, Version: "16.4"})
	jobstest.PlayDatabase(s.T, s, s.Key.Namespace, "paused", v1alpha1.DatabaseStatus{Phase: v1alpha1.DatabasePaused, Version: "16.4"})
	s.runDatabase()
	whole := func(metric, name string) string {
		return fmt.Sprintf(`holdfast_database_%s{kind="Database",name=%q,namespace=%q}`, metric, name, s.Key.Namespace)
	}
	member := func(metric, name string) string {
		return fmt.Sprintf(`holdfast_database_member_%s{kind="Database",member=%q,name="db",namespace=%q`, metric, name, s.Key.Namespace)
	}

	kubeenv.EventuallyWithT(t, func(c *assert.CollectT) {
		text := scrape()
		for _, line := range []string{
			whole("wanted_members", "paused") + " 0", whole("paused", "paused") + " 1", whole("paused", "db") + " 0",
			whole("volume_limit_bytes", "db") + " 2.147483648e+09",
			whole("wanted_members", "db") + " 3", whole("ready_members", "db") + " 2",
			whole("has_primary", "db") + " 1", whole("has_primary", "down") + " 0",
			member("info", "db-1") + `,role="Replica"} 1`, member("ready", "db-2") + "} 0",
			member("lag_bytes", "db-1") + "} 4096", member("lag_seconds", "db-1") + "} 7",
			member("volume_free_bytes", "db-0") + "} 0", member("volume_size_bytes", "db-0") + "} 900",
		} {
			assert.Contains(c, text, line+"\n")
		}
	})
	for _, unknown := range []string{whole("has_primary", "new"), whole("has_primary", "paused"), whole("volume_limit_bytes", "new"),
		member("lag_seconds", "db-2"), member("volume_free_bytes", "db-2")} {
		assert.NotContains(t, scrape(), unknown)
	}
}
