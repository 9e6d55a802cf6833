package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AppInstanceKind is the kind of an AppInstance.
const AppInstanceKind = "AppInstance"

// AppInstance is an application that is upgraded in step with its schema.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:resource:shortName=appinst,categories=holdfast
// +kubebuilder:validation:XValidation:rule="!has(self.spec.port) || self.metadata.name.matches('^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$')",message="with a port, the name must have at most 63 lower-case letters, digits and hyphens, and start with a letter, as the Service is named after it"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="Replicas",type=integer,JSONPath=".spec.replicas"
// +kubebuilder:printcolumn:name="Available",type=integer,JSONPath=".status.readyReplicas"
// +kubebuilder:printcolumn:name="Image",type=string,JSONPath=".status.image"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=".status.summary"
type AppInstance struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what to run.
	Spec AppInstanceSpec `json:"spec"`
	// Status is what the operator last saw of the application.
	// +kubebuilder:default={observedGeneration:-1}
	// +optional
	Status AppInstanceStatus `json:"status,omitempty"`
}

// AppInstanceList is a list of AppInstances.
// +kubebuilder:object:root=true
type AppInstanceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []AppInstance `json:"items"`
}

// AppInstanceSpec says what to run.
// +kubebuilder:validation:XValidation:rule="!has(self.pod) || !has(self.pod.image)",message="pod.image cannot be set; use image"
// +kubebuilder:validation:XValidation:rule="!has(self.pod) || !has(self.pod.sidecars) || self.pod.sidecars.all(s, s.name != 'app')",message="no sidecar can be named app, as the application's container is"
// +kubebuilder:validation:XValidation:rule="!has(self.readinessPath) || has(self.port)",message="readinessPath needs a port"
type AppInstanceSpec struct {
	// Image is the application's container image. With migrate, a new one is rolled out only after its migration.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^\S+$`
	Image string `json:"image"`
	// Replicas is the number of pods.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`
	// Command replaces the image's entrypoint.
	// +optional
	Command []string `json:"command,omitempty"`
	// Args replace the image's arguments.
	// +optional
	Args []string `json:"args,omitempty"`
	// Port adds a Service of the same name and port. A pod is ready once it accepts connections there.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +optional
	Port int32 `json:"port,omitempty"`
	// ReadinessPath makes a pod ready only while an HTTP GET of this path on port succeeds.
	// +kubebuilder:validation:Pattern=`^/\S*$`
	// +optional
	ReadinessPath string `json:"readinessPath,omitempty"`
	// ClusterRef names a Database in this namespace. The pods get its credentials, and are replaced when these change.
	// +optional
	ClusterRef ObjectName `json:"clusterRef,omitempty"`
	// Migrate takes a backup and runs a command before each new image is rolled out. Without it, an image is rolled out at once.
	// +optional
	Migrate *Migrate `json:"migrate,omitempty"`
	// Pod applies to the application's pods, and to those of its migrations. It cannot have an image, and takes none
	// of the chart's defaults.
	// +optional
	Pod Pod `json:"pod,omitzero"`
}

// Migrate is what happens before a new image is rolled out: a backup, and then a command.
type Migrate struct {
	// Command runs once in the new image, in place of its entrypoint and with no shell.
	// +kubebuilder:validation:MinItems=1
	Command []string `json:"command"`
	// BackupRef names the DatabaseBackup, in this namespace, that takes the backup.
	BackupRef ObjectName `json:"backupRef"`
	// Timeout stops a migration that takes longer, which then has failed. By default there is none.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=20
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]+)?[hms])+$') && duration(self) >= duration('1s')",message="must be a positive duration in h, m and s, such as 72h or 1h30m"
	// +optional
	Timeout *metav1.Duration `json:"timeout,omitempty"`
}

// AppInstanceStatus is what the operator last saw of the application.
type AppInstanceStatus struct {
	CommonStatus `json:",inline"`

	// Image is the image that the Deployment runs. It differs from spec.image until the migration has succeeded.
	// +optional
	Image string `json:"image,omitempty"`
	// Replicas counts the Deployment's pods.
	// +optional
	Replicas int32 `json:"replicas"`
	// ReadyReplicas counts the pods that are ready.
	// +optional
	ReadyReplicas int32 `json:"readyReplicas"`
	// Selector finds the pods, for an autoscaler.
	// +optional
	Selector string `json:"selector,omitempty"`
	// Database is the one whose credentials the pods get. It is set once that has been Ready.
	// +optional
	Database *BoundDatabase `json:"database,omitempty"`
	// Migration is the latest attempt to migrate to an image.
	// +optional
	Migration *Migration `json:"migration,omitempty"`
	// BackupRequest is set while a migration waits for a run of its DatabaseBackup.
	// +optional
	BackupRequest string `json:"backupRequest,omitempty"`
}

// BoundDatabase is the Database whose credentials the pods get.
type BoundDatabase struct {
	// Name is the name of the Database.
	Name ObjectName `json:"name"`
	// Engine is the Database's spec.engine, which picks the variables that the pods get.
	Engine string `json:"engine"`
	// CredentialsRevision is the Database's status.credentials.revision.
	// +optional
	CredentialsRevision string `json:"credentialsRevision,omitempty"`
}

// MigrationPhase says how far a migration has come.
type MigrationPhase string

// The phases.
const (
	MigrationBackingUp MigrationPhase = "BackingUp"
	MigrationRunning   MigrationPhase = "Running"
	MigrationSucceeded MigrationPhase = "Succeeded"
	MigrationFailed    MigrationPhase = "Failed"
)

// Migration is one attempt to migrate to an image.
type Migration struct {
	// ID identifies this attempt.
	ID string `json:"id"`
	// Image is the image that the migration prepares for.
	Image string `json:"image"`
	// Phase is BackingUp, Running, Succeeded or Failed.
	Phase MigrationPhase `json:"phase"`
	// BackupRef is the DatabaseBackup that is asked for the backup.
	BackupRef ObjectName `json:"backupRef"`
	// BackupID is the backup that was taken just before the Job began.
	// +optional
	BackupID string `json:"backupID,omitempty"`
	// Job runs the command. It is absent until the backup has been taken.
	// +optional
	Job string `json:"job,omitempty"`
	// Failure says why the backup or the command failed.
	// +optional
	Failure *Problem `json:"failure,omitempty"`
}

// GetConditions returns the conditions of the status.
func (a *AppInstance) GetConditions() []metav1.Condition { return a.Status.Conditions }

// SetConditions replaces the conditions of the status.
func (a *AppInstance) SetConditions(c []metav1.Condition) { a.Status.Conditions = c }

// GetCommonStatus returns the part of the status that every kind has.
func (a *AppInstance) GetCommonStatus() *CommonStatus { return &a.Status.CommonStatus }
