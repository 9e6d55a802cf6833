package postgres

import (
	"context"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// drainTimeout is how long a primary that steps down waits for the transactions of its poolers' clients. Its shutdown
// ends those that are still open.
const drainTimeout = 5 * time.Second

// drainPoolers returns once every pooler has paused its clients; see contract.PoolerServing.
func (d *Driver) drainPoolers() {
	const drained = `SELECT NOT EXISTS (SELECT FROM pg_stat_activity WHERE usename IN ($1, $2) AND application_name = $3)`
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	roles := d.config.Roles(contract.PoolerAccount)
	d.mode.draining = true
	if d.configure(ctx) == nil {
		_ = d.await(ctx, drained, roles.Own, roles.Alternate, contract.PoolerServing) // the shutdown follows either way
	}
}
