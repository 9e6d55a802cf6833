package controller

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
)

// Reasons why a DatabaseBackup has no settings.
const (
	BackupClassMissing = "BackupClassMissing"
	BackupClassKindOff = "BackupClassKindOff"
)

// Classes reads BackupClasses from the cache. The chart's rbac/classes.yaml has the rights to, as no Role can give them.
type Classes struct {
	Cache client.Reader
	Scope Scope
}

// Resolve returns a DatabaseBackup's spec with its class's settings filled in, or why it cannot.
func (c Classes) Resolve(ctx context.Context, spec v1alpha1.DatabaseBackupSpec) (v1alpha1.DatabaseBackupSpec, *v1alpha1.Problem, error) {
	if spec.ClassName == "" {
		return spec, nil, nil
	}
	if !c.Scope.Has(v1alpha1.BackupClassKind) {
		return spec, Problemf(BackupClassKindOff, "this operator does not read BackupClass %s; set the chart's kinds.backupClass, "+
			"and with watchNamespaces also rbac.readClasses", spec.ClassName), nil
	}
	class := &v1alpha1.BackupClass{}
	switch exists, err := Get(ctx, c.Cache, client.ObjectKey{Name: string(spec.ClassName)}, class); {
	case err != nil:
		return spec, nil, err
	case !exists:
		return spec, Problemf(BackupClassMissing, "waiting for BackupClass %s, which does not exist; "+
			"`kubectl get backupclasses` lists those that do", spec.ClassName), nil
	}
	return spec.WithClass(class.Spec), nil, nil
}

// Watch wakes the users of a class, in all namespaces, when it comes, goes or changes.
func (c Classes) Watch(b *builder.Builder, users handler.MapFunc) {
	WatchReferenced(b, c.Scope, &v1alpha1.BackupClass{}, (*v1alpha1.BackupClass).GetGeneration, users)
}
