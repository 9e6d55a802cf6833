package backup

import (
	"context"
	"io"

	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// Export writes one database of a backup, or some of its tables, as plain SQL.
// The database may go unnamed if the backup has only one.
func (s Service) Export(ctx context.Context, choice Choice, database string, tables []string, to io.Writer) error {
	s = s.begin()
	reader, databases, err := s.open(ctx, choice)
	if err != nil {
		return err
	}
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
