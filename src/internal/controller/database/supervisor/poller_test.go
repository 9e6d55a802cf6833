package supervisor

import (
	"crypto/tls"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/src/internal/controller/database/certificates"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

const domain = "orders-members.shop.svc"

func newAuthority(t *testing.T) certificates.KeyPair {
	t.Helper()
	authority, err := certificates.RenewAuthority(certificates.KeyPair{}, "orders", time.Now())
	require.NoError(t, err)
	return authority
}

// serveAgents has one server play two members, and returns what it takes to poll them.
func serveAgents(t *testing.T, before func(*http.Request)) (*poller, map[string]*corev1.Pod, AgentAuth) {
	t.Helper()
	authority := newAuthority(t)
	leaf, err := certificates.RenewLeaf(certificates.KeyPair{}, authority, []string{"*." + domain}, time.Now())
	require.NoError(t, err)
	pair, err := tls.X509KeyPair(leaf.Certificates, leaf.Key)
	require.NoError(t, err)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if before(r); r.Header.Get("Authorization") != "Bearer token" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		_ = json.NewEncoder(w).Encode(contract.Status{Version: r.TLS.ServerName})
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	server.StartTLS()
	t.Cleanup(server.Close)

	address := netip.MustParseAddrPort(server.Listener.Addr().String())
	p := &poller{domain: domain, port: int(address.Port())}
	t.Cleanup(p.close)
	running := &corev1.Pod{Status: corev1.PodStatus{PodIP: address.Addr().String()}}
	return p, map[string]*corev1.Pod{"orders-0": running, "orders-1": running,
		"orders-2": {}}, AgentAuth{Token: "token", Authorities: string(authority.Certificates)}
}

func TestAgentsAreAskedByNameWithTheTokenAndTheAuthority(t *testing.T) {
	t.Parallel()
	p, pods, auth := serveAgents(t, func(*http.Request) {})
	answers := p.poll(t.Context(), pods, auth)
	assert.Len(t, answers, 2)
	assert.Equal(t, "orders-1.orders-members.shop.svc", answers["orders-1"].Status.Version)

	assert.Equal(t, "it answers 401 Unauthorized",
		p.poll(t.Context(), pods, AgentAuth{Token: "old", Authorities: auth.Authorities})["orders-0"].Failure)
	other := newAuthority(t)
	assert.Equal(t, "its certificate is not trusted",
		p.poll(t.Context(), pods, AgentAuth{Token: "token", Authorities: string(other.Certificates)})["orders-0"].Failure)
}

func TestAFrozenMemberHoldsUpOnlyOneRound(t *testing.T) {
	t.Parallel()
	var thawed atomic.Bool
	p, pods, auth := serveAgents(t, func(r *http.Request) {
		if strings.HasPrefix(r.Host, "orders-0.") && !thawed.Load() {
			<-r.Context().Done()
		}
	})
	const rounds = 10
	var answers map[string]Answer
	for range rounds {
		answers = p.poll(t.Context(), pods, auth)
	}
	assert.Empty(t, answers["orders-1"].Failure)
	assert.Equal(t, "no answer within 1s", answers["orders-0"].Failure)
	assert.Less(t, answers["orders-0"].timeouts, rounds)

	thawed.Store(true)
	assert.Eventually(t, func() bool { return p.poll(t.Context(), pods, auth)["orders-0"].Failure == "" },
		time.Minute, 10*time.Millisecond)
}
