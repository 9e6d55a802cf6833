package runner

import (
	"context"
	"os"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/backup/scratch"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/src/internal/output"
	"github.com/holdfast-db/holdfast/src/internal/repository"
)

// check tests the vendor's tools too, unless it runs in Holdfast's own image, which has none.
func (c *Runner) check(ctx context.Context, spec job.Spec, r *report.Report) error {
	self, _ := os.Executable()
	return c.withOutcome(ctx, spec, r, func(s backup.Service, ctx context.Context, opts backup.Options) (backup.Outcome, error) {
		return s.Check(ctx, opts, self != job.ImageProgram)
	})
}

func (c *Runner) backUp(ctx context.Context, spec job.Spec, r *report.Report) error {
	return c.withOutcome(ctx, spec, r, backup.Service.Run)
}

func (c *Runner) withOutcome(ctx context.Context, spec job.Spec, r *report.Report,
	do func(backup.Service, context.Context, backup.Options) (backup.Outcome, error),
) error {
	opts, err := c.backupOptions(spec)
	if err != nil {
		return err
	}
	return c.withRepository(ctx, spec.Repository, func(s backup.Service) error {
		outcome, err := do(s, ctx, opts)
		recordOutcome(r, outcome, spec.Repository)
		if fault.Of(err) == fault.ReplayMismatch && outcome.Good() {
			// The Job has taken a good backup, which is what others wait for.
			c.Log.Warn(err.Error(), "reason", string(fault.ReplayMismatch))
			r.Warnings, err = append([]fault.Problem{{Reason: fault.ReplayMismatch, Message: err.Error()}}, r.Warnings...), nil
		}
		if err == nil && outcome.Verdict != nil {
			output.PrintOmissions(c.Out, outcome.Omissions)
			c.Log.Info("done", "backup", outcome.Verdict.ID, "verdict", outcome.Verdict.Message, "pruned", outcome.Pruned)
		}
		return err
	})
}

func (c *Runner) backupOptions(spec job.Spec) (backup.Options, error) {
	b := spec.Backup
	opts := backup.Options{
		Databases: b.Databases, ExcludeTableData: b.ExcludeTableData, OnDemand: b.OnDemand, MaxAge: b.MaxAge,
		LockName: backup.LockName(spec.Repository.URL), Adopt: b.Adopt, SkipRecheck: b.SkipRecheck,
		Policy: repository.Policy{
			Count: b.Retention, Daily: b.Keep.Daily, Weekly: b.Keep.Weekly, Monthly: b.Keep.Monthly, Yearly: b.Keep.Yearly, Within: b.Keep.Within,
			IDs: b.Keep.IDs,
		},
		Verification: backup.Verification{
			Scratch: scratch.Remote{SocketDir: c.SocketDir}, Room: b.ScratchBytes, IgnoreObjects: b.IgnoreObjects,
			ExtensionRemedy: "set spec.pod.image to an image that has them",
			RoomRemedy:      "raise spec.verify.scratchSize",
		},
	}
	var err error
	if opts.Policy.Location, err = time.LoadLocation(b.TimeZone); err != nil {
		return opts, fault.With(fault.InvalidInput, err)
	}
	if opts.Verification.Mode, err = backup.ParseMode(b.Verify); err != nil {
		return opts, err
	}
	if opts.Recipients, err = repository.ParseRecipients(b.Recipients...); err != nil {
		return opts, err
	}
	if b.PointInTime != nil {
		if opts.PointInTime, err = pointInTime(*b.PointInTime); err != nil {
			return opts, err
		}
	}
	opts.Source, err = endpoint.Resolve(spec.Connection)
	return opts, err
}

func recordOutcome(r *report.Report, o backup.Outcome, repo job.Repository) {
	r.Warnings, r.DatabaseCount = o.Warnings, len(o.Databases)
	if r.Server = reportedServer(o.Server); r.Server != nil {
		for _, d := range o.Databases {
			r.Databases, r.Server.Bytes = append(r.Databases, d.Name), r.Server.Bytes+d.Bytes
		}
	}
	if o.Manifest != nil {
		r.BackupID = o.Manifest.ID
	}
	if o.Catalog != nil {
		r.Repository = summarise(*o.Catalog, repo)
		r.Repository.Window = reportedWindow(o.Archive)
		// The verdict that is stored beside an encrypted backup names no object.
		if stored, own := r.Repository.Verdict, o.Verdict; stored != nil && own != nil && stored.BackupID == own.ID {
			stored.Reason, stored.Message = own.Reason, own.Message
		}
	}
}

func reportedServer(info *engine.Info) *report.Server {
	if info == nil {
		return nil
	}
	return &report.Server{Flavor: info.Flavor, Version: info.Version, Major: info.Major, Identity: info.Identity}
}
