package mysql

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"k8s.io/utils/ptr"

	"github.com/holdfast-db/holdfast/src/internal/instance"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/src/internal/instance/process"
)

const (
	// stepTimeout is how long a running server may take over one step, before it is restarted.
	stepTimeout = 5 * time.Second
	// gracefulStopTimeout is how long it may take to shut down.
	gracefulStopTimeout = 25 * time.Second
	// idleSessions is database/sql's default.
	idleSessions = 2
)

// Running implements instance.Driver.
func (d *Driver) Running() bool { return d.server.Running() }

// startUp starts the server on a directory, fenced whatever it was before, and waits for as long as its
// recovery takes.
func (d *Driver) startUp(ctx context.Context, dir string, options ...string) error {
	d.Stop(false)
	certificate, err := os.ReadFile(contract.CertFile)
	err = errors.Join(err,
		os.WriteFile(settingsFile, []byte(optionFile(d.name, d.config)), 0o600),
		os.WriteFile(startupFile, []byte(dropReplicationUsersSQL), 0o600))
	// The lock file names a pid, which in a new container may well be in use.
	err = errors.Join(err, os.RemoveAll(contract.MySQLSocket+".lock"))
	if err != nil {
		return err
	}
	d.log.failure.Store(nil)
	options = append([]string{"--defaults-file=" + settingsFile, "--datadir=" + dir}, options...)
	if d.server, err = process.Start(os.Environ(), d.log.writeLine, "mysqld", options...); err != nil {
		return err
	}
	d.certificate, d.inForce = string(certificate), tunable(d.config)
	if err = d.awaitLogin(ctx); err == nil {
		err = d.checkStart(ctx)
	}
	if err != nil {
		d.Stop(false)
	}
	return err
}

func (d *Driver) awaitLogin(ctx context.Context) error {
	return process.Await(ctx, func() (bool, error) {
		attempt, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		err := d.admin.QueryRowContext(attempt, "SELECT substring_index(@@version, '-', 1), @@server_uuid").Scan(&d.version, &d.uuid)
		switch {
		case err != nil && !d.Running():
			return false, fmt.Errorf("%w: %s", instance.ErrCannotStart, d.log.firstFailure())
		case hasNumber(err, accessDenied) || hasNumber(err, noPlugin):
			return false, fmt.Errorf("the agent cannot log in, as root@localhost was changed: %w", err)
		}
		return err == nil, nil
	})
}

// checkStart finds what the server only warns of, and a member cannot do without.
func (d *Driver) checkStart(ctx context.Context) error {
	for name, file := range plugins {
		var active bool
		err := d.admin.QueryRowContext(ctx,
			"SELECT count(*) FROM information_schema.plugins WHERE plugin_status = 'ACTIVE' AND plugin_name = "+literal(name)).Scan(&active)
		if err != nil {
			return err
		}
		if !active {
			return fmt.Errorf("the image lacks MySQL's plugin %s (%s); set pod.image to one that has it", name, file)
		}
	}
	var kept int
	err := d.admin.QueryRowContext(ctx, "SELECT count(*) FROM mysql.user WHERE "+isReplicationUserSQL).Scan(&kept)
	if err != nil || kept == 0 {
		return err
	}
	return fmt.Errorf("the server kept the replication accounts of an earlier epoch: %s", d.log.firstFailure())
}

// Stop implements instance.Driver.
func (d *Driver) Stop(graceful bool) {
	if graceful && d.primary != nil {
		d.StepDown()
	}
	if d.server == nil {
		return
	}
	if !graceful || !d.shutDown() {
		d.server.Kill()
	}
	if d.primary != nil {
		d.primary.end()
	}
	d.server, d.runState = nil, runState{}
}

// shutDown first ends the agent's sessions, which the server would give ten seconds to leave.
func (d *Driver) shutDown() (ended bool) {
	d.admin.SetMaxIdleConns(0)
	defer d.admin.SetMaxIdleConns(idleSessions)
	return d.server.Signal(syscall.SIGTERM, gracefulStopTimeout)
}

var failureLine = regexp.MustCompile(`^\S+ \d+ \[ERROR\] \[\S+\] \[\S+\] (.*)|^(mysqld: .*)`)

// applierLine matches the errors of replication's applier. They quote rows, and are never why a server ended.
var applierLine = regexp.MustCompile(`\[Repl\] (?:Replica|Slave) SQL`)

// serverLog passes the server's log on, and notes its first error. The later ones only say that it gives up.
type serverLog struct {
	to      io.Writer
	failure atomic.Pointer[string]
}

func (l *serverLog) writeLine(line []byte) {
	if m := failureLine.FindSubmatch(line); m != nil && !applierLine.Match(line) {
		l.failure.CompareAndSwap(nil, new(strings.TrimSpace(string(m[1])+string(m[2]))))
	}
	_, _ = l.to.Write(line) // the server must not stop for want of a log
}

func (l *serverLog) firstFailure() string {
	return ptr.Deref(l.failure.Load(), "it exited without logging an error, as it does when it is killed for lack of memory")
}

// writeAgentLine adds a line of the agent's own.
func (l *serverLog) writeAgentLine(text string) { l.writeLine([]byte("holdfast: " + text + "\n")) }
