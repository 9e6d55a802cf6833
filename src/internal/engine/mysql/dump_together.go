package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

const (
	// A try at an exact snapshot keeps writers waiting for exactLockTime, and exactLockPause lets them catch up.
	exactLockTries = 3
	exactLockTime  = writerBlockPerRun / exactLockTries
	exactLockPause = 2 * time.Second
	// tableOpenTime is allowed for each table beyond maxSharedTables. The server opens the tables while it holds the lock,
	// and takes about half of this for each that does not fit in its cache.
	tableOpenTime = time.Millisecond
)

var _ engine.SnapshotServer = (*server)(nil)

var errTablesChanged = errors.New("tables were made or renamed at the moment of the snapshot")

// jointDump is one try at dumping several databases from one snapshot whose GTIDs are known. Only a lock on all their
// tables makes those exact: a transaction's rows are seen a moment before its GTID is.
type jointDump struct {
	server *server
	opts   engine.DumpOptions
	// dumps share the sessions, and the lockSession.
	dumps       []*dump
	tables      [][]relation
	sessions    []*session
	lockSession *session
	snapshot    engine.Snapshot
}

func (s *server) CheckSnapshot(ctx context.Context, databases []string) error {
	c, err := s.open(ctx, "")
	if err != nil {
		return err
	}
	defer c.close()
	g, err := readGrants(ctx, c)
	for _, database := range databases {
		err = cmp.Or(err, g.require("to take the exact snapshot that point-in-time recovery needs", database, "LOCK TABLES"))
	}
	return explain(err)
}

func (s *server) DumpTogether(ctx context.Context, databases []string, to []engine.Sink, opts engine.DumpOptions,
) ([]engine.Database, engine.Snapshot, error) {
	for try, busyTries := 1, 0; ; try++ {
		j := &jointDump{server: s, opts: opts}
		for i, name := range databases {
			j.dumps = append(j.dumps, s.newDump(name, to[i], opts))
		}
		err := j.takeSnapshot(ctx)
		if err == nil {
			defer j.close()
			dumped, err := j.read(ctx)
			return dumped, j.snapshot, explainDump(ctx, err)
		}
		j.close()
		busy := errors.Is(err, errWritersBlockedTooLong)
		if busy {
			busyTries++
		}
		disturbed := busy || errors.Is(err, errTablesChanged) || isCode(err, unknownTable, definitionChanged, deadlock)
		switch {
		case ctx.Err() != nil || !disturbed && errorCode(err) == 0:
			return nil, j.snapshot, explain(err)
		case !disturbed || try == snapshotTries || busyTries == exactLockTries:
			return nil, j.snapshot, fmt.Errorf("%w: %w", engine.ErrNoSnapshot, err)
		case busy && !engine.Pause(ctx, exactLockPause):
			return nil, j.snapshot, context.Cause(ctx)
		}
	}
}

func (j *jointDump) close() {
	closeAll(j.sessions)
	if j.lockSession != nil {
		j.lockSession.close()
	}
}

// takeSnapshot has the leader open every table first, as for one database.
func (j *jointDump) takeSnapshot(ctx context.Context) error {
	leader, err := j.server.open(ctx, "")
	if err != nil {
		return err
	}
	j.sessions = []*session{leader}
	if err := leader.setLockTimeout(ctx, leaderLockTimeout); err != nil {
		return err
	}
	for _, d := range j.dumps {
		d.sessions = j.sessions
		listed, err := d.listTables(ctx)
		if err != nil {
			return err
		}
		d.locked = namesOf(seq.Filter(listed, d.needsTableLock))
		d.shared = namesOf(seq.Filter(listed, func(r relation) bool { return d.reads(r) && !d.locked[r.name] }))
		j.tables = append(j.tables, listed)
	}
	if err := j.lockNonTransactional(ctx); err != nil {
		return err
	}
	if err := leader.run(ctx, repeatableRead, "START TRANSACTION"); err != nil {
		return err
	}
	for i, d := range j.dumps {
		if err := leader.run(ctx, "USE "+quote(d.database)); err != nil {
			return err
		}
		if err := d.reportingWaits(ctx, leader, func() error { _, err := d.takeMetadataLocks(ctx, j.tables[i]); return err }); err != nil {
			return err
		}
	}
	if err := j.startSnapshots(ctx); err != nil {
		return err
	}
	for i, d := range j.dumps {
		if listed, err := d.listTables(ctx); err != nil || !slices.Equal(listed, j.tables[i]) {
			return cmp.Or(err, errTablesChanged)
		}
	}
	return j.noteRestores(ctx)
}

// namesIn returns, as SQL, the tables that each dump has in one of its sets.
func (j *jointDump) namesIn(set func(*dump) map[string]bool) (names []string) {
	for i, d := range j.dumps {
		for _, r := range j.tables[i] {
			if set(d)[r.name] {
				names = append(names, qualify(d.database, r.name))
			}
		}
	}
	return names
}

func (j *jointDump) lockNonTransactional(ctx context.Context) (err error) {
	names := j.namesIn(func(d *dump) map[string]bool { return d.locked })
	if len(names) == 0 {
		return nil
	}
	if j.lockSession, err = j.server.open(ctx, ""); err != nil {
		return err
	}
	if err := j.lockSession.setLockTimeout(ctx, leaderLockTimeout); err != nil {
		return err
	}
	return j.dumps[0].reportingWaits(ctx, j.lockSession, func() error { return j.lockSession.run(ctx, lockNames(names)) })
}

// startSnapshots reads the GTIDs just before the leader's snapshot. What commits in between has touched none of the tables.
func (j *jointDump) startSnapshots(ctx context.Context) error {
	locker, err := j.server.open(ctx, "")
	if err != nil {
		return err
	}
	defer locker.close()
	j.sessions = j.server.openUpTo(ctx, j.sessions, j.opts.Jobs, "", j.opts.Work)
	for _, d := range j.dumps {
		d.sessions, d.lockSession = j.sessions, j.lockSession
	}
	first := j.dumps[0]
	if err := first.prepareForLock(ctx, locker); err != nil {
		return err
	}
	names := j.namesIn(func(d *dump) map[string]bool { return d.shared })
	lock, read := "DO 0", "SELECT 1 FROM information_schema.TABLES LIMIT 1"
	if len(names) > 0 {
		lock, read = lockNames(names), "SELECT 1 FROM "+names[0]+" LIMIT 1"
	}
	allowed := exactLockTime + time.Duration(max(len(names)-maxSharedTables, 0))*tableOpenTime
	err = first.blockingWriters(ctx, locker, lock, allowed, func() error {
		if err := j.readPosition(ctx, j.sessions[0]); err != nil {
			return err
		}
		_, err := j.sessions[0].query(ctx, read)
		return err
	})
	if isCode(err, lockWaitTimeout) { // with many tables, the server's limit is the shorter one
		return errWritersBlockedTooLong
	}
	return err
}

func (j *jointDump) readPosition(ctx context.Context, c *session) error {
	row, err := c.row(ctx, "SELECT UTC_TIMESTAMP(6), @@global.gtid_executed, @@lower_case_table_names")
	if err != nil {
		return err
	}
	for _, d := range j.dumps {
		d.taken = time.Now().UTC()
	}
	j.snapshot.Transactions, j.snapshot.FoldsNames = strings.ReplaceAll(row[1], "\n", ""), row[2] != "0"
	j.snapshot.Time, err = time.Parse(time.DateTime, row[0])
	return err
}

// noteRestores looks for a restore that is loading tables. No dump has those, so no replay from it could follow their swap.
func (j *jointDump) noteRestores(ctx context.Context) error {
	names, err := j.sessions[0].column(ctx, "SHOW DATABASES")
	if err != nil {
		return err
	}
	for _, name := range names {
		row, err := j.sessions[0].row(ctx, "SELECT IS_USED_LOCK("+lockName(stagingLock(name))+")")
		if err != nil {
			return err
		} else if row[0] != "" {
			j.snapshot.Unfit = fmt.Sprintf("a restore is loading tables in database %q", name)
		}
	}
	return nil
}

func (j *jointDump) read(ctx context.Context) ([]engine.Database, error) {
	databases := make([]engine.Database, len(j.dumps))
	for i, d := range j.dumps {
		d.exact = true
		d.keepLocked = slices.ContainsFunc(j.dumps[i+1:], func(later *dump) bool { return len(later.locked) > 0 })
		sessions := slices.Clone(j.sessions)
		if len(d.locked) > 0 {
			sessions = append(sessions, j.lockSession)
		}
		var err error
		for _, c := range sessions {
			err = cmp.Or(err, c.run(ctx, "USE "+quote(d.database)))
		}
		if err == nil {
			databases[i], err = d.read(ctx, j.tables[i])
		}
		if err != nil {
			return nil, fmt.Errorf("database %q: %w", d.database, err)
		}
		databases[i].Transactions = j.snapshot.Transactions
	}
	return databases, nil
}
