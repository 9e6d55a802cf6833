package appinstance

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/controllertest"
	"github.com/holdfast-db/holdfast/src/internal/controller/databasebackup"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs/jobstest"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/tests/kubeenv"
)

func TestMain(m *testing.M) {
	controllertest.Main(m, func(mgr manager.Manager, runner *jobs.Runner) error {
		backups := databasebackup.Config{Pods: controllertest.Pods, ScratchLimit: 16 << 30}
		return errors.Join(Setup(mgr, runner, clock.RealClock{}, controller.Everything()),
			databasebackup.Setup(mgr, runner, clock.RealClock{}, backups, controller.Everything()))
	})
}

// fixture also plays the controller of Deployments.
type fixture struct {
	*controllertest.Fixture[*v1alpha1.AppInstance]
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	return &fixture{controllertest.NewFixture(t, "appinstances", &v1alpha1.AppInstance{})}
}

func (s *fixture) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.Key.Namespace, Name: name}
}

func (s *fixture) apply(spec v1alpha1.AppInstanceSpec) {
	require.NoError(s.T, s.Create(s.T.Context(), &v1alpha1.AppInstance{ObjectMeta: s.meta(s.Key.Name), Spec: spec}))
}

func (s *fixture) setImage(image string) { s.MergePatch(`{"spec":{"image":"` + image + `"}}`) }

func (s *fixture) playDatabase(primary, revision string) *v1alpha1.Database {
	status := v1alpha1.DatabaseStatus{Primary: primary, Credentials: &v1alpha1.CredentialsStatus{Revision: revision}}
	return jobstest.PlayDatabase(s.T, s, s.Key.Namespace, "db", status)
}

// awaitDeployment waits until check's assertions hold.
func (s *fixture) awaitDeployment(check func(*assert.CollectT, *appsv1.Deployment)) *appsv1.Deployment {
	s.T.Helper()
	d := &appsv1.Deployment{}
	kubeenv.EventuallyWithT(s.T, func(c *assert.CollectT) {
		require.NoError(c, s.Get(s.T.Context(), s.Key, d))
		check(c, d)
	})
	return d
}

func (s *fixture) runs(image string) *appsv1.Deployment {
	s.T.Helper()
	return s.awaitDeployment(func(c *assert.CollectT, d *appsv1.Deployment) {
		assert.Equal(c, image, d.Spec.Template.Spec.Containers[0].Image)
	})
}

// rollOut waits for the Deployment to have the image, and then has all its pods come up.
func (s *fixture) rollOut(image string) *appsv1.Deployment {
	s.T.Helper()
	d := s.runs(image)
	n := *d.Spec.Replicas
	d.Status = appsv1.DeploymentStatus{ObservedGeneration: d.Generation, Replicas: n, UpdatedReplicas: n, ReadyReplicas: n,
		AvailableReplicas: n}
	require.NoError(s.T, s.Status().Update(s.T.Context(), d))
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, reasonAvailable)
	return d
}

func migrating(image string) v1alpha1.AppInstanceSpec {
	return v1alpha1.AppInstanceSpec{Image: image, ClusterRef: "db",
		Migrate: &v1alpha1.Migrate{Command: []string{"migrate", "up"}, BackupRef: "nightly"}}
}

// installed returns the fixture of shop:1, which has been migrated to and rolled out.
func installed(t *testing.T) *fixture {
	t.Helper()
	s := newFixture(t)
	s.playDatabase("db-0", "1")
	require.NoError(t, s.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: s.meta("db-record")}))
	require.NoError(t, s.Create(t.Context(), &v1alpha1.DatabaseBackup{
		ObjectMeta: s.meta("nightly"),
		Spec:       v1alpha1.DatabaseBackupSpec{ClusterRef: "db", Schedule: "0 2 1 1 *", Pod: v1alpha1.Pod{Image: "postgres:16"}},
	}))
	s.Finish(s.backupJob(jobs.RoleCheck), report.Report{Finished: time.Now()})
	s.apply(migrating("shop:1"))
	j := s.backUp("first")
	assert.Error(t, s.Get(t.Context(), s.Key, &appsv1.Deployment{}), "the first install migrates too")
	s.exit(j, 0)
	s.rollOut("shop:1")
	return s
}

// backupJob waits for the DatabaseBackup's next Job.
func (s *fixture) backupJob(role string) *batchv1.Job {
	s.T.Helper()
	var fresh []batchv1.Job
	kubeenv.EventuallyWithT(s.T, func(c *assert.CollectT) {
		b := &v1alpha1.DatabaseBackup{}
		require.NoError(c, s.Get(s.T.Context(), client.ObjectKey{Namespace: s.Key.Namespace, Name: "nightly"}, b))
		fresh = s.Sibling("nightly").NewJobs(role)
		assert.NotEmpty(c, fresh, "no new %s; status: %+v", role, b.Status)
	})
	require.Len(s.T, fresh, 1)
	s.MarkSeen(&fresh[0])
	return &fresh[0]
}

// backUp lets the requested run take a backup, and returns the migration's Job once that may run.
func (s *fixture) backUp(id string) *batchv1.Job {
	s.T.Helper()
	run := s.backupJob(jobs.RoleRun)
	require.Empty(s.T, s.NewJobs(roleMigrate))
	s.Finish(run, report.Report{BackupID: id, Finished: time.Now()})
	j := s.NextJob(roleMigrate)
	kubeenv.Eventually(s.T, func() bool {
		return s.Get(s.T.Context(), client.ObjectKeyFromObject(j), j) == nil && !*j.Spec.Suspend
	})
	return j
}

// exit ends a migration's command.
func (s *fixture) exit(j *batchv1.Job, code int32) {
	s.SetMain(j, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code}})
}

// recreate deletes the resource, plays the garbage collector, and applies the same spec again.
func (s *fixture) recreate() {
	app := s.Resource()
	require.NoError(s.T, s.Delete(s.T.Context(), app))
	require.NoError(s.T, s.StopOperator())
	for _, kind := range []client.Object{&appsv1.Deployment{}, &batchv1.Job{}} {
		require.NoError(s.T, s.DeleteAllOf(s.T.Context(), kind, client.InNamespace(s.Key.Namespace),
			client.MatchingLabels{controller.KindLabel: v1alpha1.AppInstanceKind}, controllertest.InBackground))
	}
	s.StartOperator(s.T, controllertest.HighCheckLimit)
	s.apply(app.Spec)
}
