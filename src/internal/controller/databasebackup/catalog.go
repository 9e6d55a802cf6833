package databasebackup

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
)

// recordReport takes over what a Job learned. What it did not learn stays as it was: a repository
// that could not be read is not an empty one.
func (s reconcileState) recordReport(e jobs.EndedJob) {
	r, status := e.Report, &s.Status
	if server := r.Server; server != nil {
		next := &v1alpha1.Server{Flavor: server.Flavor, Version: server.Version, Major: server.Major,
			Identity: server.Identity, Bytes: server.Bytes}
		if next.Bytes == 0 && status.Server != nil {
			next.Bytes = status.Server.Bytes
		}
		status.Server = next
	}
	if r.DatabaseCount > 0 || len(r.Databases) > 0 {
		status.Databases, status.DatabaseCount = r.Databases, max(r.DatabaseCount, len(r.Databases))
	}
	if s.isStaleCheck(e) {
		return
	}
	warnings := s.warningsAfter(e)
	if r.Repository != nil {
		catalog := catalogOf(r.Repository)
		if s.hasFullerVerdict(catalog.Verdict, r) {
			catalog.Verdict = status.Verdict
		}
		status.Catalog = catalog
		s.recordWindow(r.Repository.Window)
	}
	status.Warnings = warnings
}

// hasFullerVerdict reports whether the status already has that verdict, and the report is not that of its run. The names
// of objects are stored encrypted like the data, so only the run that took a backup can tell them.
func (s reconcileState) hasFullerVerdict(verdict *v1alpha1.Verdict, r *report.Report) bool {
	known := s.Status.Verdict
	return verdict != nil && known != nil && r.BackupID != verdict.BackupID &&
		known.BackupID == verdict.BackupID && known.Reason == verdict.Reason
}

// isStaleCheck reports whether a run may have added a backup after this check read the repository.
func (s reconcileState) isStaleCheck(e jobs.EndedJob) bool {
	run := s.Status.LastRun
	return e.Role == jobs.RoleCheck && run != nil && run.Failure == nil && run.Inputs == e.Inputs &&
		e.Report.Started.Before(run.Time.Time)
}

func catalogOf(repo *report.Repository) v1alpha1.Catalog {
	c := v1alpha1.Catalog{LastBackupTime: controller.Timestamp(repo.LastGood),
		LastVerifiedTime: controller.Timestamp(repo.LastVerified)}
	if repo.RestoreTestSeconds > 0 {
		c.RestoreTestDuration = &metav1.Duration{Duration: time.Duration(repo.RestoreTestSeconds * float64(time.Second)).Round(time.Millisecond)}
	}
	for _, b := range repo.Backups[:min(len(repo.Backups), report.MaxBackups)] {
		if b.Time.IsZero() {
			continue // The API server would refuse the whole status.
		}
		c.Backups = append(c.Backups, v1alpha1.Backup{
			ID:       b.ID,
			Time:     metav1.NewTime(b.Time),
			Rows:     b.Rows,
			Bytes:    b.Bytes,
			Duration: metav1.Duration{Duration: time.Duration(b.Seconds) * time.Second},
			State:    string(b.State),
			OnDemand: b.OnDemand,
			Pinned:   b.Pinned,
			Held:     b.Held,
		})
	}
	if v := repo.Verdict; v != nil {
		p := jobs.ProblemOf(fault.Problem{Reason: v.Reason, Message: v.Message})
		c.Verdict = &v1alpha1.Verdict{BackupID: v.BackupID, Reason: p.Reason, Message: p.Message}
	}
	if space := repo.Space; space != nil {
		c.Space = &v1alpha1.Space{FreeBytes: space.Free, TotalBytes: space.Total}
	}
	return c
}
