package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// Manifest is a DatabaseRestore as one would keep it in Git.
type Manifest struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta            `json:"metadata"`
	Spec            v1alpha1.DatabaseRestoreSpec `json:"spec"`
}

// NewManifest completes a restore from b. An empty name is made up.
func NewManifest(b *v1alpha1.DatabaseBackup, name string, spec v1alpha1.DatabaseRestoreSpec) Manifest {
	spec.From.BackupRef = v1alpha1.ObjectName(b.Name)
	return Manifest{
		TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.DatabaseRestoreKind},
		Metadata: metav1.ObjectMeta{Name: cmp.Or(name, childName(b.Name, "restore")), Namespace: b.Namespace},
		Spec:     spec,
	}
}

// Target returns the connection to the server of a Secret, which must have the engine that b backs up.
func (c *Cluster) Target(ctx context.Context, b *v1alpha1.DatabaseBackup, secret string) (*v1alpha1.Connection, error) {
	target := &v1alpha1.Connection{SecretName: v1alpha1.ObjectName(secret)}
	switch {
	case b.Spec.Connection != nil:
		target.Engine = b.Spec.Connection.Engine
	// A Database's flavor is its engine, and the status knows it when the Database is gone.
	case b.Status.Server != nil:
		target.Engine = b.Status.Server.Flavor
	default:
		db, err := c.Database(ctx, string(b.Spec.ClusterRef))
		if err != nil {
			return nil, fmt.Errorf("the target's engine is unknown, so write a DatabaseRestore with connection.engine: %w", err)
		}
		target.Engine = db.Spec.Engine
	}
	return target, nil
}

// Restore creates a DatabaseRestore.
func (c *Cluster) Restore(ctx context.Context, m Manifest) (*v1alpha1.DatabaseRestore, error) {
	r := &v1alpha1.DatabaseRestore{ObjectMeta: m.Metadata, Spec: m.Spec}
	// An older CRD would otherwise drop a field that it does not know, and restore something else.
	return r, c.send(ctx, c.holdfast.Post().Param("fieldValidation", metav1.FieldValidationStrict).Body(r), restoresResource, r)
}

// AwaitRestore follows a restore to its end, or until its backup is chosen. It returns the latest version, also with
// an error.
func (c *Cluster) AwaitRestore(
	ctx context.Context, r *v1alpha1.DatabaseRestore, untilChosen bool,
) (*v1alpha1.DatabaseRestore, error) {
	began := time.Now()
	return follow(ctx, c, restoresResource, r, "DatabaseRestore "+r.Name+" goes on",
		func(r *v1alpha1.DatabaseRestore) (waitState, error) {
			s, err := restoreStep(r, time.Since(began))
			s.done = s.done || untilChosen && r.Status.BackupID != ""
			return s, err
		})
}

func restoreStep(r *v1alpha1.DatabaseRestore, age time.Duration) (waitState, error) {
	status := &r.Status
	if status.CompletionTime != nil {
		if HasOmissions(status.Warnings) {
			return waitState{done: true}, fault.Errorf(fault.Incomplete, "DatabaseRestore %s is done, but left some objects out", r.Name)
		}
		return waitState{done: true}, nil
	}
	// The operator writes conditions a moment before the rest, which tells what a failed restore has done.
	stalled := conditionIf(status.Conditions, v1alpha1.StalledCondition, metav1.ConditionTrue)
	working := seq.Find(status.Jobs, func(j v1alpha1.JobStatus) bool { return !j.Ended })
	if stalled != nil && working.Name == "" {
		return waitState{}, failed("DatabaseRestore "+r.Name+" failed",
			v1alpha1.Problem{Reason: stalled.Reason, Message: stalled.Message})
	}
	switch ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ReadyCondition); {
	case ready == nil && age >= operatorResponseTimeout:
		return blocked(operatorSilent), nil
	case ready == nil || stalled != nil || ready.Status == metav1.ConditionTrue:
		return waitState{}, nil
	default:
		return waitState{message: ready.Message, blocked: ready.Status == metav1.ConditionFalse}, nil
	}
}

// HasOmissions reports whether the warnings of a restore say that it left objects out.
func HasOmissions(warnings []v1alpha1.Problem) bool {
	return slices.ContainsFunc(warnings, func(w v1alpha1.Problem) bool { return w.Reason == string(fault.Incomplete) })
}
