package credentials

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/controller/database/certificates"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

func TestAProvidedCertificateIsCheckedWhole(t *testing.T) {
	hosts, authority, now := newSecrets().requiredHosts(), testenv.NewCA(t), time.Now()
	good, narrow := authority.Issue(t, "good", hosts...), authority.Issue(t, "narrow", hosts[0], "orders-0.orders-members.shop.svc")
	windows := func(file []byte) []byte {
		return append([]byte("\ufeff"), bytes.ReplaceAll(file, []byte("\n"), []byte("\r\n"))...)
	}
	for cause, files := range map[string][3][]byte{
		"":                          {windows(good.CertPEM), windows(good.KeyPEM), windows(authority.PEM)},
		"it has no ca.crt":          {good.CertPEM, good.KeyPEM, nil},
		"has no certificate in PEM": {good.CertPEM, good.KeyPEM, []byte("text")},
		"does not match":            {good.CertPEM, narrow.KeyPEM, authority.PEM},
		"unknown authority":         {good.CertPEM, good.KeyPEM, testenv.NewCA(t).PEM},
		"lacks the root authority":  {good.CertPEM, good.KeyPEM, good.CertPEM},
		"not valid for orders-ro.shop.svc, *.orders-members.shop.svc": {narrow.CertPEM, narrow.KeyPEM, authority.PEM},
	} {
		_, _, err := certificates.Accept(secretData{"tls.crt": files[0], "tls.key": files[1], "ca.crt": files[2]}, hosts, now)
		if cause == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, cause)
		}
	}
}

func TestTheServersAlwaysHaveACertificateThatAllTrust(t *testing.T) {
	s, authority := newSecrets(), testenv.NewCA(t)
	s.now, s.Spec.TLS.ExtraNames = time.Now(), []string{"db.example.com", "10.0.0.1"}
	var err error
	s.authority, err = certificates.RenewAuthority(certificates.KeyPair{}, "orders", s.now)
	require.NoError(t, err)
	next := func(have certificates.KeyPair) certificates.KeyPair {
		leaf, err := s.nextLeaf(have, "cluster.local")
		require.NoError(t, err)
		require.NoError(t, leaf.Verify(s.authority.Certificates, append(s.requiredHosts(), s.Spec.TLS.ExtraNames...), s.now))
		return leaf
	}
	provide := func() certificates.KeyPair {
		issued := authority.Issue(t, "theirs", s.hosts("cluster.local")...)
		s.provided = provided{pair: &certificates.KeyPair{Certificates: issued.CertPEM, Key: issued.KeyPEM}, authorities: authority.PEM,
			usableAt: s.now.Add(time.Minute)}
		return *s.provided.pair
	}
	own := next(certificates.KeyPair{})
	assert.Equal(t, own, next(own))

	s.Spec.TLS.SecretName, s.authority.Certificates = "theirs", certificates.Join(s.authority.Certificates, authority.PEM)
	first := provide()
	assert.Equal(t, first, next(certificates.KeyPair{}), "a new Database has nobody to wait for")
	assert.Equal(t, own, next(own), "a new authority is trusted first")
	s.now = s.provided.usableAt
	assert.Equal(t, first, next(own))
	assert.Equal(t, provide(), next(first), "a renewal waits for nothing")

	s.provided = provided{}
	assert.Equal(t, first, next(first), "it stays while the Secret is refused")
	s.Spec.TLS.SecretName = ""
	assert.True(t, next(first).IsOwn())
	s.Spec.TLS.SecretName, s.now = "theirs", time.Now().Add(24*time.Hour-time.Minute)
	assert.True(t, next(first).IsOwn(), "it is replaced before it expires")
}
