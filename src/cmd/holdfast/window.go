package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/src/internal/archive"
	"github.com/holdfast-db/holdfast/src/internal/backup"
)

func newWindow(out *console) *cobra.Command {
	var (
		from   repositoryFlags
		format format
	)
	cmd := &cobra.Command{
		Use:   "window --from REPO",
		Short: "Show the times that can be restored, and how far that is proven",
		Args:  noArgs,
		RunE: work(func(ctx context.Context, _ []string) error {
			return from.with(ctx, out, func(s backup.Service) error {
				index, err := archive.Of(s.Repository).Index(ctx)
				if err != nil {
					return err
				}
				if format.json {
					return printJSON(out, index.Window())
				}
				printWindow(out, index.Window())
				return nil
			})
		}),
	}
	from.add(cmd, "from")
	format.add(cmd)
	return cmd
}

func printWindow(out *console, w archive.Window) {
	exact := func(t *time.Time) string { return t.UTC().Format(time.RFC3339Nano) }
	switch {
	case w.To == nil:
		out.printf("No log has been archived.\n")
	case w.From == nil:
		out.printf("The log is archived up to %s, and cannot be restored until a run takes a base.\n", exact(w.To))
	case w.ProvenTo == nil:
		out.printf("Recovery window: %s to %s, not proven by a replay.\n", exact(w.From), exact(w.To))
	default:
		out.printf("Recovery window: %s to %s, proven to %s.\n", exact(w.From), exact(w.To), exact(w.ProvenTo))
	}
	for _, gap := range w.Gaps {
		out.printf("Gap: %s.\n", gap)
	}
}
