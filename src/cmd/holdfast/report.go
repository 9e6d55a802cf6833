package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/evidence"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job"
)

const reportSummary = "Show which days had a verified backup, the gaps, and how long restore tests took"

// reportFlags say what a report covers, for the command and for the plugin alike.
type reportFlags struct {
	since, until, timeZone, output string
	maxAge                         span
}

func (f *reportFlags) add(cmd *cobra.Command, usualZone string) {
	flags := cmd.Flags()
	flags.StringVar(&f.since, "since", "", "begin at this `time`, such as 2026-07-01 or 2026-07-01T12:00:00Z (default: the first record)")
	flags.StringVar(&f.until, "until", "", "end at this `time`, or with this day (default: now)")
	flags.StringVar(&f.timeZone, "time-zone", "", "where days begin (default: "+usualZone+")")
	flags.Var(&f.maxAge, "max-age", "a longer time without a verified backup is a gap (default: what the schedule allows, or 26h)")
	flags.StringVarP(&f.output, "output", "o", "text", "the `format`: text, json or html")
	complete(cmd, "output", "text", "json", "html")
}

func (f *reportFlags) options(usualZone string) (opts evidence.Options, err error) {
	if !slices.Contains([]string{"text", "json", "html"}, f.output) {
		return opts, fault.Errorf(fault.InvalidInput, "--output must be text, json or html")
	}
	opts.MaxAge = time.Duration(f.maxAge)
	if opts.Location, err = time.LoadLocation(cmp.Or(f.timeZone, usualZone)); err != nil {
		return opts, fault.With(fault.InvalidInput, err)
	}
	if opts.Since, err = parseDayOrTime("--since", f.since, opts.Location, 0); err != nil {
		return opts, err
	}
	if opts.Until, err = parseDayOrTime("--until", f.until, opts.Location, 1); err != nil {
		return opts, err
	}
	if now := time.Now(); opts.Until.IsZero() || opts.Until.After(now) {
		opts.Until = now
	}
	if !opts.Since.Before(opts.Until) {
		return opts, fault.Errorf(fault.InvalidInput, "--since must be in the past, and before --until")
	}
	return opts, nil
}

// parseDayOrTime takes a date for the midnight that many days after its start.
func parseDayOrTime(flag, text string, location *time.Location, days int) (time.Time, error) {
	if day, err := time.ParseInLocation(time.DateOnly, strings.TrimSpace(text), location); err == nil {
		return day.AddDate(0, 0, days), nil
	}
	t, err := parseTime(flag, text)
	if err != nil {
		return t, fmt.Errorf("%w, nor a date", err)
	}
	return t, nil
}

func (f *reportFlags) print(out *console, r evidence.Report) error {
	switch f.output {
	case "json":
		return printJSON(out, r)
	case "html":
		return evidence.WriteHTML(out.results(), r)
	}
	return evidence.WriteText(out.results(), r)
}

func newReport(out *console) *cobra.Command {
	var (
		from repositoryFlags
		what reportFlags
	)
	cmd := &cobra.Command{
		Use:     "report --from REPO",
		Short:   reportSummary,
		Example: "  holdfast report --from s3://backups/orders --since 2026-07-01 --until 2026-09-30 -o html > orders.html",
		Args:    noArgs,
		RunE: work(func(ctx context.Context, _ []string) error {
			opts, err := what.options("UTC")
			if err != nil {
				return err
			}
			return from.with(ctx, out, func(s backup.Service) error {
				opts.Repository = from.config.URL
				r, err := evidence.Read(ctx, s.Repository, opts)
				if err != nil {
					return err
				} else if len(r.Days) == 0 {
					warnOfWhereElse(ctx, out, s)
				}
				return what.print(out, r)
			})
		}),
	}
	from.add(cmd, "from")
	what.add(cmd, "UTC")
	return cmd
}

func (k *kubectl) newReport() *cobra.Command {
	var what reportFlags
	cmd := k.withCatalogJob(&cobra.Command{
		Use:               "report NAME",
		Short:             reportSummary,
		Example:           "  kubectl holdfast report orders --since 2026-07-01 --until 2026-09-30 -o html > orders.html",
		Args:              nameArg,
		ValidArgsFunction: k.completion(backupNames),
	}, defaultCatalogTimeout, func(ctx context.Context, e catalogJobArgs, _ []string) error {
		opts, err := what.options(e.backup.Settings().TimeZone)
		if err != nil {
			return err
		}
		want := job.Report{Since: opts.Since, Until: opts.Until, TimeZone: opts.Location.String(), MaxAge: opts.MaxAge}
		encoded, err := e.cluster.Report(ctx, e.backup, want, e.timeout)
		if err != nil {
			return err
		}
		var r evidence.Report
		if err := json.Unmarshal(encoded, &r); err != nil {
			return fmt.Errorf("read the Job's report: %w", err)
		}
		r.Repository = e.backup.Status.Repository
		return what.print(k.out, r)
	})
	what.add(cmd, "the DatabaseBackup's zone")
	return cmd
}
