package databaserestore

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/job"
)

// isBootstrap reports whether a Database made this restore for its spec.bootstrap.
func (s reconcileState) isBootstrap() bool {
	owner := metav1.GetControllerOf(s)
	return owner != nil && owner.Kind == v1alpha1.DatabaseKind && owner.APIVersion == v1alpha1.GroupVersion.String()
}

// bootstrapWait takes the place of waiting for Ready, which waits for this restore. Once the Database
// has gone on without it, the restore never starts.
func (s reconcileState) bootstrapWait(db *v1alpha1.Database) *v1alpha1.Problem {
	if metav1.IsControlledBy(s, db) && db.Bootstrapping() &&
		db.Status.Bootstrap.ID == s.Annotations[controller.BootstrapIDAnnotation] && db.Status.Primary != "" {
		return nil
	}
	return &v1alpha1.Problem{Reason: jobs.DatabaseNotReady,
		Message: "waiting for Database " + db.Name + " to be ready for its first data"}
}

// asBootstrap gives the data to the Database's owner. The key is unique to this bootstrap, as a backup of a
// Database that was itself bootstrapped carries the earlier bootstrap's key.
func asBootstrap(restore job.Restore, db *v1alpha1.Database) job.Restore {
	restore.NewOwner = string(db.Spec.Owner)
	restore.Key += "-" + db.Status.Bootstrap.ID
	return restore
}
