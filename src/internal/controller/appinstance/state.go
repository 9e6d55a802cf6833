package appinstance

import (
	"cmp"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
)

// reconcileState is an AppInstance with all that one reconcile has read. Its methods read no clock and call no server.
type reconcileState struct {
	*v1alpha1.AppInstance
	now time.Time
	// restricted says that the namespace enforces restricted Pod Security.
	restricted bool
	// database is that of clusterRef, if it exists.
	database *v1alpha1.Database
	// databaseUnusable says why it cannot be used now. It is nil if it can.
	databaseUnusable *v1alpha1.Problem
}

func (s reconcileState) owner() controller.Owner {
	return controller.Owner{Kind: v1alpha1.AppInstanceKind, Object: s.AppInstance}
}

func (s reconcileState) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: s.Namespace, Name: name}
}

// bind records a Database in the status once it is Ready, and keeps it there from then on, so that neither a
// failover nor its deletion changes the pods.
func (s reconcileState) bind() {
	switch {
	case s.Spec.ClusterRef == "":
		s.Status.Database = nil
	case s.database == nil:
	case s.bound():
		bound := s.Status.Database
		bound.Engine, bound.CredentialsRevision = s.database.Spec.Engine, cmp.Or(revisionOf(s.database), bound.CredentialsRevision)
	case s.databaseUnusable == nil:
		s.Status.Database = &v1alpha1.BoundDatabase{Name: s.Spec.ClusterRef, Engine: s.database.Spec.Engine,
			CredentialsRevision: revisionOf(s.database)}
	}
}

// bound reports whether the Database that the spec names, if any, is recorded in the status.
func (s reconcileState) bound() bool {
	return s.Spec.ClusterRef == "" || s.Status.Database != nil && s.Status.Database.Name == s.Spec.ClusterRef
}

func revisionOf(db *v1alpha1.Database) string {
	if db.Status.Credentials == nil {
		return ""
	}
	return db.Status.Credentials.Revision
}

func inPhase(m *v1alpha1.Migration, phase v1alpha1.MigrationPhase) bool {
	return m != nil && m.Phase == phase
}
