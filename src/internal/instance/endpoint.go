package instance

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// readyGrace keeps a replica ready through an election, so that reads go on and the winner's pod is
// ready when it gets the label.
const readyGrace = 30 * time.Second

func (a *agent) serve(ctx context.Context) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprintf(":%d", contract.Port))
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+contract.LivePath, func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET "+contract.ReadyPath, func(w http.ResponseWriter, _ *http.Request) {
		if !a.snapshot().ready() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	mux.HandleFunc("GET "+contract.StatusPath, a.answerStatus)
	server := &http.Server{
		Handler: mux, ReadHeaderTimeout: 5 * time.Second, IdleTimeout: time.Minute,
		// A client that hangs up in its handshake is not worth a line.
		ErrorLog: slog.NewLogLogger(a.log.Handler(), slog.LevelDebug),
		TLSConfig: &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			pair, err := tls.LoadX509KeyPair(contract.CertFile, contract.KeyFile)
			return &pair, err
		}},
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() {
		if err := server.ServeTLS(listener, "", ""); ctx.Err() == nil {
			a.log.Error("the endpoint has stopped", "cause", err.Error())
		}
	}()
	return nil
}

func (a *agent) answerStatus(w http.ResponseWriter, request *http.Request) {
	if !authorized(request) {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	// An address can pass to another member, whose report would then be a second vote under the wrong name.
	current := a.snapshot()
	if !strings.HasPrefix(request.Host, current.member.Name+".") {
		w.WriteHeader(http.StatusMisdirectedRequest)
		return
	}
	r, _, _ := a.records.latest()
	status := current.status(r)
	if space, ok := a.volume.space(); ok {
		status.FreeBytes, status.TotalBytes = space.Free, space.Total
	}
	if last := a.declared.Load(); last != nil && current.member.Role == failover.Primary && last.epoch == current.member.Epoch {
		status.Declared = &last.DeclaredStatus
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(status) // the operator asks again
}

func (s state) status(r *failover.Record) contract.Status {
	report := s.member.Report(r)
	report.Streaming, report.Followers, report.Confirmed = s.observed.Streaming, s.observed.Followers, s.confirmed
	switch {
	case s.cloning:
		report.Role = failover.Cloning
	case s.unresponsive():
		report.Role, report.Streaming = failover.Unresponsive, false
	}
	return contract.Status{
		Report: report, Data: s.data, Settings: s.settings, Copy: s.copy, Ready: s.ready(), Protocol: contract.Protocol,
		Version: s.observed.Version, LagSeconds: s.observed.LagSeconds, LagBytes: s.observed.LagBytes, Problem: s.problem,
		Credentials: contract.CredentialsStatus{Seen: s.credentials,
			Accepted: s.observed.Passwords, Failure: s.observed.PasswordsFailure},
	}
}

func (s state) unresponsive() bool {
	return !s.unresponsiveSince.IsZero() && time.Since(s.unresponsiveSince) >= serverTimeout
}

func (s state) ready() bool {
	return !s.member.Terminating && !s.member.Broken && !s.unresponsive() &&
		(s.observed.Admitting || time.Since(s.caughtUpAt) < readyGrace)
}
