package plugin

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job"
)

func TestACatalogJobHasThePodThatTheOperatorWouldBuildForIt(t *testing.T) {
	b := &v1alpha1.DatabaseBackup{ObjectMeta: metav1.ObjectMeta{Name: strings.Repeat("a.", 100) + "z", Namespace: "shop", UID: "1"}}
	defaults := controller.PodDefaults{Image: "holdfast:1", PullPolicy: corev1.PullAlways, User: 65532}
	bucket := v1alpha1.Destination{URL: "s3://backups", SecretName: "keys", CA: &v1alpha1.CA{ConfigMapName: "store-ca"}}
	settings := &v1alpha1.Pod{
		ServiceAccountName: "backup", Labels: map[string]string{"team": "shop"},
		Env: []corev1.EnvVar{{Name: "HTTPS_PROXY", Value: "http://proxy"}}, Sidecars: []v1alpha1.Sidecar{{Name: "proxy", Image: "proxy:1"}},
	}
	for name, c := range map[string]struct {
		to           v1alpha1.Destination
		claim, image string
	}{
		"bucket":                    {to: bucket, image: "postgres:16"},
		"claim":                     {claim: "backups", image: "postgres:16"},
		"before the server is seen": {to: bucket},
	} {
		t.Run(name, func(t *testing.T) {
			plain := jobs.Task{
				Owner: controller.Owner{Kind: v1alpha1.DatabaseBackupKind, Object: b}, Role: job.CommandPin, Command: job.CommandPin,
				Claim: c.claim, Pod: settings,
				Spec: job.Spec{Repository: jobs.Repository(c.to, b.Namespace, b.Name), BackupID: "id", Timeout: time.Minute},
			}
			run := plain
			run.Role, run.Command, run.Image, run.Scratch = jobs.RoleRun, job.CommandBackup, c.image, &jobs.Scratch{StorageClassName: "fast"}
			run.Spec = job.Spec{Repository: plain.Spec.Repository, Connection: jobs.Connection(&v1alpha1.Connection{
				SecretName: "database", TLS: &v1alpha1.TLS{ClientCertSecretName: "client"},
			})}
			template, err := run.Template(defaults)
			require.NoError(t, err)
			want, err := plain.Template(defaults)
			require.NoError(t, err)

			got, err := catalogJob{command: job.CommandPin, backupID: "id", timeout: time.Minute}.build(b,
				&batchv1.CronJob{Spec: batchv1.CronJobSpec{JobTemplate: template}})
			require.NoError(t, err)

			assert.Empty(t, validation.IsDNS1123Subdomain(got.Name))
			assert.Empty(t, validation.IsValidLabelValue(got.Name))
			assert.Equal(t, want.Labels, got.Labels)
			assert.Empty(t, got.Annotations, "the operator knows its own Jobs by them")
			assert.Nil(t, metav1.GetControllerOf(got))
			pod := &got.Spec.Template
			assert.Equal(t, takeSpec(t, &want.Spec.Template), takeSpec(t, pod))
			assert.Equal(t, want.Spec.Template, *pod)
		})
	}
}

// takeSpec removes a pod's Spec, and returns it without the report's limit, which a run has lower.
func takeSpec(t *testing.T, pod *corev1.PodTemplateSpec) job.Spec {
	t.Helper()
	env := pod.Spec.Containers[0].Env
	i := slices.IndexFunc(env, func(v corev1.EnvVar) bool { return v.Name == job.SpecVariable })
	spec, err := job.Decode(env[i].Value)
	require.NoError(t, err)
	env[i].Value, spec.ReportLimit = "", 0
	return spec
}

func TestACatalogJobEndsWithTheCause(t *testing.T) {
	const finished = `{"v":1,"finished":"2026-03-01T12:00:00Z"`
	main := func(state corev1.ContainerState) corev1.PodStatus {
		return corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: controller.MainContainer, State: state}}}
	}
	ended := func(reason, message string) corev1.PodStatus {
		return main(corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: reason, Message: message}})
	}
	waiting := func(reason string) corev1.PodStatus {
		return main(corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: "the kubelet's words"}})
	}
	for name, c := range map[string]struct {
		status corev1.PodStatus
		done   bool
		reason fault.Reason
		cause  string
	}{
		"starting": {status: waiting("ContainerCreating")},
		"done":     {status: ended("Completed", finished+"}"), done: true},
		"refused": {status: ended("Error", finished+`,"failure":{"reason":"StoreFailed","message":"denied"}}`),
			reason: fault.StoreFailed, cause: "denied"},
		"killed":   {status: ended("OOMKilled", ""), reason: PodFailed, cause: "OOMKilled"},
		"no image": {status: waiting("ErrImagePull"), reason: PodFailed, cause: "the kubelet's words"},
		"evicted":  {status: corev1.PodStatus{Phase: corev1.PodFailed, Message: "low on disk"}, reason: PodFailed, cause: "low on disk"},
	} {
		t.Run(name, func(t *testing.T) {
			r, err := outcomeOf(&corev1.Pod{Status: c.status})
			assert.Equal(t, c.done, r != nil)
			assert.Equal(t, c.reason, fault.Of(err))
			if c.cause != "" {
				assert.ErrorContains(t, err, c.cause)
			}
		})
	}
}
