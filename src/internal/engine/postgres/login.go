package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/copyformat"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

const maintenanceDatabase = "postgres"

// login opens sessions.
type login struct{ config *pgx.ConnConfig }

func newLogin(at endpoint.Endpoint) (login, error) {
	params := map[string]string{"application_name": "holdfast"}
	if os.Getenv("PGCONNECT_TIMEOUT") == "" {
		params["connect_timeout"] = "15"
	}
	maps.Copy(params, at.Options)
	var hosts, ports []string
	for _, h := range at.Hosts {
		hosts = append(hosts, h.Name)
		if h.Port != 0 {
			ports = append(ports, strconv.Itoa(h.Port))
		} else if len(at.Hosts) > 1 {
			ports = append(ports, "5432")
		}
	}
	maps.Copy(params, map[string]string{
		"host": strings.Join(hosts, ","), "port": strings.Join(ports, ","), "user": at.User, "dbname": at.Database,
		"sslmode": at.TLS.Mode, "sslrootcert": at.TLS.CAFile, "sslcert": at.TLS.CertFile, "sslkey": at.TLS.KeyFile,
	})
	maps.DeleteFunc(params, func(_, v string) bool { return v == "" })

	config, err := pgx.ParseConfig(conninfo(params))
	if err != nil {
		return login{}, fault.With(fault.InvalidInput, err)
	}
	if at.Password != "" {
		config.Password = at.Password
	}
	config.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec
	return login{config}, nil
}

func conninfo(params map[string]string) string {
	escape := strings.NewReplacer(`\`, `\\`, `'`, `\'`)
	pairs := seq.Map(slices.Sorted(maps.Keys(params)), func(key string) string { return key + "='" + escape.Replace(params[key]) + "'" })
	return strings.Join(pairs, " ")
}

func (l login) address() string {
	return endpoint.Host{Name: l.config.Host, Port: int(l.config.Port)}.String()
}

// findHome picks the database for server-wide sessions. Advisory locks hold within one database, so
// it is postgres wherever that is allowed. The database that the user named is tried first, as
// its refusal is the one that they need to see.
func (l login) findHome(ctx context.Context, named string) (string, error) {
	var refusal error
	var home string
	for _, database := range slices.Compact([]string{named, maintenanceDatabase, "template1"}) {
		if database == "" || (home != "" && database != maintenanceDatabase) {
			continue
		}
		err := l.probe(ctx, database)
		switch {
		case err == nil:
			home = database
		case home != "" && sqlState(err) != "":
		case sqlState(err) == invalidCatalogName, database != named && fault.Of(err) == fault.PermissionDenied:
			refusal = cmp.Or(refusal, err)
		default:
			return "", err
		}
	}
	if home == "" {
		return "", refusal
	}
	return home, nil
}

// probe logs in and makes sure that a session stays ours. It changes no setting, since behind
// a pooler in transaction mode that would leak to other clients.
func (l login) probe(ctx context.Context, database string) error {
	first, err := l.dial(ctx, database)
	if err != nil {
		return err
	}
	defer first.close()
	own, err := first.backendPID(ctx)
	if err != nil || own == strconv.FormatUint(uint64(first.PgConn().PID()), 10) {
		return err
	}

	// Something stands between us and the server. A pool hands out either the same backend again,
	// which the second client would get too, or the next one, which the first client would notice.
	second, err := l.dial(ctx, database)
	if err != nil {
		return err
	}
	defer second.close()
	for _, c := range []*session{first, second, second, first} {
		pid, err := c.backendPID(ctx)
		if err != nil {
			return err
		}
		if (pid == own) != (c == first) {
			return fault.Errorf(fault.Unsupported, "%s is a connection pooler in transaction or statement mode, such as PgBouncer, "+
				"which cannot keep a lock or a snapshot; connect to the server itself, or to a pool in session mode", l.address())
		}
	}
	return nil
}

// open returns a session with Holdfast's settings.
func (l login) open(ctx context.Context, database string) (*session, error) {
	c, err := l.dial(ctx, database)
	if err != nil {
		return nil, err
	}
	if err := c.pinSettings(ctx); err != nil {
		c.close()
		return nil, explain(fmt.Errorf("set up a session: %w", err))
	}
	return c, nil
}

func (l login) dial(ctx context.Context, database string) (*session, error) {
	config := l.config.Copy()
	config.Database = database
	c := &session{}
	config.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		c.wire = copyformat.NewWire(r) // of several tries, the last is the one that is kept
		return pgproto3.NewFrontend(c.wire, w)
	}
	var err error
	if c.Conn, err = pgx.ConnectConfig(ctx, config); err != nil {
		return nil, l.explainRefusal(ctx, err)
	}
	return c, nil
}

func (l login) explainRefusal(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("connect to %s: %w", l.address(), context.Cause(ctx))
	}
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return fault.Errorf(fault.Unreachable, "cannot reach %s: %s; check the host, the port, TLS and network policies",
			l.address(), lastCause(err))
	}
	err = serverError{refusal}
	switch {
	case refusal.Code == invalidPassword || strings.Contains(refusal.Message, "authentication failed"):
		return fault.Errorf(fault.AuthenticationFailed, "%w; %s", err, engine.PasswordHint(l.config.Password))
	case refusal.Code == invalidAuthorization, refusal.Code == insufficientPrivilege:
		return fault.With(fault.PermissionDenied, err)
	case refusal.Code == invalidCatalogName:
		return fault.With(fault.DatabaseMissing, err)
	}
	return fault.Errorf(fault.Unreachable, "%s refused the connection: %w", l.address(), err)
}

// lastCause drops the driver's list of attempts, which repeats one cause for each address and TLS mode.
func lastCause(err error) string {
	if connect, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		err = connect.Unwrap()
	}
	lines := strings.Split(err.Error(), "\n")
	return strings.TrimSpace(lines[len(lines)-1])
}
