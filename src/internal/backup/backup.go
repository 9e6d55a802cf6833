// Package backup does the work: a run, which dumps, commits, verifies and prunes; a restore; an export.
// It knows no engine, no store and nothing of Kubernetes.
package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/program"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// Engines are the engines at hand, by the name that endpoints and manifests use.
type Engines map[string]engine.Engine

// Get returns an engine by its name.
func (e Engines) Get(name string) (engine.Engine, error) {
	if found, ok := e[name]; ok {
		return found, nil
	}
	return nil, fault.Errorf(fault.Unsupported, "this version of Holdfast does not know the engine %q", name)
}

// Recoverer returns an engine that has point-in-time recovery.
func (e Engines) Recoverer(name string) (engine.Recoverer, error) {
	found := e[name]
	if wrapper, ok := found.(interface{ Unwrap() engine.Engine }); ok {
		found = wrapper.Unwrap()
	}
	if recoverer, ok := found.(engine.Recoverer); ok {
		return recoverer, nil
	}
	return nil, errNoPointInTime(name)
}

// Service works on one repository.
type Service struct {
	Repository *repository.Repository
	Engines    Engines
	Work       engine.Work
	// Scratch starts the server in which a restore or an export replays the archive.
	Scratch ScratchStarter
	// FreeBytes returns the room in a store that is a file system. It is nil for any other.
	FreeBytes func() int64
}

// begin returns the service for one piece of work, with warnings of its own. It also removes the plain
// data that killed processes have left in the temporary directory.
func (s Service) begin() Service {
	if s.Work.Warnings == nil {
		s.Work.Warnings = &engine.Warnings{}
	}
	if err := program.SweepTempDirs(); err != nil {
		s.Work.Warn(fault.CleanupFailed, "a killed run's temporary files could not be removed: %s", firstOf(err))
	}
	return s
}

// open opens a backup and reads its contents.
func (s Service) open(ctx context.Context, id string, identities repository.Identities) (*repository.Reader, []engine.Database, error) {
	reader, err := s.Repository.Open(ctx, id, identities)
	if err != nil {
		return nil, nil, err
	}
	databases, err := reader.Describe(ctx)
	if fault.Of(err) == fault.Damaged {
		err = fmt.Errorf("%w; Holdfast needs that object, so use another backup, or restore by hand as docs/format.md describes", err)
	}
	return reader, databases, err
}

// damageOr looks for damage behind a load that the server rejected. An object is known to be damaged only
// at its end, and by then its rows may have made another's fail.
func (s Service) damageOr(ctx context.Context, reader *repository.Reader, err error) error {
	if errors.Is(err, engine.ErrRejected) && fault.Of(err) != fault.Damaged {
		damage := reader.CheckObjects(ctx, s.Work.Jobs, s.Work.Meter)
		if reason := fault.Of(damage); reason == fault.Damaged || reason == fault.NoBackup {
			return damage
		}
	}
	return err
}

// pick returns the named database of a backup.
func pick(databases []engine.Database, name string) (engine.Database, error) {
	if i := slices.IndexFunc(databases, func(d engine.Database) bool { return d.Name == name }); i >= 0 {
		return databases[i], nil
	}
	return engine.Database{}, fault.Errorf(fault.InvalidInput, "the backup has no database %q; it has %s", name, namesOf(databases))
}

func namesOf(databases []engine.Database) string {
	return strings.Join(seq.Map(databases, func(d engine.Database) string { return strconv.Quote(d.Name) }), ", ")
}
