package metrics

import "github.com/holdfast-db/holdfast/src/api/v1alpha1"

// DatabaseRestores exports each DatabaseRestore.
var DatabaseRestores = newKind(v1alpha1.DatabaseRestoreKind, &v1alpha1.DatabaseRestore{}, &v1alpha1.DatabaseRestoreList{},
	gauge("holdfast_restore_completion_timestamp_seconds", "When the restore was done.",
		func(r *v1alpha1.DatabaseRestore) (float64, bool) { return timestamp(r.Status.CompletionTime) }),
	ofWarnings("holdfast_restore_warnings", func(r *v1alpha1.DatabaseRestore) []v1alpha1.Problem { return r.Status.Warnings }))
