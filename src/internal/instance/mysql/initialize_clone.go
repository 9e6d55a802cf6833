package mysql

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/src/internal/instance/process"
)

// Initialize implements instance.Driver. The one account, root@localhost, has no password, and is
// reached only by the socket.
func (d *Driver) Initialize(ctx context.Context, dir string) error {
	err := initialize(ctx, dir)
	if err != nil || !namesTimeZone(d.config) {
		return err
	}
	// The server does not start with that setting until it knows the zone.
	defer d.Stop(true)
	if err := d.startUp(ctx, dir, "--skip-networking", needsNoTimeZone); err != nil {
		return err
	}
	return d.loadTimeZones(ctx)
}

func initialize(ctx context.Context, dir string, options ...string) error {
	return process.Run(ctx, os.Environ(), "mysqld", append([]string{
		"--no-defaults", "--initialize-insecure", "--datadir=" + dir, "--log-error-verbosity=1",
		"--innodb-redo-log-capacity=16M", "--innodb-buffer-pool-size=32M", "--innodb-log-buffer-size=16M",
	}, options...)...)
}

// noDurability are the options of a server whose own files will be deleted.
var noDurability = []string{"--innodb-flush-log-at-trx-commit=0", "--innodb-doublewrite=OFF", "--innodb-redo-log-capacity=16M"}

// Clone implements instance.Driver. Only a running server can receive a clone, so an empty one is made
// for it, and kept until a clone has worked.
func (d *Driver) Clone(ctx context.Context, dir string, r failover.Record) error {
	to, _, err := d.replicationUsersAt(r, false)
	if err != nil {
		return err
	}
	receiver := dir + ".receiver"
	if err := makeReceiver(ctx, receiver); err != nil {
		return err
	}
	if err := to.tryLogin(ctx); err != nil {
		return fmt.Errorf("reach %s: %w", r.Primary, err)
	}
	options := append([]string{"--skip-networking", "--super-read-only=OFF", needsNoTimeZone}, noDurability...)
	if err := d.startUp(ctx, receiver, options...); err != nil {
		_ = os.RemoveAll(receiver) // the next try makes it again, or says why it cannot
		return fmt.Errorf("start a server to receive the clone: %w", err)
	}
	err = d.cloneWhenDonorIsFree(ctx, to, dir)
	d.Stop(false)
	if err != nil {
		return fmt.Errorf("clone %s: %w", r.Primary, err)
	}
	return os.RemoveAll(receiver)
}

// donorBusy is how a primary, which gives one clone at a time, refuses a second.
const donorBusy = "Clone Donor Error: 3634"

func (d *Driver) cloneWhenDonorIsFree(ctx context.Context, from replicationUser, dir string) error {
	return wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		err := d.exec(ctx, fmt.Sprintf("SET GLOBAL clone_valid_donor_list = '%s:%d'", from.host, contract.MySQLPort),
			fmt.Sprintf("CLONE INSTANCE FROM %s@%s:%d IDENTIFIED BY %s DATA DIRECTORY = %s REQUIRE SSL",
				literal(from.user), literal(from.host), contract.MySQLPort, literal(from.password), literal(dir)))
		if err != nil && strings.Contains(err.Error(), donorBusy) {
			return false, nil
		}
		return true, err
	})
}

// makeReceiver leaves the directory whole or absent.
func makeReceiver(ctx context.Context, dir string) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	if err := os.RemoveAll(dir + ".new"); err != nil {
		return err
	}
	if err := initialize(ctx, dir+".new", append([]string{"--innodb-flush-method=nosync"}, noDurability...)...); err != nil {
		return err
	}
	return os.Rename(dir+".new", dir)
}
