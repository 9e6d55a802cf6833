package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// providerDatabases belong to the operators of managed servers.
var providerDatabases = []string{
	"rdsadmin", "cloudsqladmin", "alloydbadmin", "alloydbmetadata", "azure_maintenance", "azure_sys", "_aiven", "_dodb",
}

func (s *server) Databases(ctx context.Context, names []string, work engine.Work) ([]engine.Size, error) {
	c, err := s.login.open(ctx, s.home)
	if err != nil {
		return nil, err
	}
	defer c.close()
	if len(names) == 0 {
		if names, err = s.discover(ctx, c, work); err != nil {
			return nil, explain(err)
		}
	}
	sizes := make([]engine.Size, len(names))
	for i, name := range names {
		sizes[i].Name = name
		if err := c.QueryRow(ctx, `SELECT pg_database_size($1::name)`, name).Scan(&sizes[i].Bytes); err != nil {
			return nil, explain(err)
		}
	}
	return sizes, nil
}

// listedDatabase is a database that is neither PostgreSQL's own template nor a provider's.
type listedDatabase struct {
	Name                              string
	Invalid, Closed, Template, Denied bool
}

// whyLeftOut is empty for a database that a backup of the whole server takes. One that the user may not
// connect to fails nothing, as anyone who can make a database could then stop the backups of all others.
func (d listedDatabase) whyLeftOut(user string) string {
	switch {
	case d.Invalid:
		return "it is invalid, as a DROP DATABASE was interrupted; drop it again"
	case d.Closed:
		return fmt.Sprintf("it takes no connections; to include it, run ALTER DATABASE %s ALLOW_CONNECTIONS true", quote(d.Name))
	case d.Template:
		return "it is a template; to include it, name the databases to back up"
	case d.Denied:
		return fmt.Sprintf("the user may not connect to it; to include it, run GRANT CONNECT ON DATABASE %s TO %s",
			quote(d.Name), quote(user))
	}
	return ""
}

// discover lists the users' databases, and warns of those that it leaves out. The one named postgres counts if
// something is kept in it. It comes last, as the sessions that restore the others would stand in the way of
// replacing it.
func (s *server) discover(ctx context.Context, c *session, work engine.Work) ([]string, error) {
	databases, err := records[listedDatabase](ctx, c, `
		SELECT datname::text, datconnlimit = -2, NOT datallowconn, datistemplate,
			coalesce(NOT has_database_privilege(oid, 'CONNECT'), false)
		FROM pg_database WHERE datname NOT IN ('template0', 'template1') AND datname <> ALL ($1) AND datname !~ $2
		ORDER BY datname`, providerDatabases, engine.StagingPattern)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, d := range databases {
		if d.Name == maintenanceDatabase && s.home == maintenanceDatabase {
			continue
		}
		if why := d.whyLeftOut(s.login.config.User); why != "" {
			work.Warn(fault.NotBackedUp, "database %q is not backed up: %s", d.Name, why)
		} else if d.Name == maintenanceDatabase {
			work.Warn(fault.NotBackedUp, "database %q is not backed up: the server refused the login to it; "+
				"to include it, allow that in pg_hba.conf", d.Name)
		} else {
			names = append(names, d.Name)
		}
	}
	if s.home != maintenanceDatabase {
		return names, nil
	}
	held, err := readContents(ctx, c)
	if err != nil {
		return nil, fmt.Errorf("look into database %q: %w", maintenanceDatabase, err)
	}
	// An empty one must not stand in for databases that are out of reach: its backups would replace theirs.
	outOfReach := slices.ContainsFunc(databases, func(d listedDatabase) bool { return !d.Template && (d.Closed || d.Denied) })
	if !held.empty() || len(names) == 0 && !outOfReach {
		names = append(names, maintenanceDatabase)
	}
	return names, nil
}
