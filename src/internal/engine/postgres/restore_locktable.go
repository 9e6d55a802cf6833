package postgres

import (
	"context"
	"fmt"

	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/dumparchive"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// lockTable is the server's room for locks, which all its sessions share. It can usually borrow some more.
type lockTable struct{ perTransaction, processes int }

func (t lockTable) size() int { return t.perTransaction * t.processes }

func readLockTable(ctx context.Context, c *session) (t lockTable, err error) {
	err = c.QueryRow(ctx, `SELECT current_setting('max_locks_per_transaction')::int, sum(current_setting(name)::int)
		FROM unnest('{max_connections,max_prepared_transactions,max_worker_processes,max_wal_senders,autovacuum_max_workers}'::text[]) name`).
		Scan(&t.perTransaction, &t.processes)
	return t, err
}

// checkLockTable says, before anything is loaded, that the server needs more room for locks. It refuses
// the restore only where borrowing cannot be enough.
func (l *loader) checkLockTable(ctx context.Context) error {
	table, err := readLockTable(ctx, l.admin)
	need, what := l.locksInOneTransaction()
	if err != nil || need <= table.size() || l.opts.Scratch {
		return err
	}
	message := fmt.Sprintf("%s takes about %d locks at once, and the server has room for %d; raise max_locks_per_transaction from %d to %d",
		what, need, table.size(), table.perTransaction, need*3/2/table.processes)
	if need > 2*table.size() && !l.opts.KeepGoing {
		return fault.Errorf(fault.Unsupported, "%s, or try what fits with %s", message, keepGoingRemedy)
	}
	l.opts.Warn(fault.SettingTooLow, "%s if the restore fails", message)
	return nil
}

// locksInOneTransaction counts what cannot be split: all of a restore of single tables into a database
// that is in use, and otherwise a statement about a partitioned table, which locks every partition.
func (l *loader) locksInOneTransaction() (need int, what string) {
	tables := l.entries.Where(dumparchive.OfKind("TABLE"))
	if _, live := l.placement.(*inPlace); live && l.db.partial {
		// A table comes with its row type, and often with a TOAST table and its index.
		const perTable = 3
		others := l.entries.Where(dumparchive.OfKind("INDEX", "CONSTRAINT", "SEQUENCE"))
		return perTable*len(tables) + len(others), "restoring these tables in one transaction"
	}
	isTable := seq.ToMap(tables, func(e entry) (string, bool) { return e.Object, true })
	for _, t := range l.db.tables {
		if count := len(seq.Filter(t.Parts, func(part string) bool { return isTable[part] })); count > need {
			need, what = count, "the partitioned table "+t.String()
		}
	}
	return need, what
}
