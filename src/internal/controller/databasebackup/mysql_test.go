package databasebackup

import (
	"testing"

	"github.com/fluxcd/pkg/runtime/conditions"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller/controllertest"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs/jobstest"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
)

func serverReport(flavor, major string) report.Report {
	r := passed(major)
	r.Server.Flavor = flavor
	return r
}

func TestABackupTakesEngineAndPortFromADatabaseThatComesLater(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply(ofDatabase)
	s.Await(v1alpha1.ReadyCondition, metav1.ConditionUnknown, jobs.DatabaseNotFound)
	jobstest.PlayMySQL(t, s, s.Key.Namespace, "db", v1alpha1.DatabaseStatus{Primary: "db-0"})

	want := controllertest.SpecOf(t, s.readyFor(serverReport("mysql", "8.4")).cronJob().Spec.JobTemplate.Spec.Template.Spec).Connection
	assert.Equal(t, "mysql", want.Engine)
	assert.EqualValues(t, 3306, want.Port)

	s.primary("")
	s.Settle()
	pod := s.cronJob().Spec.JobTemplate.Spec.Template.Spec
	assert.Equal(t, want, controllertest.SpecOf(t, pod).Connection, "a failover changes nothing")
	assert.Equal(t, "mysql:8.4", pod.Containers[0].Image)
}

func TestARunFollowsTheServerToAnotherFlavor(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply(func(b *v1alpha1.DatabaseBackup) { b.Spec.Connection.Engine = "mysql" }).readyFor(serverReport("mariadb", "10.11"))
	run := s.fire()
	assert.Equal(t, "mariadb:10.11", controllertest.ImageOf(run))
	wrongTools := controllertest.Failed(fault.ToolMissing, "the server is MySQL, and the tools are MariaDB's")
	wrongTools.Server = serverReport("mysql", "9").Server
	s.Finish(run, wrongTools)

	s.Finish(s.NextJob(jobs.RoleCheck), serverReport("mysql", "9"))
	again := s.NextJob(jobs.RoleRun)
	assert.Equal(t, "mysql:9", controllertest.ImageOf(again))
	assert.True(t, conditions.IsFalse(s.Resource(), v1alpha1.DegradedCondition))

	s.Finish(again, wrongTools)
	s.Await(v1alpha1.DegradedCondition, metav1.ConditionTrue, "ToolMissing")
	s.NoNewJob(jobs.RoleRun)
}

func TestARunThatCouldNotTestItsRestoreIsRepeatedOnceInTheRightImage(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply(func(b *v1alpha1.DatabaseBackup) { b.Spec.Connection.Engine = "mysql" }).readyFor(serverReport("mysql", "8.4"))
	untested := func(id string) report.Report {
		r := backedUp(id)
		r.Server, r.Repository.Verdict.Reason, r.Repository.Backups[0].State = serverReport("mysql",
			"9").Server, fault.ChecksumOnly, report.Checksummed
		return r
	}
	s.Finish(s.fire(), untested("b1"))

	s.Finish(s.NextJob(jobs.RoleCheck), serverReport("mysql", "9"))
	again := s.NextJob(jobs.RoleRun)
	assert.Equal(t, "mysql:9", controllertest.ImageOf(again))

	s.Finish(again, untested("b2"))
	s.Await(v1alpha1.VerifiedCondition, metav1.ConditionFalse, "ChecksumOnly")
	s.NoNewJob(jobs.RoleRun)
}
