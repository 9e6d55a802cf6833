package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

const (
	// leaderLockTimeout is how long the leader waits for a table that a migration holds.
	leaderLockTimeout = 30 * time.Second
	// openBatch is how many tables one statement opens.
	openBatch = 50
	// snapshotTries is how often the leader begins again after a schema change has got in between.
	snapshotTries = 5
	// maxListings bounds the search for a renamed table among tables that keep coming and going.
	maxListings = 20
)

const repeatableRead = "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ"

// takeSnapshot returns the tables that the snapshot is of. The leader first opens them in a transaction,
// which keeps TRUNCATE, DROP and ALTER away until it ends, and only then reads a row, which establishes its
// snapshot. Nothing in between may read a row or the catalog on the leader.
//
// The transaction is not READ ONLY, as the server would then not even describe a view on a function that writes.
func (d *dump) takeSnapshot(ctx context.Context) ([]relation, error) {
	leader := d.sessions[0]
	if err := leader.setLockTimeout(ctx, leaderLockTimeout); err != nil {
		return nil, err
	}
	// These listings must be whole. The later ones skip any table that is being changed, as the leader then holds locks.
	var listed []relation
	for range d.listings() {
		found, err := d.listTables(ctx)
		if err != nil {
			return nil, err
		}
		listed = union(found, listed)
	}
	var sizes map[string]int64
	err := d.reportingWaits(ctx, leader, func() (err error) { sizes, err = d.measureTables(ctx); return err })
	if err != nil {
		return nil, err
	}
	if err := d.lockNonTransactional(ctx, listed); err != nil {
		return nil, err
	}
	// A missed table may be an old one that a RENAME was replacing while the tables were listed. The next try
	// opens it before the snapshot.
	for try := 1; ; try++ {
		tables, missed, err := d.trySnapshot(ctx, listed, sizes)
		switch {
		case try < snapshotTries && (len(missed) > 0 || isCode(err, deadlock)):
			listed = union(tables, missed, listed)
			closeAll(d.sessions[1:])
			d.sessions, d.shared = d.sessions[:1], nil
			continue
		case len(missed) > 0:
			var renamed bool
			if renamed, err = d.mayBeRenamed(ctx, tables, missed); renamed {
				d.opts.Warn(fault.NotBackedUp, "database %q: tables that may have been renamed at the moment of the "+
					"snapshot are not in the backup: %s", d.database, engine.Some(missed))
			}
		}
		return tables, err
	}
}

// mayBeRenamed says whether the rows of a missed table may live on under another name. If not, the missed tables
// were made after the leader opened the others, or have been dropped, as work tables are, and are no loss.
// The snapshot can read a renamed table, but not one that was made after it.
func (d *dump) mayBeRenamed(ctx context.Context, tables, missed []relation) (bool, error) {
	c, err := d.server.open(ctx, "") // on MySQL, the leader sees the catalog as it was at the snapshot
	if err != nil {
		return true, ctx.Err()
	}
	defer c.close()
	// MariaDB's listing waits for each table that a migration holds, and the migration may be waiting for the leader.
	if err := c.setLockTimeout(ctx, workerLockTimeout); err != nil {
		return false, err
	}
	dumped := namesOf(tables)
	for range maxListings {
		listed, err := listRelations(ctx, c, d.database)
		if err != nil {
			return false, err
		}
		vanished := false
		for _, r := range listed {
			if dumped[r.name] || !slices.ContainsFunc(missed, func(m relation) bool { return m.engine == r.engine }) {
				continue
			}
			err := d.readFirstRow(ctx, r)
			if !isCode(err, unknownTable, definitionChanged) {
				return err == nil, err
			}
			vanished = vanished || isCode(err, unknownTable)
		}
		if !vanished {
			return false, nil
		}
	}
	return true, nil
}

// union returns the first relation of each name, in order.
func union(lists ...[]relation) []relation {
	all := slices.Concat(lists...)
	slices.SortStableFunc(all, byName)
	return slices.CompactFunc(all, func(a, b relation) bool { return a.name == b.name })
}

// listings is how many it takes to see every table. One of MariaDB's can overlook a table that a RENAME is replacing.
func (d *dump) listings() int {
	if d.server.info.Flavor == mariaDB {
		return 3
	}
	return 1
}

func byName(a, b relation) int { return strings.Compare(a.name, b.name) }

func (d *dump) trySnapshot(ctx context.Context, listed []relation, sizes map[string]int64) (tables, missed []relation, err error) {
	leader := d.sessions[0]
	if err := leader.run(ctx, repeatableRead, "START TRANSACTION"); err != nil {
		return nil, nil, err
	}
	if err := d.reportingWaits(ctx, leader, func() (err error) { tables, err = d.takeMetadataLocks(ctx, listed); return err }); err != nil {
		return nil, nil, err
	}
	if err := d.shareSnapshot(ctx, tables, sizes); err != nil {
		return nil, nil, err
	}
	d.taken = time.Now().UTC()
	return d.addNewTables(ctx, tables)
}

func (d *dump) listTables(ctx context.Context) ([]relation, error) {
	relations, err := listRelations(ctx, d.sessions[0], d.database)
	return slices.DeleteFunc(relations, relation.isView), err
}

// openTables is a statement that takes the tables' metadata locks, and reads no row.
func openTables(tables []relation) string {
	return "DO " + list(tables, func(r relation) string { return "(SELECT 1 FROM " + quote(r.name) + " LIMIT 0)" })
}

// takeMetadataLocks has the leader open the tables, and returns those that still exist.
func (d *dump) takeMetadataLocks(ctx context.Context, tables []relation) (opened []relation, err error) {
	for batch := range slices.Chunk(tables, openBatch) {
		// Opening a table whose rows are kept elsewhere would call on another server.
		toOpen := slices.DeleteFunc(slices.Clone(batch), func(r relation) bool { return d.locked[r.name] || !r.holdsRows() })
		if len(toOpen) > 0 {
			err = d.sessions[0].run(ctx, openTables(toOpen))
		}
		switch {
		case err == nil:
			opened = append(opened, batch...)
		case !isCode(err, unknownTable):
			return nil, err
		case len(batch) > 1:
			for half := range slices.Chunk(batch, (len(batch)+1)/2) {
				existing, err := d.takeMetadataLocks(ctx, half)
				if err != nil {
					return nil, err
				}
				opened = append(opened, existing...)
			}
		}
		err = nil
	}
	return opened, nil
}

// establishSnapshot reads a row on the leader, in each storage engine that has snapshots.
func (d *dump) establishSnapshot(ctx context.Context, tables []relation) error {
	done := map[string]bool{}
	for _, r := range tables {
		if r.transactional() && !done[r.engine] {
			done[r.engine] = true
			if err := d.readFirstRow(ctx, r); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *dump) readFirstRow(ctx context.Context, r relation) error {
	_, err := d.sessions[0].query(ctx, "SELECT 1 FROM "+quote(r.name)+" LIMIT 1")
	return err
}

// addNewTables adds the tables that were made or renamed between the listing and the snapshot, and returns
// as missed those that the snapshot cannot read.
func (d *dump) addNewTables(ctx context.Context, tables []relation) (_, missed []relation, _ error) {
	known := seq.ToMap(tables, func(r relation) (string, relation) { return r.name, r })
	var unlocked []relation
	for range d.listings() {
		listed, err := d.listTables(ctx)
		if err != nil {
			return nil, nil, err
		}
		for _, r := range listed {
			if before, ok := known[r.name]; ok && before != r {
				return nil, nil, fmt.Errorf("%w: table %s changed its engine while the snapshot was taken", engine.ErrRetry, r)
			} else if ok {
				continue
			}
			if r.holdsRows() && !d.locked[r.name] {
				err = d.reportingWaits(ctx, d.sessions[0], func() error { return d.readFirstRow(ctx, r) })
			}
			switch {
			case isCode(err, unknownTable, definitionChanged):
				missed, err = append(missed, r), nil
			case err != nil:
				return nil, nil, err
			default:
				tables, known[r.name] = append(tables, r), r
				if d.needsTableLock(r) && !d.locked[r.name] {
					unlocked = append(unlocked, r)
				}
			}
		}
	}
	missed = slices.DeleteFunc(missed, func(r relation) bool { return known[r.name] == r })
	slices.SortFunc(missed, byName)
	d.warnOfUnlocked(unlocked, "they were made at the moment of the snapshot")
	slices.SortFunc(tables, byName)
	return tables, slices.Compact(missed), nil
}
