package mysql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	gomysql "github.com/go-sql-driver/mysql"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/mysql/binlog"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// longestApplierPoll is the longest pause between two looks at the applier.
const longestApplierPoll = 100 * time.Millisecond

// applyAll has the applier go through the transactions of the relay log.
//
// A filter keeps the rows of the tables that are left out from it. That would also drop, in silence, any statement that
// names such a table, like a RENAME of several. So changes to the schema are applied without the filter, and with the
// foreign keys that were detached, which they may rename or drop.
func (r *recovery) applyAll(ctx context.Context, rest []relayedTransaction) error {
	var refused binlog.GTID
	for len(rest) > 0 {
		ignored, count, until := r.leftOut.tables(), len(rest), binlog.EndMarker
		ofSchema := rest[0].change != nil
		if len(r.leftOut) > 0 {
			if other := 1 + slices.IndexFunc(rest[1:], func(t relayedTransaction) bool { return ofSchema || t.change != nil }); other > 0 {
				count, until = other, rest[other].GTID
			}
		}
		if ofSchema {
			ignored = nil
		}
		if ofSchema && rest[0].GTID != refused {
			if err := r.leftOut.attachKeys(ctx, r.admin); err != nil {
				return err
			}
		}
		executed, refusal, err := r.runApplier(ctx, ignored, until)
		if err != nil {
			return err
		}
		for ; count > 0 && executed.Has(rest[0].GTID); count, rest = count-1, rest[1:] {
			if change := rest[0].change; change != nil {
				r.leftOut.follow(*change)
			}
		}
		if count == 0 {
			continue
		}
		// This is where the applier would skip a transaction in silence.
		if refusal == nil {
			return errCannotReplay(rest[0], "the scratch server passed over it")
		}
		refused = rest[0].GTID
		switch skip, err := r.overcome(ctx, rest[0], refusal); {
		case err != nil:
			return err
		case skip:
			if err := r.admin.run(ctx, "SET gtid_next = "+literal(rest[0].String()), "BEGIN", "COMMIT", "SET gtid_next = AUTOMATIC"); err != nil {
				return err
			}
			rest = rest[1:]
		}
	}
	return nil
}

func errCannotReplay(t relayedTransaction, cause string) error {
	return fault.Errorf(fault.ReplayMismatch, "transaction %s, committed at %s, cannot be replayed: %s",
		t.GTID, t.Committed.Format(time.RFC3339Nano), cause)
}

// runApplier returns when the applier has stopped. Its refusal may quote rows.
func (r *recovery) runApplier(ctx context.Context, ignored leftOutObjects, until binlog.GTID,
) (executed binlog.Set, refusal *gomysql.MySQLError, err error) {
	patterns := append(seq.Map(ignored, func(o leftOutObject) string { return escapeLike(o.Database + "." + o.Name) }), "mysql.%", "sys.%")
	if err := r.admin.run(ctx, "CHANGE REPLICATION FILTER REPLICATE_WILD_IGNORE_TABLE = ("+list(patterns, literal)+")",
		"START REPLICA SQL_THREAD UNTIL SQL_BEFORE_GTIDS = "+literal(until.String())); err != nil {
		return executed, nil, err
	}
	for pause := time.Millisecond; ; pause = min(pause+pause/4, longestApplierPoll) {
		row, err := r.admin.row(ctx, "SELECT service_state FROM performance_schema.replication_applier_status")
		if err != nil {
			return executed, nil, err
		} else if row[0] == "OFF" {
			break
		}
		if !engine.Pause(ctx, pause) {
			return executed, nil, context.Cause(ctx)
		}
	}
	row, err := r.admin.row(ctx, `SELECT @@global.gtid_executed, w.last_error_number, w.last_error_message, c.last_error_number,
		c.last_error_message FROM performance_schema.replication_applier_status_by_worker w
		LEFT JOIN performance_schema.replication_applier_status_by_coordinator c USING (channel_name)`)
	if err != nil {
		return executed, nil, fmt.Errorf("ask how the replay went: %w", err)
	}
	if code := cmp.Or(number(row[1]), number(row[3])); code != 0 {
		refusal = &gomysql.MySQLError{Number: uint16(code), Message: cmp.Or(row[2], row[4])}
	}
	executed, err = binlog.ParseSet(row[0])
	return executed, refusal, err
}
