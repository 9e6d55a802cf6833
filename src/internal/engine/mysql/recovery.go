package mysql

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/mysql/binlog"
	"github.com/holdfast-db/holdfast/src/internal/engine/program"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// oldestApplier has the statements and settings of replication that a recovery uses.
var oldestApplier = release{mySQL, 8, 0, 26}

// applierSettings make a scratch server a replica that has no source. With one worker it applies in the log's order.
var applierSettings = []string{
	"--gtid-mode=ON", "--enforce-gtid-consistency=ON", "--skip-replica-start", "--replica-parallel-workers=1",
	"--server-id=4294967294", "--relay-log=" + relayLog, "--max-heap-table-size=16G",
	"--loose-restrict-fk-on-non-standard-key=OFF",
}

// recovery implements engine.Recovery. The stock image has no mysqlbinlog, so the server gets the archive as relay logs.
type recovery struct {
	*program.Sandbox
	source engine.RecoverySource
	base   engine.DumpBase
	admin  *session

	// replayed are the transactions of the base and all that have been given to the applier, or left out on purpose.
	replayed binlog.Set
	done     bool
	leftOut  leftOutObjects
	// definers are the accounts that have been made.
	definers map[account]bool
}

// Recover implements engine.Recoverer.
func (e Engine) Recover(ctx context.Context, opts engine.RecoveryOptions, from engine.RecoverySource) (engine.Recovery, error) {
	want, err := wantedRelease(opts.ScratchOptions)
	switch {
	case err != nil:
		return nil, err
	case opts.Dump == nil:
		return nil, fault.Errorf(fault.InvalidInput, "the log of MySQL is replayed on a dump, and this base is none")
	case want.before(oldestApplier):
		want = oldestApplier
	}
	path, err := e.findServer(ctx, want)
	if err != nil {
		return nil, err
	}
	r := &recovery{source: from, base: *opts.Dump, definers: map[account]bool{}}
	if r.Sandbox, err = program.NewSandbox(opts.ScratchOptions, ""); err == nil {
		err = r.start(ctx, path)
	}
	if err != nil {
		r.Stop()
		return nil, fmt.Errorf("start a scratch server: %w", err)
	}
	return r, nil
}

func (r *recovery) start(ctx context.Context, path string) (err error) {
	if r.replayed, err = binlog.ParseSet(r.base.Transactions); err != nil {
		return fault.With(fault.Damaged, err)
	}
	var ofFiles []string
	if r.base.FoldsNames {
		ofFiles = []string{"--lower-case-table-names=1"}
	}
	if err := startScratch(ctx, r.Sandbox, path, mySQL, ofFiles, applierSettings); err != nil {
		return err
	}
	logins, err := logins(r.Endpoint())
	if err == nil {
		r.admin, err = logins[0].open(ctx)
	}
	return err
}

func (r *recovery) Endpoint() endpoint.Endpoint { return scratchEndpoint(r.Sandbox) }

func (r *recovery) Stop() {
	if r.admin != nil {
		r.admin.close()
	}
	r.Sandbox.Stop()
}

func (r *recovery) path(name string) string { return filepath.Join(r.DataDir, "data", name) }

// ReplayTo replays once, as all the databases of a dump have the same target.
func (r *recovery) ReplayTo(ctx context.Context, target engine.RecoveryTarget) (err error) {
	if r.done {
		return nil
	}
	r.done = true
	if r.leftOut, err = readLeftOut(ctx, r.admin); err != nil {
		return err
	}
	if err = r.replay(ctx, target); errors.Is(err, binlog.ErrMalformed) {
		return fault.With(fault.ReplayMismatch, err)
	} else if err != nil {
		return explain(err)
	}
	return r.leftOut.write(ctx, r.admin)
}

func (r *recovery) replay(ctx context.Context, target engine.RecoveryTarget) error {
	wanted, err := binlog.ParseSet(target.Transactions)
	if err != nil {
		return err
	}
	format, err := binlog.ParseFormat(r.base.Header)
	if err != nil {
		return err
	}
	judge := func(t binlog.Transaction) (take, stop bool) {
		if r.replayed.Has(t.GTID) || target.Transactions != "" && !wanted.Has(t.GTID) {
			return false, false
		}
		return true, !target.Time.IsZero() && t.Committed.After(target.Time)
	}
	for _, span := range target.Spans {
		log, end := r.read(ctx, span)
		stopped, err := r.replaySpan(ctx, binlog.NewReader(log, format), judge)
		if end(); err != nil || stopped {
			return err
		}
	}
	if !r.replayed.Includes(wanted) {
		return fault.Errorf(fault.ReplayMismatch, "the archive lacks transactions: it has %.300s, and the source had %.300s", r.replayed, wanted)
	}
	return nil
}

// replaySpan drops a transaction that the span has only the beginning of.
func (r *recovery) replaySpan(ctx context.Context, log *binlog.Reader, judge func(binlog.Transaction) (take, stop bool),
) (stopped bool, err error) {
	batch := &relayBatch{recovery: r}
	defer batch.close()
	for err == nil && !stopped {
		var t binlog.Transaction
		var take bool
		if t, err = log.Next(); err != nil {
			break
		}
		if take, stopped = judge(t); take && !stopped {
			err = batch.add(ctx, log, t)
		}
	}
	if err != nil && err != io.EOF && err != io.ErrUnexpectedEOF { //nolint:errorlint // a store's error may wrap one
		return false, err
	}
	return stopped, batch.apply(ctx)
}

// read fetches ahead. The caller must call end.
func (r *recovery) read(ctx context.Context, span engine.LogSpan) (log io.Reader, end func()) {
	first := span.From.Floor(blockBytes)
	fetch := func(ctx context.Context, i int) ([]byte, error) {
		start := first + engine.Position(i)*blockBytes
		return r.source.Fetch(ctx, engine.RecoveryPart{From: max(start, span.From), To: min(start+blockBytes, span.To)})
	}
	from, to := io.Pipe()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer to.Close()
		for data, err := range engine.FetchAhead(ctx, int((span.To-first+blockBytes-1)/blockBytes), 2, fetch) {
			if err != nil {
				to.CloseWithError(fmt.Errorf("read the log: %w", err))
			} else if _, err := to.Write(data); err != nil {
				return
			}
		}
	}()
	return from, func() {
		_ = from.Close()
		<-ended
	}
}

// Promote removes what was made only for the applier, and puts back the foreign keys that were in its way.
func (r *recovery) Promote(ctx context.Context) error {
	if err := rollBackPrepared(ctx, r.admin); err != nil {
		return err
	}
	for _, o := range slices.Backward(r.leftOut) {
		var err error
		switch {
		case o.Kind == engine.DatabaseKind:
			err = r.admin.run(ctx, "DROP DATABASE IF EXISTS "+quote(o.Database))
		case o.Placeholder:
			err = r.admin.run(ctx, "DROP TABLE IF EXISTS "+qualify(o.Database, o.Name))
		}
		if err != nil && !isRefusal(err) {
			return err
		}
	}
	if err := r.leftOut.attachKeys(ctx, r.admin); err != nil {
		return err
	}
	return r.leftOut.write(ctx, r.admin)
}

// rollBackPrepared ends the XA transactions that were prepared and not committed, whose locks would stand for ever.
func rollBackPrepared(ctx context.Context, c *session) error {
	prepared, err := c.query(ctx, "XA RECOVER CONVERT XID")
	for _, row := range prepared {
		id, globalDigits := strings.TrimPrefix(row[3], "0x"), 2*number(row[1])
		if err := c.run(ctx, fmt.Sprintf("XA ROLLBACK X'%s', X'%s', %d", id[:globalDigits], id[globalDigits:], number(row[0]))); err != nil {
			return err
		}
	}
	return err
}

func (r *recovery) Detach(context.Context) error {
	return fault.Errorf(fault.Unsupported, "a replay of MySQL gives no data directory")
}
