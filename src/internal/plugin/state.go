package plugin

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

const (
	// OperatorSilent is the reason of a problem that a status cannot tell, as nobody writes it.
	OperatorSilent = "OperatorSilent"
	// staleAfter allows for a busy operator, and for a clock that is a little off.
	staleAfter = 5 * time.Minute
)

// State is what an Overview says of a resource of any kind.
type State struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Problems need a person.
	Problems []v1alpha1.Problem `json:"problems"`
	// Notes are worth knowing, and need nobody.
	Notes []string `json:"notes"`
	// Warnings say what the last run or the restore skipped or changed, unless Problems have it.
	Warnings []v1alpha1.Problem `json:"warnings,omitempty"`

	kind, lease string
}

// DatabaseState is the state of a Database.
type DatabaseState struct {
	State
	Phase   v1alpha1.DatabasePhase `json:"phase"`
	Version string                 `json:"version"`
	// Primary is "" while there is none.
	Primary       string                  `json:"primary"`
	Replicas      int32                   `json:"replicas"`
	ReadyReplicas int32                   `json:"readyReplicas"`
	Members       []v1alpha1.MemberStatus `json:"members"`
}

// BackupState is the state of a DatabaseBackup.
type BackupState struct {
	State
	// Databases may be fewer than DatabaseCount.
	Databases     []string     `json:"databases"`
	DatabaseCount int          `json:"databaseCount"`
	Repository    string       `json:"repository"`
	LastGood      *metav1.Time `json:"lastGood"`
	LastVerified  *metav1.Time `json:"lastVerified"`
	NextRun       *metav1.Time `json:"nextRun"`
	Suspended     bool         `json:"suspended"`
	// Incomplete says that the latest verification found objects that cannot be restored.
	Incomplete bool `json:"incomplete"`
	// RecoveryWindow is empty until something has been archived, and absent without point-in-time recovery.
	RecoveryWindow *v1alpha1.RecoveryWindow `json:"recoveryWindow,omitempty"`
}

// RestoreState is the state of a DatabaseRestore.
type RestoreState struct {
	State
	// From is the name of the DatabaseBackup that wrote the backup.
	From     string      `json:"from"`
	BackupID string      `json:"backupID"`
	Created  metav1.Time `json:"created"`
	Failed   bool        `json:"failed"`
	// Incomplete says that it is done, and left objects out.
	Incomplete bool `json:"incomplete"`
}

// CopyState is the state of a DatabaseCopy.
type CopyState struct {
	State
	// From is the name of the DatabaseBackup that wrote the backups, and BackupID the one that was last copied.
	From     string       `json:"from"`
	BackupID string       `json:"backupID"`
	LastCopy *metav1.Time `json:"lastCopy"`
	NextCopy *metav1.Time `json:"nextCopy"`
}

// AppState is the state of an AppInstance.
type AppState struct {
	State
	// Image is the one that runs, and is "" while none does.
	Image         string              `json:"image"`
	Replicas      int32               `json:"replicas"`
	ReadyReplicas int32               `json:"readyReplicas"`
	Migration     *v1alpha1.Migration `json:"migration"`
}

func sourceOf(from v1alpha1.RestoreSource) string { return string(cmp.Or(from.BackupRef, from.Name)) }

func databaseState(db v1alpha1.Database, now time.Time) DatabaseState {
	status := db.Status
	s := DatabaseState{
		State: stateOf(v1alpha1.DatabaseKind, db.ObjectMeta, status.CommonStatus, now),
		Phase: status.Phase, Version: status.Version, Primary: status.Primary,
		Replicas: db.Spec.Replicas, ReadyReplicas: status.ReadyReplicas, Members: append([]v1alpha1.MemberStatus{}, status.Members...),
	}
	if p := status.Promote; p != nil && p.Failure != "" {
		s.note("the request to promote " + p.Request + " came to nothing: " + p.Failure)
	}
	if status.Bootstrap != nil {
		s.warn(status.Bootstrap.Warnings)
	}
	return s
}

func backupState(b v1alpha1.DatabaseBackup, now time.Time) BackupState {
	status := b.Status
	s := BackupState{
		State:     stateOf(v1alpha1.DatabaseBackupKind, b.ObjectMeta, status.CommonStatus, now),
		Databases: append([]string{}, status.Databases...), DatabaseCount: status.DatabaseCount, Repository: status.Repository,
		LastGood: status.LastBackupTime, LastVerified: status.LastVerifiedTime, NextRun: status.NextBackupTime, Suspended: b.Suspended(),
		Incomplete: status.Verdict != nil && status.Verdict.Reason == string(fault.Incomplete),
	}
	if b.Settings().PointInTime != nil {
		s.RecoveryWindow = cmp.Or(status.RecoveryWindow, &v1alpha1.RecoveryWindow{})
	}
	s.warn(status.Warnings)
	if s.NextRun != nil && now.Sub(s.NextRun.Time) > staleAfter && b.DeletionTimestamp == nil {
		s.problem(OperatorSilent, "the status has not been written since "+s.NextRun.UTC().Format(time.RFC3339)+
			", so it may be out of date; see whether the operator runs")
	}
	if c := conditionIf(status.Conditions, v1alpha1.VerifiedCondition, metav1.ConditionFalse); c != nil {
		s.note(c.Message)
	}
	return s
}

func restoreState(r v1alpha1.DatabaseRestore, now time.Time) RestoreState {
	s := RestoreState{
		State: stateOf(v1alpha1.DatabaseRestoreKind, r.ObjectMeta, r.Status.CommonStatus, now),
		From:  sourceOf(r.Spec.From), BackupID: r.Status.BackupID,
		Created:    r.CreationTimestamp,
		Failed:     conditionIf(r.Status.Conditions, v1alpha1.StalledCondition, metav1.ConditionTrue) != nil,
		Incomplete: r.Status.CompletionTime != nil && HasOmissions(r.Status.Warnings),
	}
	s.warn(r.Status.Warnings)
	return s
}

func copyState(c v1alpha1.DatabaseCopy, now time.Time) CopyState {
	s := CopyState{
		State: stateOf(v1alpha1.DatabaseCopyKind, c.ObjectMeta, c.Status.CommonStatus, now),
		From:  sourceOf(c.Spec.From), BackupID: c.Status.BackupID, LastCopy: c.Status.LastCopyTime, NextCopy: c.Status.NextCopyTime,
	}
	s.warn(c.Status.Warnings)
	return s
}

func appState(app v1alpha1.AppInstance, now time.Time) AppState {
	return AppState{
		State: stateOf(v1alpha1.AppInstanceKind, app.ObjectMeta, app.Status.CommonStatus, now), Image: app.Status.Image,
		Replicas: ptr.Deref(app.Spec.Replicas, 1), ReadyReplicas: app.Status.ReadyReplicas, Migration: app.Status.Migration,
	}
}

// stateOf reads the conditions that every kind has.
func stateOf(kind string, object metav1.ObjectMeta, status v1alpha1.CommonStatus, now time.Time) State {
	s := State{Namespace: object.Namespace, Name: object.Name, Problems: []v1alpha1.Problem{}, Notes: []string{},
		kind: kind, lease: status.OperatorLease}
	if c := conditionIf(status.Conditions, v1alpha1.ReadyCondition, metav1.ConditionFalse); c != nil {
		s.problem(c.Reason, c.Message)
	}
	for _, p := range status.Problems {
		s.problem(p.Reason, p.Message)
	}
	// An operator of release 0.1.0 lists no problems.
	if c := conditionIf(status.Conditions, v1alpha1.DegradedCondition, metav1.ConditionTrue); c != nil && status.Problems == nil {
		s.problem(c.Reason, c.Message)
	}
	if c := conditionIf(status.Conditions, v1alpha1.ReadyCondition, metav1.ConditionUnknown); c != nil {
		s.note(c.Message)
	}
	if c := conditionIf(status.Conditions, v1alpha1.ProgressingCondition, metav1.ConditionTrue); c != nil {
		s.note(c.Message)
	}
	switch {
	case object.DeletionTimestamp != nil:
		s.note("it is being deleted")
	case len(status.Conditions) == 0 && now.Sub(object.CreationTimestamp.Time) > staleAfter:
		s.problem(OperatorSilent, operatorSilent)
	case status.ObservedGeneration != object.Generation:
		s.note("the operator has not seen the latest spec yet")
	}
	return s
}

func (s *State) state() *State { return s }

func (s *State) problem(reason, message string) {
	if !s.mentions(message) {
		s.Problems = append(s.Problems, v1alpha1.Problem{Reason: reason, Message: message})
	}
}

func (s *State) note(message string) {
	if !s.mentions(message) {
		s.Notes = append(s.Notes, message)
	}
}

func (s *State) warn(warnings []v1alpha1.Problem) {
	s.Warnings = seq.Filter(warnings, func(w v1alpha1.Problem) bool { return !s.mentions(w.Message) })
}

func (s *State) mentions(message string) bool {
	return slices.Contains(s.Notes, message) ||
		slices.ContainsFunc(s.Problems, func(p v1alpha1.Problem) bool { return strings.Contains(p.Message, message) })
}
