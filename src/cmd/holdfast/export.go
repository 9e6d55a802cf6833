package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/src/internal/backup"
)

// exportFlags say what to export, for the command and for the plugin alike.
type exportFlags struct {
	which    choiceFlags
	masking  maskFlags
	database string
	tables   []string
}

func (f *exportFlags) add(cmd *cobra.Command) {
	f.which.add(cmd, "the newest good one")
	f.which.addTimes(cmd)
	f.masking.add(cmd)
	cmd.Flags().StringVar(&f.database, "database", "", "the database to print, if the backup has several")
	cmd.Flags().StringArrayVar(&f.tables, "table", nil, "print only this `table`; may be repeated")
}

func newExport(out *console) *cobra.Command {
	var (
		from repositoryFlags
		what exportFlags
	)
	cmd := &cobra.Command{
		Use:     "export --from REPO",
		Short:   "Print a backup as plain SQL",
		Example: "  holdfast export --from s3://backups/orders | psql --set ON_ERROR_STOP=1 orders_copy",
		Args:    noArgs,
		RunE: work(func(ctx context.Context, _ []string) (err error) {
			opts := backup.ExportOptions{Database: what.database, Tables: what.tables}
			if opts.Choice, err = what.which.choice(); err != nil {
				return err
			}
			if opts.Masker, err = what.masking.masker(); err != nil {
				return err
			}
			return from.with(ctx, out, func(s backup.Service) error { return s.Export(ctx, opts, out.results()) })
		}),
	}
	from.add(cmd, "from")
	what.add(cmd)
	return cmd
}
