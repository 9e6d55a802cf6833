package controller

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
)

func TestOnlyABackupsPodIsTrimmedAndItKeepsItsLogin(t *testing.T) {
	login := corev1.Volume{Name: "connection", VolumeSource: corev1.VolumeSource{
		Secret: &corev1.SecretVolumeSource{SecretName: "orders-credentials", Items: []corev1.KeyToPath{{Key: "password"}}},
	}}
	whole := corev1.PodSpec{Containers: []corev1.Container{{Name: MainContainer}}, Volumes: []corev1.Volume{{Name: "tmp"}, login}}
	for kind, want := range map[string]corev1.PodSpec{
		v1alpha1.DatabaseBackupKind: {Volumes: []corev1.Volume{login}},
		v1alpha1.DatabaseKind:       whole,
	} {
		pod := &corev1.Pod{Spec: *whole.DeepCopy()}
		pod.Labels = map[string]string{KindLabel: kind}
		for range 2 { // An informer may offer an object again.
			_, err := trim(pod)
			require.NoError(t, err)
			assert.Equal(t, want, pod.Spec, kind)
		}
	}
}
