package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Bootstrap fills a new Database from a repository before it is Ready. It does nothing to a Database
// that was made without it, or whose volumes already exist.
type Bootstrap struct {
	// From picks the repository, and a backup or a moment in it: by default the latest.
	From RestoreSource `json:"from"`
	// IfNoBackup defaults to Fail. Empty starts without data if the store was read and the repository
	// holds nothing at all, and from names no backup and no time.
	// +optional
	IfNoBackup IfNoBackup `json:"ifNoBackup,omitempty"`
	// OnError defaults to Continue, which leaves out the objects that the server rejects, and the Database Degraded
	// with their names. Fail stalls the bootstrap instead. Damaged tables are skipped only if Continue is
	// set explicitly and from has a backupID.
	// +optional
	OnError OnError `json:"onError,omitempty"`
	// Pod is for the Jobs that restore. It overrides the pod settings of from.backupRef, field by field.
	// +optional
	Pod Pod `json:"pod,omitzero"`
}

// IfNoBackup says what a bootstrap does about a repository that holds nothing.
// +kubebuilder:validation:Enum=Fail;Empty
type IfNoBackup string

// The ways to treat a repository that holds nothing.
const (
	IfNoBackupFail  IfNoBackup = "Fail"
	IfNoBackupEmpty IfNoBackup = "Empty"
)

// BootstrapState is how far a bootstrap has come. All but Pending are final.
type BootstrapState string

// The states.
const (
	// BootstrapPending keeps applications and backups out.
	BootstrapPending  BootstrapState = "Pending"
	BootstrapRestored BootstrapState = "Restored"
	// BootstrapEmpty found nothing in the repository.
	BootstrapEmpty BootstrapState = "Empty"
	// BootstrapCancelled was taken out of the spec while it was pending.
	BootstrapCancelled BootstrapState = "Cancelled"
)

// BootstrapStatus says where a Database's first data came from.
type BootstrapStatus struct {
	// State is Pending, Restored, Empty or Cancelled.
	State BootstrapState `json:"state"`
	// ID distinguishes a pending bootstrap from those of earlier Databases of this name.
	// +optional
	ID string `json:"id,omitempty"`
	// MayUseFiles keeps the members from starting, until it is known whether the archive has files that they can run on.
	// +optional
	MayUseFiles bool `json:"mayUseFiles,omitempty"`
	// FromFiles says that the first volume was filled with the files of a base, and not with the rows of a dump.
	// +optional
	FromFiles bool `json:"fromFiles,omitempty"`
	// Repository is the repository that was read.
	// +optional
	Repository string `json:"repository,omitempty"`
	// BackupID is the backup that was restored.
	// +optional
	BackupID string `json:"backupID,omitempty"`
	// BackupTime is the time of that backup's snapshot.
	// +optional
	BackupTime *metav1.Time `json:"backupTime,omitempty"`
	// CompletionTime is when the state became final.
	// +optional
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`
	// Warnings say what the restore skipped or changed. One with the reason Incomplete names the objects that it
	// left out.
	// +optional
	Warnings []Problem `json:"warnings,omitempty"`
}

// Bootstrapping reports whether the Database is still to be filled.
func (d *Database) Bootstrapping() bool {
	return d.Status.Bootstrap != nil && d.Status.Bootstrap.State == BootstrapPending
}

// AwaitsFiles reports whether the Database's members wait for a restore that may fill the first one's volume.
func (d *Database) AwaitsFiles() bool { return d.Bootstrapping() && d.Status.Bootstrap.MayUseFiles }
