package postgres

import "context"

// isEmpty says whether the session's database holds nothing but extensions and the public schema.
func isEmpty(ctx context.Context, c *session) (bool, error) {
	return value[bool](ctx, c, `SELECT NOT EXISTS (SELECT FROM pg_largeobject_metadata) AND NOT EXISTS (
		SELECT FROM (
			SELECT tableoid, oid, relnamespace FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'S', 'f')
			UNION ALL SELECT tableoid, oid, pronamespace FROM pg_proc
			UNION ALL SELECT tableoid, oid, typnamespace FROM pg_type WHERE typtype <> 'b'
			UNION ALL SELECT tableoid, oid, oid FROM pg_namespace WHERE nspname <> 'public'
		) o (class, oid, schema) JOIN pg_namespace n ON n.oid = o.schema
		WHERE `+userSchema+` AND NOT EXISTS (
			SELECT FROM pg_depend d WHERE d.classid = o.class AND d.objid = o.oid AND d.deptype IN ('e', 'i')))`)
}
