package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/src/internal/backup"
)

func newDiff(out *console) *cobra.Command {
	var (
		from   repositoryFlags
		keys   choiceFlags
		format format
	)
	cmd := &cobra.Command{
		Use:     "diff --from REPO ID ID",
		Short:   "Show which tables changed from one backup to another, by their row sums",
		Example: "  holdfast diff --from s3://backups/orders 20260102T020000Z-a1b2c3 20260103T020000Z-d4e5f6",
		Args:    exactArgs(2, "name two backups, whose IDs `holdfast list` shows"),
		RunE: work(func(ctx context.Context, ids []string) error {
			choice, err := keys.choice()
			if err != nil {
				return err
			}
			return from.with(ctx, out, func(s backup.Service) error {
				var tables [2][]backup.TableSum
				for i, id := range ids {
					if tables[i], err = s.Tables(ctx, strings.TrimSpace(id), choice.Identities); err != nil {
						return err
					}
				}
				return printChanges(out, backup.Diff(tables[0], tables[1]), format)
			})
		}),
	}
	from.add(cmd, "from")
	keys.addIdentity(cmd)
	format.add(cmd)
	return cmd
}

var changeWords = map[backup.Change]string{
	backup.Added: "added", backup.Removed: "removed", backup.RowsChanged: "rows changed", backup.ColumnsChanged: "columns changed",
	backup.Incomparable: "unknown: stored in another form, or without some rows",
}

func printChanges(out *console, changes []backup.TableChange, format format) error {
	if format.json {
		return printJSON(out, changes)
	}
	if len(changes) == 0 {
		out.printf("Both backups have the same tables, with the same rows.\n")
		return nil
	}
	rows := func(count *int64) string {
		if count == nil {
			return "-"
		}
		return humanize.Comma(*count)
	}
	table := out.table()
	fmt.Fprintln(table, "DATABASE\tTABLE\tROWS BEFORE\tROWS AFTER\tCHANGE")
	for _, c := range changes {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", cell(c.Database), cell(c.Table), rows(c.RowsBefore), rows(c.RowsAfter), changeWords[c.Change])
	}
	return table.Flush()
}
