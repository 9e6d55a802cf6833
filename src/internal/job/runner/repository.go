package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/backup/scratch"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/evidence"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/src/internal/output"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/store"
	"github.com/holdfast-db/holdfast/src/internal/store/backends"
)

func (c *Runner) purge(ctx context.Context, spec job.Spec, r *report.Report) error {
	return c.withRepository(ctx, spec.Repository, func(s backup.Service) error {
		left, err := s.Purge(ctx, spec.Server)
		if err != nil {
			return err
		}
		r.Repository = summarise(left, spec.Repository)
		if len(left) > 0 {
			r.Warnings = []fault.Problem{{Reason: fault.LeftBehind, Message: fmt.Sprintf(
				"%d backups in %s were left, up to %s, as they are another server's or cannot be read", len(left), spec.Repository.URL, left[0].ID)}}
			c.Log.Warn(r.Warnings[0].Message, "reason", string(fault.LeftBehind))
		}
		return nil
	})
}

func (c *Runner) pinning(change func(backup.Service, context.Context, string) error) task {
	return func(ctx context.Context, spec job.Spec, r *report.Report) error {
		return c.withRepository(ctx, spec.Repository, func(s backup.Service) error {
			if err := change(s, ctx, spec.BackupID); err != nil {
				return err
			}
			_, err := reportCatalog(ctx, s, spec, r)
			return err
		})
	}
}

func (c *Runner) list(ctx context.Context, spec job.Spec, r *report.Report) error {
	return c.withRepository(ctx, spec.Repository, func(s backup.Service) error {
		catalog, err := reportCatalog(ctx, s, spec, r)
		if err != nil {
			return err
		}
		return printLine(c.Out, job.ListPrefix, output.DescribeAll(catalog))
	})
}

func (c *Runner) report(ctx context.Context, spec job.Spec, _ *report.Report) error {
	want := spec.Report
	location, err := time.LoadLocation(want.TimeZone)
	if err != nil {
		return fault.With(fault.InvalidInput, err)
	}
	return c.withRepository(ctx, spec.Repository, func(s backup.Service) error {
		built, err := evidence.Read(ctx, s.Repository, evidence.Options{
			Since: want.Since, Until: cmp.Or(want.Until, time.Now()), Location: location, MaxAge: want.MaxAge,
		})
		if err != nil {
			return err
		}
		return printLine(c.Out, job.ReportPrefix, built)
	})
}

func printLine[T any](to io.Writer, prefix string, result T) error {
	line, err := json.Marshal(result)
	if err == nil {
		_, err = fmt.Fprintf(to, "%s%s\n", prefix, line)
	}
	return err
}

func reportCatalog(ctx context.Context, s backup.Service, spec job.Spec, r *report.Report) (repository.Catalog, error) {
	catalog, err := s.Repository.Catalog(ctx)
	if err == nil {
		r.Repository, r.Warnings = summarise(catalog, spec.Repository), backup.CatalogWarnings(catalog)
	}
	return catalog, err
}

// summarise returns a catalog as the operator is told it, with all its backups.
func summarise(c repository.Catalog, repo job.Repository) *report.Repository {
	summary := &report.Repository{}
	for _, b := range c {
		summary.Backups = append(summary.Backups, report.Backup{
			ID: b.ID, Time: b.Time, Rows: b.Rows, Bytes: b.Bytes, Seconds: b.Seconds,
			State: output.StateOf(b), OnDemand: b.OnDemand, Pinned: b.Pinned, Held: b.Hold != nil,
		})
	}
	if b, ok := c.Newest(repository.Backup.Good); ok {
		summary.LastGood = b.Time
	}
	if b, ok := c.Newest(repository.Backup.Verified); ok {
		summary.LastVerified = b.Time
	}
	if b, ok := c.Newest(func(b repository.Backup) bool { return b.Good() && b.Verdict.RestoreSeconds > 0 }); ok {
		summary.RestoreTestSeconds = b.Verdict.RestoreSeconds
	}
	if b, ok := c.Newest(func(b repository.Backup) bool { return b.Verdict != nil }); ok {
		summary.Verdict = &report.Verdict{BackupID: b.ID, Reason: b.Verdict.Reason, Message: b.Verdict.Message}
	}
	if space, ok := backends.SpaceOf(repo.URL); ok {
		summary.Space = &report.Space{Free: space.Free, Total: space.Total}
	}
	return summary
}

// withRepository runs work on a Job's repository, with the keys and the CA that are mounted for it.
func (c *Runner) withRepository(ctx context.Context, repo job.Repository, work func(backup.Service) error) error {
	config := store.Config{URL: repo.URL, Endpoint: repo.Endpoint, Region: repo.Region, PathStyle: repo.PathStyle}
	if repo.Secret != nil {
		var err error
		if config.Credentials, err = endpoint.ReadMount(*repo.Secret); err != nil {
			return err
		}
		for key, value := range config.Credentials {
			config.Credentials[key] = endpoint.PlainText(value)
		}
	}
	if repo.CA != nil {
		mount := *repo.CA
		mount.Key = cmp.Or(mount.Key, "ca.crt")
		values, err := endpoint.ReadMount(mount)
		if err != nil {
			return err
		}
		config.CA = []byte(endpoint.PlainText(values[mount.Key]))
	}
	return c.WithService(ctx, config, func(s backup.Service) error {
		s.Engines, s.Scratch = withNetworkGrace(s.Engines, c.Log), scratch.Remote{SocketDir: c.SocketDir}
		return work(s)
	})
}
