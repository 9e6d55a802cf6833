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
		return engine.ErrLocked
	}
	return explain(err)
}
