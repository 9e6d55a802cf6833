package databasebackup

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs/jobstest"
)

func TestNoBackupRunsWhileTheDatabaseIsBeingFilledThoughItWasCheckedBefore(t *testing.T) {
	t.Parallel()
	s := newFixture(t)
	s.primary("db-0")
	s.apply(ofDatabase).ready()

	jobstest.PlayDatabase(t, s, s.Key.Namespace, "db",
		v1alpha1.DatabaseStatus{Bootstrap: &v1alpha1.BootstrapStatus{State: v1alpha1.BootstrapPending}})

	s.Await(v1alpha1.ReadyCondition, metav1.ConditionUnknown, jobs.DatabaseBootstrapping)
	assert.True(t, *s.cronJob().Spec.Suspend)
	s.Annotate(v1alpha1.BackupNowAnnotation)
	s.NoNewJob(jobs.RoleRun)
}
