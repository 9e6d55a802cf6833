package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/program"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// dump is one try at dumping one database. The leader is the session that holds the snapshot and the locks.
// pg_dump runs in it, while workers read the rows on sessions of their own.
type dump struct {
	server   *server
	database string
	sink     engine.Sink
	opts     engine.DumpOptions

	pgDump tool
	leader *session
	// nextHandOver is the earliest time at which a new leader is tried.
	nextHandOver time.Time

	snapshot      *snapshot
	detail        databaseDetail
	relations     []relation
	tables        []*sourceTable
	configuration configurationTables
	// exclusions are the patterns of the relations whose rows pg_dump must not take.
	exclusions []string
	batches    []batch
	queue      *readQueue

	mu sync.Mutex
	// results parallels tables.
	results []engine.Table
	// copied are the rows in each relation's chunks, and counted those that a second query found in a split one.
	copied, counted map[string]int64
}

func (s *server) Dump(ctx context.Context, database string, to engine.Sink, opts engine.DumpOptions) (engine.Database, error) {
	d, err := s.newDump(ctx, database, to, opts)
	if err != nil {
		return engine.Database{}, err
	}
	defer d.close()
	db, err := d.run(ctx)
	if err != nil {
		return engine.Database{}, d.explain(ctx, err)
	}
	return db, nil
}

func (s *server) newDump(ctx context.Context, database string, to engine.Sink, opts engine.DumpOptions) (*dump, error) {
	d := &dump{server: s, database: database, sink: to, opts: opts, copied: map[string]int64{}, counted: map[string]int64{}}
	var err error
	if d.pgDump, err = s.engine.find(ctx, "pg_dump", s.major); err != nil {
		return nil, err
	}
	d.leader, err = s.login.open(ctx, database)
	return d, err
}

func (d *dump) close() { d.leader.close() }

func (d *dump) run(ctx context.Context) (engine.Database, error) {
	db := engine.Database{Name: d.database}
	var err error
	if db.Bytes, err = value[int64](ctx, d.leader, "SELECT pg_database_size(current_database())"); err != nil {
		return db, err
	}
	if err := d.observeWaits(ctx, func() error { return d.plan(ctx) }); err != nil {
		return db, err
	}
	if db.Archive, err = d.store(ctx); err != nil {
		return db, err
	}
	d.configuration.warn(d.opts.Work, d.database, d.server.login.config.User)
	return d.describe(db)
}

// plan takes the snapshot, divides the tables into batches, and finds what pg_dump must leave out.
func (d *dump) plan(ctx context.Context) error {
	var err error
	if d.snapshot, err = d.takeSnapshot(ctx); err != nil {
		return err
	}
	if d.detail, err = describeDatabase(ctx, d.leader, d.database); err != nil {
		return err
	}
	d.detail.DumpMajor = d.pgDump.major
	if d.relations, err = listRelations(ctx, d.leader); err != nil {
		return fmt.Errorf("list tables: %w", err)
	}
	if d.configuration, err = listConfigurationTables(ctx, d.leader, d.opts.ExcludeTableData, d.server.standby); err != nil {
		return err
	}
	d.tables = groupTables(d.relations, d.opts.ExcludeTableData, d.server.standby)
	if err := keepOnly(d.tables, d.database, d.opts.Tables); err != nil {
		return err
	}
	d.results = make([]engine.Table, len(d.tables))
	if err := describeTables(ctx, d.leader, d.tables, d.relations, d.detail.Locale.Encoding); err != nil {
		return err
	}

	var read []relation
	for _, t := range d.tables {
		read = append(read, t.read...)
	}
	sizes, err := measure(ctx, d.leader, oidsOf(read))
	if err != nil {
		return fmt.Errorf("measure tables: %w", err)
	}
	total := seq.Sum(read, func(r relation) int64 { return sizes[r.OID].Bytes })
	chunkBytes := cmp.Or(d.opts.ChunkBytes, engine.ChunkSize(total, d.opts.Jobs))
	unplannable, err := findUnplannable(ctx, d.leader, read)
	if err != nil {
		return err
	}
	var pieces []piece
	for i, t := range d.tables {
		for _, r := range t.read {
			if unplannable[r.OID] {
				t.readUncast()
			}
			pieces = append(pieces, split(i, &t.tableDetail, r.name().sql(), sizes[r.OID], r.Heap && !unplannable[r.OID], chunkBytes)...)
		}
	}
	largestFirst(pieces)
	d.opts.Meter.Stage("back up "+d.database, batch(pieces).bytes())
	d.exclusions = append(excludeFromArchive(d.tables, sizes, d.pgDump.exclusionBudget()), d.configuration.exclusions()...)
	packSmallTables(pieces)
	d.batches = batchesOf(pieces, func(p piece) bool { return p.detail.Packed || p.detail.InArchive })
	return nil
}

// store writes the archive and the chunks, and returns the archive's name.
func (d *dump) store(ctx context.Context) (archive string, err error) {
	d.queue = newReadQueue(planTasks(d.batches))
	group, groupCtx := errgroup.WithContext(ctx)
	var workers sync.WaitGroup
	startWorker := func() {
		workers.Add(1)
		group.Go(func() error {
			defer workers.Done()
			return d.work(groupCtx)
		})
	}
	for range min(d.opts.Jobs, len(d.batches)) - 1 {
		startWorker()
	}
	var leaderErr error
	group.Go(func() error {
		if !d.opts.SumsOnly {
			leaderErr = d.observeWaits(groupCtx, func() (err error) {
				archive, err = d.dumpArchive(groupCtx)
				return err
			})
		}
		if leaderErr != nil {
			return leaderErr
		}
		startWorker() // in place of the connection that observed the waits
		workersDone := make(chan struct{})
		go func() {
			workers.Wait()
			close(workersDone)
		}()
		leaderErr = d.lead(groupCtx, workersDone)
		return leaderErr
	})
	if err := group.Wait(); err != nil {
		if ctx.Err() != nil {
			// All sessions fail at once, and only the leader can say for whom it was waiting.
			return "", cmp.Or(leaderErr, err)
		}
		return "", err
	}
	return archive, d.compareCounts()
}

func (d *dump) describe(db engine.Database) (engine.Database, error) {
	var err error
	for i, t := range d.tables {
		result := &d.results[i]
		result.Schema, result.Name, result.Omitted = t.Schema.String(), t.Name.String(), t.omission()
		result.Chunks = slices.Compact(slices.Sorted(slices.Values(result.Chunks)))
		if result.Detail, err = json.Marshal(t.tableDetail); err != nil {
			return db, err
		}
	}
	partitions := seq.Filter(d.relations, func(r relation) bool { return r.Parent != 0 })
	for _, name := range slices.Concat(d.configuration.excludable, seq.Map(partitions, relation.name)) {
		db.Unlisted = append(db.Unlisted, engine.Table{Schema: name.Schema.String(), Name: name.Name.String()})
	}
	db.Time, db.Position, db.Tables = d.snapshot.taken, d.snapshot.position, d.results
	db.Detail, err = json.Marshal(d.detail)
	return db, err
}

// droppedMeanwhile is what pg_dump says when something that no lock protects, such as a view, has gone.
var droppedMeanwhile = []string{"cache lookup failed", "could not open relation", "does not exist", "appears to be empty"}

// explain marks the failures that other work on the server causes, and that another try may avoid.
func (d *dump) explain(ctx context.Context, err error) error {
	if ctx.Err() != nil || errors.Is(err, engine.ErrRetry) {
		return err
	}
	err = explain(err)
	state := sqlState(err)
	switch {
	case d.server.standby && fault.Of(err) == fault.Failed:
		// When recovery ends the leader's session, the others see only that the snapshot is gone.
		return fmt.Errorf("%w: %w; on a standby the usual cause is a conflict with recovery: "+
			"set hot_standby_feedback, raise max_standby_streaming_delay, or back up the primary", engine.ErrRetry, err)
	case state == deadlockDetected, program.Said(err, "deadlock detected"):
		return fmt.Errorf("%w: a table stayed locked, as by a migration: %w", engine.ErrRetry, err)
	case slices.Contains([]string{serializationFailure, undefinedTable, invalidSchemaName}, state),
		slices.ContainsFunc(droppedMeanwhile, func(words string) bool { return program.Said(err, words) }):
		return fmt.Errorf("%w: %w", engine.ErrRetry, err)
	case program.Said(err, "permission denied"):
		return fault.With(fault.PermissionDenied, err)
	}
	return err
}
