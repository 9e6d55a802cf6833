package v1alpha1

// Finalizer holds a resource whose deletionPolicy is Delete until its data has been removed, and a DatabaseBackup
// with pointInTime until its replication slot has.
const Finalizer = "holdfast.dev/delete-data"

// ForceDeleteAnnotation, with any value but "false", releases Finalizer at once and leaves the data.
const ForceDeleteAnnotation = "holdfast.dev/force-delete"

// DeletionPolicy says what becomes of a resource's data when the resource is deleted.
// +kubebuilder:validation:Enum=Retain;Delete
type DeletionPolicy string

// The deletion policies.
const (
	// DeletionRetain leaves the data, and the same manifest applied again finds it.
	DeletionRetain DeletionPolicy = "Retain"
	// DeletionDelete removes the data.
	DeletionDelete DeletionPolicy = "Delete"
)
