package mysql

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/instance"
	"github.com/holdfast-db/holdfast/src/internal/instance/process"
)

// readerTimeout is how long an election waits for the applier, before the readers that may be holding it
// up are ended.
const readerTimeout = time.Second

// Fence implements instance.Driver. A server whose threads do not stop is killed: the applier waits a
// minute for the rest of a transaction that it has half of, and a restart drops that half.
func (d *Driver) Fence(ctx context.Context) (uint64, error) {
	if d.primary != nil {
		d.Stop(false)
	}
	d.replica = nil
	for restarts := 0; ; restarts++ {
		if !d.Running() {
			if err := d.startUp(ctx, d.config.DataDir()); err != nil {
				return 0, err
			}
			if err := d.loadTimeZones(ctx); err != nil {
				d.Stop(false)
				return 0, err
			}
		}
		position, err := d.fenceRunning(ctx)
		if err == nil || ctx.Err() != nil {
			return position, err
		}
		d.Stop(false)
		if restarts == 2 || errors.Is(err, instance.ErrCannotStart) {
			return 0, fmt.Errorf("fence the server: %w", err)
		}
	}
}

func (d *Driver) fenceRunning(ctx context.Context) (uint64, error) {
	if err := d.execWithTimeout(ctx, "STOP REPLICA IO_THREAD"); err != nil && !hasNumber(err, notReplica) {
		return 0, err
	}
	if err := d.awaitReplay(ctx); err != nil {
		return 0, err
	}
	if err := d.execWithTimeout(ctx, "STOP REPLICA", "RESET REPLICA ALL"); err != nil {
		return 0, err
	}
	held, err := d.transactions(ctx)
	if err != nil {
		return 0, err
	}
	errant, err := d.errant(held)
	return held.position() - errant, err
}

const notReplica = 1200

func (d *Driver) execWithTimeout(ctx context.Context, statements ...string) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	return d.exec(ctx, statements...)
}

// awaitReplay waits until every whole transaction in the relay log is applied.
func (d *Driver) awaitReplay(ctx context.Context) error {
	began, started, closed := time.Now(), false, false
	return process.Await(ctx, func() (bool, error) {
		attempt, cancel := context.WithTimeout(ctx, stepTimeout)
		defer cancel()
		status, err := readReplicaStatus(attempt, d.admin)
		switch {
		case err != nil || status.applied.position() == status.held.position():
			return true, err
		case !status.applying && started:
			err = fmt.Errorf("%w: it cannot apply what it has received: %s", instance.ErrCannotStart, status.applyFailure)
		case !status.applying:
			started, err = true, d.execWithTimeout(ctx, "START REPLICA SQL_THREAD")
		case !closed && time.Since(began) > readerTimeout:
			closed, err = true, d.execWithTimeout(ctx, "SET GLOBAL offline_mode = ON")
		}
		return false, err
	})
}

// localCountFile holds how many transactions had begun on this server when it last became a replica.
func (d *Driver) localCountFile() string { return filepath.Join(d.config.DataDir(), "holdfast.own") }

// errant counts the transactions that have begun on this server while it was a replica, as an
// administrator's FLUSH does. They are no part of any primary's log, and must not win an election.
func (d *Driver) errant(held gtidSet) (uint64, error) {
	text, err := os.ReadFile(d.localCountFile())
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	before, err := strconv.ParseUint(string(text), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("read %s: %w", d.localCountFile(), err)
	}
	return max(held.from(d.uuid), before) - before, nil
}

// saveLocalCount keeps what an earlier time as a replica has noted.
func (d *Driver) saveLocalCount(ctx context.Context) error {
	if _, err := os.Stat(d.localCountFile()); err == nil {
		return nil
	}
	held, err := d.transactions(ctx)
	if err != nil {
		return err
	}
	return instance.WriteDurably(d.localCountFile(), strconv.AppendUint(nil, held.from(d.uuid), 10))
}
