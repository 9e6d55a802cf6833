package backup

import (
	"fmt"
	"maps"
	"slices"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// warnOfOmittedRows gives one warning for each cause, other than the user's own wish.
func (r *run) warnOfOmittedRows(databases []engine.Database) {
	tables := map[string][]string{}
	for _, db := range databases {
		for _, t := range db.Tables {
			for _, cause := range t.OmissionCauses() {
				tables[cause] = append(tables[cause], db.Name+"."+t.String())
			}
		}
	}
	for _, cause := range slices.Sorted(maps.Keys(tables)) {
		if cause == engine.Excluded {
			r.Work.Log.Info("rows were left out on request", "tables", engine.UpTo(mostNames, tables[cause]))
		} else {
			r.Work.Warn(fault.NotBackedUp, "rows of %s were left out: %s", engine.UpTo(mostNames, tables[cause]), cause)
		}
	}
}

func (r *run) warnOfUnmatchedPatterns(databases []engine.Database) {
	for _, pattern := range r.ExcludeTableData {
		if !slices.ContainsFunc(databases, func(db engine.Database) bool { return db.HasTable(pattern) }) {
			r.Work.Warn(fault.UnusedPattern,
				"the excludeTableData pattern %q matches no table, so it excluded nothing; correct or remove it", pattern)
		}
	}
}

// warnNotRemoved reports old data that could not be removed, which fails no backup.
func (r *run) warnNotRemoved(err error) {
	r.Work.Warn(fault.PruneFailed, "old data could not be removed: %s", firstOf(err))
}

// firstOf gives the first of several joined errors, which usually have one cause.
func firstOf(err error) string {
	if joined, ok := err.(interface{ Unwrap() []error }); ok && len(joined.Unwrap()) > 1 {
		return fmt.Sprintf("%v (and %d more)", joined.Unwrap()[0], len(joined.Unwrap())-1)
	}
	return err.Error()
}

func (r *run) warnOfCatalog() {
	for _, p := range CatalogWarnings(*r.Catalog) {
		r.Work.Warn(p.Reason, "%s", p.Message)
	}
}
