package archive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// Replay reads a plan's base and log, and never writes to the store. It implements engine.RecoverySource.
type Replay struct {
	Plan
	// Contents describe the base, whose Objects they name. Files are described as one database.
	Contents []engine.Database
	Objects  *repository.Reader

	identities repository.Identities
	recoverer  engine.Recoverer
	work       engine.Work

	mu sync.Mutex
	// served is how far the log has been fetched.
	served  engine.Position
	failure error
}

// Open reads the description of the base. This is where a missing key shows.
func (p Plan) Open(ctx context.Context, recoverer engine.Recoverer, identities repository.Identities, work engine.Work) (*Replay, error) {
	reader, err := p.History.openBase(ctx, p.Base, identities)
	var contents []engine.Database
	if err == nil {
		contents, err = reader.Describe(ctx)
	}
	if err != nil {
		return nil, p.BaseError(err)
	}
	return &Replay{Plan: p, Contents: contents, Objects: reader, identities: identities, recoverer: recoverer, work: work}, nil
}

// errBaseDamaged marks damage to a base, as opposed to the log.
var errBaseDamaged = errors.New("a base is damaged")

// BaseError marks damage that was met while the base was read.
func (p Plan) BaseError(err error) error {
	if reason := fault.Of(err); reason == fault.Damaged || reason == fault.NoBackup {
		return fault.Errorf(fault.Damaged, "%w in archive/%s: %w", errBaseDamaged, p.History.ID, err)
	}
	return err
}

// Fetch implements engine.RecoverySource.
func (r *Replay) Fetch(ctx context.Context, part engine.RecoveryPart) ([]byte, error) {
	data, err := r.fetch(ctx, part)
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case err != nil && ctx.Err() == nil && r.failure == nil:
		r.failure = err
	case part.Object != "":
		r.work.Meter.Advance(int64(len(data)))
	case part.To > max(r.served, r.Base.End):
		r.work.Meter.Advance(int64(part.To - max(r.served, r.Base.End)))
		r.served = part.To
	}
	return data, err
}

// Explain returns the failure of a Fetch in place of what a recovery has made of it.
func (r *Replay) Explain(err error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil && r.failure != nil {
		return r.failure
	}
	return err
}

func (r *Replay) fetch(ctx context.Context, part engine.RecoveryPart) (data []byte, err error) {
	switch {
	case part.Object != "":
		const usualPartBytes = 8 << 20
		buffer := bytes.NewBuffer(make([]byte, 0, usualPartBytes+bytes.MinRead))
		err = r.Objects.Read(ctx, part.Object, func(plain io.Reader) (err error) {
			buffer.Reset()
			_, err = buffer.ReadFrom(plain)
			return err
		})
		return buffer.Bytes(), r.BaseError(err)
	case part.File != "":
		key := path.Join(r.History.ID, path.Base(part.File))
		if data, err = r.History.archive.get(ctx, key, maxRecordBytes); isGone(err) {
			return nil, fault.Errorf(fault.Damaged, "archive/%s is missing; a streamer writes it again when it starts", key)
		}
		return data, err
	case part.From >= part.To || part.To > r.End || part.To-part.From > maxBlockBytes:
		return nil, fmt.Errorf("the log from %s to %s is no part of this recovery", part.From, part.To)
	}
	return r.readLog(ctx, part.From, part.To)
}

// readLog lists the pieces again if one is gone, since the streamer may have merged it into another.
func (r *Replay) readLog(ctx context.Context, from, to engine.Position) ([]byte, error) {
	const tries = 3
	pieces := r.log.pieces
	for try := 1; ; try++ {
		log, err := r.readPieces(ctx, pieces, from, to)
		if !isGone(err) {
			return log, err
		} else if try == tries {
			return nil, errMissing(r.History.ID, from, to)
		}
		if pieces, _, err = r.History.archive.listPieces(ctx, folderOf(r.History.ID, from)); err != nil {
			return nil, err
		}
		pieces = withoutCovered(pieces)
	}
}

func (r *Replay) readPieces(ctx context.Context, pieces []Piece, from, to engine.Position) ([]byte, error) {
	log := make([]byte, 0, to-from)
	for _, p := range seq.Filter(pieces, func(p Piece) bool { return p.End > from && p.Start < to }) {
		at := from + engine.Position(len(log))
		if p.Start > at {
			return nil, errMissing(r.History.ID, at, p.Start)
		}
		plain, err := r.readPiece(ctx, p)
		if err != nil {
			return nil, err
		}
		if plain = plain[at-p.Start : min(p.End, to)-p.Start]; len(plain) == cap(log) {
			return plain, nil
		}
		log = append(log, plain...)
	}
	if len(log) < cap(log) {
		return nil, errMissing(r.History.ID, from+engine.Position(len(log)), to)
	}
	return log, nil
}

func (r *Replay) readPiece(ctx context.Context, p Piece) ([]byte, error) {
	stored, err := r.History.archive.readStored(ctx, r.History.ID, p)
	if err != nil {
		return nil, err
	}
	plain := make([]byte, p.End-p.Start+p.cutBytes)
	err = r.identities.Decode(p.Name, stored, plain)
	if fault.Of(err) != fault.KeyMissing && (err != nil || plainSum(plain) != p.plainSum) {
		return nil, fault.With(fault.Damaged, DamageError{r.History.ID, p, "does not hold the log that its name says"})
	}
	return plain, err
}

// Target returns the last record of the plan.
//
// For a time, that is the last commit before the first one that is dated later. Every commit that was acknowledged by
// then was written before that one. No record after the commit is applied, as a DROP DATABASE removes files before it commits.
func (r *Replay) Target(ctx context.Context) (engine.RecoveryTarget, error) {
	if r.Base.Dump != nil {
		return r.logicalTarget(), nil
	} else if r.Time.IsZero() {
		return r.targetAt(ctx, r.End)
	}
	target, found, err := r.findLast(ctx, r.End, func(record engine.LogRecord) (fits, stop bool) {
		return !record.Committed.IsZero() && record.End > r.Base.End, record.Committed.After(r.Time)
	})
	if found || err != nil {
		return target, err
	}
	return r.targetAt(ctx, r.Base.End)
}

// TargetOf returns where the replay has the rows of a snapshot.
func (r *Replay) TargetOf(ctx context.Context, db engine.Database) (engine.RecoveryTarget, error) {
	if r.Base.Dump == nil {
		return r.targetAt(ctx, db.Position)
	}
	target := r.logicalTarget()
	target.Transactions = db.Transactions
	return target, nil
}

// targetAt returns the last record that ends at or before a position.
func (r *Replay) targetAt(ctx context.Context, end engine.Position) (engine.RecoveryTarget, error) {
	target, found, err := r.findLast(ctx, end, func(engine.LogRecord) (fits, stop bool) { return true, false })
	if err == nil && !found {
		err = fault.Errorf(fault.Damaged, "the archive has no record that ends at %s", end)
	}
	return target, err
}

// findLast scans ever more of the log before end, until it has found a record.
func (r *Replay) findLast(ctx context.Context, end engine.Position, judge func(engine.LogRecord) (fits, stop bool),
) (target engine.RecoveryTarget, found bool, err error) {
	block := engine.Position(r.Base.BlockBytes)
	// The last piece is the only one that can have a later commit, and a record of it may begin in the block before.
	for back := block; ; back *= 4 {
		from := max((end-1).Floor(r.Base.BlockBytes), r.Base.Start+back) - back
		var stopped bool
		scanner := r.recoverer.(engine.LogScanner).ScanLog(from, func(record engine.LogRecord) {
			fits, stop := judge(record)
			if stopped = stopped || stop; fits && !stopped {
				target, found = engine.RecoveryTarget{Start: record.Start, End: record.End}, true
			}
		})
		if err := r.scan(ctx, scanner, from, end); err != nil {
			return target, false, err
		}
		if found || from == r.Base.Start {
			target.Timeline = r.log.timelineBefore(target.End)
			return target, found, nil
		}
	}
}

func (r *Replay) scan(ctx context.Context, scanner io.Writer, from, to engine.Position) error {
	block := engine.Position(r.Base.BlockBytes)
	fetch := func(ctx context.Context, i int) ([]byte, error) {
		start := from + engine.Position(i)*block
		return r.readLog(ctx, start, min(start+block, to))
	}
	for log, err := range engine.FetchAhead(ctx, int((to-from+block-1)/block), 2, fetch) {
		if err != nil {
			return err
		}
		if _, err := scanner.Write(log); err != nil {
			return fault.Errorf(fault.Damaged, "archive/%s: %w", r.History.ID, err)
		}
	}
	return nil
}

// LastSoundTime returns a time that can be restored without the damage that err names, if it knows of one.
func (p Plan) LastSoundTime(err error) (time.Time, bool) {
	damage, ok := errors.AsType[DamageError](err)
	i := slices.IndexFunc(p.log.pieces, func(piece Piece) bool { return piece.End > damage.Piece.Start })
	if !ok || i < 1 || !p.log.pieces[i-1].Time.After(p.Base.Time) {
		return time.Time{}, false
	}
	return p.log.pieces[i-1].Time, true
}
