package mysql

import (
	"context"
	"database/sql"
	"slices"
	"sync/atomic"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// A primary does not tell how much each replica has acknowledged, so its agent asks them.

const (
	probeInterval = 150 * time.Millisecond
	probeTimeout  = 2 * time.Second
)

// probe keeps asking one member.
type probe struct {
	end context.CancelFunc
	// latest is nil unless the member receives from this primary.
	latest atomic.Pointer[replicaStatus]

	// A follower has caught up once it holds what was written a moment ago, the goal, and stays so while it
	// is connected.
	goal     uint64
	goalSet  time.Time
	caughtUp bool
}

func (d *Driver) startProbe(member string, epoch int64) *probe {
	ctx, end := context.WithCancel(d.primary.ctx)
	p, host := &probe{end: end}, d.config.Host(member)
	go func() {
		for ctx.Err() == nil {
			if c, err := instance.Credentials(); err == nil {
				if db, err := openRemote(host, contract.ReplicationUser, c[contract.ReplicationAccount.PasswordKey()]); err == nil {
					p.follow(ctx, db, []string{replicationUserName(member, epoch, true), replicationUserName(member, epoch, false)})
				}
			}
			time.Sleep(probeInterval)
		}
	}()
	return p
}

// follow asks until the member fails to answer.
func (p *probe) follow(ctx context.Context, db *sql.DB, replicationUsers []string) {
	defer db.Close()
	defer p.latest.Store(nil)
	for {
		attempt, cancel := context.WithTimeout(ctx, probeTimeout)
		status, err := readReplicaStatus(attempt, db)
		cancel()
		switch {
		case err != nil:
			return
		case status.receiving == "Yes" && slices.Contains(replicationUsers, status.user):
			p.latest.Store(&status)
		default:
			p.latest.Store(nil)
		}
		time.Sleep(probeInterval)
	}
}

func (p *probe) follower(status replicaStatus, written uint64) failover.Follower {
	position := status.held.position()
	p.caughtUp = p.caughtUp || position >= written || p.goal > 0 && position >= p.goal
	if time.Since(p.goalSet) > probeTimeout {
		p.goal, p.goalSet = written, time.Now()
	}
	return failover.Follower{Position: position, CaughtUp: p.caughtUp}
}

func (d *Driver) observePrimary(ctx context.Context, r failover.Record) (instance.Observation, error) {
	probes, observed := d.primary.probes, instance.PrimaryObservation(d.primary.open)
	written, err := d.transactions(ctx)
	if err != nil {
		return observed, err
	}
	observed.Position = written.position()
	for member, p := range probes {
		if !slices.Contains(r.Members, member) {
			p.end()
			delete(probes, member)
		}
	}
	logs := d.binaryLogs()
	for _, member := range r.Members {
		if member == d.name {
			continue
		}
		if probes[member] == nil {
			probes[member] = d.startProbe(member, r.Epoch)
		}
		p := probes[member]
		status := p.latest.Load()
		if status == nil {
			p.caughtUp, p.goal = false, 0
			continue
		}
		observed.Followers[member] = p.follower(*status, observed.Position)
		observed.LagSeconds[member], observed.LagBytes[member] = status.lagSeconds, logs.after(status.sourceFile, status.sourceOffset)
	}
	return observed, nil
}

// anyBehind says whether a replica that is connected lacks some of the log up to position.
func (p *primary) anyBehind(position uint64) bool {
	for _, probe := range p.probes {
		if status := probe.latest.Load(); status != nil && status.held.position() < position {
			return true
		}
	}
	return false
}
