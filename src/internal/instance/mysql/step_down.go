package mysql

import (
	"context"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/src/internal/instance/process"
)

const (
	// catchUpTimeout is how long a primary that steps down waits for its replicas to receive all.
	catchUpTimeout = 3 * time.Second
	// loggingIn is the user of a session that has yet to be authenticated.
	loggingIn = "unauthenticated user"
)

// StepDown implements instance.Driver. It leaves the server running, and fenced as a start would, because a restart
// would double the time that a switchover takes. If that fails a commit may still be waiting, so the server is killed:
// one that shuts down would report the commit as done.
func (d *Driver) StepDown() {
	if err := d.demote(); err != nil {
		d.log.writeAgentLine("killing the server, which did not step down: " + err.Error())
		d.Stop(false)
		return
	}
	d.primary.end()
	d.primary = nil
}

func (d *Driver) demote() error {
	d.noteEvents()
	ctx, cancel := context.WithTimeout(context.Background(), stepTimeout+catchUpTimeout)
	defer cancel()
	if err := d.stopWrites(ctx); err != nil {
		return err
	}
	written, err := d.transactions(ctx)
	if err != nil {
		return err
	}
	catchUp, cancel := context.WithTimeout(ctx, catchUpTimeout)
	defer cancel()
	// If a replica stays behind, the election goes by what each member holds.
	_ = process.Await(catchUp, func() (bool, error) { return !d.primary.anyBehind(written.position()), nil })
	// One that is logging in may have been let in before its account was dropped.
	if _, err := endSessions(ctx, d.admin, func(user string) bool { return user == loggingIn || replicationUserRegexp.MatchString(user) }); err != nil {
		return err
	}
	return d.waitFor(ctx, 0)
}

// stopWrites returns once no commit is waiting, and none can begin. The replicas' sessions outlast their accounts,
// which a read-only server could not drop.
func (d *Driver) stopWrites(ctx context.Context) error {
	if err := d.setReplicationUsers(ctx, nil); err != nil {
		return err
	}
	if err := d.exec(ctx, "SET GLOBAL offline_mode = ON"); err != nil {
		return err
	}
	// Offline mode spares administrators, whose statements would hold up the next step.
	if _, err := endSessions(ctx, d.admin, func(user string) bool { return user == contract.RestoreUser }); err != nil {
		return err
	}
	return d.exec(ctx, "SET GLOBAL super_read_only = ON")
}
