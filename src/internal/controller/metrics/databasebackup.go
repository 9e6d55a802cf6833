package metrics

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
)

// assumedMaxAge stands in for the schedule of a resource for which the controller has no overdue time.
const assumedMaxAge = 26 * time.Hour

// DatabaseBackups exports each DatabaseBackup. overdueTime is its controller's answer, or the zero time.
func DatabaseBackups(overdueTime func(*v1alpha1.DatabaseBackup) time.Time) Kind {
	return newKind(v1alpha1.DatabaseBackupKind, &v1alpha1.DatabaseBackup{}, &v1alpha1.DatabaseBackupList{}, append(archiveFamilies(),
		gauge("holdfast_backup_overdue_timestamp_seconds", "When the next good backup is overdue. Absent while suspended.",
			func(b *v1alpha1.DatabaseBackup) (float64, bool) { return overdue(b, overdueTime(b)) }),
		ofWarnings("holdfast_backup_warnings", func(b *v1alpha1.DatabaseBackup) []v1alpha1.Problem { return b.Status.Warnings }),
		gauge("holdfast_backup_suspended", "1 while spec.suspend is set or the Database is paused, and otherwise 0.",
			func(b *v1alpha1.DatabaseBackup) (float64, bool) { return oneIf(b.Suspended()), true }),
		gauge("holdfast_backup_last_good_timestamp_seconds", "Snapshot time of the newest good backup.",
			func(b *v1alpha1.DatabaseBackup) (float64, bool) { return timestamp(b.Status.LastBackupTime) }),
		gauge("holdfast_backup_last_verified_timestamp_seconds",
			"Snapshot time of the newest complete backup that was restored and compared.",
			func(b *v1alpha1.DatabaseBackup) (float64, bool) { return timestamp(b.Status.LastVerifiedTime) }),
		gauge("holdfast_backup_unverified_since_timestamp_seconds",
			"The later of the last verified backup and the start of the schedule. Absent while suspended, and for verify.mode Checksum.",
			unverifiedSince),
		gauge("holdfast_backup_incomplete", "1 while the latest verification found objects that cannot be restored, and otherwise 0.",
			incomplete),
		gauge("holdfast_backup_last_good_duration_seconds", "How long the newest good backup took to write, without its verification.",
			ofLastGood(func(b v1alpha1.Backup) float64 { return b.Duration.Seconds() })),
		gauge("holdfast_backup_restore_test_duration_seconds", "How long the newest restore test that passed took.",
			func(b *v1alpha1.DatabaseBackup) (float64, bool) {
				return cmp.Or(b.Status.RestoreTestDuration, &metav1.Duration{}).Seconds(), b.Status.RestoreTestDuration != nil
			}),
		gauge("holdfast_backup_last_good_size_bytes", "Size in the store of the newest good backup.",
			ofLastGood(func(b v1alpha1.Backup) float64 { return float64(b.Bytes) })),
		gauge("holdfast_backup_last_good_rows", "Rows in the newest good backup.",
			ofLastGood(func(b v1alpha1.Backup) float64 { return float64(b.Rows) })),
		gauge("holdfast_backup_volume_free_bytes", "Free space on the backup volume, as a Job last saw it.",
			ofSpace(func(s v1alpha1.Space) int64 { return s.FreeBytes })),
		gauge("holdfast_backup_volume_size_bytes", "Size of the backup volume, as a Job last saw it.",
			ofSpace(func(s v1alpha1.Space) int64 { return s.TotalBytes })),
	)...)
}

// overdue has an answer also for a resource that no reconcile has reached since it was made or resumed.
func overdue(b *v1alpha1.DatabaseBackup, known time.Time) (float64, bool) {
	switch {
	case b.Suspended():
		return 0, false
	case !known.IsZero():
		return float64(known.Unix()), true
	case b.Spec.MaxAge != nil:
		return waitingSince(b, b.Status.LastBackupTime) + b.Spec.MaxAge.Seconds(), true
	}
	return waitingSince(b, b.Status.LastBackupTime) + assumedMaxAge.Seconds(), true
}

func unverifiedSince(b *v1alpha1.DatabaseBackup) (float64, bool) {
	return waitingSince(b, b.Status.LastVerifiedTime), !b.Suspended() && b.Settings().Verify.Mode != v1alpha1.VerifyChecksum
}

func incomplete(b *v1alpha1.DatabaseBackup) (float64, bool) {
	verdict := b.Status.Verdict
	return oneIf(verdict != nil && verdict.Reason == string(fault.Incomplete)), true
}

// waitingSince returns the later of last and the start of the schedule.
func waitingSince(b *v1alpha1.DatabaseBackup, last *metav1.Time) float64 {
	var latest float64
	for _, t := range []*metav1.Time{&b.CreationTimestamp, b.Status.ScheduledSince, last} {
		seconds, _ := timestamp(t)
		latest = max(latest, seconds)
	}
	return latest
}

// NewestGood returns a list of only the backup that is exported, or nil.
func NewestGood(backups []v1alpha1.Backup) []v1alpha1.Backup {
	for _, b := range backups {
		if report.State(b.State).Good() {
			return []v1alpha1.Backup{b}
		}
	}
	return nil
}

func ofLastGood(field func(v1alpha1.Backup) float64) func(*v1alpha1.DatabaseBackup) (float64, bool) {
	return func(b *v1alpha1.DatabaseBackup) (float64, bool) {
		if good := NewestGood(b.Status.Backups); good != nil {
			return field(good[0]), true
		}
		return 0, false
	}
}

func ofSpace(field func(v1alpha1.Space) int64) func(*v1alpha1.DatabaseBackup) (float64, bool) {
	return func(b *v1alpha1.DatabaseBackup) (float64, bool) {
		if b.Status.Space == nil {
			return 0, false
		}
		return float64(field(*b.Status.Space)), true
	}
}
