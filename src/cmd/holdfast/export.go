package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/src/internal/backup"
)

func newExport(out *console) *cobra.Command {
	var (
		from     repositoryFlags
		which    choiceFlags
		database string
		tables   []string
	)
	cmd := &cobra.Command{
		Use:     "export --from REPO",
		Short:   "Print a backup as plain SQL",
		Example: "  holdfast export --from s3://backups/orders | psql --set ON_ERROR_STOP=1 orders_copy",
		Args:    noArgs,
		RunE: work(func(ctx context.Context, _ []string) error {
			choice, err := which.choice()
			if err != nil {
				return err
			}
			return from.with(ctx, out, func(s backup.Service) error {
				return s.Export(ctx, choice, database, tables, out.results())
			})
		}),
	}
	from.add(cmd, "from")
	which.add(cmd, "the newest good one")
	which.addTimes(cmd)
	cmd.Flags().StringVar(&database, "database", "", "the database to print, if the backup has several")
	cmd.Flags().StringArrayVar(&tables, "table", nil, "print only this `table`; may be repeated")
	return cmd
}
