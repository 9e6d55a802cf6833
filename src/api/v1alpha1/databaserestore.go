package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DatabaseRestoreKind is the kind of a DatabaseRestore.
const DatabaseRestoreKind = "DatabaseRestore"

// RetryAnnotation tries a failed restore, rollout, upgrade or migration again each time its value changes.
const RetryAnnotation = "holdfast.dev/retry"

// AcceptIncompleteAnnotation clears Degraded on a DatabaseRestore or a bootstrapped Database whose restore left
// objects out. Its value is the ID of the backup that was restored, so that it hides nothing of a later restore.
const AcceptIncompleteAnnotation = "holdfast.dev/accept-incomplete"

// ConfirmReplaceAnnotation lets a DatabaseRestore go ahead that has stalled with the reason MayHaveRun.
// Its value is the ID of the backup that the target was bootstrapped from.
const ConfirmReplaceAnnotation = "holdfast.dev/confirm-replace"

// DatabaseRestore is one restore of one backup.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=dbrestore,categories=holdfast
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="Backup",type=string,JSONPath=".status.backupID"
// +kubebuilder:printcolumn:name="Rows",type=integer,JSONPath=".status.rows"
// +kubebuilder:printcolumn:name="Completed",type=date,JSONPath=".status.completionTime",priority=1
// +kubebuilder:printcolumn:name="Repository",type=string,JSONPath=".status.repository",priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=".status.summary"
type DatabaseRestore struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what to restore, and where to. Only pod, disconnect and onError can change.
	Spec DatabaseRestoreSpec `json:"spec"`
	// Status is what the operator knows of the restore.
	// +kubebuilder:default={observedGeneration:-1}
	// +optional
	Status DatabaseRestoreStatus `json:"status,omitempty"`
}

// DatabaseRestoreList is a list of DatabaseRestores.
// +kubebuilder:object:root=true
type DatabaseRestoreList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DatabaseRestore `json:"items"`
}

// DatabaseRestoreSpec says what to restore, and where to. Only pod, disconnect and onError can change.
// +kubebuilder:validation:XValidation:rule="has(self.clusterRef) || has(self.connection) || has(self.from.backupRef)",message="without from.backupRef, clusterRef or connection must name the target"
// +kubebuilder:validation:XValidation:rule="!(has(self.clusterRef) && has(self.connection))",message="give clusterRef or connection, not both"
// +kubebuilder:validation:XValidation:rule="!has(self.clusterRef) || !has(self.ownership) || self.ownership != 'Target'",message="with clusterRef, ownership Target would give everything to a superuser; to give it to the Database's owner, use connection with the Secret <name>-app"
// +kubebuilder:validation:XValidation:rule="!has(self.tables) || !has(self.databases) || size(self.databases) == 1",message="tables come from one database: list only that one in databases"
// +kubebuilder:validation:XValidation:rule="!has(self.disconnect) || !self.disconnect || has(self.ifExists) && self.ifExists == 'Replace'",message="disconnect needs ifExists: Replace"
// +kubebuilder:validation:XValidation:rule="self.from == oldSelf.from",message="from cannot change; make another DatabaseRestore"
// +kubebuilder:validation:XValidation:rule="has(self.clusterRef) == has(oldSelf.clusterRef) && (!has(self.clusterRef) || self.clusterRef == oldSelf.clusterRef)",message="clusterRef cannot change; make another DatabaseRestore"
// +kubebuilder:validation:XValidation:rule="has(self.connection) == has(oldSelf.connection) && (!has(self.connection) || self.connection == oldSelf.connection)",message="connection cannot change; make another DatabaseRestore"
// +kubebuilder:validation:XValidation:rule="has(self.databases) == has(oldSelf.databases) && (!has(self.databases) || self.databases == oldSelf.databases)",message="databases cannot change; make another DatabaseRestore"
// +kubebuilder:validation:XValidation:rule="has(self.tables) == has(oldSelf.tables) && (!has(self.tables) || self.tables == oldSelf.tables)",message="tables cannot change; make another DatabaseRestore"
// +kubebuilder:validation:XValidation:rule="has(self.ifExists) == has(oldSelf.ifExists) && (!has(self.ifExists) || self.ifExists == oldSelf.ifExists)",message="ifExists cannot change; make another DatabaseRestore"
// +kubebuilder:validation:XValidation:rule="has(self.ownership) == has(oldSelf.ownership) && (!has(self.ownership) || self.ownership == oldSelf.ownership)",message="ownership cannot change; make another DatabaseRestore"
type DatabaseRestoreSpec struct {
	// From picks the repository, and a backup in it: by default the newest good one.
	From RestoreSource `json:"from"`
	// ClusterRef names the target, a Database in this namespace, which may arrive later.
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z][-a-z0-9]{0,39}$')",message="must be the name of a Database: at most 40 lower-case letters, digits and hyphens"
	// +optional
	ClusterRef ObjectName `json:"clusterRef,omitempty"`
	// Connection names any other target. Without either, it is the server of from.backupRef.
	// +optional
	Connection *Connection `json:"connection,omitempty"`
	// Databases defaults to all that the backup has. Each keeps its name, except that the only database
	// of a backup goes into the database that spec.clusterRef or spec.connection names, if it names one.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +optional
	Databases []RestoreDatabase `json:"databases,omitempty"`
	// Tables, such as orders or public.orders, are restored alone, into a live database that is otherwise
	// left as it is.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=256
	// +optional
	Tables []string `json:"tables,omitempty"`
	// IfExists says what to do about a target that holds data: Fail, the default, or Replace, which keeps it under a
	// dated name. With tables, it applies to each table. An empty database counts as absent.
	// +optional
	IfExists IfExists `json:"ifExists,omitempty"`
	// Disconnect lets Replace end the target's sessions. Without it, the restore waits and names them.
	// +optional
	Disconnect bool `json:"disconnect,omitempty"`
	// Ownership defaults to Preserve, which keeps owners, grants and definers. Target gives everything to the
	// restoring user, and cannot be used on a Database's clusterRef.
	// +optional
	Ownership Ownership `json:"ownership,omitempty"`
	// OnError says what to do about an object that the server rejects. Fail, the default, changes nothing. Continue
	// restores every row and lists what it left out; with from.backupID, it also skips damaged tables.
	// +optional
	OnError OnError `json:"onError,omitempty"`
	// Pod overrides the pod settings of from.backupRef, field by field.
	// +optional
	Pod Pod `json:"pod,omitzero"`
}

// RestoreSource picks a repository, and a backup in it: by default the newest good one.
// +kubebuilder:validation:XValidation:rule="has(self.backupRef) != has(self.destination)",message="give exactly one of backupRef and destination"
// +kubebuilder:validation:XValidation:rule="!has(self.destination) || has(self.name)",message="destination needs name, that of the DatabaseBackup which wrote the backups"
// +kubebuilder:validation:XValidation:rule="has(self.destination) || !(has(self.name) || has(self.__namespace__))",message="name and namespace need destination"
// +kubebuilder:validation:XValidation:rule="!(has(self.backupID) && has(self.before))",message="give backupID or before, not both"
// +kubebuilder:validation:XValidation:rule="!has(self.at) || !(has(self.backupID) || has(self.before))",message="at excludes backupID and before"
type RestoreSource struct {
	// BackupRef names a DatabaseBackup in this namespace. The restore uses its destination and pod
	// settings, and by default restores to the server that it backs up.
	// +optional
	BackupRef ObjectName `json:"backupRef,omitempty"`
	// Destination is the DatabaseBackup's destination. That resource need not exist any more. A volume without
	// claimName is the claim that the operator made in this namespace for a DatabaseBackup of that name.
	// +optional
	Destination *Destination `json:"destination,omitempty"`
	// Name is the name of the DatabaseBackup which wrote to destination.
	// +optional
	Name ObjectName `json:"name,omitempty"`
	// Namespace is the namespace of the DatabaseBackup that wrote to destination. It defaults to this resource's.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// BackupID picks the backup of this ID. Give it or before, or neither.
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[a-zA-Z0-9][-._a-zA-Z0-9]*$`
	// +optional
	BackupID string `json:"backupID,omitempty"`
	// Before picks the newest good backup from no later than this time.
	// +kubebuilder:validation:XValidation:rule="self > timestamp('2000-01-01T00:00:00Z')",message="must be a time in this century, such as 2026-03-01T02:00:00Z"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$`
	// +optional
	Before *metav1.Time `json:"before,omitempty"`
	// At replays the archive to this time, in RFC 3339 with any fraction of a second. latest takes the later of the archive's
	// end and the newest good backup, and is the default of a bootstrap.
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:Pattern=`^(latest|[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9]))$`
	// +kubebuilder:validation:XValidation:rule="self == 'latest' || timestamp(self) > timestamp('2000-01-01T00:00:00Z')",message="must be latest, or a time in this century, such as 2026-03-01T14:02:59Z"
	// +optional
	At string `json:"at,omitempty"`
	// IdentitySecretName names a Secret with age private keys, under any key names. Each is tried.
	// +optional
	IdentitySecretName ObjectName `json:"identitySecretName,omitempty"`
}

// Latest is the value of RestoreSource.At for the last that can be restored.
const Latest = "latest"

// RestoreDatabase picks a database of the backup.
type RestoreDatabase struct {
	// Name is the database's name in the backup.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	Name string `json:"name"`
	// As gives the database another name on the target.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	// +optional
	As string `json:"as,omitempty"`
}

// IfExists says what a restore does about a target that holds data.
// +kubebuilder:validation:Enum=Fail;Replace
type IfExists string

// The ways to treat a target that holds data.
const (
	// IfExistsFail changes nothing.
	IfExistsFail IfExists = "Fail"
	// IfExistsReplace keeps what is there under a dated name.
	IfExistsReplace IfExists = "Replace"
)

// OnError says what a restore does about an object that the server rejects.
// +kubebuilder:validation:Enum=Fail;Continue
type OnError string

// The ways to treat an object that the server rejects.
const (
	// OnErrorFail fails the restore, and leaves the database that has the object as it was.
	OnErrorFail OnError = "Fail"
	// OnErrorContinue leaves the object out, and lists it.
	OnErrorContinue OnError = "Continue"
)

// Ownership says who owns what is restored.
// +kubebuilder:validation:Enum=Preserve;Target
type Ownership string

// The ways to assign owners.
const (
	// OwnershipPreserve keeps what the engine has of owners, grants and definers.
	OwnershipPreserve Ownership = "Preserve"
	// OwnershipTarget gives everything to the restoring user.
	OwnershipTarget Ownership = "Target"
)

// GetConditions returns the conditions of the status.
func (r *DatabaseRestore) GetConditions() []metav1.Condition { return r.Status.Conditions }

// SetConditions replaces the conditions of the status.
func (r *DatabaseRestore) SetConditions(c []metav1.Condition) { r.Status.Conditions = c }

// GetCommonStatus returns the part of the status that every kind has.
func (r *DatabaseRestore) GetCommonStatus() *CommonStatus { return &r.Status.CommonStatus }
