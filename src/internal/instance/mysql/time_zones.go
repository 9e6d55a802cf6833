package mysql

import (
	"context"
	"fmt"
	"os/exec"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// needsNoTimeZone starts a server whose time zone tables are empty, whatever the parameters say.
const needsNoTimeZone = "--default-time-zone=+00:00"

func namesTimeZone(config contract.Config) bool {
	return strings.IndexAny(tunable(config)["default_time_zone"], "+-") != 0
}

// loadTimeZones fills the empty time zone tables of a server that has just started, from the image. Each member does so
// for itself or is cloned with them, so nothing is logged. After an error the server may be writable, and must be stopped.
func (d *Driver) loadTimeZones(ctx context.Context) error {
	if d.triedTimeZones {
		return nil // a member does without them, rather than never start
	}
	var loaded bool
	if err := d.admin.QueryRowContext(ctx, "SELECT EXISTS (SELECT * FROM mysql.time_zone_name)").Scan(&loaded); err != nil || loaded {
		return err
	}
	d.triedTimeZones = true
	script, err := exec.CommandContext(ctx, "mysql_tzinfo_to_sql", "/usr/share/zoneinfo").Output()
	if err != nil {
		d.log.writeAgentLine("the server knows no time zone by name, as the image cannot list them: " + err.Error())
		return nil
	}
	db, err := openLocal()
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.ExecContext(ctx, "SET GLOBAL super_read_only = OFF; USE mysql;"+string(script)+"SET GLOBAL super_read_only = ON"); err != nil {
		return fmt.Errorf("load the time zone tables: %w", err)
	}
	return nil
}
