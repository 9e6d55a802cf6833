// Package runner carries out a job.Spec inside a Job's container, and writes the report.
package runner

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/backup/scratch"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/src/internal/store"
)

// Runner runs the commands of package job.
type Runner struct {
	Engines backup.Engines
	// WithService runs work on the repository in a store.
	WithService func(ctx context.Context, config store.Config, work func(backup.Service) error) error
	// Out takes results that are too long for the report. They are read from the Job's log.
	Out io.Writer
	// In and Errors are the other streams of an export.
	In     io.Reader
	Errors io.Writer
	Log    *slog.Logger
	// ReportPath, SocketDir and DataDir are, in a pod, the paths that package job names.
	ReportPath, SocketDir, DataDir string
}

// task does a Job's work, and fills in the report as it learns.
type task func(context.Context, job.Spec, *report.Report) error

// Commands returns each command by its name.
func (c *Runner) Commands() map[string]func(context.Context) error {
	return map[string]func(context.Context) error{
		job.CommandInstall: func(context.Context) error { return install(job.InstalledProgram) },
		job.CommandScratch: func(ctx context.Context) error {
			return scratch.Local{Engines: c.Engines, DataDir: c.DataDir, SocketDir: c.SocketDir}.Serve(ctx, c.Log)
		},
		job.CommandCheck:       c.reported(c.check),
		job.CommandBackup:      c.reported(c.backUp),
		job.CommandPlanRestore: c.reported(c.planRestore),
		job.CommandRestore:     c.reported(c.restore),
		job.CommandStream:      c.stream,
		job.CommandRelease:     c.reported(c.release),
		job.CommandPurge:       c.reported(c.purge),
		job.CommandPin:         c.reported(c.pinning(backup.Service.Pin)),
		job.CommandUnpin:       c.reported(c.pinning(backup.Service.Unpin)),
		job.CommandList:        c.reported(c.list),
		job.CommandReport:      c.reported(c.report),
		job.CommandWait:        c.reported(wait),
		job.CommandExport:      c.export,
	}
}

// reported runs a task under its Spec's time limit, and writes the report however it ends.
func (c *Runner) reported(do task) func(context.Context) error {
	return func(ctx context.Context) error {
		r := report.Report{Started: time.Now().UTC()}
		spec, err := job.Decode(os.Getenv(job.SpecVariable))
		if err == nil {
			err = fault.Within(ctx, spec.Timeout, func(ctx context.Context) error { return do(ctx, spec, &r) })
		}
		if err != nil && ctx.Err() != nil {
			err = fault.Errorf(fault.Interrupted, "the pod was told to stop: %w", err)
		}
		r.Failure, r.Finished = problemOf(err), time.Now().UTC()
		return errors.Join(err, writeReport(c.ReportPath, r, spec.ReportLimit))
	}
}

// problemOf returns nil for nil.
func problemOf(err error) *fault.Problem {
	if err == nil {
		return nil
	}
	return &fault.Problem{Reason: fault.Of(err), Message: err.Error()}
}

func writeReport(path string, r report.Report, limit int) error {
	message, err := report.Encode(r, cmp.Or(limit, report.MaxBytes))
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
