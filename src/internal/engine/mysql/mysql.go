// Package mysql backs up and restores MySQL 8.0 and later, and MariaDB 10.6 and later.
//
// It needs none of the vendor's tools. Definitions come from SHOW CREATE, and rows from SELECTs by
// key range, over several connections whose snapshots began at one moment.
package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// The flavors, named as their stock images.
const (
	mySQL   = "mysql"
	mariaDB = "mariadb"
)

var oldest = map[string]release{mySQL: {mySQL, 8, 0, 17}, mariaDB: {mariaDB, 10, 6, 0}}

// Engine implements engine.Engine.
type Engine struct {
	// Path lists the only directories in which to look for a scratch server's programs. When empty,
	// it is PATH, followed by where packages put them.
	Path string
}

// release is a server's version.
type release struct {
	flavor              string
	major, minor, patch int
}

var versionNumber = regexp.MustCompile(`(\d+)\.(\d+)\.(\d+)`)

func parseRelease(version string) release {
	r := release{flavor: mySQL}
	if strings.Contains(version, "MariaDB") {
		r.flavor = mariaDB
	}
	if match := versionNumber.FindStringSubmatch(version); match != nil {
		r.major, r.minor, r.patch = int(number(match[1])), int(number(match[2])), int(number(match[3]))
	}
	return r
}

func (r release) String() string { return fmt.Sprintf("%d.%d.%d", r.major, r.minor, r.patch) }

// tag is the stock image's. From 9 on, MySQL has one line of releases for each major version.
func (r release) tag() string {
	if r.flavor == mySQL && r.major > 8 {
		return strconv.Itoa(r.major)
	}
	return fmt.Sprintf("%d.%d", r.major, r.minor)
}

// oldestName names a release as the oldest that will do.
func (r release) oldestName() string {
	if r.patch > 0 {
		return r.String()
	}
	return r.tag()
}

func (r release) before(other release) bool {
	return cmp.Or(r.major-other.major, r.minor-other.minor, r.patch-other.patch) < 0
}

// server implements engine.Server.
type server struct {
	login    login
	info     engine.Info
	instance string
	// waiting are restored views that read a database which a later Commit may yet bring.
	waiting []waitingView
	// uncommitted are the restores that have been prepared, and neither committed nor closed.
	uncommitted []*restore
	// writersBlocked is how long the dumps of this run have kept writers waiting.
	writersBlocked time.Duration
	// unsplittable are the tables whose key ranges did not add up to all rows in an earlier try.
	unsplittable []tableName
}

// Connect implements engine.Engine.
func (e Engine) Connect(ctx context.Context, at endpoint.Endpoint) (engine.Server, error) {
	candidates, err := logins(at)
	if err != nil {
		return nil, err
	}
	var failures []error
	for _, l := range candidates {
		c, err := l.open(ctx)
		if err == nil {
			return describeServer(ctx, l, c)
		}
		if failures = append(failures, err); fault.Of(err) != fault.Unreachable {
			return nil, err
		}
	}
	return nil, errors.Join(failures...)
}

func describeServer(ctx context.Context, l login, c *session) (engine.Server, error) {
	defer c.close()
	row, err := c.row(ctx, "SELECT VERSION()")
	if err != nil {
		return nil, explain(err)
	}
	r := parseRelease(row[0])
	if r.before(oldest[r.flavor]) {
		return nil, fault.Errorf(fault.Unsupported, "the server is %s %s; Holdfast needs %s or later", r.flavor, r,
			oldest[r.flavor])
	}
	s := &server{login: l, instance: c.instance}
	s.info = engine.Info{Flavor: r.flavor, Major: r.tag(), Version: r.String()}
	if err := s.identify(ctx, c); err != nil {
		return nil, explain(err)
	}
	return s, nil
}

// open opens a session, in a database if one is named.
func (s *server) open(ctx context.Context, database string) (*session, error) {
	c, err := s.login.open(ctx)
	if err != nil {
		return nil, err
	}
	if c.instance != s.instance {
		err = fault.Errorf(fault.Unreachable, "%s has led to two different servers; all connections must reach the same one, "+
			"so do not use an address that balances over several", s.login.host)
	} else if database != "" {
		err = c.run(ctx, "USE "+quote(database))
	}
	if err != nil {
		c.close()
		return nil, explain(err)
	}
	return c, nil
}

// openUpTo adds sessions until there are count, or the server allows no more.
func (s *server) openUpTo(ctx context.Context, sessions []*session, count int, database string, work engine.Work) []*session {
	for len(sessions) < count {
		c, err := s.open(ctx, database)
		if err != nil {
			if ctx.Err() == nil {
				work.Warn(fault.FewerConnections, "going on with fewer than %d connections: %v", count, err)
			}
			break
		}
		sessions = append(sessions, c)
	}
	return sessions
}

func (s *server) Info() engine.Info { return s.info }

// CheckTools passes, as a dump takes no tool.
func (s *server) CheckTools(context.Context) error { return nil }

// systemDatabases are the server's own, and those of the operators of managed servers.
var systemDatabases = []string{
	"mysql", "sys", "information_schema", "performance_schema", "mysql_innodb_cluster_metadata", "ndbinfo",
	"innodb", "rdsadmin", "lost+found", "#mysql50#lost+found",
}

var stagingName = regexp.MustCompile(engine.StagingPattern)

// isOwnDatabase says whether a database belongs to the server or to a restore, and not to a user.
func isOwnDatabase(name string) bool {
	return slices.Contains(systemDatabases, name) || stagingName.MatchString(name)
}

func (s *server) Databases(ctx context.Context, names []string, work engine.Work) ([]engine.Size, error) {
	c, err := s.open(ctx, "")
	if err != nil {
		return nil, err
	}
	defer c.close()
	if len(names) == 0 {
		if names, err = c.column(ctx, "SHOW DATABASES"); err != nil {
			return nil, explain(err)
		}
		names = slices.DeleteFunc(names, isOwnDatabase)
	}
	sizes := make([]engine.Size, len(names))
	for i, name := range names {
		if err := c.run(ctx, "USE "+quote(name)); err != nil {
			return nil, explain(err)
		}
		var row []string
		// The server opens each table to measure it.
		err := waitObserver{server: s, database: name, work: work}.observe(ctx, c, func() (err error) {
			row, err = c.row(ctx, "SELECT SUM(data_length + index_length) FROM information_schema.TABLES WHERE table_schema = "+literal(name))
			return err
		})
		if err != nil {
			return nil, explain(err)
		}
		sizes[i] = engine.Size{Name: name, Bytes: number(row[0])}
	}
	return sizes, nil
}
