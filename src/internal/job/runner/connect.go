package runner

import (
	"context"
	"log/slog"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

const (
	// networkGrace is how long a new pod's connections may be refused: until a NetworkPolicy controller has learned
	// its address, or a proxy sidecar listens. A store's own retries outlast it.
	networkGrace = 10 * time.Second
	connectPause = 500 * time.Millisecond
)

// retryingEngine tries again to reach a server, until a deadline.
type retryingEngine struct {
	engine.Engine
	deadline time.Time
	log      *slog.Logger
}

// withNetworkGrace returns the engines for a Job that has just started.
func withNetworkGrace(engines backup.Engines, log *slog.Logger) backup.Engines {
	retrying := backup.Engines{}
	for name, e := range engines {
		retrying[name] = retryingEngine{e, time.Now().Add(networkGrace), log}
	}
	return retrying
}

func (e retryingEngine) Connect(ctx context.Context, at endpoint.Endpoint) (engine.Server, error) {
	for try := 1; ; try++ {
		server, err := e.Engine.Connect(ctx, at)
		if fault.Of(err) != fault.Unreachable || time.Now().After(e.deadline) || !engine.Pause(ctx, connectPause) {
			return server, err
		}
		if try == 1 {
			e.log.Info("trying again to reach the server, as the pod's network may not be ready", "cause", err.Error())
		}
	}
}

// Unwrap is for backup.Engines.Recoverer.
func (e retryingEngine) Unwrap() engine.Engine { return e.Engine }
