//go:build e2e

package e2e_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const pooledClients = 500

// connectToPooler verifies the pooler's certificate, with a login in the form of the -app Secret.
func (c *dbUnderLoad) connectToPooler(ctx context.Context, address string, login map[string][]byte) (*pgconn.PgConn, error) {
	config, err := pgconn.ParseConfig("sslmode=disable host=" + address)
	if err != nil {
		return nil, err
	}
	config.User, config.Password, config.Database = string(login["username"]), string(login["password"]), string(login["database"])
	config.TLSConfig = &tls.Config{RootCAs: x509.NewCertPool(), ServerName: string(login["pooler-host"])}
	config.TLSConfig.RootCAs.AppendCertsFromPEM(login["ca.crt"])
	return pgconn.ConnectConfig(ctx, config)
}

// checkPooledClientsWaitThrough has 500 clients keep their connections, and one more log in again and again. None may
// see an error.
func (c *dbUnderLoad) checkPooledClientsWaitThrough(change func()) {
	c.t.Helper()
	table, login, address := fmt.Sprint("pooled_", c.random.Uint32()), c.Secret("user-web"), c.service("pooler").Spec.ClusterIP
	c.AppSQL("CREATE TABLE " + table + " (n int)")
	var clients sync.WaitGroup
	var commits, longest atomic.Int64
	var stopping atomic.Bool
	stop := func() { stopping.Store(true); clients.Wait() }
	c.t.Cleanup(stop)
	transact := func(conn *pgconn.PgConn) error {
		began := time.Now()
		for _, statement := range []string{"BEGIN", "INSERT INTO " + table + " VALUES (1)", "COMMIT"} {
			if err := conn.Exec(c.t.Context(), statement).Close(); err != nil {
				return err
			}
		}
		commits.Add(1)
		longest.Store(max(longest.Load(), int64(time.Since(began))))
		return nil
	}
	for range pooledClients {
		conn, err := c.connectToPooler(c.t.Context(), address, login)
		require.NoError(c.t, err)
		clients.Go(func() {
			defer conn.Close(c.t.Context())
			for !stopping.Load() && assert.NoError(c.t, transact(conn)) {
				time.Sleep(rand.N(3 * time.Second))
			}
		})
	}
	clients.Go(func() {
		for ; !stopping.Load(); time.Sleep(100 * time.Millisecond) {
			conn, err := c.connectToPooler(c.t.Context(), address, login)
			if !assert.NoError(c.t, err, "a new login") || !assert.NoError(c.t, errors.Join(transact(conn), conn.Close(c.t.Context()))) {
				return
			}
		}
	})
	awaitCommits := func() {
		before := commits.Load()
		c.Soon("commits through the pool", func(t *assert.CollectT) { assert.True(t, c.t.Failed() || commits.Load() > before+2*pooledClients) })
		sessions, err := strconv.Atoi(c.SQLOn(c.Primary(), "SELECT count(*) FROM pg_stat_activity WHERE usename = '"+string(login["username"])+"'"))
		require.NoError(c.t, err)
		assert.LessOrEqual(c.t, sessions, 20, "the server's sessions for %d clients", pooledClients)
	}
	awaitCommits()
	change()
	awaitCommits()
	stop()
	c.t.Logf("%d commits through the pool, of which the longest took %s", commits.Load(), time.Duration(longest.Load()))
	assert.Equal(c.t, fmt.Sprint(commits.Load()), c.SQLOn(c.Primary(), "SELECT count(*) FROM "+table))
}
