package backup

import (
	"context"
	"io"
	"slices"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
)

// Export writes one database of a backup, or some of its tables, as plain SQL.
// The database may go unnamed if the backup has only one.
func (s Service) Export(ctx context.Context, choice Choice, database string, tables []string, to io.Writer) error {
	s = s.begin()
	c, err := s.choose(ctx, choice, false)
	if err != nil {
		return err
	}
	if c.plan == nil {
		reader, databases, err := s.open(ctx, c.id, choice.Identities)
		if err != nil {
			return err
		}
		return s.export(ctx, reader, databases, database, tables, to)
	}
	wanted := selection{databases: slices.DeleteFunc([]string{database}, func(name string) bool { return name == "" }), tables: tables}
	return s.withReplayedDump(ctx, &c, choice.Identities, wanted, func(reader *repository.Reader, databases []engine.Database) error {
		return s.export(ctx, reader, databases, database, tables, to)
	})
}

func (s Service) export(ctx context.Context, reader *repository.Reader, databases []engine.Database,
	database string, tables []string, to io.Writer,
) error {
	if database == "" {
		if len(databases) > 1 {
			return fault.Errorf(fault.InvalidInput, "name the database to export: the backup has %s", namesOf(databases))
		}
		database = databases[0].Name
	}
	db, err := pick(databases, database)
	if err != nil {
		return err
	}
	e, err := s.Engines.Get(reader.Engine)
	if err != nil {
		return err
	}
	return e.Export(ctx, db, reader, tables, to)
}
