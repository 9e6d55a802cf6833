// Package pooler runs PgBouncer in a pod of a Database's pooler. It reloads it when a mount changes, and in transaction
// mode pauses its clients whenever there is no primary to send them to. It needs no access to the Kubernetes API.
package pooler

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/src/internal/instance/process"
)

const (
	stepInterval = 100 * time.Millisecond
	// connectTimeout is short, as a Service drops what is sent to it while it changes its endpoint.
	connectTimeout = 2 * time.Second
	answerTimeout  = 5 * time.Second
	// unlistDelay is how long a pod that is told to stop takes new clients, until the Service no longer leads to it.
	unlistDelay = 5 * time.Second
	stopTimeout = 20 * time.Second
)

type pooler struct {
	// loaded is what PgBouncer runs with.
	loaded inputs
	// primary is the session by which the primary knows of this pooler; see contract.PoolerServing.
	primary *pgx.Conn
	paused  bool
}

// Run runs PgBouncer until ctx ends, and then lets the open transactions finish. Its log goes to logs.
func Run(ctx context.Context, logs io.Writer, log *slog.Logger) error {
	in, err := readInputs()
	if err := errors.Join(err, os.MkdirAll(contract.RunDir, 0o700), in.write(), raiseFileLimit()); err != nil {
		return err
	}
	server, err := process.Start(os.Environ(), func(line []byte) { _, _ = logs.Write(line) }, "pgbouncer", settingsFile)
	if err != nil {
		return fmt.Errorf("the image must have pgbouncer on its PATH: %w", err)
	}
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	context.AfterFunc(ctx, func() { time.AfterFunc(unlistDelay, stop) })
	p := pooler{loaded: in}
	var problem string
	for time.Sleep(stepInterval); running.Err() == nil; time.Sleep(stepInterval) {
		if !server.Running() {
			return errors.New("PgBouncer has exited; the lines above say why")
		}
		before := problem
		problem = ""
		if err := errors.Join(p.reload(running), p.follow(running)); err != nil {
			if problem = err.Error(); problem != before && running.Err() == nil {
				log.Warn(problem)
			}
		}
	}
	if !server.Signal(syscall.SIGINT, stopTimeout) {
		server.Kill()
	}
	return nil
}

// raiseFileLimit has a child inherit the hard limit, as each client takes a file and the soft limit may be 1,024.
func raiseFileLimit() error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	limit.Cur = limit.Max
	return syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)
}

func (p *pooler) reload(ctx context.Context) error {
	in, err := readInputs()
	if err != nil || in == p.loaded {
		return err
	}
	if err := in.write(); err != nil {
		return err
	}
	if err := command(ctx, reload); err != nil {
		return fmt.Errorf("reload PgBouncer: %w", err)
	}
	p.loaded = in
	return nil
}

// follow ends its session only after the clients are paused, as that tells a primary to go ahead with its shutdown.
func (p *pooler) follow(ctx context.Context) error {
	if p.loaded.Sessions {
		p.leavePrimary()
		return p.setPaused(ctx, false)
	}
	serves, err := p.primaryServes(ctx)
	if serves {
		return p.setPaused(ctx, false)
	}
	defer p.leavePrimary()
	return errors.Join(err, p.setPaused(ctx, true))
}

func (p *pooler) setPaused(ctx context.Context, paused bool) error {
	if paused == p.paused {
		return nil
	}
	text := resume
	if paused {
		text = pause
	}
	// PgBouncer stays paused when a PAUSE is given up, and refuses a command only if it is in that state already.
	// A RESUME that got no answer is sent again.
	err := command(ctx, text)
	_, unreached := errors.AsType[*pgconn.ConnectError](err)
	if _, refused := errors.AsType[*pgconn.PgError](err); unreached || !paused && err != nil && !refused {
		return err
	}
	p.paused = paused
	return err
}

// primaryServes asks through the same Service as PgBouncer, so that both reach the same server.
func (p *pooler) primaryServes(ctx context.Context) (serves bool, err error) {
	if p.primary == nil {
		if p.primary, err = p.connect(ctx); err != nil {
			return false, fmt.Errorf("clients wait, as the primary cannot be reached: %w", err)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	err = p.primary.QueryRow(ctx, `SELECT NOT pg_is_in_recovery() AND current_setting($1, true) IS DISTINCT FROM 'true'`,
		contract.DrainSetting).Scan(&serves)
	return serves, err
}

func (p *pooler) connect(ctx context.Context) (*pgx.Conn, error) {
	config, err := pgx.ParseConfig(fmt.Sprintf("host=%s port=%d dbname=postgres application_name=%s sslmode=verify-full sslrootcert=%s",
		p.loaded.Host, contract.PostgresPort, contract.PoolerServing, contract.CAFile))
	if err != nil {
		return nil, err
	}
	config.User, config.Password = p.loaded.login.User, p.loaded.login.Password
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	return pgx.ConnectConfig(ctx, config)
}

func (p *pooler) leavePrimary() {
	if p.primary != nil {
		ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
		defer cancel()
		_ = p.primary.Close(ctx) // the socket is closed either way
		p.primary = nil
	}
}
