package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/src/internal/archive"
	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

func newPrune(out *console) *cobra.Command {
	var (
		from   repositoryFlags
		rules  policyFlags
		format format
		dryRun bool
		adopt  []string
		window span
		cmd    *cobra.Command
	)
	cmd = &cobra.Command{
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
				if err == nil && cmd.Flags().Changed("point-in-time") {
					var removals []archive.Removal
					removals, err = s.PruneArchive(ctx, time.Duration(window), "", dryRun)
					if err == nil && !dryRun && backup.ReleasesDumps(removals) {
						decisions, err = pruneAgain(ctx, s, policy, decisions)
					}
					decisions = append(decisions, describeRemovals(removals)...)
				}
				return errors.Join(printDecisions(out, decisions, format, dryRun), err)
			})
		}),
	}
	from.add(cmd, "from")
	rules.add(cmd)
	format.add(cmd)
	cmd.Flags().Var(&window, "point-in-time", "also cut the archive down to this window; 0 removes it")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only say what would happen")
	cmd.Flags().StringArrayVar(&adopt, "adopt", nil,
		"treat the server with this `identity` as retired, and prune its backups from now on; may be repeated")
	return cmd
}

// pruneAgain returns the later decision on each backup.
func pruneAgain(ctx context.Context, s backup.Service, policy repository.Policy, first []repository.Decision) ([]repository.Decision, error) {
	second, err := s.Prune(ctx, policy, false)
	return seq.Map(first, func(d repository.Decision) repository.Decision {
		if later := seq.Find(second, func(later repository.Decision) bool { return later.ID == d.ID }); later.ID != "" {
			return later
		}
		return d
	}), err
}

// describeRemovals lists each part of the archive that goes by its folder.
func describeRemovals(removals []archive.Removal) (decisions []repository.Decision) {
	for _, r := range removals {
		folder := "archive/" + r.History.ID
		for _, b := range r.Bases {
			decisions = append(decisions, repository.Decision{ID: folder + "/" + b.Path(), Time: b.Time, Why: []string{"before the window"}})
		}
		if count := len(r.Pieces); count > 0 {
			why := english.Plural(count, "piece", "") + " from before the window"
			decisions = append(decisions, repository.Decision{ID: folder + "/log", Time: r.Pieces[count-1].Time, Why: []string{why}})
		}
	}
	return decisions
}

func printDecisions(out *console, decisions []repository.Decision, format format, dryRun bool) error {
	if format.json {
		return printJSON(out, decisions)
	}
	table := out.table()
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
