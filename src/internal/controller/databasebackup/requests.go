package databasebackup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
)

// Backups that were asked for are spared from pruning this long, but only so many, so that frequent
// deployments do not fill the store.
const (
	sparedFor = 7 * 24 * time.Hour
	maxSpared = 5
)

// externalRequests is what other resources want of a DatabaseBackup. See package freshbackup.
type externalRequests struct {
	requests []string
	// backups are those that an unfinished migration would go back to.
	backups []string
}

func backupOfApp(_ context.Context, obj client.Object) []reconcile.Request {
	app, ok := obj.(*v1alpha1.AppInstance)
	if !ok || app.Status.Migration == nil {
		return nil
	}
	return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: app.Namespace,
		Name: string(app.Status.Migration.BackupRef)}}}
}

func (r *reconciler) externalRequestsOf(ctx context.Context, s reconcileState) (d externalRequests, err error) {
	if s.database != nil && s.database.Status.BackupRequest != "" {
		d.requests = append(d.requests, s.database.Status.BackupRequest)
	}
	if !r.databases.Scope.Has(v1alpha1.AppInstanceKind) {
		return d, nil
	}
	var apps v1alpha1.AppInstanceList
	if err := r.cache.List(ctx, &apps, client.InNamespace(s.Namespace)); err != nil {
		return d, fmt.Errorf("list AppInstances: %w", err)
	}
	for _, app := range apps.Items {
		switch m := app.Status.Migration; {
		case m == nil || string(m.BackupRef) != s.Name:
		case app.Status.BackupRequest != "":
			d.requests = append(d.requests, app.Status.BackupRequest)
		case m.Phase != v1alpha1.MigrationSucceeded:
			d.backups = append(d.backups, m.BackupID)
		}
	}
	slices.Sort(d.requests) // A Job's name follows from them.
	return d, nil
}

// recordRequests gives open requests a run of their own. They never join one that is pending, as its Job
// may have begun unseen.
func (s reconcileState) recordRequests() {
	status := &s.Status
	s.dropRequests(func(r v1alpha1.RequestStatus) bool { return !slices.Contains(s.externalRequests.requests, r.ID) })
	for _, id := range s.externalRequests.requests {
		if !slices.ContainsFunc(status.Requests, func(r v1alpha1.RequestStatus) bool { return r.ID == id }) {
			status.Requests = append(status.Requests, v1alpha1.RequestStatus{ID: id})
			// The cause may have been fixed since, so an old failure is no answer.
			status.PendingCheck = status.PendingCheck || s.checkProblem() != nil
		}
	}
	unserved := s.openRequests(func(r v1alpha1.RequestStatus) bool { return !s.jobIsActive(r.Job) })
	if len(unserved) == 0 || status.PendingRun != nil {
		return
	}
	causes := []string{jobs.NameOf(status.LastRun)}
	for _, r := range unserved {
		causes = append(causes, r.ID)
	}
	status.PendingRun = &v1alpha1.PendingRun{Job: jobs.Name(s.owner(), jobs.RoleRun, causes...), OnDemand: true}
	for _, r := range unserved {
		r.Job = status.PendingRun.Job
	}
}

// dropRequests drops requests, and a pending run that was only for them.
func (s reconcileState) dropRequests(unwanted func(v1alpha1.RequestStatus) bool) {
	wanted := s.pendingIsRequested()
	s.Status.Requests = slices.DeleteFunc(s.Status.Requests, unwanted)
	if wanted && !s.pendingIsRequested() {
		s.Status.PendingRun = nil
	}
}

func (s reconcileState) pendingIsRequested() bool {
	return s.Status.PendingRun != nil && len(s.servedBy(s.Status.PendingRun.Job)) > 0
}

// openRequests returns the requests that have no answer yet and match.
func (s reconcileState) openRequests(match func(v1alpha1.RequestStatus) bool) (list []*v1alpha1.RequestStatus) {
	for i, r := range s.Status.Requests {
		if r.BackupID == "" && r.Failure == "" && match(r) {
			list = append(list, &s.Status.Requests[i])
		}
	}
	return list
}

func (s reconcileState) servedBy(job string) []*v1alpha1.RequestStatus {
	return s.openRequests(func(r v1alpha1.RequestStatus) bool { return r.Job == job })
}

func (s reconcileState) jobIsActive(job string) bool {
	return slices.ContainsFunc(s.Status.Jobs, func(j v1alpha1.JobStatus) bool { return j.Name == job && !j.Ended })
}

// answerRequests gives the outcome of a run to the requests that it served.
func (s reconcileState) answerRequests(e jobs.EndedJob, failure *v1alpha1.Problem) {
	served := s.servedBy(e.Name)
	for _, r := range served {
		if failure != nil {
			r.Failure = "Job " + e.Name + ": " + failure.Message
		} else {
			r.BackupID = e.Report.BackupID
		}
	}
	if len(served) > 0 && failure == nil {
		spared := v1alpha1.SparedBackup{ID: e.Report.BackupID, Until: metav1.NewTime(e.Time.Add(sparedFor).Truncate(time.Second))}
		s.Status.Spared = slices.Insert(s.Status.Spared, 0, spared)
	}
}

// refuseRequests answers those whose run cannot begin until a person acts. err is that of the reconcile.
func (s reconcileState) refuseRequests(err error) {
	var cause string
	if p := s.runBlocker(); p != nil {
		cause = p.Message
	} else if controller.NeedsUserAction(err) {
		cause = err.Error()
	} else {
		return
	}
	if s.pendingIsRequested() {
		s.Status.PendingRun = nil
	}
	runIsStuck := blockingObstacle(s.activeJob(jobs.RoleRun)) != nil
	for _, r := range s.openRequests(func(r v1alpha1.RequestStatus) bool { return !s.jobIsActive(r.Job) || runIsStuck }) {
		r.Failure = cause
	}
}

// runBlocker is what keeps a run from beginning. A failed check does not once the image is known, as the
// run then reports its own failure.
func (s reconcileState) runBlocker() *v1alpha1.Problem {
	check := s.activeJob(jobs.RoleCheck)
	if p := cmp.Or(s.databaseKindOff(), blockingObstacle(s.activeJob(jobs.RoleRun)), blockingObstacle(check)); p != nil {
		return p
	}
	if s.runImage() == "" && check == nil && !s.Status.PendingCheck {
		return s.checkProblem()
	}
	return nil
}

// blockingObstacle lets a pod wait for a node until its Job's deadline, as an autoscaler may be adding one, and
// likewise for a volume that is still attached to another.
func blockingObstacle(j *v1alpha1.JobStatus) *v1alpha1.Problem {
	if j == nil || jobs.FailedFor(j.Obstacle, controller.Unschedulable) || jobs.FailedFor(j.Obstacle, jobs.VolumeNotAttached) {
		return nil
	}
	return j.Obstacle
}

func (s reconcileState) recordSpared() {
	var kept []v1alpha1.SparedBackup
	for i, b := range s.Status.Spared {
		if i < maxSpared && !s.isDue(b.Until.Time) || slices.Contains(s.externalRequests.backups, b.ID) {
			kept = append(kept, b)
		}
	}
	s.Status.Spared = kept
}
