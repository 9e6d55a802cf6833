//go:build e2e

package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/e2e/harness"
)

func TestWrongPasswordIsShownUntilItIsCorrected(t *testing.T) {
	const wrong = "last-years-password"
	ns := harness.New(t)
	ns.StartPostgres("postgres:16")
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: harness.Server}}
	var right []byte
	ns.Edit(secret, func() { right, secret.Data["password"] = secret.Data["password"], []byte(wrong) })
	b := harness.NewBackup()
	ns.Create(b)

	ns.AwaitShown(b, "AuthenticationFailed", "password authentication failed")
	assertNotReady(t, b)
	assert.NotContains(t, ns.Kubectl("get", "dbbackup,cronjobs,jobs,pods,events", "--output=yaml"), wrong)

	ns.Edit(secret, func() { secret.Data["password"] = right })
	ns.AwaitCondition(b, v1alpha1.ReadyCondition)
}

func TestMissingSecretIsShownUntilItArrives(t *testing.T) {
	ns := harness.New(t)
	b := harness.NewBackup()
	ns.Create(b)

	ns.AwaitShown(b, "SecretMissing", harness.Server)
	assertNotReady(t, b)

	ns.StartPostgres("postgres:16")
	ns.AwaitCondition(b, v1alpha1.ReadyCondition)
}

func TestUnreachableHostIsShown(t *testing.T) {
	ns := harness.New(t)
	ns.Kubectl("create", "service", "clusterip", "no-server", "--tcp=5432")
	b := harness.NewBackup()
	b.Spec.Connection = &v1alpha1.Connection{Engine: "postgres", Host: "no-server", Username: "postgres"}
	ns.Create(b)

	ns.AwaitShown(b, "Unreachable", "no-server")
	assertNotReady(t, b)
}

func TestImageThatCannotBePulledIsShownUntilItIsCorrected(t *testing.T) {
	const absent = "localhost:5000/no-such-image:1"
	ns := harness.New(t)
	ns.StartPostgres("postgres:16")
	b := harness.NewBackup()
	b.Spec.Pod.Image = absent
	ns.Create(b)

	ns.AwaitShown(b, "ImagePullBackOff", absent)
	assertNotReady(t, b)

	ns.Edit(b, func() { b.Spec.Pod.Image = "" })
	ns.AwaitCondition(b, v1alpha1.ReadyCondition)
}

// The dump streams a row that is larger than the limit. The scratch server must hold it whole.
func TestScratchServerKilledForMemoryIsShown(t *testing.T) {
	ns := harness.New(t)
	ns.StartPostgres("postgres:16")
	ns.SQL(harness.Database, "CREATE TABLE wide AS SELECT repeat('x', 200000000) AS value")
	b := harness.NewBackup()
	b.Spec.Pod.Resources = &corev1.ResourceRequirements{
		Limits: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("128Mi")},
	}
	ns.Create(b)
	ns.AwaitCondition(b, v1alpha1.ReadyCondition)

	ns.RequestBackup(b)
	ns.AwaitShown(b, "memory limit")
	assert.True(t, meta.IsStatusConditionTrue(b.Status.Conditions, v1alpha1.DegradedCondition))
	assert.True(t, meta.IsStatusConditionTrue(b.Status.Conditions, v1alpha1.ReadyCondition), "one failed run leaves it Ready")
	assert.Nil(t, b.Status.LastBackupTime)
}

// assertNotReady also holds that the fault is not Stalled, as it may go away with no change to the spec.
func assertNotReady(t *testing.T, b *v1alpha1.DatabaseBackup) {
	t.Helper()
	assert.True(t, meta.IsStatusConditionFalse(b.Status.Conditions, v1alpha1.ReadyCondition))
	assert.False(t, meta.IsStatusConditionTrue(b.Status.Conditions, v1alpha1.StalledCondition))
}
