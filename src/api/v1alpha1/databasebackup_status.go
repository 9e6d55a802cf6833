package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DatabaseBackupStatus holds all that the operator knows of a DatabaseBackup. It keeps nothing elsewhere.
type DatabaseBackupStatus struct {
	CommonStatus `json:",inline"`
	Catalog      `json:",inline"`

	// Repository is where the backups are: a bucket's URL, or volume://<claim>/<folder>.
	// +optional
	Repository string `json:"repository,omitempty"`
	// Settings are those in force, from the class and from the spec. It has the fields of a BackupClass, and is absent without className.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Settings *BackupSettings `json:"settings,omitempty"`
	// NextBackupTime is the time of the next scheduled backup. It is absent while suspended.
	// +optional
	NextBackupTime *metav1.Time `json:"nextBackupTime,omitempty"`
	// ScheduledSince is when backups to this repository were scheduled or last resumed. None is
	// overdue until maxAge after it.
	// +optional
	ScheduledSince *metav1.Time `json:"scheduledSince,omitempty"`
	// DatabasePaused says that the Database of clusterRef is paused. No backup is then scheduled, or overdue.
	// +optional
	DatabasePaused bool `json:"databasePaused,omitempty"`
	// Server is the database server as a Job last saw it.
	// +optional
	Server *Server `json:"server,omitempty"`
	// Databases lists the databases that a run backs up. A long list is truncated.
	// +optional
	Databases []string `json:"databases,omitempty"`
	// DatabaseCount is how many databases a run covers.
	// +optional
	DatabaseCount int `json:"databaseCount,omitempty"`

	// RecoveryWindow is what the archive can restore. It is absent without spec.pointInTime.
	// +optional
	RecoveryWindow *RecoveryWindow `json:"recoveryWindow,omitempty"`
	// Streamer is what the operator knows of the Deployment that archives the log.
	// +optional
	Streamer *StreamerStatus `json:"streamer,omitempty"`

	// LastCheck says how the last check of the server and the repository ended.
	// +optional
	LastCheck *JobOutcome `json:"lastCheck,omitempty"`
	// LastRun says how the last run ended.
	// +optional
	LastRun *JobOutcome `json:"lastRun,omitempty"`
	// LastPurge is the last attempt to remove the backups of a resource that is being deleted.
	// +optional
	LastPurge *JobOutcome `json:"lastPurge,omitempty"`
	// Jobs lists the existing Jobs, so that each outcome is counted once.
	// +optional
	Jobs []JobStatus `json:"jobs,omitempty"`
	// PendingCheck is set while a check has been requested and has not begun.
	// +optional
	PendingCheck bool `json:"pendingCheck,omitempty"`
	// PendingRun is a run outside the schedule that has been requested and has not begun.
	// +optional
	PendingRun *PendingRun `json:"pendingRun,omitempty"`
	// LastHandledBackupNow is the last value of holdfast.dev/backup-now that was acted on.
	// +optional
	LastHandledBackupNow string `json:"lastHandledBackupNow,omitempty"`
	// Requests answer the Databases and AppInstances that ask for a fresh backup in their status.backupRequest.
	// +optional
	Requests []RequestStatus `json:"requests,omitempty"`
	// Spared are backups that were taken for an upgrade or a migration, newest first. No run prunes them.
	// +optional
	Spared []SparedBackup `json:"spared,omitempty"`
}

// SparedBackup is a backup that an upgrade or a migration may have to go back to.
type SparedBackup struct {
	// ID is the backup's ID.
	ID string `json:"id"`
	// Until is when retention applies to it again, unless a failed migration still names it.
	Until metav1.Time `json:"until"`
}

// RequestStatus is the answer to a request for a fresh backup. With neither backupID nor failure, it is still open.
type RequestStatus struct {
	// ID is the status.backupRequest that this answers.
	ID string `json:"id"`
	// Job is the run that serves it.
	// +optional
	Job string `json:"job,omitempty"`
	// BackupID is a good backup whose run began after the request.
	// +optional
	BackupID string `json:"backupID,omitempty"`
	// Failure says why no backup was taken. With neither it nor backupID, the request is still open.
	// +optional
	Failure string `json:"failure,omitempty"`
}

// Catalog is the repository as a Job last saw it.
type Catalog struct {
	// LastBackupTime is the snapshot time of the newest good backup.
	// +optional
	LastBackupTime *metav1.Time `json:"lastBackupTime,omitempty"`
	// LastVerifiedTime is the snapshot time of the newest complete backup that was restored and compared.
	// +optional
	LastVerifiedTime *metav1.Time `json:"lastVerifiedTime,omitempty"`
	// RestoreTestDuration is how long the newest restore test that passed took, with the comparison of its rows.
	// +optional
	RestoreTestDuration *metav1.Duration `json:"restoreTestDuration,omitempty"`
	// Backups lists the ten newest backups, newest first.
	// +optional
	Backups []Backup `json:"backups,omitempty"`
	// Verdict is the result of the latest verification.
	// +optional
	Verdict *Verdict `json:"verdict,omitempty"`
	// Space is the size and free space of the backup volume, as a Job last saw it. It is absent for a bucket.
	// +optional
	Space *Space `json:"space,omitempty"`
	// Warnings say what the last run skipped or changed, and what is wrong in the repository. They do not fail a run.
	// Those that need attention come first, and are also in Degraded. A long list is truncated.
	// +optional
	Warnings []Problem `json:"warnings,omitempty"`
}

// Backup is one backup in the repository.
type Backup struct {
	// ID names the backup, as from.backupID of a restore takes it.
	ID string `json:"id"`
	// Time is when the snapshot was taken.
	Time metav1.Time `json:"time"`
	// Rows is how many rows it holds.
	Rows int64 `json:"rows"`
	// Bytes is the size in the store.
	Bytes int64 `json:"bytes"`
	// Duration is how long it took to write, without its verification.
	Duration metav1.Duration `json:"duration"`
	// State is Verified, Incomplete or Checksummed for a good backup, and otherwise Unverified or Failed.
	State string `json:"state"`
	// OnDemand is set on a backup that was asked for outside the schedule.
	// +optional
	OnDemand bool `json:"onDemand,omitempty"`
	// Pinned is set on a backup that is never pruned until someone unpins it.
	// +optional
	Pinned bool `json:"pinned,omitempty"`
	// Held is set on a backup that is kept because a later one has under half its rows.
	// +optional
	Held bool `json:"held,omitempty"`
}

// Verdict is the result of the latest verification.
type Verdict struct {
	// BackupID is the backup that the verdict is about.
	BackupID string `json:"backupID"`
	// Reason is RowsMatch or RestoredInParts, or says why the backup is not verified.
	Reason string `json:"reason"`
	// Message gives the details of the reason.
	// +optional
	Message string `json:"message,omitempty"`
}

// Space is the size and free space of a backup volume.
type Space struct {
	// FreeBytes is the free space.
	FreeBytes int64 `json:"freeBytes"`
	// TotalBytes is the size of the file system.
	TotalBytes int64 `json:"totalBytes"`
}

// Server is the database server as a Job last saw it.
type Server struct {
	// Flavor is the name of the server's stock image.
	Flavor string `json:"flavor"`
	// Version is the version that the server reports.
	Version string `json:"version"`
	// Major is the tag of the stock image that matches the server.
	Major string `json:"major"`
	// Identity is the same for a primary and its replicas, and differs between unrelated servers.
	// +optional
	Identity string `json:"identity,omitempty"`
	// Bytes is the size on disk of the databases that a run covers.
	// +optional
	Bytes int64 `json:"bytes,omitempty"`
}

// PendingRun is a run outside the schedule that has been requested and has not begun.
type PendingRun struct {
	// Job is the name that its Job will have.
	Job string `json:"job"`
	// OnDemand is set for a run that someone asked for.
	// +optional
	OnDemand bool `json:"onDemand,omitempty"`
	// NotBefore delays a run that found the server locked by another.
	// +optional
	NotBefore *metav1.Time `json:"notBefore,omitempty"`
	// HeldUp says what the run waits for, if that is a Database or another Job.
	// +optional
	HeldUp string `json:"heldUp,omitempty"`
}
