// Package postgres backs up and restores PostgreSQL 14 and later.
//
// pg_dump takes the schema and all that is unusual. The rows of ordinary tables are read here, by
// COPY over several connections that share one snapshot, so that a large table is split between
// them and every row is hashed on its way.
package postgres

import (
	"cmp"
	"context"
	"os"
	"strconv"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// oldestMajor is the first version that reads a range of pages without scanning the whole table.
const oldestMajor = 14

// Engine implements engine.Engine.
type Engine struct {
	// Path lists the only directories in which to look for PostgreSQL's programs. When empty, it is
	// PATH, followed by where the Debian and Red Hat packages put them.
	Path string
}

// server implements engine.Server.
type server struct {
	engine Engine
	login  login
	info   engine.Info
	major  int
	// home is the database for sessions that concern the whole server.
	home    string
	standby bool
}

// Connect implements engine.Engine.
func (e Engine) Connect(ctx context.Context, at endpoint.Endpoint) (engine.Server, error) {
	l, err := newLogin(at)
	if err != nil {
		return nil, err
	}
	s := &server{engine: e, login: l}
	if s.home, err = l.findHome(ctx, cmp.Or(at.Database, os.Getenv("PGDATABASE"))); err != nil {
		return nil, err
	}
	c, err := l.open(ctx, s.home)
	if err != nil {
		return nil, err
	}
	defer c.close()
	if err := s.describe(ctx, c); err != nil {
		return nil, explain(err)
	}
	if s.major < oldestMajor {
		return nil, fault.Errorf(fault.Unsupported, "the server is PostgreSQL %s; Holdfast needs %d or later", s.info.Version, oldestMajor)
	}
	return s, nil
}

func (s *server) describe(ctx context.Context, c *session) error {
	var identified bool
	err := c.QueryRow(ctx, `SELECT current_setting('server_version_num')::int / 10000, current_setting('server_version'),
		pg_is_in_recovery(), has_function_privilege('pg_control_system()', 'EXECUTE')`).
		Scan(&s.major, &s.info.Version, &s.standby, &identified)
	if err != nil {
		return err
	}
	s.info.Flavor, s.info.Major = endpoint.Postgres, strconv.Itoa(s.major)
	s.info.Version, _, _ = strings.Cut(s.info.Version, " ")
	if !identified {
		s.info.Identity = s.login.address()
		return nil
	}
	return c.QueryRow(ctx, `SELECT system_identifier::text FROM pg_control_system()`).Scan(&s.info.Identity)
}

func (s *server) Info() engine.Info { return s.info }

func (s *server) CheckTools(ctx context.Context) error {
	for _, name := range []string{"pg_dump", "pg_restore"} {
		if _, err := s.engine.find(ctx, name, s.major); err != nil {
			return err
		}
	}
	return nil
}
