package credentials

import (
	"crypto/tls"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/certificates"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/cluster"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/rotation"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

func newSecrets() *Secrets {
	db := &v1alpha1.Database{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "orders"}}
	return &Secrets{Cluster: cluster.Cluster{Database: db}}
}

func TestTheCertificateHasEverySpellingOfTheServices(t *testing.T) {
	authority, err := certificates.RenewAuthority(certificates.KeyPair{}, "orders", time.Now())
	require.NoError(t, err)
	leaf, err := certificates.RenewLeaf(certificates.KeyPair{}, authority, newSecrets().hosts("cluster.local"), time.Now())
	require.NoError(t, err)
	pair, err := tls.X509KeyPair(leaf.Certificates, leaf.Key)
	require.NoError(t, err)
	for _, host := range []string{
		"orders-rw", "orders-ro.shop", "orders-rw.shop.svc", "orders-ro.shop.svc.cluster.local", "orders-8.orders-members.shop.svc",
	} {
		assert.NoError(t, pair.Leaf.VerifyHostname(host))
	}
	assert.Error(t, pair.Leaf.VerifyHostname("orders-rw.other.svc"))
}

func TestARotationThatFailsIsDegradedAndStaysReady(t *testing.T) {
	s := newSecrets()
	s.Status.Phase = v1alpha1.DatabaseHealthy
	conditions := []metav1.Condition{
		controller.True(v1alpha1.ReadyCondition, "Serving", ""), controller.False(v1alpha1.ProgressingCondition, "Settled", ""),
		controller.Healthy(),
	}
	s.noteRotation(&conditions, "waiting for orders-0 to take the passwords", rotation.Observation{Members: []rotation.Member{
		{Name: "orders-0", CredentialsStatus: contract.CredentialsStatus{Failure: "lock timeout"}},
	}})
	for _, kind := range []string{v1alpha1.ReadyCondition, v1alpha1.ProgressingCondition, v1alpha1.DegradedCondition} {
		assert.True(t, meta.IsStatusConditionPresentAndEqual(conditions, kind, metav1.ConditionTrue), kind)
	}
	assert.Contains(t, meta.FindStatusCondition(conditions, v1alpha1.DegradedCondition).Message, "lock timeout")
	assert.Equal(t, v1alpha1.DatabaseDegraded, s.Status.Phase)
}
