package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Types of conditions.
const (
	// ReadyCondition is True while the resource works as its spec asks.
	ReadyCondition = "Ready"
	// DegradedCondition is True while something needs attention.
	DegradedCondition = "Degraded"
	// ProgressingCondition is True while a run is under way or about to start.
	ProgressingCondition = "Progressing"
	// VerifiedCondition is True if the newest backup was restored completely and its rows matched.
	VerifiedCondition = "Verified"
	// ReconcilingCondition is present while the operator works towards Ready.
	ReconcilingCondition = "Reconciling"
	// StalledCondition is present when the operator cannot go on until someone acts.
	StalledCondition = "Stalled"
)

// CommonStatus is the part of its status that every kind has.
type CommonStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Conditions are Ready, Degraded and Progressing, for a DatabaseBackup also Verified, and Reconciling or Stalled
	// while they hold.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Problems lists what makes Degraded True, the most pressing first.
	// +optional
	Problems []Problem `json:"problems,omitempty"`
	// Summary is the most important condition, in one line.
	// +optional
	Summary string `json:"summary,omitempty"`
	// OperatorLease is the namespace and name of the Lease that the operator renews while it runs. If it is not being
	// renewed, this status may be out of date.
	// +optional
	OperatorLease string `json:"operatorLease,omitempty"`
	// LastHandledReconcileAt is the last value of reconcile.fluxcd.io/requestedAt that was acted on.
	// +optional
	LastHandledReconcileAt string `json:"lastHandledReconcileAt,omitempty"`
}

// Problem is something that went wrong.
type Problem struct {
	// Reason names the kind of problem in one word.
	Reason string `json:"reason"`
	// Message gives the cause and, where there is one, the remedy.
	// +optional
	Message string `json:"message,omitempty"`
}

// JobStatus is what the operator remembers of a Job that exists, so that it counts the Job's outcome
// once, and notices if the Job goes away without one.
type JobStatus struct {
	// Name is the Job's name.
	Name string `json:"name"`
	// UID distinguishes it from another Job of that name.
	UID types.UID `json:"uid"`
	// Role is what the Job does: check, run, release, purge, plan or restore.
	Role string `json:"role"`
	// Inputs is a digest of the settings that the Job was given.
	// +optional
	Inputs string `json:"inputs,omitempty"`
	// Image is the image with the database's client tools. It is absent for a Job in Holdfast's own image.
	// +optional
	Image string `json:"image,omitempty"`
	// OnDemand is set for a run that someone asked for.
	// +optional
	OnDemand bool `json:"onDemand,omitempty"`
	// Obstacle is what keeps the Job from starting.
	// +optional
	Obstacle *Problem `json:"obstacle,omitempty"`
	// Ended is set once the outcome has been counted.
	// +optional
	Ended bool `json:"ended,omitempty"`
}

// JobOutcome says how a Job ended.
type JobOutcome struct {
	// Job is the Job's name.
	Job string `json:"job"`
	// Time is when it ended.
	Time metav1.Time `json:"time"`
	// Inputs is a digest of the settings that the Job was given.
	// +optional
	Inputs string `json:"inputs,omitempty"`
	// Image is the image with the database's client tools. It is absent for a Job in Holdfast's own image.
	// +optional
	Image string `json:"image,omitempty"`
	// Failure says why the Job failed. It is absent if the Job succeeded.
	// +optional
	Failure *Problem `json:"failure,omitempty"`
	// Failures counts the Jobs in a row that have failed with these inputs.
	// +optional
	Failures int32 `json:"failures,omitempty"`
}
