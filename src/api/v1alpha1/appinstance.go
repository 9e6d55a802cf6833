package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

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
// +kubebuilder:validation:XValidation:rule="has(self.clusterRef) || !has(self.user) && !(has(self.pooler) && self.pooler) && !(has(self.migrate) && has(self.migrate.user))",message="user, migrate.user and pooler need a clusterRef"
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
	// LivenessProbe restarts a container that fails it.
	// +optional
	LivenessProbe *corev1.Probe `json:"livenessProbe,omitempty"`
	// StartupProbe holds the other probes back until it has passed once, for an application that is slow to start.
	// +optional
	StartupProbe *corev1.Probe `json:"startupProbe,omitempty"`
	// EnvFrom adds each key of a ConfigMap or a Secret as a variable, also to a migration.
	// +kubebuilder:validation:MaxItems=16
	// +optional
	EnvFrom []corev1.EnvFromSource `json:"envFrom,omitempty"`
	// Volumes are mounted in the application's container, and in a migration's.
	// +listType=map
	// +listMapKey=mountPath
	// +kubebuilder:validation:MaxItems=16
	// +optional
	Volumes []AppVolume `json:"volumes,omitempty"`
	// ClusterRef names a Database in this namespace. The pods get its credentials, and are replaced when these change.
	// +optional
	ClusterRef ObjectName `json:"clusterRef,omitempty"`
	// User is the one of that Database's users whom the pods log in as. It defaults to the Database's owner.
	// +optional
	User DeclaredName `json:"user,omitempty"`
	// Pooler connects the pods through that Database's pooler. A migration always connects to the primary itself.
	// +optional
	Pooler bool `json:"pooler,omitempty"`
	// Migrate takes a backup and runs a command before each new image is rolled out. Without it, an image is rolled out at once.
	// +optional
	Migrate *Migrate `json:"migrate,omitempty"`
	// Pod applies to the application's pods, and to those of its migrations. It cannot have an image, and takes none
	// of the chart's defaults.
	// +optional
	Pod Pod `json:"pod,omitzero"`
}

// AppVolume is a ConfigMap, a Secret or a claim of the AppInstance's namespace, and where it is mounted.
// +kubebuilder:validation:XValidation:rule="[has(self.configMapName), has(self.secretName), has(self.claimName)].exists_one(set, set)",message="needs exactly one of configMapName, secretName and claimName"
type AppVolume struct {
	// MountPath is the absolute path in the container.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^/[^:]+$`
	MountPath string `json:"mountPath"`
	// SubPath mounts only this key or directory of the volume.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	SubPath string `json:"subPath,omitempty"`
	// ConfigMapName mounts a ConfigMap, read-only.
	// +optional
	ConfigMapName ObjectName `json:"configMapName,omitempty"`
	// SecretName mounts a Secret, read-only.
	// +optional
	SecretName ObjectName `json:"secretName,omitempty"`
	// ClaimName mounts a PersistentVolumeClaim. If only one node can mount it, all pods run on that node.
	// +optional
	ClaimName ObjectName `json:"claimName,omitempty"`
}

// Migrate is what happens before a new image is rolled out: a backup, and then a command.
type Migrate struct {
	// Command runs once in the new image, in place of its entrypoint and with no shell.
	// +kubebuilder:validation:MinItems=1
	Command []string `json:"command"`
	// BackupRef names the DatabaseBackup, in this namespace, that takes the backup.
	BackupRef ObjectName `json:"backupRef"`
	// User is the one of the Database's users, or its owner, whom the command logs in as. It defaults to spec.user.
	// +optional
	User DeclaredName `json:"user,omitempty"`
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
	// User is spec.user.
	// +optional
	User DeclaredName `json:"user,omitempty"`
	// SecretName is that user's Secret. It is absent for the owner.
	// +optional
	SecretName string `json:"secretName,omitempty"`
	// Pooler is spec.pooler.
	// +optional
	Pooler bool `json:"pooler,omitempty"`
	// CredentialsRevision is the Database's status.credentials.revision, or the user's.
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
