package databasebackup

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/controllertest"
	"github.com/holdfast-db/holdfast/src/internal/controller/schedule"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/job"
)

var proxyStarted = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{
	HTTPGet: &corev1.HTTPGetAction{Path: "/startup", Port: intstr.FromInt32(9090)},
}}

func withEverySetting(b *v1alpha1.DatabaseBackup) {
	b.Spec = v1alpha1.DatabaseBackupSpec{
		Connection: &v1alpha1.Connection{
			Engine: "postgres", SecretName: "orders-app", Keys: &v1alpha1.ConnectionKeys{Password: "pw"},
			Host: "db", Port: 6432, Username: "u$(HOME)", Database: "orders",
			TLS: &v1alpha1.TLS{Mode: "verify-full", CA: &v1alpha1.CA{ConfigMapName: "roots", Key: "db.pem"}, ClientCertSecretName: "me"},
		},
		Schedule: "0 2 1 1 *", TimeZone: "Europe/Berlin", Retention: 3,
		Keep:      &v1alpha1.Keep{Daily: 1, Weekly: 2, Monthly: 3, Yearly: 4, Within: &metav1.Duration{Duration: 72 * time.Hour}},
		Databases: []string{"orders"}, ExcludeTableData: []string{"audit.*"},
		Destination: v1alpha1.Destination{
			URL: "s3://backups/prod/", Endpoint: "https://s3.test", Region: "eu", PathStyle: true,
			CA: &v1alpha1.CA{SecretName: "s3-ca"}, SecretName: "s3",
		},
		Encryption: &v1alpha1.Encryption{Recipients: []string{"age1abc"}},
		Verify:     v1alpha1.Verify{Mode: v1alpha1.VerifyRestore, ScratchSize: new(resource.MustParse("5120Mi")), StorageClassName: "fast"},
		MaxAge:     &metav1.Duration{Duration: 30 * time.Hour}, Timeout: &metav1.Duration{Duration: time.Hour},
		Pod: v1alpha1.Pod{
			Resources:          &corev1.ResourceRequirements{Limits: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("0.5Gi")}},
			Env:                []corev1.EnvVar{{Name: "PGPASSWORD", Value: "secret"}},
			SecurityContext:    &corev1.PodSecurityContext{RunAsUser: new(int64(1000680000))},
			ServiceAccountName: "backups",
			Labels:             map[string]string{"team": "shop", controller.ManagedByLabel: "someone"},
			Sidecars:           []v1alpha1.Sidecar{{Name: "proxy", Image: "proxy:1", Args: []string{"--port=6432"}, StartupProbe: proxyStarted}},
		},
	}
}

var noon = time.Date(2030, time.June, 12, 12, 0, 0, 0, time.UTC)

// newState returns a daily DatabaseBackup of a known server, at noon.
func newState(t *testing.T, edits ...func(*v1alpha1.DatabaseBackup)) reconcileState {
	t.Helper()
	b := minimalBackup(client.ObjectKey{Namespace: "shop", Name: "orders"})
	b.Spec.Schedule = "0 2 * * *"
	b.Status.Server = &v1alpha1.Server{Flavor: "postgres", Major: "16"}
	for _, edit := range edits {
		edit(b)
	}
	parsed, err := schedule.Parse(b.Spec.Schedule, b.Spec.TimeZone)
	require.NoError(t, err)
	return reconcileState{DatabaseBackup: b, config: testConfig, now: noon, schedule: parsed}
}

func runPod(t *testing.T, s reconcileState) corev1.PodTemplateSpec {
	t.Helper()
	c, err := s.cronJob()
	require.NoError(t, err)
	return c.Spec.JobTemplate.Spec.Template
}

func TestEverySettingReachesTheJob(t *testing.T) {
	pod := runPod(t, newState(t, withEverySetting))
	assert.Equal(t, job.Spec{
		Connection: endpoint.Connection{
			Engine: "postgres", Keys: endpoint.Keys{Password: "pw"},
			Host: "db", Port: 6432, Username: "u$(HOME)", Database: "orders", TLSMode: "verify-full",
			Secret:     &endpoint.Mount{Kind: "Secret", Name: "orders-app", Dir: "/holdfast/mounts/connection"},
			CA:         &endpoint.Mount{Kind: "ConfigMap", Name: "roots", Dir: "/holdfast/mounts/connection-ca", Key: "db.pem"},
			ClientCert: &endpoint.Mount{Kind: "Secret", Name: "me", Dir: "/holdfast/mounts/client-cert"},
		},
		Repository: job.Repository{
			URL: "s3://backups/prod/shop/orders", Endpoint: "https://s3.test", Region: "eu", PathStyle: true,
			CA:     &endpoint.Mount{Kind: "Secret", Name: "s3-ca", Dir: "/holdfast/mounts/store-ca"},
			Secret: &endpoint.Mount{Kind: "Secret", Name: "s3", Dir: "/holdfast/mounts/store"},
		},
		Backup: job.Backup{
			Databases: []string{"orders"}, ExcludeTableData: []string{"audit.*"}, Recipients: []string{"age1abc"},
			Retention: 3, Keep: job.Keep{Daily: 1, Weekly: 2, Monthly: 3, Yearly: 4, Within: 72 * time.Hour},
			TimeZone: "Europe/Berlin", MaxAge: 30 * time.Hour, Verify: "restore", ScratchBytes: 5 << 30,
		},
		Timeout:     time.Hour,
		ReportLimit: 2048,
	}, controllertest.SpecOf(t, pod.Spec))
	assert.Equal(t, "shop", pod.Labels["team"])
	assert.Equal(t, controller.Name, pod.Labels[controller.ManagedByLabel])
	assert.EqualValues(t, 1000680000, *pod.Spec.SecurityContext.RunAsUser)
}

func TestTheScratchContainerGetsNoCredentialAndNoBackup(t *testing.T) {
	onVolume := func(b *v1alpha1.DatabaseBackup) { b.Spec.Destination = v1alpha1.Destination{} }
	template := runPod(t, newState(t, withEverySetting, onVolume))
	assert.Equal(t, "install,scratch", template.Annotations["eks.amazonaws.com/skip-containers"])
	assert.Equal(t, "install;scratch", template.Annotations["azure.workload.identity/skip-containers"])
	pod := template.Spec
	scratch := pod.InitContainers[len(pod.InitContainers)-1]
	assert.Equal(t, "postgres:16", scratch.Image)
	assert.Equal(t, corev1.ContainerRestartPolicyAlways, *scratch.RestartPolicy)
	assert.Equal(t, []corev1.EnvVar{{Name: "HOME", Value: job.TempDir}}, scratch.Env)
	assert.Equal(t, []corev1.VolumeMount{
		{Name: "scratch-tmp", MountPath: job.TempDir},
		{Name: "program", MountPath: job.InstallDir, ReadOnly: true},
		{Name: "scratch-socket", MountPath: job.ScratchSocketDir},
		{Name: "scratch", MountPath: job.ScratchDataDir},
	}, scratch.VolumeMounts)
}

func TestScratchFollowsTheDatabasesSize(t *testing.T) {
	for _, c := range []struct {
		mode           v1alpha1.VerifyMode
		database, want int64
	}{
		{"", 0, 2 << 30},
		{"", 400 << 20, 2 << 30},
		{"", 2 << 30, 8 << 30},
		{v1alpha1.VerifyAuto, 100 << 30, 16 << 30},
		{v1alpha1.VerifyRestore, 100 << 30, 512 << 30},
		{v1alpha1.VerifyChecksum, 1 << 30, 0},
	} {
		pod := runPod(t, newState(t,
			func(b *v1alpha1.DatabaseBackup) { b.Spec.Verify.Mode, b.Status.Server.Bytes = c.mode, c.database })).Spec
		assert.Equal(t, c.want, controllertest.SpecOf(t, pod).Backup.ScratchBytes, "%+v", c)
		hasScratch := slices.ContainsFunc(pod.InitContainers,
			func(c corev1.Container) bool { return c.Name == controller.ScratchContainer })
		assert.Equal(t, c.want > 0, hasScratch, "%+v", c)
	}
}

func TestEveryPodIsRestrictedReadOnlyAndWithoutAToken(t *testing.T) {
	t.Parallel()
	s := newFixture(t)
	platformUser, unknownServer := newState(t), newState(t)
	platformUser.config.Pods.User, unknownServer.Status.Server = 0, nil
	assert.Nil(t, runPod(t, platformUser).Spec.SecurityContext.RunAsUser)

	for i, state := range []reconcileState{newState(t), newState(t, withEverySetting), platformUser, unknownServer} {
		check, err := state.checkJob()
		require.NoError(t, err)
		for _, template := range []corev1.PodTemplateSpec{check.Spec.Template, runPod(t, state)} {
			pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
			pod.Namespace, pod.Name = s.Key.Namespace, fmt.Sprint("pod-", i)
			require.NoError(t, s.Create(t.Context(), pod, client.DryRunAll))
			assert.False(t, *pod.Spec.AutomountServiceAccountToken)
			for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
				assert.True(t, *c.SecurityContext.ReadOnlyRootFilesystem, c.Name)
			}
		}
	}
}

func TestARunWaitsForItsProxyAndReservesItsScratchVolume(t *testing.T) {
	t.Parallel()
	disk := corev1.ResourceList{corev1.ResourceEphemeralStorage: resource.MustParse("1Gi")}
	for name, c := range map[string]struct {
		class     v1alpha1.ObjectName
		resources *corev1.ResourceRequirements
		want      string
	}{
		"on the node's disk": {want: "5Gi"},
		"on a volume":        {class: "fast", want: "0"},
		"the user's request": {resources: &corev1.ResourceRequirements{Requests: disk}, want: "1Gi"},
		"the user's limit":   {resources: &corev1.ResourceRequirements{Limits: disk}, want: "1Gi"},
	} {
		s := newFixture(t).apply(withEverySetting, func(b *v1alpha1.DatabaseBackup) {
			b.Spec.Verify.StorageClassName, b.Spec.Pod.Resources, b.Spec.Pod.ServiceAccountName = c.class, c.resources, ""
		})
		containers := s.Schedule(s.fire(), controllertest.Running).Spec.InitContainers
		proxy, scratch := containers[len(containers)-2], containers[len(containers)-1]
		assert.Equal(t, "/startup", proxy.StartupProbe.HTTPGet.Path, name)
		assert.Equal(t, c.want, scratch.Resources.Requests.StorageEphemeral().String(), name)
	}
}
