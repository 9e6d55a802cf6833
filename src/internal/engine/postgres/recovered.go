package postgres

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// replayLockTimeout ends the wait for a lock of a transaction that was open where the replay stopped. It never ends there.
const replayLockTimeout = 2 * time.Second

var _ interface {
	engine.RecoveredServer
	engine.IndexChecker
} = (*server)(nil)

func (s *server) CompareRows(ctx context.Context, db engine.Database, work engine.Work) error {
	err := s.compareRows(ctx, db, work)
	switch state := sqlState(err); {
	case isUndefined(err), state == invalidCatalogName, strings.HasPrefix(state, "XX"), state == undefinedFile:
		return fault.Errorf(fault.Mismatch, "database %q cannot be read as the source was: %s", db.Name, causeOf(err))
	case fault.Of(err) == fault.Mismatch:
		return fmt.Errorf("in database %q, %w", db.Name, err)
	}
	return err
}

func (s *server) compareRows(ctx context.Context, db engine.Database, work engine.Work) error {
	db.Tables = seq.Filter(db.Tables, func(t engine.Table) bool { return t.Omitted == "" })
	stored, err := decode(db, nil)
	if err != nil {
		return err
	}
	sessions := make([]*session, max(work.Jobs, 1))
	for i := range sessions {
		if sessions[i], err = s.login.open(ctx, db.Name); err != nil {
			return err
		}
		defer sessions[i].close()
		if err := sessions[i].run(ctx, fmt.Sprintf("SET lock_timeout = %d", replayLockTimeout.Milliseconds())); err != nil {
			return err
		}
	}
	tables, err := withoutUnlogged(ctx, sessions[0], stored.tables)
	if err != nil {
		return err
	}
	work.Meter.Stage("compare "+db.Name+" with its replay", rowsOf(tables))
	sums, err := sumTables(ctx, sessions, tables, work)
	if err != nil {
		return err
	}
	var differences []string
	for i, t := range tables {
		if how := sums[i].Differs(t.want); how != "" {
			differences = append(differences, difference{t.String(), how}.String())
		}
	}
	return engine.Mismatch(differences)
}

// unloggedRoots lists the unlogged tables, and for a partition the table that it is part of.
const unloggedRoots = `SELECT DISTINCT n.nspname::text, c.relname::text
	FROM pg_class u JOIN pg_class c ON c.oid = coalesce(pg_partition_root(u.oid), u.oid) JOIN pg_namespace n ON n.oid = c.relnamespace
	WHERE u.relkind = 'r' AND u.relpersistence = 'u' ORDER BY 1, 2`

func withoutUnlogged(ctx context.Context, c *session, tables []storedTable) ([]storedTable, error) {
	unlogged, err := records[relationName](ctx, c, unloggedRoots)
	return seq.Filter(tables, func(t storedTable) bool { return !slices.Contains(unlogged, t.relationName) }), err
}

func sumTables(ctx context.Context, sessions []*session, tables []storedTable, work engine.Work) ([]engine.RowSum, error) {
	// Measuring a table locks it until the statement ends.
	const measuredAtOnce = 1000
	var pieces []piece
	for first := 0; first < len(tables); first += measuredAtOnce {
		more, err := piecesToCompare(ctx, sessions[0], tables[first:min(first+measuredAtOnce, len(tables))], len(sessions))
		if err != nil {
			return nil, err
		}
		for _, p := range more {
			p.table += first
			pieces = append(pieces, p)
		}
	}
	largestFirst(pieces)
	var mu sync.Mutex
	sums := make([]engine.RowSum, len(tables))
	return sums, engine.Each(ctx, sessions, batchesOf(pieces, piece.isSmall), func(ctx context.Context, c *session, b batch) error {
		found, err := readRows(ctx, c, b, io.Discard)
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		for i, p := range b {
			sums[p.table].Add(found[i])
			work.Meter.Advance(found[i].Rows)
		}
		return nil
	})
}

// inEach runs work in each database in turn.
func (s *server) inEach(ctx context.Context, databases []string, work func(c *session, database string) error) error {
	for _, database := range databases {
		c, err := s.login.open(ctx, database)
		if err != nil {
			return err
		}
		err = work(c, database)
		c.close()
		if err != nil {
			return explain(fmt.Errorf("in database %q: %w", database, err))
		}
	}
	return nil
}

func (s *server) RollBackPrepared(ctx context.Context, databases []string) error {
	return s.inEach(ctx, databases, func(c *session, _ string) error {
		statements, err := column[string](ctx, c, `SELECT format('ROLLBACK PREPARED %L', gid) FROM pg_prepared_xacts
			WHERE database = current_database()`)
		if err != nil {
			return err
		}
		return c.statements(ctx, statements...)
	})
}

func (s *server) CheckIndexes(ctx context.Context, databases []string, work engine.Work) error {
	return s.inEach(ctx, databases, func(c *session, database string) error {
		schema, err := installAmcheck(ctx, c)
		if err != nil {
			work.Warn(fault.ScratchDiffers, "the indexes of %q were not checked, for lack of the extension amcheck: %s", database, causeOf(err))
			return nil
		}
		indexes, err := column[string](ctx, c, `SELECT c.oid::regclass::text FROM pg_index i JOIN pg_class c ON c.oid = indexrelid
			JOIN pg_am a ON a.oid = relam WHERE amname = 'btree' AND relkind = 'i' AND relpersistence = 'p' AND indisvalid AND indisready`)
		if err != nil {
			return err
		}
		work.Meter.Stage("check the indexes of "+database, int64(len(indexes)))
		var corrupt []text
		for _, index := range indexes {
			err := c.run(ctx, "SELECT "+schema+".bt_index_check("+literal(index)+"::regclass)")
			if state := sqlState(err); state == dataCorrupted || state == indexCorrupted {
				corrupt = append(corrupt, text(index))
			} else if unlessRefusal(err) != nil { // an index may need a library that the scratch server lacks
				return err
			}
			work.Meter.Advance(1)
		}
		if len(corrupt) > 0 {
			work.Warn(fault.CorruptIndex, "in the base, database %q has corrupt indexes, and so has the server unless it sorts text "+
				"by another library than this machine; run REINDEX INDEX there for %s", database, engine.Some(corrupt))
		}
		return nil
	})
}

const indexCorrupted = "XX002"

// installAmcheck returns the schema of the extension, quoted.
func installAmcheck(ctx context.Context, c *session) (string, error) {
	// This keeps the source's event triggers from firing.
	if err := c.run(ctx, "SET session_replication_role = replica; CREATE EXTENSION IF NOT EXISTS amcheck SCHEMA pg_catalog"); err != nil {
		return "", err
	}
	return value[string](ctx, c, `SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'amcheck'`)
}

func (s *server) WarnOfRecovery(ctx context.Context, databases []string, keepsFiles bool, work engine.Work) error {
	return s.inEach(ctx, databases, func(c *session, database string) error {
		unlogged, err := records[relationName](ctx, c, unloggedRoots)
		if len(unlogged) > 0 {
			work.Warn(fault.NotRestored, "unlogged tables are not in the log, and come back empty in %q: %s", database, engine.Some(unlogged))
		}
		if err != nil || !keepsFiles {
			return err
		}
		subscriptions, err := column[text](ctx, c, `SELECT subname::text FROM pg_subscription JOIN pg_database d ON d.oid = subdbid
			WHERE subenabled AND datname = current_database()`)
		if len(subscriptions) > 0 {
			work.Warn(fault.RestoredDifferently, "in %q, these subscriptions are disabled: %s", database, engine.Some(subscriptions))
		}
		if err != nil {
			return err
		}
		return s.warnOfCollations(ctx, c, database, work)
	})
}

// warnOfCollations compares the versions that the source noted with this machine's. Before PostgreSQL 15 a database
// notes none, but the collation of the same locale does.
func (s *server) warnOfCollations(ctx context.Context, c *session, database string, work engine.Work) error {
	versions := `SELECT collname::text, collversion, pg_collation_actual_version(oid) FROM pg_collation
		WHERE collversion IS NOT NULL AND (oid IN (SELECT unnest(indcollation) FROM pg_index)
			OR collcollate = (SELECT datcollate FROM pg_database WHERE datname = current_database()))`
	if s.major >= 15 {
		versions += ` UNION SELECT 'default', datcollversion, pg_database_collation_actual_version(oid)
			FROM pg_database WHERE datname = current_database() AND datcollversion IS NOT NULL`
	}
	changed, err := column[text](ctx, c, `SELECT format('%s (version %s there, %s here)', name, noted, actual)
		FROM (`+versions+`) v (name, noted, actual) WHERE noted IS DISTINCT FROM actual ORDER BY 1`)
	if isRefusal(err) {
		changed, err = []text{text(causeOf(err))}, nil
	}
	if len(changed) > 0 {
		work.Warn(fault.CollationChanged, "this machine's libc or ICU is not the source's, so indexes on text in %q may miss rows "+
			"until you run REINDEX DATABASE: %s", database, engine.Some(changed))
	}
	return err
}
