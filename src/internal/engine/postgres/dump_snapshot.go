package postgres

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

const (
	beginSnapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;"
	// snapshotTries is how often a snapshot is taken while tables come and go faster than they can be locked.
	snapshotTries = 25
)

// snapshot is one view of a database, kept alive by the leader's transaction.
type snapshot struct {
	taken time.Time
	// position is as in engine.Database.
	position engine.Position
	// tables are those that the leader locked, by their names in SQL.
	tables map[string]tableFile

	// mu guards id, which changes with the leader.
	mu sync.RWMutex
	id string
}

// tableFile says which table had a name in the snapshot, and which file held its rows.
type tableFile struct {
	Schema, Name  text
	OID, Filenode uint32
	// Locked says that the session held a lock on the table when it was listed.
	Locked bool
}

func (t tableFile) sql() string { return relationName{t.Schema, t.Name}.sql() }

// listTableFiles lists the tables that Holdfast or pg_dump reads or describes. It locks none of them.
func listTableFiles(ctx context.Context, c *session) ([]tableFile, error) {
	tables, err := records[tableFile](ctx, c, `
		SELECT n.nspname::text, c.relname::text, c.oid, c.relfilenode,
			c.oid IN (SELECT relation FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'relation')
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.relkind IN ('r', 'p')
			AND (`+userSchema+` AND `+notInExtension+` OR `+extensionConfiguration+` AND `+mayRead+`)
		ORDER BY 1, 2`)
	if err != nil {
		return nil, fmt.Errorf("list tables: %w", err)
	}
	return tables, nil
}

// takeSnapshot leaves the leader in a transaction that holds a lock on every table of its snapshot.
func takeSnapshot(ctx context.Context, leader *session) (*snapshot, error) {
	locker := &tableLocker{session: leader}
	for tries := 0; ; {
		s, err := trySnapshot(ctx, leader, locker)
		if errors.Is(err, engine.ErrRetry) {
			tries++
		} else if !errors.Is(err, errTableBusy) {
			return s, err
		}
		if tries == snapshotTries {
			return nil, err
		}
		if err := leader.run(ctx, "ROLLBACK"); err != nil {
			return nil, err
		}
	}
}

// trySnapshot locks the tables before it takes the snapshot. TRUNCATE and table rewrites ignore
// snapshots: done between the snapshot and the lock, they would read as an empty table. A table that
// was made meanwhile can only be locked afterwards, and must then be found unchanged.
func trySnapshot(ctx context.Context, leader *session, locker *tableLocker) (*snapshot, error) {
	tables, err := listTableFiles(ctx, leader)
	if err != nil {
		return nil, err
	}
	if err := locker.begin(ctx, unlockedNames(tables)); err != nil {
		return nil, err
	}
	s := &snapshot{}
	if err := s.export(ctx, leader); err != nil {
		return nil, err
	}
	s.taken = time.Now().UTC()
	if tables, err = listTableFiles(ctx, leader); err != nil {
		return nil, err
	}
	return s, s.holdTables(ctx, locker, tables)
}

// holdTables takes the tables as the snapshot's. It locks those that are not locked yet, and must then find all unchanged.
func (s *snapshot) holdTables(ctx context.Context, locker *tableLocker, tables []tableFile) error {
	if err := locker.finish(ctx, unlockedNames(tables)); err != nil {
		return err
	}
	s.tables = seq.ToMap(tables, func(t tableFile) (string, tableFile) { return t.sql(), t })
	return s.checkAllUnchanged(ctx, locker.session)
}

func unlockedNames(tables []tableFile) []string {
	return seq.Map(seq.Filter(tables, func(t tableFile) bool { return !t.Locked }), tableFile.sql)
}

// export makes the session the one through which others join. Once it returns, the one before may end.
func (s *snapshot) export(ctx context.Context, c *session) error {
	id, err := value[string](ctx, c, "SELECT pg_export_snapshot()")
	if err != nil {
		return fmt.Errorf("export a snapshot: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.id = id
	return nil
}

// join puts another session on the snapshot.
func (s *snapshot) join(ctx context.Context, c *session) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return c.run(ctx, beginSnapshot+"SET TRANSACTION SNAPSHOT "+literal(s.id))
}

func (s *snapshot) checkAllUnchanged(ctx context.Context, c *session) error {
	return s.checkUnchanged(ctx, c, slices.Collect(maps.Keys(s.tables)))
}

// checkUnchanged makes sure that each name still means the table and the file that it meant in the snapshot.
// Names are resolved outside the snapshot, and no lock on a table keeps its schema from being renamed.
func (s *snapshot) checkUnchanged(ctx context.Context, c *session, names []string) error {
	oids, filenodes := make([]uint32, len(names)), make([]uint32, len(names))
	for i, name := range names {
		oids[i], filenodes[i] = s.tables[name].OID, s.tables[name].Filenode
	}
	changed, err := column[text](ctx, c, `
		SELECT name FROM unnest($1::text[], $2::oid[], $3::oid[]) t (name, oid, filenode)
		WHERE to_regclass(name)::oid IS DISTINCT FROM oid OR coalesce(pg_relation_filenode(oid), 0) <> filenode
		ORDER BY 1`, names, oids, filenodes)
	if err != nil {
		return err
	}
	if len(changed) > 0 {
		return fmt.Errorf("%w: %s changed names during the backup, or were dropped or truncated before they could be locked",
			engine.ErrRetry, engine.Some(changed))
	}
	return nil
}
