package main

import (
	"context"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/output"
	"github.com/holdfast-db/holdfast/src/internal/restorespec"
)

// defaultSessionWait is how long a restore waits for the sessions in the way of a replacement.
const defaultSessionWait = 10 * time.Minute

type restoreCommand struct {
	out     *console
	from    repositoryFlags
	target  serverFlags
	which   choiceFlags
	what    restoreFlags
	masking maskFlags
	format  format
	opts    backup.RestoreOptions
	dataDir string
	timeout time.Duration
}

// restoreFlags say what to restore and how, for the command and for the plugin alike.
type restoreFlags struct {
	restorespec.Options
	databases []string
	ownership string
}

func (f *restoreFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.databases, "database", nil, "restore this database, as `OLD[=NEW]`; may be repeated (default: all)")
	flags.StringArrayVar(&f.Tables, "table", nil, "restore only this `table`, and leave the rest of the target alone; may be repeated")
	flags.BoolVar(&f.Replace, "replace", false, "set aside what exists, under a dated name")
	flags.BoolVar(&f.Disconnect, "disconnect", false, "end the sessions that stand in the way of --replace")
	flags.BoolVar(&f.KeepGoing, "keep-going", false, "leave out what the server rejects, list it, and exit with 17; with --backup, also what is damaged")
	flags.StringVar(&f.ownership, "ownership", "preserve", "preserve: keep owners and grants, and make missing roles without login; target: give all to the restoring user")
	complete(cmd, "ownership", "preserve", "target")
}

func (f *restoreFlags) options() (restorespec.Options, error) {
	opts := f.Options
	for _, d := range f.databases {
		name, as, renamed := strings.Cut(d, "=")
		if name == "" || renamed && as == "" {
			return opts, fault.Errorf(fault.InvalidInput, "--database %q is not OLD or OLD=NEW", d)
		}
		opts.Databases = append(opts.Databases, restorespec.Rename{Name: name, As: as})
	}
	opts.OwnAll = strings.EqualFold(f.ownership, "target")
	switch {
	case !opts.OwnAll && !strings.EqualFold(f.ownership, "preserve"):
		return opts, fault.Errorf(fault.InvalidInput, "--ownership %q is neither preserve nor target", f.ownership)
	case f.Disconnect && !f.Replace:
		return opts, fault.Errorf(fault.InvalidInput, "--disconnect needs --replace")
	case len(f.Tables) > 0 && len(f.databases) > 1:
		return opts, fault.Errorf(fault.InvalidInput, "tables come from one database; give --database at most once")
	}
	return opts, nil
}

func newRestore(out *console) *cobra.Command {
	c := &restoreCommand{out: out}
	cmd := &cobra.Command{
		Use:   "restore --from REPO --target URL",
		Short: "Load a backup aside, compare its rows, and put it in place",
		Example: `  holdfast restore --from s3://backups/orders --target postgres://admin@db/orders_copy
  holdfast restore --from s3://backups/orders --target postgres://admin@db/orders --table public.invoices
  holdfast restore --from s3://backups/orders --target postgres://admin@db/orders_then --at 2026-01-02T15:04:05Z
  holdfast restore --from s3://backups/orders --data-dir /var/lib/postgresql/recovered --at latest`,
		Args: noArgs,
		RunE: work(c.run),
	}
	c.from.add(cmd, "from")
	c.from.addJobs(cmd)
	c.target.addOptional(cmd, "target")
	c.which.add(cmd, "the newest good one")
	c.which.addTimes(cmd)
	c.format.add(cmd)
	c.what.add(cmd)
	c.masking.add(cmd)
	c.what.SessionWait = defaultSessionWait
	cmd.Flags().Var((*span)(&c.what.SessionWait), "wait", "how long to wait for the sessions in the way of --replace to end")
	cmd.Flags().Var((*span)(&c.timeout), "timeout", "give up after this long")
	cmd.Flags().StringVar(&c.dataDir, "data-dir", "", "in place of --target: replay the archive into this new `directory`, to start a server on")
	cmd.MarkFlagsOneRequired("target", "data-dir")
	for _, forServer := range []string{"target", "password-file", "database", "table", "replace", "disconnect", "ownership", "wait", "mask"} {
		cmd.MarkFlagsMutuallyExclusive("data-dir", forServer)
	}
	return cmd
}

func (c *restoreCommand) run(ctx context.Context, _ []string) error {
	if err := c.readOptions(); err != nil {
		return err
	}
	return c.from.with(ctx, c.out, func(s backup.Service) error {
		return fault.Within(ctx, c.timeout, func(ctx context.Context) error {
			restored, err := c.restore(ctx, s)
			if !c.format.json {
				output.PrintRestored(c.out.results(), restored)
			} else if err == nil {
				err = printJSON(c.out, restored)
			}
			if err == nil && len(restored.Omissions) > 0 {
				return fault.Errorf(fault.Incomplete, "%s", output.DescribeOmissions(restored))
			}
			remedies := output.RestoreRemedies{KeepGoing: "--keep-going", AcceptLoss: "--keep-going --backup " + restored.BackupID}
			return remedies.Add(err, restored, c.opts)
		})
	})
}

func (c *restoreCommand) restore(ctx context.Context, s backup.Service) (backup.Restored, error) {
	if c.dataDir == "" {
		return s.Restore(ctx, c.opts)
	}
	restored, err := s.RestoreFiles(ctx, backup.FilesOptions{RestoreOptions: c.opts, Directory: c.dataDir})
	if err == nil && !c.format.json {
		c.out.printf("Recovered the server as it was at %s. Start PostgreSQL %s on %s.\n",
			restored.BackupTime.Format(time.RFC3339Nano), restored.Replay.Major, c.dataDir)
	}
	return restored, err
}

func (c *restoreCommand) readOptions() (err error) {
	if c.opts.Options, err = c.what.options(); err != nil {
		return err
	}
	if c.opts.Choice, err = c.which.choice(); err != nil {
		return err
	}
	if c.opts.Masker, err = c.masking.masker(); err != nil {
		return err
	}
	c.opts.AcceptLoss = c.opts.KeepGoing && c.opts.ID != ""
	if c.dataDir != "" {
		c.opts.Latest = c.opts.ID == "" && c.opts.Before.IsZero() && c.opts.At.IsZero()
		c.dataDir, err = filepath.Abs(c.dataDir)
		return err
	}
	c.opts.Target, err = c.target.endpoint()
	return err
}
