package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"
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
	// inParts says that some database was restored a part at a time.
	inParts bool
}

// testRestore restores one database at a time, so the scratch server needs room for the largest that is not in parts.
func (s Service) testRestore(ctx context.Context, reader *repository.Reader, how Verification, inParts []repository.Total,
) (test restoreTest, err error) {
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
		opts := engine.RestoreOptions{Work: s.Work, Target: "holdfast_scratch", Scratch: true, Options: restorespec.Options{KeepGoing: true}}
		if slices.ContainsFunc(inParts, func(t repository.Total) bool { return t.Name == db.Name }) {
			test.inParts, opts.PartBytes = true, how.partBytes(s.Work.Jobs)
			s.Work.Log.Info("restoring a part at a time", "database", db.Name, "room", humanize.IBytes(uint64(how.Room)))
		}
		omissions, err := loadOnScratch(ctx, server, db, reader, opts)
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

func loadOnScratch(ctx context.Context, server engine.Server, db engine.Database, from engine.Source, opts engine.RestoreOptions,
) ([]engine.Omission, error) {
	restore, err := server.PrepareRestore(ctx, db, from, opts)
	if err != nil {
		return nil, err
	}
	defer restore.Close()
	err = restore.Load(ctx)
	return restore.Omissions(), err
}
