// Package instance is the agent in a Database's pod. It reads the record, asks package failover what
// to do, has its engine's Driver do it, and tells the operator how that went.
package instance

import (
	"context"
	"errors"

	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// ErrCannotStart marks a failure of Fence in which the server ended by itself.
var ErrCannotStart = errors.New("the server does not start")

// ErrRefused marks a failure of Configure that no retry can fix.
var ErrRefused = errors.New("the server refuses the parameters")

// Driver runs one engine's server. The agent calls it from one goroutine.
//
// A server is writable only between Lead and the next StepDown or Stop. However else it is started, it is a
// replica that follows nobody.
type Driver interface {
	// Initialize makes an empty database in dir. Clone copies the record's primary there, and must fail
	// unless that is leading the record's epoch. Both leave the files durable.
	Initialize(ctx context.Context, dir string) error
	Clone(ctx context.Context, dir string, r failover.Record) error

	// Configure has the server apply new parameters as far as it can while it runs, by the end of the next
	// Maintain. After ErrRefused it keeps the old ones.
	Configure(ctx context.Context, config contract.Config) error

	// Fence starts the server if need be. When it returns, the server receives nothing and serves no
	// replica, and has applied all that it holds, which ends at the position returned.
	Fence(ctx context.Context) (uint64, error)
	// Follow has a fenced server receive from the record's primary, and only while that leads this epoch.
	Follow(ctx context.Context, r failover.Record) error
	// Lead promotes a fenced server. From its first commit it waits for the record's Sync.
	Lead(ctx context.Context, r failover.Record) error
	// Maintain applies new credentials and certificates, and to a primary, the record: its Sync, its
	// Members, and whether clients are admitted. It returns what the server says of itself.
	Maintain(ctx context.Context, r failover.Record) (Observation, error)

	// StepDown has a primary end its clients' sessions and send its replicas all that it has written. It may stop
	// the server. Stop always does, and when graceful, after stepping down. Neither lets a commit that still
	// waits for replicas be acknowledged.
	StepDown()
	Stop(graceful bool)
	Running() bool
}

// Admin works on a running server beside the agent's loop, over connections of its own.
type Admin interface {
	// Declare gives a primary what is declared, and undoes drift. It notes in the pass what it cannot do, and goes on with
	// the rest. Its error means that it could not read the server's state.
	Declare(ctx context.Context, want contract.Declarations, c contract.Credentials, pass *Pass) error
	// Measure returns what it has read also if it fails.
	Measure(ctx context.Context) (Metrics, error)
}

// Observation is what a server says of itself.
type Observation struct {
	Version  string
	Position uint64
	// RestartFor names the parameters that only a restart can change.
	RestartFor []string
	// Passwords is the generation of those that it takes, and PasswordsFailure why a primary could not set newer ones.
	Passwords        int64
	PasswordsFailure string

	// Streaming says that a replica is connected, and CaughtUp that it is not far behind.
	Streaming, CaughtUp bool
	// CannotCatchUp says why a replica can never catch up from where it is, if so.
	CannotCatchUp string

	// Applied is the Revision whose Sync a primary now enforces, or zero.
	Applied    int64
	Admitting  bool
	Followers  map[string]failover.Follower
	LagSeconds map[string]float64
	LagBytes   map[string]int64
}

// PrimaryObservation returns that of a primary which has no followers yet.
func PrimaryObservation(admitting bool) Observation {
	return Observation{
		Admitting: admitting, Followers: map[string]failover.Follower{}, LagSeconds: map[string]float64{}, LagBytes: map[string]int64{},
	}
}
