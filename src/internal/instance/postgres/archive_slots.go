package postgres

import (
	"context"
	"fmt"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// A streamer's slot exists only on the server where it was made. So that a failover leaves no gap in the archive, the
// primary notes the position of each in a comment on the streamer's role. That reaches the replicas in the log itself,
// and each keeps a slot of the same name at the same position.

const archiveSlotsInterval = time.Second

var (
	streamRole   = contract.Config{}.User(contract.StreamAccount)
	archiveSlots = `pg_replication_slots WHERE slot_type = 'physical' AND starts_with(slot_name, 'archive_holdfast_')`
	notedSlots   = `coalesce(shobj_description(to_regrole('` + streamRole + `'), 'pg_authid'), '{}')`

	// A position is rounded down to its segment, or the comment, which is itself in the log, would never settle.
	publishArchiveSlots = `DO $$ DECLARE slots text := (
			SELECT coalesce(jsonb_object_agg(slot_name,
				restart_lsn - (restart_lsn - '0/0') % pg_size_bytes(current_setting('wal_segment_size'))), '{}')
			FROM ` + archiveSlots + ` AND restart_lsn IS NOT NULL AND wal_status <> 'lost');
		BEGIN IF slots <> ` + notedSlots + ` THEN EXECUTE format('COMMENT ON ROLE ` + streamRole + ` IS %L', slots); END IF; END $$`

	followArchiveSlots = `SELECT pg_drop_replication_slot(slot_name) FROM ` + archiveSlots + ` AND NOT active
			AND (NOT ` + notedSlots + `::jsonb ? slot_name OR wal_status = 'lost' OR restart_lsn IS NULL);
		SELECT pg_create_physical_replication_slot(name::name, true) FROM jsonb_object_keys(` + notedSlots + `::jsonb) name
			WHERE name NOT IN (SELECT slot_name FROM pg_replication_slots);
		SELECT pg_replication_slot_advance(slot_name, (` + notedSlots + `::jsonb ->> slot_name)::pg_lsn) FROM ` + archiveSlots + `
			AND restart_lsn < (` + notedSlots + `::jsonb ->> slot_name)::pg_lsn`

	// A clean shutdown waits until every client of a sender has confirmed all of the log, which a streamer does only once
	// the store has it.
	endStreamers = `SELECT pg_terminate_backend(pid) FROM pg_stat_replication
		WHERE usename IN ('` + streamRole + `', '` + contract.StreamAccount.AlternateRole() + `')`
)

// syncArchiveSlots only logs a failure, as the archive must never keep a member from serving.
func (d *Driver) syncArchiveSlots(ctx context.Context, sql string) {
	if time.Since(d.slotsSyncedAt) < archiveSlotsInterval {
		return
	}
	var failure string
	if err := d.exec(ctx, "SET LOCAL lock_timeout = '200ms';"+sql); err != nil {
		failure = err.Error()
	}
	if failure != "" && failure != d.slotsFailure {
		d.log.writeLine(fmt.Appendf(nil, "holdfast: a failover may leave a gap in the archive, as its slot cannot be kept: %s\n", failure))
	}
	d.slotsSyncedAt, d.slotsFailure = time.Now(), failure
}
