package main

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/output"
	"github.com/holdfast-db/holdfast/src/internal/repository"
)

type backupCommand struct {
	out    *console
	source serverFlags
	to     repositoryFlags
	policy policyFlags
	format format
	opts   backup.Options

	recipients, recipientFiles []string
	ignoreObjects              []string
	verify                     string
	timeout                    time.Duration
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
	flags.StringArrayVarP(&c.recipients, "recipient", "r", nil, "encrypt to this age public `key`; may be repeated")
	flags.StringArrayVarP(&c.recipientFiles, "recipients-file", "R", nil, "encrypt to the age public keys in this `file`; may be repeated")
	flags.StringVar(&c.verify, "verify", string(backup.Auto), "restore, checksum, or auto: restore if there is a server program and room")
	addIgnoreObject(cmd, &c.ignoreObjects)
	flags.BoolVar(&c.opts.OnDemand, "on-demand", false, "count this backup apart from the scheduled ones")
	flags.Var((*span)(&c.timeout), "timeout", "give up after this long")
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
			if err != nil {
				return err
			}
			return cmp.Or(c.print(outcome), errIfIncomplete(outcome.Verdict, outcome.Omissions, c.opts.Verification))
		})
	})
}

func (c *backupCommand) readOptions() (err error) {
	for _, path := range c.recipientFiles {
		text, err := readFile("--recipients-file", path, endpoint.MaxFileBytes)
		if err != nil {
			return err
		}
		c.recipients = append(c.recipients, text)
	}
	if c.opts.Recipients, err = repository.ParseRecipients(c.recipients...); err != nil {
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
	c.opts.LockName = backup.LockName(c.to.config.URL)
	c.opts.Verification, err = localVerification(c.verify, c.ignoreObjects)
	return err
}

func (c *backupCommand) print(o backup.Outcome) error {
	if c.format.json {
		result := output.Describe(repository.Backup{Manifest: *o.Manifest, Verdict: o.Verdict})
		result.Omissions, result.Warnings = o.Omissions, o.Warnings
		return printJSON(c.out, result)
	}
	printBackup(c.out, o.Manifest.ID, o.Manifest.Rows, o.Manifest.Bytes)
	printVerdict(c.out, o.Verdict.Reason, o.Verdict.Message)
	output.PrintOmissions(c.out.results(), o.Omissions)
	output.PrintWarnings(c.out.results(), o.Warnings)
	if len(o.Pruned) > 0 {
		c.out.printf("Pruned %s.\n", strings.Join(o.Pruned, ", "))
	}
	return nil
}
