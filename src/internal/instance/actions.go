package instance

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/failover"
)

const (
	// answerLimit is how long a server may take to answer its agent before it is called unresponsive,
	// and replicaSilenceLimit how long a replica may be so before it is restarted.
	answerLimit         = 3 * time.Second
	replicaSilenceLimit = time.Minute
	// startTries is how often a server must fail to start before its data is taken to be the cause.
	startTries = 3
)

func (a *agent) perform(ctx context.Context, action failover.Action, r *failover.Record) error {
	if action != failover.Stay && a.problem == "" {
		a.log.Info(string(action), "role", string(a.member.Role), "epoch", a.member.Epoch, "position", a.member.Position)
	}
	switch action {
	case failover.Fence:
		return a.fence(ctx)
	case failover.StepDown, failover.Halt:
		a.driver.Stop(action == failover.StepDown)
		a.become(failover.Recovering)
		return nil
	}
	if r == nil {
		_, _, err := a.records.latest()
		return err
	}
	if r.Epoch < a.member.Epoch {
		return fmt.Errorf("the volume is from epoch %d, and the record only from %d; the volume is left alone", a.member.Epoch, r.Epoch)
	}

	ctx, cancel := a.records.while(ctx, func(p posting) bool { return p.record.Epoch <= r.Epoch && p.orders.Data == a.data })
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
		return a.replaceData(ctx, r, a.driver.Initialize)
	case failover.Clone:
		return a.clone(ctx, r)
	case failover.Follow:
		return a.follow(ctx, r)
	case failover.Lead:
		return a.lead(ctx, r)
	}
	return a.maintain(ctx, r)
}

// remember stores the memory before anything is done on the strength of it.
func (a *agent) remember(m failover.Memory) error {
	if err := a.volume.save(m); err != nil {
		return fmt.Errorf("write to the volume: %w", err)
	}
	a.member.Memory = m
	return nil
}

func (a *agent) fence(ctx context.Context) error {
	a.become(failover.Recovering)
	// Recovery can be long, and a pod that is told to stop meanwhile has nothing to hand over.
	if !a.member.Leaving {
		ctx = a.leaving
	}
	position, err := a.driver.Fence(ctx)
	if errors.Is(err, ErrCannotStart) {
		a.startFailures++
		a.member.Broken = a.startFailures >= startTries && !a.cloned
	}
	if err != nil {
		if ctx.Err() == nil {
			a.settings.InForce, a.settings.Failure = false, err.Error()
		}
		return err
	}
	// A fenced server is fenced for every epoch, so it may promise the newest.
	memory := a.member.Memory
	if r, _, _ := a.records.latest(); r != nil && r.Epoch > memory.Epoch {
		memory.Epoch = r.Epoch
		if err := a.remember(memory); err != nil {
			return err
		}
	}
	a.member.Position, a.member.Broken, a.startFailures, a.cloned = position, false, 0, false
	a.noteRunning(a.settings.RestartFor)
	a.become(failover.Fenced)
	return nil
}

// clone keeps the old data, and with it the member's vote, until the new is whole. If there is no room
// for both, it gives the old up once W voters are known to hold all that it could add, but never
// because the server does not start: the cause of that may be a setting.
func (a *agent) clone(ctx context.Context, r failover.Record) error {
	a.cloning, a.caughtUpAt = true, time.Time{}
	defer func() { a.cloning = false }()
	if a.member.Role != failover.Empty {
		a.become(failover.Recovering)
		a.driver.Stop(false)
		if r.Established && a.startFailures == 0 && !a.volume.hasRoomForCopy() {
			if err := a.volume.discard(); err != nil {
				return err
			}
			a.member.Broken = false
			a.become(failover.Empty)
		}
	}
	a.publish()
	return a.replaceData(ctx, r, func(ctx context.Context, dir string) error { return a.driver.Clone(ctx, dir, r) })
}

func (a *agent) replaceData(ctx context.Context, r failover.Record, fill func(context.Context, string) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(a.leaving, cancel)()
	memory := failover.Memory{Epoch: r.Epoch, Led: a.member.Led, Lineage: r.Lineage}
	if err := a.volume.replace(memory, func(dir string) error { return fill(ctx, dir) }); err != nil {
		return err
	}
	a.member.Memory, a.member.Broken, a.startFailures, a.cloned = memory, false, 0, true
	a.become(failover.Recovering)
	return nil
}

func (a *agent) follow(ctx context.Context, r failover.Record) error {
	if err := a.remember(failover.Memory{Epoch: r.Epoch, Led: a.member.Led, Lineage: r.Lineage}); err != nil {
		return err
	}
	// From here on it is no longer fenced, whether or not the driver succeeds.
	a.become(failover.Replica)
	err := a.driver.Follow(ctx, r)
	if err != nil {
		a.become(failover.Recovering)
	}
	return err
}

func (a *agent) lead(ctx context.Context, r failover.Record) error {
	if err := a.remember(failover.Memory{Epoch: r.Epoch, Led: r.Epoch, Lineage: r.Lineage}); err != nil {
		return err
	}
	// Until the role is published, the endpoint goes on showing a fenced member that has not resigned.
	if err := a.driver.Lead(ctx, r); err != nil {
		a.driver.Stop(false)
		a.become(failover.Recovering)
		return fmt.Errorf("promote: %w", err)
	}
	a.become(failover.Primary)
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
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	seen, err := a.driver.Maintain(ctx, r)
	if err != nil {
		return a.noteSilence(began, err)
	}

	wasSettled := a.state.settled(&r)
	a.seen, a.member.Position, a.silentSince = seen, seen.Position, time.Time{}
	a.noteRunning(seen.RestartFor)
	a.dropOtherData(r)
	if role == failover.Primary {
		a.confirm(r)
	} else if seen.CaughtUp {
		a.caughtUpAt = time.Now()
	}
	if wasSettled && !a.state.settled(&r) {
		a.publish()
		a.records.hurry()
	}
	if a.member.Broken = seen.Stranded != ""; a.member.Broken {
		return fmt.Errorf("cannot catch up, and will be cloned anew: %s", seen.Stranded)
	}
	return nil
}

func (a *agent) noteSilence(since time.Time, cause error) error {
	if !a.driver.Running() {
		return nil // the next turn starts it
	}
	if a.silentSince.IsZero() {
		a.silentSince = since
		a.publish()
		a.records.hurry()
	}
	if a.member.Role == failover.Replica && time.Since(a.silentSince) > replicaSilenceLimit {
		a.driver.Stop(false)
	}
	return fmt.Errorf("the server does not answer: %w", cause)
}

// confirm waits for W voters to hold all that was committed under earlier revisions. It takes that
// position one turn after the driver has applied the change, when no commit is still decided by the old.
func (a *agent) confirm(r failover.Record) {
	report := failover.Report{Followers: a.seen.Followers}
	replicas := r.Sync.Replicas(a.member.Name)
	if report.Holding(replicas, 0) >= r.Sync.W {
		a.lastQuorate = time.Now()
	}
	switch {
	case a.seen.Applied != r.Revision || a.confirmed == r.Revision:
		return
	case a.barrier.revision != r.Revision:
		a.barrier.revision, a.barrier.position = r.Revision, 0
		return
	case a.barrier.position == 0:
		a.barrier.position = a.seen.Position
	}
	if report.Holding(replicas, a.barrier.position) >= r.Sync.W {
		a.confirmed = r.Revision
		a.log.Info("confirmed", "epoch", r.Epoch, "voters", r.Sync.Voters, "w", r.Sync.W)
	}
}
