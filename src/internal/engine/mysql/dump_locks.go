package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

const (
	// writerBlockPerRun is how long all dumps of a run together may keep writers waiting. The documented limit
	// is two seconds, which leaves the server time to release the locks.
	writerBlockPerRun = 1500 * time.Millisecond
	// writerBlockPerLock leaves some of that to the next database.
	writerBlockPerLock = time.Second
	// minWriterBlock is the least time that must be left for a lock to be tried.
	minWriterBlock = 50 * time.Millisecond
	// maxSharedTables bounds the time that the server takes to lock tables which nobody holds.
	maxSharedTables = 300
	// workerLockTimeout is how long a worker waits for a table before it leaves the work to the leader.
	workerLockTimeout = time.Second
)

var errWritersBlockedTooLong = errors.New("writers would have had to wait too long for the lock that a shared snapshot takes")

func lockForReading(tables []relation) string {
	return lockNames(seq.Map(tables, func(r relation) string { return quote(r.name) }))
}

// lockNames takes names as SQL.
func lockNames(names []string) string {
	return "LOCK TABLES " + list(names, func(name string) string { return name + " READ" })
}

func namesOf(tables []relation) map[string]bool {
	return seq.ToMap(tables, func(r relation) (string, bool) { return r.name, true })
}

func (d *dump) needsTableLock(r relation) bool {
	return !r.transactional() && r.kind != "SEQUENCE" && d.reads(r)
}

// lockNonTransactional has lockSession lock the tables of engines without snapshots, until they are read.
func (d *dump) lockNonTransactional(ctx context.Context, tables []relation) error {
	for try := 1; ; try++ {
		tables = seq.Filter(tables, d.needsTableLock)
		if len(tables) == 0 {
			return nil
		}
		err := d.openLockSession(ctx, tables)
		switch {
		case err == nil || errorCode(err) == 0:
			return err
		case !isCode(err, unknownTable) || try == snapshotTries:
			d.warnOfUnlocked(tables, err.Error())
			return nil
		}
		if tables, err = d.listTables(ctx); err != nil {
			return err
		}
	}
}

func (d *dump) openLockSession(ctx context.Context, tables []relation) error {
	c, err := d.server.open(ctx, d.database)
	if err != nil {
		return err
	}
	if err = c.setLockTimeout(ctx, leaderLockTimeout); err == nil {
		err = d.reportingWaits(ctx, c, func() error { return c.run(ctx, lockForReading(tables)) })
	}
	if err != nil {
		c.close()
		return err
	}
	d.lockSession, d.locked = c, namesOf(tables)
	return nil
}

func (d *dump) warnOfUnlocked(tables []relation, cause string) {
	if len(tables) > 0 {
		d.opts.Warn(fault.NotConsistent, "database %q: tables without transactions are read without a lock, "+
			"and may not match the others: %s: %s", d.database, engine.Some(tables), cause)
	}
}

// measureTables returns the tables' sizes, if there is work to share out.
func (d *dump) measureTables(ctx context.Context) (map[string]int64, error) {
	if d.opts.Jobs < 2 {
		return nil, nil
	}
	rows, err := d.sessions[0].query(ctx, "SELECT table_name, table_rows, data_length FROM information_schema.TABLES "+
		"WHERE engine = 'InnoDB' AND table_schema = "+literal(d.database))
	return seq.ToMap(rows, func(row []string) (string, int64) {
		return row[0], max(number(row[2]), number(row[1])*leastRowBytes, 1)
	}), err
}

// tablesForWorkers returns the largest tables, until the rest is a small part of the leader's work.
func (d *dump) tablesForWorkers(tables []relation, sizes map[string]int64) []relation {
	tables = seq.Filter(tables, func(r relation) bool { return sizes[r.name] > 0 && r.transactional() && d.reads(r) })
	slices.SortStableFunc(tables, func(a, b relation) int { return cmp.Compare(sizes[b.name], sizes[a.name]) })
	total := seq.Sum(tables, func(r relation) int64 { return sizes[r.name] })
	count := 0
	for rest := total; count < min(len(tables), maxSharedTables) && rest > total/int64(4*d.opts.Jobs); count++ {
		rest -= sizes[tables[count].name]
	}
	return tables[:count]
}

// shareSnapshot establishes the leader's snapshot, and gives the workers theirs. MySQL cannot share a snapshot, but
// those that begin while nobody can write to a table agree on that table. So only the tables that the workers
// are to read are locked, and only for that moment. Without the lock the leader reads all.
func (d *dump) shareSnapshot(ctx context.Context, tables []relation, sizes map[string]int64) error {
	shared := d.tablesForWorkers(tables, sizes)
	if len(shared) > 0 {
		err := d.startWorkers(ctx, shared)
		switch {
		case err == nil:
			d.shared = namesOf(shared)
		case ctx.Err() == nil && (errorCode(err) != 0 || errors.Is(err, errWritersBlockedTooLong)):
			d.opts.Warn(fault.FewerConnections, "database %q: going on with one connection: %v", d.database, err)
			closeAll(d.sessions[1:])
			d.sessions = d.sessions[:1]
		default:
			return err
		}
	}
	return d.establishSnapshot(ctx, tables)
}

func (d *dump) startWorkers(ctx context.Context, tables []relation) error {
	allowed := min(writerBlockPerLock, writerBlockPerRun-d.server.writersBlocked)
	if allowed < minWriterBlock {
		return errWritersBlockedTooLong
	}
	locker, err := d.server.open(ctx, d.database)
	if err != nil {
		return err
	}
	defer locker.close()
	// Connecting takes longer than all that is done under the lock.
	if d.sessions = d.server.openUpTo(ctx, d.sessions, d.opts.Jobs, d.database, d.opts.Work); len(d.sessions) == 1 {
		return nil
	}
	if err := d.prepareForLock(ctx, locker); err != nil {
		return err
	}
	return d.blockingWriters(ctx, locker, lockForReading(tables), allowed, func() error {
		return d.readFirstRow(ctx, tables[len(tables)-1])
	})
}

func (d *dump) prepareForLock(ctx context.Context, locker *session) error {
	for _, worker := range d.sessions[1:] {
		if err := cmp.Or(worker.setLockTimeout(ctx, workerLockTimeout), worker.run(ctx, repeatableRead)); err != nil {
			return err
		}
	}
	// The server's own limit holds for each table in turn, so it is only for a client that dies.
	return locker.setLockTimeout(ctx, writerBlockPerLock+time.Second)
}

// blockingWriters runs lock. Under that, it starts the workers' snapshots, and has begin establish the leader's.
func (d *dump) blockingWriters(ctx context.Context, locker *session, lock string, allowed time.Duration, begin func() error) error {
	return d.reportingWaits(ctx, locker, func() error {
		began := time.Now()
		defer func() { d.server.writersBlocked += time.Since(began) }()
		return d.startSnapshotsLocked(ctx, locker, lock, allowed, begin)
	})
}

// startSnapshotsLocked ends the locker's session once the time is up, whether it waits for the lock or has it.
func (d *dump) startSnapshotsLocked(ctx context.Context, locker *session, lock string, allowed time.Duration, begin func() error) error {
	bounded, cancel := context.WithTimeout(ctx, allowed)
	defer cancel()
	if err := locker.run(bounded, lock); err != nil {
		if errorCode(err) != 0 || bounded.Err() == nil {
			return err
		}
		// The server would go on waiting for a client that has hung up, and the writers behind it.
		kill, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
		defer cancel()
		_ = d.sessions[len(d.sessions)-1].run(kill, "KILL "+locker.id) // it may be gone already
		return cmp.Or(context.Cause(ctx), errWritersBlockedTooLong)
	}
	keepLock := context.AfterFunc(bounded, locker.close)
	defer keepLock()
	for _, worker := range d.sessions[1:] {
		if err := worker.run(ctx, "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"); err != nil {
			return err
		}
	}
	if err := begin(); err != nil {
		return err
	}
	if !keepLock() {
		return errWritersBlockedTooLong
	}
	// That the session is still there proves that it had the lock throughout.
	if err := locker.run(ctx, "UNLOCK TABLES"); err != nil {
		return fmt.Errorf("release the tables: %w", err)
	}
	return nil
}
