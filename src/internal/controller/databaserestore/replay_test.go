package databaserestore

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/controllertest"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs/jobstest"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

const fromAMoment = `from: {destination: {url: "s3://backups"}, name: nightly, at: "2026-03-01T15:02:59.25+01:00"}, ` + target

func scratchOf(j *batchv1.Job) corev1.Container {
	return seq.Find(j.Spec.Template.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == controller.ScratchContainer })
}

func TestAMomentIsReplayedInTheSourcesVersionAndRestoredWithTheTargetsTools(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply(fromAMoment)
	plan := s.NextJob(jobs.RolePlan)
	assert.WithinDuration(t, time.Date(2026, time.March, 1, 14, 2, 59, 25e7, time.UTC), s.specOf(plan).Restore.At, 0)
	found := planned()
	found.Restore.ReplayMajor, found.Restore.ReplayBytes = "15", 3<<30
	s.Finish(plan, found)

	restore := s.NextJob(jobs.RoleRestore)
	assert.Contains(t, controllertest.ImageOf(restore), "postgres:17")
	assert.Contains(t, scratchOf(restore).Image, "postgres:15")
	assert.Equal(t, "3Gi", new(scratchOf(restore).Resources.Requests[corev1.ResourceEphemeralStorage]).String())
}

func TestAMomentOutsideTheWindowStallsWithTheWayOut(t *testing.T) {
	t.Parallel()
	s := newFixture(t).apply(fromAMoment)
	s.Finish(s.NextJob(jobs.RolePlan), controllertest.Failed(fault.OutsideWindow, "it is in a gap"))
	assert.Contains(t, s.Await(v1alpha1.StalledCondition, metav1.ConditionTrue, string(fault.OutsideWindow)).Status.Summary, "from.at")
}

func TestABootstrapPutsTheLatestFilesOnTheFirstVolume(t *testing.T) {
	t.Parallel()
	s := newFixture(t).createBackupOfDatabase()
	db := jobstest.PlayDatabase(t, s, s.Key.Namespace, "db", v1alpha1.DatabaseStatus{
		Bootstrap: &v1alpha1.BootstrapStatus{State: v1alpha1.BootstrapPending, ID: "birth", MayUseFiles: true},
	})
	createBootstrapRestore(t, s, db)

	plan := s.NextJob(jobs.RolePlan)
	told := s.specOf(plan)
	assert.True(t, told.Restore.Latest)
	assert.Equal(t, "16", told.Restore.Files.Major)
	assert.Zero(t, told.Connection, "no server runs yet")
	found := planned()
	found.Server, found.Restore.ToolsMajor, found.Restore.ReplayMajor, found.Restore.Files = nil, "", "16", true
	s.Finish(plan, found)

	restore := s.NextJob(jobs.RoleRestore)
	assert.Contains(t, scratchOf(restore).Image, "postgres:16")
	assert.Contains(t, restore.Spec.Template.Spec.String(), "ClaimName:data-db-0")
}

func TestOnErrorIsSuggestedOnlyWhereItCanReachTheTime(t *testing.T) {
	for message, suggested := range map[string]bool{
		"it is after the recovery window":                  false,
		"a restore that keeps going tries it all the same": true,
		"to do without it, name the backup, or keep going": true,
	} {
		remedy := reconcileState{}.remedy(&v1alpha1.Problem{Reason: string(fault.OutsideWindow), Message: message}, true)
		assert.Equal(t, suggested, strings.Contains(remedy, "onError"), message)
	}
}
