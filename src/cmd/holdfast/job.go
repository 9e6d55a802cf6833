package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/job"
	"github.com/holdfast-db/holdfast/src/internal/job/runner"
	"github.com/holdfast-db/holdfast/src/internal/store"
)

// newJob is what the operator's Jobs run. The flags move the paths of package job out of a pod.
func newJob(out *console) *cobra.Command {
	r := &runner.Runner{Engines: engines, In: os.Stdin, Out: out.stdout, Errors: out.stderr, Log: out.log}
	r.WithService = func(ctx context.Context, config store.Config, work func(backup.Service) error) error {
		return withService(ctx, config, out.work(ownLimits().jobs()), work)
	}
	cmd := &cobra.Command{Use: "job", Short: "What the operator's Jobs run", Hidden: true}
	flags := cmd.PersistentFlags()
	flags.StringVar(&r.ReportPath, "report", job.ReportPath, "where the report goes")
	flags.StringVar(&r.SocketDir, "scratch-socket-dir", job.ScratchSocketDir, "where the scratch container listens")
	flags.StringVar(&r.DataDir, "scratch-data-dir", job.ScratchDataDir, "where scratch servers keep their data")
	for name, run := range r.Commands() {
		cmd.AddCommand(&cobra.Command{
			Use: name, Args: noArgs, RunE: work(func(ctx context.Context, _ []string) error { return run(ctx) }),
		})
	}
	return cmd
}
