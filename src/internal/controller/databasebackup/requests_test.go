package databasebackup

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller/controllertest"
	"github.com/holdfast-db/holdfast/src/internal/controller/freshbackup"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs/jobstest"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/tests/kubeenv"
)

// ask has the Database make a request, or withdraw it for "", and waits until that is noted.
func (s *fixture) ask(id string) {
	jobstest.PlayDatabase(s.T, s, s.Key.Namespace, "db", v1alpha1.DatabaseStatus{Primary: "db-0", BackupRequest: id})
	kubeenv.Eventually(s.T, func() bool {
		noted := s.Resource().Status.Requests
		return len(noted) == 0 && id == "" || len(noted) == 1 && noted[0].ID == id
	})
}

func (s *fixture) answerTo(id string) (outcome freshbackup.Outcome) {
	kubeenv.Eventually(s.T, func() bool {
		outcome = freshbackup.Of(id, *s.Resource())
		return outcome.Waiting == ""
	})
	return outcome
}

func TestARequestGetsOneRunThatBeginsAfterIt(t *testing.T) {
	s := newFixture(t)
	s.primary("db-0")
	earlier := s.apply(ofDatabase).ready().fire()
	s.SetMain(earlier, controllertest.Running)
	s.Settle()

	s.ask("one")
	s.NoNewJob(jobs.RoleRun)
	s.Finish(earlier, backedUp("too-early"))
	run := s.NextJob(jobs.RoleRun)
	require.NoError(t, s.StopOperator())
	s.Finish(run, backedUp("fresh"))
	s.StartOperator(t, controllertest.HighCheckLimit)

	assert.Equal(t, freshbackup.Outcome{Backups: "backup fresh of DatabaseBackup orders"}, s.answerTo("one"))
	s.NoNewJob(jobs.RoleRun)
	s.ask("")
	assert.Equal(t, []string{"fresh"}, controllertest.SpecOf(t, s.cronJob().Spec.JobTemplate.Spec.Template.Spec).Backup.Keep.IDs)
}

func TestARequestIsAnsweredWithWhatKeepsItFromABackup(t *testing.T) {
	t.Parallel()
	s := newFixture(t)
	s.primary("db-0")
	s.apply(ofDatabase, func(b *v1alpha1.DatabaseBackup) { b.Spec.Suspend = true })

	s.ask("check")
	s.Finish(s.NextJob(jobs.RoleCheck), controllertest.Failed(fault.Unreachable, "no such bucket"))
	assert.Contains(t, s.answerTo("check").Failure, "no such bucket")

	s.ask("run")
	s.Finish(s.NextJob(jobs.RoleCheck), passed("16"))
	s.Finish(s.NextJob(jobs.RoleCheck), passed("16"))
	s.Finish(s.NextJob(jobs.RoleRun), controllertest.Failed(fault.Unreachable, "connection reset"))
	assert.Contains(t, s.answerTo("run").Failure, "connection reset")

	s.ask("pod")
	s.SetMain(s.NextJob(jobs.RoleRun), controllertest.Unpullable)
	assert.Contains(t, s.answerTo("pod").Failure, "cannot be pulled")

	other := s.beside("never").apply(ofDatabase, func(b *v1alpha1.DatabaseBackup) { b.Spec.Schedule = "0 0 31 2 *" })
	assert.Contains(t, other.answerTo("pod").Failure, "never fires")
	assert.Nil(t, other.Resource().Status.PendingRun)
}
