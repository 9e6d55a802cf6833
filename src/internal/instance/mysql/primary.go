package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance"
)

// blockedCloneTimeout is how long waiting commits may hold up a clone.
const blockedCloneTimeout = 15 * time.Second

// primary is the state of a server that leads.
type primary struct {
	// ctx ends when the server stops being the primary, and stops the background work.
	ctx context.Context
	end context.CancelFunc

	// replicationUsers are the replication accounts, with their passwords. staleSessions says that a
	// dropped one may still have a session.
	replicationUsers map[string]dualPassword
	staleSessions    bool
	// w is the number of acknowledgements that a commit waits for, or -1 before that is known.
	w         int
	open      bool
	probes    map[string]*probe
	passwords passwordSetter
	// blockedSince is since when commits have been waiting with too few replicas.
	blockedSince time.Time
	stall        stall
}

// Lead implements instance.Driver. The sessions that came to read from a replica are ended, and the
// server stays read-only to clients until it is established.
func (d *Driver) Lead(ctx context.Context, r failover.Record) error {
	p := &primary{replicationUsers: map[string]dualPassword{}, w: -1, probes: map[string]*probe{}}
	p.ctx, p.end = context.WithCancel(context.Background())
	d.primary = p
	if err := instance.RemoveDurably(d.localCountFile()); err != nil {
		return err
	}
	if err := d.exec(ctx, "SET GLOBAL offline_mode = ON"); err != nil {
		return err
	}
	// No replica can acknowledge the accounts that it is cloned with, and nothing is promised yet.
	if !r.HasHadPrimary {
		if err := d.makeAccounts(ctx); err != nil {
			return err
		}
	}
	if err := d.waitFor(ctx, r.Sync.W); err != nil {
		return err
	}
	if err := d.exec(ctx, "SET GLOBAL super_read_only = OFF"); err != nil {
		return err
	}
	_, err := d.ensureReplicationUsers(ctx, r)
	return err
}

// waitFor sets how many replicas must acknowledge a commit.
func (d *Driver) waitFor(ctx context.Context, w int) error {
	if d.primary.w == w {
		return nil
	}
	d.primary.w = -1
	err := d.exec(ctx, fmt.Sprintf("SET GLOBAL rpl_semi_sync_source_wait_for_replica_count = %d", max(w, 1)),
		fmt.Sprintf("SET GLOBAL rpl_semi_sync_source_enabled = %t", w > 0))
	if err == nil {
		d.primary.w = w
	}
	return err
}

func (d *Driver) maintainPrimary(ctx context.Context, r failover.Record) (instance.Observation, error) {
	p := d.primary
	exclusive, err := d.ensureReplicationUsers(ctx, r)
	if err == nil {
		err = d.waitFor(ctx, r.Sync.W)
	}
	if err != nil {
		return instance.Observation{}, err
	}
	observed, err := d.observePrimary(ctx, r)
	if err != nil {
		return observed, err
	}
	quorate := failover.Report{Followers: observed.Followers}.Holding(r.Sync.Voters, 0) >= r.Sync.W
	if err := d.checkWaiting(ctx, quorate); err != nil {
		return observed, err
	}
	if r.Established && !p.open {
		if err := d.exec(ctx, "SET GLOBAL read_only = OFF", "SET GLOBAL offline_mode = OFF"); err != nil {
			return observed, err
		}
		p.open, observed.Admitting = true, true
	}
	if exclusive {
		observed.Applied = r.Revision
	}
	// A change of an account keeps everyone from logging in while it waits for replicas, those included.
	if p.open && quorate {
		d.ensurePasswords()
	}
	set := p.passwords.outcome()
	observed.Passwords, observed.PasswordsFailure = set.generation, set.failure
	return observed, nil
}

// checkWaiting kills a server that has stopped waiting for replicas, as it does after 49 days or when an
// administrator says so. It also kills one whose waiting commits hold up the clone that they wait for:
// after a restart they are committed, and are acknowledged to nobody.
func (d *Driver) checkWaiting(ctx context.Context, quorate bool) error {
	p := d.primary
	if p.w == 0 {
		return nil
	}
	rows, err := show(ctx, d.admin, "SHOW GLOBAL STATUS LIKE 'Rpl_semi_sync_source_%'")
	if err != nil {
		return err
	}
	status := map[string]string{}
	for _, row := range rows {
		status[row["Variable_name"]] = row["Value"]
	}
	if status["Rpl_semi_sync_source_status"] != "ON" {
		return d.kill("commits no longer wait for replicas")
	}
	waiting := status["Rpl_semi_sync_source_wait_sessions"] != "0"
	if p.stall.due(time.Now(), waiting && quorate, status["Rpl_semi_sync_source_yes_tx"]) {
		go commitNothing(p.ctx)
	}
	if quorate || !waiting || p.blockedSince.IsZero() {
		p.blockedSince = time.Now()
	}
	if time.Since(p.blockedSince) < blockedCloneTimeout {
		return nil
	}
	sessions, err := show(ctx, d.admin, "SHOW PROCESSLIST")
	if slices.ContainsFunc(sessions, func(s map[string]string) bool { return s["Command"] == "clone" }) {
		return d.kill("commits that wait for replicas hold up the clone of one")
	}
	return err
}

func (d *Driver) kill(why string) error {
	d.log.writeAgentLine("restarting the server: " + why)
	d.Stop(false)
	return errors.New(why)
}
