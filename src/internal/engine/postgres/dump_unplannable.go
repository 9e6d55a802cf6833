package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// findUnplannable returns the relations on which the server cannot plan a query. The planner inlines the SQL
// functions in a table's indexes and statistics, and one whose body needs the search path fails it. Such a
// relation is read whole, by the form of COPY that needs no plan.
func findUnplannable(ctx context.Context, c *session, relations []relation) (map[uint32]bool, error) {
	suspects, err := column[uint32](ctx, c, `
		SELECT DISTINCT e.relation FROM (
			SELECT 'pg_class'::regclass, indexrelid, indrelid FROM pg_index WHERE indexprs IS NOT NULL OR indpred IS NOT NULL
			UNION ALL SELECT tableoid::regclass, oid, stxrelid FROM pg_statistic_ext) e (class, oid, relation)
		JOIN pg_depend ON classid = class AND objid = e.oid AND refclassid IN ('pg_proc'::regclass, 'pg_operator'::regclass)
		WHERE e.relation = ANY ($1)`, oidsOf(relations))
	if err != nil {
		return nil, fmt.Errorf("list the indexes on expressions: %w", err)
	}
	unplannable := map[uint32]bool{}
	for _, r := range seq.Filter(relations, func(r relation) bool { return slices.Contains(suspects, r.OID) }) {
		err := c.temporarily(ctx, func() error { return c.run(ctx, readSettings+"EXPLAIN SELECT FROM ONLY "+r.name().sql()) })
		if unlessRefusal(err) != nil {
			return nil, fmt.Errorf("table %s: %w", r.name(), err)
		}
		unplannable[r.OID] = err != nil
	}
	return unplannable, nil
}
