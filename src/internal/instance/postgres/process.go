package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/src/internal/instance/process"
)

const (
	// checkpointTimeout bounds the checkpoint that makes a primary's shutdown short.
	checkpointTimeout = 10 * time.Second
	// gracefulStopTimeout leaves time for a sender to give up on a dead replica.
	gracefulStopTimeout  = 15 * time.Second
	immediateStopTimeout = time.Second
)

// Running implements instance.Driver.
func (d *Driver) Running() bool { return d.server.Running() }

func (d *Driver) dataDir() string { return cmp.Or(d.mode.importing, d.config.DataDir()) }

// startUp starts the server, and waits for as long as recovery takes. In the zero mode it is a standby that
// follows nobody, whatever it was before.
func (d *Driver) startUp(ctx context.Context, as mode) error {
	d.Stop(false)
	if d.mode, d.minimums = as, nil; as.importing == "" {
		d.readMinimums()
	}
	files, _, err := d.render()
	if err != nil {
		return err
	}
	// The kubelet may have opened the directory to the group, and the lock files name a pid of another container.
	err = errors.Join(d.write(files), os.Chmod(d.dataDir(), 0o700))
	if as.role == "" && as.importing == "" {
		err = errors.Join(err, os.WriteFile(filepath.Join(d.dataDir(), "standby.signal"), nil, 0o600))
	}
	for _, lock := range []string{
		filepath.Join(d.dataDir(), "postmaster.pid"),
		filepath.Join(contract.SocketDir, fmt.Sprintf(".s.PGSQL.%d.lock", contract.PostgresPort)),
	} {
		err = errors.Join(err, os.RemoveAll(lock))
	}
	if err != nil {
		return err
	}

	d.server, err = process.Start(d.env, d.log.writeLine, "postgres", "-D", d.dataDir(),
		"-c", "config_file="+filepath.Join(contract.RunDir, settingsFile))
	if err != nil {
		return err
	}
	d.files, d.waiting, d.pending = files, true, nil
	return process.Await(ctx, func() (bool, error) {
		if !d.Running() {
			return false, fmt.Errorf("%w: %s", instance.ErrCannotStart, d.log.lastFailure())
		}
		return d.takesLogin(ctx), nil
	})
}

var readyLine = regexp.MustCompile(`\nready *\n`)

// takesLogin first reads the line that the server keeps for pg_ctl, so that refused logins do not fill its log.
func (d *Driver) takesLogin(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	status, _ := os.ReadFile(filepath.Join(d.dataDir(), "postmaster.pid"))
	return readyLine.Match(status) && d.connect(ctx) == nil
}

// StepDown implements instance.Driver. Only a restart makes a primary a standby.
func (d *Driver) StepDown() { d.Stop(true) }

// Stop implements instance.Driver.
func (d *Driver) Stop(graceful bool) {
	if d.server == nil {
		return
	}
	if graceful && d.mode.role == failover.Primary {
		ctx, cancel := context.WithTimeout(context.Background(), checkpointTimeout)
		_ = d.exec(ctx, "CHECKPOINT") // these only save time
		cancel()
		d.drainPoolers()
		ctx, cancel = context.WithTimeout(context.Background(), immediateStopTimeout)
		_ = d.exec(ctx, endStreamers)
		cancel()
	}
	if d.admin != nil {
		_ = d.admin.PgConn().Conn().Close()
	}
	if !graceful || !d.server.Signal(syscall.SIGINT, gracefulStopTimeout) {
		if !d.server.Signal(syscall.SIGQUIT, immediateStopTimeout) {
			d.server.Kill()
		}
	}
	if d.server.WasKilled() {
		killOrphans()
	}
	d.server, d.admin, d.mode, d.roles = nil, nil, mode{}, roles{}
}

// killOrphans ends what a killed server left in this container, of which the agent is the first process.
// Such backends hold the old shared memory, and might go on writing beside a new server.
func killOrphans() {
	if os.Getpid() != 1 {
		return
	}
	_ = syscall.Kill(-1, syscall.SIGKILL)
	for {
		if _, err := syscall.Wait4(-1, nil, 0, nil); err != nil && !errors.Is(err, syscall.EINTR) {
			return
		}
	}
}

// runTool runs while no server does.
func (d *Driver) runTool(ctx context.Context, env []string, name string, args ...string) error {
	err := process.Run(ctx, slices.Concat(d.env, env), name, args...)
	if err != nil {
		killOrphans()
	}
	return err
}
