package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/repository"
)

func newPrune(out *console) *cobra.Command {
	var (
		from   repositoryFlags
		rules  policyFlags
		format format
		dryRun bool
		adopt  []string
	)
	cmd := &cobra.Command{
		Use:     "prune --from REPO --retention N",
		Short:   "Remove the backups that no rule keeps, and say why each stays or goes",
		Example: "  holdfast prune --from s3://backups/orders --retention 7 --keep-monthly 12 --dry-run",
		Args:    noArgs,
		RunE: work(func(ctx context.Context, _ []string) error {
			policy, err := rules.policy()
			if err != nil {
				return err
			}
			return from.with(ctx, out, func(s backup.Service) error {
				decisions, err := s.Prune(ctx, policy, dryRun, adopt...)
				if decisions == nil {
					return err
				}
				return errors.Join(printDecisions(out, decisions, format, dryRun), err)
			})
		}),
	}
	from.add(cmd, "from")
	rules.add(cmd)
	format.add(cmd)
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only say what would happen")
	cmd.Flags().StringArrayVar(&adopt, "adopt", nil,
		"treat the server with this `identity` as retired, and prune its backups from now on; may be repeated")
	return cmd
}

func printDecisions(out *console, decisions []repository.Decision, format format, dryRun bool) error {
	if format.json {
		return printJSON(out, decisions)
	}
	table := tabwriter.NewWriter(out.results(), 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "ID\tACTION\tWHY")
	for _, d := range decisions {
		action := "remove"
		if d.Keep {
			action = "keep"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", d.ID, action, strings.Join(d.Why, "; "))
	}
	if dryRun {
		fmt.Fprintln(table, "Dry run: nothing was removed.")
	}
	return table.Flush()
}
