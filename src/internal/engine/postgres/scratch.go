package postgres

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/program"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

const (
	scratchUser = "holdfast_scratch"
	scratchPort = 5432
)

// scratchSettings give up durability, as the data is thrown away, and keep memory modest. The server
// listens on no network, and its log holds no statement, which could quote rows.
var scratchSettings = []string{
	"listen_addresses=", "fsync=off", "full_page_writes=off", "synchronous_commit=off", "autovacuum=off",
	"wal_level=minimal", "max_wal_senders=0", "max_wal_size=256MB", "shared_buffers=64MB", "maintenance_work_mem=64MB",
	"max_connections=200", "max_locks_per_transaction=256", "dynamic_shared_memory_type=mmap",
	"log_min_messages=fatal", "log_min_error_statement=panic", "log_checkpoints=off", "restart_after_crash=off",
}

// StartScratch implements engine.Engine.
func (e Engine) StartScratch(ctx context.Context, opts engine.ScratchOptions) (engine.Scratch, error) {
	major, err := strconv.Atoi(opts.Major)
	if err != nil {
		return nil, fault.Errorf(fault.InvalidInput, "%q is no major version of PostgreSQL", opts.Major)
	}
	initdb, err := e.find(ctx, "initdb", major)
	if err != nil {
		return nil, err
	}
	return program.StartScratch(opts, func(box *program.Sandbox) (endpoint.Endpoint, error) {
		return scratchEndpoint(box), startScratch(ctx, box, initdb)
	})
}

func startScratch(ctx context.Context, box *program.Sandbox, initdb tool) error {
	cluster := filepath.Join(box.DataDir, "cluster")
	setUp := initdb.command(ctx, "--pgdata="+cluster, "--username="+scratchUser, "--auth=trust", "--no-sync", "--encoding=UTF8", "--locale=C")
	if err := box.Run(setUp.Command); err != nil {
		return err
	}
	return serveScratch(ctx, box, filepath.Dir(initdb.path), cluster, scratchSettings, func() bool { return true })
}

// serveScratch starts the server in bin, and waits until it takes connections and done reports true.
func serveScratch(ctx context.Context, box *program.Sandbox, bin, cluster string, settings []string, done func() bool) error {
	args := []string{"-D", cluster, "-k", box.SocketDir, "-p", strconv.Itoa(scratchPort)}
	for _, setting := range settings {
		args = append(args, "-c", setting)
	}
	return box.Serve(ctx, filepath.Join(bin, "postgres"), args, syscall.SIGQUIT, func() bool {
		status, _ := os.ReadFile(filepath.Join(cluster, "postmaster.pid")) // the status line that pg_ctl watches
		return strings.Contains(string(status), "\nready") && done()
	})
}

// scratchEndpoint sets every option that a PG variable meant for the source could otherwise fill in.
func scratchEndpoint(box *program.Sandbox) endpoint.Endpoint {
	return endpoint.Endpoint{
		Engine: endpoint.Postgres, Hosts: []endpoint.Host{{Name: box.SocketDir, Port: scratchPort}},
		User: scratchUser, Password: "unused", Database: maintenanceDatabase, TLS: endpoint.TLS{Mode: "disable"},
		Options: map[string]string{"target_session_attrs": "any", "options": "-c jit=off", "channel_binding": "disable"},
	}
}
