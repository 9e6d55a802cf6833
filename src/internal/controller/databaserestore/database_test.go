package databaserestore

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/controllertest"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs/jobstest"
)

func (s fixture) createBackupOfDatabase() fixture {
	require.NoError(s.T, s.Create(s.T.Context(), &v1alpha1.DatabaseBackup{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.Key.Namespace, Name: "nightly"},
		Spec:       v1alpha1.DatabaseBackupSpec{ClusterRef: "db", Schedule: "@daily", Suspend: true},
	}))
	return s
}

func TestARestoreWaitsForItsDatabaseAndKeepsNamesOnlyOnTheBackupsOwnServer(t *testing.T) {
	t.Parallel()
	for spec, target := range map[string]string{fromBackupRef: "db", fromBackupRef + ", clusterRef: other": "other"} {
		t.Run(target, func(t *testing.T) {
			t.Parallel()
			s := newFixture(t).createBackupOfDatabase().apply(spec)
			s.Await(v1alpha1.ReadyCondition, metav1.ConditionUnknown, jobs.DatabaseNotFound)
			assert.Empty(t, s.Jobs(jobs.RolePlan))

			jobstest.PlayDatabase(t, s, s.Key.Namespace, target, v1alpha1.DatabaseStatus{Primary: target + "-0"})

			got := s.specOf(s.restoring())
			c := got.Connection
			assert.Equal(t, []string{target + "-rw." + s.Key.Namespace + ".svc", "restore-username", "restore-password", "app"},
				[]string{c.Host, c.Keys.Username, c.Secret.Key, c.Database})
			assert.Equal(t, target == "db", got.Restore.KeepNames)
		})
	}
}

func TestARestoreIntoMySQLTakesItsEnginePortAndImage(t *testing.T) {
	t.Parallel()
	s := newFixture(t).createBackupOfDatabase().apply(fromBackupRef)
	jobstest.PlayMySQL(t, s, s.Key.Namespace, "db", v1alpha1.DatabaseStatus{Primary: "db-0"})
	plan := planned()
	plan.Server.Flavor, plan.Restore.ToolsMajor = "mysql", "8.4"
	s.Finish(s.NextJob(jobs.RolePlan), plan)

	restore := s.NextJob(jobs.RoleRestore)

	assert.Equal(t, "mysql:8.4", controllertest.ImageOf(restore))
	assert.Equal(t, "mysql", s.specOf(restore).Connection.Engine)
	assert.EqualValues(t, 3306, s.specOf(restore).Connection.Port)
}

func TestTheBackupsOwnDatabaseIsNotGivenToTheSuperuser(t *testing.T) {
	t.Parallel()
	s := newFixture(t).createBackupOfDatabase().apply(fromBackupRef + ", ownership: Target")
	r := s.Await(v1alpha1.StalledCondition, metav1.ConditionTrue, string(controller.InvalidSpec))
	assert.Contains(t, r.Status.Summary, "db-app")
	assert.Empty(t, s.Jobs(jobs.RolePlan))
}
