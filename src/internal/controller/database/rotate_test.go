package database

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/rotation"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

func TestTheStatusFollowsTheScheduleAndAnEditOfTheCredentials(t *testing.T) {
	s := newFixture(t)
	s.start()
	s.Judge(map[string]string{
		`credentials: {rotateEvery: 720h}`: "", `credentials: {rotateEvery: 30d}`: "in h, m and s", `credentials: {rotateEvery: 59s}`: "at least 1m",
	})
	before, app := s.Resource().Status.Credentials, read(s, "orders-app", &corev1.Secret{}).Data
	assert.Equal(t, &v1alpha1.CredentialsStatus{Revision: before.Revision}, before)

	s.MergePatch(`{"spec": {"credentials": {"rotateEvery": "720h"}}}`)
	s.Annotate(v1alpha1.RotateCredentialsAnnotation)
	s.Settle()
	status := s.Resource().Status.Credentials
	require.NotNil(t, status.NextRotationTime)
	assert.WithinDuration(t, s.Resource().CreationTimestamp.Add(720*time.Hour), status.NextRotationTime.Time, time.Hour)
	assert.Equal(t, before.Revision, status.Revision)
	assert.Equal(t, app, read(s, "orders-app", &corev1.Secret{}).Data, "no server could take a new password")

	s.patch(read(s, "orders-credentials", &corev1.Secret{}), `{"stringData": {"owner-username": "holdfast_owner_alt", "owner-password": "chosen"}}`)
	s.Settle()
	assert.NotEqual(t, before.Revision, s.Resource().Status.Credentials.Revision)
	assert.Contains(t, string(read(s, "orders-app", &corev1.Secret{}).Data["uri"]), "//holdfast_owner_alt:chosen@")

	s.deleteAll(read(s, "orders-credentials", &corev1.Secret{}))
	s.Settle()
	assert.Contains(t, string(read(s, "orders-app", &corev1.Secret{}).Data["uri"]), "//holdfast_owner_alt:chosen@")
}

func TestARotationThatFailsIsDegradedAndStaysReady(t *testing.T) {
	w := newWorld(3)
	conditions := w.assess(w.held, w.observation)
	w.noteRotation(&conditions, "waiting for orders-0 to take the passwords", rotation.View{Members: []rotation.Member{
		{Name: "orders-0", CredentialsStatus: contract.CredentialsStatus{Failure: "lock timeout"}},
	}})
	for _, kind := range []string{v1alpha1.ReadyCondition, v1alpha1.ProgressingCondition, v1alpha1.DegradedCondition} {
		assert.True(t, meta.IsStatusConditionPresentAndEqual(conditions, kind, metav1.ConditionTrue), kind)
	}
	assert.Contains(t, meta.FindStatusCondition(conditions, v1alpha1.DegradedCondition).Message, "lock timeout")
	assert.Equal(t, v1alpha1.DatabaseDegraded, w.Status.Phase)
}
