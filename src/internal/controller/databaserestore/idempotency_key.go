package databaserestore

import (
	"encoding/json"
	"fmt"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
)

// idempotencyKey returns the mark that a restore leaves on its target. If a release gave a manifest another
// key, a finished restore that GitOps creates again would run again. So the hash is of the fields
// that the user set, sorted by name: a new field must be omitted when empty, and the schema of the
// spec's immutable part must never have a default.
func idempotencyKey(r *v1alpha1.DatabaseRestore) (string, error) {
	spec := r.Spec
	spec.Pod, spec.Disconnect, spec.OnError = v1alpha1.Pod{}, false, ""
	data, err := json.Marshal(spec)
	if err != nil {
		return "", err
	}
	var sorted map[string]any
	if err := json.Unmarshal(data, &sorted); err != nil {
		return "", err
	}
	return fmt.Sprintf("%s/%s@%s", r.Namespace, r.Name, controller.Digest(sorted)), nil
}
