//go:build e2e

package e2e_test

import (
	"context"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/e2e/ledger"
)

// wrongLogin is what either server says of a user or a password that it does not take.
var wrongLogin = regexp.MustCompile(`password authentication failed|is not permitted to log in|Access denied for user`)

// checkRotation rotates twice, the second time with a change of primary in the middle. It takes a DatabaseBackup
// of the Database, and leaves the clients writing with the last login.
func checkRotation(c *dbUnderLoad, b *v1alpha1.DatabaseBackup) {
	oldest, internal := c.login, c.Secret("credentials")
	c.rotate(func() {})
	if c.Resource.Spec.Engine == "postgres" {
		checkTheOtherRoleActsAsTheOwner(c)
	}
	c.backUpOnce(b)

	c.rotate(func() { c.Promote(c.Replicas()[0]) })
	for _, member := range c.Members() {
		_, err := oldest.Open(c.t.Context(), c.Pod(member).Status.PodIP)
		assert.Regexp(c.t, wrongLogin, err, "the oldest password on %s", member)
	}
	for key, value := range c.Secret("credentials") {
		for _, old := range []string{"owner-password", "replication-password", "backup-password", "restore-password",
			"agent-token"} {
			assert.NotEqual(c.t, internal[old], value, "%s is still there, as %s", old, key)
		}
	}
	c.backUpOnce(b)
}

// rotate logs in at every member all the while: with whatever the Secret holds, and with what it held before.
func (c *dbUnderLoad) rotate(meanwhile func()) {
	c.t.Helper()
	previous, generation, request := c.login, c.Secret("credentials")["generation"], c.Resource.ResourceVersion
	keeper := c.keepLoggingIn(func(context.Context) (ledger.Login, error) { return previous, nil })
	name := c.Resource.Name + "-app"
	follower := c.keepLoggingIn(func(ctx context.Context) (ledger.Login, error) {
		app := &corev1.Secret{}
		err := c.Client.Get(ctx, client.ObjectKey{Name: name}, app)
		return app.Data, err
	})

	c.Annotate(v1alpha1.RotateCredentialsAnnotation, request)
	c.Soon("the rotation to begin", func(t *assert.CollectT) {
		assert.NotEqual(t, generation,
			c.Secret("credentials")["generation"])
	})
	meanwhile()
	c.Await(c.Resource, "the rotation to end", func(t *assert.CollectT) {
		require.NotNil(t, c.Resource.Status.Credentials)
		assert.Equal(t, request, c.Resource.Status.Credentials.Request, c.Resource.Status.Summary)
	})
	c.Note("rotated")
	assert.NotNil(c.t, c.Resource.Status.Credentials.LastRotationTime)

	c.stopClients()
	c.login = c.Secret("app")
	require.NotEqual(c.t, previous["password"], c.login["password"])
	c.startClients()
	c.AwaitWhole()
	c.awaitWrites()
	keeper()
	follower()
	c.checkNoCommitLost(c.ledger.Commits(), c.Primary())
}

// keepLoggingIn returns a function that waits for one more login at each member, and fails if any was wrong.
// A member that is changing its role may refuse connections, which is another matter.
func (c *dbUnderLoad) keepLoggingIn(loginOf func(context.Context) (ledger.Login, error)) (finish func()) {
	ctx, cancel := context.WithCancel(c.t.Context())
	var clients sync.WaitGroup
	stop := func() { cancel(); clients.Wait() }
	c.t.Cleanup(stop)
	admitted := map[string]*atomic.Int64{}
	for _, member := range c.Members() {
		address, count := c.Pod(member).Status.PodIP, new(atomic.Int64)
		admitted[member] = count
		clients.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
				login, err := loginOf(ctx)
				if err != nil {
					continue
				}
				if session, err := login.Open(ctx, address); err == nil {
					session.Close()
					count.Add(1)
				} else if !assert.NotRegexp(c.t, wrongLogin, err, "a login at %s", member) {
					return
				}
			}
		})
	}
	return func() {
		defer stop()
		for member, count := range admitted {
			underWay := count.Load() + 1
			c.Soon("a login at "+member, func(t *assert.CollectT) { assert.Greater(t, count.Load(), underWay) })
		}
	}
}

func checkTheOtherRoleActsAsTheOwner(c *dbUnderLoad) {
	assert.Equal(c.t, "holdfast_owner_alt|app|app",
		c.AppSQL(`DISCARD ALL; CREATE TABLE rotated (); ALTER ROLE CURRENT_USER SET search_path = public, extra;
		SELECT session_user, current_user, tableowner FROM pg_tables WHERE tablename = 'rotated'; DROP TABLE rotated`))
	c.Soon("the owner's settings", func(t *assert.CollectT) {
		path, err := c.AsApp("SHOW search_path")
		require.NoError(t, err)
		assert.Equal(t, "public, extra", path)
	})
	for _, member := range c.Members() {
		assert.NotRegexp(c.t, wrongLogin, c.Kubectl("logs", member, "--container", "holdfast"), "the log of %s", member)
	}
}

// backUpOnce waits for a good backup, however it is verified.
func (c *dbUnderLoad) backUpOnce(b *v1alpha1.DatabaseBackup) {
	c.t.Helper()
	c.AwaitCondition(b, v1alpha1.ReadyCondition)
	before := b.Status.LastBackupTime.DeepCopy()
	c.RequestBackup(b)
	c.Await(b, "a good backup", func(t *assert.CollectT) { assert.NotEqual(t, before, b.Status.LastBackupTime, b.Status.Summary) })
}
