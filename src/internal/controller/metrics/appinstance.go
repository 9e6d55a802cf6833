package metrics

import (
	"k8s.io/utils/ptr"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
)

// AppInstances exports each AppInstance.
var AppInstances = newKind(v1alpha1.AppInstanceKind, &v1alpha1.AppInstance{}, &v1alpha1.AppInstanceList{},
	gauge("holdfast_app_wanted_replicas", "The pods that the spec asks for.",
		func(a *v1alpha1.AppInstance) (float64, bool) { return float64(ptr.Deref(a.Spec.Replicas, 1)), true }),
	gauge("holdfast_app_ready_replicas", "The pods that are ready.",
		func(a *v1alpha1.AppInstance) (float64, bool) { return float64(a.Status.ReadyReplicas), true }),
	gauge("holdfast_app_migration_failed", "1 while a migration, or the backup before it, has failed, and otherwise 0.",
		func(a *v1alpha1.AppInstance) (float64, bool) {
			return oneIf(a.Status.Migration != nil && a.Status.Migration.Phase == v1alpha1.MigrationFailed), true
		}),
)
