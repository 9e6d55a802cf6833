package plugin

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller/contract"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

var now = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

// change makes the next version of a resource.
type change func(*v1alpha1.DatabaseBackup)

func asks(request string) change {
	return func(b *v1alpha1.DatabaseBackup) {
		metav1.SetMetaDataAnnotation(&b.ObjectMeta, v1alpha1.BackupNowAnnotation, request)
	}
}

func handles(request, job string) change {
	return func(b *v1alpha1.DatabaseBackup) {
		b.Status.LastHandledBackupNow, b.Status.PendingRun = request, &v1alpha1.PendingRun{Job: job, OnDemand: true}
	}
}

func starts(job string, obstacle *v1alpha1.Problem) change {
	return func(b *v1alpha1.DatabaseBackup) {
		b.Status.Jobs = []v1alpha1.JobStatus{{Name: job, Role: contract.RoleRun, OnDemand: true, Obstacle: obstacle}}
		if pending := b.Status.PendingRun; pending != nil && pending.Job == job {
			b.Status.PendingRun = nil
		}
	}
}

func takes(id string) change {
	return func(b *v1alpha1.DatabaseBackup) {
		fails(nil)(b)
		b.Status.Backups = append([]v1alpha1.Backup{{ID: id, OnDemand: true}}, b.Status.Backups...)
	}
}

func fails(failure *v1alpha1.Problem) change {
	return func(b *v1alpha1.DatabaseBackup) {
		b.Status.Jobs[0].Ended = true
		b.Status.LastRun = &v1alpha1.JobOutcome{Job: b.Status.Jobs[0].Name, Failure: failure}
	}
}

func isReplacedBy(job string, failure *v1alpha1.Problem, notBefore *metav1.Time) change {
	return func(b *v1alpha1.DatabaseBackup) {
		if b.Status.Jobs[0].Ended = true; failure != nil {
			fails(failure)(b)
		}
		b.Status.PendingRun = &v1alpha1.PendingRun{Job: job, OnDemand: true, NotBefore: notBefore}
	}
}

func TestAWaitFollowsTheRunOfItsOwnRequest(t *testing.T) {
	refused := &v1alpha1.Problem{Reason: string(fault.AuthenticationFailed), Message: "wrong password"}
	noImage := &v1alpha1.Problem{Reason: "ImagePullBackOff", Message: "no such image"}
	checkFails := func(b *v1alpha1.DatabaseBackup) { b.Status.LastCheck = &v1alpha1.JobOutcome{Failure: refused} }
	ours, runs := handles("ours", "a"), starts("a", nil)

	for name, c := range map[string]struct {
		changes []change
		// The last version gives one of these.
		backup, blocked string
		reason          fault.Reason
	}{
		"plain":  {changes: []change{ours, runs, takes("new")}, backup: "new"},
		"failed": {changes: []change{ours, runs, fails(refused)}, reason: fault.AuthenticationFailed},
		"after a run that was under way": {
			changes: []change{starts("z", nil), ours, takes("theirs"), runs, takes("new")}, backup: "new"},
		"after a run that fails": {
			changes: []change{starts("z", nil), ours, fails(refused), runs, takes("new")}, backup: "new"},
		"after an earlier request that is handled late": {
			changes: []change{handles("earlier", "z"), starts("z", nil), takes("theirs"), ours, runs, takes("new")}, backup: "new"},
		"overwritten before it is seen": {
			changes: []change{asks("later"), handles("later", "b"), starts("b", nil), takes("new")}, backup: "new"},
		"merged into a later request": {
			changes: []change{ours, asks("later"), handles("later", "b"), starts("b", nil), takes("new")}, backup: "new"},
		"failed while a later request waits": {
			changes: []change{ours, runs, asks("later"), handles("later", "b"), fails(refused)}, reason: fault.AuthenticationFailed},
		"replaced once the spec is corrected": {
			changes: []change{ours, starts("a", noImage), isReplacedBy("b", noImage, nil), starts("b", nil), takes("new")}, backup: "new"},
		"behind a lock": {changes: []change{ours, runs, isReplacedBy("b", nil, new(metav1.NewTime(now)))},
			blocked: "holds the lock"},
		"behind a run":          {changes: []change{starts("z", nil), ours}, blocked: "Job z goes first"},
		"behind a failed check": {changes: []change{ours, checkFails}, blocked: "wrong password"},
		"unable to start":       {changes: []change{ours, starts("a", noImage)}, blocked: "no such image"},
		"no operator":           {changes: []change{asks("ours")}, blocked: "whether the operator runs"},
		"set back":              {changes: []change{asks("old")}, blocked: "ask again"},
	} {
		t.Run(name, func(t *testing.T) {
			b := &v1alpha1.DatabaseBackup{}
			for _, history := range []change{handles("old", "y"), starts("y", nil), takes("old"), asks("ours")} {
				history(b)
			}
			runTracker := newRunTracker(b, now)
			s, err := runTracker.observe(b, now)
			for _, next := range c.changes {
				require.NoError(t, err)
				require.False(t, s.done, "done too early")
				b = b.DeepCopy()
				next(b)
				s, err = runTracker.observe(b, now.Add(time.Minute))
			}

			assert.Equal(t, c.reason, fault.Of(err))
			assert.Equal(t, c.blocked != "", s.blocked)
			assert.Contains(t, s.message, c.blocked)
			require.Equal(t, c.backup != "", s.done)
			require.Equal(t, c.backup != "", runTracker.run.Backup != nil)
			if s.done {
				assert.Equal(t, c.backup, runTracker.run.Backup.ID)
			}
		})
	}
}
