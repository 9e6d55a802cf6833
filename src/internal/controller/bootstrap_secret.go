package controller

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
)

// AppSecretWithheld is the reason of a bootstrap that needs a pod which needs the bootstrap's result.
const AppSecretWithheld = "AppSecretWithheld"

// WaitsForAppSecret returns the problem of a pod that a Database's bootstrap needs, if the pod cannot start without the
// Secret that the bootstrap withholds. field is where the user wrote the pod's settings.
func WaitsForAppSecret(database v1alpha1.ObjectName, pod v1alpha1.Pod, field string) *v1alpha1.Problem {
	secret := DatabaseNames(database).App()
	needsSecret := func(e corev1.EnvVar) bool {
		ref := ptr.Deref(e.ValueFrom, corev1.EnvVarSource{}).SecretKeyRef
		return ref != nil && ref.Name == secret && !ptr.Deref(ref.Optional, false)
	}
	var reader string
	if i := slices.IndexFunc(pod.Sidecars, func(s v1alpha1.Sidecar) bool { return slices.ContainsFunc(s.Env, needsSecret) }); i >= 0 {
		reader = fmt.Sprintf("sidecar %s in %s", pod.Sidecars[i].Name, field)
	} else if slices.ContainsFunc(pod.Env, needsSecret) {
		reader = "env in " + field
	} else {
		return nil
	}
	return Problemf(AppSecretWithheld, "%s reads Secret %s, which is made only after the bootstrap, so each waits for the other; "+
		"take it out until the Database is Ready, or set optional: true on its secretKeyRef", reader, secret)
}
