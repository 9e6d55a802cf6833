package postgres

import (
	"context"
	"fmt"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// dumpCheck is something that would fail a dump, or give one that cannot be restored.
type dumpCheck struct {
	reason fault.Reason
	// message is a format for the list of what the query finds, and then the user's name.
	message string
	// query may use the tables read and omitted, each a column of OIDs.
	query string
}

var dumpChecks = []dumpCheck{
	{
		fault.Unsupported,
		"the database has the extension %s, whose tables Holdfast cannot restore; back it up with the extension's own tools%.0s",
		`SELECT extname::text FROM pg_extension WHERE extname IN ('timescaledb', 'citus')`,
	},
	{
		// A grant on columns is not enough: it covers neither ctid nor LOCK TABLE.
		fault.PermissionDenied,
		"permission denied for %s; grant pg_read_all_data to %q",
		`SELECT n.nspname || '.' || c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
			WHERE c.relkind IN ('r', 'p', 'S') AND ` + userSchema + ` AND ` + notInExtension + ` AND NOT ` + mayRead,
	},
	{
		fault.PermissionDenied,
		"row security hides rows of %s; run ALTER ROLE %q BYPASSRLS",
		`SELECT oid::regclass::text FROM read WHERE row_security_active(oid)`,
	},
	{
		fault.PermissionDenied,
		"permission denied for large objects %s, which pg_read_all_data does not cover; make %q a member of their owner",
		`SELECT oid || ' (owned by ' || pg_get_userbyid(lomowner) || ')' FROM pg_largeobject_metadata
			WHERE NOT (current_setting('is_superuser')::bool OR current_setting('lo_compat_privileges')::bool OR EXISTS (
				SELECT FROM aclexplode(coalesce(lomacl, acldefault('L', lomowner)))
				WHERE privilege_type = 'SELECT' AND CASE grantee WHEN 0 THEN true ELSE pg_has_role(grantee, 'USAGE') END))`,
	},
	{
		fault.InvalidInput,
		"the backup could not be restored, as rows would refer to data that is excluded: %s; exclude both tables or neither%.0s",
		`SELECT DISTINCT r.oid::regclass || ' has a foreign key to ' || k.confrelid::regclass
			FROM pg_constraint k JOIN read r ON r.oid = k.conrelid OR k.conrelid IN (SELECT pg_partition_ancestors(r.oid))
			WHERE k.contype = 'f' AND k.convalidated AND k.confrelid IN (SELECT oid FROM omitted)`,
	},
}

func (s *server) CheckDump(ctx context.Context, database string, opts engine.DumpOptions) error {
	c, err := s.login.open(ctx, database)
	if err != nil {
		return err
	}
	defer c.close()
	relations, err := listRelations(ctx, c)
	if err != nil {
		return explain(fmt.Errorf("list tables: %w", err))
	}
	var read, omitted []relation
	for _, t := range groupTables(relations, opts.ExcludeTableData, s.standby) {
		read, omitted = append(read, t.read...), append(omitted, t.omitted...)
	}
	const with = `WITH read AS (SELECT unnest($1::oid[]) oid), omitted AS (SELECT unnest($2::oid[]) oid) `
	for _, o := range dumpChecks {
		found, err := column[text](ctx, c, with+o.query+" ORDER BY 1", oidsOf(read), oidsOf(omitted))
		if err != nil {
			return explain(fmt.Errorf("check privileges: %w", err))
		}
		if len(found) > 0 {
			return fault.Errorf(o.reason, o.message, engine.Some(found), s.login.config.User)
		}
	}
	configuration, err := listConfigurationTables(ctx, c, opts.ExcludeTableData, s.standby)
	if err != nil {
		return explain(err)
	}
	configuration.warn(opts.Work, database, s.login.config.User)
	return nil
}
