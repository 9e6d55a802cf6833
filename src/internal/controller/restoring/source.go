// Package restoring is what DatabaseRestore and DatabaseCopy share: finding the repository, and the plan Job that
// chooses a backup and its tools before the restore Job does the work.
package restoring

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
)

// Reasons why there is no Source.
const (
	BackupMissing = "DatabaseBackupMissing"
	ClaimMissing  = "ClaimMissing"
)

// Source is a restore's settings, with those of the referenced DatabaseBackup filled in.
type Source struct {
	destination v1alpha1.Destination
	// namespace and name are those of the DatabaseBackup that wrote the repository.
	namespace, name string
	verify          v1alpha1.Verify
	// The target is one of ClusterRef and Connection.
	ClusterRef v1alpha1.ObjectName
	Connection *v1alpha1.Connection
	Pod        v1alpha1.Pod
}

// Repository returns it as a status shows it.
func (s *Source) Repository() string { return jobs.Location(s.destination, s.namespace, s.name) }

func (s *Source) claim() string { return jobs.ClaimName(s.destination, s.name) }

// Sources finds the Source of a resource.
type Sources struct {
	client, live client.Reader
	classes      controller.Classes
	scope        controller.Scope
}

// NewSources reads with the manager's clients.
func NewSources(mgr manager.Manager, scope controller.Scope) Sources {
	return Sources{mgr.GetClient(), mgr.GetAPIReader(), controller.Classes{Cache: mgr.GetCache(), Scope: scope}, scope}
}

// Find completes own, which has what the resource itself says of the target and the pod. Without a target, it gets that
// of the DatabaseBackup. While that or its class is missing, Find returns why.
func (f Sources) Find(ctx context.Context, owner controller.Owner, from v1alpha1.RestoreSource, own Source) (*Source, *v1alpha1.Problem, error) {
	if from.BackupRef == "" {
		own.destination, own.namespace, own.name = *from.Destination, cmp.Or(from.Namespace, owner.GetNamespace()), string(from.Name)
		return &own, nil, nil
	}
	if !f.scope.Has(v1alpha1.DatabaseBackupKind) {
		return nil, controller.Problemf(BackupMissing, "this operator has DatabaseBackup switched off; "+
			"make a %s with from.destination, or set the chart's kinds.databaseBackup", owner.Kind), nil
	}
	b := &v1alpha1.DatabaseBackup{}
	switch exists, err := controller.Get(ctx, f.client, client.ObjectKey{Namespace: owner.GetNamespace(), Name: string(from.BackupRef)}, b); {
	case err != nil:
		return nil, nil, err
	case !exists:
		return nil, controller.Problemf(BackupMissing, "DatabaseBackup %s is not in this namespace; "+
			"apply it, or make a %s with from.destination", from.BackupRef, owner.Kind), nil
	}
	spec, missing, err := f.classes.Resolve(ctx, b.Spec)
	if missing != nil || err != nil {
		return nil, missing, err
	}
	own.destination, own.namespace, own.name = spec.Destination, b.Namespace, b.Name
	own.Pod, own.verify = controller.Overlay(spec.Pod, own.Pod), spec.Verify
	if own.ClusterRef == "" && own.Connection == nil {
		own.ClusterRef, own.Connection = spec.ClusterRef, spec.Connection
	}
	return &own, nil, nil
}

// MissingClaim names the claim of the backups, if that is not in the namespace.
func (f Sources) MissingClaim(ctx context.Context, namespace string, s *Source) (*v1alpha1.Problem, error) {
	if s.claim() == "" {
		return nil, nil
	}
	err := f.live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: s.claim()}, &corev1.PersistentVolumeClaim{})
	if apierrors.IsNotFound(err) {
		return controller.Problemf(ClaimMissing, "claim %s, which should hold the backups, is not in this namespace", s.claim()), nil
	}
	return nil, err
}

// Watch wakes the resources that users gives for a test of a source, when a DatabaseBackup or a class comes, goes or changes.
func (f Sources) Watch(b *builder.Builder, users func(refers func(from v1alpha1.RestoreSource, name string) bool) handler.MapFunc) {
	controller.WatchReferenced(b, f.scope, &v1alpha1.DatabaseBackup{}, (*v1alpha1.DatabaseBackup).GetGeneration,
		users(func(from v1alpha1.RestoreSource, backup string) bool { return string(from.BackupRef) == backup }))
	f.classes.Watch(b, users(func(from v1alpha1.RestoreSource, _ string) bool { return from.BackupRef != "" }))
}
