package postgres

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/src/internal/instance/process"
)

// Configure implements instance.Driver. The server checks the settings in a separate process first: one that it does
// not know would keep it from reloading any, those of an election included. Maintain does the reload.
func (d *Driver) Configure(ctx context.Context, config contract.Config) error {
	if maps.Equal(config.Parameters, d.config.Parameters) {
		d.config = config // what follows from the volume's size is always valid
		return nil
	}
	path := filepath.Join(contract.RunDir, "candidate.conf")
	// Without the second file, the server's first message would be that it is missing.
	err := errors.Join(os.WriteFile(path, []byte((&Driver{name: d.name, config: config}).settings()), 0o600),
		os.WriteFile(filepath.Join(contract.RunDir, "postgresql.auto.conf"), nil, 0o600))
	if err != nil {
		return err
	}
	if err := process.Run(ctx, d.env, "postgres", "-D", contract.RunDir, "-C", "port", "-c", "config_file="+path); err != nil {
		if m := configErrorPattern.FindStringSubmatch(err.Error()); m != nil {
			d.config.RequireTLS = config.RequireTLS
			return fmt.Errorf("%w: %s", instance.ErrRefused, m[1])
		}
		return err
	}
	d.config, d.needsMinimums = config, false
	return nil
}

var configErrorPattern = regexp.MustCompile(`(?:LOG|FATAL): (.*?)(?: in file "| \d{4}-\d\d-\d\d |$)`)

// restartFor lists the settings that the server has read and cannot apply while it runs.
func (d *Driver) restartFor(ctx context.Context) (names []string, err error) {
	if d.pending == nil {
		err = d.queryRow(ctx, `SELECT coalesce(array_agg(name ORDER BY name), '{}') FROM pg_settings WHERE pending_restart`).Scan(&d.pending)
	}
	return d.pending, err
}

// A standby does not run with less of these than its log was written with, and every server starts as a
// standby. So they have a minimum, and are lowered when a member is promoted. The replicas then follow.
var standbyMinimums = []struct {
	name, control string
	standard      int
}{
	{"max_connections", "max_connections", 100},
	{"max_worker_processes", "max_worker_processes", 8},
	{"max_wal_senders", "max_wal_senders", 10},
	{"max_prepared_transactions", "max_prepared_xacts", 0},
	{"max_locks_per_transaction", "max_locks_per_xact", 64},
}

// readMinimums takes them from the control file. If it cannot, the server will say what is wrong with that.
func (d *Driver) readMinimums() {
	cmd := exec.Command("pg_controldata", d.config.DataDir())
	cmd.Env = []string{"LC_ALL=C"}
	control, err := cmd.Output()
	if err != nil {
		return
	}
	d.minimums, d.minimumsReadAt = map[string]int{}, time.Now()
	for _, f := range standbyMinimums {
		if m := regexp.MustCompile(f.control + ` setting: +(\d+)`).FindSubmatch(control); m != nil {
			d.minimums[f.name], _ = strconv.Atoi(string(m[1]))
		}
	}
}

// raisedToMinimums returns the settings that the minimums keep higher than they are wanted.
func (d *Driver) raisedToMinimums() map[string]string {
	wanted, raised := d.tunable(), map[string]string{}
	for _, f := range standbyMinimums {
		value, err := strconv.Atoi(wanted[f.name])
		if wanted[f.name] == "" {
			value, err = f.standard, nil
		}
		if err == nil && value < d.minimums[f.name] {
			raised[f.name] = strconv.Itoa(d.minimums[f.name])
		}
	}
	return raised
}

// refreshMinimums notices when the primary has lowered them.
func (d *Driver) refreshMinimums() {
	if time.Since(d.minimumsReadAt) > 2*time.Second && len(d.raisedToMinimums()) > 0 {
		d.readMinimums()
	}
}

// lowerToWanted restarts a server that has just been promoted, and has no clients yet, if it runs with more than is
// wanted. If it does not start with less, it goes on as it was.
func (d *Driver) lowerToWanted(ctx context.Context, r failover.Record) error {
	if d.needsMinimums || len(d.raisedToMinimums()) == 0 {
		return nil
	}
	d.Stop(true)
	err := d.startUp(ctx, mode{role: failover.Primary, record: r})
	if err == nil || ctx.Err() != nil {
		return err
	}
	d.log.writeLine(fmt.Appendf(nil, "holdfast: keeping %v, because with lower values %v\n", d.raisedToMinimums(), err))
	d.needsMinimums = true
	return d.startUp(ctx, mode{role: failover.Primary, record: r})
}
