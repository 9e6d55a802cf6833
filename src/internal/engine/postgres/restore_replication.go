package postgres

import (
	"context"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

const copyRowsRemedy = "restore into another database, and copy the rows that you need from there"

// checkReplication refuses a restore that would stop logical replication from or to the target. A slot and a
// subscription stay with a database that is set aside. And rows that are loaded into a published table go to
// its subscribers, which have rows with those keys already, or lack the table.
func (r *restore) checkReplication(ctx context.Context, t target) error {
	if !t.exists {
		return nil
	}
	var slots, subscriptions []text
	err := r.admin.QueryRow(ctx, `SELECT array(SELECT slot_name::text FROM pg_replication_slots WHERE database = $1 ORDER BY 1),
		array(SELECT subname::text FROM pg_subscription JOIN pg_database d ON d.oid = subdbid WHERE datname = $1 AND subenabled ORDER BY 1)`,
		r.opts.Target).Scan(&slots, &subscriptions)
	_, swaps := r.placement.(*staged)
	switch {
	case err != nil:
		return err
	case swaps && len(slots) > 0:
		return fault.Errorf(fault.Unsupported, "replacing database %q would stop the subscribers that read it through the replication slots %s; "+
			"drop their subscriptions or the slots first, or %s", r.opts.Target, engine.Some(slots), copyRowsRemedy)
	case swaps && len(subscriptions) > 0:
		return fault.Errorf(fault.Unsupported, "replacing database %q would cut it off from its subscriptions %s; "+
			"disable them first, or %s", r.opts.Target, engine.Some(subscriptions), copyRowsRemedy)
	case len(slots) == 0:
		return nil
	}
	publications, err := r.publicationsOfNewTables(ctx)
	if err != nil || len(publications) == 0 {
		return err
	}
	return fault.Errorf(fault.Unsupported, "the publications %s would send the restored rows to subscribers that have them already "+
		"or lack their table, and stop them; %s, or first drop the subscriptions that use the slots %s",
		engine.Some(publications), copyRowsRemedy, engine.Some(slots))
}

func (r *restore) publicationsOfNewTables(ctx context.Context) ([]text, error) {
	c, err := r.server.login.open(ctx, r.opts.Target)
	if err != nil {
		return nil, err
	}
	defer c.close()
	const query, schemaPublicationMajor = `SELECT pubname::text FROM pg_publication WHERE puballtables`, 15
	if r.server.major < schemaPublicationMajor {
		return column[text](ctx, c, query)
	}
	schemas := seq.Map(r.db.tables, func(t storedTable) text { return t.Schema })
	return column[text](ctx, c, query+` OR oid IN (SELECT pnpubid FROM pg_publication_namespace
		JOIN pg_namespace n ON n.oid = pnnspid WHERE nspname = ANY ($1::text[]))`, schemas)
}

// checkSubscriptions refuses to replace a table that a subscription fills, as it would pass the new one over in silence.
func checkSubscriptions(ctx context.Context, c *session, live []liveTable) error {
	subscriptions, err := column[text](ctx, c, `SELECT DISTINCT subname::text FROM pg_subscription s
		JOIN pg_subscription_rel ON srsubid = s.oid WHERE srrelid = ANY ($1)`, liveOIDs(live))
	if err != nil || len(subscriptions) == 0 {
		return err
	}
	return fault.Errorf(fault.Unsupported, "the subscriptions %s fill %s, and would not fill a restored table; drop them first, or %s",
		engine.Some(subscriptions), engine.Some(live), copyRowsRemedy)
}
