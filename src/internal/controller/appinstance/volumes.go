package appinstance

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
)

// claimLimits is what the access modes of an application's claims mean for its pods. A new pod starts before an old one
// stops, and would wait for ever for a volume that it cannot share.
type claimLimits struct {
	// oneNode says that some claim can be mounted on one node only. onePod lists those that only one pod can mount.
	oneNode bool
	onePod  []v1alpha1.ObjectName
	// missing says that a claim does not exist yet.
	missing bool
}

// readClaims reads past the cache, which has only the operator's own.
func (r *reconciler) readClaims(ctx context.Context, app *v1alpha1.AppInstance) (limits claimLimits, err error) {
	for _, v := range app.Spec.Volumes {
		if v.ClaimName == "" {
			continue
		}
		claim := &corev1.PersistentVolumeClaim{}
		exists, err := controller.Get(ctx, r.live, client.ObjectKey{Namespace: app.Namespace, Name: string(v.ClaimName)}, claim)
		if err != nil {
			return limits, err
		}
		limits.missing = limits.missing || !exists
		switch modes := claim.Spec.AccessModes; {
		case slices.Contains(modes, corev1.ReadWriteOncePod):
			limits.onePod = append(limits.onePod, v.ClaimName)
		case !slices.Contains(modes, corev1.ReadWriteMany) && !slices.Contains(modes, corev1.ReadOnlyMany):
			limits.oneNode = true
		}
	}
	return limits, nil
}

// mountVolumes gives a migration no claim that only the running application's pod can have.
func (s reconcileState) mountVolumes(pod *controller.Pod, main *corev1.Container, role string) {
	for _, v := range s.Spec.Volumes {
		var source corev1.VolumeSource
		switch {
		case v.ConfigMapName != "":
			source.ConfigMap = &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: string(v.ConfigMapName)}}
		case v.SecretName != "":
			source.Secret = &corev1.SecretVolumeSource{SecretName: string(v.SecretName)}
		case role == roleMigrate && slices.Contains(s.claims.onePod, v.ClaimName):
			continue
		default:
			source.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: string(v.ClaimName)}
		}
		// A claim that is mounted twice must be one volume of the pod.
		mount := pod.Mount("volume-"+controller.Digest(source), v.MountPath, source)
		mount.SubPath, mount.ReadOnly = v.SubPath, v.ClaimName == ""
		main.VolumeMounts = append(main.VolumeMounts, mount)
	}
	if s.claims.oneNode {
		jobs.JoinPodsWith(&pod.Template.Spec, s.owner().RetainedMeta("").Labels)
	}
}
