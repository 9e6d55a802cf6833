package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/mask"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// planMasking finds all that stops a masked restore, before the target gets anything.
func (s Service) planMasking(ctx context.Context, r *restoreState, opts RestoreOptions) error {
	if opts.Masker == nil {
		return nil
	}
	if err := s.refuseSource(ctx, r); err != nil {
		return err
	}
	databases := seq.Map(r.databaseMoves, func(m databaseMove) engine.Database { return m.db })
	plans, err := s.maskPlans(ctx, r.reader, databases, opts.Tables, opts.Masker)
	for i := range plans {
		r.databaseMoves[i].mask = plans[i]
	}
	return err
}

// refuseSource also refuses a source database that is gone, whose clients would take the copy for it.
func (s Service) refuseSource(ctx context.Context, r *restoreState) error {
	onSource := seq.Find(r.databaseMoves, func(m databaseMove) bool {
		return slices.ContainsFunc(r.databases, func(d engine.Database) bool { return d.Name == m.target })
	})
	if onSource.target == "" {
		return nil
	}
	identity := r.Server.Identity
	if successor, ok := r.server.(engine.Successor); ok {
		catalog, err := s.Repository.Catalog(ctx)
		if err != nil {
			return err
		}
		identity = catalog.IdentityOf(*r.Server, successor.Succeeds)
	}
	if identity != r.reader.Source.Identity {
		return nil
	}
	return fault.Errorf(fault.InvalidInput, "the target is database %q on the server that was backed up, and masked rows never "+
		"take the place of their source; name another server, or give the copy another name", onSource.target)
}

// maskPlans returns a plan for each database.
func (s Service) maskPlans(ctx context.Context, reader *repository.Reader, databases []engine.Database, tables []string,
	masker *mask.Masker,
) (plans []*mask.Plan, err error) {
	described, err := s.describeTables(ctx, reader, databases)
	if err != nil {
		return nil, err
	}
	var problems []string
	for i, db := range databases {
		selected, err := db.Select(tables)
		if err != nil {
			return nil, err
		}
		names := seq.ToMap(selected, func(t engine.Table) (string, bool) { return t.String(), true })
		plan, err := masker.Plan(db.Name, described[i].Tables, func(n mask.TableName) bool {
			return len(tables) == 0 || names[strings.ToValidUTF8(engine.Table{Schema: n.Schema, Name: n.Name}.String(), "?")]
		})
		if plans = append(plans, plan); err != nil {
			problems = append(problems, err.Error())
		}
	}
	if masker.HasShortKey() {
		s.Work.Warn(fault.ShortKey, "the masking key is short enough to be guessed; make one with `openssl rand -base64 32`")
	}
	if unused := masker.Unused(); len(unused) > 0 {
		s.Work.Warn(fault.UnusedPattern, "these masking rules decide on no column, so correct or remove them: %s",
			engine.UpTo(mostNames, seq.Map(unused, strconv.Quote)))
	}
	if len(problems) > 0 {
		return nil, fault.Errorf(fault.NotMasked, "nothing was copied: %s", strings.Join(problems, "; "))
	}
	// Damage can move one column's bytes into another, and shows only at an object's end. Encryption shows it at once.
	if len(reader.Recipients) == 0 {
		err = reader.CheckObjects(ctx, s.Work.Jobs, s.Work.Meter)
	}
	return plans, err
}

func (s Service) describeTables(ctx context.Context, reader *repository.Reader, databases []engine.Database) ([]mask.Database, error) {
	e, err := s.Engines.Get(reader.Engine)
	if err != nil {
		return nil, err
	}
	described := make([]mask.Database, len(databases))
	for i, db := range databases {
		described[i].Name = db.Name
		if described[i].Tables, err = e.DescribeTables(ctx, db, reader); err != nil {
			return nil, fmt.Errorf("read the schema of %q: %w", db.Name, err)
		}
	}
	return described, nil
}

// explainMasked adds what the engine, whose words serve any restore, does not know.
func (o RestoreOptions) explainMasked(err error) error {
	switch {
	case o.Copy != "" && fault.Of(err) == fault.TargetExists:
		target, _ := errors.AsType[moveError](err)
		return fault.Errorf(fault.TargetExists, "database %q has data that this DatabaseCopy did not put there; "+
			"drop it, or give the copy another name with databases[].as", target.move.target)
	case o.Masker != nil && errors.Is(err, engine.ErrRejected) && fault.Of(err) == fault.Failed:
		return fault.Errorf(fault.NotMasked, "%w; if the backup restores unmasked, a result does not fit its column, "+
			"or cannot be as distinct as a unique key demands: give that column another function", err)
	}
	return err
}

// DraftMask writes a first draft of masking rules for a backup's databases, or for the named ones.
func (s Service) DraftMask(ctx context.Context, choice Choice, names []string, to io.Writer) error {
	s = s.begin()
	c, err := s.choose(ctx, choice, false)
	if err != nil {
		return err
	}
	draft := func(reader *repository.Reader, databases []engine.Database) error {
		wanted := databases
		if len(names) > 0 {
			wanted = make([]engine.Database, len(names))
		}
		for i, name := range names {
			if wanted[i], err = pick(databases, name); err != nil {
				return err
			}
		}
		described, err := s.describeTables(ctx, reader, wanted)
		if err != nil {
			return err
		}
		return mask.WriteDraft(to, described)
	}
	return s.withDump(ctx, &c, choice.Identities, selection{databases: names}, draft)
}
