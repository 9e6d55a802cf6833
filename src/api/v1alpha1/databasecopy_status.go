package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DatabaseCopyStatus holds all that the operator knows of a DatabaseCopy.
type DatabaseCopyStatus struct {
	CommonStatus `json:",inline"`

	// Repository is where the backups are read: a bucket's URL, or volume://<claim>/<folder>.
	// +optional
	Repository string `json:"repository,omitempty"`
	// LastCopyTime is when the last copy was put in place.
	// +optional
	LastCopyTime *metav1.Time `json:"lastCopyTime,omitempty"`
	// BackupID is the backup of that copy, or its moment in the archive.
	// +optional
	BackupID string `json:"backupID,omitempty"`
	// BackupTime is the time of that backup's snapshot, or that moment.
	// +optional
	BackupTime *metav1.Time `json:"backupTime,omitempty"`
	// Databases lists the databases of that copy. What one displaced is dropped by the next copy. A long list is truncated.
	// +optional
	Databases []RestoredDatabase `json:"databases,omitempty"`
	// Rows is how many rows that copy has.
	// +optional
	Rows int64 `json:"rows,omitempty"`
	// Warnings say what that copy left out or changed, and which rules matched nothing. A long list is truncated.
	// +optional
	Warnings []Problem `json:"warnings,omitempty"`

	// NextCopyTime is the time of the next scheduled copy. It is absent while suspended, and without a schedule.
	// +optional
	NextCopyTime *metav1.Time `json:"nextCopyTime,omitempty"`
	// Schedule is the schedule and the zone that nextCopyTime follows from.
	// +optional
	Schedule string `json:"schedule,omitempty"`
	// Pending is the copy that has been called for, until one succeeds.
	// +optional
	Pending *PendingCopy `json:"pending,omitempty"`
	// LastJob says how the last plan or restore Job ended.
	// +optional
	LastJob *JobOutcome `json:"lastJob,omitempty"`
	// Jobs lists the existing Jobs, so that each outcome is counted once.
	// +optional
	Jobs []JobStatus `json:"jobs,omitempty"`
	// LastHandledCopyNow is the last value of holdfast.dev/copy-now that was acted on.
	// +optional
	LastHandledCopyNow string `json:"lastHandledCopyNow,omitempty"`
}

// PendingCopy is a copy that has been called for, and has not succeeded yet.
type PendingCopy struct {
	// Since is when it was first called for.
	Since metav1.Time `json:"since"`
	// OnDemand says that someone has asked for it, and not only the schedule.
	// +optional
	OnDemand bool `json:"onDemand,omitempty"`
	// Again says that it has been called for since its last Job began.
	// +optional
	Again bool `json:"again,omitempty"`
	// Plan is what this attempt's plan Job found.
	// +optional
	Plan *RestorePlan `json:"plan,omitempty"`
	// BackupID is the backup that the plan chose.
	// +optional
	BackupID string `json:"backupID,omitempty"`
}
