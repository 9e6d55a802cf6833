package scratch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// One connection to the control socket is one scratch server: a request, a reply, and the server runs
// until the client hangs up.

const (
	controlSocket = "control"
	// startWait is how long the other container may take to begin listening.
	startWait = time.Minute
)

type request struct {
	Engine string `json:"engine"`
	Flavor string `json:"flavor"`
	Major  string `json:"major"`
}

type reply struct {
	Endpoint endpoint.Endpoint `json:"endpoint"`
	Reason   fault.Reason      `json:"reason,omitempty"`
	Message  string            `json:"message,omitempty"`
}

// Serve starts scratch servers for a Remote that shares l.SocketDir, one at a time, until ctx ends.
func (l Local) Serve(ctx context.Context, log *slog.Logger) error {
	socket := filepath.Join(l.SocketDir, controlSocket)
	_ = os.Remove(socket) // left by this container before a restart
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", socket)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		client, err := listener.Accept()
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		if err := l.serveOne(ctx, client); err != nil {
			log.Error("no scratch server", "cause", err.Error())
		}
	}
}

func (l Local) serveOne(ctx context.Context, client net.Conn) error {
	defer client.Close()
	defer context.AfterFunc(ctx, func() { _ = client.Close() })()
	var req request
	if err := json.NewDecoder(client).Decode(&req); err != nil {
		return err
	}
	server, err := l.Start(ctx, req.Engine, req.Flavor, req.Major)
	if err != nil {
		return errors.Join(err, json.NewEncoder(client).Encode(reply{Reason: fault.Of(err), Message: err.Error()}))
	}
	defer server.Stop()
	if err := json.NewEncoder(client).Encode(reply{Endpoint: server.Endpoint()}); err != nil {
		return err
	}
	_, _ = io.Copy(io.Discard, client) // however it ends, the client is done
	return nil
}

// Remote asks a Local in another container for scratch servers.
type Remote struct {
	SocketDir string
}

// Start implements backup.ScratchStarter.
func (r Remote) Start(ctx context.Context, engineName, flavor, major string) (engine.Scratch, error) {
	conn, err := r.dial(ctx)
	if err != nil {
		return nil, fmt.Errorf("reach the scratch container: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	var answer reply
	err = json.NewEncoder(conn).Encode(request{engineName, flavor, major})
	if err == nil {
		err = json.NewDecoder(conn).Decode(&answer)
	}
	if err == nil && answer.Reason == "" {
		return remoteServer{conn, answer.Endpoint}, nil
	}
	_ = conn.Close()
	if err != nil {
		return nil, fmt.Errorf("the scratch container hung up, as it does when it is killed for memory: %w", err)
	}
	return nil, fault.With(answer.Reason, errors.New(answer.Message))
}

func (r Remote) dial(ctx context.Context) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, startWait)
	defer cancel()
	for {
		conn, err := new(net.Dialer).DialContext(ctx, "unix", filepath.Join(r.SocketDir, controlSocket))
		if err == nil || !engine.Pause(ctx, 100*time.Millisecond) {
			return conn, err
		}
	}
}

type remoteServer struct {
	control  net.Conn
	endpoint endpoint.Endpoint
}

func (s remoteServer) Endpoint() endpoint.Endpoint { return s.endpoint }
func (s remoteServer) Stop()                       { _ = s.control.Close() }
