package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// staged loads into a database of its own, closed to others, and then renames it.
type staged struct {
	*restore
	name     string
	sessions pool
	// properties are those that the restored database gets.
	properties properties
}

func (s *staged) load(ctx context.Context, l *loader) error {
	if err := s.chooseProperties(ctx); err != nil {
		return err
	}
	if err := s.create(ctx); err != nil {
		return err
	}
	defer func() { s.sessions.close() }()
	if err := s.connect(ctx); err != nil {
		return err
	}
	c := s.sessions[0]
	if err := s.stubCollations(ctx, c); err != nil {
		return err
	}
	l.sessions = s.sessions
	if err := l.load(ctx); err != nil {
		return err
	}
	if err := l.finish(ctx); err != nil || s.opts.Scratch {
		return err
	}
	return s.applySettings(ctx, c, s.name, s.properties.Settings)
}

func (s *staged) chooseProperties(ctx context.Context) error {
	s.properties = s.db.Properties.withRoles(func(name text) bool { return !slices.Contains(s.absentRoles, name) })
	if s.opts.OwnAll {
		s.properties = s.properties.forOwner(s.owner())
	}
	var exists, mayGive bool
	err := s.admin.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_database WHERE datname = $1),
		EXISTS (SELECT FROM pg_roles WHERE rolname = $2 AND pg_has_role(oid, 'USAGE'))`, s.opts.Target, s.properties.Owner).Scan(&exists, &mayGive)
	switch {
	case err != nil:
		return err
	case exists:
		existing, err := readProperties(ctx, s.admin, s.opts.Target)
		s.properties = s.properties.inPlaceOf(existing)
		return err
	case !mayGive:
		s.opts.Warn(fault.RestoredDifferently, "database %q belongs to the restoring user, who is no member of its owner %q",
			s.opts.Target, s.properties.Owner)
		s.properties.Owner = s.user.Name
	}
	return nil
}

// create keeps the encoding, on which the rows depend, and falls back from a locale that the server lacks.
func (s *staged) create(ctx context.Context) error {
	if err := s.drop(ctx); err != nil {
		return fmt.Errorf("drop what an earlier restore left: %w", err)
	}
	want := s.db.Locale
	create := fmt.Sprintf("CREATE DATABASE %s TEMPLATE template0 OWNER %s ENCODING %s",
		quote(s.name), quote(s.properties.Owner), literal(want.Encoding))
	refusal := s.admin.run(ctx, create+want.clause(s.server.major))
	err := refusal
	for _, fallback := range []string{"", locale{Collate: "C", Ctype: "C", Provider: "c"}.clause(s.server.major)} {
		if isRefusal(err) {
			err = s.admin.run(ctx, create+fallback)
		}
	}
	if err != nil {
		return fmt.Errorf("create a staging database: %w", err)
	}
	if refusal != nil {
		s.localeDiffers = true
		s.opts.Warn(s.reason(fault.RestoredDifferently), "the server lacks the source's locale %q, so text in %q may sort differently: %s",
			cmp.Or(want.Name, want.Collate), s.db.name, causeOf(refusal))
	}
	return s.admin.statements(ctx, "REVOKE ALL ON DATABASE "+quote(s.name)+" FROM PUBLIC")
}

// clause is the locale in CREATE DATABASE's terms. A server without the provider refuses it.
func (l locale) clause(major int) string {
	clause := " LC_COLLATE " + literal(l.Collate) + " LC_CTYPE " + literal(l.Ctype)
	switch {
	case l.Provider == "i" && l.ICURules != "":
		return clause + " LOCALE_PROVIDER icu ICU_LOCALE " + literal(l.Name) + " ICU_RULES " + literal(l.ICURules)
	case l.Provider == "i":
		return clause + " LOCALE_PROVIDER icu ICU_LOCALE " + literal(l.Name)
	case l.Provider == "b":
		return clause + " LOCALE_PROVIDER builtin BUILTIN_LOCALE " + literal(l.Name)
	case major >= 15:
		return clause + " LOCALE_PROVIDER libc"
	}
	return clause
}

// connect opens as many sessions as the server allows, up to the number of jobs. They do not wait for
// the disk: the swap's commit flushes all that came before it.
func (s *staged) connect(ctx context.Context) error {
	for len(s.sessions) < max(s.opts.Jobs, 1) {
		c, err := s.server.login.open(ctx, s.name)
		if err != nil && len(s.sessions) > 0 && ctx.Err() == nil {
			s.opts.Warn(fault.FewerConnections, "the restore goes on with fewer connections: %v", err)
			break
		} else if err != nil {
			return err
		}
		s.sessions = append(s.sessions, c)
		if err := c.run(ctx, setEncoding(s.db.Locale.Encoding)+"SET synchronous_commit = off"); err != nil {
			return err
		}
	}
	return nil
}

// stubCollations lets a scratch server stand in for one with more locales. No row depends on them.
func (s *staged) stubCollations(ctx context.Context, c *session) error {
	if !s.opts.Scratch {
		return nil
	}
	missing, err := column[text](ctx, c, `SELECT name FROM unnest($1::text[]) name
		WHERE to_regcollation('pg_catalog.' || quote_ident(name)) IS NULL`, s.db.Collations)
	for _, name := range missing {
		s.localeDiffers = true
		s.notes.Add(fault.ScratchDiffers, collationNote, name.String())
		if err := c.statements(ctx, "CREATE COLLATION pg_catalog."+quote(name)+` FROM "C"`); err != nil {
			return err
		}
	}
	return err
}

func (s *staged) commit(ctx context.Context, mark *engine.Mark) ([]string, error) {
	var displaced string
	err := engine.WaitForSessions(ctx, s.opts, fmt.Sprintf("database %q", s.opts.Target), func() (blockers []blocker, err error) {
		if blockers, err = sessionsIn(ctx, s.admin, s.opts.Target); err != nil || len(blockers) > 0 && !s.opts.Disconnect {
			return blockers, err
		}
		displaced, err = s.swap(ctx, mark)
		if sqlState(err) == objectInUse {
			if blockers, _ = sessionsIn(ctx, s.admin, s.opts.Target); len(blockers) > 0 {
				return blockers, nil
			}
		}
		return nil, err
	})
	if err != nil || displaced == "" {
		return nil, err
	}
	held, err := s.server.contentsOf(ctx, displaced)
	if err == nil && held.empty() && !held.extensions && s.admin.run(ctx, "DROP DATABASE "+quote(displaced)) == nil {
		return nil, nil
	}
	return []string{displaced}, nil
}

// swap renames both databases in one transaction. A rename keeps new sessions out while it waits for
// the old ones to end, so there is no ALLOW_CONNECTIONS for a crash to leave switched off.
func (s *staged) swap(ctx context.Context, mark *engine.Mark) (displaced string, err error) {
	name := s.opts.Target
	taken, err := column[string](ctx, s.admin, `SELECT datname::text FROM pg_database`)
	if err != nil {
		return "", err
	}
	var sql string
	if slices.Contains(taken, name) {
		if err := s.mayDisplace(ctx); err != nil {
			return "", err
		}
		displaced = engine.DatedName(name, maxName, time.Now(), taken)
		sql = fmt.Sprintf("ALTER DATABASE %s RENAME TO %s;", quote(name), quote(displaced))
	}
	sql += fmt.Sprintf("ALTER DATABASE %s RENAME TO %s;", quote(s.name), quote(name)) +
		s.properties.grantOn(name) + commentOn(name, s.properties.Comment, mark)

	inTheWay := func(ctx context.Context, c *session) ([]blocker, error) {
		return records[blocker](ctx, c, selectBlockers+`(datname = $1 OR datname = $2 AND $3)`, s.name, name, s.opts.Disconnect)
	}
	if err := s.whileTerminating(ctx, inTheWay, func() error { return s.admin.run(ctx, sql) }); err != nil {
		return "", fmt.Errorf("put the restored database in place: %w", err)
	}
	return displaced, nil
}

// mayDisplace looks again, as the target may have been made or filled while the restore was loading.
func (s *staged) mayDisplace(ctx context.Context) error {
	if s.opts.Replace && !s.db.partial {
		return nil
	}
	held, err := s.server.contentsOf(ctx, s.opts.Target)
	if err == nil && !held.empty() {
		return engine.TargetExists(s.opts.Target)
	}
	return err
}

func (s *staged) close(ctx context.Context) {
	if s.committed {
		return
	}
	if err := s.drop(ctx); err != nil {
		s.opts.Warn(fault.CleanupFailed, "the staging database %s is left, and the next restore to this target drops it: %v", s.name, err)
	}
}

func (s *staged) drop(ctx context.Context) error {
	return s.admin.run(ctx, "DROP DATABASE IF EXISTS "+quote(s.name)+" WITH (FORCE)")
}
