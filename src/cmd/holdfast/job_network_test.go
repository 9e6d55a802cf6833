package main

import (
	"cmp"
	"io"
	"net"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/job"
	"github.com/holdfast-db/holdfast/src/internal/restorespec"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

// lateProxy resets connections until it has refused as many as it is told to, and forwards the rest.
type lateProxy struct {
	toRefuse atomic.Int64
	url      string
}

func startLateProxy(t *testing.T, target string) *lateProxy {
	t.Helper()
	u, err := url.Parse(target)
	require.NoError(t, err)
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	address := u.Host
	u.Host = listener.Addr().String()
	p := &lateProxy{url: u.String()}
	go func() {
		for {
			client, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			go p.serve(client, address)
		}
	}()
	return p
}

func (p *lateProxy) serve(client *net.TCPConn, address string) {
	defer client.Close()
	if p.toRefuse.Add(-1) >= 0 {
		_ = client.SetLinger(0)
		return
	}
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()
	_, _ = io.Copy(client, server)
}

func TestEveryJobOutlastsTheRefusalOfItsFirstConnections(t *testing.T) {
	t.Parallel()
	for name, newShell := range map[string]func(*testing.T) *shell{"PostgreSQL": newShell, "MySQL": newMySQLShell} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, s3 := newShell(t), testenv.SharedS3(t)
			server, store := startLateProxy(t, s.server.URL(s.db)), startLateProxy(t, s3.Endpoint)
			s.env = append(s.env, s3.Env()...)
			spec := s.spec()
			spec.Connection.Secret = mount(t, "orders-app", map[string]string{"uri": server.url})
			spec.Repository = job.Repository{URL: "s3://" + s3.CreateBucket(t) + "/shop/orders", Endpoint: store.url, PathStyle: true}
			spec.Restore.Databases = []restorespec.Rename{{Name: s.db, As: s.db + "_copy"}}

			commands := []string{job.CommandCheck, job.CommandBackup, job.CommandPlanRestore, job.CommandRestore}
			if s.pg != nil { // these use no engine
				commands = append(commands, job.CommandPin, job.CommandUnpin, job.CommandList, job.CommandPurge)
			}
			for _, command := range commands {
				server.toRefuse.Store(2) // PostgreSQL's driver itself tries again without TLS
				store.toRefuse.Store(1)
				r := s.job(command, spec)
				require.Nil(t, r.Failure, command)
				assert.Negative(t, store.toRefuse.Load(), command)
				spec.BackupID = cmp.Or(spec.BackupID, r.BackupID)
			}
			s.requireSame(s.db + "_copy")
		})
	}
}
