package mysql

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// dump is one try at dumping one database.
type dump struct {
	server   *server
	database string
	sink     engine.Sink
	opts     engine.DumpOptions
	excluded func(schema, table string) bool

	// sessions see one snapshot. The first is the leader.
	sessions []*session
	// lockSession, if there is one, has locked the tables that take no part in the snapshot.
	lockSession *session
	// locked names the tables that only lockSession may read: any other session would queue behind the writers that
	// wait for it. shared names those that all sessions see alike. The leader reads the rest.
	locked, shared map[string]bool
	taken          time.Time
	// exact says that the dump will be a base, and compared with a replay. keepLocked leaves lockSession to a later database.
	exact, keepLocked bool
}

// tableRange is a range of a table, and once it is read, a chunk.
type tableRange struct {
	table     *sourceTable
	condition string
	number    int
	bytes     int64

	chunk        string
	sum, written engine.RowSum
	rounded      engine.RowSum
	inexact      bool
	longest      int
}

func (s *server) Dump(ctx context.Context, database string, to engine.Sink, opts engine.DumpOptions) (engine.Database, error) {
	leader, err := s.open(ctx, database)
	if err != nil {
		return engine.Database{}, err
	}
	d := s.newDump(database, to, opts)
	d.sessions = []*session{leader}
	defer d.close()
	var db engine.Database
	relations, err := d.takeSnapshot(ctx)
	if err == nil {
		db, err = d.read(ctx, relations)
	}
	return db, explainDump(ctx, err)
}

func (s *server) newDump(database string, to engine.Sink, opts engine.DumpOptions) *dump {
	return &dump{server: s, database: database, sink: to, opts: opts, excluded: engine.MatchTable(opts.ExcludeTableData)}
}

func explainDump(ctx context.Context, err error) error {
	if ctx.Err() == nil && isCode(err, lockWaitTimeout, deadlock, definitionChanged, unknownTable, unknownRoutine, unknownEvent) {
		return fmt.Errorf("%w: a table was changed or stayed locked, as by a migration: %w", engine.ErrRetry, err)
	}
	return explain(err)
}

func (d *dump) close() {
	closeAll(d.sessions)
	if d.lockSession != nil {
		d.lockSession.close()
	}
}

func (d *dump) reads(r relation) bool { return r.holdsRows() && !d.excluded(d.database, r.name) }

// read dumps the tables that the snapshot is of.
func (d *dump) read(ctx context.Context, relations []relation) (db engine.Database, err error) {
	leader := d.sessions[0]
	if unfinished, err := readJournal(ctx, leader, d.database); err != nil || unfinished != nil {
		return db, cmp.Or(err, fmt.Errorf("%w: a restore into this database is half done; if it was stopped, run it again", engine.ErrRetry))
	}
	if err := d.excludeUnwanted(relations); err != nil {
		return db, err
	}
	db.Name, db.Time = d.database, d.taken
	var tables []*sourceTable
	if tables, db.Bytes, err = d.describeTables(ctx, leader, relations); err != nil {
		return db, err
	}
	if db.Archive, db.Detail, err = d.dumpSchema(ctx, leader, tables); err != nil {
		return db, err
	}
	ranges, err := d.plan(ctx, tables)
	if err != nil {
		return db, err
	}
	if err := d.dumpRows(ctx, ranges); err != nil {
		return db, err
	}
	if db.Tables, err = d.describe(tables, ranges); err != nil {
		return db, err
	}
	return db, d.checkCounts(ctx, tables, db.Tables)
}

// excludeUnwanted leaves out the rows of all tables but those that the options name, if they name any.
func (d *dump) excludeUnwanted(relations []relation) error {
	if len(d.opts.Tables) == 0 {
		return nil
	}
	all := seq.Map(relations, func(r relation) engine.Table { return engine.Table{Name: r.name} })
	wanted, err := engine.Database{Name: d.database, Tables: all}.Select(d.opts.Tables)
	d.excluded = func(_, name string) bool {
		return !slices.ContainsFunc(wanted, func(t engine.Table) bool { return t.Name == name })
	}
	return err
}

func (d *dump) dumpSchema(ctx context.Context, c *session, tables []*sourceTable) (archive string, _ json.RawMessage, err error) {
	detail := databaseDetail{Flavor: d.server.info.Flavor}
	if detail.Collation, err = readCollation(ctx, c, d.database); err != nil {
		return "", nil, err
	}
	marks, err := readEntries[engine.Mark](ctx, c, d.database, markEntry)
	if err != nil {
		return "", nil, fmt.Errorf("read the record of finished restores: %w", err)
	}
	detail.Marks = append([]engine.Mark{}, marks...)
	if d.exact {
		if detail.State, err = readStateRows(ctx, c, d.database); err != nil {
			return "", nil, fmt.Errorf("read the record of finished restores: %w", err)
		}
	}
	programs, err := listPrograms(ctx, c, d.database)
	if err != nil {
		return "", nil, err
	}
	if programs, err = d.readPrograms(ctx, c, programs, tables); err != nil {
		return "", nil, err
	}
	var creates, defaults []definition
	for _, t := range tables {
		creates, defaults = append(creates, t.definitions[0]), append(defaults, t.definitions[1:]...)
	}
	put := func(name string, definitions []definition) (string, error) {
		return d.sink.Put(ctx, name, func(w io.Writer) error {
			if _, err := io.WriteString(w, scriptPreamble(detail.Flavor)); err != nil {
				return err
			}
			return writeScript(w, definitions)
		})
	}
	if archive, err = put("schema.sql", slices.Concat(creates, defaults, seq.Filter(programs, createdBeforeRows))); err != nil {
		return "", nil, err
	}
	if detail.Triggers, err = put("triggers.sql", seq.Filter(programs, createdAfterRows)); err != nil {
		return "", nil, err
	}
	encoded, err := json.Marshal(detail)
	return archive, encoded, err
}

// readPrograms leaves out what has been dropped since it was listed, and the triggers of tables that came later.
func (d *dump) readPrograms(ctx context.Context, c *session, listed []definition, tables []*sourceTable) ([]definition, error) {
	dumped := seq.ToMap(tables, func(t *sourceTable) (string, bool) { return t.name, true })
	var programs, dropped []definition
	for _, p := range seq.Filter(listed, func(p definition) bool { return !p.belongsToTable() || dumped[p.Table] }) {
		switch err := p.read(ctx, c, d.database); {
		case isCode(err, unknownTable, unknownRoutine, unknownEvent, unknownTrigger):
			dropped = append(dropped, p)
		case err != nil:
			return nil, fmt.Errorf("read the definition of %s: %w", p, err)
		default:
			programs = append(programs, p)
		}
	}
	if len(dropped) > 0 {
		d.opts.Warn(fault.NotBackedUp, "database %q: dropped while the backup ran, and not in it: %s",
			d.database, engine.Some(dropped))
	}
	return sortViews(programs), nil
}

func (d *dump) readerOf(t *sourceTable) *session {
	if d.locked[t.name] {
		return d.lockSession
	}
	return d.sessions[0]
}

func (d *dump) plan(ctx context.Context, tables []*sourceTable) ([]*tableRange, error) {
	tables = seq.Filter(tables, func(t *sourceTable) bool { return d.reads(t.relation) })
	total := seq.Sum(tables, func(t *sourceTable) int64 { return t.bytes })
	// Chunks are half the usual size: one of narrow rows takes long to load, and the other sessions would wait for it.
	chunkBytes := cmp.Or(d.opts.ChunkBytes, engine.ChunkSize(total/2, d.opts.Jobs))
	d.opts.Meter.Stage("back up "+d.database, total)
	var ranges []*tableRange
	for _, t := range tables {
		if slices.Contains(d.server.unsplittable, tableName{d.database, t.name}) {
			t.key = nil
		}
		conditions, err := t.splitIntoRanges(ctx, d.readerOf(t), chunkBytes)
		if err != nil {
			return nil, fmt.Errorf("table %s: %w", t.name, err)
		}
		for _, condition := range conditions {
			bytes := t.bytes / int64(len(conditions))
			ranges = append(ranges, &tableRange{table: t, condition: condition, number: len(ranges) + 1, bytes: bytes})
		}
	}
	return ranges, nil
}

// describe sums up the ranges, which are in the order of the tables.
func (d *dump) describe(tables []*sourceTable, ranges []*tableRange) ([]engine.Table, error) {
	results := make([]engine.Table, len(tables))
	for i, t := range tables {
		result := engine.Table{Name: t.name}
		var written, rounded engine.RowSum
		for ; len(ranges) > 0 && ranges[0].table == t; ranges = ranges[1:] {
			p := ranges[0]
			result.Add(p.sum)
			written.Add(p.written)
			if rounded.Add(p.rounded); p.inexact && d.exact {
				t.Rounded = &rounded
			}
			result.Chunks, t.Longest = append(result.Chunks, p.chunk), max(t.Longest, p.longest)
			if p.condition != "" {
				t.Ranges = append(t.Ranges, p.condition)
			}
		}
		if written != result.RowSum {
			t.Written = &written
		}
		if d.excluded(d.database, t.name) {
			result.Omitted = engine.Excluded
		} else if t.kind == versioned && !t.History {
			result.Omitted = "its history cannot be loaded before MariaDB 10.11, or if it is by transaction, so only " +
				"current rows are read"
		}
		var err error
		if result.Detail, err = json.Marshal(t.tableDetail); err != nil {
			return nil, err
		}
		results[i] = result
	}
	return results, nil
}
