package postgres

import (
	"context"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/holdfast-db/holdfast/src/internal/engine"
)

func (s *server) Lock(ctx context.Context, name string, _ engine.Work) (engine.Lock, error) {
	c, err := s.login.open(ctx, s.home)
	if err != nil {
		return engine.Lock{}, err
	}
	key := lockKey("backup " + name)
	if err := c.lock(ctx, key); err != nil {
		c.close()
		return engine.Lock{}, err
	}
	// A standby shares its primary's identity, but not its locks.
	instance, err := value[string](ctx, c, `SELECT CASE WHEN pg_is_in_recovery() THEN pg_postmaster_start_time()::text ELSE 'primary' END`)
	if err != nil {
		c.close()
		return engine.Lock{}, explain(err)
	}
	scope := xxh3.HashString(fmt.Sprintln(s.info.Identity, instance, s.home, key))
	return engine.Lock{Scope: fmt.Sprintf("%016x", scope), Ping: c.Ping, Release: c.close}, nil
}

func lockKey(name string) int64 {
	return int64(xxh3.HashString("holdfast "+name) >> 1)
}

// lock takes an advisory lock for the rest of the session.
func (c *session) lock(ctx context.Context, key int64) error {
	err := c.run(ctx, fmt.Sprintf("SET LOCAL lock_timeout = %d; SELECT pg_advisory_lock(%d)", engine.LockGrace.Milliseconds(), key))
	if sqlState(err) == lockNotAvailable {
		return engine.LockedBy(c.lockHolder(ctx, key))
	}
	return explain(err)
}

// lockHolder names the session that holds an advisory lock, or returns "". Another user's shows no address.
func (c *session) lockHolder(ctx context.Context, key int64) string {
	holder, _ := value[string](ctx, c, fmt.Sprintf(`SELECT concat('session ', l.pid, ' of ' || a.usename,
			' from ' || host(a.client_addr), ', connected since ' || date_trunc('second', a.backend_start))
		FROM pg_locks l LEFT JOIN pg_stat_activity a USING (pid)
		WHERE l.locktype = 'advisory' AND l.granted AND l.objsubid = 1 AND (l.classid::int8 << 32 | l.objid::int8) = %d
			AND l.database = (SELECT oid FROM pg_database WHERE datname = current_database())`, key))
	return holder
}
