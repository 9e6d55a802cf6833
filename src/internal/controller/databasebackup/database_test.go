package databasebackup

import (
	"fmt"
	"testing"
	"time"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller/controllertest"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs/jobstest"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/tests/kubeenv"
)

func ofDatabase(b *v1alpha1.DatabaseBackup) { b.Spec.ClusterRef, b.Spec.Connection = "db", nil }

func (s *fixture) primary(member string) *v1alpha1.Database {
	return jobstest.PlayDatabase(s.T, s, s.Key.Namespace, "db", v1alpha1.DatabaseStatus{Primary: member})
}

func TestABackupWaitsForItsDatabaseAndGetsOnlyItsOwnPassword(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply(ofDatabase)
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionUnknown, jobs.DatabaseNotFound)
	s.primary("")
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionUnknown, jobs.DatabaseNotReady)
	assert.Empty(t, s.Jobs(jobs.RoleCheck))

	db := s.primary("db-0")
	pod := s.ready().cronJob().Spec.JobTemplate.Spec.Template.Spec
	c := controllertest.SpecOf(t, pod).Connection
	assert.Equal(t, []string{"db-rw." + s.Key.Namespace + ".svc", "backup-username", "", "verify-full", "ConfigMap", "db-ca"},
		[]string{c.Host, c.Keys.Username, c.Database, c.TLSMode, c.CA.Kind, c.CA.Name})
	secrets := map[string][]corev1.KeyToPath{}
	for _, v := range pod.Volumes {
		if v.Secret != nil {
			secrets[v.Secret.SecretName] = v.Secret.Items
		}
	}
	assert.Equal(t, map[string][]corev1.KeyToPath{"db-credentials": {
		{Key: "backup-username", Path: "backup-username"}, {Key: "backup-password", Path: "backup-password"},
	}}, secrets)

	require.NoError(t, s.Delete(t.Context(), db))
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionUnknown, jobs.DatabaseNotFound)
	s.primary("")
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionUnknown, jobs.DatabaseNotReady)
	assert.True(t, *s.cronJob().Spec.Suspend)
}

func TestAFailoverLeavesABackupReadyAndHoldsItsJobsBack(t *testing.T) {
	t.Parallel()
	s := newFixture(t)
	s.primary("db-0")
	s.apply(ofDatabase).ready()
	s.Annotate(fluxmeta.ReconcileRequestAnnotation)
	check := s.NextJob(jobs.RoleCheck)

	s.primary("")
	s.Finish(check, controllertest.Failed(fault.Unreachable, "connection refused"))
	s.Annotate(v1alpha1.BackupNowAnnotation)
	kubeenv.Eventually(t, func() bool {
		status := s.Resource().Status
		return status.LastCheck.Job == check.Name && status.PendingRun != nil
	})
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, reasonScheduled)
	assert.Empty(t, append(s.NewJobs(jobs.RoleCheck), s.NewJobs(jobs.RoleRun)...))
	assert.False(t, *s.cronJob().Spec.Suspend)

	s.primary("db-1")
	s.Finish(s.NextJob(jobs.RoleCheck), passed("16"))
	s.NextJob(jobs.RoleRun)
}

func TestABackupSaysThatDatabasesAreSwitchedOff(t *testing.T) {
	t.Parallel()
	s := reconcileState{DatabaseBackup: &v1alpha1.DatabaseBackup{}, config: testConfig}
	var err error
	_, s.databaseUnusable, err = jobs.Databases{}.Find(t.Context(), "shop", "db")
	require.NoError(t, err)

	ready := s.ready(findings{})

	assert.Equal(t, metav1.ConditionFalse, ready.Status)
	assert.Contains(t, ready.Message, "kinds.database")
}

func TestNoBackupIsOverdueFromAPauseUntilTheDatabaseHasResumed(t *testing.T) {
	t.Parallel()
	s := newFixture(t)
	s.primary("db-0")
	s.apply(ofDatabase).ready()
	for hour, phase := range []v1alpha1.DatabasePhase{v1alpha1.DatabasePaused, v1alpha1.DatabaseResuming} {
		jobstest.PlayDatabase(t, s, s.Key.Namespace, "db", v1alpha1.DatabaseStatus{Phase: phase})
		s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, jobs.DatabasePaused)
		s.MergePatch(fmt.Sprintf(`{"spec": {"schedule": "0 %d * * *"}}`, hour)) // so that a reconcile has seen the phase
		b := s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, jobs.DatabasePaused)
		assert.Zero(t, OverdueTime(b), phase)
		assert.True(t, *s.cronJob().Spec.Suspend, phase)
	}
	resumed := time.Now().Truncate(time.Second)
	s.primary("db-1")
	b := s.Await(v1alpha1.ReadyCondition, metav1.ConditionTrue, reasonScheduled)
	assert.False(t, b.Status.ScheduledSince.Time.Before(resumed))
	assert.False(t, *s.cronJob().Spec.Suspend)
}
