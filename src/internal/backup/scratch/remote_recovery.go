package scratch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/engine"
)

// sourceSocket is where the container that has the store's credentials and the keys serves a recovery's base and log,
// decrypted, and nothing else.
const sourceSocket = "source"

// step is a call of one method of engine.Recovery.
type step struct {
	ReplayTo *engine.RecoveryTarget `json:"replayTo,omitempty"`
	Promote  bool                   `json:"promote,omitempty"`
	Detach   bool                   `json:"detach,omitempty"`
}

// serveRecovery goes on reading while it works, so that it stops when the client hangs up.
func (l Local) serveRecovery(ctx context.Context, req request, requests *json.Decoder, replies *json.Encoder) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	steps := make(chan step, 1)
	go func() {
		defer close(steps)
		defer hangUp()
		for s := (step{}); requests.Decode(&s) == nil; s = (step{}) {
			steps <- s
		}
	}()
	source := newSocketSource(filepath.Join(l.SocketDir, sourceSocket))
	defer source.CloseIdleConnections()
	recovery, err := l.Recover(ctx, req.Engine, *req.Recovery, source)
	if err != nil {
		return errors.Join(err, replies.Encode(replyTo(err)))
	}
	defer recovery.Stop()
	err = replies.Encode(reply{Endpoint: recovery.Endpoint()})
	for s := range steps {
		err = errors.Join(err, replies.Encode(replyTo(s.take(ctx, recovery))))
	}
	return err
}

func (s step) take(ctx context.Context, recovery engine.Recovery) error {
	switch {
	case s.ReplayTo != nil:
		return recovery.ReplayTo(ctx, *s.ReplayTo)
	case s.Promote:
		return recovery.Promote(ctx)
	case s.Detach:
		return recovery.Detach(ctx)
	}
	return errors.New("the request names no step")
}

// socketSource implements engine.RecoverySource. The other end keeps the reason of a failure.
type socketSource struct{ *http.Client }

func newSocketSource(socket string) socketSource {
	return socketSource{&http.Client{Transport: &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		},
	}}}
}

func (s socketSource) Fetch(ctx context.Context, part engine.RecoveryPart) ([]byte, error) {
	body, _ := json.Marshal(part) // it holds nothing that JSON cannot
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://source/", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	answer, err := s.Do(req)
	if err != nil {
		return nil, err
	}
	defer answer.Body.Close()
	data := make([]byte, max(answer.ContentLength, 0))
	if _, err = io.ReadFull(answer.Body, data); err == nil && answer.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("fetch from the archive: %s", data)
	}
	return data, err
}

// Recover implements backup.ScratchStarter.
func (r Remote) Recover(ctx context.Context, engineName string, opts engine.RecoveryOptions, from engine.RecoverySource,
) (engine.Recovery, error) {
	socket := filepath.Join(r.SocketDir, sourceSocket)
	_ = os.Remove(socket) // left by this container before a restart
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", socket)
	if err != nil {
		return nil, err
	}
	source := &http.Server{Handler: sourceHandler(from), ReadHeaderTimeout: time.Minute}
	go source.Serve(listener) //nolint:errcheck // it ends when it is closed, and a client reports any other end
	server, err := r.start(ctx, request{Engine: engineName, Recovery: &opts})
	if err != nil {
		return nil, errors.Join(err, source.Close())
	}
	return remoteRecovery{server, source}, nil
}

func sourceHandler(from engine.RecoverySource) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		var part engine.RecoveryPart
		var data []byte
		err := json.NewDecoder(http.MaxBytesReader(w, req.Body, 4096)).Decode(&part)
		if err == nil {
			data, err = from.Fetch(req.Context(), part)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		w.Header().Set("Content-Length", strconv.Itoa(len(data)))
		_, _ = w.Write(data) // the client reports a short answer
	}
}

type remoteRecovery struct {
	remoteServer
	source *http.Server
}

func (r remoteRecovery) take(ctx context.Context, s step) error {
	_, err := call(ctx, r.control, s)
	return err
}

func (r remoteRecovery) ReplayTo(ctx context.Context, target engine.RecoveryTarget) error {
	return r.take(ctx, step{ReplayTo: &target})
}

func (r remoteRecovery) Promote(ctx context.Context) error { return r.take(ctx, step{Promote: true}) }
func (r remoteRecovery) Detach(ctx context.Context) error  { return r.take(ctx, step{Detach: true}) }

func (r remoteRecovery) Stop() {
	r.remoteServer.Stop()
	_ = r.source.Close()
}
