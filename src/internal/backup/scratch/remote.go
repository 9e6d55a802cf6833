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
// until the client hangs up. A recovery takes further requests on it.

const (
	controlSocket = "control"
	// startWait is how long the other container may take to begin listening.
	startWait = time.Minute
)

type request struct {
	Engine string `json:"engine"`
	Flavor string `json:"flavor"`
	Major  string `json:"major"`
	// Recovery asks for one, in place of an empty server.
	Recovery *engine.RecoveryOptions `json:"recovery,omitempty"`
}

type reply struct {
	Endpoint endpoint.Endpoint `json:"endpoint"`
	Reason   fault.Reason      `json:"reason,omitempty"`
	Message  string            `json:"message,omitempty"`
}

func replyTo(err error) reply {
	if err == nil {
		return reply{}
	}
	return reply{Reason: fault.Of(err), Message: err.Error()}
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
	requests := json.NewDecoder(client)
	if err := requests.Decode(&req); err != nil {
		return err
	}
	if req.Recovery != nil {
		return l.serveRecovery(ctx, req, requests, json.NewEncoder(client))
	}
	server, err := l.Start(ctx, req.Engine, req.Flavor, req.Major)
	if err != nil {
		return errors.Join(err, json.NewEncoder(client).Encode(replyTo(err)))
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
	server, err := r.start(ctx, request{Engine: engineName, Flavor: flavor, Major: major})
	if err != nil {
		return nil, err
	}
	return server, nil
}

func (r Remote) start(ctx context.Context, req request) (remoteServer, error) {
	conn, err := r.dial(ctx)
	if err != nil {
		return remoteServer{}, fmt.Errorf("reach the scratch container: %w", err)
	}
	answer, err := call(ctx, conn, req)
	if err != nil {
		_ = conn.Close()
	}
	return remoteServer{conn, answer.Endpoint}, err
}

func call[T request | step](ctx context.Context, conn net.Conn, req T) (answer reply, err error) {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err = json.NewEncoder(conn).Encode(req); err == nil {
		err = json.NewDecoder(conn).Decode(&answer)
	}
	switch {
	case ctx.Err() != nil:
		return answer, context.Cause(ctx)
	case err != nil:
		return answer, fmt.Errorf("the scratch container hung up, as it does when it is killed for memory: %w", err)
	case answer.Reason != "":
		return answer, fault.With(answer.Reason, errors.New(answer.Message))
	}
	return answer, nil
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
