package postgres

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"strings"
	"sync"
	"syscall"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/wal"
)

// restoreCommand asks the feeder for a file through one named pipe, and exits with the status that it reads from another.
// The server takes 1 to mean that there is no such file, and anything over 125 to be fatal.
const restoreCommand = "echo %f %p >" + recoveryDir + "/request; read -r status <" + recoveryDir + "/reply; exit ${status:-255}"

const statusDone, statusAbsent, statusFailed = 0, 1, 255

// walFeeder gives a recovering server the segments up to its target, and fetches ahead of it.
type walFeeder struct {
	*recovery
	target engine.RecoveryTarget
	// stop returns whether any segment was served, and the first failure.
	stop func() (served bool, err error)

	// expected is the start of the segment that follows the last one served.
	expected  engine.Position
	nextBlock func() ([]byte, error, bool)
	endBlocks func()
	scanner   *wal.Scanner
	edits     []wal.Edit
}

func startFeeder(ctx context.Context, r *recovery, target engine.RecoveryTarget) (*walFeeder, error) {
	requests, err := r.openPipe("request")
	if err != nil {
		return nil, err
	}
	replies, err := r.openPipe("reply")
	if err != nil {
		return nil, errors.Join(err, requests.Close())
	}
	f := &walFeeder{recovery: r, target: target, endBlocks: func() {}}
	// The server also asks for files after the replay, when it is promoted.
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	var failure error
	running.Go(func() {
		defer func() { f.endBlocks() }()
		for lines := bufio.NewScanner(requests); lines.Scan() && ctx.Err() == nil; {
			name, path, _ := strings.Cut(lines.Text(), " ")
			status, err := f.feed(ctx, name, path)
			if err != nil && ctx.Err() == nil {
				failure = cmp.Or(failure, err)
			}
			fmt.Fprintln(replies, status)
		}
	})
	f.stop = sync.OnceValues(func() (bool, error) {
		cancel()
		fmt.Fprintln(requests) // on macOS, closing a named pipe does not end a read
		running.Wait()
		_, _ = requests.Close(), replies.Close()
		return f.expected > 0, failure
	})
	return f, nil
}

// openPipe opens both ends of a new named pipe, so that neither side waits for the other to open it.
func (r *recovery) openPipe(name string) (*os.File, error) {
	path := r.path(recoveryDir, name)
	if err := errors.Join(os.RemoveAll(path), syscall.Mkfifo(path, 0o600), r.box.Own(path)); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_RDWR, 0)
}

func (f *walFeeder) feed(ctx context.Context, name, path string) (status int, err error) {
	start, isSegment := wal.SegmentStart(name, f.detail.SegmentBytes)
	switch {
	case path != "pg_wal/RECOVERYXLOG" && path != "pg_wal/RECOVERYHISTORY":
		return statusAbsent, nil
	case name == wal.HistoryFile(f.target.Timeline) && f.target.Timeline > 1:
		var history []byte
		if history, err = f.source.Fetch(ctx, engine.RecoveryPart{File: name}); err == nil {
			err = f.writeFile(string(history), path)
		}
	case isSegment && engine.Position(start) < f.target.End:
		if err = f.spoolSegment(ctx, engine.Position(start)); err == nil {
			err = os.Rename(f.spoolPath(engine.Position(start)), f.path(path))
		}
	default:
		return statusAbsent, nil
	}
	if err != nil {
		return statusFailed, err
	}
	return statusDone, nil
}

func (f *walFeeder) spoolPath(at engine.Position) string {
	return f.path(recoveryDir, fmt.Sprint(uint64(at.Floor(f.detail.SegmentBytes))))
}

// spoolSegment goes on into the next segment, as a record that must be edited may end there.
func (f *walFeeder) spoolSegment(ctx context.Context, start engine.Position) error {
	if start != f.expected {
		f.endBlocks()
		f.nextBlock, f.endBlocks = iter.Pull2(f.blocksFrom(ctx, start))
		f.scanner = wal.NewScanner(uint64(start), func(r wal.Record) { f.edits = append(f.edits, r.InPlace...) })
	}
	f.expected = start + engine.Position(f.detail.SegmentBytes)
	for f.scanner.Position() < uint64(min(f.expected+1, f.target.End)) {
		at := f.scanner.Position()
		block, err, _ := f.nextBlock()
		if err == nil {
			_, err = f.scanner.Write(block)
		}
		if err != nil || len(block) == 0 {
			return cmp.Or(err, errors.New("the log ends before the target"))
		}
		for _, e := range append([]wal.Edit{{At: at, Bytes: block}}, f.edits...) {
			if err := f.spool(engine.Position(e.At), e.Bytes); err != nil {
				return err
			}
		}
		f.edits = nil
	}
	return nil
}

func (f *walFeeder) spool(at engine.Position, data []byte) error {
	file, err := os.OpenFile(f.spoolPath(at), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(data, int64(at-at.Floor(f.detail.SegmentBytes)))
	return errors.Join(err, file.Truncate(f.detail.SegmentBytes), file.Close(), f.box.Own(file.Name()))
}

func (f *walFeeder) blocksFrom(ctx context.Context, start engine.Position) iter.Seq2[[]byte, error] {
	size := engine.Position(min(f.detail.SegmentBytes, maxBlockBytes))
	return engine.FetchAhead(ctx, int((f.target.End-start+size-1)/size), partsAhead, func(ctx context.Context, i int) ([]byte, error) {
		from := start + engine.Position(i)*size
		return f.readBlock(ctx, from, min(from+size, f.target.End))
	})
}

// readBlock takes the log from the base if that has it, and otherwise from the archive.
func (f *walFeeder) readBlock(ctx context.Context, from, to engine.Position) ([]byte, error) {
	segment := from.Floor(f.detail.SegmentBytes)
	file, err := os.Open(f.path(recoveryDir, baseLogDir, fmt.Sprint(uint64(segment))))
	if errors.Is(err, fs.ErrNotExist) {
		return f.source.Fetch(ctx, engine.RecoveryPart{From: from, To: to})
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	block := make([]byte, to-from)
	_, err = file.ReadAt(block, int64(from-segment))
	return block, err
}
