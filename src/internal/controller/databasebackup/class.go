package databasebackup

import (
	"context"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// withClass runs work on a state whose spec has the class's settings, and then puts the user's own spec back. While the
// class is missing, the spec has those that were last in force, so that the runs of the CronJob are still recorded.
func (r *reconciler) withClass(ctx context.Context, b *v1alpha1.DatabaseBackup, work func(reconcileState) error) error {
	own := b.Spec
	defer func() { b.Spec = own }()
	resolved, missing, err := r.classes.Resolve(ctx, own)
	switch {
	case err != nil:
		return err
	case own.ClassName == "":
		b.Status.Settings = nil
	case missing == nil:
		b.Spec, b.Status.Settings = resolved, new(resolved.Settings())
	case b.Status.Settings != nil:
		b.Spec = own.WithClass(*b.Status.Settings)
	}
	return work(reconcileState{DatabaseBackup: b, config: r.config, now: r.clock.Now(), classMissing: missing})
}

// hasSettings is false until the class has been read once. Until then not even the repository is known.
func (s reconcileState) hasSettings() bool { return s.classMissing == nil || s.Status.Settings != nil }

// checkSettings finds what the schema refuses in a resource without a class.
func (s reconcileState) checkSettings() error {
	if s.Spec.Method == v1alpha1.MethodPhysical && s.Spec.PointInTime == nil {
		return fault.Errorf(controller.InvalidSpec, "method Physical is restored from the archive, so it needs pointInTime, "+
			"here or in BackupClass %s", s.Spec.ClassName)
	}
	return nil
}

// classKindOff returns the problem that the operator reads no classes, or nil.
func (s reconcileState) classKindOff() *v1alpha1.Problem {
	if s.classMissing != nil && s.classMissing.Reason == controller.BackupClassKindOff {
		return s.classMissing
	}
	return nil
}
