package backup

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/restorespec"
)

// restoreTest is the outcome of a restore on a scratch server in which all rows matched.
type restoreTest struct {
	omissions []engine.Omission
	// seconds do not count the server's start.
	seconds float64
}

// restoreOnScratch restores one database at a time, so the scratch server needs room for the largest.
func (s Service) restoreOnScratch(ctx context.Context, reader *repository.Reader, how Verification) (test restoreTest, err error) {
	for _, d := range reader.Databases {
		if need := restorespec.ScratchBytesFor(d.SourceBytes); how.Mode == Auto && how.Room > 0 && need > how.Room {
			return test, fault.Errorf(fault.TooLarge, "database %q needs about %s of scratch space, and there is %s",
				d.Name, humanize.IBytes(uint64(need)), humanize.IBytes(uint64(how.Room)))
		}
	}
	e, err := s.Engines.Get(reader.Engine)
	if err != nil {
		return test, err
	}
	databases, err := reader.Describe(ctx)
	if err != nil {
		return test, err
	}
	s.Work.Meter.Stage("start a scratch server", 0)
	scratch, err := how.Scratch.Start(ctx, reader.Engine, reader.Source.Flavor, reader.Source.Major)
	if err != nil {
		return test, err
	}
	defer scratch.Stop()
	server, err := e.Connect(ctx, scratch.Endpoint())
	if err != nil {
		return test, fault.Errorf(fault.Failed, "scratch server: %w", err)
	}
	started := time.Now()
	for _, db := range databases {
		omissions, err := s.loadOnScratch(ctx, server, db, reader)
		if err != nil {
			return test, fmt.Errorf("restoring %q on the scratch server: %w", db.Name, suggestMemoryLimit(s.damageOr(ctx, reader, err)))
		}
		test.omissions = append(test.omissions, omissions...)
	}
	test.seconds = secondsSince(started)
	return test, nil
}

// suggestMemoryLimit gives the usual cause of a scratch server that hangs up: a row that its limit has no room for.
func suggestMemoryLimit(err error) error {
	if !errors.Is(err, engine.ErrRejected) && !errors.Is(err, engine.ErrNoRoom) && (fault.Of(err) == fault.Failed || fault.Of(err) == fault.Unreachable) {
		return fmt.Errorf("%w; if the scratch server hung up, it was likely killed, so raise the memory limit", err)
	}
	return err
}

func (s Service) loadOnScratch(ctx context.Context, server engine.Server, db engine.Database, from engine.Source) ([]engine.Omission, error) {
	opts := engine.RestoreOptions{Work: s.Work, Target: "holdfast_scratch", Scratch: true, Options: restorespec.Options{KeepGoing: true}}
	restore, err := server.PrepareRestore(ctx, db, from, opts)
	if err != nil {
		return nil, err
	}
	defer restore.Close()
	err = restore.Load(ctx)
	return restore.Omissions(), err
}
