package instance

import (
	"cmp"
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

const (
	slowStepInterval = 250 * time.Millisecond
	fastStepInterval = 50 * time.Millisecond
	retryInterval    = time.Second
	// handoverTimeout is how long a primary whose pod is being stopped stays to vote for its successor.
	handoverTimeout = 20 * time.Second
	// isolationTimeout is how long a primary goes on with neither the record nor its replicas. It can
	// acknowledge nothing meanwhile; stopping only frees its clients to find the next one.
	isolationTimeout = 6 * time.Second
)

// agent is one member. One goroutine runs it, and publishes a copy of its state for the endpoint.
type agent struct {
	driver  Driver
	volume  volume
	records *recordPoller
	log     *slog.Logger
	// config is the last that the driver was given, and refusal why it did not take it.
	config  contract.Config
	refusal string

	state
	// terminating is done when the pod has been told to stop.
	terminating context.Context
	// barrier is the position that W voters must reach to confirm the revision in force.
	barrier struct {
		revision int64
		position uint64
	}
	lastHadQuorum time.Time
	startFailures int
	// cloned says that this process made the present data, so another clone would not start either.
	cloned bool
	// oldDataRemoved says that the removal of the data of other major versions has been started.
	oldDataRemoved bool
	// wasFull says that the volume has been full since the server was started.
	wasFull bool

	published atomic.Pointer[state]
	declared  atomic.Pointer[declared]
}

// state is what the status endpoint reports.
type state struct {
	data      string
	settings  contract.Settings
	copy      *contract.CopyStatus
	member    failover.Member
	observed  Observation
	confirmed int64
	cloning   bool
	// credentials is the digest of those that were mounted when the step began.
	credentials string
	// unresponsiveSince is when the server stopped answering, and caughtUpAt when a replica last was that.
	unresponsiveSince, caughtUpAt time.Time
	problem                       string
}

// Run runs a member until ctx ends, and then hands over if it is the primary.
func Run(ctx context.Context, name string, config contract.Config, driver Driver, admin Admin, log *slog.Logger) error {
	read, err := recordReader(config)
	if err != nil {
		return err
	}
	a := newAgent(ctx, name, config, driver, read, log)
	release, err := a.volume.lock(ctx, log)
	if err != nil {
		return err
	}
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	if err := a.serve(running); err != nil {
		return err
	}
	go a.serveMetrics(running, admin, config.Engine)
	go a.keepDeclarations(running, admin)
	a.run(running)
	return release()
}

// newAgent returns an agent that hands over and stops once terminating is done.
func newAgent(terminating context.Context, name string, config contract.Config, d Driver, read readFunc, log *slog.Logger) *agent {
	a := &agent{driver: d, volume: volume{config.DataDir()}, records: newRecordPoller(config.Data(), read), log: log}
	a.config, a.terminating, a.member = config, terminating, failover.Member{Name: name, Role: failover.Empty}
	a.data, a.settings.Parameters = config.Data(), contract.ParametersDigest(config.Parameters)
	a.publish()
	return a
}

// run is the agent's loop, and returns once the server is stopped. ctx must outlast a.terminating, for the handover.
func (a *agent) run(ctx context.Context) {
	go a.records.poll(ctx, a.snapshot)
	// The runtime config may have other parameters than the pod was made with, and the server should start with those.
	select {
	case <-a.records.changed:
	case <-time.After(readTimeout):
	}
	var stayUntil time.Time
	stopping := a.terminating.Done()
	for {
		r, readAt, _ := a.records.latest()
		if a.terminating.Err() != nil && !a.member.Terminating {
			if a.member.Terminating, stopping = true, nil; a.member.Role == failover.Primary && len(a.observed.Followers) > 0 {
				stayUntil = time.Now().Add(handoverTimeout)
			}
			a.log.Info("the pod is terminating")
			a.records.pollSoon()
		}
		// Without the record, as when the Database is being deleted, there will be no election to vote in.
		noElection := r == nil || time.Since(readAt) > isolationTimeout
		if a.member.Terminating && (noElection || time.Now().After(stayUntil) || r.Primary != a.member.Name) {
			a.driver.Stop(true)
			return
		}
		select {
		case <-stopping:
		case <-a.records.changed:
		case <-time.After(a.step(ctx, r)):
		}
	}
}

// step checks the server, decides and acts once, and returns how long to wait before the next step.
func (a *agent) step(ctx context.Context, r *failover.Record) time.Duration {
	defer a.publish()
	// This comes first, so that the step logs in with credentials at least as new as those it reports.
	if c, err := Credentials(); err == nil { // the driver reports a failure
		a.credentials = c.Digest()
	}
	runtimeConfig := a.records.runtimeConfig()
	// Parameters that cannot be applied just now must not hold up an election.
	unapplied := a.applySettings(ctx, runtimeConfig)
	action, err := failover.Stay, a.detectFailures()
	if err == nil && runtimeConfig != nil && runtimeConfig.Data != a.data && a.member.Role != failover.Primary {
		err = a.copyForUpgrade(ctx, *runtimeConfig)
	}
	if err == nil {
		action = failover.Next(r, a.member)
		err = a.perform(ctx, action, r)
	}
	if action == failover.Stay {
		err = cmp.Or(err, unapplied)
	}
	if err != nil {
		if message := err.Error(); message != a.problem {
			a.log.Error("failed", "action", string(action), "cause", message)
			a.problem = message
		}
		return retryInterval
	}
	a.problem = ""
	switch {
	case action != failover.Stay:
		return 0
	case a.settled(r):
		return slowStepInterval
	}
	return fastStepInterval
}

// detectFailures notices a volume that was wiped or is full, a server that has ended, and a primary that is cut off.
func (a *agent) detectFailures() error {
	m := &a.member
	a.wasFull = a.wasFull && a.driver.Running() || a.volume.isFull()
	switch {
	case m.Role != failover.Empty && !a.volume.hasData():
		a.log.Error("the volume has lost its data")
		a.driver.Stop(false)
		// What it has led is kept: that epoch must not be initialized again.
		m.PersistentState, m.Broken = failover.PersistentState{PromotedIn: m.PromotedIn}, false
		a.setRole(failover.Empty)
	case m.Role != failover.Empty && m.Role != failover.Recovering && !a.driver.Running():
		a.log.Error("the server has exited")
		a.setRole(failover.Recovering)
	}
	if m.Role == failover.Empty {
		persisted, found, err := a.volume.load()
		if found {
			m.PersistentState = persisted
			a.setRole(failover.Recovering)
		}
		return err
	}
	r, readAt, _ := a.records.latest()
	m.Isolated = m.Role == failover.Primary &&
		(r == nil || time.Since(readAt) > isolationTimeout && time.Since(a.lastHadQuorum) > isolationTimeout/2)
	return nil
}

// setRole changes the role, and forgets all that was known in the old one.
func (a *agent) setRole(role failover.Role) {
	if role == failover.Empty || a.member.Role == failover.Primary {
		a.caughtUpAt = time.Time{}
	}
	a.member.Role, a.member.Isolated = role, false
	a.observed, a.confirmed, a.barrier.revision = Observation{Version: a.observed.Version}, 0, 0
	a.unresponsiveSince, a.lastHadQuorum = time.Time{}, time.Now()
	a.publish()
	a.records.pollSoon()
}

func (a *agent) publish() { a.published.Store(new(a.state)) }

func (a *agent) snapshot() state { return *a.published.Load() }

// settled says that nothing suggests that the record is about to change.
func (s state) settled(r *failover.Record) bool {
	if r == nil || !r.Serving() || !s.unresponsiveSince.IsZero() {
		return false
	}
	if s.member.Role == failover.Primary {
		return s.observed.Admitting && s.confirmed == r.Revision && len(s.observed.Followers) >= r.Sync.W
	}
	return s.cloning || s.member.Role == failover.Replica && s.observed.Streaming
}

// runsServer says that the socket leads to a server with the member's data.
func (s state) runsServer() bool {
	return !s.cloning && s.member.Role != failover.Empty && s.member.Role != failover.Recovering
}
