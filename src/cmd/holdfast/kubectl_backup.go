package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/plugin"
)

func (k *kubectl) newBackup() *cobra.Command {
	var waiting waitFlags
	cmd := &cobra.Command{
		Use:               "backup NAME",
		Short:             "Ask for a backup now",
		Example:           "  kubectl holdfast backup orders --wait --timeout 1h && ./migrate",
		Args:              nameArg,
		ValidArgsFunction: k.completion(backupNames),
		RunE: k.work(func(ctx context.Context, c *plugin.Cluster, args []string) error {
			if err := waiting.check(); err != nil {
				return err
			}
			return fault.Within(ctx, waiting.timeout, func(ctx context.Context) error {
				run, err := c.BackUp(ctx, args[0], waiting.wait)
				switch {
				case run == nil:
					return err
				case k.format.json:
					return cmp.Or(err, printJSON(k.out, run), run.Incomplete())
				}
				k.logWarnings(run.Warnings)
				if err != nil {
					return err
				}
				k.printRun(run)
				return run.Incomplete()
			})
		}),
	}
	waiting.add(cmd, "run")
	return cmd
}

func (k *kubectl) printRun(run *plugin.Run) {
	switch b := run.Backup; {
	case run.Job == "":
		k.out.printf("Asked for a backup of %s.\n", run.Name)
	case b == nil:
		k.out.printf("Job %s took the backup, with settings that have changed since; the status does not list it.\n", run.Job)
	default:
		printBackup(k.out, b.ID, b.Rows, b.Bytes)
	}
	if v := run.Verdict; v != nil {
		printVerdict(k.out, fault.Reason(v.Reason), v.Message)
	}
}
