package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// configurationTables are the tables and sequences in which extensions keep their users' data, such as
// cron.job. pg_dump takes those. On a managed server they belong to the provider, and nobody can give the
// backup's user more rights on them, so what that user cannot read is left out and does not fail the backup.
type configurationTables struct {
	excludable []relationName
	// excluded fit a pattern of the user's. The user may not read denied, and no standby can read unlogged.
	excluded, denied, unlogged []relationName
	// filtered are those of which row security may show the user only some rows.
	filtered []relationName
}

func listConfigurationTables(ctx context.Context, c *session, exclude []string, standby bool) (configurationTables, error) {
	type found struct {
		Schema, Name                           text
		Table, Readable, Unlogged, RowSecurity bool
	}
	relations, err := records[found](ctx, c, `
		SELECT n.nspname::text, c.relname::text, c.relkind = 'r', coalesce(`+mayRead+`, false),
			c.relpersistence = 'u', row_security_active(c.oid)
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.relkind IN ('r', 'S') AND `+extensionConfiguration+` ORDER BY 1, 2`)
	if err != nil {
		return configurationTables{}, fmt.Errorf("list the tables of extensions: %w", err)
	}
	var t configurationTables
	isExcluded := engine.MatchTable(exclude)
	for _, r := range relations {
		name := relationName{r.Schema, r.Name}
		// A pattern never costs a sequence its value, but it ends the warning about one that cannot be read.
		excludable := r.Table || !r.Readable
		if excludable {
			t.excludable = append(t.excludable, name)
		}
		switch {
		case excludable && isExcluded(r.Schema.String(), r.Name.String()):
			t.excluded = append(t.excluded, name)
		case !r.Readable:
			t.denied = append(t.denied, name)
		case r.Unlogged && standby:
			t.unlogged = append(t.unlogged, name)
		case r.RowSecurity:
			t.filtered = append(t.filtered, name)
		}
	}
	return t, nil
}

// exclusions returns pg_dump's patterns for those that it must not read.
func (t configurationTables) exclusions() []string {
	return seq.Map(slices.Concat(t.excluded, t.denied, t.unlogged), relationName.sql)
}

func (t configurationTables) warn(work engine.Work, database, user string) {
	if len(t.denied) > 0 {
		work.Warn(fault.NotBackedUp, "the backup of %q leaves out the data of %s, which an extension owns and "+
			"the user may not read; grant pg_read_all_data to %q, or list it in excludeTableData",
			database, engine.Some(t.denied), user)
	}
	if len(t.unlogged) > 0 {
		work.Warn(fault.NotBackedUp, "the backup of %q leaves out the data of %s: %s",
			database, engine.Some(t.unlogged), unloggedOnStandby)
	}
	if len(t.filtered) > 0 {
		work.Warn(fault.NotBackedUp, "the backup of %q has only those rows of %s that the extension's row security "+
			"shows to the user; to include all, run ALTER ROLE %q BYPASSRLS", database, engine.Some(t.filtered), user)
	}
}
