package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

const (
	// positionTimeout bounds the wait for the transactions that were open when the dump began, over all tries.
	positionTimeout = 5 * time.Minute
	positionTries   = 8
)

// takeSnapshot prefers a snapshot that has a position in the log, if one is wanted. A dump without is as good a backup.
func (d *dump) takeSnapshot(ctx context.Context) (*snapshot, error) {
	if d.opts.LogLogin == nil {
		return takeSnapshot(ctx, d.leader)
	}
	s, err := d.takePositionedSnapshot(ctx)
	if err == nil || ctx.Err() != nil {
		return s, err
	}
	d.opts.Warn(fault.ReplayNotTested, "the archive is not compared with database %q, whose snapshot has no position in the log: %s",
		d.database, causeOf(err))
	d.leader.close()
	leader, err := d.server.login.open(ctx, d.database)
	if err != nil {
		return nil, err
	}
	d.leader = leader
	return takeSnapshot(ctx, leader)
}

func (d *dump) takePositionedSnapshot(ctx context.Context) (*snapshot, error) {
	l, err := newLogin(*d.opts.LogLogin)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, positionTimeout,
		fmt.Errorf("a transaction on the server stayed open for %s", positionTimeout))
	defer cancel()
	for try := 1; ; try++ {
		s, err := d.tryPositionedSnapshot(ctx, l)
		switch {
		case err != nil && ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case try == positionTries || !errors.Is(err, engine.ErrRetry) && !errors.Is(err, errTableBusy):
			return s, err
		}
		if err := d.leader.run(ctx, "ROLLBACK"); err != nil {
			return nil, err
		}
	}
}

// tryPositionedSnapshot takes the snapshot that a new logical slot exports. Making the slot waits for open transactions,
// one of which could be waiting for our locks. So the tables are locked afterwards, and must then be found unchanged.
func (d *dump) tryPositionedSnapshot(ctx context.Context, l login) (*snapshot, error) {
	conn, err := l.dialReplication(ctx, d.leader, "database")
	if err != nil {
		return nil, err
	}
	defer closeConn(conn)
	if err := conn.Exec(ctx, "SET idle_in_transaction_session_timeout = 0; SET lock_timeout = 0").Close(); err != nil {
		return nil, err
	}
	slot, err := pglogrepl.CreateReplicationSlot(ctx, conn, temporarySlot(), "pgoutput", pglogrepl.CreateReplicationSlotOptions{
		Temporary: true, Mode: pglogrepl.LogicalReplication, SnapshotAction: "EXPORT_SNAPSHOT",
	})
	if err != nil {
		return nil, err
	}
	position, err := pglogrepl.ParseLSN(slot.ConsistentPoint)
	if err != nil {
		return nil, err
	}
	s := &snapshot{id: slot.SnapshotName, taken: time.Now().UTC(), position: engine.Position(position)}
	if err := s.join(ctx, d.leader); err != nil {
		return nil, err
	}
	if err := s.lockTables(ctx, d.leader); err != nil {
		return nil, err
	}
	// The slot's own snapshot ends with the next command on its connection.
	if err := s.export(ctx, d.leader); err != nil {
		return nil, err
	}
	if err := pglogrepl.DropReplicationSlot(ctx, conn, slot.SlotName, pglogrepl.DropReplicationSlotOptions{}); err != nil {
		return nil, err
	}
	return s, s.checkColumnsUnchanged(ctx, d.leader.PgConn(), conn)
}

func (s *snapshot) lockTables(ctx context.Context, leader *session) error {
	tables, err := listTableFiles(ctx, leader)
	if err == nil {
		err = leader.run(ctx, setLockTimeout(firstLockTimeout))
	}
	if err != nil {
		return err
	}
	return s.holdTables(ctx, &tableLocker{session: leader}, tables)
}

// checkColumnsUnchanged finds an ALTER TABLE between the snapshot and the locks that left the table's file as it was.
func (s *snapshot) checkColumnsUnchanged(ctx context.Context, inSnapshot, outside *pgconn.PgConn) error {
	oids := []byte("0")
	for _, t := range s.tables {
		oids = fmt.Appendf(oids, ",%d", t.OID)
	}
	var versions [2]string
	for i, conn := range []*pgconn.PgConn{inSnapshot, outside} {
		results, err := conn.Exec(ctx, `SELECT pg_catalog.sum(xmin::text::bigint) FROM pg_catalog.pg_attribute
			WHERE attrelid = ANY ('{`+string(oids)+`}'::pg_catalog.oid[])`).ReadAll()
		if err != nil {
			return err
		}
		versions[i] = string(results[0].Rows[0][0])
	}
	if versions[0] != versions[1] {
		return fmt.Errorf("%w: a table was altered before it could be locked", engine.ErrRetry)
	}
	return nil
}
