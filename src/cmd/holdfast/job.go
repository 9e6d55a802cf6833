package main

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/src/internal/backup/scratch"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/src/internal/repository"
)

// jobCommand is what the operator's Jobs run; package job is its contract.
type jobCommand struct {
	out *console
	// These are the paths of package job, unless flags move them out of a pod.
	reportPath, socketDir, dataDir string
}

// task does a Job's work, and fills in the report as it learns.
type task func(context.Context, job.Spec, *report.Report) error

func newJob(out *console) *cobra.Command {
	c := &jobCommand{out: out}
	cmd := &cobra.Command{Use: "job", Short: "What the operator's Jobs run", Hidden: true}
	flags := cmd.PersistentFlags()
	flags.StringVar(&c.reportPath, "report", job.ReportPath, "where the report goes")
	flags.StringVar(&c.socketDir, "scratch-socket-dir", job.ScratchSocketDir, "where the scratch container listens")
	flags.StringVar(&c.dataDir, "scratch-data-dir", job.ScratchDataDir, "where scratch servers keep their data")

	add := func(name string, body func(context.Context) error) {
		cmd.AddCommand(&cobra.Command{Use: name, Args: noArgs, RunE: work(func(ctx context.Context, _ []string) error { return body(ctx) })})
	}
	add(job.CommandInstall, func(context.Context) error { return install(job.InstalledProgram) })
	add(job.CommandScratch, func(ctx context.Context) error {
		return scratch.Local{Engines: engines, DataDir: c.dataDir, SocketDir: c.socketDir}.Serve(ctx, out.log)
	})
	add(job.CommandCheck, c.reported(c.check))
	add(job.CommandBackup, c.reported(c.backUp))
	add(job.CommandPlanRestore, c.reported(c.planRestore))
	add(job.CommandRestore, c.reported(c.restore))
	add(job.CommandPurge, c.reported(c.purge))
	add(job.CommandPin, c.reported(c.pinning((*repository.Repository).Pin)))
	add(job.CommandUnpin, c.reported(c.pinning((*repository.Repository).Unpin)))
	add(job.CommandList, c.reported(c.list))
	return cmd
}

// reported runs a task under its Spec's time limit, and writes the report however it ends.
func (c *jobCommand) reported(do task) func(context.Context) error {
	return func(ctx context.Context) error {
		r := report.Report{Started: time.Now().UTC()}
		spec, err := job.Decode(os.Getenv(job.SpecVariable))
		if err == nil {
			err = within(ctx, spec.Timeout, func(ctx context.Context) error { return do(ctx, spec, &r) })
		}
		if err != nil && ctx.Err() != nil {
			err = fault.Errorf(fault.Interrupted, "the pod was told to stop: %w", err)
		}
		if err != nil {
			r.Failure = &fault.Problem{Reason: fault.Of(err), Message: err.Error()}
		}
		r.Finished = time.Now().UTC()
		return errors.Join(err, writeReport(c.reportPath, r, spec.ReportLimit))
	}
}

func writeReport(path string, r report.Report, limit int) error {
	if limit == 0 {
		limit = report.MaxBytes
	}
	message, err := report.Encode(r, limit)
	if err != nil {
		return err
	}
	return os.WriteFile(path, message, 0o600)
}

// install copies this program, as Holdfast's image has no cp.
func install(path string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	from, err := os.Open(self)
	if err != nil {
		return err
	}
	defer from.Close()
	_ = os.Remove(path) // the copy of an earlier try
	to, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o555)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}
