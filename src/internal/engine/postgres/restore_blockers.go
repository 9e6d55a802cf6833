package postgres

import (
	"context"
	"fmt"

	"github.com/holdfast-db/holdfast/src/internal/engine"
)

// blocker is a session that stands in the way of a replacement.
type blocker struct {
	PID                       int32
	User, Application, Client text
}

func (b blocker) String() string {
	return fmt.Sprintf("%s from %s (pid %d, application %q)", b.User, b.Client, b.PID, b.Application.String())
}

// selectBlockers leaves out autovacuum, which has no user and yields by itself.
const selectBlockers = `SELECT pid, usename::text, coalesce(application_name, ''), coalesce(host(client_addr), 'a local or hidden address')
	FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND usename IS NOT NULL AND `

func sessionsIn(ctx context.Context, c *session, database string) ([]blocker, error) {
	return records[blocker](ctx, c, selectBlockers+`datname = $1`, database)
}

// terminate ends sessions. One that is gone already is no error.
func terminate(ctx context.Context, c *session, blockers []blocker) error {
	for _, b := range blockers {
		if _, err := c.Exec(ctx, `SELECT pg_terminate_backend($1)`, b.PID); err != nil {
			return fmt.Errorf("end the session of %s, which takes pg_signal_backend: %w", b, err)
		}
	}
	return nil
}

// whileTerminating runs work, which waits for sessions to go, and meanwhile ends those that find returns.
func (r *restore) whileTerminating(ctx context.Context, find func(context.Context, *session) ([]blocker, error), work func() error) error {
	c, err := r.server.login.open(ctx, r.admin.Config().Database)
	if err != nil {
		return err
	}
	defer c.close()
	return engine.WhileTerminating(func() error {
		blockers, err := find(ctx, c)
		if err != nil {
			return err
		}
		return terminate(ctx, c, blockers)
	}, work)
}
