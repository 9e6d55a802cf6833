//go:build e2e && release

package e2e_test

import (
	"context"
	"flag"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/e2e/harness"
)

var (
	oldChart = flag.String("old-chart", "", "the chart of the last release")
	oldImage = flag.String("old-image", "", "the image of the last release")
	newChart = flag.String("new-chart", "", "the chart of this release, which names its image")
)

// installation is a Database, and what a team keeps around it.
type installation struct {
	*dbUnderLoad
	backup  *v1alpha1.DatabaseBackup
	restore *v1alpha1.DatabaseRestore
	// app is nil for MySQL.
	app *v1alpha1.AppInstance
}

// It needs a cluster without Holdfast, and `make distcheck` gives it one.
func TestAnUpgradeFromTheLastReleaseAndARollbackDisturbNothing(t *testing.T) {
	repository, tag, _ := strings.Cut(strings.Replace(*oldImage, "/holdfast:", "/holdfast ", 1), " ")
	helm(t, "install", "holdfast", *oldChart, "--create-namespace", "--set-string", "image.repository="+repository+",image.tag="+tag)
	all := []*installation{startInstallation(t, "postgres"), startInstallation(t, "mysql")}
	each := func(step func(*installation)) {
		for _, i := range all {
			step(i)
		}
	}
	undisturbedBy := func(args ...string) {
		t.Log("helm", args)
		var checks []func()
		each(func(i *installation) { checks = append(checks, i.beginUndisturbed()) })
		helm(t, args...)
		each((*installation).awaitOperator)
		each(func(i *installation) { i.RequestBackup(i.backup) })
		each(func(i *installation) { i.AwaitVerified(i.backup) })
		for _, check := range checks {
			check()
		}
		each((*installation).checkNothingRunsAgain)
	}
	upgrade := []string{"upgrade", "holdfast", *newChart, "--set-string", "pooler.image=pgbouncer:debian"}

	undisturbedBy(upgrade...)
	each((*installation).failOverWithTheSameAgents)

	each((*installation).replaceAReplica)
	undisturbedBy("rollback", "holdfast", "1")
	each((*installation).failOverWithTheSameAgents)

	undisturbedBy(upgrade...)
	each((*installation).useNewFeatures)

	each((*installation).dropNewFeatures)
	undisturbedBy("rollback", "holdfast", "1")
	each((*installation).failOverWithTheSameAgents)
	each(func(i *installation) { i.checkEveryMember() })
}

func helm(t *testing.T, args ...string) {
	t.Helper()
	said, err := exec.CommandContext(t.Context(), "helm", append(args, "--namespace", harness.OperatorNamespace, "--wait")...).CombinedOutput()
	require.NoError(t, err, "%s", said)
}

func startInstallation(t *testing.T, engine string) *installation {
	n, i := harness.Alone(t), &installation{backup: harness.NewBackup()}
	i.backup.Spec.Connection, i.backup.Spec.ClusterRef = nil, harness.Orders
	if engine == "postgres" {
		store := n.Another()
		store.StartS3()
		i.backup.Spec.Destination = store.BucketFor(n)
		i.app = &v1alpha1.AppInstance{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: v1alpha1.AppInstanceSpec{
			Image: "postgres:16", Command: []string{"sh", "-c", "trap exit TERM; sleep infinity & wait"}, ClusterRef: harness.Orders,
			Migrate: &v1alpha1.Migrate{Command: []string{"sh", "-c", appMigrate}, BackupRef: v1alpha1.ObjectName(i.backup.Name)},
			Pod:     v1alpha1.Pod{SecurityContext: &corev1.PodSecurityContext{RunAsUser: new(int64(999))}},
		}}
	}
	n.Create(i.backup)
	i.dbUnderLoad = startLoad(t, harness.NativeNode(t), n.StartDatabase(harness.NewDatabase(engine, 3)))
	n.AwaitCondition(i.backup, v1alpha1.ReadyCondition)
	if i.app != nil {
		n.Create(i.app)
		i.awaitApp()
		n.AwaitVerified(i.backup)
	}
	i.AppSQL(createNotes)
	taken := n.BackUpNow(i.backup)

	i.restore = &v1alpha1.DatabaseRestore{ObjectMeta: metav1.ObjectMeta{Name: "undo"}, Spec: v1alpha1.DatabaseRestoreSpec{
		From:   v1alpha1.RestoreSource{BackupRef: v1alpha1.ObjectName(i.backup.Name), BackupID: taken.ID},
		Tables: []string{map[string]string{"postgres": "public.notes", "mysql": "notes"}[engine]}, IfExists: v1alpha1.IfExistsReplace,
	}}
	n.AwaitRestore(i.restore)
	i.AppSQL("INSERT INTO notes VALUES (2)")
	return i
}

func (i *installation) awaitApp() {
	if i.app != nil {
		i.Await(i.app, "the application", func(c *assert.CollectT) {
			assert.True(c, meta.IsStatusConditionTrue(i.app.Status.Conditions, v1alpha1.ReadyCondition), i.app.Status.Summary)
		})
	}
}

// beginUndisturbed returns a check that no lasting pod has restarted since, and that one session has had every commit acknowledged.
func (i *installation) beginUndisturbed() (check func()) {
	pods := func() (list []string) {
		var all corev1.PodList
		require.NoError(i.t, i.Client.List(i.t.Context(), &all))
		for _, pod := range all.Items {
			if pod.Spec.RestartPolicy == corev1.RestartPolicyAlways {
				list = append(list, fmt.Sprint(pod.Name, " ", pod.UID, " ", pod.Status.ContainerStatuses[0].RestartCount))
			}
		}
		return list
	}
	before, epoch, session := pods(), i.Record(i.t).Epoch, i.logIn("app", "rw")
	ctx, stop := context.WithCancel(i.t.Context())
	var writer errgroup.Group
	writer.Go(func() (err error) {
		for ; ctx.Err() == nil && err == nil; time.Sleep(50 * time.Millisecond) {
			err = i.ledger.Commit(i.t.Context(), session, false)
		}
		return err
	})
	return func() {
		i.awaitRolledOut()
		stop()
		assert.NoError(i.t, writer.Wait())
		assert.Equal(i.t, before, pods())
		assert.Equal(i.t, epoch, i.Record(i.t).Epoch)
	}
}

// awaitOperator waits until the installed release has put its image in the Database's and the backup's templates.
func (i *installation) awaitOperator() {
	image := i.Kubectl("get", "deployment", "holdfast", "--namespace", harness.OperatorNamespace, "--output=jsonpath={..image}")
	i.Eventually("the operator to take over", func(c *assert.CollectT) {
		set := &appsv1.StatefulSet{}
		i.Get(c, harness.Orders, set)
		assert.Equal(c, image, set.Spec.Template.Spec.InitContainers[0].Image)
		assert.Equal(c, image, i.CronJob(i.backup).Spec.JobTemplate.Spec.Template.Spec.InitContainers[0].Image)
	})
	i.AwaitCondition(i.backup, v1alpha1.ReadyCondition)
}

func (i *installation) checkNothingRunsAgain() {
	const notes = "1\n2"
	assert.Equal(i.t, notes, i.AppSQL(selectNotes))
	i.Kubectl("delete", "dbrestore", i.restore.Name)
	i.AwaitRestore(i.restore)
	assert.Equal(i.t, notes, i.AppSQL(selectNotes), "after the finished restore is applied again")
	if i.awaitApp(); i.app != nil {
		assert.Equal(i.t, "16", i.SQLOn(i.Primary(), selectMigrations))
	}
}

// failOverWithTheSameAgents replaces no pod, so each member keeps the agent of the release that started it.
func (i *installation) failOverWithTheSameAgents() {
	replaced, before := i.replacedSince(), i.Record(i.t)
	heal := i.node.CutOff(i.Pod(before.Primary))
	i.AwaitFailover(before)
	heal()
	i.awaitRolledOut()
	i.Promote(i.Replicas()[0])
	i.awaitRolledOut()
	assert.Empty(i.t, replaced())
}

// replaceAReplica gives one member the new agent, as a drain of its node would.
func (i *installation) replaceAReplica() {
	member := i.Replicas()[0]
	i.Kubectl("delete", "pod", member)
	i.awaitRolledOut()
	require.NotEqual(i.t, *oldImage, i.Pod(member).Spec.InitContainers[0].Image)
	require.Equal(i.t, *oldImage, i.Pod(i.Primary()).Spec.InitContainers[0].Image)
}

// useNewFeatures has each engine restart for another cause: PostgreSQL for all at once, and MySQL for the archive alone.
func (i *installation) useNewFeatures() {
	restarts, began := i.countRestarts(), time.Now()
	a := archivedDatabase{i.DB, i.t, i.backup}
	declare := func(spec *v1alpha1.DatabaseSpec) {
		spec.TLS.Required = true
		spec.Users = []v1alpha1.DatabaseUser{{Name: "reader", Access: []v1alpha1.DatabaseAccess{{Database: "app", Level: v1alpha1.AccessReadOnly}}}}
	}
	if a.isPostgres() {
		i.change(func(spec *v1alpha1.DatabaseSpec) {
			declare(spec)
			spec.Pooler, spec.Parameters = &v1alpha1.Pooler{}, parameters{"wal_level": "logical"}
		})
	}
	i.Edit(i.backup, func() { i.backup.Spec.PointInTime = archivedBackup().Spec.PointInTime })
	a.awaitWindow("a proof", began, func(w *v1alpha1.RecoveryWindow) *metav1.MicroTime { return w.ProvenTo })
	i.change(declare)
	i.awaitRolledOut()
	for member, count := range restarts() {
		assert.LessOrEqual(i.t, count, 1, "the new pods of %s", member)
	}

	i.Kubectl("wait", "--for=create", "secret/orders-user-reader", "--timeout=3m")
	reader := i.logIn("user-reader", map[bool]string{true: "pooler", false: "rw"}[a.isPostgres()])
	sum, err := reader.Value(i.t.Context(), "SELECT sum(n) FROM notes")
	require.NoError(i.t, err)
	assert.Equal(i.t, "3", sum)
	assert.ErrorContains(i.t, reader.Exec(i.t.Context(), "DELETE FROM notes"), "denied")

	moment := time.Now()
	time.Sleep(time.Second)
	i.AppSQL("DROP TABLE notes")
	a.awaitArchived(moment)
	a.restoreAt("notes", moment, func(spec *v1alpha1.DatabaseRestoreSpec) {
		// In MySQL, the first restore has set its table aside in another database.
		spec.Databases, spec.Tables = []v1alpha1.RestoreDatabase{{Name: "app"}}, i.restore.Spec.Tables
	})
	assert.Equal(i.t, "1\n2", i.AppSQL(selectNotes))
}

// countRestarts returns a function that says how many new pods each member has had since.
func (i *installation) countRestarts() func() map[string]int {
	ctx, stop := context.WithCancel(i.t.Context())
	seen := map[string][]types.UID{}
	look := func() {
		pods, _ := i.MemberPods(ctx) // a pod outlasts many looks
		for _, pod := range pods {
			if !slices.Contains(seen[pod.Name], pod.UID) {
				seen[pod.Name] = append(seen[pod.Name], pod.UID)
			}
		}
	}
	look()
	var watcher errgroup.Group
	watcher.Go(func() error {
		for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
			look()
		}
		return nil
	})
	return func() map[string]int {
		stop()
		require.NoError(i.t, watcher.Wait())
		counts := map[string]int{}
		for member, uids := range seen {
			counts[member] = len(uids) - 1
		}
		i.t.Log("new pods:", counts)
		return counts
	}
}

// dropNewFeatures does what the manual asks for before a rollback.
func (i *installation) dropNewFeatures() {
	i.Kubectl("delete", "dbrestore", "notes")
	i.Edit(i.backup, func() { i.backup.Spec.PointInTime = nil })
	i.Await(i.backup, "the streamer to stop", func(c *assert.CollectT) { assert.Nil(c, i.backup.Status.Streamer) })
	i.change(func(spec *v1alpha1.DatabaseSpec) { spec.Users, spec.Pooler, spec.TLS.Required = nil, nil, false })
	i.awaitRolledOut()
	i.Eventually("only the application's Deployment to be left", func(c *assert.CollectT) {
		assert.NotRegexp(c, "pooler|stream", i.Kubectl("get", "deployments,pods", "--output=name"))
	})
}
