package v1alpha1

import "k8s.io/apimachinery/pkg/api/resource"

// DatabasePhase is the state of a Database in one word.
type DatabasePhase string

// The phases.
const (
	// DatabaseCreating is starting its members for the first time.
	DatabaseCreating DatabasePhase = "Creating"
	DatabaseHealthy  DatabasePhase = "Healthy"
	// DatabaseBootstrapping has a primary, and is being filled from a repository.
	DatabaseBootstrapping DatabasePhase = "Bootstrapping"
	// DatabaseScaling is adding or removing members.
	DatabaseScaling DatabasePhase = "Scaling"
	// DatabaseUpdating is rolling out a new version, parameters or pod, or growing its volumes, and serves.
	DatabaseUpdating DatabasePhase = "Updating"
	// DatabaseUpgrading is on its way to a new major version, for which PostgreSQL pauses writes.
	DatabaseUpgrading DatabasePhase = "Upgrading"
	DatabaseDegraded  DatabasePhase = "Degraded"
	// DatabaseSwitchingOver is handing over to a chosen member.
	DatabaseSwitchingOver DatabasePhase = "SwitchingOver"
	// DatabaseFailingOver is electing a primary, or promoting the winner.
	DatabaseFailingOver DatabasePhase = "FailingOver"
	// DatabaseUnavailable has no primary that can commit, and cannot elect one yet.
	DatabaseUnavailable DatabasePhase = "Unavailable"
	// DatabasePaused has no pods, or is stopping them, as spec.paused asks.
	DatabasePaused DatabasePhase = "Paused"
	// DatabaseResuming is starting its members after a pause.
	DatabaseResuming DatabasePhase = "Resuming"
	// DatabaseStalled cannot go on until someone acts.
	DatabaseStalled  DatabasePhase = "Stalled"
	DatabaseDeleting DatabasePhase = "Deleting"
)

// DatabaseStatus is what the operator last saw of the members.
type DatabaseStatus struct {
	CommonStatus `json:",inline"`

	// Phase is the state in one word: Creating, Bootstrapping, Healthy, Scaling, Updating, Upgrading, Degraded,
	// SwitchingOver, FailingOver, Unavailable, Paused, Resuming, Stalled or Deleting.
	// +optional
	Phase DatabasePhase `json:"phase,omitempty"`
	// ReadyReplicas counts the members that are ready, the primary included.
	// +kubebuilder:default=0
	// +optional
	ReadyReplicas int32 `json:"readyReplicas"`
	// Primary is the member that takes writes. It is absent while there is none.
	// +optional
	Primary string `json:"primary,omitempty"`
	// Version is the version that the primary's server last reported.
	// +optional
	Version string `json:"version,omitempty"`
	// ImageTag is the release that new pods get while spec.version is a tag that moves, as MySQL's 9 does. It is
	// spec.version itself if that release could not be pulled.
	// +optional
	ImageTag string `json:"imageTag,omitempty"`
	// Storage is the size that every member's volume has.
	// +optional
	Storage *resource.Quantity `json:"storage,omitempty"`
	// Bootstrap says where the first data came from. It is absent if the Database was first made without
	// spec.bootstrap.
	// +optional
	Bootstrap *BootstrapStatus `json:"bootstrap,omitempty"`
	// Members has an entry for each pod. Lag and space are rounded, and up to a minute old.
	// +listType=map
	// +listMapKey=name
	// +optional
	Members []MemberStatus `json:"members,omitempty"`
	// Binding names the Secret for applications, as servicebinding.io defines it.
	// +optional
	Binding *Binding `json:"binding,omitempty"`
	// Credentials is the state of the passwords.
	// +optional
	Credentials *CredentialsStatus `json:"credentials,omitempty"`
	// Users lists those of spec.users that the server has.
	// +listType=map
	// +listMapKey=name
	// +optional
	Users []UserStatus `json:"users,omitempty"`
	// Promote is the outcome of the last holdfast.dev/promote. It has succeeded once there is no failure and the
	// member is status.primary.
	// +optional
	Promote *PromoteStatus `json:"promote,omitempty"`
	// BackupRequest is set while an upgrade waits for a run of each DatabaseBackup that names this Database.
	// +optional
	BackupRequest string `json:"backupRequest,omitempty"`
}

// Roles of a member that others act on.
const (
	MemberPrimary = "Primary"
	MemberReplica = "Replica"
	// MemberUnreachable is one whose agent does not answer.
	MemberUnreachable = "Unreachable"
)

// MemberStatus is one member. Its lag and space are rounded, and up to a minute old.
type MemberStatus struct {
	// Name is the name of the member's pod.
	Name string `json:"name"`
	// Role is Primary or Replica, or else Empty, Cloning, Recovering, Fenced, Unresponsive or Unreachable.
	Role string `json:"role"`
	// Ready says that the member can serve clients.
	Ready bool `json:"ready"`
	// Voter says that the member counts towards the quorum of commits and elections.
	Voter bool `json:"voter"`
	// Joining says that it has not been ready since it was added or restarted on purpose, so it does not count as down yet.
	// +optional
	Joining bool `json:"joining,omitempty"`
	// LagBytes is how much of the primary's log a replica lacks.
	// +optional
	LagBytes int64 `json:"lagBytes,omitempty"`
	// LagSeconds is how long recent commits took to be applied on a replica.
	// +optional
	LagSeconds int64 `json:"lagSeconds,omitempty"`
	// FreeBytes is the free space on the member's volume. It is valid only if TotalBytes is set.
	// +optional
	FreeBytes int64 `json:"freeBytes,omitempty"`
	// TotalBytes is the size of its volume's file system.
	// +optional
	TotalBytes int64 `json:"totalBytes,omitempty"`
	// Outdated says that it needs a restart to apply the version, parameters or pod of the spec.
	// +optional
	Outdated bool `json:"outdated,omitempty"`
	// Problem is what keeps its pod from running, or why its agent's last action failed.
	// +optional
	Problem string `json:"problem,omitempty"`
}

// Binding names a Secret in the resource's namespace.
type Binding struct {
	// Name is the name of the Secret.
	Name string `json:"name"`
}

// PromoteStatus is the outcome of a request for a switchover. It has succeeded once there is no
// failure and the member is status.primary.
type PromoteStatus struct {
	// Request is the annotation's value.
	Request string `json:"request"`
	// Failure says why the member was not promoted.
	// +optional
	Failure string `json:"failure,omitempty"`
}
