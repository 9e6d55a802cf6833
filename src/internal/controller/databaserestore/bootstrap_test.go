package databaserestore

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/controllertest"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs/jobstest"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

func TestOnlyItsOwnRestoreReachesADatabaseThatIsBeingFilled(t *testing.T) {
	t.Parallel()
	s := newFixture(t).createBackupOfDatabase()
	status := v1alpha1.DatabaseStatus{Bootstrap: &v1alpha1.BootstrapStatus{State: v1alpha1.BootstrapPending, ID: "birth"}}
	db := jobstest.PlayDatabase(t, s, s.Key.Namespace, "db", status)
	createBootstrapRestore(t, s, db)
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionUnknown, jobs.DatabaseNotReady)

	status.Primary = "db-0"
	jobstest.PlayDatabase(t, s, s.Key.Namespace, "db", status)
	plan := s.NextJob(jobs.RolePlan)
	assert.Equal(t, "app", s.specOf(plan).Restore.NewOwner)
	assert.Regexp(t, "-birth$", s.specOf(plan).Restore.Key)
	s.Finish(plan, controllertest.Failed(fault.RepositoryEmpty, "the repository has no backup"))
	assert.Contains(t, s.Await(v1alpha1.StalledCondition, metav1.ConditionTrue,
		string(fault.RepositoryEmpty)).Status.Summary, "ifNoBackup: Empty")

	other := fixture{s.Sibling("other")}.apply(fromBackupRef)
	other.Await(v1alpha1.ReadyCondition, metav1.ConditionUnknown, jobs.DatabaseBootstrapping)
	assert.Empty(t, other.Jobs(jobs.RolePlan))
}

func TestABootstrapWhoseJobsNeedTheAppSecretSaysSo(t *testing.T) {
	t.Parallel()
	s := newFixture(t)
	backup := s.createBackup(`pod: {sidecars: [{name: proxy, image: "p:1",
env: [{name: PASSWORD, valueFrom: {secretKeyRef: {name: db-app, key: password}}}]}]}`)
	db := jobstest.PlayDatabase(t, s, s.Key.Namespace, "db", v1alpha1.DatabaseStatus{
		Primary: "db-0", Bootstrap: &v1alpha1.BootstrapStatus{State: v1alpha1.BootstrapPending, ID: "first"},
	})
	createBootstrapRestore(t, s, db)
	assert.Regexp(t, "sidecar proxy .* Secret db-app",
		s.Await(v1alpha1.ReadyCondition, metav1.ConditionFalse, controller.AppSecretWithheld).Status.Summary)

	patch := client.MergeFrom(backup.DeepCopy())
	backup.Spec.Pod.Sidecars[0].Env[0].ValueFrom.SecretKeyRef.Optional = new(true)
	require.NoError(t, s.Patch(t.Context(), backup, patch))
	s.NextJob(jobs.RolePlan)
}

// createBootstrapRestore makes the DatabaseRestore that a Database makes for its bootstrap.
func createBootstrapRestore(t *testing.T, s fixture, db *v1alpha1.Database) {
	t.Helper()
	own := &v1alpha1.DatabaseRestore{
		ObjectMeta: controller.Owner{Kind: v1alpha1.DatabaseKind, Object: db}.ChildMeta(s.Key.Name),
		Spec:       v1alpha1.DatabaseRestoreSpec{From: v1alpha1.RestoreSource{BackupRef: "nightly"}, ClusterRef: "db"},
	}
	own.Annotations[controller.BootstrapIDAnnotation] = db.Status.Bootstrap.ID
	require.NoError(t, s.Create(t.Context(), own))
}
