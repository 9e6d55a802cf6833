//go:build e2e

package e2e_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/tests/e2e/harness"
	"github.com/holdfast-db/holdfast/tests/e2e/ledger"
)

// dbUnderLoad is a Database that clients write to while a test changes or breaks it.
type dbUnderLoad struct {
	*harness.DB
	t           *testing.T
	node        *harness.Node
	random      *rand.Rand
	ledger      *ledger.Ledger
	login       ledger.Login
	stopClients func()
	// faults counts those that have been injected.
	faults int
	// lost is what the last check found missing.
	lost ledger.Commits
}

// startLoad starts the clients. node is nil for a test that injects no fault.
func startLoad(t *testing.T, node *harness.Node, db *harness.DB) *dbUnderLoad {
	db.AppSQL(ledger.Schema)
	c := &dbUnderLoad{DB: db, t: t, node: node, random: rand.New(rand.NewPCG(*faultSeed, 0)), ledger: &ledger.Ledger{},
		login: db.Secret("app")}
	c.startClients()
	c.awaitWrites()
	return c
}

// awaitWrites waits until the Service acknowledges a commit that begins from now on.
func (c *dbUnderLoad) awaitWrites() {
	c.t.Helper()
	now := time.Now()
	c.Soon("a commit through the Service", func(t *assert.CollectT) { assert.True(t, c.ledger.Commits().ServedSince(now)) })
	c.Note("writes go on")
}

// checkNoCommitLost takes commits that were acknowledged before it is called, so the member must have them all.
func (c *dbUnderLoad) checkNoCommitLost(commits ledger.Commits, member string) {
	c.t.Helper()
	c.lost = commits.Lost(parseLedger(c.t, c.SQLOn(member, ledger.StoredIDs)))
	stale := commits.Stale()
	require.Empty(c.t, c.lost[:min(3, len(c.lost))], "%s lacks %d acknowledged commits", member, len(c.lost))
	require.Empty(c.t, stale[:min(3, len(stale))], "a deposed primary acknowledged %d commits", len(stale))
}

func (c *dbUnderLoad) checkEveryMember() {
	c.t.Helper()
	c.stopClients()
	commits := c.ledger.Commits()
	require.True(c.t, slices.ContainsFunc(commits, func(c ledger.Commit) bool { return c.Direct }),
		"no client reached a member directly")
	c.AwaitReplicated()
	for _, member := range c.Members() {
		c.checkNoCommitLost(commits, member)
	}
}

// openSession logs in at a member's own address.
func (c *dbUnderLoad) openSession(member string) (session *ledger.Session) {
	c.t.Helper()
	address := c.Pod(member).Status.PodIP
	c.Soon("a session on "+member, func(t *assert.CollectT) {
		var err error
		session, err = c.login.Open(c.t.Context(), address)
		assert.NoError(t, err)
	})
	c.t.Cleanup(session.Close)
	return session
}

// commitOn gives a session a second to have a commit acknowledged.
func (c *dbUnderLoad) commitOn(session *ledger.Session) error {
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Second)
	defer cancel()
	return c.ledger.Commit(ctx, session, true)
}
