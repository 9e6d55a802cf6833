package certificates

import (
	"bytes"
	"crypto/x509"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func renew(t *testing.T, authority, leaf KeyPair, now time.Time) (KeyPair, KeyPair) {
	t.Helper()
	authority, err := RenewAuthority(authority, "orders", now)
	require.NoError(t, err)
	leaf, err = RenewLeaf(leaf, authority, []string{"orders-rw"}, now)
	require.NoError(t, err)
	return authority, leaf
}

func verify(t *testing.T, leaf, authority KeyPair, host string, now time.Time) error {
	t.Helper()
	pair, err := leaf.parse()
	require.NoError(t, err)
	_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: Pool(authority.Certificates), DNSName: host, CurrentTime: now})
	return err
}

func TestRenewalsNeverBreakAClientWhoseTrustIsWeeksOld(t *testing.T) {
	const step = 25 * day
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	authority, leaf := renew(t, KeyPair{}, KeyPair{}, now)
	authorities, leaves := map[string]bool{}, map[string]bool{}
	for end := now.Add(20 * 365 * day); now.Before(end); now = now.Add(step) {
		earlier := authority
		authority, leaf = renew(t, authority, leaf, now)
		require.NoError(t, verify(t, leaf, earlier, "orders-rw", now))
		require.NoError(t, verify(t, leaf, authority, "orders-rw", now.Add(60*day)), "renewed too late")
		require.LessOrEqual(t, bytes.Count(authority.Certificates, []byte("BEGIN")), 2)
		authorities[string(authority.Key)], leaves[string(leaf.Key)] = true, true
	}
	assert.Len(t, authorities, 3)
	assert.InDelta(t, 29, len(leaves), 2)

	now = now.Add(authorityLifetime)
	authority, leaf = renew(t, authority, leaf, now)
	assert.NoError(t, verify(t, leaf, authority, "orders-rw", now), "after all has expired")
}
