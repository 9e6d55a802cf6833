package mysql

import (
	"context"
	"fmt"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// checkReadable fails unless the user sees all of a database. The server hides triggers, events and
// routines from one who lacks the privilege, and says nothing.
func checkReadable(ctx context.Context, c *session, flavor, database string) error {
	g, err := readGrants(ctx, c)
	if err != nil {
		return err
	}
	if err := g.require("to read all of the database", database, "SELECT", "SHOW VIEW", "TRIGGER", "EVENT"); err != nil {
		return err
	}
	routine := []string{"EXECUTE", "ALTER ROUTINE", "CREATE ROUTINE", "SHOW CREATE ROUTINE"}
	switch {
	case len(g.missing(database, routine...)) < len(routine), g.global("SELECT", "SHOW_ROUTINE"):
	case flavor == mySQL:
		return g.denied("to see the database's routines", "SHOW_ROUTINE", "*.*")
	case c.run(ctx, "DO (SELECT 1 FROM mysql.proc LIMIT 1)") != nil:
		return g.denied("to see the database's routines", "SELECT", "mysql.proc")
	}
	return nil
}

func (s *server) CheckDump(ctx context.Context, database string, _ engine.DumpOptions) error {
	c, err := s.open(ctx, database)
	if err != nil {
		return err
	}
	defer c.close()
	if err := checkReadable(ctx, c, s.info.Flavor, database); err != nil {
		return explain(err)
	}
	programs, err := listPrograms(ctx, c, database)
	// Only a routine can be listed and yet be unreadable. One that has been dropped since is no obstacle.
	for _, routine := range seq.Filter(programs, definition.isRoutine) {
		if err := routine.read(ctx, c, database); err != nil && !isCode(err, unknownRoutine) {
			return explain(fmt.Errorf("read the definition of %s: %w", routine, err))
		}
	}
	return explain(err)
}
