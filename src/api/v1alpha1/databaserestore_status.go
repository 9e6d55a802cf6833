package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DatabaseRestoreStatus holds all that the operator knows of a DatabaseRestore.
type DatabaseRestoreStatus struct {
	CommonStatus `json:",inline"`

	// Repository is where the backup is read: a bucket's URL, or volume://<claim>/<folder>.
	// +optional
	Repository string `json:"repository,omitempty"`
	// BackupID is the backup that was chosen, or the moment in the archive. Every later try uses the same one.
	// +optional
	BackupID string `json:"backupID,omitempty"`
	// BackupTime is the time of that backup's snapshot, or that moment.
	// +optional
	BackupTime *metav1.Time `json:"backupTime,omitempty"`
	// Databases lists the databases that were restored, even if a later one failed. A long list is truncated.
	// +optional
	Databases []RestoredDatabase `json:"databases,omitempty"`
	// Rows is how many rows were restored and compared.
	// +optional
	Rows int64 `json:"rows,omitempty"`
	// CompletionTime is set once the restore is done. It then never runs again.
	// +optional
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`
	// AlreadyRestored says that the last Job found that this restore was already done on the target, and changed nothing.
	// +optional
	AlreadyRestored bool `json:"alreadyRestored,omitempty"`
	// Warnings say what the restore skipped or changed. One with the reason Incomplete names the objects that
	// onError Continue left out. A long list is truncated.
	// +optional
	Warnings []Problem `json:"warnings,omitempty"`

	// Plan is what the current attempt's plan Job found. It is absent until that Job has succeeded.
	// +optional
	Plan *RestorePlan `json:"plan,omitempty"`
	// LastJob says how the last plan or restore Job ended.
	// +optional
	LastJob *JobOutcome `json:"lastJob,omitempty"`
	// Jobs lists the existing Jobs, so that each outcome is counted once.
	// +optional
	Jobs []JobStatus `json:"jobs,omitempty"`
	// PendingRetry is set while a retry has been requested and has not begun.
	// +optional
	PendingRetry bool `json:"pendingRetry,omitempty"`
	// LastHandledRetry is the last value of holdfast.dev/retry that was acted on.
	// +optional
	LastHandledRetry string `json:"lastHandledRetry,omitempty"`
}

// RestorePlan says which tools a restore needs.
type RestorePlan struct {
	// Flavor is the name of the target's stock image.
	Flavor string `json:"flavor"`
	// ToolsMajor is the tag of the stock image that can read the backup and serve the target. It is empty if the target has not
	// started yet.
	ToolsMajor string `json:"toolsMajor"`
	// ReplayMajor is set if the archive is replayed. It is the tag of the stock image that does that.
	// +optional
	ReplayMajor string `json:"replayMajor,omitempty"`
	// ReplayBytes is the room that the replay needs.
	// +optional
	ReplayBytes int64 `json:"replayBytes,omitempty"`
	// Files says that the replay fills the first volume of a new Database, and not a scratch server.
	// +optional
	Files bool `json:"files,omitempty"`
}

// RestoredDatabase is one database that a restore has put in place.
type RestoredDatabase struct {
	// Name is the database's name on the target.
	Name string `json:"name"`
	// Rows is how many of its rows were restored and compared.
	Rows int64 `json:"rows"`
	// Displaced names the databases or schemas that keep what Replace set aside. No DatabaseRestore drops them.
	// +optional
	Displaced []string `json:"displaced,omitempty"`
}
