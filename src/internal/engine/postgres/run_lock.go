package postgres

import (
	"context"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

func (s *server) Lock(ctx context.Context, name string, work engine.Work) (engine.Lock, error) {
	c, err := s.login.open(ctx, s.home)
	if err != nil {
		return engine.Lock{}, err
	}
	key := lockKey("backup " + name)
	if err := c.lockRun(ctx, key, work); err != nil {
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

// lockRun takes the lock of a run, and says who has it if that takes a wait.
func (c *session) lockRun(ctx context.Context, key int64, work engine.Work) error {
	taken, err := value[bool](ctx, c, `SELECT pg_try_advisory_lock($1)`, key)
	if taken || err != nil {
		return explain(err)
	}
	holders, err := records[lockHolder](ctx, c, `
		SELECT `+lockHolderColumns+` FROM pg_locks JOIN pg_stat_activity USING (pid)
		WHERE locktype = 'advisory' AND granted AND datname = current_database()
			AND (classid::int8 << 32 | objid::int8, objsubid) = ($1, 1)`, key)
	if err != nil {
		return explain(err)
	}
	if len(holders) == 0 {
		return c.lock(ctx, key)
	}
	wait := "the lock of another run, held by " + engine.Some(holders)
	work.Log.Warn("waiting for " + wait)
	if err := c.lock(ctx, key); err != nil {
		return fmt.Errorf("waited for %s: %w", wait, err)
	}
	work.Warn(fault.Waited, "the run had to wait for %s", wait)
	return nil
}

func lockKey(name string) int64 {
	return int64(xxh3.HashString("holdfast "+name) >> 1)
}

// lock takes an advisory lock for the rest of the session.
func (c *session) lock(ctx context.Context, key int64) error {
	err := c.run(ctx, fmt.Sprintf("%s SELECT pg_advisory_lock(%d)", setLockTimeout(engine.LockGrace), key))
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
