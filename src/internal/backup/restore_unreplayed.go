package backup

import (
	"context"
	"fmt"
	"slices"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// unreplayed are the databases and tables that a replay has had to do without.
type unreplayed []engine.Omission

func unreplayedOn(ctx context.Context, server engine.Server) (unreplayed, error) {
	if loader, ok := server.(engine.DumpLoader); ok {
		return loader.Unreplayed(ctx)
	}
	return nil, nil
}

// checkDatabases refuses a database that the user has named, and warns of one that a backup of that time might hold.
func (u unreplayed) checkDatabases(c chosen, wanted selection, work engine.Work) error {
	for _, o := range seq.Filter(u, func(o engine.Omission) bool { return o.Kind == engine.DatabaseKind }) {
		switch {
		case slices.Contains(wanted.databases, o.Name):
			return fault.Errorf(fault.InvalidInput, "database %q cannot be restored to that time: %s", o.Name, o.Cause)
		case len(wanted.databases) == 0 && (len(c.databases) == 0 || slices.Contains(c.databases, o.Name)):
			work.Warn(fault.NotRestored, "database %q is not restored: %s", o.Name, o.Cause)
		}
	}
	return nil
}

// lostIn returns the wanted tables of those databases that lack rows, other than by the user's own wish.
func (u unreplayed) lostIn(databases []string, wanted selection) ([]engine.Omission, error) {
	lost := seq.Filter(u, func(o engine.Omission) bool {
		named := func(name string) bool {
			_, err := engine.Database{Tables: []engine.Table{{Name: o.Name}}}.Select([]string{name})
			return err == nil
		}
		return o.InDatabase() && o.Cause != engine.Excluded && slices.Contains(databases, o.Database) &&
			(len(wanted.tables) == 0 || slices.ContainsFunc(wanted.tables, named))
	})
	if len(lost) == 0 || wanted.keepGoing {
		return lost, nil
	}
	causes := seq.Map(lost, func(o engine.Omission) string {
		return fmt.Sprintf("%s cannot be replayed, as %s", o.Qualified(), o.Cause)
	})
	return nil, fault.Errorf(fault.ReplayMismatch, "%s; a restore that keeps going brings the other tables back, and so does one "+
		"that names them", engine.UpTo(3, causes))
}

// markExcluded gives a dump of the scratch server the exclusions of the base.
func (u unreplayed) markExcluded(db engine.Database) {
	for i, t := range db.Tables {
		excluded := func(o engine.Omission) bool {
			return o.Cause == engine.Excluded && o.Database == db.Name && o.Name == t.Name
		}
		if slices.ContainsFunc(u, excluded) {
			db.Tables[i].Omitted = engine.Excluded
		}
	}
}
