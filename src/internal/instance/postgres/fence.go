package postgres

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/holdfast-db/holdfast/src/internal/instance/process"
)

// stepTimeout is how long a running server may take over one step of being fenced, before it is restarted.
const stepTimeout = 10 * time.Second

// Fence implements instance.Driver.
func (d *Driver) Fence(ctx context.Context) (uint64, error) {
	for restarts := 0; ; restarts++ {
		if !d.Running() {
			if err := d.startUp(ctx, mode{}); err != nil {
				return 0, err
			}
		}
		position, sure, err := d.fenceRunning(ctx)
		if err == nil && sure {
			return position, nil
		}
		if ctx.Err() != nil {
			return 0, ctx.Err()
		}
		d.Stop(err == nil)
		if restarts == 2 {
			return 0, fmt.Errorf("fence the server: %w", errors.Join(err, errors.New("its replay position does not settle")))
		}
	}
}

// fenceRunning fences a running server. sure is false if only a restart can tell its final position.
func (d *Driver) fenceRunning(ctx context.Context) (position uint64, sure bool, err error) {
	if err := d.stopReplicating(ctx); err != nil {
		return 0, false, err
	}
	if position, sure, err = d.awaitReplay(ctx); err != nil || !sure {
		return 0, false, err
	}
	abandoned, err := d.abandonedTimelines(ctx)
	if err != nil || len(abandoned) == 0 {
		return position, err == nil, err
	}
	d.Stop(true)
	for _, path := range abandoned {
		if err := os.Remove(path); err != nil {
			return 0, false, err
		}
	}
	return 0, false, nil
}

// stopReplicating empties the password file before it looks for a receiver. One that is being started
// at that moment, and is not yet to be seen, can then never log in.
func (d *Driver) stopReplicating(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	d.mode = mode{open: d.mode.open}
	if err := d.configure(ctx); err != nil {
		return err
	}
	return process.Await(ctx, func() (bool, error) {
		left, err := d.dropSlots(ctx, nil)
		return left == 0, err
	})
}

// awaitReplay waits until all that the server holds is applied. A server that has streamed knows that
// when it has replayed what it received. One that has not knows it when it first runs out of WAL. If it
// runs out short of what it received, that is half a record, or a moment's delay: only a restart tells.
func (d *Driver) awaitReplay(ctx context.Context) (position uint64, sure bool, err error) {
	const (
		replayStateSQL = `SELECT NOT EXISTS (SELECT FROM pg_stat_wal_receiver), EXISTS (
			SELECT FROM pg_stat_activity WHERE backend_type = 'startup' AND wait_event = 'RecoveryRetrieveRetryInterval')`
		positionSQL = `SELECT (pg_last_wal_receive_lsn() - '0/0')::bigint, (pg_last_wal_replay_lsn() - '0/0')::bigint,
			pg_wal_replay_resume() IS NULL`
	)
	var shortSince time.Time
	err = process.Await(ctx, func() (bool, error) {
		var notReceiving, outOfWAL bool
		var received *uint64
		step, cancel := context.WithTimeout(ctx, stepTimeout)
		defer cancel()
		if err := d.queryRow(step, replayStateSQL).Scan(&notReceiving, &outOfWAL); err != nil {
			return false, err
		}
		if err := d.queryRow(step, positionSQL).Scan(&received, &position, nil); err != nil || !notReceiving {
			return false, err
		}
		if outOfWAL && shortSince.IsZero() {
			shortSince = time.Now()
		}
		sure = received == nil && outOfWAL || received != nil && position >= *received
		return sure || outOfWAL && time.Since(shortSince) > 500*time.Millisecond, nil
	})
	return position, sure, err
}

var timelineFile = regexp.MustCompile(`^([0-9A-F]{8})([0-9A-F]{16}|\.history)`)

// abandonedTimelines returns the files of timelines that the server heard of, and got no record from.
// If their primary is lost, the next may pick the same number for another history.
func (d *Driver) abandonedTimelines(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	conn, err := pgconn.Connect(ctx, localConninfo+" replication=true")
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	results, err := conn.Exec(ctx, "IDENTIFY_SYSTEM").ReadAll()
	if err != nil {
		return nil, err
	}
	current, err := strconv.ParseUint(string(results[0].Rows[0][1]), 10, 32)
	if err != nil {
		return nil, err
	}

	dir := filepath.Join(d.dataDir(), "pg_wal")
	files, err := os.ReadDir(dir)
	var abandoned []string
	for _, file := range files {
		if m := timelineFile.FindStringSubmatch(file.Name()); m != nil {
			if timeline, _ := strconv.ParseUint(m[1], 16, 32); timeline > current {
				abandoned = append(abandoned, filepath.Join(dir, file.Name()))
			}
		}
	}
	return abandoned, err
}
