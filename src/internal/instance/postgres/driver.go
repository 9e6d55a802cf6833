// Package postgres is the agent's driver for PostgreSQL.
//
// An epoch is bound into the names of replication slots and of synchronous standbys. A primary has
// only its own epoch's slots, and a fenced server none, so a replica that has missed an election can
// neither receive from nor acknowledge for whatever now answers at its primary's name.
package postgres

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/holdfast-db/holdfast/src/internal/account"
	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/src/internal/instance/process"
)

const superuser = "postgres"

// Driver implements instance.Driver.
type Driver struct {
	name   string
	config contract.Config
	env    []string
	log    *serverLog

	server *process.Server
	admin  *pgx.Conn
	// mode is what the server is meant to be doing, and files what it was last told.
	mode  mode
	files map[string]string
	roles roles
	// waiting says that every commit is known to wait for replicas.
	waiting bool
	// pending is what restartFor has found since the last reload, or nil.
	pending []string
	// minimums are from the control file. needsMinimums says that the server does not start below them.
	minimums       map[string]int
	minimumsReadAt time.Time
	needsMinimums  bool
	// slotsSyncedAt and slotsFailure are those of the last syncArchiveSlots.
	slotsSyncedAt time.Time
	slotsFailure  string
}

var _ instance.Driver = (*Driver)(nil)

// New returns the driver of a member. The server's log goes to logs.
func New(name string, config contract.Config, logs io.Writer) (*Driver, error) {
	if err := os.MkdirAll(contract.RunDir, 0o700); err != nil {
		return nil, err
	}
	if err := process.CheckSeries("postgres", config.Series); err != nil {
		return nil, err
	}
	userEnv, err := account.Variables(contract.RunDir)
	if err != nil {
		return nil, err
	}
	return &Driver{name: name, config: config, env: append(os.Environ(), userEnv...), log: newServerLog(logs)}, nil
}

// Initialize implements instance.Driver. C.UTF-8 sorts by code point, which no new image can change.
func (d *Driver) Initialize(ctx context.Context, dir string) error {
	err := d.runTool(ctx, nil, "initdb", "--pgdata="+dir, "--username="+superuser, "--auth=reject",
		"--encoding=UTF8", "--locale=C.UTF-8", "--data-checksums")
	if err != nil {
		return err
	}
	return instance.WriteDurably(filepath.Join(dir, logicalWALFile), nil)
}

// Clone implements instance.Driver.
func (d *Driver) Clone(ctx context.Context, dir string, r failover.Record) error {
	login, err := instance.CurrentLogin(d.config, contract.ReplicationAccount)
	if err != nil {
		return err
	}
	return d.runTool(ctx, []string{"PGPASSWORD=" + login.Password}, "pg_basebackup", "--pgdata="+dir, "--no-password", "--no-manifest",
		"--checkpoint=fast", "--wal-method=stream", "--slot="+slotName(d.name, r.Epoch),
		"--dbname="+d.conninfo(r.Primary, login.User, "clone of "+d.name))
}

// Follow implements instance.Driver.
func (d *Driver) Follow(ctx context.Context, r failover.Record) error {
	d.log.catchUpFailure.Store(nil)
	d.mode = mode{role: failover.Replica, record: r, open: true}
	return d.configure(ctx)
}

// Maintain implements instance.Driver.
func (d *Driver) Maintain(ctx context.Context, r failover.Record) (observed instance.Observation, err error) {
	if d.mode.role == failover.Primary {
		observed, err = d.maintainPrimary(ctx, r)
	} else {
		observed, err = d.maintainReplica(ctx)
	}
	if err == nil {
		observed.RestartFor, err = d.restartFor(ctx)
	}
	return observed, err
}

func (d *Driver) maintainReplica(ctx context.Context) (instance.Observation, error) {
	d.refreshMinimums()
	if err := d.configure(ctx); err != nil {
		return instance.Observation{}, err
	}
	d.syncArchiveSlots(ctx, followArchiveSlots)
	// Within a few segments of the primary's last reported position is near enough to serve reads.
	const nearBytes = 64 << 20
	observed := instance.Observation{CannotCatchUp: d.log.cannotCatchUp()}
	err := d.queryRow(ctx, `SELECT `+versionSQL+`, `+generationSQL+`, (pg_last_wal_replay_lsn() - '0/0')::bigint,
		coalesce(bool_or(status = 'streaming'), false),
		coalesce(bool_or(status = 'streaming' AND latest_end_lsn - pg_last_wal_replay_lsn() < $1), false) FROM pg_stat_wal_receiver`,
		nearBytes).Scan(&observed.Version, &observed.Passwords, &observed.Position, &observed.Streaming, &observed.CaughtUp)
	return observed, err
}

const versionSQL = `split_part(current_setting('server_version'), ' ', 1)`

// conninfo gives both ends of the socket a timeout. Without one, a sender whose replica has vanished
// blocks while it writes its last message, and with it the checkpoint that would free the slot's WAL.
func (d *Driver) conninfo(primary, user, application string) string {
	return fmt.Sprintf("host=%s port=%d user=%s application_name='%s' sslmode=verify-full sslrootcert=%s "+
		"connect_timeout=5 tcp_user_timeout=10000 options='-c tcp_user_timeout=10000'",
		d.config.Host(primary), contract.PostgresPort, user, application, contract.CAFile)
}

func standbyName(member string, epoch int64) string { return fmt.Sprintf("%s@%d", member, epoch) }

func slotName(member string, epoch int64) string {
	return fmt.Sprintf("%s%d_%d", slotPrefix, contract.Ordinal(member), epoch)
}

const slotPrefix = "holdfast_"
