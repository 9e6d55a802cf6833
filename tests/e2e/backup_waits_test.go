//go:build e2e && chaos

package e2e_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/e2e/harness"
)

func TestTheStatusNamesTheSessionThatARunWaitsFor(t *testing.T) {
	for engine, c := range map[string]struct{ lock, findSession, end, named string }{
		"postgres": {
			"BEGIN; LOCK notes; SELECT pg_sleep(3600)", "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'",
			"SELECT pg_terminate_backend(%s)", "pid %s ",
		},
		"mysql": {
			"LOCK TABLES notes WRITE; DO SLEEP(3600)", "SELECT id FROM information_schema.PROCESSLIST WHERE state = 'User sleep'",
			"KILL %s", "(connection %s)",
		},
	} {
		t.Run(engine, func(t *testing.T) {
			ns := harness.New(t)
			db := ns.StartDatabase(harness.NewDatabase(engine, 1))
			db.AppSQL(createNotes)
			b := harness.NewBackup()
			b.Spec.Connection, b.Spec.ClusterRef, b.Spec.ExcludeTableData = nil, harness.Orders, []string{"typo_*"}
			b.Spec.Verify.Mode = v1alpha1.VerifyChecksum
			ns.Create(b)
			ns.AwaitCondition(b, v1alpha1.ReadyCondition)
			primary, session := db.Primary(), ""
			go func() { _, _ = db.TrySQL(primary, c.lock) }()
			ns.Eventually("the lock to be taken", func(t *assert.CollectT) {
				session, _ = db.TrySQL(primary, c.findSession)
				assert.Regexp(t, `^\d+$`, session)
			})

			ns.RequestBackup(b)
			ns.AwaitShown(b, "waiting for", fmt.Sprintf(c.named, session))
			assert.Contains(t, meta.FindStatusCondition(b.Status.Conditions, v1alpha1.ProgressingCondition).Message, "waiting for")
			db.SQLOn(primary, fmt.Sprintf(c.end, session))
			ns.Await(b, "the run to end", func(t *assert.CollectT) { require.NotNil(t, b.Status.LastRun) })
			assert.Nil(t, b.Status.LastRun.Failure)
			assert.Contains(t, fmt.Sprint(b.Status.Warnings), fmt.Sprintf(c.named, session))
			assert.Contains(t, fmt.Sprint(b.Status.Warnings), `"typo_*" matches no table`)
		})
	}
}
