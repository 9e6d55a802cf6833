package main

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/src/internal/archive"
	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/output"
	"github.com/holdfast-db/holdfast/src/internal/repository"
)

const logicalMethod, physicalMethod = "logical", "physical"

type backupCommand struct {
	out    *console
	source serverFlags
	to     repositoryFlags
	policy policyFlags
	format format
	opts   backup.Options

	recipients recipientFlags
	keys       choiceFlags
	check      scratchFlags
	method     string
	recheck    bool
	timeout    time.Duration
}

func newBackup(out *console) *cobra.Command {
	c := &backupCommand{out: out, to: repositoryFlags{mayCreate: true}}
	cmd := &cobra.Command{
		Use:     "backup --source URL --to REPO",
		Short:   "Take a backup, verify it, and prune old ones",
		Example: "  holdfast backup --source postgres://backup@db/orders --to s3://backups/orders --retention 7",
		Args:    noArgs,
		RunE:    work(c.run),
	}
	c.source.add(cmd, "source")
	c.to.add(cmd, "to")
	c.to.addJobs(cmd)
	c.policy.add(cmd)
	c.format.add(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&c.opts.Databases, "database", nil, "a database to back up; may be repeated (default: the URL's, else all but the system's)")
	flags.StringArrayVar(&c.opts.ExcludeTableData, "exclude-table-data", nil, "leave out the rows of tables that fit this `pattern`, such as 'audit.*'; may be repeated")
	c.recipients.add(cmd)
	flags.StringVar(&c.check.mode, "verify", string(backup.Auto), "restore, checksum, or auto: restore if there is a server program, and in parts if room is short")
	c.check.add(cmd)
	flags.BoolVar(&c.recheck, "recheck", true, "also read back the older backup that was checked longest ago")
	flags.BoolVar(&c.opts.OnDemand, "on-demand", false, "count this backup apart from the scheduled ones")
	flags.Var((*span)(&c.timeout), "timeout", "give up after this long")
	flags.Var((*span)(&c.opts.PointInTime.Window), "point-in-time",
		"keep this much of the log that the command stream archives, take a base when one is due, and prove the archive by a replay")
	flags.StringVar(&c.method, "method", logicalMethod, "logical: take a dump; physical: with --point-in-time, take only row sums and bases")
	c.keys.addIdentity(cmd)
	complete(cmd, "method", logicalMethod, physicalMethod)
	complete(cmd, "verify", string(backup.Auto), string(backup.ByRestore), string(backup.ByChecksum))
	return cmd
}

func (c *backupCommand) run(ctx context.Context, _ []string) error {
	if err := c.readOptions(); err != nil {
		return err
	}
	return c.to.with(ctx, c.out, func(s backup.Service) error {
		return fault.Within(ctx, c.timeout, func(ctx context.Context) error {
			outcome, err := s.Run(ctx, c.opts)
			if err != nil && (fault.Of(err) != fault.ReplayMismatch || !outcome.Good()) {
				return err
			}
			return cmp.Or(c.print(outcome), err, errIfIncomplete(outcome.Verdict, outcome.Omissions, c.opts.Verification))
		})
	})
}

func (c *backupCommand) readOptions() (err error) {
	if c.opts.Recipients, err = c.recipients.recipients(); err != nil {
		return err
	}
	if c.opts.Source, err = c.source.endpoint(); err != nil {
		return err
	}
	if c.opts.Policy, err = c.policy.policy(); err != nil {
		return err
	}
	if c.to.config.URL, err = checkLocation(c.to.config.URL, false); err != nil {
		return err
	}
	c.opts.LockName, c.opts.SkipRecheck = backup.LockName(c.to.config.URL), !c.recheck
	if c.opts.Verification, err = c.check.verification(); err != nil {
		return err
	}
	return c.readPointInTime()
}

func (c *backupCommand) readPointInTime() error {
	keys, err := c.keys.choice()
	p := &c.opts.PointInTime
	p.Physical, p.Slot, p.Identities = strings.EqualFold(c.method, physicalMethod), archive.SlotFor(c.opts.LockName), keys.Identities
	p.KeyRemedy = "to have it proven, add a second recipient to the streamer and the backups, and give its key with --identity"
	switch {
	case !p.Physical && !strings.EqualFold(c.method, logicalMethod):
		return fault.Errorf(fault.InvalidInput, "--method %q is neither logical nor physical", c.method)
	case p.Window == 0 && (p.Physical || len(c.keys.identityFiles) > 0):
		return fault.Errorf(fault.InvalidInput, "--method physical and --identity are for the archive, so give --point-in-time too")
	}
	return err
}

func (c *backupCommand) print(o backup.Outcome) error {
	if c.format.json {
		result := output.Describe(repository.Backup{Manifest: *o.Manifest, Verdict: o.Verdict})
		result.Omissions, result.Warnings = o.Omissions, o.Warnings
		if o.Archive != nil {
			result.RecoveryWindow = &o.Archive.Window
		}
		return printJSON(c.out, result)
	}
	printBackup(c.out, o.Manifest.ID, o.Manifest.Rows, o.Manifest.Bytes)
	printVerdict(c.out, o.Verdict.Reason, o.Verdict.Message)
	output.PrintOmissions(c.out.results(), o.Omissions)
	if o.Archive != nil {
		printWindow(c.out, o.Archive.Window)
	}
	output.PrintWarnings(c.out.results(), o.Warnings)
	if len(o.Pruned) > 0 {
		c.out.printf("Pruned %s.\n", strings.Join(o.Pruned, ", "))
	}
	return nil
}
