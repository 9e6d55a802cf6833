package backup

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/mask"
	"github.com/holdfast-db/holdfast/src/internal/repository"
)

// ExportOptions describe an export.
type ExportOptions struct {
	Choice
	// Database may be empty if the backup has only one.
	Database string
	// Tables, if any, are written alone.
	Tables []string
	// Masker, if set, masks the rows.
	Masker *mask.Masker
}

// Export writes one database of a backup, or some of its tables, as plain SQL.
func (s Service) Export(ctx context.Context, opts ExportOptions, to io.Writer) error {
	s = s.begin()
	c, err := s.choose(ctx, opts.Choice, false)
	if err != nil {
		return err
	}
	wanted := selection{databases: slices.DeleteFunc([]string{opts.Database}, func(name string) bool { return name == "" }), tables: opts.Tables}
	return s.withDump(ctx, &c, opts.Identities, wanted, func(reader *repository.Reader, databases []engine.Database) error {
		return s.export(ctx, reader, databases, opts, to)
	})
}

func (s Service) export(ctx context.Context, reader *repository.Reader, databases []engine.Database, opts ExportOptions, to io.Writer) error {
	if opts.Database == "" && len(databases) > 1 {
		return fault.Errorf(fault.InvalidInput, "name the database to export: the backup has %s", namesOf(databases))
	}
	db, err := pick(databases, cmp.Or(opts.Database, databases[0].Name))
	if err != nil {
		return err
	}
	e, err := s.Engines.Get(reader.Engine)
	if err != nil {
		return err
	}
	how := engine.ExportOptions{Tables: opts.Tables}
	if opts.Masker != nil {
		plans, err := s.maskPlans(ctx, reader, []engine.Database{db}, opts.Tables, opts.Masker)
		if err != nil {
			return err
		}
		how.Mask = plans[0]
	}
	return e.Export(ctx, db, reader, how, to)
}
