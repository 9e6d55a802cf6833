package instance

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

const (
	calmTick   = 250 * time.Millisecond
	urgentTick = 50 * time.Millisecond
	retryPause = time.Second
	// handoverLimit is how long a primary whose pod is being stopped stays to vote for its successor.
	handoverLimit = 20 * time.Second
	// isolationLimit is how long a primary goes on with neither the record nor its replicas. It can
	// acknowledge nothing meanwhile; stopping only frees its clients to find the next one.
	isolationLimit = 6 * time.Second
)

// agent is one member. One goroutine runs it, and publishes a copy of its state for the endpoint.
type agent struct {
	driver  Driver
	volume  volume
	records *records
	log     *slog.Logger
	// config is the last that the driver was given, and refusal why it did not take it.
	config  contract.Config
	refusal string

	state
	// leaving is done when the pod has been told to stop.
	leaving context.Context
	// barrier is the position that W voters must reach to confirm the revision in force.
	barrier struct {
		revision int64
		position uint64
	}
	lastQuorate   time.Time
	startFailures int
	// cloned says that this process has made the present data, so new data would not start either.
	cloned bool
	// tidy says that the data of other versions has been seen to.
	tidy bool

	mu        sync.Mutex
	published state
}

// state is what the endpoint tells.
type state struct {
	data      string
	settings  contract.Settings
	copy      *contract.CopyStatus
	member    failover.Member
	seen      Observation
	confirmed int64
	cloning   bool
	// credentials is the digest of those that were mounted when the turn began.
	credentials string
	// silentSince is when the server stopped answering, and caughtUpAt when a replica last was that.
	silentSince, caughtUpAt time.Time
	problem                 string
}

// Run runs a member until ctx ends, and then hands over if it is the primary.
func Run(ctx context.Context, name string, config contract.Config, driver Driver, log *slog.Logger) error {
	read, err := recordReader(config)
	if err != nil {
		return err
	}
	a := &agent{driver: driver, volume: volume{config.DataDir()}, records: newRecords(config.Data(), read), log: log, config: config, leaving: ctx}
	release, err := a.volume.claim(ctx, log)
	if err != nil {
		return err
	}
	a.member = failover.Member{Name: name, Role: failover.Empty}
	a.data, a.settings.Parameters = config.Data(), contract.ParametersDigest(config.Parameters)
	a.publish()

	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	if err := a.serve(life); err != nil {
		return err
	}
	go a.records.poll(life, a.settled)
	// The orders may have other parameters than the pod was made with, and the server should start with those.
	select {
	case <-a.records.changed:
	case <-time.After(readTimeout):
	}
	a.run(life)
	driver.Stop(true)
	return release()
}

func (a *agent) run(ctx context.Context) {
	var stayUntil time.Time
	stopping := a.leaving.Done()
	for {
		r, readAt, _ := a.records.latest()
		if a.leaving.Err() != nil && !a.member.Leaving {
			if a.member.Leaving, stopping = true, nil; a.member.Role == failover.Primary && len(a.seen.Followers) > 0 {
				stayUntil = time.Now().Add(handoverLimit)
			}
			a.log.Info("told to stop")
			a.records.hurry()
		}
		// Without the record, as when the Database is being deleted, there will be no election to vote in.
		if a.member.Leaving && (time.Now().After(stayUntil) || time.Since(readAt) > isolationLimit || r == nil || r.Primary != a.member.Name) {
			return
		}
		select {
		case <-stopping:
		case <-a.records.changed:
		case <-time.After(a.turn(ctx, r)):
		}
	}
}

// turn looks, decides and acts once, and returns how long to wait for the next.
func (a *agent) turn(ctx context.Context, r *failover.Record) time.Duration {
	defer a.publish()
	a.noteCredentials()
	orders := a.records.orders()
	// Parameters that cannot be applied just now must not hold up an election.
	unapplied := a.takeSettings(ctx, orders)
	action, err := failover.Stay, a.sense()
	if err == nil && orders != nil && orders.Data != a.data && a.member.Role != failover.Primary {
		err = a.standBy(ctx, *orders)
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
		return retryPause
	}
	a.problem = ""
	switch {
	case action != failover.Stay:
		return 0
	case a.state.settled(r):
		return calmTick
	}
	return urgentTick
}

// sense notices a volume that was wiped, a server that has ended, and a primary that is cut off.
func (a *agent) sense() error {
	m := &a.member
	switch {
	case m.Role != failover.Empty && !a.volume.hasData():
		a.log.Error("the volume has lost its data")
		a.driver.Stop(false)
		// What it has led is kept: that epoch must not begin again from nothing.
		m.Memory, m.Broken = failover.Memory{Led: m.Led}, false
		a.become(failover.Empty)
	case m.Role != failover.Empty && m.Role != failover.Recovering && !a.driver.Running():
		a.log.Error("the server has ended")
		a.become(failover.Recovering)
	}
	if m.Role == failover.Empty {
		memory, found, err := a.volume.load()
		if found {
			m.Memory = memory
			a.become(failover.Recovering)
		}
		return err
	}
	r, readAt, _ := a.records.latest()
	m.Isolated = m.Role == failover.Primary && (r == nil || time.Since(readAt) > isolationLimit && time.Since(a.lastQuorate) > isolationLimit/2)
	return nil
}

// become changes the role, and forgets all that was known in the old one.
func (a *agent) become(role failover.Role) {
	if role == failover.Empty || a.member.Role == failover.Primary {
		a.caughtUpAt = time.Time{}
	}
	a.member.Role, a.member.Isolated = role, false
	a.seen, a.confirmed, a.barrier.revision = Observation{Version: a.seen.Version}, 0, 0
	a.silentSince, a.lastQuorate = time.Time{}, time.Now()
	a.publish()
	a.records.hurry()
}

func (a *agent) publish() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.published = a.state
}

func (a *agent) snapshot() state {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.published
}

func (a *agent) settled() bool {
	r, _, _ := a.records.latest()
	return a.snapshot().settled(r)
}

// settled says that nothing suggests that the record is about to change.
func (s state) settled(r *failover.Record) bool {
	if r == nil || !r.Serving() || !s.silentSince.IsZero() {
		return false
	}
	if s.member.Role == failover.Primary {
		return s.seen.Admitting && s.confirmed == r.Revision && len(s.seen.Followers) >= r.Sync.W
	}
	return s.cloning || s.member.Role == failover.Replica && s.seen.Streaming
}
