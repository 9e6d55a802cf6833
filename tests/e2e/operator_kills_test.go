//go:build e2e && chaos

package e2e_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/e2e/harness"
	"github.com/holdfast-db/holdfast/tests/e2e/ledger"
)

// killedOperatorTest is one operation on a Database whose operator is the test's own.
type killedOperatorTest struct {
	*harness.DB
	t        *testing.T
	operator *harness.Operator
	backup   *v1alpha1.DatabaseBackup
}

// One Database of each engine goes through all operations. Each can also be run alone.
func TestOperatorKilledAtEveryStep(t *testing.T) {
	command := harness.TakeOverOperator(t)
	for _, engine := range []string{"postgres", "mysql"} {
		t.Run(engine, func(t *testing.T) {
			ns := harness.Alone(t)
			operator, d := ns.StartOperator(command), harness.NewDatabase(engine, 1)
			d.Spec.DeletionPolicy = v1alpha1.DeletionDelete
			db := ns.StartDatabase(d)
			db.AppSQL(createNotes)
			backup := (&dbUnderLoad{DB: db}).addBackup()

			run := func(name string, operation func(killedOperatorTest)) bool {
				return t.Run(name, func(t *testing.T) { operation(killedOperatorTest{db.In(t), t, operator, backup}) })
			}
			_ = run("bootstrap", killedOperatorTest.bootstrap) && run("rotation", killedOperatorTest.rotation) &&
				run("rollout", killedOperatorTest.rollout) && run("upgrade", killedOperatorTest.upgrade)
		})
	}
}

// killDuring fails unless the operator was killed after each of the writes, given as a method and a resource.
func (k killedOperatorTest) killDuring(operation func(), writes ...string) {
	k.t.Helper()
	total, kills := 0, map[string]int{}
	stop := k.operator.KillAtEveryStep(func(write string) {
		k.Note("killed the operator after %s", write)
		kind, _, _ := strings.Cut(write, "/")
		total++
		kills[kind]++
	})
	defer stop()
	operation()
	stop()
	k.t.Logf("killed the operator %d times: %v", total, kills)
	for _, write := range writes {
		assert.Contains(k.t, kills, write)
	}
}

// underLoad runs an operation on three members while clients commit to a new ledger.
func (k killedOperatorTest) underLoad(operation func(*dbUnderLoad)) {
	k.t.Helper()
	k.Scale(3)
	k.AwaitWhole()
	k.AppSQL("DROP TABLE IF EXISTS ledger")
	c, notes := startLoad(k.t, nil, k.DB), k.AppSQL(selectNotes)
	operation(c)
	c.checkEveryMember()
	k.AwaitOnAll(selectNotes, notes)
	k.checkLogins()
}

// checkLogins leaves out the account for replication, which AwaitWhole sees at work.
func (k killedOperatorTest) checkLogins() {
	app, credentials := k.Secret("app"), k.Secret("credentials")
	logins := []ledger.Login{app}
	for _, account := range []string{"backup", "restore"} {
		login := maps.Clone(app)
		login["username"], login["password"] = credentials[account+"-username"], credentials[account+"-password"]
		logins = append(logins, login)
	}
	for _, member := range k.Members() {
		for _, login := range logins {
			k.Soon("a login of "+string(login["username"])+" at "+member, func(t *assert.CollectT) {
				session, err := login.Open(k.t.Context(), k.Pod(member).Status.PodIP)
				assert.NotRegexp(k.t, wrongLogin, err)
				require.NoError(t, err)
				session.Close()
			})
		}
	}
}

// bootstrap loses the Database, and makes it again from its backup.
func (k killedOperatorTest) bootstrap() {
	(&dbUnderLoad{DB: k.DB, t: k.t}).backUpOnce(k.backup)
	k.Kubectl("delete", "database", harness.Orders, "--cascade=foreground")
	d := harness.NewDatabase(k.Resource.Spec.Engine, 3)
	d.Spec.Bootstrap = &v1alpha1.Bootstrap{From: v1alpha1.RestoreSource{BackupRef: v1alpha1.ObjectName(k.backup.Name)}}
	*k.Resource = *d

	k.killDuring(func() {
		k.Create(k.Resource)
		// An application starts as soon as it has its Secret. No restore may come after that.
		k.Soon("the Secret for applications", func(t *assert.CollectT) { k.Get(t, harness.Orders+"-app", &corev1.Secret{}) })
		assert.Equal(k.t, "1", k.AppSQL(selectNotes))
		k.AppSQL("INSERT INTO notes VALUES (2)")
		k.AwaitWhole()
	}, "POST configmaps", "POST secrets", "POST statefulsets", "POST databaserestores", "POST jobs", "PATCH databaserestores")

	assert.Equal(k.t, v1alpha1.BootstrapRestored, k.Resource.Status.Bootstrap.State)
	assert.Equal(k.t, k.backup.Status.Backups[0].ID, k.Resource.Status.Bootstrap.BackupID)
	k.AwaitOnAll(selectNotes, "1\n2")
	k.checkLogins()
}

func (k killedOperatorTest) rotation() {
	k.underLoad(func(c *dbUnderLoad) {
		replaced, epoch := c.replacedSince(), c.Record(c.t).Epoch
		k.killDuring(func() { c.rotate(func() {}) }, "PUT secrets", "PATCH databases")
		assert.Empty(c.t, replaced())
		assert.Equal(c.t, epoch, c.Record(c.t).Epoch)
	})
}

func (k killedOperatorTest) rollout() {
	k.underLoad(func(c *dbUnderLoad) {
		epoch := c.Record(c.t).Epoch
		k.killDuring(func() {
			c.change(func(spec *v1alpha1.DatabaseSpec) {
				spec.Parameters, spec.Pod.Labels = c.day2().restarted, map[string]string{"rolled": "out"}
			})
			c.awaitRolledOut()
		}, "PUT configmaps", "PUT statefulsets", "DELETE pods", "PATCH pods")
		c.AwaitOnAll(c.day2().show, c.day2().shown)
		for _, member := range c.Members() {
			assert.Equal(c.t, "out", c.Pod(member).Labels["rolled"], member)
		}
		assert.Equal(c.t, epoch+1, c.Record(c.t).Epoch, "one switchover")
	})
}

func (k killedOperatorTest) upgrade() {
	k.underLoad(func(c *dbUnderLoad) {
		c.Get(c.t, k.backup.Name, k.backup)
		backups, upgraded := len(k.backup.Status.Backups), `^(PostgreSQL )?`+c.day2().next+`\.`
		k.killDuring(func() {
			replicas := c.Replicas()
			c.change(func(spec *v1alpha1.DatabaseSpec) { spec.Version = c.day2().next })
			// One member's upgrade can take most of a wait on a slow machine.
			for _, member := range slices.Backward(replicas) {
				c.Eventually("the new version on "+member, func(t *assert.CollectT) {
					version, _ := c.TrySQL(member, "SELECT version()")
					assert.Regexp(t, upgraded, version)
				})
			}
			c.awaitRolledOut()
		}, "POST jobs", "PATCH databasebackups", "PUT configmaps", "PUT statefulsets", "DELETE pods")
		for _, member := range c.Members() {
			assert.Regexp(c.t, upgraded, c.SQLOn(member, "SELECT version()"), member)
		}
		c.Get(c.t, k.backup.Name, k.backup)
		assert.Len(c.t, k.backup.Status.Backups, backups+1, "one backup before the upgrade")
	})
}
