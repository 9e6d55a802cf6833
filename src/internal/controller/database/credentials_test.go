package database

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
)

func TestTheStatusFollowsTheScheduleAndAnEditOfTheCredentials(t *testing.T) {
	s := newFixture(t)
	s.start()
	s.AssertValidation(map[string]string{
		`credentials: {rotateEvery: 720h}`: "", `credentials: {rotateEvery: 30d}`: "in h, m and s",
		`credentials: {rotateEvery: 59s}`: "at least 1m",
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

	s.patch(read(s, "orders-credentials", &corev1.Secret{}),
		`{"stringData": {"owner-username": "holdfast_owner_alt", "owner-password": "chosen"}}`)
	s.Settle()
	assert.NotEqual(t, before.Revision, s.Resource().Status.Credentials.Revision)
	assert.Contains(t, string(read(s, "orders-app", &corev1.Secret{}).Data["uri"]), "//holdfast_owner_alt:chosen@")

	s.deleteAll(read(s, "orders-credentials", &corev1.Secret{}))
	s.Settle()
	assert.Contains(t, string(read(s, "orders-app", &corev1.Secret{}).Data["uri"]), "//holdfast_owner_alt:chosen@")
}
