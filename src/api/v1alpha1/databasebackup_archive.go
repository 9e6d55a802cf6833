package v1alpha1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PointInTime archives the server's log, so that any moment of a window can be restored.
type PointInTime struct {
	// Window is how far back a restore must be able to go, such as 168h.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=20
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]+)?[hms])+$') && duration(self) >= duration('1s')",message="must be a positive duration in h, m and s, such as 168h or 1h30m"
	Window metav1.Duration `json:"window"`
	// MaxLag is how often the log goes to the store. It defaults to 10s. A disaster loses at most twice that.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=20
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]+)?[hms])+$') && duration(self) >= duration('1s') && duration(self) <= duration('1h')",message="must be a duration from 1s to 1h, such as 10s or 5m"
	// +optional
	MaxLag *metav1.Duration `json:"maxLag,omitempty"`
}

// Lag returns MaxLag, or its default. p may be nil.
func (p *PointInTime) Lag() time.Duration {
	if p == nil || p.MaxLag == nil {
		return 10 * time.Second
	}
	return p.MaxLag.Duration
}

// Method is the form in which data is backed up or restored.
// +kubebuilder:validation:Enum=Logical;Physical
type Method string

// The methods.
const (
	// MethodLogical goes through a dump of the rows.
	MethodLogical Method = "Logical"
	// MethodPhysical goes through the server's files and its log.
	MethodPhysical Method = "Physical"
)

// RecoveryWindow is what the archive can restore.
type RecoveryWindow struct {
	// From is the earliest time that can be restored. It is absent until a run has taken a base.
	// +optional
	From *metav1.MicroTime `json:"from,omitempty"`
	// To is how far the store has the log.
	// +optional
	To *metav1.MicroTime `json:"to,omitempty"`
	// ProvenTo is the last snapshot that a replay reached with the source's rows. It is absent if runs cannot
	// replay, and a warning then says why.
	// +optional
	ProvenTo *metav1.MicroTime `json:"provenTo,omitempty"`
	// Gaps cannot be restored. They are the oldest first, and in a long list the oldest are shown as one.
	// +optional
	Gaps []Gap `json:"gaps,omitempty"`
	// Stretch names the unbroken log that a Job has last found a base for. If the streamer writes another, a base is due.
	// +optional
	Stretch string `json:"stretch,omitempty"`
}

// Gap is a span of time that cannot be restored.
type Gap struct {
	// From is the last time before it that can be restored.
	From metav1.MicroTime `json:"from"`
	// To is the first time after it that can be restored, unless the window ends there too.
	To metav1.MicroTime `json:"to"`
}

// OpenGap returns the gap that the window ends in, or nil. A new base closes it.
func (w *RecoveryWindow) OpenGap() *Gap {
	if w == nil || len(w.Gaps) == 0 || !w.Gaps[len(w.Gaps)-1].To.Equal(w.To) {
		return nil
	}
	return &w.Gaps[len(w.Gaps)-1]
}

// StreamerStatus is what the operator knows of the streamer. It stays until the streamer's slot has been released.
type StreamerStatus struct {
	// Since is when it was first started.
	Since metav1.Time `json:"since"`
	// Slot is the name of its replication slot on a PostgreSQL server.
	// +optional
	Slot string `json:"slot,omitempty"`
	// HeldBytes is the log that the server keeps for the archive.
	// +optional
	HeldBytes int64 `json:"heldBytes,omitempty"`
	// HeldLimitBytes is where the server gives that log up, which leaves a gap.
	// +optional
	HeldLimitBytes int64 `json:"heldLimitBytes,omitempty"`
	// Failure says why it is not streaming.
	// +optional
	Failure *Problem `json:"failure,omitempty"`
	// Stretch names the unbroken log that it is writing.
	// +optional
	Stretch string `json:"stretch,omitempty"`
	// StretchWithRun is the last that a run was started for, to take its base.
	// +optional
	StretchWithRun string `json:"stretchWithRun,omitempty"`
	// LastRelease is the last attempt to drop the slot, once point-in-time recovery has been switched off.
	// +optional
	LastRelease *JobOutcome `json:"lastRelease,omitempty"`
}
