package instance

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/failover"
)

const (
	// serverTimeout is how long a server may take to answer its agent before it is called unresponsive,
	// and replicaRestartAfter how long a replica may be so before it is restarted.
	serverTimeout       = 3 * time.Second
	replicaRestartAfter = time.Minute
	// maxStartFailures is how often a server must fail to start before its data is taken to be the cause.
	maxStartFailures = 3
)

func (a *agent) perform(ctx context.Context, action failover.Action, r *failover.Record) error {
	if action != failover.Stay && a.problem == "" {
		a.log.Info(string(action), "role", string(a.member.Role), "epoch", a.member.Epoch, "position", a.member.Position)
	}
	switch action {
	case failover.Fence:
		return a.fence(ctx)
	case failover.StepDown:
		a.driver.StepDown()
		a.setRole(failover.Recovering)
		return nil
	case failover.Halt:
		a.driver.Stop(false)
		a.setRole(failover.Recovering)
		return nil
	}
	if r == nil {
		_, _, err := a.records.latest()
		return err
	}
	if r.Epoch < a.member.Epoch {
		return fmt.Errorf("the volume is from epoch %d, and the record only from %d; the volume is left alone", a.member.Epoch, r.Epoch)
	}

	ctx, cancel := a.records.cancelUnless(ctx,
		func(p publishedRecord) bool { return p.record.Epoch <= r.Epoch && p.runtimeConfig.Data == a.data })
	defer cancel()
	err := a.performInEpoch(ctx, action, *r)
	if ctx.Err() != nil {
		return nil // a later epoch calls for something else
	}
	return err
}

func (a *agent) performInEpoch(ctx context.Context, action failover.Action, r failover.Record) error {
	switch action {
	case failover.Initialize:
		return a.initialize(ctx, r)
	case failover.Clone:
		return a.clone(ctx, r)
	case failover.Follow:
		return a.follow(ctx, r)
	case failover.Lead:
		return a.lead(ctx, r)
	}
	return a.maintain(ctx, r)
}

// persist writes the state to the volume. Callers do so before they act on it, so that a crash cannot undo a promise.
func (a *agent) persist(m failover.PersistentState) error {
	if err := a.volume.save(m); err != nil {
		return fmt.Errorf("write to the volume: %w", err)
	}
	a.member.PersistentState = m
	return nil
}

func (a *agent) fence(ctx context.Context) error {
	a.setRole(failover.Recovering)
	// Recovery can be long, and a pod that is told to stop meanwhile has nothing to hand over.
	if !a.member.Terminating {
		ctx = a.terminating
	}
	position, err := a.fenceServer(ctx)
	if err != nil && (a.wasFull || a.volume.isFull()) {
		err = fmt.Errorf("%w: %w", errVolumeFull, err)
	} else if errors.Is(err, ErrCannotStart) {
		a.startFailures++
		a.member.Broken = (a.startFailures >= maxStartFailures || a.holdsLaterData()) && !a.cloned
	}
	if err != nil {
		if ctx.Err() == nil {
			a.settings.InForce, a.settings.Failure = false, err.Error()
		}
		return err
	}
	// A fenced server is fenced for every epoch, so it may promise the newest.
	persisted := a.member.PersistentState
	if r, _, _ := a.records.latest(); r != nil && r.Epoch > persisted.Epoch {
		persisted.Epoch = r.Epoch
		if err := a.persist(persisted); err != nil {
			return err
		}
	}
	a.member.Position, a.member.Broken, a.startFailures, a.cloned = position, false, 0, false
	a.noteRunning(a.settings.RestartFor)
	a.setRole(failover.Fenced)
	return nil
}

// mayDiscard says that W voters are known to hold all that this member's data could add. A server that does not start
// is no reason to give that up, as the cause may be a setting, unless a later version has opened the data.
func (a *agent) mayDiscard(r failover.Record) bool {
	return r.Established && (a.startFailures == 0 || a.holdsLaterData())
}

// clone keeps the old data, and with it the member's vote, until the new is whole, if there is room for both.
func (a *agent) clone(ctx context.Context, r failover.Record) error {
	a.cloning, a.caughtUpAt = true, time.Time{}
	defer func() { a.cloning = false }()
	if a.member.Role != failover.Empty {
		a.setRole(failover.Recovering)
		a.driver.Stop(false)
		if a.mayDiscard(r) && !a.volume.hasRoomForCopy() {
			if err := a.volume.discard(); err != nil {
				return err
			}
			a.member.Broken = false
			a.setRole(failover.Empty)
		}
	}
	a.publish()
	return a.replaceData(ctx, r, func(ctx context.Context, dir string) error { return a.driver.Clone(ctx, dir, r) })
}

// initialize gives a new Database its first data: the files that its bootstrap has restored, or none.
func (a *agent) initialize(ctx context.Context, r failover.Record) error {
	if !a.config.FromFiles {
		if err := os.RemoveAll(a.volume.restored()); err != nil { // left by a bootstrap that was given up
			return err
		}
		return a.replaceData(ctx, r, a.driver.Initialize)
	}
	persisted := failover.PersistentState{Epoch: r.Epoch, PromotedIn: a.member.PromotedIn, History: r.History}
	if err := a.volume.adoptRestored(persisted); err != nil {
		return err
	}
	a.member.PersistentState, a.cloned = persisted, true
	a.setRole(failover.Recovering)
	return nil
}

func (a *agent) replaceData(ctx context.Context, r failover.Record, fill func(context.Context, string) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(a.terminating, cancel)()
	persisted := failover.PersistentState{Epoch: r.Epoch, PromotedIn: a.member.PromotedIn, History: r.History}
	if err := a.volume.replace(persisted, func(dir string) error { return fill(ctx, dir) }); err != nil {
		return err
	}
	a.member.PersistentState, a.member.Broken, a.startFailures, a.cloned = persisted, false, 0, true
	a.setRole(failover.Recovering)
	return nil
}

func (a *agent) follow(ctx context.Context, r failover.Record) error {
	if err := a.persist(failover.PersistentState{Epoch: r.Epoch, PromotedIn: a.member.PromotedIn, History: r.History}); err != nil {
		return err
	}
	// From here on it is no longer fenced, whether or not the driver succeeds.
	a.setRole(failover.Replica)
	err := a.driver.Follow(ctx, r)
	if err != nil {
		a.setRole(failover.Recovering)
	}
	return err
}

func (a *agent) lead(ctx context.Context, r failover.Record) error {
	if err := a.persist(failover.PersistentState{Epoch: r.Epoch, PromotedIn: r.Epoch, History: r.History}); err != nil {
		return err
	}
	// Until the role is published, the endpoint goes on showing a fenced member that has not resigned.
	if err := a.driver.Lead(ctx, r); err != nil {
		a.driver.Stop(false)
		a.setRole(failover.Recovering)
		return fmt.Errorf("promote: %w", err)
	}
	a.setRole(failover.Primary)
	return nil
}

func (a *agent) maintain(ctx context.Context, r failover.Record) error {
	role := a.member.Role
	// Readers stay on through the pause of an upgrade, in which nothing changes.
	if role == failover.Fenced && r.Paused && time.Since(a.caughtUpAt) < readyGrace {
		a.caughtUpAt = time.Now()
	}
	if role != failover.Primary && role != failover.Replica {
		return nil
	}
	began := time.Now()
	ctx, cancel := context.WithTimeout(ctx, serverTimeout)
	defer cancel()
	observed, err := a.driver.Maintain(ctx, r)
	if err != nil {
		return a.noteUnresponsive(began, err)
	}

	wasSettled := a.settled(&r)
	a.observed, a.member.Position, a.unresponsiveSince = observed, observed.Position, time.Time{}
	a.noteRunning(observed.RestartFor)
	a.removeOldData(r)
	if role == failover.Primary {
		a.confirm(r)
	} else if observed.CaughtUp {
		a.caughtUpAt = time.Now()
	}
	if wasSettled && !a.settled(&r) {
		a.publish()
		a.records.pollSoon()
	}
	if role == failover.Replica && !observed.CaughtUp && a.volume.isFull() {
		return errVolumeFull
	}
	if observed.CannotCatchUp != "" && a.wasFull {
		a.log.Info("restarting the server to apply again what failed, as its volume has room now")
		a.driver.Stop(false)
		return nil
	}
	if a.member.Broken = observed.CannotCatchUp != ""; a.member.Broken {
		return fmt.Errorf("cannot catch up, and will be cloned again: %s", observed.CannotCatchUp)
	}
	return nil
}

func (a *agent) noteUnresponsive(since time.Time, cause error) error {
	if !a.driver.Running() {
		return nil // the next step starts it
	}
	if a.unresponsiveSince.IsZero() {
		a.unresponsiveSince = since
		a.publish()
		a.records.pollSoon()
	}
	if a.member.Role == failover.Replica && time.Since(a.unresponsiveSince) > replicaRestartAfter {
		a.driver.Stop(false)
	}
	return fmt.Errorf("the server does not answer: %w", cause)
}

// confirm waits for W voters to hold all that was committed under earlier revisions. It takes that
// position one step after the driver has applied the change, when no commit is still decided by the old.
func (a *agent) confirm(r failover.Record) {
	report := failover.Report{Followers: a.observed.Followers}
	replicas := r.Sync.Replicas(a.member.Name)
	if report.Holding(replicas, 0) >= r.Sync.W {
		a.lastHadQuorum = time.Now()
	}
	switch {
	case a.observed.Applied != r.Revision || a.confirmed == r.Revision:
		return
	case a.barrier.revision != r.Revision:
		a.barrier.revision, a.barrier.position = r.Revision, 0
		return
	case a.barrier.position == 0:
		a.barrier.position = a.observed.Position
	}
	if report.Holding(replicas, a.barrier.position) >= r.Sync.W {
		a.confirmed = r.Revision
		a.log.Info("confirmed", "epoch", r.Epoch, "voters", r.Sync.Voters, "w", r.Sync.W)
	}
}
