package databasebackup

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/controllertest"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
)

func ago(d time.Duration) *metav1.Time { return controller.Timestamp(noon.Add(-d)) }

// healthy returns a state whose check passed, and whose backup of last night is verified.
func healthy(t *testing.T, edits ...func(*v1alpha1.DatabaseBackup)) reconcileState {
	t.Helper()
	s := newState(t, edits...)
	s.Status.ScheduledSince = ago(30 * day)
	s.Status.LastCheck = &v1alpha1.JobOutcome{Job: "check", Time: *ago(30 * day), Inputs: s.inputsDigest(), Image: "postgres:16"}
	s.Status.Catalog = v1alpha1.Catalog{
		LastBackupTime:   ago(10 * time.Hour),
		LastVerifiedTime: ago(10 * time.Hour),
		Verdict:          &v1alpha1.Verdict{BackupID: "b1", Reason: "RowsMatch"},
	}
	return s
}

func TestConditionsFollowFromTheStatus(t *testing.T) {
	denied := &v1alpha1.Problem{Reason: "PermissionDenied"}
	for name, c := range map[string]struct {
		change func(reconcileState)
		// want lists the conditions that differ from those of a healthy resource.
		want string
	}{
		"nothing checked yet": {
			func(s reconcileState) { s.Status = v1alpha1.DatabaseBackupStatus{} },
			"Ready=Unknown/Checking Verified=Unknown/NoBackup Reconciling=True/Checking",
		},
		"before the first run": {
			func(s reconcileState) { s.Status.Catalog, s.Status.ScheduledSince = v1alpha1.Catalog{}, ago(time.Hour) },
			"Verified=Unknown/NoBackup",
		},
		"checked only in Holdfast's image": {
			func(s reconcileState) { s.Status.LastCheck.Image = "" },
			"Ready=Unknown/Checking Reconciling=True/Checking",
		},
		"checked again with the same inputs": {
			func(s reconcileState) { s.Status.Jobs = []v1alpha1.JobStatus{{Role: jobs.RoleCheck}} },
			"",
		},
		"a failed check": {
			func(s reconcileState) { s.Status.LastCheck.Failure = denied },
			"Ready=False/PermissionDenied Degraded=True/PermissionDenied Reconciling=True/ProgressingWithRetry",
		},
		"a failed check of other inputs": {
			func(s reconcileState) { s.Status.LastCheck.Failure, s.Spec.Databases = denied, []string{"other"} },
			"Ready=Unknown/Checking Reconciling=True/Checking",
		},
		"a check that found a newer server": {
			func(s reconcileState) {
				s.Status.LastCheck.Failure, s.Status.Server.Major = &v1alpha1.Problem{Reason: "ToolTooOld"}, "17"
			},
			"Ready=Unknown/Checking Reconciling=True/Checking",
		},
		"a server without a stock image": {
			func(s reconcileState) {
				r := passed("8")
				r.Server.Flavor, r.Repository = "other", nil
				s.recordEnd(jobs.EndedJob{JobStatus: v1alpha1.JobStatus{Role: jobs.RoleCheck, Inputs: s.inputsDigest()},
					Outcome: jobs.Outcome{Report: &r}})
			},
			"Ready=False/Unsupported Degraded=True/Unsupported Reconciling=True/ProgressingWithRetry",
		},
		"a failed run": {
			func(s reconcileState) { s.Status.LastRun = &v1alpha1.JobOutcome{Failure: denied} },
			"Degraded=True/PermissionDenied",
		},
		"overdue": {
			func(s reconcileState) { s.Status.LastBackupTime = ago(27 * time.Hour) },
			"Ready=False/Overdue Degraded=True/Overdue",
		},
		"overdue without ever a backup": {
			func(s reconcileState) { s.Status.Catalog = v1alpha1.Catalog{} },
			"Ready=False/Overdue Degraded=True/Overdue Verified=Unknown/NoBackup",
		},
		"old backups found again": {
			func(s reconcileState) { s.Status.LastBackupTime, s.Status.ScheduledSince = ago(90*day), ago(time.Hour) },
			"",
		},
		"suspended": {
			func(s reconcileState) {
				s.Spec.Suspend, s.Status.LastCheck.Failure, s.Status.LastBackupTime = true, denied, ago(9*day)
				s.Status.Repository = s.repository()
				s.recordSchedule()
			},
			"Ready=True/Suspended",
		},
		"a mismatch": {
			func(s reconcileState) { s.Status.Verdict.Reason = "Mismatch" },
			"Degraded=True/Mismatch Verified=False/Mismatch",
		},
		"checksums by choice": {
			func(s reconcileState) { s.Status.Verdict.Reason = "ChecksumOnly" },
			"Verified=False/ChecksumOnly",
		},
		"always too large": {
			func(s reconcileState) { s.Status.Verdict.Reason, s.Status.LastVerifiedTime = "TooLarge", nil },
			"Verified=False/TooLarge",
		},
		"grown too large": {
			func(s reconcileState) { s.Status.Verdict.Reason = "TooLarge" },
			"Degraded=True/RestoreTestsStopped Verified=False/TooLarge",
		},
		"a newer backup without a verdict": {
			func(s reconcileState) { s.Status.Backups = []v1alpha1.Backup{{ID: "b2", State: "Unverified"}} },
			"Verified=False/Unverified",
		},
		"a warning": {
			func(s reconcileState) { s.Status.Warnings = []v1alpha1.Problem{{Reason: "Shrunk"}} },
			"Degraded=True/Shrunk",
		},
	} {
		const usual = "Ready=True/Scheduled Degraded=False/Healthy Progressing=False/Idle Verified=True/RowsMatch"
		s := healthy(t)
		c.change(s)
		var got []string
		for _, condition := range s.computeConditions(findings{}) {
			if short := fmt.Sprintf("%s=%s/%s", condition.Type, condition.Status, condition.Reason); !strings.Contains(usual, short) {
				got = append(got, short)
			}
		}
		assert.Equal(t, c.want, strings.Join(got, " "), name)
	}
}

func TestWhenABackupIsOverdue(t *testing.T) {
	s := healthy(t)
	last := s.Status.LastBackupTime
	assert.Equal(t, 26*time.Hour, s.overdueTime().Sub(last.Time))
	assert.Equal(t, 16*time.Hour, jobs.StoredJobs{}.WakeAfter(nil, nil, false, s.now, s.wakeTimes()...))

	s.Status.LastRun = &v1alpha1.JobOutcome{Time: metav1.NewTime(last.Add(3 * time.Hour))}
	assert.Equal(t, 29*time.Hour, s.overdueTime().Sub(last.Time), "a long run is not late every night")

	s.Spec.MaxAge = &metav1.Duration{Duration: 25 * time.Hour}
	assert.Equal(t, 25*time.Hour, s.overdueTime().Sub(last.Time))
}

func TestASlotThatSummerTimeSkipsIsNotOverdue(t *testing.T) {
	s := healthy(t, func(b *v1alpha1.DatabaseBackup) { b.Spec.TimeZone = "Europe/Berlin" })
	s.Status.LastBackupTime = controller.Timestamp(time.Date(2031, time.March, 29, 1, 0, 5, 0, time.UTC))
	assert.Equal(t, time.Date(2031, time.March, 31, 2, 0, 0, 0, time.UTC), s.overdueTime())
}

func TestAFailedCheckBacksOff(t *testing.T) {
	for failures, want := range map[int32]time.Duration{1: 10 * time.Second, 2: 20 * time.Second, 5: 160 * time.Second,
		9000: 3 * time.Minute} {
		s := healthy(t)
		last := s.Status.LastCheck
		last.Time, last.Failure, last.Failures = *ago(0), &v1alpha1.Problem{Reason: "Unreachable"}, failures
		assert.Equal(t, noon.Add(want), s.checkTime())
	}
}

func TestAnUnpullableImageDoesNotKeepANewServerFromBeingFound(t *testing.T) {
	s := healthy(t)
	s.Status.LastCheck.Failure = &v1alpha1.Problem{Reason: controller.ImagePullBackOff}
	s.Spec.Connection.Host = "older"
	next, err := s.nextJob()
	require.NoError(t, err)
	assert.Equal(t, testConfig.Pods.Image, controllertest.ImageOf(next))
}

func TestALateCheckDoesNotHideTheBackupOfARun(t *testing.T) {
	s := healthy(t)
	s.Status.LastRun = &v1alpha1.JobOutcome{Time: *ago(0), Inputs: s.inputsDigest()}
	before, r := s.Status.Catalog, passed("16")
	r.Started = noon.Add(-time.Minute)
	s.recordEnd(jobs.EndedJob{JobStatus: v1alpha1.JobStatus{Role: jobs.RoleCheck, Inputs: s.inputsDigest()},
		Outcome: jobs.Outcome{Report: &r}})
	assert.Equal(t, before, s.Status.Catalog)
}
