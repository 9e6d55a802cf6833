//go:build e2e && chaos

package e2e_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/e2e/harness"
)

func TestStatusSaysThatNoOperatorRuns(t *testing.T) {
	u := pluginUser{harness.Alone(t), t}
	b := harness.NewBackup()
	b.Spec.Suspend = true
	u.Create(b)
	u.AwaitCondition(b, v1alpha1.ReadyCondition)
	status := "status --kubeconfig " + u.viewer()
	u.run(status)

	operator := func(args ...string) string {
		return u.Kubectl(append(args, "deployment/holdfast", "--namespace", harness.OperatorNamespace)...)
	}
	replicas := operator("get", "--output=jsonpath={.spec.replicas}")
	t.Cleanup(func() {
		operator("scale", "--replicas="+replicas)
		operator("rollout", "status")
	})
	operator("scale", "--replicas=0")
	u.Kubectl("wait", "--for=delete", "pod", "--selector=app.kubernetes.io/name=holdfast", "--namespace", harness.OperatorNamespace)
	stdout, _ := u.exits(15, status)
	assert.Contains(t, stdout, "no operator is running")
}

func TestAJobWaitsForItsSidecarsStartupProbe(t *testing.T) {
	ns := harness.New(t)
	b := harness.NewBackup()
	b.Spec.Pod.Sidecars = []v1alpha1.Sidecar{{Name: "proxy", Image: "postgres:16", Args: []string{"sleep", "infinity"},
		StartupProbe: &corev1.Probe{PeriodSeconds: 1, FailureThreshold: 600, ProbeHandler: corev1.ProbeHandler{
			Exec: &corev1.ExecAction{Command: []string{"test", "-e", "/dev/shm/listening"}},
		}},
	}}
	ns.Create(b)
	ns.Eventually("the probe to fail", func(c *assert.CollectT) {
		assert.Contains(c, ns.Kubectl("get", "events", "--field-selector=reason=Unhealthy"), "Startup probe failed")
	})
	name := ns.Kubectl("get", "pods", "--output=jsonpath={.items[0].metadata.name}")
	require.NotNil(t, ns.Pod(name).Status.ContainerStatuses[0].State.Waiting)
	ns.Kubectl("exec", name, "--container=proxy", "--", "touch", "/dev/shm/listening")
	ns.AwaitShown(b, "SecretMissing")
}

// This follows docs/how-to/lost-data.md.
func TestTheBackupsOfADeletedClaimAreKept(t *testing.T) {
	ns := harness.New(t)
	ns.StartPostgres("postgres:16")
	b := harness.NewBackup()
	ns.Create(b)
	taken := ns.BackUpNow(b)
	old := &corev1.PersistentVolumeClaim{}
	ns.Get(t, b.Name+"-backups", old)
	require.NoError(t, ns.Client.Delete(t.Context(), old))
	ns.AwaitShown(b, "to keep the backups, first run `kubectl patch pv "+old.Spec.VolumeName)

	patchVolume := func(spec string) { ns.Kubectl("patch", "pv", old.Spec.VolumeName, "-p", `{"spec":{`+spec+`}}`) }
	patchVolume(`"persistentVolumeReclaimPolicy":"Retain"`)
	t.Cleanup(func() { patchVolume(`"persistentVolumeReclaimPolicy":"Delete"`) })
	ns.Create(&corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "kept"}, Spec: old.Spec})
	jobs := strings.Fields(ns.Kubectl("get", "jobs", "--output=name"))
	ns.Edit(b, func() { b.Spec.Destination.Volume = &v1alpha1.Volume{ClaimName: "kept"} })
	ns.Kubectl(append([]string{"delete", "--ignore-not-found"}, jobs...)...)
	ns.Kubectl("wait", "--for=delete", "pvc/"+old.Name, "--timeout=3m")
	patchVolume(`"claimRef":null`)
	ns.Await(b, "the backup on the new claim", func(c *assert.CollectT) {
		require.Contains(c, b.Status.Repository, "kept")
		require.NotEmpty(c, b.Status.Backups)
		assert.Equal(c, taken.ID, b.Status.Backups[0].ID)
	})
}

// The native cluster has only the tag 9, as some mirrors do.
func TestMySQL9IsPinnedUnlessItsReleaseCannotBePulled(t *testing.T) {
	harness.NativeNode(t)
	manifest := harness.NewDatabase("mysql", 1)
	manifest.Spec.Version = "9"
	db := harness.New(t).StartDatabase(manifest)
	db.AppSQL(createNotes)
	release := db.SQLOn(db.Member(0), "SELECT substring_index(version(), '.', 2)")
	set := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Name: harness.Orders}}
	db.Await(set, "the release to be pinned", func(c *assert.CollectT) {
		assert.Equal(c, "docker.io/library/mysql:"+release, set.Spec.Template.Spec.Containers[0].Image)
	})

	db.Kubectl("delete", "pod", db.Member(0))
	db.Await(db.Resource, "the tag of the spec", func(c *assert.CollectT) { assert.Equal(c, "9", db.Resource.Status.ImageTag) })
	db.AwaitWhole()
	assert.Equal(t, "1", db.AppSQL(selectNotes))
}
