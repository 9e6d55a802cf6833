package backup

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/report"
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
			r.Work.Warn(engine.NotBackedUp, "rows of %s were left out: %s", engine.UpTo(mostNames, tables[cause]), cause)
		}
	}
}

// warnOfUnusedExclusions names the patterns that exclude no table of any database.
func (r *run) warnOfUnusedExclusions(databases []engine.Database) {
	excluded := engine.MatchTable(r.ExcludeTableData)
	// A backup does not name partitions. So where one was excluded, any pattern may have done it.
	if hasTable(databases, func(schema string, t engine.Table) bool {
		return slices.Contains(t.OmissionCauses(), engine.Excluded) && !excluded(schema, t.Name)
	}) {
		return
	}
	for _, pattern := range r.ExcludeTableData {
		matches := engine.MatchTable([]string{pattern})
		if !hasTable(databases, func(schema string, t engine.Table) bool { return matches(schema, t.Name) }) {
			r.Work.Warn(report.UnusedPattern, "the pattern %q of tables to exclude matches none; correct or remove it", pattern)
		}
	}
}

// hasTable tests each table. One without a schema is qualified by its database.
func hasTable(databases []engine.Database, test func(schema string, t engine.Table) bool) bool {
	return slices.ContainsFunc(databases, func(db engine.Database) bool {
		return slices.ContainsFunc(db.Tables, func(t engine.Table) bool { return test(cmp.Or(t.Schema, db.Name), t) })
	})
}

// warnNotRemoved reports old data that could not be removed, which fails no backup.
func (r *run) warnNotRemoved(err error) {
	r.Work.Warn(report.PruneFailed, "old data could not be removed: %s", firstOf(err))
}

// firstOf gives the first of several joined errors, which usually have one cause.
func firstOf(err error) string {
	if joined, ok := err.(interface{ Unwrap() []error }); ok && len(joined.Unwrap()) > 1 {
		return fmt.Sprintf("%v (and %d more)", joined.Unwrap()[0], len(joined.Unwrap())-1)
	}
	return err.Error()
}

func (r *run) warnOfConcerns() {
	for _, p := range Concerns(*r.Catalog) {
		r.Work.Warn(p.Reason, "%s", p.Message)
	}
}
