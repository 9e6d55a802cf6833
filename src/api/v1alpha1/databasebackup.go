package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DatabaseBackupKind is the kind of a DatabaseBackup.
const DatabaseBackupKind = "DatabaseBackup"

// BackupNowAnnotation asks for one on-demand backup each time its value changes.
const BackupNowAnnotation = "holdfast.dev/backup-now"

// AdoptAnnotation lists, with commas between them, the identities of retired servers whose backups runs may prune.
const AdoptAnnotation = "holdfast.dev/adopt"

// DatabaseBackup backs up a server on a schedule, and verifies each backup.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=dbbackup,categories=holdfast
// +kubebuilder:printcolumn:name="Schedule",type=string,JSONPath=".spec.schedule"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="Verified",type=string,JSONPath=".status.conditions[?(@.type=='Verified')].status"
// +kubebuilder:printcolumn:name="Last Backup",type=date,JSONPath=".status.lastBackupTime"
// +kubebuilder:printcolumn:name="Next Backup",type=string,JSONPath=".status.nextBackupTime",priority=1
// +kubebuilder:printcolumn:name="Archived To",type=string,JSONPath=".status.recoveryWindow.to",priority=1
// +kubebuilder:printcolumn:name="Repository",type=string,JSONPath=".status.repository",priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=".status.summary"
type DatabaseBackup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what to back up, when, and where to.
	Spec DatabaseBackupSpec `json:"spec"`
	// Status is what the operator knows of the server, the repository and the Jobs.
	// +kubebuilder:default={observedGeneration:-1}
	// +optional
	Status DatabaseBackupStatus `json:"status,omitempty"`
}

// DatabaseBackupList is a list of DatabaseBackups.
// +kubebuilder:object:root=true
type DatabaseBackupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DatabaseBackup `json:"items"`
}

// DatabaseBackupSpec says what to back up, when, and where to.
// +kubebuilder:validation:XValidation:rule="has(self.clusterRef) != has(self.connection)",message="give exactly one of clusterRef and connection"
// +kubebuilder:validation:XValidation:rule="has(self.pointInTime) || has(self.className) || !has(self.method) || self.method != 'Physical'",message="method Physical is restored from the archive, so it needs pointInTime"
// +kubebuilder:validation:XValidation:rule="has(self.pointInTime) || has(self.className) || !has(self.verify) || !has(self.verify.identitySecretName)",message="verify.identitySecretName serves to replay the archive, so it needs pointInTime"
type DatabaseBackupSpec struct {
	// ClusterRef names a Database in this namespace, which may arrive later. Give it or connection.
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z][-a-z0-9]{0,39}$')",message="must be the name of a Database: at most 40 lower-case letters, digits and hyphens"
	// +optional
	ClusterRef ObjectName `json:"clusterRef,omitempty"`
	// Connection names any other server. A value given here overrides the Secret's key for it, and that key
	// overrides the Secret's uri.
	// +optional
	Connection *Connection `json:"connection,omitempty"`
	// ClassName names a BackupClass, which gives destination, encryption, keep, verify, pointInTime, timeZone and pod. Each of
	// these that is set here wins whole. While the class is missing, nothing is made or changed.
	// +optional
	ClassName ObjectName `json:"className,omitempty"`
	// Schedule is a crontab line of five fields, or a form such as @daily.
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:XValidation:rule="!self.contains('TZ=')",message="put the time zone in spec.timeZone, not in TZ= or CRON_TZ="
	// +kubebuilder:validation:XValidation:rule="self.contains('TZ=') || self.matches('^ *(@(yearly|annually|monthly|weekly|daily|midnight|hourly)|[^ @]+( +[^ ]+){4}) *$')",message="must have five fields (minute, hour, day of month, month, day of week; no seconds), or be @hourly, @daily, @weekly, @monthly or @yearly"
	Schedule string `json:"schedule"`
	// TimeZone is the IANA zone of the schedule and of keep's days. It defaults to UTC.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	TimeZone string `json:"timeZone,omitempty"`
	// Retention is how many of the newest good backups stay. Scheduled and on-demand ones are counted separately.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:default=7
	// +optional
	Retention int32 `json:"retention,omitempty"`
	// Keep says which good backups are kept in addition to retention. By default none are.
	// +optional
	Keep *Keep `json:"keep,omitempty"`
	// Databases lists the databases to back up. It defaults to the connection's, or else to all but the system databases.
	// +listType=set
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=64
	// +optional
	Databases []string `json:"databases,omitempty"`
	// ExcludeTableData lists patterns, such as audit.* or log_*, of tables that are backed up without their rows.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=256
	// +optional
	ExcludeTableData []string `json:"excludeTableData,omitempty"`
	// Destination is the bucket or volume whose folder <namespace>/<name> is the repository. It defaults to a volume
	// that the operator claims.
	// +optional
	Destination Destination `json:"destination,omitzero"`
	// PointInTime archives the server's log, so that any moment of a window can be restored, and has each run
	// prove that by a replay. By default only the backups can be restored.
	// +optional
	PointInTime *PointInTime `json:"pointInTime,omitempty"`
	// Method defaults to Logical, which takes a dump. Physical, for a database that is too large to dump, takes only
	// row sums, and restores from the archive. Only PostgreSQL has it.
	// +optional
	Method Method `json:"method,omitempty"`
	// Encryption encrypts new backups with age. By default they are not encrypted.
	// +optional
	Encryption *Encryption `json:"encryption,omitempty"`
	// Verify says how each backup is verified.
	// +optional
	Verify Verify `json:"verify,omitzero"`
	// MaxAge is the age of the newest good backup at which the next is overdue. It defaults to the
	// schedule's longest gap plus slack.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=20
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]+)?[hms])+$') && duration(self) >= duration('1s')",message="must be a positive duration in h, m and s, such as 72h or 1h30m"
	// +optional
	MaxAge *metav1.Duration `json:"maxAge,omitempty"`
	// Timeout ends a run and its sessions on the server. It defaults to 6h.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=20
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]+)?[hms])+$') && duration(self) >= duration('1s')",message="must be a positive duration in h, m and s, such as 72h or 1h30m"
	// +optional
	Timeout *metav1.Duration `json:"timeout,omitempty"`
	// Suspend stops scheduled runs. One that is under way goes on, as does the streamer, and backup-now still works.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
	// DeletionPolicy says what becomes of the backups when this resource is deleted. It defaults to Retain.
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
	// Pod adjusts the pods of the Jobs. A field that is not set comes from the chart's jobs.pod.
	// +optional
	Pod Pod `json:"pod,omitzero"`
}

// Keep is what is kept beyond retention: the newest good backup of each of so many days, weeks,
// months and years, and every one of a recent span.
type Keep struct {
	// Daily keeps the last good backup of a day, for this many days that have one.
	// +kubebuilder:validation:Minimum=0
	// +optional
	Daily int32 `json:"daily,omitempty"`
	// Weekly keeps the last good backup of an ISO week, for this many weeks that have one.
	// +kubebuilder:validation:Minimum=0
	// +optional
	Weekly int32 `json:"weekly,omitempty"`
	// Monthly keeps the last good backup of a month, for this many months that have one.
	// +kubebuilder:validation:Minimum=0
	// +optional
	Monthly int32 `json:"monthly,omitempty"`
	// Yearly keeps the last good backup of a year, for this many years that have one.
	// +kubebuilder:validation:Minimum=0
	// +optional
	Yearly int32 `json:"yearly,omitempty"`
	// Within keeps every good backup that is at most this much older than the newest.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=20
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]+)?[hms])+$') && duration(self) >= duration('1s')",message="must be a positive duration in h, m and s, such as 72h or 1h30m"
	// +optional
	Within *metav1.Duration `json:"within,omitempty"`
}

// Encryption encrypts backups with age.
type Encryption struct {
	// Recipients are public keys. Taking and verifying a backup needs no private key.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.all(r, r.startsWith('age1'))",message="each must be an age public key, which starts with age1; never give a private key"
	Recipients []string `json:"recipients"`
}

// VerifyMode says how a backup is verified.
// +kubebuilder:validation:Enum=Auto;Restore;Checksum
type VerifyMode string

// The ways to verify a backup.
const (
	// VerifyAuto is like VerifyRestore, but loads a database that does not fit the scratch volume a part at a time.
	VerifyAuto VerifyMode = "Auto"
	// VerifyRestore always restores into a scratch server and compares the rows.
	VerifyRestore VerifyMode = "Restore"
	// VerifyChecksum reads every object back and compares its checksum.
	VerifyChecksum VerifyMode = "Checksum"
)

// Verify says how each backup is verified.
// +kubebuilder:validation:XValidation:rule="!has(self.mode) || self.mode != 'Checksum' || !(has(self.scratchSize) || has(self.storageClassName))",message="mode Checksum has no scratch volume: drop scratchSize and storageClassName"
// +kubebuilder:validation:XValidation:rule="!has(self.mode) || self.mode != 'Checksum' || !has(self.ignoreObjects)",message="mode Checksum restores no object: drop ignoreObjects"
type Verify struct {
	// Mode defaults to Auto. Restore loads the backup into a scratch server and compares the rows. Checksum only reads
	// every object back. Auto is like Restore, but loads a database that does not fit the scratch volume a part at a time.
	// +optional
	Mode VerifyMode `json:"mode,omitempty"`
	// ScratchSize is the room for the scratch server. By default it follows the databases' size, and with Auto stops
	// at the chart's scratchLimit. Less than 256Mi counts as that.
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self > 0 : quantity(self).isGreaterThan(quantity('0'))",message="must be more than zero"
	// +optional
	ScratchSize *resource.Quantity `json:"scratchSize,omitempty"`
	// StorageClassName puts the scratch server on an ephemeral volume, not on the node's disk.
	// +optional
	StorageClassName ObjectName `json:"storageClassName,omitempty"`
	// IgnoreObjects lists patterns, such as public.orders.orders_customer_fkey or legacy.*, of objects whose omission
	// does not make a backup incomplete. It applies from the next run on.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=256
	// +optional
	IgnoreObjects []string `json:"ignoreObjects,omitempty"`
	// IdentitySecretName names a Secret with an age private key, which lets a run replay an encrypted archive. It should be
	// that of a second recipient, made for this. Neither the streamer nor the scratch server gets it.
	// +optional
	IdentitySecretName ObjectName `json:"identitySecretName,omitempty"`
	// Recheck defaults to true: each run also reads back the older backup that was checked longest ago. Turn it off where
	// reading old objects costs a fee.
	// +optional
	Recheck *bool `json:"recheck,omitempty"`
}

// GetConditions returns the conditions of the status.
func (b *DatabaseBackup) GetConditions() []metav1.Condition { return b.Status.Conditions }

// SetConditions replaces the conditions of the status.
func (b *DatabaseBackup) SetConditions(c []metav1.Condition) { b.Status.Conditions = c }

// GetCommonStatus returns the part of the status that every kind has.
func (b *DatabaseBackup) GetCommonStatus() *CommonStatus { return &b.Status.CommonStatus }

// Suspended reports whether no backup is scheduled: because of spec.suspend, or because its Database is paused.
func (b *DatabaseBackup) Suspended() bool { return b.Spec.Suspend || b.Status.DatabasePaused }
