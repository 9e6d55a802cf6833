package mysql

import (
	"context"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/holdfast-db/holdfast/src/internal/engine"
)

func (s *server) Lock(ctx context.Context, name string, _ engine.Work) (engine.Lock, error) {
	c, err := s.open(ctx, "")
	if err != nil {
		return engine.Lock{}, err
	}
	if err := c.lock(ctx, "backup "+name); err != nil {
		c.close()
		return engine.Lock{}, err
	}
	// A replica shares its primary's identity, but not its locks.
	scope := xxh3.HashString(fmt.Sprintln(s.info.Identity, s.instance, name))
	ping := func(ctx context.Context) error { return c.run(ctx, "DO 0") }
	return engine.Lock{Scope: fmt.Sprintf("%016x", scope), Ping: ping, Release: c.close}, nil
}

// lock takes a named lock for the rest of the session.
func (c *session) lock(ctx context.Context, name string) error {
	row, err := c.row(ctx, fmt.Sprintf("SELECT GET_LOCK(%s, %.0f)", lockName(name), engine.LockGrace.Seconds()))
	if err == nil && row[0] != "1" {
		return engine.LockedBy(c.lockHolder(ctx, name))
	}
	return explain(err)
}

// lockHolder names the session that holds a named lock, or returns "". Another user's shows only its number.
func (c *session) lockHolder(ctx context.Context, name string) string {
	row, err := c.row(ctx, fmt.Sprintf(`SELECT CONCAT('session ', IS_USED_LOCK(%[1]s), COALESCE(
		(SELECT CONCAT(' of ', user, ' from ', host) FROM information_schema.PROCESSLIST WHERE id = IS_USED_LOCK(%[1]s)), ''))`,
		lockName(name)))
	if err != nil {
		return ""
	}
	return row[0]
}

func (c *session) unlock(ctx context.Context, name string) error {
	return c.run(ctx, "DO RELEASE_LOCK("+lockName(name)+")")
}

func lockName(name string) string { return fmt.Sprintf("'holdfast %016x'", xxh3.HashString(name)) }
