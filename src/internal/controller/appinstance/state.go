package appinstance

import (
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
	claims           claimLimits
}

func (s reconcileState) owner() controller.Owner {
	return controller.Owner{Kind: v1alpha1.AppInstanceKind, Object: s.AppInstance}
}

func (s reconcileState) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: s.Namespace, Name: name}
}

func inPhase(m *v1alpha1.Migration, phase v1alpha1.MigrationPhase) bool {
	return m != nil && m.Phase == phase
}
