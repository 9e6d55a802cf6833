package databaserestore

import (
	"cmp"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
)

// source is a restore's settings, with those of the referenced DatabaseBackup filled in.
type source struct {
	destination v1alpha1.Destination
	// namespace and name are those of the DatabaseBackup that wrote the repository.
	namespace, name string
	// The target is one of clusterRef and connection.
	clusterRef v1alpha1.ObjectName
	connection *v1alpha1.Connection
	pod        v1alpha1.Pod
	verify     v1alpha1.Verify
}

// newSource takes nil for a restore that refers to no DatabaseBackup.
func newSource(r *v1alpha1.DatabaseRestore, referencedBackup *v1alpha1.DatabaseBackup) *source {
	s := &source{clusterRef: r.Spec.ClusterRef, connection: r.Spec.Connection, pod: r.Spec.Pod}
	if from := r.Spec.From; referencedBackup == nil {
		s.destination, s.namespace, s.name = *from.Destination, cmp.Or(from.Namespace, r.Namespace), string(from.Name)
		return s
	}
	s.destination, s.namespace, s.name = referencedBackup.Spec.Destination, referencedBackup.Namespace, referencedBackup.Name
	s.pod, s.verify = controller.Overlay(referencedBackup.Spec.Pod, r.Spec.Pod), referencedBackup.Spec.Verify
	if usesBackupTarget(r) {
		s.clusterRef, s.connection = referencedBackup.Spec.ClusterRef, referencedBackup.Spec.Connection
	}
	return s
}

func usesBackupTarget(r *v1alpha1.DatabaseRestore) bool {
	return r.Spec.ClusterRef == "" && r.Spec.Connection == nil
}

func (s *source) claim() string { return jobs.ClaimName(s.destination, s.name) }
