package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/program"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// dump is one try at dumping one database.
type dump struct {
	server   *server
	database string
	sink     engine.Sink
	opts     engine.DumpOptions

	pgDump   tool
	leader   *session
	snapshot snapshot
	detail   databaseDetail
	tables   []*sourceTable
	batches  []batch

	mu sync.Mutex
	// results parallels tables.
	results []engine.Table
	// handedOver are the batches that a worker could not lock.
	handedOver []int
}

func (s *server) Dump(ctx context.Context, database string, to engine.Sink, opts engine.DumpOptions) (engine.Database, error) {
	d := &dump{server: s, database: database, sink: to, opts: opts}
	var err error
	if d.pgDump, err = s.engine.find(ctx, "pg_dump", s.major); err != nil {
		return engine.Database{}, err
	}
	if d.leader, err = s.login.open(ctx, database); err != nil {
		return engine.Database{}, err
	}
	defer d.leader.close()
	db, err := d.run(ctx)
	if err != nil {
		return engine.Database{}, d.explain(ctx, err)
	}
	return db, nil
}

func (d *dump) run(ctx context.Context) (engine.Database, error) {
	db := engine.Database{Name: d.database}
	exclusions, err := d.plan(ctx)
	if err != nil {
		return db, err
	}
	if db.Bytes, err = value[int64](ctx, d.leader, "SELECT pg_database_size(current_database())"); err != nil {
		return db, err
	}

	// Workers wait until pg_dump has its connection and its locks: they can do without either, and it cannot.
	underWay := make(chan struct{})
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		db.Archive, err = d.dumpArchive(groupCtx, exclusions, sync.OnceFunc(func() { close(underWay) }))
		return err
	})
	group.Go(func() error { return d.dumpRows(groupCtx, underWay) })
	if err := group.Wait(); err != nil {
		return db, err
	}
	if err := d.snapshot.checkNames(ctx, d.leader); err != nil {
		return db, err
	}
	return d.describe(db)
}

// plan takes the snapshot, divides the tables into batches, and says what pg_dump must leave out.
func (d *dump) plan(ctx context.Context) ([]string, error) {
	var err error
	if d.snapshot, err = takeSnapshot(ctx, d.leader); err != nil {
		return nil, err
	}
	if d.detail, err = describeDatabase(ctx, d.leader, d.database); err != nil {
		return nil, err
	}
	d.detail.DumpMajor = d.pgDump.major
	d.tables = groupTables(d.snapshot.relations, d.opts.ExcludeTableData, d.server.standby)
	d.results = make([]engine.Table, len(d.tables))
	if err := describeTables(ctx, d.leader, d.tables, d.snapshot.relations, d.detail.Locale.Encoding); err != nil {
		return nil, err
	}

	var read []relation
	for _, t := range d.tables {
		read = append(read, t.read...)
	}
	sizes, err := measure(ctx, d.leader, oidsOf(read))
	if err != nil {
		return nil, fmt.Errorf("measure tables: %w", err)
	}
	var total int64
	for _, size := range sizes {
		total += size.Bytes
	}
	chunkBytes := cmp.Or(d.opts.ChunkBytes, engine.ChunkSize(total, d.opts.Jobs))
	var pieces []piece
	for i, t := range d.tables {
		for _, r := range t.read {
			pieces = append(pieces, split(i, &t.tableDetail, r.name().sql(), sizes[r.OID], r.Heap, chunkBytes)...)
		}
	}
	d.opts.Meter.Stage("back up "+d.database, largestFirst(pieces))
	exclusions := excludeFromArchive(d.tables, sizes, d.pgDump.exclusionBudget())
	packSmallTables(pieces)
	d.batches = batchesOf(pieces, func(p piece) bool { return p.detail.Packed || p.detail.InArchive })
	return exclusions, nil
}

// dumpRows shares the batches between the leader and the workers. The leader then takes those that a
// worker could not lock: it holds the locks already, so nothing can queue ahead of it.
func (d *dump) dumpRows(ctx context.Context, workersMayStart <-chan struct{}) error {
	queue := make(chan int, len(d.batches))
	for i := range d.batches {
		queue <- i
	}
	close(queue)

	group, groupCtx := errgroup.WithContext(ctx)
	for range min(d.opts.Jobs, len(d.batches)) - 1 {
		group.Go(func() error {
			select {
			case <-workersMayStart:
				return d.work(groupCtx, queue)
			case <-groupCtx.Done():
				return context.Cause(groupCtx)
			}
		})
	}
	group.Go(func() error {
		for i := range queue {
			if err := d.dumpBatch(groupCtx, d.leader, i); err != nil {
				return err
			}
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return err
	}
	for _, i := range d.handedOver {
		if err := d.dumpBatch(ctx, d.leader, i); err != nil {
			return err
		}
	}
	return nil
}

// work never waits for a lock. An ALTER TABLE that queues behind the leader's lock would block it,
// while the leader waits for the worker, and the server would see no deadlock.
func (d *dump) work(ctx context.Context, queue <-chan int) error {
	if len(queue) == 0 {
		return nil
	}
	c, err := d.server.login.open(ctx, d.database)
	if err == nil {
		defer c.close()
		err = d.snapshot.join(ctx, c)
	}
	if err != nil {
		if ctx.Err() == nil {
			d.opts.Log.Warn("going on with one connection fewer", "cause", err.Error())
		}
		return nil
	}
	for i := range queue {
		err := c.try(ctx, func() error {
			if err := c.run(ctx, lockAtOnce(d.batches[i])); err != nil {
				return err
			}
			return d.dumpBatch(ctx, c, i)
		})
		if sqlState(err) == lockNotAvailable {
			d.mu.Lock()
			d.handedOver = append(d.handedOver, i)
			d.mu.Unlock()
		} else if err != nil {
			return err
		}
	}
	return nil
}

func lockAtOnce(b batch) string {
	names := make([]string, len(b))
	for i, p := range b {
		names[i] = "ONLY " + p.relation
	}
	return "LOCK TABLE " + strings.Join(names, ", ") + " IN ACCESS SHARE MODE NOWAIT"
}

func (d *dump) dumpBatch(ctx context.Context, c *session, index int) error {
	b := d.batches[index]
	var sums []engine.RowSum
	write := func(w io.Writer) error {
		_, err := io.WriteString(w, chunkSettings(d.detail.Locale.Encoding))
		if err == nil {
			sums, err = readRows(ctx, c, b, w)
		}
		return err
	}
	var chunk string
	var err error
	if slices.ContainsFunc(b, func(p piece) bool { return !p.detail.InArchive }) {
		chunk, err = d.sink.Put(ctx, fmt.Sprintf("%06d.copy", index+1), write)
	} else {
		err = write(io.Discard)
	}
	if err != nil {
		return err
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	for i, p := range b {
		result := &d.results[p.table]
		result.Add(sums[i])
		if !p.detail.InArchive {
			result.Chunks = append(result.Chunks, chunk)
		}
	}
	d.opts.Meter.Advance(b.bytes())
	return nil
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
	for _, r := range d.snapshot.relations {
		if r.Parent != 0 {
			db.Unlisted = append(db.Unlisted, engine.Table{Schema: r.Schema.String(), Name: r.Name.String()})
		}
	}
	db.Time, db.Tables = d.snapshot.taken, d.results
	db.Detail, err = json.Marshal(d.detail)
	return db, err
}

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
	case state == deadlockDetected, program.Said(err, "statement timeout"), program.Said(err, "deadlock detected"):
		return fmt.Errorf("%w: a table stayed locked, as by a migration: %w", engine.ErrRetry, err)
	case state == serializationFailure, state == undefinedTable, program.Said(err, "cache lookup failed"):
		return fmt.Errorf("%w: %w", engine.ErrRetry, err)
	case program.Said(err, "snapshot"):
		return fmt.Errorf("%w: %w; all connections must reach the same server, so do not use an address that balances over several", engine.ErrRetry, err)
	case program.Said(err, "permission denied"):
		return fault.With(fault.PermissionDenied, err)
	}
	return err
}
