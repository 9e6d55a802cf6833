// Package mysql is the agent's driver for MySQL.
//
// A position is one more than the number of transactions that a server holds. They all came from one
// primary after another, and are applied in order, so the number tells which they are.
//
// Semi-synchronous replication takes an acknowledgement from any replica that offers one, so the primary
// decides by its accounts who may. They carry the epoch, are never replicated, and are dropped whenever a
// server starts or steps down. A replica that has missed an election, or has lost its vote, cannot log in to
// acknowledge.
package mysql

import (
	"context"
	"database/sql"
	"io"
	"os"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/src/internal/instance/process"
)

// Driver implements instance.Driver.
type Driver struct {
	name   string
	config contract.Config
	log    *serverLog
	// admin's statements are not replicated.
	admin *sql.DB

	// triedTimeZones says that this process has begun to load them.
	triedTimeZones bool

	server *process.Server
	runState
}

// runState is what the driver knows of one run of the server.
type runState struct {
	version, uuid string
	// certificate is the one that the server has loaded.
	certificate string
	purged      time.Time
	// inForce are the tunable settings that it runs with, and restartFor those that it should and cannot.
	inForce    map[string]string
	restartFor []string
	// At most one of these is set. With neither, the server is fenced.
	replica *replica
	primary *primary
}

var _ instance.Driver = (*Driver)(nil)

// New returns the driver of a member. The server's log goes to logs.
func New(name string, config contract.Config, logs io.Writer) (*Driver, error) {
	if err := os.MkdirAll(contract.RunDir, 0o700); err != nil {
		return nil, err
	}
	if err := process.CheckSeries("mysqld", config.Series); err != nil {
		return nil, err
	}
	admin, err := openLocal()
	return &Driver{name: name, config: config, log: &serverLog{to: logs}, admin: admin}, err
}

// Maintain implements instance.Driver.
func (d *Driver) Maintain(ctx context.Context, r failover.Record) (observed instance.Observation, err error) {
	if err := d.renewCertificate(ctx); err != nil {
		return observed, err
	}
	if d.primary != nil {
		observed, err = d.maintainPrimary(ctx, r)
	} else {
		observed, err = d.maintainReplica(ctx, r)
	}
	if err == nil {
		d.purgeBinaryLogs(ctx)
	}
	observed.Version, observed.RestartFor = d.version, d.restartFor
	return observed, err
}

func (d *Driver) renewCertificate(ctx context.Context) error {
	certificate, err := os.ReadFile(contract.CertFile)
	if err != nil || string(certificate) == d.certificate {
		return err
	}
	if err := d.exec(ctx, "ALTER INSTANCE RELOAD TLS"); err != nil {
		return err
	}
	d.certificate = string(certificate)
	return nil
}
